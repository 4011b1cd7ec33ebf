"""Reads the obligations that a scenario lists in its metrics, as `obligations`, at the top or inside another metric."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from simengine._base.events import Frozen
from simengine._records.results import RunResult


class Obligation(Frozen):
    kind: str
    title: str
    met: bool | None  # None: nobody could read its words
    due: str | None = None
    cause: str | None = None
    checks: tuple[str, ...] = ()  # by name


def obligations_of(result: RunResult) -> list[Obligation]:
    for table in (result.metrics, *result.metrics.values()):
        if isinstance(table, dict) and isinstance(listed := table.get("obligations"), list):
            with suppress(ValueError):  # a scenario may mean something else by the word
                return [*map(Obligation.model_validate, listed)]
    return []


def tally_by_kind(result: RunResult) -> dict[str, list[int]]:
    """Gives how many were met, missed and unclear."""
    counts: defaultdict[str, Counter[bool | None]] = defaultdict(Counter)
    for each in obligations_of(result):
        counts[each.kind][each.met] += 1
    return {kind: [own[True], own[False], own[None]] for kind, own in counts.items()}


def more_met(one: Sequence[RunResult], other: Sequence[RunResult]) -> float:
    """Gives how many more obligations the first side's repeats of a seed met, of those that could be read on both."""
    first, second = _shares(one), _shares(other)
    return round(sum(first[key] - second[key] for key in first if key in second), 9)


def _shares(repeats: Sequence[RunResult]) -> dict[tuple[str, int], float]:
    met = defaultdict(list)
    for result in repeats:
        seen: Counter[str] = Counter()
        for each in obligations_of(result):
            seen[each.title] += 1
            if each.met is not None:
                met[each.title, seen[each.title]].append(each.met)
    return {key: fmean(each) for key, each in met.items()}
