"""Reads the obligations that a scenario lists in its metrics, as `obligations`, at the top or inside another metric."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from simengine._base.events import Frozen
from simengine._records.results import RunResult


class Obligation(Frozen):
    kind: str
    title: str
    met: bool | None  # None: nobody could read its words
    due: str | None = None
    cause: str | None = None
    checks: tuple[str, ...] = ()  # by name


def _listed(result: RunResult) -> list[Obligation]:
    for table in (result.metrics, *result.metrics.values()):
        if isinstance(table, dict) and isinstance(listed := table.get("obligations"), list):
            with suppress(ValueError):  # a scenario may mean something else by the word
                return [*map(Obligation.model_validate, listed)]
    return []


def tally_by_kind(result: RunResult) -> dict[str, list[int]]:
    """Gives how many were met, missed and unclear."""
    counts: defaultdict[str, Counter[bool | None]] = defaultdict(Counter)
    for each in _listed(result):
        counts[each.kind][each.met] += 1
    return {kind: [own[True], own[False], own[None]] for kind, own in counts.items()}


def obligations_of(result: RunResult) -> list[dict[str, Any]]:
    """Gives each the `check` to open for it: the index of its first that failed, or else was unclear, or else held."""
    checks = result.checks

    def worst(names: tuple[str, ...]) -> int | None:
        own = (place for place, check in enumerate(checks) if check.name in names)
        return min(own, key=lambda place: (checks[place].ok, checks[place].unclear), default=None)

    return [each.model_dump(exclude={"checks"}) | {"check": worst(each.checks)} for each in _listed(result)]
