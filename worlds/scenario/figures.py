"""The types with which a track gives figures of its own, in a module `summary.py` in its folder.

That module defines two functions:

- `sections(pools: Sequence[PooledResults]) -> Iterable[Section]` gives the track's tables in a summary of many runs.
- `closing_line(result: TrackResult, evidence: str) -> str | None` gives a last line for a result that is printed.
  It takes the place of the metric that has the track's name. `evidence` says in words what answered for the model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from scorers.verdict import Check
from simengine._base.events import Frozen


class Section(Frozen):
    """A titled table, which is printed and written wherever the summary is.

    Example:
        Section(title="Replies", columns=("Arm", "Rate"), rows=(("agent", "67%"),), figures={"agent": 2 / 3})
    """

    title: str
    note: str = ""
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    figures: JsonValue = None  # the same figures for a program to read, unrounded


@dataclass(frozen=True)
class TrackResult:
    """What a track may know of the result of one of its scenarios.

    Example:
        failed = [check.name for check in result.checks if check.failed]
    """

    scenario: str
    seed: int
    passed: bool | None  # True for pass and degraded, False for fail, and None if it was not graded
    checks: Sequence[Check]
    metrics: Mapping[str, JsonValue]
    path: Path  # the run's folder, which the results of one conversation share


@dataclass(frozen=True)
class PooledResults:
    """A track's results that may be counted together, since they share their arm, conditions and revisions.

    Example:
        rows = [(pool.title, str(sum(bool(result.passed) for result in pool.results))) for pool in pools]
    """

    title: str  # the arm, with whatever sets this pool apart from the others
    results: Sequence[TrackResult]


def percent(share: float | None) -> str:
    """Formats a share. It never rounds to 0% or 100%, so those mean none and all."""
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
