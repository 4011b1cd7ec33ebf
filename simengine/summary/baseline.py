"""Compares a summary with an earlier one, for a CI to gate on."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from os.path import realpath
from pathlib import Path
from statistics import fmean
from typing import Literal

from arms.host import user_path
from clock.errors import UsageError
from clock.events import Frozen
from simengine.summary.conditions import describe, differing
from simengine.summary.finding import find_runs
from simengine.summary.grouping import group_runs
from simengine.summary.model import FORMAT, MERGED, Group, Summary
from simengine.summary.tables import percent

MAX_MERGED_BYTES = 512 * 2**20
_SHOWN_SEEDS = 8
Kind = Literal["worse", "missing", "unmeasured", "damaged"]


class Regression(Frozen):
    kind: Kind
    scenario: str = ""  # empty, like `arm`, for a damaged run
    arm: str = ""
    label: str = ""
    reason: str

    def __str__(self) -> str:
        label = f" ({self.label})" if self.label else ""
        return f"{self.scenario} on {self.arm}{label}: {self.reason}" if self.scenario else self.reason


def regressions(summary: Summary, baseline: Summary | str | PathLike[str], tolerance: float = 0) -> list[Regression]:
    """Each seed that the baseline graded must be graded again, and the rate on them may fall by `tolerance` at most."""
    if not 0 <= tolerance < 1:
        raise UsageError(f"the tolerance is a share from 0 to below 1, not {tolerance}")
    before = baseline if isinstance(baseline, Summary) else read_baseline(baseline)
    measured = [group for group in before.groups if group.shares]
    if not measured:
        raise UsageError("the baseline has no graded run, so nothing could be worse than it")
    current = defaultdict(list)
    for group in summary.groups:
        current[group.scenario, group.arm].append(group)
    found = [
        Regression(kind=kind, scenario=old.scenario, arm=old.arm, label=label, reason=reason)
        for old in measured
        for kind, label, reason in _compare(old, current[old.scenario, old.arm], tolerance)
    ]
    found += [Regression(kind="damaged", reason=each.reason) for each in summary.damaged]
    return found + [Regression(kind="damaged", reason=f"in the baseline, {each.reason}") for each in before.damaged]


def _compare(old: Group, candidates: Sequence[Group], tolerance: float) -> Iterator[tuple[Kind, str, str]]:
    alike = [new for new in candidates if not differing([old.conditions, new.conditions])]
    if not alike:
        yield "missing", old.label, _absence(old, candidates)
    before = old.shares
    for new in alike:  # several if the arm was run at several revisions
        now, played = new.shares, {each.seed: each.outcomes for each in new.seeds}
        if absent := [seed for seed in before if seed not in played]:
            yield "missing", new.label, f"not run on {_seeds(absent)}, which the baseline graded"
        if ungraded := [seed for seed in before if seed in played and seed not in now]:
            outcomes = " or ".join(sorted({outcome for seed in ungraded for outcome in played[seed]}))
            yield "unmeasured", new.label, f"{outcomes} on {_seeds(ungraded)}, which the baseline graded"
        if both := [seed for seed in before if seed in now]:
            was, is_now = (fmean(shares[seed] for seed in both) for shares in (before, now))
            if was - is_now > tolerance + 1e-9:
                worse = _seeds([seed for seed in both if now[seed] < before[seed]])
                yield "worse", new.label, f"the rate fell from {percent(was)} to {percent(is_now)}; worse on {worse}"


def _absence(old: Group, candidates: Sequence[Group]) -> str:
    if not candidates:
        return "graded in the baseline, and not run now"
    names, nearest = min(
        ((differing([old.conditions, new.conditions]), new) for new in candidates), key=lambda pair: len(pair[0])
    )
    was, now = (describe(group.conditions, names) or f"no {', '.join(names)}" for group in (old, nearest))
    return f"graded in the baseline with {was}, and now run with {now}"


def _seeds(seeds: Sequence[int]) -> str:
    more = f" and {len(seeds) - _SHOWN_SEEDS} more" if len(seeds) > _SHOWN_SEEDS else ""
    return f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds[:_SHOWN_SEEDS]))}{more}"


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
            return Summary.model_validate(fields)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"{path} is damaged, or is not a summary's {MERGED}") from None
    raise UsageError(f"{path} has format {version}, and this release reads up to {FORMAT}; upgrade")
