"""Summarises folders of runs, compares them with a baseline, and writes the page."""

from collections.abc import Sequence
from os import PathLike
from os.path import commonpath
from pathlib import Path

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._base.events import Frozen
from simengine._report.baseline import Baseline
from simengine._report.costs import spending
from simengine._report.keys import Keys
from simengine._report.overview import TimelineFacts, overview, run_id
from simengine._report.page import compact, render
from simengine._report.repeating import summaries_of
from simengine._report.runs import PackedRuns, owners_zone
from simengine._report.searches import Searches
from simengine._report.timing import message_timing
from simengine._store.reader import read_events
from simengine._store.stored import StoredRun
from simengine.summary import Damaged, Regression, Summary
from simengine.summary.comparison import compare
from simengine.summary.reading import baseline_for, runs_in, summary_of
from simengine.summary.writing import replace_file

AnyPath = str | PathLike[str]


class Report(Frozen):
    """What `simengine.report` found, and where it wrote the page.

    Example:
        made = simengine.report("runs", html="report.html", baseline="last-week")
        print(made.html, made.regressions)
    """

    summary: Summary
    regressions: tuple[Regression, ...] | None  # None without a baseline
    html: Path | None
    differences: tuple[str, ...] = ()  # how what was run differs from the baseline
    left_out: tuple[str, ...]  # what the page omits; the page lists it too

    @property
    def exit_status(self) -> int:
        """A failed run is a finding. Only a regression fails the report."""
        return 1 if self.regressions else 0


def report(*folders: AnyPath, html: AnyPath | None = None, baseline: AnyPath | None = None) -> Report:
    """Summarise the runs at any depth under the folders, as `simengine report` does. It changes none of them."""
    target = None if html is None else _checked(user_path(html))
    runs, damaged = runs_in(folders)
    summary, paths = summary_of(runs, damaged), [*map(user_path, folders)]
    before = None if baseline is None else baseline_for(summary, baseline, paths)
    compared = None if before is None else compare(summary, before)
    left_out: list[str] = []
    if target:
        shown = _without_paths(summary)
        earlier = Baseline(shown, _without_paths(before), user_path(baseline)) if before and baseline else None
        blobs, left_out = _contents(shown, runs, earlier, Searches(summary, paths))
        _write(target, render(_title(folders), blobs))
    return Report(
        summary=summary,
        regressions=compared.regressions if compared else None,
        differences=compared.differences if compared else (),
        html=target,
        left_out=tuple(left_out),
    )


def _contents(
    summary: Summary, runs: Sequence[StoredRun], baseline: Baseline | None, searches: Searches
) -> tuple[dict[str, str], list[str]]:
    """Reads one timeline at a time. Passes come last, so that they are the first to be left out for size."""
    passes = [run for run in runs if all(result.outcome == "pass" for result in run.results)]
    passed = {run.path for run in passes}
    order = [*(run for run in runs if run.path not in passed), *(baseline.stored if baseline else ()), *passes]
    keys, facts = Keys(), TimelineFacts()
    for run in order:
        keys.learn(run.manifest.settings)
    packed = PackedRuns(keys)
    unreadable = sum(not _read(number, run, packed, facts) for number, run in enumerate(order))
    for number, result in enumerate(baseline.verdicts if baseline else (), len(order)):
        facts.stories.setdefault(run_id(result), (number, 0))
        packed.add_verdicts(number, None, [result], "The baseline has only this run's verdict.")
    counts = {
        "Damaged runs, which count nowhere": len(summary.damaged),
        "Runs whose timeline cannot be read": unreadable,
        "Hunts and bisections whose file cannot be read": searches.unreadable,
        "Runs whose timeline is left out for size": packed.without_timeline,
        "Runs whose model exchanges are left out for size, in whole or in part": packed.without_exchanges,
    }
    left_out = [f"{what}: {count:,}." for what, count in counts.items() if count]
    hunted = summary_of([run for run in runs if run.path in searches.hunted], ())
    if hunted.runs:
        summary = summary_of([run for run in runs if run.path not in searches.hunted], summary.damaged)
    index = overview(summary, hunted, facts) | {
        "notices": left_out,
        "baseline": baseline and baseline.shown(facts),
        "hunts": searches.hunts,
        "bisections": searches.bisections,
    }
    packed.put("index", compact(index))
    packed.put("costs", compact(facts.spent))
    return packed.finish(), left_out


def _read(number: int, run: StoredRun, packed: PackedRuns, facts: TimelineFacts) -> bool:
    """Tells whether the run's timeline could be read."""
    results = {run_id(result): result for result in run.results}
    facts.stories |= {identity: (number, part) for part, identity in enumerate(results)}
    facts.summaries |= summaries_of(run.manifest)
    try:
        packed.add(number, run, events := read_events(run.path))
    except UsageError as error:
        packed.add_verdicts(number, run, run.results, f"Its timeline is left out: {_by_name(run.path, error)}")
        facts.spent |= dict.fromkeys(results, "its timeline cannot be read")
        return False
    timing, zone = message_timing(events), owners_zone(run, events)
    facts.timings |= dict.fromkeys(results, timing) if timing else {}
    for identity, result in results.items():
        facts.spent[identity] = spending(result, events, zone) if run.metered else "the arm is not metered"
    return True


def _without_paths(summary: Summary) -> Summary:
    """Takes out where the runs were stored, since the page is passed around."""
    damaged = [Damaged(path=Path(each.path.name), reason=_by_name(each.path, each.reason)) for each in summary.damaged]
    return summary.model_copy(update={"damaged": tuple(damaged)})


def _by_name(run: Path, problem: object) -> str:
    return str(problem).replace(str(run), run.name) if run.name else str(problem)


def _title(folders: Sequence[AnyPath]) -> str:
    """Names the folder, or the one that holds them all."""
    return Path(commonpath([user_path(folder).resolve() for folder in folders])).name


def _checked(target: Path) -> Path:
    try:
        if target.is_dir():
            raise UsageError(f"{target} is a folder; name a file for the report, such as {target / 'report.html'}")
        if target.exists() and target.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"{target} exists and is not an .html file, so the report will not replace it")
    except OSError as error:
        raise UsageError(f"cannot write the report to {target}: {error.strerror}") from None
    return target


def _write(target: Path, page: str) -> None:
    try:
        replace_file(target, page.encode(errors="replace"))
    except OSError as error:
        raise UsageError(f"cannot write the report to {target}: {error.strerror}") from None
