"""Runs one job from start to finish: install, play, score, store."""

from collections.abc import Sequence
from dataclasses import dataclass

from arms.external import ExternalArm
from clock import realtime
from clock.errors import SetupError, SimError, UsageError
from clock.events import Event, ModelCall
from clock.loop import virtual_run
from clock.timeline import of_type
from scorers.ledger import tokens_by_phase
from scorers.verdict import Verdict
from simengine.hosting import check_process_clock
from simengine.job import Job
from simengine.play import Play
from simengine.progress import Progress
from simengine.results import RunResult, effects_digest, timeline_digest
from simengine.store.folder import RunFolder


@dataclass(frozen=True)
class _Played:
    verdict: Verdict
    events: Sequence[Event] = ()
    ready_at: float | None = None


def run_job(job: Job, progress: Progress) -> RunResult:
    began = realtime.monotonic()
    folder = RunFolder(job)
    result = None
    try:
        played = _obstacle(job, progress) or _play(job, folder, progress)
        result = _result(job, folder, played, began)
    except KeyboardInterrupt:
        progress.warn(f"interrupted; the run so far is in {folder.path}")
        raise
    finally:
        folder.finish(result)
    return result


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
    return _Played(_unmeasured(failure) if failure else job.scenario.score(events), events, play.ready_at)


def _unmeasured(error: SimError) -> Verdict:
    return Verdict(outcome="unavailable" if isinstance(error, SetupError) else "error", reason=str(error))


def _result(job: Job, folder: RunFolder, played: _Played, began: float) -> RunResult:
    verdict, events, ended = played.verdict, played.events, realtime.monotonic()
    external = isinstance(job.arm, ExternalArm)
    span = (events[-1].at - job.scenario.start).total_seconds() if events else 0
    return RunResult(
        path=folder.path,
        scenario=job.scenario.id,
        arm=job.arm.name,
        model=job.model.name if job.model else None,
        evidence=job.model.evidence if job.model else "none",
        seed=job.settings.seed,
        outcome=verdict.outcome,
        reason=verdict.reason,
        digest=effects_digest(verdict) if external else timeline_digest(events),
        checks=verdict.checks,
        firings=verdict.firings,
        tokens=tokens_by_phase(events, idle_measured=job.settings.profile == "stock"),
        tokens_estimated=any(call.usage.estimated for call in of_type(events, ModelCall)),
        virtual_seconds=int(span),
        real_seconds=round(ended - began, 3),
        boot_seconds=round((played.ready_at or ended) - began, 3),
        pace=job.settings.pace.value if external else None,
        profile=job.settings.profile,
    )
