"""Summarises folders of runs, compares them with a baseline, and writes the page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._base.events import Frozen
from simengine._report.overview import TimelineFacts, correction_timing, overview, spending
from simengine._report.page import compact, pack, render
from simengine._report.runs import PackedRuns
from simengine._store.reader import read_events
from simengine._store.stored import open_run
from simengine.summary import Damaged, Regression, Summary, summarize
from simengine.summary.comparison import compare
from simengine.summary.reading import baseline_for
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
    summary = summarize(*folders)
    before = None if baseline is None else baseline_for(summary, baseline, [*map(user_path, folders)])
    compared = None if before is None else compare(summary, before)
    left_out: list[str] = []
    if target:
        packed, facts, left_out = _read(summary)
        shown = _without_paths(summary)
        listed = None if before is None else compare(shown, _without_paths(before))
        index = overview(shown, facts, left_out, listed)
        blobs = {"index": pack(compact(index)), **packed.finish()}
        _write(target, render(_title(folders), blobs, with_plotly=bool(index["charts"])))
    return Report(
        summary=summary,
        regressions=compared.regressions if compared else None,
        differences=compared.differences if compared else (),
        html=target,
        left_out=tuple(left_out),
    )


def _read(summary: Summary) -> tuple[PackedRuns, TimelineFacts, list[str]]:
    """Reads one timeline at a time. Failures come first, so that they are the last to be left out for size."""
    by_folder = defaultdict(list)
    for place, result in enumerate(summary.runs):
        by_folder[result.path].append(place)
    order = sorted(by_folder, key=lambda path: all(summary.runs[place].outcome == "pass" for place in by_folder[path]))
    packed, facts, unreadable = PackedRuns(), TimelineFacts(), 0
    for number, folder in enumerate(order):
        results = {place: summary.runs[place] for place in by_folder[folder]}
        facts.stories |= {place: (number, part) for part, place in enumerate(results)}
        try:
            run, events = replace(open_run(folder), results=tuple(results.values())), read_events(folder)
            packed.add(number, run, events)
        except UsageError as error:
            unreadable += 1
            packed.add_verdicts(number, list(results.values()), f"Its timeline is left out: {_by_name(folder, error)}")
            continue
        timing = correction_timing(events)
        for place, result in results.items():
            if timing:
                facts.corrections[place] = timing
            if run.metered and (spent := spending(result, events)):
                facts.spent[place] = spent
    counts = {
        "Damaged runs, which count nowhere": len(summary.damaged),
        "Runs whose timeline cannot be read": unreadable,
        "Runs whose timeline is left out for size": packed.without_timeline,
        "Runs whose model exchanges are left out for size, in whole or in part": packed.without_exchanges,
    }
    return packed, facts, [f"{what}: {count:,}." for what, count in counts.items() if count]


def _without_paths(summary: Summary) -> Summary:
    """Takes out where the runs were stored, since the page is passed around."""
    damaged = [Damaged(path=Path(each.path.name), reason=_by_name(each.path, each.reason)) for each in summary.damaged]
    return summary.model_copy(update={"damaged": tuple(damaged)})


def _by_name(run: Path, problem: object) -> str:
    return str(problem).replace(str(run), run.name) if run.name else str(problem)


def _title(folders: Sequence[AnyPath]) -> str:
    return user_path(folders[0]).resolve().name if len(folders) == 1 else f"{len(folders)} folders"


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
