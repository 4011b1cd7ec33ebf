"""The figures behind the plots of cost: a chart for each row of the grid, and in it a line for each column."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

from scorers.series.costs import Curve, curve
from simengine._base.events import Event
from simengine._records.results import GRADED, RunResult
from simengine._report.grid import Place
from simengine.summary import Summary


class Spending(NamedTuple):
    tokens: Curve
    usd: Curve
    correct: list[bool]  # for each fire
    estimated: bool


def spending(result: RunResult, events: Sequence[Event]) -> Spending | None:
    if not result.firings or result.outcome not in GRADED:
        return None
    spoilt = {firing.due for firing in result.firings if firing.grade != "correct"}
    correct = [due not in spoilt for due in sorted({firing.due for firing in result.firings})]
    tokens, usd = curve(events, result.firings, "tokens"), curve(events, result.firings, "usd")
    return Spending(tokens, usd, correct, result.tokens_estimated)


def charts(summary: Summary, places: Sequence[Place], spent: Mapping[int, Spending]) -> list[dict[str, Any]]:
    """`spent` is by place in `summary.runs`."""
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
    """As far as the shortest run goes. One unknown cost makes the median unknown."""
    return [None if None in fire else median(cost or 0 for cost in fire) for fire in zip(*series, strict=False)]
