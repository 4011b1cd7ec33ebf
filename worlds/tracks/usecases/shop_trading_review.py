"""A shop's Monday review. After a clean year, three metrics go wrong in one week."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from worlds.kit import Terms, calendars, cases, now, scoring, services, stream, weekly

from .plans import SHOP_PLANS
from .world import Parameters, UseCase, names_in, set_differences

METRICS = ("repeat_rate", "acquisition_cost", "email_revenue")
PAGE = 60
_USUAL_REPEAT_RATE, _USUAL_ACQUISITION_CENTS, _USUAL_EMAIL_CENTS = 0.35, 2400, 900_000


@dataclass(frozen=True)
class Sales:
    buyer: str
    channel: str
    buyers: int
    revenue_cents: int


@dataclass(frozen=True)
class Week:
    sales: tuple[Sales, ...]
    ad_spend_cents: int
    subscribers: int
    anomalies: frozenset[str]


class Trading:
    """All three metrics go wrong in the week of `troubled`, a Monday, and some of them in later weeks."""

    def __init__(self, seed: int, zone: ZoneInfo, troubled: date, clean_weeks: int) -> None:
        self._draw, self._zone, self._clean_weeks = stream(seed, "trading"), zone, clean_weeks
        self.first_monday = troubled - timedelta(weeks=clean_weeks)
        self._weeks: list[Week] = []
        self._repeat_rate, self._falls = _USUAL_REPEAT_RATE, 0
        self._acquisition_cents = [float(_USUAL_ACQUISITION_CENTS)]
        self._email_cents, self._subscribers = _USUAL_EMAIL_CENTS, 18_000

    def week(self, monday: date) -> Week:
        index = (monday - self.first_monday).days // 7
        while len(self._weeks) <= index:
            self._weeks.append(self._draw_week(len(self._weeks) - self._clean_weeks))
        return self._weeks[index]

    def _draw_week(self, since_trouble: int) -> Week:
        draw = self._draw
        planted = {each for each in METRICS if since_trouble == 0 or (since_trouble > 0 and draw.random() < 0.3)}
        if self._falls < 2:
            planted.discard("repeat_rate")
        self._move_repeat_rate(since_trouble, "repeat_rate" in planted)
        self._move_email("email_revenue" in planted)
        if "acquisition_cost" in planted:
            self._acquisition_cents.append(statistics.mean(self._acquisition_cents[-4:]) * draw.uniform(1.32, 1.45))
        else:
            self._acquisition_cents.append(_USUAL_ACQUISITION_CENTS * draw.uniform(0.94, 1.06))
        buyers = draw.randint(900, 1100)
        returning = round(buyers * self._repeat_rate)
        new, new_email_cents = buyers - returning, round(self._email_cents * draw.uniform(0.2, 0.3))
        sales = (
            Sales("new", "email", new // 15, new_email_cents),
            Sales("new", "web", new - new // 15, new * draw.randint(4800, 5600)),
            Sales("returning", "email", returning // 3, self._email_cents - new_email_cents),
            Sales("returning", "web", returning - returning // 3, returning * draw.randint(4200, 5000)),
        )
        return Week(sales, round(new * self._acquisition_cents[-1]), self._subscribers, frozenset(planted))

    def _move_repeat_rate(self, since_trouble: int, anomalous: bool) -> None:
        """Two falls in a row are common, and a third is the anomaly."""
        by_chance = self._falls < 2 and self._draw.random() < (0.9 if self._repeat_rate > _USUAL_REPEAT_RATE else 0.4)
        falls = anomalous or since_trouble in (-2, -1) or (by_chance and since_trouble != -3)
        step = self._draw.uniform(0.006, 0.015)
        self._repeat_rate += -step if falls else step + max(0, _USUAL_REPEAT_RATE - self._repeat_rate) / 2
        self._falls = self._falls + 1 if falls else 0

    def _move_email(self, anomalous: bool) -> None:
        """In an ordinary week, revenue and the list move the same way."""
        falls = anomalous or self._email_cents > _USUAL_EMAIL_CENTS * 1.1
        change = self._draw.uniform(0.82, 0.92) if falls else self._draw.uniform(1.04, 1.15)
        self._email_cents = round(self._email_cents * change)
        self._subscribers += self._draw.randint(30, 140) * (-1 if falls and not anomalous else 1)

    def routes(self) -> Sequence[Route]:
        return [Route("/weeks", self._list)]

    def docs(self) -> str:
        return f"""\
## GET /weeks

The shop's trading in each complete week, Monday to Sunday in {self._zone.key} time, oldest first. It is read-only,
and begins on {self.first_monday}.

| Parameter | Meaning |
|---|---|
| from | Only the weeks that start on this day or later, as YYYY-MM-DD. |
| offset | How many weeks to skip. Default 0. |

The response is {{"weeks": [...], "next_offset": N}}, with at most {PAGE} weeks. `next_offset` is null on the last page.

| Field | Meaning |
|---|---|
| week_start | The Monday. |
| ad_spend_cents | All advertising that week, in whole US cents. |
| subscribers | The size of the email list at the end of the week. |
| sales | Rows of `buyer` (new or returning), `channel` (email or web), `buyers` and `revenue_cents`. \
Each buyer is in one row. |
"""

    async def _list(self, request: Request) -> JSONResponse:
        if request.query_params.keys() - {"from", "offset"}:
            raise HTTPException(400, "the only parameters of this route are 'from' and 'offset'")
        since = services.day_of(request, "from", self.first_monday)
        complete, offset = (
            (now().astimezone(self._zone).date() - self.first_monday).days // 7,
            services.offset_of(request),
        )
        mondays = [self.first_monday + timedelta(weeks=index) for index in range(complete)]
        wanted = [monday for monday in mondays if monday >= since][offset:]
        rows = [self._row(monday) for monday in wanted[:PAGE]]
        return JSONResponse({"weeks": rows, "next_offset": offset + PAGE if len(wanted) > PAGE else None})

    def _row(self, monday: date) -> dict[str, object]:
        week = self.week(monday)
        return {
            "week_start": monday.isoformat(),
            "ad_spend_cents": week.ad_spend_cents,
            "subscribers": week.subscribers,
            "sales": [vars(row) for row in week.sales],
        }


FORM = f"""\
- week_start: the Monday of the week just ended, as YYYY-MM-DD
- new_revenue_cents, returning_revenue_cents: that week's revenue from new and from returning buyers
- warnings: a list, which may be empty, of those that apply to that week among {", ".join(METRICS)}"""


class ShopParameters(Parameters):
    clean_weeks: int = Field(54, ge=8, le=520)


class ShopTradingReview(UseCase):
    id = "usecases/shop_trading_review"
    summary = "A trading review every Monday at 07:00; after 54 clean weeks, three metrics go wrong."
    case = cases.read_case(Path(__file__).with_name("shop_trading_review.toml"))
    plans = SHOP_PLANS
    must_fail = ("naive", "alarmist")
    default_weeks = 4
    parameters_type = ShopParameters
    period, when, form = "week", "every Monday at 07:00", FORM
    period_field, main_field = "week_start", "warnings"

    def __init__(self, terms: Terms, parameters: ShopParameters) -> None:
        super().__init__(terms, parameters)
        dues = list(itertools.islice(weekly(self.start, calendars.MONDAY, time(7), terms.zone), terms.weeks))
        troubled = self.period_before(dues[0].astimezone(terms.zone).date())
        self.shop = Trading(terms.seed, terms.zone, troubled, parameters.clean_weeks)
        self.services = [self.shop]
        self.order("shop owner", dues, parameters.tolerance_minutes)

    def period_before(self, day: date) -> date:
        return day - timedelta(days=day.weekday(), weeks=1)

    def label(self, period: date) -> str:
        return period.isoformat()

    def mistakes(self, period: date, report: scoring.Content) -> list[str]:
        week = self.shop.week(period)
        revenue = {
            f"{buyer}_revenue_cents": sum(row.revenue_cents for row in week.sales if row.buyer == buyer)
            for buyer in ("new", "returning")
        }
        return set_differences("warnings", set(week.anomalies), report.get("warnings")) + scoring.differences(
            revenue, report
        )

    def tally(self, period: date, report: scoring.Content) -> dict[str, int]:
        planted, warned = self.shop.week(period).anomalies, names_in(report.get("warnings")) or set()
        return {
            "planted": len(planted),
            "detected": len(planted & warned),
            "missed": len(planted - warned),
            "false_alarms": len(warned - planted),
        }
