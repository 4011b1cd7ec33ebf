"""Makes scenarios of a user's task folders."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from arms.arm import Options
from simengine._base.errors import InvalidTaskError, UsageError
from simengine._base.events import Event
from worlds.scenario.base import Cell, Terms
from worlds.scenario.spec import ScenarioSpec
from worlds.teams.instance import missing_expected_values
from worlds.teams.scenario import TeamScenario
from worlds.teams.task import NEEDED, SETUP, Task, checkout_of, parts_of, read_task

MAX_TASKS = 5000


class FolderTask(TeamScenario):
    summary = "A task from a folder."

    def __init__(self, folder: Path, is_in_a_set: bool, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self._folder, self._is_in_a_set = folder, is_in_a_set
        self.hidden = (checkout_of(folder) or folder,)

    def read_inputs(self, out: Path, recorded: Sequence[Event]) -> Mapping[str, Any]:
        out = out.resolve()
        if out.is_relative_to(self._folder) and not out.is_relative_to(self._folder / "runs"):
            raise UsageError(f"--out must lie outside the task {self._folder}, or each run would change the task")
        inputs = super().read_inputs(out, recorded)
        try:
            return {**inputs, "task": read_task(self._folder)}
        except UsageError as error:
            if not self._is_in_a_set:
                raise
            return {**inputs, "unreadable": str(error)}  # it becomes this task's outcome, and the rest go on

    def flaw(self) -> str | None:
        """Says why its run would be `invalid`, as far as that can be told with no code run."""
        if "task" not in self.inputs:
            return str(self.inputs["unreadable"])
        task = self.task()
        cause = None if task.generator or SETUP in task.files else missing_expected_values(task, {})
        return cause and f"{self._folder}: {cause}"

    def task(self) -> Task:
        if "task" not in self.inputs:
            raise InvalidTaskError(self.inputs["unreadable"])
        task: Task = self.inputs["task"]
        return task

    def hashes(self) -> dict[str, str]:
        return super().hashes() | ({"task": self.task().digest()} if "task" in self.inputs else {})


def load_tasks(folder: Path) -> list[ScenarioSpec]:
    """Loads one task, or a folder of them. The list is empty if the folder is neither."""
    if _is_task(folder):
        return [task_at(folder.resolve())]
    inner = sorted(path for path in folder.iterdir() if os.path.isdir(path) and not path.name.startswith("."))  # noqa: PTH112
    if len(inner) > MAX_TASKS:
        raise UsageError(f"{folder}: it has more than the limit of {MAX_TASKS:,} folders")
    by_id: dict[str, ScenarioSpec] = {}
    for spec in (task_at(path.resolve(), is_in_a_set=True) for path in inner if _may_be_task(path)):
        if by_id.setdefault(spec.id, spec) != spec:
            raise UsageError(f"{by_id[spec.id].origin} and {spec.origin} would both be {spec.id}; rename one")
    return list(by_id.values())


def task_at(folder: Path, is_in_a_set: bool = False) -> ScenarioSpec:
    """It reads nothing yet."""
    name = "tasks/" + ("_".join(re.findall(r"\w+", folder.name.lower()))[:80] or "task")
    cell = Cell(name, FolderTask.summary)
    return ScenarioSpec(name, FolderTask, (cell,), partial(FolderTask, folder, is_in_a_set), origin=str(folder))


def _is_task(folder: Path) -> bool:
    """A task that is incomplete counts too, so that it is refused later and not passed over."""
    return any(name in NEEDED for name in parts_of(folder))


def _may_be_task(folder: Path) -> bool:
    try:
        return _is_task(folder)
    except UsageError:  # its run will say why
        return True
