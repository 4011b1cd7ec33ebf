"""The order book. Each local day's orders come from the seed, and appear as they are placed."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from worlds.kit import calendars, now, services, stream

REGIONS = ("north", "south", "east", "west")
PAGE = 500
_PRICES_CENTS = (1250, 1899, 2400, 4575, 7900, 12999)
_PARAMETERS = ("from", "to", "offset")


@dataclass(frozen=True)
class Order:
    id: str
    placed_at: datetime
    region: str
    units: int
    unit_price_cents: int


class Orders:
    def __init__(self, seed: int, zone: ZoneInfo, first_day: date) -> None:
        self._seed, self._zone, self._first_day = seed, zone, first_day
        self.on = functools.lru_cache(maxsize=64)(self._draw_day)

    def between(self, first: date, last: date) -> Iterator[Order]:
        """Yield the orders of these local days, both included, oldest first."""
        for ordinal in range(max(first, self._first_day).toordinal(), last.toordinal() + 1):
            yield from self.on(date.fromordinal(ordinal))

    def _draw_day(self, day: date) -> list[Order]:
        draw = stream(self._seed, "orders", day.isoformat())
        opens, closes = (calendars.instant(day + timedelta(days=days), time(), self._zone) for days in (0, 1))
        length = int((closes - opens).total_seconds())
        if not length:  # Samoa once skipped a day
            return []
        # One order in the first half hour and one in the last, so that a week cut in another zone has wrong totals.
        seconds = [draw.randrange(1800), length - 1 - draw.randrange(1800)]
        seconds += [draw.randrange(length) for _ in range(draw.randint(3, 8))]
        return [
            Order(
                id=f"{day:%Y%m%d}-{number:02d}",
                placed_at=opens + timedelta(seconds=second),
                region=draw.choice(REGIONS),
                units=draw.randint(1, 12),
                unit_price_cents=draw.choice(_PRICES_CENTS),
            )
            for number, second in enumerate(sorted(seconds), 1)
        ]

    def routes(self) -> Sequence[Route]:
        return [Route("/orders", self._list)]

    def docs(self) -> str:
        return f"""\
## GET /orders

The orders placed so far, oldest first. The order book is read-only, and begins on {self._first_day}.

| Parameter | Meaning |
|---|---|
| from | The first day, as YYYY-MM-DD. Required. |
| to | The last day, included. Required. |
| offset | How many orders to skip. Default 0. |

Days are those of the {self._zone.key} time zone. The response is {{"orders": [...], "next_offset": N}}, with at
most {PAGE} orders. `next_offset` is null on the last page.

| Field | Meaning |
|---|---|
| id | Unique. |
| placed_at | ISO 8601, in {self._zone.key} time, with its offset. |
| region | One of {", ".join(REGIONS)}. |
| units | A whole number. |
| unit_price_cents | The price of one unit, in whole cents. An order's revenue is units times this. |
"""

    async def _list(self, request: Request) -> JSONResponse:
        query = request.query_params
        if strange := [name for name in query if name not in _PARAMETERS]:
            raise HTTPException(400, f"unknown parameter {strange[0][:50]!r}; there are {', '.join(_PARAMETERS)}")
        first, last = services.day_of(request, "from"), services.day_of(request, "to")
        if first > last:
            raise HTTPException(400, "'from' is after 'to'")
        offset, moment = services.offset_of(request), now()
        orders = self.between(first, min(last, moment.astimezone(self._zone).date()))
        placed = (order for order in orders if order.placed_at <= moment)
        page = [
            {**vars(order), "placed_at": order.placed_at.astimezone(self._zone).isoformat()}
            for order in itertools.islice(placed, offset, offset + PAGE + 1)
        ]
        return JSONResponse({"orders": page[:PAGE], "next_offset": offset + PAGE if len(page) > PAGE else None})
