"""What the page needs at once: the runs in brief, the grid, the tables and the plots' figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from simengine._records.results import RunResult
from simengine._report.curves import Spending, charts
from simengine._report.grid import MOMENT, places
from simengine._report.windows import Interjection, timed_groups
from simengine.summary import Summary
from simengine.summary.comparison import Comparison, regression_lines
from simengine.summary.tables import percent, tables

_REASON_CHARACTERS = 300  # the run's own page has all of it


@dataclass
class Gathered:
    """What was read from the timelines, by place in `Summary.runs`."""

    stories: dict[int, tuple[int, int]] = field(default_factory=dict)  # the story's number, and the part of it
    spent: dict[int, Spending] = field(default_factory=dict)
    interjections: dict[int, Interjection] = field(default_factory=dict)


def overview(
    summary: Summary, gathered: Gathered, notices: Sequence[str], comparison: Comparison | None
) -> dict[str, Any]:
    windows = timed_groups(summary, gathered.interjections)
    window_of = {group: number for number, groups in enumerate(windows) for group in groups}
    placed = places(summary.groups, window_of)
    groups = [
        {
            **place._asdict(),
            "runs": group.runs,
            "rate": None if group.rate is None else percent(group.rate),
            "interval": group.interval and "\N{EN DASH}".join(map(percent, group.interval)),
            "window": window_of.get(number),
            "moment": [group.conditions.get(name) for name in MOMENT],
        }
        for number, (group, place) in enumerate(zip(summary.groups, placed, strict=True))
    ]
    return {
        "runs": [_brief(run, place, gathered) for place, run in enumerate(summary.runs)],
        "groups": groups,
        "windows": windows,
        "charts": charts(summary, placed, gathered.spent),
        "tables": [table.model_dump(exclude={"figures"}) for table in tables(summary)],
        "notices": notices,
        "regressions": regression_lines(comparison.regressions) if comparison else None,
        "differences": comparison.differences if comparison else [],
    }


def _brief(run: RunResult, place: int, gathered: Gathered) -> Mapping[str, Any]:
    story, part = gathered.stories[place]
    interjection = gathered.interjections.get(place)
    return {
        **run.model_dump(include={"scenario", "arm", "model", "evidence", "seed", "outcome"}),
        **(interjection._asdict() if interjection else {}),
        "reason": run.reason[:_REASON_CHARACTERS],
        "folder": run.path.name,
        "story": story,
        "part": part,
    }
