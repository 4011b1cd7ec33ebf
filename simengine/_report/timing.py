"""Finds the windows of `simengine timing` among a report's groups, and how each run's message was timed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from scorers.observed import Observed
from simengine._base.events import Event
from simengine._base.timeline import of_type
from simengine._report.places import MOMENT
from simengine.summary import Summary
from simengine.summary.grouping import canonical
from worlds.scenario.timing import Interjected, interjected, race


class MessageTiming(NamedTuple):
    after: str  # the step's name
    sent_to_heard: float | None
    actions_meanwhile: int


def message_timing(events: Sequence[Event]) -> MessageTiming | None:
    marks = of_type(events, Interjected)
    if not marks or not (sent := interjected(observed := Observed(events))):
        return None
    heard = observed.heard(sent)
    seconds = (heard.at - sent.at).total_seconds() if heard else None
    return MessageTiming(marks[0].step, seconds, len(race(observed, sent).meanwhile))


def timed_groups(summary: Summary, timed: Collection[int]) -> list[list[int]]:
    """Finds the windows of `simengine timing`: the lists of groups that differ only in a message's step and delay."""
    alike = defaultdict(list)
    for number, group in enumerate(summary.groups):
        if all(name in group.conditions for name in MOMENT):
            rest = {name: value for name, value in group.conditions.items() if name not in MOMENT}
            alike[canonical([group.scenario, group.arm, rest, group.revisions])].append(number)
    return [
        numbers
        for numbers in alike.values()
        if len(numbers) > 1 and any(run in timed for each in numbers for run in summary.groups[each].runs)
    ]
