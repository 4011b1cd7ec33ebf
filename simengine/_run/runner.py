"""Runs jobs from start to finish: install, play, score, store."""

import asyncio
import traceback
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from arms.models.budget import Budget, BudgetStop, Cap
from arms.user_code import one_line
from clock import realtime
from clock.loop import virtual_run
from clock.stopwatch import looking
from scorers.ledger import Tokens, cost_by_phase, real_time_cost, sum_up, tokens_by_phase, total_cost
from scorers.verdict import Verdict
from simengine._base.errors import (
    ArmExitedError,
    DialectError,
    InvalidTaskError,
    SetupError,
    SimError,
    UnsupportedError,
    UsageError,
)
from simengine._base.events import Event, ModelCall
from simengine._base.progress import Progress
from simengine._base.text import valid_text
from simengine._base.timeline import of_type
from simengine._records.results import MISSES, Results, RunResult, in_succession
from simengine._records.settings import Settings
from simengine._run.confirming import NEEDS_A_LIVE_MODEL, Forecast, at_exact_pace
from simengine._run.folder import RunFolder
from simengine._run.grading import BLURRED, UNWATCHED, Grading
from simengine._run.job import Job, make_job
from simengine._run.play import Play
from simengine._run.revisions.revision import Revisions
from simengine._run.served import with_cards
from worlds.loaders.catalog import Selection
from worlds.scenario.base import Source

if TYPE_CHECKING:
    from simengine._run.releases.fit import Fit


@dataclass(frozen=True)
class _Played:
    obstacle: Verdict | None  # for each cell that was not played to its end
    events: Sequence[Event] = ()
    ready_at: float | None = None
    stopped_by: Cap | None = None
    counted_seconds: float = 0  # as a limit counts them; measured only if a second run may follow
    has_exited: bool = False  # the arm, before its time


@dataclass(frozen=True)
class _Scored:
    job: Job
    began: float
    played: _Played
    grading: Grading
    verdicts: Mapping[str, Verdict]
    unconfirmed: str | None = None  # why the clock may have decided its verdicts

    @property
    def virtual_seconds(self) -> float:
        events = self.played.events
        return (events[-1].at - self.job.scenario.start).total_seconds() if events else 0

    @property
    def needs_confirming(self) -> bool:
        missed = self.played.has_exited or any(verdict.outcome in MISSES for verdict in self.verdicts.values())
        return missed and self.job.pace_may_mislead and self.job.host.stretched_waits > 0


def run_scenarios(
    chosen: Selection, settings: Settings, progress: Progress | None = None, budget: Budget | None = None
) -> Results:
    """Every job is made before the first runs, so that a wrong setting costs nothing."""
    budget = budget or Budget(settings.max_tokens, settings.max_cost)
    return run_jobs([make_job(spec, settings, cells, budget) for spec, cells in chosen.items()], progress)


def run_jobs(jobs: Sequence[Job], progress: Progress | None) -> Results:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook or an async test has a loop in this thread
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(run_jobs, jobs, progress).result()
    results: list[RunResult] = []
    revisions = Revisions()
    for job in jobs:
        job.host.check_published()
    for job in jobs:
        results += run_job(replace(job, revisions=revisions), progress or Progress(), results)
    return Results(runs=tuple(results))


def run_job(job: Job, progress: Progress, earlier: Sequence[RunResult] = ()) -> list[RunResult]:
    """Gives one result for each cell that was asked for. An `earlier` control that is invalid can void them."""
    job = with_cards(job, progress.warn)
    folder = RunFolder(job)
    voiding = {result.scenario: result.reason for result in earlier if result.outcome == "invalid"}
    results: list[RunResult] = []
    try:
        scored = _play_and_score(job, folder, progress, voiding)
        if scored.needs_confirming:
            scored = _confirmed(scored, folder, progress, voiding)
        results = [_result(scored, folder, cell) for cell in scored.verdicts]
    except KeyboardInterrupt:
        progress.warn(f"interrupted; the run so far is in {folder.path}")
        raise
    finally:
        folder.finish(results)
    return results


def _play_and_score(
    job: Job, folder: RunFolder, progress: Progress, voiding: Mapping[str, str], forecast: Forecast | None = None
) -> _Scored:
    began = realtime.monotonic()
    fit = _fit_of(job, folder, progress)
    played = _obstacle(job, progress, fit) or _play(job, folder, progress, forecast)
    grading = Grading(job.spec.cells, job.scenario, played.events)
    try:
        verdicts = grading.verdicts(played.obstacle, voiding, job.arm.name, job.arm.lacks)
    except Exception as error:  # status 1 would say that the arm had failed
        folder.keep_traceback(traceback.format_exc())
        broken = Verdict(outcome="error", reason=f"the scorer failed: {one_line(error)} (see traceback.txt)")
        verdicts = dict.fromkeys(job.scenario.wanted, broken)
    if fit and played.events:
        verdicts = fit.withhold_misses(verdicts, played.events)
    doubt = BLURRED if job.host.has_blurred_file_times else UNWATCHED if job.host.has_jumped_unwatched else None
    return _Scored(job, began, played, grading, verdicts, doubt)


def _confirmed(first: _Scored, folder: RunFolder, progress: Progress, voiding: Mapping[str, str]) -> _Scored:
    """Gives the run at exact pace, which takes over the folder; or else the first, with why there is none."""
    if not first.job.is_repeatable:
        return replace(first, unconfirmed=first.unconfirmed or NEEDS_A_LIVE_MODEL)
    progress.step("the arm missed after stretched waits, so the run is played again at exact pace")
    job = at_exact_pace(first.job)
    forecast = Forecast(job, first.played.counted_seconds, first.virtual_seconds)
    inner = RunFolder(job, inside=folder)
    try:
        second = _play_and_score(job, inner, progress, voiding, forecast)
        if forecast.has_ended(second.played.obstacle):
            return replace(first, unconfirmed=first.unconfirmed or forecast.objection)
        folder.give_way_to(inner)
        return second
    finally:
        inner.discard()


def _fit_of(job: Job, folder: RunFolder, progress: Progress) -> "Fit | None":
    if not (job.host.releases and job.host.releases.others):
        return None
    from simengine._run.releases.fit import Fit

    return Fit(job, folder.path, progress)


def _obstacle(job: Job, progress: Progress, fit: "Fit | None") -> _Played | None:
    """Get the arm ready, or say why the scenario cannot be played on it."""
    if missing := job.host.lacks(job.faults):
        reason = f"{job.arm.name} lacks what this scenario needs: {', '.join(missing)}"
        return _Played(Verdict(outcome="unsupported", reason=reason))
    try:
        job.host.prepare(progress.step)
        if fit:
            fit.prepare()
    except UsageError:
        raise
    except SimError as error:
        return _Played(_unmeasured(error))
    except (Exception, SystemExit) as error:  # from a user's own `install`
        return _Played(Verdict(outcome="error", reason=f"the arm's install failed: {one_line(error)}"))
    return None


def _play(job: Job, folder: RunFolder, progress: Progress, forecast: Forecast | None) -> _Played:
    async def main() -> Play:
        play = Play(job, folder.path, progress)
        with forecast.watching(play.supervisor.fail) if forecast else nullcontext():
            await play.run()
        return play

    counted = deque([0.0], maxlen=1)
    with looking(counted.append) if job.pace_may_mislead else nullcontext():
        play = virtual_run(main(), start=job.scenario.start)
    failure, events = play.supervisor.failure, play.timeline.events
    if play.supervisor.trace:
        folder.keep_traceback(play.supervisor.trace)
    stopped_by = failure.cap if isinstance(failure, BudgetStop) else None
    if (has_exited := isinstance(failure, ArmExitedError)) and job.pace_may_mislead and job.host.stretched_waits:
        failure = ArmExitedError(f"after stretched waits, which --pace exact would rule out, {failure}")
    if isinstance(failure, DialectError) and (releases := job.host.releases) and releases.running in releases.others:
        failure = SetupError(releases.cannot_drive(releases.running, str(failure)))
    obstacle = _unmeasured(failure) if failure else None
    return _Played(obstacle, events, play.ready_at, stopped_by, counted[0], has_exited)


def _unmeasured(error: SimError) -> Verdict:
    reason = valid_text(str(error))
    if isinstance(error, UnsupportedError):
        return Verdict(outcome="unsupported", reason=reason)
    if isinstance(error, InvalidTaskError):
        return Verdict(outcome="invalid", reason=reason)
    return Verdict(outcome="unavailable" if isinstance(error, SetupError) else "error", reason=reason)


def _result(scored: _Scored, folder: RunFolder, cell: str) -> RunResult:
    job, played, began, verdict = scored.job, scored.played, scored.began, scored.verdicts[cell]
    events, ended = scored.grading.events_of(cell), realtime.monotonic()
    source = Source(job.evidence, job.arm.metered)
    calls = of_type(events, ModelCall)
    tokens = tokens_by_phase(events, idle_measured=job.settings.profile == "stock")
    if not job.arm.metered:  # what its own model used is unknown, rather than 0
        tokens = Tokens(**dict.fromkeys(Tokens.model_fields) | {"personas": tokens.personas})
    return RunResult(
        path=folder.path,
        scenario=cell,
        arm=job.arm.name,
        arm_version=job.arm.version,
        model=in_succession(stage.name for stage in job.models),
        evidence=job.evidence,
        seed=job.settings.seed,
        **scored.grading.fields(cell, verdict, source, job.host.sandboxed, scored.unconfirmed),
        tokens=tokens,
        tokens_estimated=any(call.usage.estimated for call in calls),
        virtual_seconds=int(scored.virtual_seconds),
        real_seconds=round(ended - began, 3),
        boot_seconds=round((played.ready_at or ended) - began, 3),
        pace=job.host.pace,
        profile=job.settings.profile,
        persona_model=in_succession(stage.personas.name for stage in job.models if stage.personas),
        ledger=sum_up(calls),
        cost=total_cost(calls),
        real_time_cost=real_time_cost(calls),
        cost_by_phase=cost_by_phase(calls),
        stopped_by=played.stopped_by if verdict is played.obstacle else None,
        stretched_waits=job.host.stretched_waits,
        asked_pace=job.asked_pace,
        disk_use=job.host.disk_use,
    )
