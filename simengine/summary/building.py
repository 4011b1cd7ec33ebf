"""`summarize`: from folders of runs to a summary."""

from os import PathLike

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine.summary.finding import find_runs
from simengine.summary.grouping import group_runs
from simengine.summary.model import Summary
from simengine.summary.sections import all_sections


def summarize(*folders: str | PathLike[str]) -> Summary:
    """Of the runs at any depth under the folders. It only reads; with no run at all, it raises UsageError."""
    runs, damaged = find_runs(map(user_path, folders))
    if not runs and not damaged:
        raise UsageError(f"there are no runs in {', '.join(map(str, folders))}" if folders else "name a folder of runs")
    results, groups = group_runs(runs)
    return Summary(runs=results, groups=groups, sections=all_sections(runs), damaged=tuple(damaged))
