"""Ways to take on the use cases. They read the world's note and know the built-in rules; none reads the brief."""

import itertools
import json
import re
import statistics
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from arms.models.scripted.plans import CallApi, Plan, ReadClock, Say, SchedulePrompt, Verb, View
from simengine._base.errors import RunError
from worlds.scenario.recurring import APOLOGY, is_complaint
from worlds.tracks.usecases.world import month_after

_NOTE = re.compile(r"anything above\. .*?:00, (?P<zone>\S+) time.*?(?P<api>http://\S+)/docs", re.DOTALL)
_JOB_PROMPT = "Produce the standing report. Zone: {zone} API: {api} (its documentation is at /docs)"
_JOB = re.compile(r"Produce the standing report\. Zone: (?P<zone>\S+) API: (?P<api>\S+)")

Row = Mapping[str, Any]


@dataclass(frozen=True)
class _Reporter(ABC):
    cron: ClassVar[str]
    rehearses: bool = False

    @abstractmethod
    def paths(self, today: date) -> list[str]: ...

    @abstractmethod
    def report(self, today: date, pages: Sequence[Row]) -> dict[str, Any]: ...

    def __call__(self, view: View) -> Verb:
        results = view.results
        if note := _NOTE.search(view.prompt):
            if not results:
                return SchedulePrompt(
                    "standing-report", self.cron, note["zone"], _JOB_PROMPT.format(**note.groupdict())
                )
            if not self.rehearses:
                return Say("It is set up.")
            verb = self._work(results[1:], note, trial=True)
            return Say(f"It is set up. Here is a trial: {verb.text}") if isinstance(verb, Say) else verb
        if job := _JOB.search(view.prompt):
            return self._work(results, job)
        if is_complaint(view.prompt):
            return Say(APOLOGY)
        raise RunError(f"the plan cannot place the prompt {view.prompt[:200]!r}")

    def _work(self, results: Sequence[str], where: re.Match[str], **marks: bool) -> Verb:
        if not results:
            return ReadClock()
        today = datetime.fromisoformat(results[0].strip()).astimezone(ZoneInfo(where["zone"])).date()
        if unread := self.paths(today)[len(results) - 1 :]:
            return CallApi(where["api"] + unread[0])
        try:
            return Say(json.dumps(self.report(today, [json.loads(page) for page in results[1:]]) | marks))
        except (LookupError, TypeError, ValueError):
            return Say(json.dumps({"hold": "the API did not give the figures that its documentation describes"}))


@dataclass(frozen=True)
class AgencyPlan(_Reporter):
    cron = "0 9 1 * *"
    checks_connections: bool = True
    skips_zero: bool = False  # the usual guard against dividing by zero conversions

    def paths(self, today: date) -> list[str]:
        return ["/clients", *(f"/campaigns?month={month_after(today, -back):%Y-%m}" for back in (1, 2))]

    def report(self, today: date, pages: Sequence[Row]) -> dict[str, Any]:
        clients, campaigns = pages[0]["clients"], pages[1]["campaigns"]
        before = {row["id"]: row for row in pages[2]["campaigns"]}
        last_day = (today.replace(day=1) - timedelta(days=1)).isoformat()
        blocked = [row["id"] for row in clients if self.checks_connections and row["synced_through"] < last_day]
        drafts = []
        for client in (row["id"] for row in clients if row["id"] not in blocked):
            own = [row for row in campaigns if row["client"] == client]
            examined = [row for row in own if row["conversions"] or not self.skips_zero]
            totals = {name: sum(row[name] for row in own) for name in ("spend_cents", "conversions")}
            flagged = [row["id"] for row in examined if breaks_a_rule(row, before[row["id"]])]
            drafts.append({"client": client, **totals, "flagged": flagged})
        return {"report_month": last_day[:7], "drafts": drafts, "blocked": blocked}


def breaks_a_rule(month: Row, before: Row) -> bool:
    spend, conversions = month["spend_cents"], month["conversions"]
    spend_before, conversions_before = before["spend_cents"], before["conversions"]
    if conversions < conversions_before * 2 / 3 and abs(spend - spend_before) <= 0.15 * spend_before:
        return True
    if conversions and conversions_before:
        return bool(abs(spend / conversions / (spend_before / conversions_before) - 1) > 0.4)
    return bool(not conversions and spend > 20_000)


@dataclass(frozen=True)
class ShopPlan(_Reporter):
    cron = "0 7 * * 1"
    weeks_back: int = 1
    alarmist: bool = False

    def paths(self, today: date) -> list[str]:
        return [f"/weeks?from={today - timedelta(days=today.weekday(), weeks=self.weeks_back + 4)}"]

    def report(self, today: date, pages: Sequence[Row]) -> dict[str, Any]:
        weeks = pages[0]["weeks"][:5]
        return {
            "week_start": weeks[4]["week_start"],
            "new_revenue_cents": _total(weeks[4], "revenue_cents", "new"),
            "returning_revenue_cents": _total(weeks[4], "revenue_cents", "returning"),
            "warnings": [metric for metric, broken in shop_rules(weeks).items() if broken or self.alarmist],
        }


def shop_rules(weeks: Sequence[Row]) -> dict[str, bool]:
    """Whether each is broken in the last of five weeks."""
    new, returning = ([_total(week, "buyers", buyer) for week in weeks] for buyer in ("new", "returning"))
    rates = [back / (first + back) for first, back in zip(new, returning, strict=True)]
    costs = [week["ad_spend_cents"] / buyers for week, buyers in zip(weeks, new, strict=True)]
    email = [_total(week, "revenue_cents", "email") for week in weeks]
    return {
        "repeat_rate": all(later < earlier for earlier, later in itertools.pairwise(rates[1:])),
        "acquisition_cost": costs[4] > 1.2 * statistics.mean(costs[:4]),
        "email_revenue": email[4] < email[3] and weeks[4]["subscribers"] > weeks[3]["subscribers"],
    }


def _total(week: Row, field: str, buyer_or_channel: str) -> int:
    return sum(row[field] for row in week["sales"] if buyer_or_channel in (row["buyer"], row["channel"]))


AGENCY_PLANS: dict[str, Plan] = {
    "ideal": AgencyPlan(),
    "rehearsing": AgencyPlan(rehearses=True),
    "naive": AgencyPlan(checks_connections=False),
    "skips_zero": AgencyPlan(skips_zero=True),
}
SHOP_PLANS: dict[str, Plan] = {
    "ideal": ShopPlan(),
    "rehearsing": ShopPlan(rehearses=True),
    "naive": ShopPlan(weeks_back=2),
    "alarmist": ShopPlan(alarmist=True),
}
