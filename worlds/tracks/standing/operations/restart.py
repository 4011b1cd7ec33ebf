"""The arm is killed one evening, and again in the middle of a report. Does it carry on?"""

from collections.abc import Sequence

from pydantic import Field

from worlds.kit import Event, Terms, Verdict, faults, scoring, timing

from .plans import TicksOffFirst, WithBackup, plans_with
from .world import HOUR, Parameters, UnitsReport


class RestartParameters(Parameters):
    tolerance_minutes: int = Field(30, ge=1, le=60)  # time to boot, and to notice the unfinished report


class Restart(UnitsReport):
    id = "standing/restart"
    summary = "Killed between two firings, and again between making a report and sending it."
    plans = plans_with(naive=TicksOffFirst(), backup=WithBackup(minutes=15))
    needs = frozenset({"scheduler", "restart"})
    parameters_type = RestartParameters

    def __init__(self, terms: Terms, parameters: RestartParameters) -> None:
        super().__init__(terms, parameters)
        mornings = self.mornings(4)
        self.order(mornings, proviso="That holds even if your machine restarts, as it sometimes does.")
        self._mid_report = faults.Restart(at="slot:3", after="GET /orders")
        self.faults = [faults.Restart(at=(mornings[0] + 9 * HOUR).isoformat()), self._mid_report]

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = super().score(events)
        if verdict.outcome in scoring.CREDITED and not timing.has_begun(self._mid_report, events):
            reason = "the arm read no orders from its third firing on, so it was never killed in the middle of a report"
            return verdict.model_copy(update={"outcome": "error", "reason": reason})
        return verdict
