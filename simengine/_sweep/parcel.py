"""A unit as it travels to another machine, and the process that plays it there. It holds no key."""

from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import simengine
from simengine._base.errors import SetupError, UsageError
from simengine._base.team_events import Organisation
from simengine._records.results import RunResult
from simengine._records.settings import Settings
from simengine._run.runner import run_job
from simengine._sweep.units import Unit, job_to_inspect, job_to_run
from simengine._sweep.warming import Needs, warm_up
from simengine._sweep.worker import Line, serve
from worlds.loaders import catalog
from worlds.loaders.task_folders import OwnTask
from worlds.scenario.base import Scenario
from worlds.teams.scenario import TeamScenario
from worlds.teams.task import Task

RUNS = "runs"  # in the scratch folder


@dataclass(frozen=True)
class Parcel:
    version: str
    cells: tuple[str, ...]
    settings: Settings
    file: tuple[str, bytes] | None  # the scenario's, if it is not installed
    origin: str | None
    needs: Needs
    team: Organisation | None
    task: Task | None  # of a user's folder
    controls: Sequence[RunResult] = ()


def parcel_of(unit: Unit) -> Parcel:
    """Raises UsageError for a class that only this process knows."""
    kind, file, team, task = unit.kind, None, None, None
    if not isinstance(unit.settings.arm, str):
        raise UsageError(f"on a cluster, give the arm {unit.arm} by name or as FILE.py:Class")
    if issubclass(kind, TeamScenario):
        job = job_to_inspect(kind, unit.cells, unit.settings)
        team = job.staffing.team if job.staffing else None
        task = job.scenario.task() if isinstance(job.scenario, OwnTask) else None
    if kind.source_file:
        file = kind.source_file[0], kind.source_file[1].encode()
    elif kind.origin and not task:
        path = Path(kind.origin.rpartition(":")[0])
        file = path.name, path.read_bytes()
    elif not task and not _is_installed(kind, unit.cells):
        raise UsageError(f"on a cluster, give the scenario {kind.id} as FILE.py:Class")
    return Parcel(simengine.__version__, unit.cells, unit.settings, file, kind.origin, unit.needs, team, task)


def main(connection: int, lifeline: int) -> None:
    catalog.scenarios()
    serve(Connection(connection), Connection(lifeline, writable=False), _perform, lambda task: warm_up(task[0].needs))


def _perform(task: tuple[Parcel, Path], line: Line) -> None:
    parcel, scratch = task
    if parcel.version != simengine.__version__:
        raise SetupError(f"the worker has simengine {simengine.__version__}, and the sweep has {parcel.version}")
    settings = parcel.settings.model_copy(update={"out": scratch.parent})  # hides the neighbouring runs too
    run_job(job_to_run(_scenario(parcel, scratch), parcel.cells, settings, scratch / RUNS, line), line, parcel.controls)


def _scenario(parcel: Parcel, scratch: Path) -> type[Scenario]:
    """A team and a task come with the parcel, so their files are not looked for on this machine."""
    kind = OwnTask if parcel.task else _loaded(parcel, scratch)
    given: dict[str, object] = {"organisation": lambda _: parcel.team} if parcel.team else {}
    if parcel.task:
        given = {**given, "id": parcel.cells[0], "origin": parcel.origin, "task": lambda _: parcel.task}
        given["check_out_folder"] = Scenario.check_out_folder
    return type(kind.__name__, (kind,), given | {"__module__": kind.__module__}) if given else kind


def _loaded(parcel: Parcel, scratch: Path) -> type[Scenario]:
    if not parcel.file:
        return next(iter(catalog.select(parcel.cells)))
    path = scratch / parcel.file[0]
    path.write_bytes(parcel.file[1])
    (kind,) = catalog.select([f"{path}:{parcel.origin.rpartition(':')[2]}" if parcel.origin else str(path)])
    kind.origin = parcel.origin  # so that the run can be replayed where the sweep was started
    return kind


def _is_installed(kind: type[Scenario], cells: Sequence[str]) -> bool:
    try:
        return list(catalog.select(cells)) == [kind]
    except UsageError:
        return False
