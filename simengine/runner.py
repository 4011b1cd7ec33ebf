"""Runs one job from start to finish: install, play, score, store."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from arms.external import ExternalArm
from arms.gateway.budget import BudgetStop, Cap
from clock import realtime
from clock.errors import SetupError, SimError, UnsupportedError, UsageError
from clock.events import Event, ModelCall, RunEnded
from clock.loop import virtual_run
from clock.timeline import of_type
from scorers.ledger import cost_by_phase, sum_up, tokens_by_phase, total_cost
from scorers.outages import allow_for_outages
from scorers.verdict import CREDITED, Verdict
from simengine.adapters.loading import one_line
from simengine.attaching import qualified
from simengine.hosting import check_process_clock
from simengine.job import Job
from simengine.play import Play
from simengine.progress import Progress
from simengine.results import RunResult, effects_digest, timeline_digest
from simengine.store.folder import RunFolder
from worlds.conversation import stretches
from worlds.scenario import Source


@dataclass(frozen=True)
class _Played:
    obstacle: Verdict | None  # for each cell that was not played to its end
    events: Sequence[Event] = ()
    ready_at: float | None = None
    stopped_by: Cap | None = None

    @cached_property
    def stretches(self) -> dict[str, range]:
        return stretches(self.events)


def run_job(job: Job, progress: Progress, earlier: Sequence[RunResult] = ()) -> list[RunResult]:
    """One result for each cell that was asked for."""
    began = realtime.monotonic()
    folder = RunFolder(job)
    results: list[RunResult] = []
    try:
        played = _obstacle(job, progress) or _play(job, folder, progress)
        try:
            verdicts = _verdicts(job, played, earlier)
        except Exception as error:  # status 1 would say that the arm had failed
            (folder.path / "traceback.txt").write_text(traceback.format_exc(), errors="replace")
            broken = Verdict(outcome="error", reason=f"the scorer failed: {one_line(error)} (see traceback.txt)")
            verdicts = dict.fromkeys(job.scenario.wanted, broken)
        results = [_result(job, folder, played, began, cell, verdict) for cell, verdict in verdicts.items()]
    except KeyboardInterrupt:
        progress.warn(f"interrupted; the run so far is in {folder.path}")
        raise
    finally:
        folder.finish(results)
    return results


def _obstacle(job: Job, progress: Progress) -> _Played | None:
    """Get the arm ready, or say why the scenario cannot be played on it."""
    if missing := sorted(job.scenario.needs & job.arm.lacks):
        reason = f"{job.arm.name} lacks what this scenario needs: {', '.join(missing)}"
        return _Played(Verdict(outcome="unsupported", reason=reason))
    try:
        if isinstance(job.arm, ExternalArm):
            progress.step("checking the sandbox and its clock")
            virtual_run(check_process_clock(job.settings.zone), start=job.scenario.start)
        job.arm.install(progress.step)
    except UsageError:
        raise
    except SimError as error:
        return _Played(_unmeasured(error))
    except (Exception, SystemExit) as error:  # from a user's own `install`
        return _Played(Verdict(outcome="error", reason=f"the arm's install failed: {one_line(error)}"))
    return None


def _play(job: Job, folder: RunFolder, progress: Progress) -> _Played:
    async def main() -> Play:
        play = Play(job, folder.path, progress)
        await play.run()
        return play

    play = virtual_run(main(), start=job.scenario.start)
    failure, events = play.supervisor.failure, play.timeline.events
    if play.supervisor.trace:
        (folder.path / "traceback.txt").write_text(play.supervisor.trace, errors="replace")
    stopped_by = failure.cap if isinstance(failure, BudgetStop) else None
    return _Played(_unmeasured(failure) if failure else None, events, play.ready_at, stopped_by)


def _unmeasured(error: SimError) -> Verdict:
    if isinstance(error, UnsupportedError):
        return Verdict(outcome="unsupported", reason=str(error))
    return Verdict(outcome="unavailable" if isinstance(error, SetupError) else "error", reason=str(error))


def _verdicts(job: Job, played: _Played, earlier: Sequence[RunResult]) -> dict[str, Verdict]:
    scored = job.scenario.verdicts(played.events) if played.events else {}
    # In a conversation, the cells that ended before an error keep their verdicts; not so after a failed write.
    if played.obstacle and not any(event.error for event in of_type(played.events[-1:], RunEnded)):
        scored = {}
    voiding = {result.scenario: result.reason for result in earlier if result.outcome == "invalid"}
    verdicts = {}
    for cell in job.scenario.cells():
        if cell.id in job.scenario.wanted:
            verdict = scored.get(cell.id) or played.obstacle or Verdict(outcome="error", reason="it was never played")
            stretch = played.stretches.get(cell.id)
            verdict = allow_for_outages(verdict, played.events[: stretch.stop] if stretch else played.events)
            if cell.voided_by in voiding and verdict.outcome in CREDITED:
                verdict = Verdict(outcome="invalid", reason=f"voided by {cell.voided_by}: {voiding[cell.voided_by]}")
            if missing := ", ".join(sorted(cell.needs & job.arm.lacks)):
                verdict = Verdict(outcome="unsupported", reason=f"{job.arm.name} lacks what this cell needs: {missing}")
            verdicts[cell.id] = verdict
    return verdicts


def _result(job: Job, folder: RunFolder, played: _Played, began: float, cell: str, verdict: Verdict) -> RunResult:
    events, ended = played.events, realtime.monotonic()
    external = isinstance(job.arm, ExternalArm)
    span = (events[-1].at - job.scenario.start).total_seconds() if events else 0
    if stretch := played.stretches.get(cell):
        events = events[stretch.start : stretch.stop]
    calls = of_type(events, ModelCall)
    source = Source(job.model.evidence if job.model else "none", job.arm.metered)
    result = RunResult(
        path=folder.path,
        scenario=cell,
        arm=job.arm.name,
        model=job.model.name if job.model else None,
        evidence=source.evidence,
        seed=job.settings.seed,
        outcome=verdict.outcome,
        reason=verdict.reason,
        digest=effects_digest(verdict) if external else timeline_digest(events),
        checks=verdict.checks,
        firings=verdict.firings,
        points=verdict.points,
        metrics=job.scenario.metrics(verdict, events, source),
        tokens=tokens_by_phase(events, idle_measured=job.settings.profile == "stock"),
        tokens_estimated=any(call.usage.estimated for call in calls),
        virtual_seconds=int(span),
        real_seconds=round(ended - began, 3),
        boot_seconds=round((played.ready_at or ended) - began, 3),
        pace=job.settings.pace.value if external else None,
        profile=job.settings.profile,
        persona_model=job.persona_model.name if job.persona_model else None,
        ledger=sum_up(calls),
        cost=total_cost(calls),
        cost_by_phase=cost_by_phase(calls),
        stopped_by=played.stopped_by if verdict is played.obstacle else None,
    )
    return qualified(result, verdict, job.arm)
