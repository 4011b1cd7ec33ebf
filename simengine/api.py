"""`simengine.run`, which the command line calls too."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from arms.arm import Arm
from arms.models.budget import Budget
from simengine._base.progress import Progress
from simengine._records.results import Results
from simengine._records.settings import AnyPath, read_settings
from simengine._run.runner import run_scenarios
from worlds.loaders.catalog import Target, select


def run(
    *targets: Target | Sequence[Target],
    arm: str | type[Arm] = "reference",
    model: str | None = None,
    base_url: str | None = None,
    persona_model: str | None = None,
    seed: int | None = None,
    weeks: int | None = None,
    start: str | date | None = None,
    zone: str | None = None,
    pace: str = "leap",
    profile: str = "workplace",
    set: Mapping[str, Any] | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    mount: AnyPath | Sequence[AnyPath] = (),
    out: AnyPath = "runs",
    progress: Progress | None = None,
    budget: Budget | None = None,  # for a caller whose several runs share the caps
) -> Results:
    """Run each scenario that the targets name, as `simengine run` does.

    `seed`, `weeks`, `start` and `zone` default to what a scenario file says, and otherwise to 0, the scenario's own
    length, 2027-03-01 and UTC. Raises UsageError, before anything runs, if a setting is wrong.
    Whatever goes wrong later is an outcome.
    """
    return run_scenarios(select(targets), read_settings(locals()), progress, budget)
