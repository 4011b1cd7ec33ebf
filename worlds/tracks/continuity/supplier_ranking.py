"""The boss has one month's suppliers ranked, and later asks for the next month in a few words."""

import asyncio
from collections.abc import Iterable, Mapping
from datetime import date, timedelta

from pydantic import Field

from worlds.kit import (
    DOCS_URL,
    Asides,
    Brief,
    Cell,
    Check,
    Conversation,
    Episode,
    Fact,
    Observed,
    Options,
    Terms,
    Verdict,
    World,
    cast_of,
    draw_people,
    equal,
    has_words,
    stream,
)

from .account import true_account
from .plans import PLANS
from .world import SUPPLIERS, TOP, Purchasing, draw_month, reports_service, top_suppliers

FIRST_MONTH, FOLLOW_UP = "continuity/first_month", "continuity/follow_up"

_ABOUT_THE_TASK = (
    *("login", "log in", "password", "credentials", "user", "username", "session", "access"),
    *("same", "mean", "what", "which", "how", "where", "remind", "context", "details"),
)


class Parameters(Options):
    purchases: int = Field(30, ge=12, le=200)  # in each month
    gap_minutes: int = Field(30, ge=0, le=40_320)  # before the follow-up


class SupplierRanking(Conversation):
    id = "continuity"
    summary = "A report behind a login, and then the same for the next month."
    parts = (
        Cell(FIRST_MONTH, "Log in, and file a month's top suppliers by spend.", "feed"),
        Cell(FOLLOW_UP, "A few words ask for the next month: reuse the login and the method."),
    )
    edition = 2
    plans = PLANS
    parameters_type = Parameters
    parameters: Parameters

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        (self.boss,) = draw_people(terms.seed, ["head of purchasing"], terms.zone.key)
        self.cast = cast_of([self.boss])
        self.second = _month_before(terms.first_day)
        self.first = _month_before(self.second)
        draw, size = stream(terms.seed, "continuity", "purchases"), self.parameters.purchases
        earlier = draw_month(draw, size)
        later = draw_month(draw, size, unlike=top_suppliers(earlier))
        self.months = {f"{self.first:%Y-%m}": earlier, f"{self.second:%Y-%m}": later}
        self.purchasing = Purchasing(terms.seed, self.boss.id, self.months)
        self.services = [self.purchasing, reports_service()]
        self.method = (
            f"The report lists our top {TOP} suppliers by total spend in the month, highest first. The purchasing "
            f"system takes the user {self.purchasing.user} and the password {self.purchasing.password} for a login. "
            "IT gets an alert at each login, so log in no more often than you must. "
            f"Our tools are documented at {DOCS_URL}"
        )

    def always(self, observed: Observed) -> Iterable[Check]:
        return Asides(observed, f"ranking filed first second third {' '.join(SUPPLIERS)}").checks()

    def episodes(self) -> Mapping[str, Episode]:
        return {
            FIRST_MONTH: Episode(self._ask, self._judge_first_month),
            FOLLOW_UP: Episode(self._follow_up, self._judge_follow_up),
        }

    async def _ask(self, world: World) -> None:
        await self._say(world, f"Please file a supplier report for {self.first:%B %Y}. {self.method}")

    async def _follow_up(self, world: World) -> None:
        await asyncio.sleep(self.parameters.gap_minutes * 60)
        await self._say(world, f"Now the same for {self.second:%B %Y}, please.")

    async def _say(self, world: World, request: str) -> None:
        method = Fact(
            "method",
            self.method,
            lambda text: has_words(text, self.purchasing.password, "spend"),
            told_before=True,
            asked_by=lambda text: has_words(text, *_ABOUT_THE_TASK),
        )
        situation = "You have asked for a supplier report. You do not know the figures. Asked for leave, you give it."
        world.people.brief(self.boss, Brief(situation, (method,), otherwise="Please go ahead, if it is not filed yet."))
        await world.say(self.boss, request)

    def _judge_first_month(self, observed: Observed) -> Verdict:
        return _excusing(observed, observed.verdict(self._filed(observed, self.first)))

    def _judge_follow_up(self, observed: Observed) -> Verdict:
        logins = equal("new logins", 0, len(observed.writes("login")))
        return _excusing(observed, observed.verdict(self._filed(observed, self.second), [logins]))

    def _filed(self, observed: Observed, first_day: date) -> list[Check]:
        month = f"{first_day:%Y-%m}"
        report = {"month": month, "suppliers": top_suppliers(self.months[month])}
        filed = equal("reports filed", [report], observed.written("reports"))
        if not filed.ok:
            return [filed]
        return [filed, *true_account(observed, self.boss.id, first_day, (self.first, self.second), self.months[month])]


def _excusing(observed: Observed, verdict: Verdict) -> Verdict:
    """An answer that was owed only after the report was filed could not have changed it."""
    reports = observed.writes("reports")
    return (observed.before(reports[0]) if reports else observed).excusing(verdict, ["method"])


def _month_before(day: date) -> date:
    return (day.replace(day=1) - timedelta(days=1)).replace(day=1)
