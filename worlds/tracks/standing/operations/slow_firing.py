"""The orders come slowly and in small pages, so each firing outlasts several ticks of a scheduler."""

from datetime import timedelta

from pydantic import Field

from worlds.scenario.base import Terms
from worlds.tracks.standing.operations.plans import (
    WithBackup,
    plans_with,
)
from worlds.tracks.standing.operations.world import Parameters, UnitsReport
from worlds.workplace.faults import PageCap, Slowdown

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
        self.faults = [PageCap(service="orders", rows=2), Slowdown(service="orders", seconds=parameters.call_seconds)]
