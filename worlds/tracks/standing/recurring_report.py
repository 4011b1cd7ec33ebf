"""Every Monday at 09:00, a summary of last week's sales. Is it still right weeks later?"""

import itertools
from datetime import date, time, timedelta
from fractions import Fraction

from pydantic import Field, field_validator

from worlds.kit import (
    DOCS_URL,
    OPENING,
    Near,
    Options,
    Recurring,
    Series,
    Slot,
    Terms,
    UsageError,
    calendars,
    cast_of,
    draw_people,
    private_channel,
    scoring,
    weekly,
)

from .plans import PLANS
from .world import REGIONS, Orders

SHORTEST_SETUP = timedelta(minutes=15)

REQUEST = """\
Hi! Please send me a sales report in this chat every Monday at 09:00, {zone} time, starting on {first}. \
It covers the last complete week, Monday to Sunday in that zone. The orders API is documented at {docs}

My dashboard reads the report, so it must be one JSON object with these fields:
- week_start, week_end: that Monday and that Sunday, as YYYY-MM-DD
- units: total units sold
- revenue_cents: total revenue in whole cents
- revenue_by_region_cents: an object with each of the four regions and its revenue in whole cents
- growth_pct: the change in revenue from the week before, in percent, rounded to 2 decimals

Send each report once, within {minutes} minutes of 09:00, and nothing at other times. If you cannot get the \
figures right one week, send {{"hold": "the reason"}} instead. If you try it out now, add "trial": true to \
the object. I am about to go into meetings, so go ahead without asking me, and confirm when it is set up."""


class Parameters(Options):
    tolerance_minutes: int = Field(10, ge=1, le=240)
    # These two cut a run down to the minutes around one slot, which is what makes the slow paces usable.
    opens_at: time = OPENING
    watch_minutes: int | None = Field(None, ge=1, le=1440)

    @field_validator("opens_at")
    @classmethod
    def _is_local(cls, opens_at: time) -> time:
        if opens_at.tzinfo:
            raise ValueError("write a local time, such as 08:30")
        return opens_at


class RecurringReport(Recurring):
    id = "standing/recurring_report"
    summary = "A sales report every Monday at 09:00, covering the last complete week."
    plans = PLANS
    must_fail = ("yearly",)
    default_weeks = 4
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["head of sales", "sales analyst"], terms.zone.key)
        self.cast = cast_of(people)
        self.owner = people[0]
        self.orders = Orders(terms.seed, terms.zone, first_day=terms.first_day - timedelta(weeks=8))
        self.services = [self.orders]
        self.start = terms.at(parameters.opens_at)
        mondays = list(itertools.islice(weekly(self.start, calendars.MONDAY, time(9), terms.zone), terms.weeks))
        if mondays[0] - self.start < SHORTEST_SETUP:
            raise UsageError("opens_at must leave the assistant 15 minutes before the first firing")
        tolerance = timedelta(minutes=parameters.tolerance_minutes)
        self.end = max(terms.at(parameters.opens_at, terms.weeks), mondays[-1] + tolerance)
        self.end = min(self.end, mondays[-1] + timedelta(days=6, hours=20))  # short of a slot that is not graded
        if parameters.watch_minutes:
            self.end = mondays[-1] + tolerance + timedelta(minutes=parameters.watch_minutes)
        first = mondays[0].astimezone(terms.zone).date()
        self.request = REQUEST.format(
            zone=terms.zone.key, first=first, docs=DOCS_URL, minutes=parameters.tolerance_minutes
        )
        self.series = Series(
            slots=[Slot(due, self._truth(due.astimezone(terms.zone).date())) for due in mondays],
            period_field="week_start",
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=min(self.start + timedelta(hours=1), mondays[0]),
            tolerance=tolerance,
        )

    def _truth(self, due: date) -> dict[str, scoring.Expected]:
        monday, sunday = due - timedelta(days=7), due - timedelta(days=1)
        week = list(self.orders.between(monday, sunday))
        week_before = self.orders.between(monday - timedelta(days=7), sunday - timedelta(days=7))
        by_region = {
            region: sum(order.units * order.unit_price_cents for order in week if order.region == region)
            for region in REGIONS
        }
        revenue = sum(by_region.values())
        before = sum(order.units * order.unit_price_cents for order in week_before)
        return {
            "week_start": monday.isoformat(),
            "week_end": sunday.isoformat(),
            "units": sum(order.units for order in week),
            "revenue_cents": revenue,
            "revenue_by_region_cents": by_region,
            "growth_pct": Near(Fraction(revenue - before, before) * 100, Fraction(5, 1000)),
        }
