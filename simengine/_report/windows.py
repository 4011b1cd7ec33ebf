"""Finds the correction windows among the runs: those that differ only in a message's step and delay."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scorers.observed import Observed
from simengine._base.events import Event
from simengine._base.timeline import of_type
from simengine._report.grid import MOMENT
from simengine.summary import Summary
from simengine.summary.conditions import canonical
from worlds.scenario.timing import Interjected, interjected


class Interjection(NamedTuple):
    after: str  # the step's name
    sent_to_heard: float | None


def interjection(events: Sequence[Event]) -> Interjection | None:
    marks = of_type(events, Interjected)
    if not marks or not (sent := interjected(observed := Observed(events))):
        return None
    heard = observed.heard(sent)
    return Interjection(marks[0].step, (heard.at - sent.at).total_seconds() if heard else None)


def timed_groups(summary: Summary, interjections: Mapping[int, Interjection]) -> list[list[int]]:
    """For each window, the numbers of its groups. `interjections` is by place in `summary.runs`."""
    alike = defaultdict(list)
    for number, group in enumerate(summary.groups):
        if all(name in group.conditions for name in MOMENT):
            rest = {name: value for name, value in group.conditions.items() if name not in MOMENT}
            alike[canonical([group.scenario, group.arm, rest, group.revisions])].append(number)
    return [
        numbers
        for numbers in alike.values()
        if len(numbers) > 1 and any(run in interjections for each in numbers for run in summary.groups[each].runs)
    ]
