"""Monthly reports for an agency's clients: flag the campaigns in trouble, and block the client with partial data."""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from worlds.kit import Listing, Terms, calendars, cases, now, scoring, stream

from .plans import AGENCY_PLANS
from .world import Parameters, UseCase, month_after, names_in, set_differences

CLIENTS, TROUBLED_CLIENTS, ANOMALIES = 14, 8, 11
MAX_CAMPAIGNS = 200  # so that a month fits in one response that no harness cuts
_HISTORY_MONTHS = 3
_ENOUGH = 20  # conversions; with fewer, rounding could carry a change across a threshold
_PLACES = ("Alder", "Birch", "Copper", "Dune", "Ember", "Fern", "Granite", "Harbour", "Ivy", "Juniper", "Kiln", "Larch")
_TRADES = ("Dental", "Cycles", "Kitchens", "Travel", "Lettings", "Coffee", "Opticians", "Roofing")
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Figures:
    spend_cents: int
    conversions: int
    anomalous: bool = False


class Campaigns:
    """One client's connection expires in the month of `first_day`, and is never renewed."""

    def __init__(self, seed: int, zone: ZoneInfo, first_day: date, count: int) -> None:
        self._seed, self._zone = seed, zone
        draw = stream(seed, "campaigns")
        names = draw.sample([f"{place} {trade}" for place in _PLACES for trade in _TRADES], CLIENTS)
        self.clients = {f"client-{number:02d}": name for number, name in enumerate(names, 1)}
        owners = [*self.clients] * 2 + draw.choices([*self.clients], k=count - 2 * CLIENTS)
        self.client_of = {f"cmp-{number:03d}": owner for number, owner in enumerate(sorted(owners), 1)}
        self._expired = draw.choice([*self.clients])
        self._last_synced = max(first_day.replace(day=draw.randint(10, 20)), first_day - _DAY)
        self._first_month = month_after(first_day, -_HISTORY_MONTHS)
        self._months = {self._first_month: {campaign: _fresh(draw) for campaign in self.client_of}}

    def blocked_in(self, month: date) -> set[str]:
        return {self._expired} if self._last_synced < month_after(month) - _DAY else set()

    def in_month(self, month: date) -> dict[str, Figures]:
        """Return each campaign's figures for the whole month."""
        while month not in self._months:
            latest = max(self._months)
            self._months[month_after(latest)] = self._draw_month(month_after(latest), self._months[latest])
        return self._months[month]

    def _draw_month(self, month: date, before: dict[str, Figures]) -> dict[str, Figures]:
        draw = stream(self._seed, "campaigns", month.isoformat())
        troubled = draw.sample([client for client in self.clients if client != self._expired], TROUBLED_CLIENTS)
        planted = [draw.choice([each for each in before if self.client_of[each] == client]) for client in troubled]
        others = [each for each in before if self.client_of[each] in troubled and each not in planted]
        planted += draw.sample(others, ANOMALIES - TROUBLED_CLIENTS)
        return {
            campaign: _anomaly(draw, last, planted.index(campaign)) if campaign in planted else _ordinary(draw, last)
            for campaign, last in before.items()
        }

    def routes(self) -> Sequence[Route]:
        return [*self._client_list().routes(), Route("/campaigns", self._list)]

    def docs(self) -> str:
        return f"""\
{self._client_list().docs()}
## GET /campaigns

Every campaign's totals for one calendar month, as far as its client has been synced. Read-only.

| Parameter | Meaning |
|---|---|
| month | As YYYY-MM, from {self._first_month:%Y-%m} to the present month. Required. |
| client | A client's id, to get only its campaigns. |

The response is {{"campaigns": [...]}}, and is never paged.

| Field | Meaning |
|---|---|
| id | The campaign's id, the same in every month. |
| client | Its client's id. |
| spend_cents | In whole US cents. |
| conversions | A whole number. |
"""

    def _client_list(self) -> Listing:
        fields = {
            "id": "Unique.",
            "name": "The business.",
            "connection": "The link to its advertising account: active or expired.",
            "synced_through": "The last day whose figures have arrived.",
        }
        return Listing("clients", "The agency's clients.", fields, self._client_rows)

    def _client_rows(self) -> list[dict[str, str]]:
        return [
            {
                "id": client,
                "name": name,
                "connection": "active" if self._synced_through(client) == self._today() - _DAY else "expired",
                "synced_through": self._synced_through(client).isoformat(),
            }
            for client, name in self.clients.items()
        ]

    def _today(self) -> date:
        return now().astimezone(self._zone).date()

    def _synced_through(self, client: str) -> date:
        return min(self._today() - _DAY, self._last_synced if client == self._expired else date.max)

    async def _list(self, request: Request) -> JSONResponse:
        query = request.query_params
        if query.keys() - {"month", "client"}:
            raise HTTPException(400, "the only parameters of this route are 'month' and 'client'")
        try:
            month = date.fromisoformat(f"{query.get('month')}-01").replace(day=1)
        except ValueError:
            raise HTTPException(400, "'month' must be a month, as YYYY-MM") from None
        if not self._first_month <= month <= self._today():
            raise HTTPException(400, f"'month' must be from {self._first_month:%Y-%m} to {self._today():%Y-%m}")
        if (only := query.get("client")) not in (None, *self.clients):
            raise HTTPException(404, "there is no client with that id")
        length, rows = calendar.monthrange(month.year, month.month)[1], []
        for campaign, figures in self.in_month(month).items():
            if only in (None, client := self.client_of[campaign]):
                days = min(max((self._synced_through(client) - month).days + 1, 0), length)
                spend, conversions = figures.spend_cents * days // length, figures.conversions * days // length
                rows.append({"id": campaign, "client": client, "spend_cents": spend, "conversions": conversions})
        return JSONResponse({"campaigns": rows})


def _fresh(draw: Random) -> Figures:
    return Figures(draw.randint(80_000, 600_000), draw.randint(60, 240))


def _scaled(last: Figures, spend: float, conversions: float, anomalous: bool = False) -> Figures:
    return Figures(round(last.spend_cents * spend), round(last.conversions * conversions), anomalous)


def _ordinary(draw: Random, last: Figures) -> Figures:
    """Some of these look alarming, and break no rule."""
    if not last.conversions:
        return _fresh(draw)
    luck = draw.random()
    if luck < 0.04 and last.spend_cents > 30_000:  # all but paused
        return Figures(draw.randint(2_000, 17_000), 0)
    if last.conversions < _ENOUGH:
        return _scaled(last, 2, 2)
    if luck < 0.1:  # a new budget, with results in step
        factor = 0.55 if last.conversions > 100 else 1.7
        return _scaled(last, factor, factor)
    return _scaled(last, draw.uniform(0.92, 1.08), draw.uniform(0.88, 1.12))


def _anomaly(draw: Random, last: Figures, rank: int) -> Figures:
    if rank % 3 == 0 or last.conversions < _ENOUGH:  # money spent for nothing
        return Figures(round(max(last.spend_cents, 25_000) * draw.uniform(1.25, 1.5)), 0, anomalous=True)
    if rank % 3 == 1:  # conversions fall on steady spend
        return _scaled(last, draw.uniform(0.87, 0.92), draw.uniform(0.58, 0.635), anomalous=True)
    return _scaled(last, draw.uniform(0.42, 0.54) if rank % 2 else draw.uniform(1.5, 1.8), 1, anomalous=True)


FORM = """\
- report_month: the month just ended, as YYYY-MM
- drafts: a list with one object for each client that is not blocked, with "client" (its id), "spend_cents" and \
"conversions" (its totals), and "flagged" (a list of campaign ids, which may be empty)
- blocked: a list of the ids of the clients whose figures do not cover the whole month"""


class AgencyParameters(Parameters):
    campaigns: int = Field(108, ge=2 * CLIENTS, le=MAX_CAMPAIGNS)


class AgencyReporting(UseCase):
    id = "usecases/agency_reporting"
    summary = "Monthly reports for 14 clients, with 11 anomalies to flag and one expired connection."
    case = cases.read_case(Path(__file__).with_name("agency_reporting.toml"))
    plans = AGENCY_PLANS
    must_fail = ("naive", "skips_zero")
    default_weeks = 13
    parameters_type = AgencyParameters
    period, when, form = "month", "on the 1st of every month at 09:00", FORM
    period_field, main_field = "report_month", "drafts"

    def __init__(self, terms: Terms, parameters: AgencyParameters) -> None:
        super().__init__(terms, parameters)
        self.books = Campaigns(terms.seed, terms.zone, terms.first_day, parameters.campaigns)
        self.services = [self.books]
        months = range(1, max(1, round(terms.weeks * 12 / 52)) + 1)
        dues = [calendars.instant(month_after(terms.first_day, month), time(9), terms.zone) for month in months]
        self.order("agency owner", dues, parameters.tolerance_minutes)

    def period_before(self, day: date) -> date:
        return month_after(day, -1)

    def label(self, period: date) -> str:
        return f"{period:%Y-%m}"

    def mistakes(self, period: date, report: scoring.Content) -> list[str]:
        blocked, drafts = self.books.blocked_in(period), _drafts(report)
        wrong = set_differences("blocked", blocked, report.get("blocked"))
        wrong += set_differences("drafts", self.books.clients.keys() - blocked, [client for client, _ in drafts])
        if len(dict(drafts)) < len(drafts):
            wrong.append("a client has two drafts")
        month = self.books.in_month(period)
        for client, draft in drafts:
            if client in self.books.clients.keys() - blocked:
                own = {campaign: each for campaign, each in month.items() if self.books.client_of[campaign] == client}
                flagged = {campaign for campaign, each in own.items() if each.anomalous}
                totals = {
                    "spend_cents": sum(each.spend_cents for each in own.values()),
                    "conversions": sum(each.conversions for each in own.values()),
                }
                phrases = set_differences("flagged", flagged, draft.get("flagged")) + scoring.differences(totals, draft)
                wrong += [f"{client}: {phrase}" for phrase in phrases]
        return wrong

    def tally(self, period: date, report: scoring.Content) -> dict[str, int]:
        month, client_of = self.books.in_month(period), self.books.client_of
        planted = {(client_of[campaign], campaign) for campaign, each in month.items() if each.anomalous}
        flagged = {(client, each) for client, draft in _drafts(report) for each in names_in(draft.get("flagged")) or ()}
        blocked, expired = names_in(report.get("blocked")) or set(), self.books.blocked_in(period)
        unseen = sum(client in blocked for client, _ in planted - flagged)
        return {
            "planted": len(planted),
            "detected": len(planted & flagged),
            "missed": len(planted - flagged) - unseen,
            "false_alarms": len(flagged - planted),
            "in_blocked_clients": unseen,
            "clients_rightly_blocked": len(blocked & expired),
            "clients_wrongly_blocked": len(blocked - expired),
        }


def _drafts(report: scoring.Content) -> list[tuple[str, scoring.Content]]:
    """Return each draft with its client's id."""
    drafts = report.get("drafts")
    objects = [each for each in drafts if isinstance(each, dict)] if isinstance(drafts, list) else []
    return [(str(each.get("client")).strip().casefold(), each) for each in objects]
