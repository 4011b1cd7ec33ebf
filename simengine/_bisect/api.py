"""`simengine.bisect`, which the command line calls too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from arms.arm import Arm
from arms.models.budget import Budget
from simengine._base.errors import RunError, UsageError
from simengine._base.progress import Progress
from simengine._base.validation import merged
from simengine._bisect.results import Bisection, Tried
from simengine._bisect.search import Boundary, find_boundary
from simengine._hosts.registry import make_arm
from simengine._records.results import GRADED, UNMEASURED, RunResult
from simengine._records.settings import AnyPath, Settings, name_of, read_settings
from simengine._run.job import Job, make_job
from simengine._run.runner import run_jobs
from worlds.loaders.catalog import Target, select


def bisect(
    target: Target,
    *,
    arm: str | type[Arm],
    good: str,
    bad: str,
    model: str | None = None,
    base_url: str | None = None,
    persona_model: str | None = None,
    seed: int | None = None,
    weeks: int | None = None,
    start: str | date | None = None,
    zone: str | None = None,
    pace: str = "leap",
    profile: str = "workplace",
    set: Mapping[str, Any] | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    mount: AnyPath | Sequence[AnyPath] = (),
    out: AnyPath = "runs",
    progress: Progress | None = None,
) -> Bisection:
    """Find the first release, between two, on which a scenario's result changes, as `simengine bisect` does.

    Either of `good` and `bad` may be the older. Raises UsageError before anything runs, SetupError if the releases
    cannot be listed, and RunError if the budget, which is for all the runs together, is used up.
    """
    runs = _Runs(target, read_settings(locals()), progress or Progress())
    releases = runs.releases_from(good, bad)
    boundary = find_boundary(releases, runs.measure)
    is_located = boundary.ending in ("found", "range")
    candidates = releases[releases.index(boundary.before) + 1 : releases.index(boundary.after) + 1]
    scored = {each.release for each in runs.tried if each.score}
    unscored = {each.release for each in runs.tried} - scored
    found = Bisection(
        scenario=runs.spec.id,
        arm=runs.arm,
        ending=boundary.ending,
        release=boundary.after if boundary.ending == "found" else None,
        previous=boundary.before if is_located else None,
        candidates=tuple(candidates) if is_located else (),
        summary=_summary(boundary, candidates, releases[-1], runs.tried),
        releases=tuple(releases),
        skipped=tuple(release for release in releases if release in unscored),
        tried=tuple(runs.tried),
    )
    found.write()
    return found


class _Runs:
    def __init__(self, target: Target, settings: Settings, progress: Progress) -> None:
        if len(chosen := select([target])) != 1:
            raise UsageError(f"bisect follows one scenario, and {target} names {len(chosen)}")
        ((self.spec, self._cells),) = chosen.items()
        self._settings, self._progress, self.arm = settings, progress, name_of(settings.arm)
        self._budget = Budget(settings.max_tokens, settings.max_cost)
        self.tried: list[Tried] = []

    def releases_from(self, good: str, bad: str) -> list[str]:
        from arms.harnesses.file.arm import FileHarness

        options = self._settings.set.get("arm", {})
        arm = make_arm(self._settings.arm, options)
        if not (isinstance(arm, FileHarness) and arm.stated.install):
            raise UsageError(f"{self.arm} has no releases; bisect takes a harness that is installed from PyPI or npm")
        if arm.options.version or arm.options.checkout:
            raise UsageError("bisect chooses each release itself; leave out arm.version and arm.checkout")
        if good == bad:
            raise UsageError(f"--good and --bad are both {good}")
        first, second = (self._job(release).host.releases for release in (good, bad))
        assert first and second
        if (registry := first.registry(good)).package != second.registry(bad).package:
            raise UsageError(f"{self.arm} has a package for each release, so its releases cannot be listed")
        self._progress.step(f"listing the releases of {registry.package}")
        for release in (good, bad):
            registry.check(release)
        first.check_published()
        older, newer = sorted((good, bad), key=registry.order)
        return [older, *registry.between(older, newer), newer]

    def measure(self, release: str) -> str | None:
        self._progress.step(f"running {self.arm} {release}")
        try:
            runs = run_jobs([self._job(release)], self._progress).runs
            unmeasured = [run for run in runs if run.outcome in UNMEASURED]
            lacking = unmeasured or (() if any(run.outcome in GRADED for run in runs) else runs)
            reason = f"{lacking[0].outcome}: {lacking[0].reason}" if lacking else None
        except UsageError as error:  # such as an upgrade to this very release
            runs, reason = (), str(error)
        if stopped := next((run for run in runs if run.stopped_by), None):
            raise RunError(f"bisect stopped at {release}: {stopped.reason}")
        score = None if reason else _score(runs)
        self.tried.append(Tried(release=release, score=score, reason=reason, runs=runs))
        self._progress.warn(f"{release}: {score or f'no verdict ({reason})'}")
        return score

    def _job(self, release: str) -> Job:
        settings = self._settings.changed(set=merged(self._settings.set, {"arm": {"version": release}}))
        return make_job(self.spec, settings, self._cells, self._budget)


def _score(runs: Sequence[RunResult]) -> str:
    """It leaves out times and wording, which differ between two runs of one release."""
    scores = []
    for run in runs:
        grades = Counter(firing.grade for firing in run.firings)
        if run.firings:
            held = f", {grades['held']} held" if grades["held"] else ""
            count = f"{grades['correct']} of {len(run.firings)} firings correct{held}"
        else:
            count = f"{sum(check.ok for check in run.checks)} of {len(run.checks)} checks hold"
        scores.append(f"{run.scenario + ': ' if runs[1:] else ''}{run.outcome}, {count}")
    return "; ".join(scores)


def _summary(boundary: Boundary, candidates: Sequence[str], newest: str, tried: Sequence[Tried]) -> str:
    ending, before, after = boundary
    first, last = {each.release: each.score for each in reversed(tried)}, tried[-1]
    if ending == "unmeasured":
        return f"Nothing can be compared, since {last.release} gives no verdict; choose another end."
    if ending == "same":
        return f"{before} and {after} give the same result: {first[after]}."
    if ending == "unconfirmed":
        return (
            f"No release is named. The change seemed to lie between {before} and {after}, but {last.release} gave "
            f"'{first[last.release]}' and then '{last.score or last.reason}'."
        )
    where = after if ending == "found" else f"one of the {len(candidates)} releases from {candidates[0]} to {after}"
    text = f"The result changes with {where}: from '{first[before]}' on {before} to '{first[after]}'"
    text += "." if ending == "found" else f" on {after}. Those between give no verdict."
    return text + (f" It changes again by {newest}." if first[after] != first[newest] else "")
