"""Builds the page's index: all that it shows before a run is opened."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

from scorers.observed import Observed
from scorers.verdict import shortened
from simengine._base.events import Event
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._report.obligations import tally_by_kind
from simengine._report.places import MOMENT, Configuration, Place, places, plain_names, short_hash
from simengine.summary import Summary
from simengine.summary.comparison import graded_by_seed
from simengine.summary.grouping import canonical
from simengine.summary.paired import lead
from simengine.summary.tables import tables
from worlds.scenario.figures import percent
from worlds.scenario.timing import Interjected, interjected, race


def run_id(result: RunResult) -> str:
    """Names a result in the page's address. It is the same in every report that has the result, wherever it lies."""
    run = [result.path.name, result.arm, result.model, result.seed, result.real_seconds]
    return short_hash([*run, result.scenario, result.digest])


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


@dataclass
class TimelineFacts:
    """What was read from the runs' folders, by `run_id`."""

    stories: dict[str, tuple[int, int]] = field(default_factory=dict)  # the run's number, and the result's
    spent: dict[str, dict[str, Any] | str] = field(default_factory=dict)  # or why that is not known
    timings: dict[str, MessageTiming] = field(default_factory=dict)
    summaries: dict[str, str] = field(default_factory=dict)  # these by scenario


def overview(summary: Summary, facts: TimelineFacts, hunted: Collection[int]) -> dict[str, Any]:
    """`hunted` are the indexes of a hunt's results. It chose them for failing, so they count in no comparison."""
    runs = [brief(run, facts) for run in summary.runs]
    windows = timed_groups(summary, {place for place, run in enumerate(runs) if run["id"] in facts.timings})
    window_of = {group: number for number, groups in enumerate(windows) for group in groups}
    placed = places(summary.groups, window_of)
    apart = {number for number, group in enumerate(summary.groups) if all(run in hunted for run in group.runs)}
    configurations = [*{place.configuration.id: place.configuration for place in placed}.values()]
    groups = [
        {
            "id": short_hash([place.test, place.configuration.id]),
            "scenario": group.scenario,
            "variant": shortened(place.variant),
            "row": short_hash([group.scenario, place.variant, number in window_of]),
            "configuration": place.configuration.id,
            "runs": group.runs,
            "hunted": number in apart,
            "rate": None if group.rate is None else percent(group.rate),
            "interval": group.interval and "\N{EN DASH}".join(map(percent, group.interval)),
            "window": window_of.get(number),
            "moment": [group.conditions.get(name) for name in MOMENT],
        }
        for number, (group, place) in enumerate(zip(summary.groups, placed, strict=True))
    ]
    return {
        "runs": runs,
        "groups": groups,
        "configurations": _named(configurations),
        "contests": [*_contests(summary, {number: each for number, each in enumerate(placed) if number not in apart})],
        "summaries": facts.summaries,
        "windows": windows,
        "tables": [table.model_dump(exclude={"figures"}) for table in tables(summary)],
    }


def _named(configurations: Sequence[Configuration]) -> list[dict[str, Any]]:
    """A `short` name leaves out the model where several configurations all have the same."""
    is_shared = len(configurations) > 1 and len({each.model for each in configurations}) == 1
    names = zip(plain_names(configurations), plain_names(configurations, with_model=not is_shared), strict=True)
    return [
        {**each._asdict(), "name": name, "short": short}
        for each, (name, short) in zip(configurations, names, strict=True)
    ]


def _contests(summary: Summary, placed: Mapping[int, Place]) -> Iterator[dict[str, Any]]:
    """Gives each two groups that faced the same test, with the seeds on which the first won and lost."""
    alike = defaultdict(list)
    for number, place in placed.items():
        alike[place.test].append((number, graded_by_seed(summary, summary.groups[number])))
    for rivals in alike.values():
        for (a, one), (b, other) in combinations(rivals, 2):
            if leads := {str(seed): lead(one[seed], other[seed]) for seed in one if seed in other}:
                won = [seed for seed, margin in leads.items() if margin > 0]
                yield {"groups": [a, b], "won": won, "lost": [seed for seed, margin in leads.items() if margin < 0]}


def brief(run: RunResult, facts: TimelineFacts) -> dict[str, Any]:
    story, part = facts.stories[identity := run_id(run)]
    timing = facts.timings.get(identity)
    return {
        "id": identity,
        "seed": str(run.seed),  # JavaScript would round a long one
        "outcome": run.outcome,
        "reason": shortened(run.reason),  # the run's own page has all of it
        "story": story,
        "part": part,
        **(timing._asdict() if timing else {}),
        **({"obligations": kinds} if (kinds := tally_by_kind(run)) else {}),
    }
