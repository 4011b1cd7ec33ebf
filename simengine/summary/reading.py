"""Reads folders of runs, or a merged.json, into a summary or a baseline."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from os.path import realpath
from pathlib import Path

from arms.models.model import Evidence
from arms.models.scripted.model import PREFIX
from clock.pace import Pace
from scorers.ledger import Tokens
from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._hosts.registry import BUILT_IN
from simengine._records.results import RunResult, in_succession
from simengine._records.settings import RULES
from simengine._records.tracks import for_track, summary_module, track_of
from simengine._store import DATABASE, MANIFEST
from simengine._store.stored import StoredRun, open_run
from simengine.summary.comparison import Regression, compare
from simengine.summary.grouping import canonical, group_runs
from simengine.summary.model import FORMAT, MERGED, Damaged, Summary
from simengine.summary.paired import paired_sections
from simengine.summary.teams import team_sections
from worlds.scenario.figures import PooledResults, Section

MAX_MERGED_BYTES = 512 * 2**20
UNFINISHED = "the run is unfinished: it was interrupted, or is still going"
Baseline = Summary | str | PathLike[str]


def summarize(*folders: str | PathLike[str]) -> Summary:
    """Summarises the runs at any depth under the folders. It only reads, and raises UsageError if there is no run."""
    return summary_of(*runs_in(folders))


def runs_in(folders: Sequence[str | PathLike[str]]) -> tuple[list[StoredRun], list[Damaged]]:
    runs, damaged = find_runs(map(user_path, folders))
    if not runs and not damaged:
        raise UsageError(f"there are no runs in {', '.join(map(str, folders))}" if folders else "name a folder of runs")
    return runs, damaged


def summary_of(runs: Sequence[StoredRun], damaged: Sequence[Damaged]) -> Summary:
    results, groups = group_runs(runs)
    summary = Summary(runs=results, groups=groups, damaged=tuple(damaged))
    sections = (*paired_sections(summary), *_track_sections(runs), *team_sections(runs))
    return summary.model_copy(update={"sections": sections})


def _track_sections(runs: Sequence[StoredRun]) -> Iterator[Section]:
    """Asks each track that the runs belong to for its own tables."""
    for track in sorted({track_of(run.manifest.scenario) for run in runs}):
        if module := summary_module(track):
            yield from module.sections(_pooled([run for run in runs if track_of(run.manifest.scenario) == track]))


def _pooled(runs: Sequence[StoredRun]) -> list[PooledResults]:
    """Joins the groups that differ only in their scenario."""
    results, groups = group_runs(runs)
    alike = defaultdict(list)
    for group in groups:
        alike[canonical([group.arm, group.conditions, group.revisions])].append(group)
    return [
        PooledResults(
            title=max((group.title for group in alike[key]), key=len),
            results=[for_track(results[place]) for group in alike[key] for place in group.runs],
        )
        for key in sorted(alike)
    ]


def regressions(summary: Summary, baseline: Baseline, tolerance: float = 0) -> list[Regression]:
    """Lists what got worse. Each seed that the baseline graded must be graded again, and lose no firing or check.

    With a `tolerance`, the rate and the credit for firings and checks may each fall by that much on those seeds.
    """
    return list(compare(summary, as_summary(baseline), tolerance).regressions)


def as_summary(baseline: Baseline) -> Summary:
    return baseline if isinstance(baseline, Summary) else read_baseline(baseline)


def baseline_for(summary: Summary, given: str | PathLike[str], folders: Sequence[Path]) -> Summary:
    """Reads the baseline for a summary of `folders`. No run may be on both sides, where it would equal itself."""
    if not any(Path(realpath(user_path(given))).is_relative_to(realpath(folder)) for folder in folders):
        return read_baseline(given, without=folders)
    baseline = read_baseline(given)
    if {run.path.name for run in summary.runs} & {run.path.name for run in baseline.runs}:
        raise UsageError("--baseline must lie outside the folder of runs, or they would be compared with themselves")
    return baseline


def read_baseline(given: str | PathLike[str], without: Iterable[Path] = ()) -> Summary:
    """Reads a folder's runs, except those under `without`, or else its merged.json. That file may be named too."""
    path = user_path(given)
    try:
        if path.suffix.lower() == ".json" and path.is_file():
            return _read_merged(path)
        runs, damaged = find_runs([path], without)
        if runs or damaged:
            results, groups = group_runs(runs)
            return Summary(runs=results, groups=groups, damaged=tuple(damaged))
        if (path / MERGED).is_file():
            return _read_merged(path / MERGED)
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror}") from None
    raise UsageError(f"the baseline {path} has no runs and no {MERGED}")


def _read_merged(path: Path) -> Summary:
    if path.stat().st_size > MAX_MERGED_BYTES:
        raise UsageError(f"{path} is larger than {MAX_MERGED_BYTES // 2**20} MiB; give the folder of its runs")
    try:
        fields = json.loads(path.read_bytes())  # from bytes, it allows a BOM and UTF-16
        if (version := fields["format"]) <= FORMAT:
            summary = Summary.model_validate(fields)
            for group in summary.groups:
                if {summary.runs[place].seed for place in group.runs} != {each.seed for each in group.seeds}:
                    raise ValueError("a group does not match its runs")
            return summary
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"{path} is damaged, or is not a summary's {MERGED}") from None
    raise UsageError(f"{path} has format {version}, and this release reads up to {FORMAT}; upgrade")


def find_runs(folders: Iterable[Path], without: Iterable[Path] = ()) -> tuple[list[StoredRun], list[Damaged]]:
    """Finds each run once, however often it is linked or copied. An unfinished one has an `error` for each cell."""
    runs: dict[tuple[str, ...], StoredRun] = {}
    damaged: list[Damaged] = []
    visited = {realpath(folder) for folder in without}
    waiting = [_checked(folder) for folder in folders][::-1]
    while waiting:
        folder = waiting.pop()
        if (real := realpath(folder)) in visited:
            continue
        visited.add(real)
        try:
            if _is_run(folder):
                run = _opened(folder)
                runs.setdefault(_identity(run, Path(real).name), run)
            else:
                inside = (path for path in folder.iterdir() if not path.name.startswith(".") and path.is_dir())
                waiting += sorted(inside, reverse=True)
        except UsageError as error:
            damaged.append(Damaged(path=folder, reason=str(error)))
        except OSError as error:
            damaged.append(Damaged(path=folder, reason=f"cannot read {folder}: {error.strerror}"))
    return list(runs.values()), damaged


def _checked(given: Path) -> Path:
    try:
        folder = given.parent if given.name == DATABASE and given.is_file() else given
        if folder.is_dir():
            return folder
        problem = "is not a folder" if folder.exists() else "does not exist"
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    raise UsageError(f"{given} {problem}")


def _is_run(folder: Path) -> bool:
    """A folder that has lost its database is still a run, but one with another program's manifest.json is not."""
    if (folder / DATABASE).is_file():
        return True
    if not (folder / MANIFEST).is_file():
        return False
    with (folder / MANIFEST).open("rb") as file:
        head = file.read(200)
    return b'"format"' in head and b'"finished"' in head


def _opened(folder: Path) -> StoredRun:
    run = open_run(folder)
    if run.results:
        return run
    if run.manifest.finished:
        raise UsageError(f"the run {folder} is damaged: it finished, but has no verdict")
    return replace(run, results=tuple(_unfinished(run, cell) for cell in run.manifest.cells or [run.manifest.scenario]))


def _identity(run: StoredRun, name: str) -> tuple[str, ...]:
    """Identifies a run and its copies, which keep its folder's random name."""
    results = (f"{result.scenario} {result.digest} {result.real_seconds}" for result in run.results)
    return name, repr(run.manifest), *results


def _unfinished(run: StoredRun, cell: str) -> RunResult:
    """Makes an `error` with the names that the finished run would have had, so that it joins the same group."""
    settings = run.manifest.settings
    stages = [(settings.model, settings.persona_model), *((fork.model, fork.persona_model) for fork in settings.forks)]
    models = [model for model, _ in stages if model]
    voices = [voice or (None if not model or model.startswith(PREFIX) else model) for model, voice in stages]
    evidence: Evidence = "live" if models or not run.metered else "none"
    if any(model.startswith(PREFIX) for model in models):
        evidence = "scripted"
    elif models and settings.recording and not settings.recorded_until:
        evidence = "recorded"
    arm = str(settings.arm)
    return RunResult(
        path=run.path,
        scenario=cell,
        arm=arm.strip().lower() if arm.strip().lower() in BUILT_IN else arm,
        model=in_succession(models),
        evidence=evidence,
        seed=settings.seed,
        outcome="error",
        reason=UNFINISHED,
        digest="",
        checks=(),
        firings=(),
        tokens=Tokens.model_validate(dict.fromkeys(Tokens.model_fields)),
        tokens_estimated=False,
        virtual_seconds=0,
        real_seconds=0,
        boot_seconds=0,
        pace=settings.pace.value if run.external else None if run.metered else Pace.REAL.value,
        profile=settings.profile,
        persona_model=in_succession(voice.strip() for voice in voices if voice and voice.lower() != RULES),
    )
