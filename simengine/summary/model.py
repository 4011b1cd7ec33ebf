"""The types that a summary is made of. `merged.json` has the same fields."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pydantic import JsonValue

from scorers.verdict import CREDITED, Outcome
from simengine._base.events import Frozen
from simengine._records.results import GRADED, Results, RunResult
from worlds.scenario.figures import Section

FORMAT = 1
MERGED = "merged.json"
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Seed(Frozen):
    seed: int
    outcomes: tuple[Outcome, ...]  # one for each repeat


def shares_of(seeds: Sequence[Seed]) -> dict[int, float]:
    """Gives, for each seed that was graded, the share of its graded repeats that were credited."""
    graded = {each.seed: [outcome in CREDITED for outcome in each.outcomes if outcome in GRADED] for each in seeds}
    return {seed: sum(credits) / len(credits) for seed, credits in graded.items() if credits}


class Group(Frozen):
    """The runs of one scenario on one arm that differ only in seed and repeat.

    Example:
        for group in summary.groups:
            print(group.scenario, group.title, group.rate, group.interval)
    """

    scenario: str
    arm: str
    label: str  # what sets it apart from the other groups; empty if its scenario and arm do
    conditions: dict[str, JsonValue]  # always with evidence, model, persona_model and profile
    revisions: dict[str, str]  # the versions of the arm and the scenario; a baseline's may differ
    runs: tuple[int, ...]  # indexes into `Summary.runs`
    counts: dict[Outcome, int]
    seeds: tuple[Seed, ...]
    rate: float | None  # None if nothing was graded
    interval: tuple[float, float] | None
    pass_k: dict[int, float]

    @property
    def shares(self) -> dict[int, float]:
        return shares_of(self.seeds)

    @property
    def title(self) -> str:
        return f"{self.arm} ({self.label})" if self.label else self.arm


class Damaged(Frozen):
    """A run that cannot be read, and so counts in no figure.

    Example:
        for each in summary.damaged:
            print(each.path, each.reason)
    """

    path: Path
    reason: str


class Summary(Frozen):
    """The results of many runs, with their groups and tables.

    Example:
        summary = simengine.summarize("runs")
        failed = [run.path for run in summary.runs if run.outcome == "fail"]
    """

    format: int = FORMAT
    runs: tuple[RunResult, ...]
    groups: tuple[Group, ...]
    sections: tuple[Section, ...] = ()
    damaged: tuple[Damaged, ...] = ()

    @property
    def exit_status(self) -> int:
        """The status is that of `simengine run`, where a damaged run counts as one that measured nothing."""
        return Results(runs=self.runs).exit_status or (3 if self.damaged else 0)
