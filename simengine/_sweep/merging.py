"""`simengine.merge`: the shards of a sweep, copied into one folder."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._base.progress import Progress
from simengine._records.settings import AnyPath, paths
from simengine._store import PLAN
from simengine._sweep.folder import SPENDING, SweepFolder, stands
from simengine._sweep.outcome import Sweep, checked_baseline, concluded
from simengine._sweep.plan import Plan, read_plan


def merge(
    *folders: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    baseline: AnyPath | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Each of the folders is a sweep's, or holds such folders. They are only read."""
    target, progress = SweepFolder(user_path(out)), progress or Progress()
    shards = _find([user_path(path) for given in folders for path in paths(given)], target.path)
    before = checked_baseline(baseline, target.path, [*shards])
    plan = next(iter(shards.values()))
    for path, theirs in shards.items():
        _check_engine(path, theirs, plan)
        plan = plan.joined(theirs, f"{path} has other settings than the folders before it")
    with target.held():
        if earlier := read_plan(target.path):
            _check_engine(target.path, earlier, plan)
            plan = earlier.joined(plan, f"{target.path} holds a sweep with other settings", target.has_grades)
        plan.write(target.path)
        for path, theirs in shards.items():
            if twice := sum(_take(key, SweepFolder(path), target) for key in theirs.units):
                progress.warn(f"left out {twice:,} of the runs in {path}, which an earlier folder has too")
        return concluded(target.path, [target.results(key) for key in plan.units], before)


def _check_engine(path: Path, theirs: Plan, plan: Plan) -> None:
    if theirs.engine != plan.engine:
        raise UsageError(f"{path} was swept with another release of simengine than the first folder was")


def _find(given: Sequence[Path], out: Path) -> dict[Path, Plan]:
    found: dict[Path, Plan] = {}
    for folder in given:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
        inside = [folder] if (folder / PLAN).exists() else sorted(path.parent for path in folder.glob(f"[!.]*/{PLAN}"))
        if not inside:
            raise UsageError(f"{folder} is not a sweep's folder: it has no {PLAN}")
        for path in inside:
            if out.resolve() != path.resolve() and out.resolve().is_relative_to(path.resolve()):
                raise UsageError(f"--out must lie outside {path}, whose runs would then be counted twice")
            if out.resolve() != path.resolve() and path.resolve().is_relative_to(out.resolve()):
                raise UsageError(f"--out must not hold {path}, whose runs would then be counted twice")
            if plan := read_plan(path):
                found[path] = plan
    if not found:
        raise UsageError("name the folders to merge")
    return found


def _take(key: str, source: SweepFolder, target: SweepFolder) -> bool:
    """Returns whether the unit was measured twice, in which case the first stands."""
    run, kept = source.attempt(key), target.attempt(key)
    _copy_spending(source.of(key) / SPENDING, target.of(key) / SPENDING)
    if run is None or (kept and kept.name == run.name and target.results(key)):
        return False
    if kept and stands(target.results(key)) and not source.has_superseded(key, kept):
        return stands(source.results(key))
    if kept and source.of(key).samefile(target.of(key)):
        return False
    if target.results(key) and not source.results(key):
        return False
    target.clear(key)
    draft = target.of(key) / f".{run.name}.part"
    shutil.copytree(run, draft, symlinks=True)
    draft.rename(target.of(key) / run.name)
    return False


def _copy_spending(source: Path, target: Path) -> None:
    """Only the lines that are not there yet, so that merging again adds nothing."""
    if source.is_file():
        here = Counter(target.read_bytes().splitlines() if target.is_file() else ())
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("ab") as file:
            file.writelines(line + b"\n" for line in (Counter(source.read_bytes().splitlines()) - here).elements())
