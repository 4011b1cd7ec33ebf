"""A unit as it travels to another machine, and the process that plays it there. It holds no key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import simengine
from simengine._base.errors import SetupError, UsageError
from simengine._records.results import RunResult
from simengine._records.settings import Settings
from simengine._run.runner import run_job
from simengine._sweep.units import Unit, job_to_inspect, job_to_run
from simengine._sweep.warming import Needs, warm_up
from simengine._sweep.worker import Line, serve
from worlds.loaders import built_in
from worlds.loaders.catalog import select
from worlds.loaders.task_folders import FolderTask, task_at
from worlds.scenario.spec import ScenarioSpec

RUNS = "runs"  # in the scratch folder


@dataclass(frozen=True)
class RemoteTask:
    version: str
    cells: tuple[str, ...]
    settings: Settings
    file: tuple[str, bytes] | None  # the name and content of the scenario's, if it is not installed
    origin: str | None
    inputs: Mapping[str, Any]  # what the scenario read from other files, which are not looked for there
    needs: Needs
    controls: Sequence[RunResult] = ()


def remote_task(unit: Unit) -> RemoteTask:
    """Raises UsageError for a class that only this process knows."""
    spec, file = unit.spec, None
    if not isinstance(unit.settings.arm, str):
        raise UsageError(f"on a cluster, give the arm {unit.arm} by name or as FILE.py:Class")
    if spec.source_file:
        file = spec.source_file.path.name, spec.source_file.text.encode()
    elif spec.origin and spec.kind is not FolderTask:
        path = Path(spec.origin.rpartition(":")[0])
        file = path.name, path.read_bytes()
    elif not spec.origin and not _is_installed(spec, unit.cells):
        raise UsageError(f"on a cluster, give the scenario {spec.id} as FILE.py:Class")
    inputs = job_to_inspect(spec, unit.cells, unit.settings).scenario.inputs
    return RemoteTask(simengine.__version__, unit.cells, unit.settings, file, spec.origin, inputs, unit.needs)


def main(connection: int, lifeline: int) -> None:
    built_in.scenarios()
    serve(Connection(connection), Connection(lifeline, writable=False), _perform, lambda task: warm_up(task[0].needs))


def _perform(order: tuple[RemoteTask, Path], line: Line) -> None:
    task, scratch = order
    if task.version != simengine.__version__:
        raise SetupError(f"the worker has simengine {simengine.__version__}, and the sweep has {task.version}")
    settings = task.settings.changed(out=scratch.parent)  # this hides the neighbouring runs too
    run_job(job_to_run(spec_of(task, scratch), task.cells, settings, scratch / RUNS, line), line, task.controls)


def spec_of(task: RemoteTask, scratch: Path) -> ScenarioSpec:
    """It keeps its origin, so that the run can be replayed where the sweep was started."""
    if task.file:
        path = scratch / task.file[0]
        path.write_bytes(task.file[1])
        (spec,) = select([f"{path}:{task.origin.rpartition(':')[2]}" if task.origin else str(path)])
    else:
        spec = task_at(Path(task.origin)) if task.origin else next(iter(select(task.cells)))
    return replace(spec, origin=task.origin, inputs=task.inputs)


def _is_installed(spec: ScenarioSpec, cells: Sequence[str]) -> bool:
    try:
        return list(select(cells)) == [spec]
    except UsageError:
        return False
