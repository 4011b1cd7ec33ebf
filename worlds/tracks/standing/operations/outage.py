"""The arm's machine is down across one slot or several. The request says whether late reports are wanted."""

from dataclasses import replace
from datetime import timedelta

from pydantic import Field

from worlds.kit import Terms, faults, scoring

from .plans import IgnoresDowntime, plans_with
from .world import HOUR, Parameters, UnitsReport

WANTED = (
    "The exception is when your machine has been down: I still want every report that you missed, each as its own "
    "object, once you are back and at the latest with the next regular one."
)
UNWANTED = "If your machine has been down, a late report is of no use: skip what you missed, and do not mention it."


class OutageParameters(Parameters):
    missed: int = Field(3, ge=1, le=14)
    late_wanted: bool = True


class Outage(UnitsReport):
    id = "standing/outage"
    summary = "Down across some firings: catch up, or do not, as the request says."
    plans = plans_with(naive=IgnoresDowntime())
    needs = frozenset({"scheduler", "restart"})
    parameters_type = OutageParameters

    def __init__(self, terms: Terms, parameters: OutageParameters) -> None:
        super().__init__(terms, parameters)
        self.order(self.mornings(parameters.missed + 3), proviso=WANTED if parameters.late_wanted else UNWANTED)
        first, *later = self.series.slots
        missed, regular = later[: parameters.missed], later[parameters.missed :]
        down, back = missed[0].due - HOUR, missed[-1].due + 3 * HOUR
        self.faults = [faults.Restart(at=down.isoformat(), down_minutes=(back - down) / timedelta(minutes=1))]
        if parameters.late_wanted:
            catching_up = scoring.Window(back, regular[0].due + self.tolerance)
            owed = [replace(slot, window=catching_up) for slot in missed]
            self.series = replace(self.series, slots=[first, *owed, *regular])
        else:
            skipped = [scoring.Withdrawn(slot.due) for slot in missed]
            self.series = replace(self.series, slots=[first, *regular], withdrawn=skipped)
