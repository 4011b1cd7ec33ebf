"""Makes scenarios of a user's task folders."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from arms.arm import Options
from simengine._base.errors import UsageError
from simengine._base.events import Event
from worlds.scenario.base import Cell, Terms
from worlds.scenario.spec import ScenarioSpec
from worlds.teams.scenario import TeamScenario
from worlds.teams.task import NEEDED, Task, parts_of, read_task

MAX_TASKS = 5000


class FolderTask(TeamScenario):
    summary = "A task from a folder."

    def __init__(self, folder: Path, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self._folder = folder
        self.hidden = (folder,)

    def read_inputs(self, out: Path, recorded: Sequence[Event]) -> Mapping[str, Any]:
        out = out.resolve()
        if out.is_relative_to(self._folder) and not out.is_relative_to(self._folder / "runs"):
            raise UsageError(f"--out must lie outside the task {self._folder}, or each run would change the task")
        return {**super().read_inputs(out, recorded), "task": read_task(self._folder)}

    def task(self) -> Task:
        task: Task = self.inputs["task"]
        return task

    def hashes(self) -> dict[str, str]:
        return super().hashes() | {"task": self.task().digest()}


def load_tasks(folder: Path) -> list[ScenarioSpec]:
    """Loads one task, or a folder of them. The list is empty if the folder is neither."""
    if _is_task(folder):
        return [task_at(folder.resolve())]
    inner = sorted(path for path in folder.iterdir() if os.path.isdir(path) and not path.name.startswith("."))  # noqa: PTH112
    if len(inner) > MAX_TASKS:
        raise UsageError(f"{folder}: it has more than the limit of {MAX_TASKS:,} folders")
    by_id: dict[str, ScenarioSpec] = {}
    for spec in (task_at(path.resolve()) for path in inner if _is_task(path)):
        if by_id.setdefault(spec.id, spec) != spec:
            raise UsageError(f"{by_id[spec.id].origin} and {spec.origin} would both be {spec.id}; rename one")
    return list(by_id.values())


def task_at(folder: Path) -> ScenarioSpec:
    """It reads nothing yet."""
    name = "tasks/" + ("_".join(re.findall(r"\w+", folder.name.lower()))[:80] or "task")
    cell = Cell(name, FolderTask.summary)
    return ScenarioSpec(name, FolderTask, (cell,), partial(FolderTask, folder), origin=str(folder))


def _is_task(folder: Path) -> bool:
    """A task that is incomplete counts too, so that it is refused later and not passed over."""
    return any(name in NEEDED for name in parts_of(folder))
