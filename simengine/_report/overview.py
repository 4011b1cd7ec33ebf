"""Builds the page's index: all that it shows before a run is opened."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from scorers.verdict import shortened
from simengine._records.results import RunResult
from simengine._report.places import MOMENT, Place, places, plain_names, short_hash
from simengine._report.timing import MessageTiming, timed_groups
from simengine.summary import Group, Summary
from simengine.summary.comparison import graded_by_seed
from simengine.summary.obligations import tally_by_kind
from simengine.summary.paired import lead
from simengine.summary.tables import tables
from worlds.scenario.figures import percent


def run_id(result: RunResult) -> str:
    """Names a result in the page's address. It is the same in every report that has the result, wherever it lies."""
    run = [result.path.name, result.arm, result.model, result.seed, result.real_seconds]
    return short_hash([*run, result.scenario, result.digest])


@dataclass
class TimelineFacts:
    """What was read from the runs' folders, by `run_id`."""

    stories: dict[str, tuple[int, int]] = field(default_factory=dict)  # the run's number, and the result's
    spent: dict[str, dict[str, Any] | str] = field(default_factory=dict)  # or why that is not known
    timings: dict[str, MessageTiming] = field(default_factory=dict)
    summaries: dict[str, str] = field(default_factory=dict)  # these by scenario


def overview(counted: Summary, hunted: Summary, facts: TimelineFacts) -> dict[str, Any]:
    """A hunt chose its runs for failing, so they are only listed, and share no group or configuration with the rest."""
    runs = [brief(run, facts) for run in (*counted.runs, *hunted.runs)]
    windows = timed_groups(counted, {place for place, run in enumerate(runs) if run["id"] in facts.timings})
    window_of = {group: number for number, groups in enumerate(windows) for group in groups}
    placed = places(counted.groups, window_of)
    apart = [
        place._replace(configuration=place.configuration._replace(id=f"hunt-{place.configuration.id}"))
        for place in places(hunted.groups)
    ]
    groups = [_group(group, placed[number], window_of.get(number)) for number, group in enumerate(counted.groups)]
    groups += [
        _group(group, place, None) | {"hunted": True, "runs": [len(counted.runs) + run for run in group.runs]}
        for group, place in zip(hunted.groups, apart, strict=True)
    ]
    return {
        "runs": runs,
        "groups": groups,
        "configurations": [*_named(placed), *_named(apart)],
        "contests": [*_contests(counted, placed)],
        "summaries": facts.summaries,
        "windows": windows,
        "tables": [table.model_dump(exclude={"figures"}) for table in tables(counted)],
    }


def _group(group: Group, place: Place, window: int | None) -> dict[str, Any]:
    return {
        "id": short_hash([place.test, place.configuration.id]),
        "scenario": group.scenario,
        "variant": shortened(place.variant),
        "row": short_hash([group.scenario, place.variant, window is not None]),
        "configuration": place.configuration.id,
        "runs": group.runs,
        "rate": None if group.rate is None else percent(group.rate),
        "interval": group.interval and "\N{EN DASH}".join(map(percent, group.interval)),
        "window": window,
        "moment": [group.conditions.get(name) for name in MOMENT],
    }


def _named(placed: Sequence[Place]) -> list[dict[str, Any]]:
    """A `short` name leaves out the model where several configurations all have the same."""
    configurations = [*{place.configuration.id: place.configuration for place in placed}.values()]
    is_shared = len(configurations) > 1 and len({each.model for each in configurations}) == 1
    names = zip(plain_names(configurations), plain_names(configurations, with_model=not is_shared), strict=True)
    return [
        {**each._asdict(), "name": name, "short": short}
        for each, (name, short) in zip(configurations, names, strict=True)
    ]


def _contests(summary: Summary, placed: Sequence[Place]) -> Iterator[dict[str, Any]]:
    """Gives each two groups that faced the same test, with the seeds on which the first won and lost."""
    alike = defaultdict(list)
    for number, place in enumerate(placed):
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
