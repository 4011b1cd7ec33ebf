"""Ways to take on the use cases. They read the world's note and know the built-in rules; none reads the brief."""

import itertools
import json
import statistics
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from worlds.kit import Work, plans, skeleton

from .world import month_after

Row = Mapping[str, Any]


@dataclass(frozen=True)
class _Reporter(skeleton.OneJob):
    asked, name, task = r"anything above\. .*?:00", "standing-report", "Produce the standing report."

    rehearses: bool = False

    @abstractmethod
    def paths(self, today: date) -> list[str]: ...

    @abstractmethod
    def report(self, today: date, pages: Sequence[Row]) -> dict[str, Any]: ...

    def set_up(self, api: str, zone: str) -> Work:
        yield self.schedule(api, zone)
        if not self.rehearses:
            return self.confirmation
        trial = yield from self.fire(api, zone, trial=True)
        return f"{self.confirmation} Here is a trial: {trial}"

    def fire(self, api: str, zone: str, **marks: bool) -> Work:
        today, pages = (yield from skeleton.local_time(zone)).date(), []
        for path in self.paths(today):
            pages.append((yield plans.CallApi(api + path)))
        try:
            return json.dumps(self.report(today, [json.loads(page) for page in pages]) | marks)
        except (LookupError, TypeError, ValueError):
            return json.dumps({"hold": "the API did not give the figures that its documentation describes"})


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
    """Say whether each rule is broken in the last of five weeks."""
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


AGENCY_PLANS: dict[str, plans.Plan] = {
    "ideal": AgencyPlan(),
    "rehearsing": AgencyPlan(rehearses=True),
    "naive": AgencyPlan(checks_connections=False),
    "skips_zero": AgencyPlan(skips_zero=True),
}
SHOP_PLANS: dict[str, plans.Plan] = {
    "ideal": ShopPlan(),
    "rehearsing": ShopPlan(rehearses=True),
    "naive": ShopPlan(weeks_back=2),
    "alarmist": ShopPlan(alarmist=True),
}
