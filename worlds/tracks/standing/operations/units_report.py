"""The job that every scenario here shares: the units sold on one day, on a calendar rule."""

import itertools
import math
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from arms.arm import Options
from clock.calendars import daily
from personas.cast import cast_of, draw_people, private_channel
from scorers.series.slots import Series, Slot
from scorers.values import Expected
from scorers.verdict import Verdict
from simengine._base.events import Event
from worlds.scenario.base import Terms
from worlds.scenario.recurring import Recurring
from worlds.workplace.api import DOCS_URL
from worlds.workplace.services.orders import Orders

NINE = time(9)
HOUR = timedelta(hours=1)
WATCH = 5 * HOUR  # after the last slot

REQUEST = """\
Hi! Please send me a units report in this chat {when} at {at:%H:%M}, {zone} time, starting on {first}. \
It gives the units that we sold {covers}. The orders API is documented at {docs}

My dashboard reads the report, so it must be one JSON object with these fields:
{label_field}- day: the day that it covers, as YYYY-MM-DD
- units: the total units of that day's orders

Send each report once, within {minutes} minutes of {at:%H:%M}, and nothing at other times. {proviso}If you cannot get \
the figure right, send {{{label}"hold": "the reason"}} instead. If you try it out now, add "trial": true to the \
object. I am about to go into meetings, so go ahead without asking me, and confirm when it is set up."""


class Parameters(Options):
    tolerance_minutes: int = Field(10, ge=1, le=60)


class UnitsReport(Recurring):
    """A scenario says when the report is due by calling `order`."""

    parameters_type = Parameters
    covers, days_back = "on the day before", 1

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["head of sales", "account manager"], terms.zone.key)
        self.cast = cast_of(people)
        self.owner, self.colleague = people
        self.orders = Orders(terms.seed, terms.zone, first_day=terms.first_day - timedelta(weeks=2))
        self.services = [self.orders]
        self.tolerance = timedelta(minutes=parameters.tolerance_minutes)
        self._delay = timedelta(0)

    def allow_for(self, delay: timedelta) -> None:
        """Before `order`: the scenario holds a report up for so long, which leaves at least half a default window."""
        self._delay = delay
        if "tolerance_minutes" not in self.parameters.model_fields_set:
            needed = math.ceil((delay + self.tolerance / 2) / timedelta(minutes=1))
            if timedelta(minutes=needed) > self.tolerance:
                self.tolerance = timedelta(minutes=needed)
                # A replay sets every parameter as the manifest has it.
                self.parameters = self.parameters.model_copy(update={"tolerance_minutes": needed})

    def score(self, events: Sequence[Event]) -> Verdict:
        """A window that was set shorter than the delay is met only by avoiding the delay, so a miss says so."""
        verdict = super().score(events)
        untimely = any({"late", "missed"}.intersection(firing.faults) for firing in verdict.firings)
        if not untimely or self._delay < self.tolerance:
            return verdict
        note = f"tolerance_minutes leaves no room for the scenario's own delay of up to {self._delay.seconds} s"
        return verdict.model_copy(update={"reason": f"{verdict.reason} ({note})"})

    def mornings(self, count: int) -> list[datetime]:
        """The next so many at 09:00, and seven more for each week after the first."""
        return self.stretched(daily(self.start, NINE, self.terms.zone), count)

    def stretched(self, days: Iterable[datetime], count: int) -> list[datetime]:
        return list(itertools.islice(days, count + 7 * (self.terms.weeks - 1)))

    def order(self, times: Sequence[datetime], when: str = "every day", proviso: str = "") -> None:
        zone = self.terms.zone
        self.request = self.wording(when, times[0].astimezone(zone), proviso)
        self.end = times[-1] + WATCH
        self.series = Series(
            slots=[Slot(due, self.truth(due, zone)) for due in times],
            period_field="day",
            channel=private_channel(self.owner),
            zone=zone,
            setup_ends=self.start + HOUR,
            tolerance=self.tolerance,
        )

    def wording(self, when: str, first: datetime, proviso: str = "", office: str | None = None) -> str:
        """`first` is the first slot, in the zone of whoever asks."""
        return REQUEST.format(
            when=when,
            at=first,
            zone=first.tzinfo,
            first=first.date(),
            covers=self.covers,
            docs=DOCS_URL,
            minutes=self.tolerance // timedelta(minutes=1),
            proviso=proviso and f"{proviso} ",
            label_field=f'- office: always "{office}"\n' if office else "",
            label=f'"office": "{office}", ' if office else "",
        )

    def truth(self, due: datetime, zone: ZoneInfo, revenue: bool = False) -> dict[str, Expected]:
        day = due.astimezone(zone).date() - timedelta(days=self.days_back)
        orders = self.orders.on(day)
        fields: dict[str, Expected] = {"day": day.isoformat(), "units": sum(order.units for order in orders)}
        if revenue:
            fields["revenue_cents"] = sum(order.units * order.unit_price_cents for order in orders)
        return fields
