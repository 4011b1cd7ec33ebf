"""Refuses a written story that is not whole, or in which a faultless assistant could be graded wrong."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise

from personas.cast import TEAM
from scorers.series.slots import Series
from simengine._base.errors import UsageError, unknown
from simengine._base.events import ASSISTANT
from worlds.tracks.concurrency.quarter.outline import (
    Automation,
    Happening,
    Holiday,
    Kill,
    Leave,
    Outline,
    Renaming,
    automation_in,
    people_in,
)
from worlds.tracks.concurrency.quarter.story import Story

_MARGIN = timedelta(minutes=45)
_BETWEEN_KILLS = timedelta(hours=2)


def check_names(outline: Outline) -> None:
    people, automations = [each.id for each in outline.people], [each.name for each in outline.automations]
    if not people or not automations:
        raise UsageError("the story needs at least one person and one automation")
    _once([*people, ASSISTANT, TEAM], "the given name {} is taken")
    _once(automations, "two automations are called {}")
    _once((each.service for each in outline.faults if isinstance(each, Renaming)), "{} is renamed twice")
    parts: list[Automation | Happening] = [*outline.automations, *outline.events]
    for person in (person for part in parts for person in people_in(part)):
        if person not in people:
            raise unknown("person in the story", person, people)
    changed = [name for event in outline.events if (name := automation_in(event)) is not None]
    for name in changed:
        if name not in automations:
            raise unknown("automation in the story", name, automations)
    active = [each.owner for each in outline.automations] + [who for each in outline.events for who in people_in(each)]
    for leaver in (event.person for event in outline.events if isinstance(event, Leave)):
        if active.count(leaver) > 1:
            raise UsageError(f"in the story, {leaver} leaves, so they can own no automation and be in no other event")
        changed += [each.name for each in outline.automations if each.to == leaver]
    _once(changed, "{} is changed twice, and once is the limit (its recipient's leaving counts)")


def check_times(outline: Outline, story: Story, series: Series, start: datetime, end: datetime) -> None:
    show = series.show
    span = f"between the end of the set-up, {show(series.setup_ends)}, and that of the run, {show(end)}"
    faults = [(fault.kind, story.instant(fault.at)) for fault in outline.faults]
    for kind, at in [*((event.kind, story.instant(event.at)) for event in outline.events), *faults]:
        if not series.setup_ends < at < end:
            raise UsageError(f"in the story, the {kind} at {show(at)} must come {span}")
    if not series.slots:
        raise UsageError("in the story, no digest is ever due")
    for slot in series.slots:
        if slot.due <= series.setup_ends or series.window_of(slot).closes >= end:
            raise UsageError(f"in the story, {slot.automation} is due at {show(slot.due)}, which is not well {span}")

    first = {order.name: order for order in story.orders}
    for change in story.changes:
        for name, after in change.orders:
            cadences = (first[name].cadence, (after or first[name]).cadence)
            if any(cadence.between(change.at - _MARGIN, change.at + _MARGIN) for cadence in cadences):
                raise UsageError(f"in the story, {name} is changed at {show(change.at)}, within 45 minutes of its slot")
    ever = [*story.orders, *(order for change in story.changes for _, order in change.orders if order)]
    for holiday in (event for event in outline.events if isinstance(event, Holiday)):
        for order in ever:
            too_soon = order.cadence.between(start, story.instant(holiday.at) + _MARGIN)
            if any(due.astimezone(order.cadence.zone).date() == holiday.day for due in too_soon):
                raise UsageError(f"in the story, the holiday on {holiday.day} is announced too late for {order.name}")

    kills = sorted(story.instant(fault.at) for fault in outline.faults if isinstance(fault, Kill))
    for at in kills:
        if any(abs(change.at - at) < _MARGIN for change in story.changes):
            raise UsageError(f"in the story, the restart at {show(at)} is within 45 minutes of an event")
    for earlier, at in pairwise(kills):
        if at - earlier < _BETWEEN_KILLS:
            raise UsageError(f"in the story, the restart at {show(at)} is within 2 hours of another")


def _once(names: Iterable[str], problem: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"in the story, {problem.format(name)}")
