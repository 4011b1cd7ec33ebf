"""Finds and reads a baseline: earlier runs, or their merged.json."""

import json
from collections.abc import Iterable, Sequence
from os import PathLike
from os.path import realpath
from pathlib import Path

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine.summary.comparison import Regression, compare
from simengine.summary.finding import find_runs
from simengine.summary.grouping import group_runs
from simengine.summary.model import FORMAT, MERGED, Summary

MAX_MERGED_BYTES = 512 * 2**20
Baseline = Summary | str | PathLike[str]


def regressions(summary: Summary, baseline: Baseline, tolerance: float = 0) -> list[Regression]:
    """Each seed that the baseline graded must be graded again, and lose no slot or check.

    With a `tolerance`, the rate and the credit for slots and checks may each fall by that much on those seeds.
    """
    return list(compare(summary, as_summary(baseline), tolerance).regressions)


def as_summary(baseline: Baseline) -> Summary:
    return baseline if isinstance(baseline, Summary) else read_baseline(baseline)


def baseline_for(summary: Summary, given: str | PathLike[str], folders: Sequence[Path]) -> Summary:
    """A run on both sides would hide that it was not run again. `folders` are those that were summarised."""
    if not any(Path(realpath(user_path(given))).is_relative_to(realpath(folder)) for folder in folders):
        return read_baseline(given, without=folders)
    baseline = read_baseline(given)
    if {run.path.name for run in summary.runs} & {run.path.name for run in baseline.runs}:
        raise UsageError("--baseline must lie outside the folder of runs, or they would be compared with themselves")
    return baseline


def read_baseline(given: str | PathLike[str], without: Iterable[Path] = ()) -> Summary:
    """From a folder's runs, less those under `without`, or if it has none from its merged.json, which may be named."""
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
