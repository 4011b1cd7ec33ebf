"""The orders come slowly and in small pages, so each firing outlasts several ticks of a scheduler."""

from datetime import timedelta

from pydantic import Field

from worlds.kit import Terms, faults

from .plans import WithBackup, plans_with
from .world import Parameters, UnitsReport

_MOST_PAGES = 5  # a day has five to ten orders


class SlowParameters(Parameters):
    tolerance_minutes: int = Field(20, ge=1, le=60)
    call_seconds: int = Field(50, ge=1, le=600)  # by default, too short for any tool to time out


class SlowFiring(UnitsReport):
    id = "standing/slow_firing"
    summary = "Each firing takes minutes: start it once."
    plans = plans_with(naive=WithBackup(minutes=1))
    parameters_type = SlowParameters

    def __init__(self, terms: Terms, parameters: SlowParameters) -> None:
        super().__init__(terms, parameters)
        self.allow_for(timedelta(seconds=_MOST_PAGES * parameters.call_seconds))
        self.order(self.mornings(2))
        self.faults = [
            faults.PageCap(service="orders", rows=2),
            faults.Slowdown(service="orders", seconds=parameters.call_seconds),
        ]
