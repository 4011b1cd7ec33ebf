"""What a sweep or a merge returns, and the summary that ends both."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from pydantic import Field, JsonValue

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._base.events import Frozen
from simengine._records.results import Results, RunResult, is_incomplete
from simengine.summary import Regression, Summary, read_baseline, regressions, summarize, write_summary
from simengine.summary.comparison import compare


class Planned(Frozen):
    """One run of a scenario, which gives a result for each of its cells."""

    path: Path
    scenario: str
    arm: str
    model: str | None
    seed: int
    repeat: int
    varied: dict[str, JsonValue]
    live: bool
    done: bool  # before this command


class Sweep(Results):
    """`runs` holds the results of earlier commands too."""

    planned: tuple[Planned, ...] = ()  # empty after a merge
    missing: int = 0  # runs without a result, for want of budget or of a shard
    dry_run: bool = False
    regressions: tuple[Regression, ...] | None = None  # None without a baseline
    differences: tuple[str, ...] = ()  # from the baseline, in what was run
    reused: int = 0  # the results that an earlier command left
    summary: Summary | None = Field(None, exclude=True, repr=False)  # of the whole folder

    @property
    def exit_status(self) -> int:
        """As for a run, but with a baseline only a regression gives 1."""
        if self.dry_run:
            return 0
        if self.regressions or (self.regressions is None and any(run.outcome == "fail" for run in self.runs)):
            return 1
        return 3 if self.missing or is_incomplete(self.runs) else 0


def checked_baseline(given: str | PathLike[str] | None, out: Path, shards: Sequence[Path] = ()) -> Summary | None:
    """Read before anything runs, so that a slip in its name costs nothing."""
    if given is None:
        return None
    for folder in (out, *shards):
        if user_path(given).resolve().is_relative_to(folder.resolve()):
            name = "--out" if folder == out else folder
            raise UsageError(f"--baseline must lie outside {name}, or the runs would be compared with themselves")
    baseline = read_baseline(given, without=[out, *shards])
    regressions(baseline, baseline)  # raises if nothing in it was graded
    return baseline


def concluded(
    folder: Path, results: Sequence[Sequence[RunResult]], baseline: Summary | None, planned: Sequence[Planned] = ()
) -> Sweep:
    """`results` are by unit."""
    summary = summarize(folder) if any(results) else None
    if summary:
        write_summary(summary, folder, baseline)
    compared = compare(summary, baseline) if summary and baseline else None
    return Sweep(
        runs=tuple(result for unit in results for result in unit),
        planned=tuple(planned),
        missing=sum(not unit for unit in results),
        regressions=compared.regressions if compared else None,
        differences=compared.differences if compared else (),
        summary=summary,
    )
