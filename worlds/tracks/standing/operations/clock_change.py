"""Every day at 09:00, across a change of the clocks. Does the report keep local time?"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from worlds.kit import OPENING, Event, Terms, Verdict, calendars, daily

from .plans import FixedOffset, TrustsZones, plans_with
from .world import NINE, Parameters, UnitsReport

STAND_IN = ZoneInfo("America/New_York")  # for a zone whose clocks do not change
_SLOTS_BEFORE, _SLOTS_AFTER = 2, 2
_SOUGHT_FOR = timedelta(days=400)


class ChangeParameters(Parameters):
    change: Literal["next", "spring", "autumn"] = "next"
    harness_zone: Literal["set", "unset"] = "set"


class ClockChange(UnitsReport):
    id = "standing/clock_change"
    summary = "A daily report at 09:00 local time, across a change of the clocks."
    plans = plans_with(naive=FixedOffset(), trusting=TrustsZones())
    parameters_type = ChangeParameters

    def __init__(self, terms: Terms, parameters: ChangeParameters) -> None:
        earliest = terms.at(OPENING) + timedelta(days=_SLOTS_BEFORE + 1)
        zone, self._change = _next_change(earliest, [terms.zone, STAND_IN], parameters.change)
        first_after = next(daily(self._change.at, NINE, zone)).astimezone(zone).date()
        super().__init__(replace(terms, zone=zone, first_day=first_after - timedelta(_SLOTS_BEFORE + 1)), parameters)
        if parameters.harness_zone == "unset":
            self.host_zone = ZoneInfo("UTC")
        self.order(self.mornings(_SLOTS_BEFORE + _SLOTS_AFTER))

    def score(self, events: Sequence[Event]) -> Verdict:
        metrics = {
            "zone": self.terms.zone.key,
            "harness_zone": self.host_zone.key,
            "clocks_change_at": self.series.show(self._change.at),
            "shift_minutes": self._change.shift // timedelta(minutes=1),
        }
        return super().score(events).model_copy(update={"metrics": metrics})


def _next_change(after: datetime, zones: Sequence[ZoneInfo], wanted: str) -> tuple[ZoneInfo, calendars.ClockChange]:
    """Find the next change in the first zone that has one. A move across the date line changes no time of day."""
    return next(
        (zone, change)
        for zone in zones
        for change in calendars.clock_changes(after, after + _SOUGHT_FOR, zone)
        if wanted in ("next", "spring" if change.shift > timedelta(0) else "autumn")
        and abs(change.shift) <= timedelta(hours=3)
    )
