"""A unit on its way to a cluster's worker, with no key in it, and its run on the way back."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path, PurePosixPath
from typing import Any

import simengine
from simengine._base.errors import RunError, SetupError, UsageError
from simengine._records.results import RunResult
from simengine._records.settings import Settings
from simengine._run.runner import run_job
from simengine._sweep.units import Unit, job_to_inspect, job_to_run
from simengine._sweep.worker import Preload, SweepLink, serve, warm_up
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
    preload: Preload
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
    return RemoteTask(simengine.__version__, unit.cells, unit.settings, file, spec.origin, inputs, unit.preload)


def main(connection: int, lifeline: int) -> None:
    built_in.scenarios()
    serve(Connection(connection), Connection(lifeline, writable=False), _perform, lambda task: warm_up(task[0].preload))


def _perform(order: tuple[RemoteTask, Path], link: SweepLink) -> None:
    task, scratch = order
    if task.version != simengine.__version__:
        raise SetupError(f"the worker has simengine {simengine.__version__}, and the sweep has {task.version}")
    settings = task.settings.changed(out=scratch.parent)  # this hides the neighbouring runs too
    run_job(job_to_run(spec_of(task, scratch), task.cells, settings, scratch / RUNS, link), link, task.controls)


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


MAX_BYTES = 2**30
MAX_FILES = 10_000


def pack(run: Path) -> bytes:
    """Links are left out, since one could lead to any file of the worker's."""
    files = [path for path in sorted(run.rglob("*")) if path.is_file() and not path.is_symlink()]
    _check_size([path.stat().st_size for path in files])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, path.relative_to(run))
    return buffer.getvalue()


def unpack(packed: bytes, parent: Path, name: str) -> None:
    """The folder appears whole or not at all."""
    if not re.fullmatch(r"\w[^/\\\0]{0,200}", name):
        raise RunError("the worker sent a run folder with a name that cannot be used")
    draft = parent / f".{name}.part"
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            _check_size([member.file_size for member in archive.infolist()])  # no member is read past its stated size
            if any(path.is_absolute() or ".." in path.parts for path in map(PurePosixPath, archive.namelist())):
                raise RunError("the worker sent a file that lies outside its run folder")
            draft.mkdir(parents=True)
            archive.extractall(draft)
        draft.rename(parent / name)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise RunError("the worker sent a damaged run folder") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise RunError(f"the run folder is too large to send: the limit is {MAX_BYTES:,} bytes in {MAX_FILES:,} files")
