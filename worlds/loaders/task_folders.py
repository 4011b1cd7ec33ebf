"""Makes scenarios of a user's task folders."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from simengine._base.errors import UsageError
from simengine._base.events import Event
from worlds.scenario.base import Scenario
from worlds.scenario.staffing import Staffing
from worlds.teams.scenario import TeamScenario
from worlds.teams.task import NEEDED, Task, parts_of, read_task

MAX_TASKS = 5000


class OwnTask(TeamScenario):
    summary = "A task from a folder."
    plans = {}
    folder: ClassVar[Path]

    def task(self) -> Task:
        return read_task(self.folder)

    def declare_team(self, recorded: Sequence[Event]) -> Staffing:
        staffing = super().declare_team(recorded)
        self._digest = self.task().digest()  # reading it now refuses a bad task before anything runs
        return staffing

    def check_out_folder(self, out: Path) -> None:
        out = out.resolve()
        if out.is_relative_to(self.folder) and not out.is_relative_to(self.folder / "runs"):
            raise UsageError(f"--out must lie outside the task {self.folder}, or each run would change the task")

    def hashes(self) -> dict[str, str]:
        return super().hashes() | {"task": self._digest}


def scenarios_in(folder: Path) -> list[type[Scenario]]:
    """Of one task, or of a folder of them. None, if it is neither."""
    if _is_task(folder):
        return [_scenario_of(folder.resolve())]
    inner = sorted(path for path in folder.iterdir() if os.path.isdir(path) and not path.name.startswith("."))  # noqa: PTH112
    if len(inner) > MAX_TASKS:
        raise UsageError(f"{folder}: it has more than the limit of {MAX_TASKS:,} folders")
    by_id: dict[str, type[Scenario]] = {}
    for kind in (_scenario_of(path.resolve()) for path in inner if _is_task(path)):
        if by_id.setdefault(kind.id, kind) is not kind:
            raise UsageError(f"{by_id[kind.id].origin} and {kind.origin} would both be {kind.id}; rename one")
    return list(by_id.values())


def _is_task(folder: Path) -> bool:
    """One that is incomplete is refused later, and not passed over."""
    return any(name in NEEDED for name in parts_of(folder))


@functools.cache  # a folder that is named twice runs once
def _scenario_of(folder: Path) -> type[Scenario]:
    name = "_".join(re.findall(r"\w+", folder.name.lower()))[:80] or "task"
    attributes = {"id": f"tasks/{name}", "folder": folder, "origin": str(folder), "__module__": __name__}
    return type(OwnTask.__name__, (OwnTask,), attributes)
