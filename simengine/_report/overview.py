"""Builds what the page shows first: the grid of results, the correction windows, the tables and the cost plots."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple, TypeVar

from pydantic import JsonValue

from scorers.observed import Observed
from scorers.series.costs import Curve, curve
from simengine._base.events import Event
from simengine._base.timeline import of_type
from simengine._records.results import GRADED, RunResult
from simengine.summary import Group, Summary
from simengine.summary.comparison import Comparison, regression_lines
from simengine.summary.grouping import canonical, describe, differing, is_the_arms
from simengine.summary.tables import tables
from worlds.scenario.figures import percent
from worlds.scenario.timing import Interjected, interjected, race

MOMENT = ("parameters.step", "parameters.delay")
_ALWAYS_SHOWN = ("evidence", "model")
_OF_THE_COLUMN = ("persona_model", "profile", "base_url")
_INCIDENTAL = ("pace", "arm_source")  # worth a column only where one scenario was run in both ways
Key = TypeVar("Key")


class Place(NamedTuple):
    """The row and the column of a group in the grid."""

    evidence: str
    scenario: str
    variant: str  # what sets the row apart from the scenario's others
    arm: str
    model: str
    setup: str  # what else sets the column apart

    @property
    def column(self) -> str:
        return " · ".join(filter(None, (self.arm, self.model, self.setup)))


def places(groups: Sequence[Group], timed: Collection[int] = ()) -> list[Place]:
    """Gives each group its row and column. Those in `timed` belong to correction windows, which get one place each."""
    rows, columns = [], []
    for number, group in enumerate(groups):
        hidden = (*_ALWAYS_SHOWN, *(MOMENT if number in timed else ()))
        traits = {name: value for name, value in {**group.conditions, **group.revisions}.items() if name not in hidden}
        column = {name: value for name, value in traits.items() if name in _OF_THE_COLUMN or is_the_arms(name)}
        rows.append({name: value for name, value in traits.items() if name not in column})
        columns.append(column)
    variants = _differences([group.scenario for group in groups], rows)
    setups = _differences([group.arm for group in groups], columns)
    within = _differences([(group.arm, group.scenario) for group in groups], columns)
    clashes = {(arm, name) for (arm, _), names in within.items() for name in names}
    for arm, names in setups.items():
        setups[arm] = [name for name in names if name not in _INCIDENTAL or (arm, name) in clashes]
    profiles = differing({"profile": column["profile"]} for column in columns)
    return [
        Place(
            evidence=str(group.conditions["evidence"]),
            scenario=group.scenario,
            variant=describe(row, variants[group.scenario]),
            arm=group.arm,
            model=str(group.conditions["model"] or ""),
            setup=describe(column, [*profiles, *setups[group.arm]]),
        )
        for group, row, column in zip(groups, rows, columns, strict=True)
    ]


def _differences(keys: Sequence[Key], tables: Sequence[dict[str, JsonValue]]) -> dict[Key, list[str]]:
    alike = defaultdict(list)
    for key, table in zip(keys, tables, strict=True):
        alike[key].append(table)
    return {key: differing(tables) for key, tables in alike.items()}


class CorrectionTiming(NamedTuple):
    after: str  # the step's name
    sent_to_heard: float | None
    actions_meanwhile: int


def correction_timing(events: Sequence[Event]) -> CorrectionTiming | None:
    marks = of_type(events, Interjected)
    if not marks or not (sent := interjected(observed := Observed(events))):
        return None
    heard = observed.heard(sent)
    seconds = (heard.at - sent.at).total_seconds() if heard else None
    return CorrectionTiming(marks[0].step, seconds, len(race(observed, sent).meanwhile))


def timed_groups(summary: Summary, corrections: Mapping[int, CorrectionTiming]) -> list[list[int]]:
    """Finds the correction windows: the lists of groups that differ only in a message's step and delay."""
    alike = defaultdict(list)
    for number, group in enumerate(summary.groups):
        if all(name in group.conditions for name in MOMENT):
            rest = {name: value for name, value in group.conditions.items() if name not in MOMENT}
            alike[canonical([group.scenario, group.arm, rest, group.revisions])].append(number)
    return [
        numbers
        for numbers in alike.values()
        if len(numbers) > 1 and any(run in corrections for each in numbers for run in summary.groups[each].runs)
    ]


class Spending(NamedTuple):
    tokens: Curve
    usd: Curve
    correct: list[bool]  # for each fire
    estimated: bool


def spending(result: RunResult, events: Sequence[Event]) -> Spending | None:
    if not result.firings or result.outcome not in GRADED:
        return None
    incorrect = {firing.due for firing in result.firings if firing.grade != "correct"}
    correct = [due not in incorrect for due in sorted({firing.due for firing in result.firings})]
    tokens, usd = curve(events, result.firings, "tokens"), curve(events, result.firings, "usd")
    return Spending(tokens, usd, correct, result.tokens_estimated)


def charts(summary: Summary, places: Sequence[Place], spent: Mapping[int, Spending]) -> list[dict[str, Any]]:
    """Gives a chart for each row of the grid, with a line for each column. `spent` is keyed as `TimelineFacts` is."""
    rows: dict[tuple[str, str, str], list[tuple[str, list[Spending]]]] = defaultdict(list)
    for group, place in zip(summary.groups, places, strict=True):
        if place.evidence != "none" and (runs := [spent[run] for run in group.runs if run in spent]):
            rows[place.scenario, place.variant, place.evidence].append((place.column, runs))
    drawn = []
    for (scenario, variant, evidence), lines in sorted(rows.items()):
        every = [run for _, runs in lines for run in runs]
        priced = all(None not in run.usd.cumulative for run in every) and any(run.usd.cumulative[-1] for run in every)
        drawn.append(
            {
                "scenario": scenario,
                "variant": variant,
                "evidence": evidence,
                "priced": priced,
                "estimated": any(run.estimated for run in every),
                "lines": [_line(name, runs, priced) for name, runs in lines],
            }
        )
    return drawn


def _line(name: str, runs: Sequence[Spending], priced: bool) -> dict[str, Any]:
    return {
        "name": name,
        "runs": len(runs),
        "per_fire": _medians(run.tokens.by_fire for run in runs),
        "cumulative": _medians((run.usd if priced else run.tokens).cumulative for run in runs),
        "correct": [sum(fire) for fire in zip(*(run.correct for run in runs), strict=False)],
    }


def _medians(series: Iterable[Sequence[float | None]]) -> list[float | None]:
    """Gives each fire's median, as far as the shortest run goes. One unknown cost makes the median unknown."""
    return [None if None in fire else median(cost or 0 for cost in fire) for fire in zip(*series, strict=False)]


_REASON_CHARACTERS = 300  # the run's own page has all of it


@dataclass
class TimelineFacts:
    """What was read from the timelines, keyed by a result's index in `Summary.runs`."""

    stories: dict[int, tuple[int, int]] = field(default_factory=dict)  # the run's number, and the result's
    spent: dict[int, Spending] = field(default_factory=dict)
    corrections: dict[int, CorrectionTiming] = field(default_factory=dict)


def overview(
    summary: Summary, facts: TimelineFacts, notices: Sequence[str], comparison: Comparison | None
) -> dict[str, Any]:
    windows = timed_groups(summary, facts.corrections)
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
        "runs": [_brief(run, place, facts) for place, run in enumerate(summary.runs)],
        "groups": groups,
        "windows": windows,
        "charts": charts(summary, placed, facts.spent),
        "tables": [table.model_dump(exclude={"figures"}) for table in tables(summary)],
        "notices": notices,
        "regressions": regression_lines(comparison.regressions) if comparison else None,
        "differences": comparison.differences if comparison else [],
    }


def _brief(run: RunResult, place: int, facts: TimelineFacts) -> Mapping[str, Any]:
    story, part = facts.stories[place]
    correction = facts.corrections.get(place)
    return {
        **run.model_dump(include={"scenario", "arm", "model", "evidence", "seed", "outcome"}),
        **(correction._asdict() if correction else {}),
        "reason": run.reason[:_REASON_CHARACTERS],
        "folder": run.path.name,
        "story": story,
        "part": part,
    }
