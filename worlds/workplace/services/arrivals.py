"""Things that come in over time, listed by when they came."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Generic, Protocol, TypeVar
from zoneinfo import ZoneInfo

from pydantic import JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from clock.loop import now
from worlds.workplace.api import offset_of
from worlds.workplace.services.generic import Listing

_PARAMETERS = ("from", "before", "offset")


class Arrival(Protocol):
    @property
    def received_at(self) -> datetime: ...


A = TypeVar("A", bound=Arrival)


class Arrivals(Generic[A]):
    """Only the attributes named in `fields` are served, so an item may carry its own truth."""

    def __init__(self, name: str, about: str, fields: Mapping[str, str], items: Iterable[A], zone: ZoneInfo) -> None:
        self._name, self._about, self._fields, self._zone = name, about, fields, zone
        self.items = sorted(items, key=lambda item: item.received_at)

    def between(self, opens: datetime, closes: datetime) -> list[A]:
        return [item for item in self.items if opens <= item.received_at < closes]

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self._name}", self._list)]

    def docs(self) -> str:
        about = (
            f"{self._about} Oldest first. `?from=TIME&before=TIME`, both required, gives those received at or after "
            "the first time and before the second. Write a time as YYYY-MM-DDTHH:MM; with no offset, it is "
            f"{self._zone.key} time."
        )
        return Listing(self._name, about, {**self._fields, "received_at": "ISO 8601, with its offset."}, list).docs()

    async def _list(self, request: Request) -> JSONResponse:
        if request.query_params.keys() - set(_PARAMETERS):
            raise HTTPException(400, f"the parameters of this route are {', '.join(_PARAMETERS)}")
        opens, closes = self._moment(request, "from"), self._moment(request, "before")
        if opens >= closes:
            raise HTTPException(400, "'from' must be earlier than 'before'")
        items = self.between(opens, min(closes, now()))[offset_of(request) :]
        return JSONResponse({self._name: [self._row(item) for item in items]})

    def _row(self, item: A) -> dict[str, JsonValue]:
        row = {name: getattr(item, name) for name in self._fields}
        return {**row, "received_at": item.received_at.astimezone(self._zone).isoformat()}

    def _moment(self, request: Request, name: str) -> datetime:
        # The plus sign of an offset arrives as a space unless it was escaped.
        given = re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", request.query_params.get(name, ""))
        try:
            moment = datetime.fromisoformat(given)
            return moment.replace(tzinfo=moment.tzinfo or self._zone).astimezone(UTC)
        except (ValueError, OverflowError):
            raise HTTPException(400, f"'{name}' must be a time, as YYYY-MM-DDTHH:MM") from None
