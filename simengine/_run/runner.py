"""Runs one job from start to finish: install, play, score, store."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass

from arms.external import ExternalArm
from arms.harnesses.agent.arm import AgentArm
from arms.models.budget import BudgetStop, Cap
from arms.user_code import one_line
from clock import realtime
from clock.loop import virtual_run
from scorers.ledger import cost_by_phase, sum_up, tokens_by_phase, total_cost
from scorers.verdict import Verdict
from simengine._base.errors import SetupError, SimError, UnsupportedError, UsageError
from simengine._base.events import Event, ModelCall
from simengine._base.progress import Progress
from simengine._base.text import valid_text
from simengine._base.timeline import of_type
from simengine._hosts.attached import qualified
from simengine._hosts.sandboxed import check_process_clock
from simengine._hosts.team import check_sandbox
from simengine._records.results import RunResult, in_succession
from simengine._run.folder import RunFolder
from simengine._run.grading import Grading
from simengine._run.job import Job
from simengine._run.play import Play
from worlds.scenario.base import Source
from worlds.workplace.faults import Restart


@dataclass(frozen=True)
class _Played:
    obstacle: Verdict | None  # for each cell that was not played to its end
    events: Sequence[Event] = ()
    ready_at: float | None = None
    stopped_by: Cap | None = None
    stretched_waits: int = 0


def run_job(job: Job, progress: Progress, earlier: Sequence[RunResult] = ()) -> list[RunResult]:
    """One result for each cell that was asked for."""
    began = realtime.monotonic()
    folder = RunFolder(job)
    results: list[RunResult] = []
    try:
        played = _obstacle(job, progress) or _play(job, folder, progress)
        grading = Grading(job.scenario, played.events)
        voiding = {result.scenario: result.reason for result in earlier if result.outcome == "invalid"}
        try:
            verdicts = grading.verdicts(played.obstacle, voiding, job.arm.name, job.arm.lacks)
        except Exception as error:  # status 1 would say that the arm had failed
            folder.keep_traceback(traceback.format_exc())
            broken = Verdict(outcome="error", reason=f"the scorer failed: {one_line(error)} (see traceback.txt)")
            verdicts = dict.fromkeys(job.scenario.wanted, broken)
        results = [_result(job, folder, played, grading, began, *scored) for scored in verdicts.items()]
    except KeyboardInterrupt:
        progress.warn(f"interrupted; the run so far is in {folder.path}")
        raise
    finally:
        folder.finish(results)
    return results


def _obstacle(job: Job, progress: Progress) -> _Played | None:
    """Get the arm ready, or say why the scenario cannot be played on it."""
    if missing := sorted(job.scenario.needs & job.arm.lacks) or _never_offered(job):
        reason = f"{job.arm.name} lacks what this scenario needs: {', '.join(missing)}"
        return _Played(Verdict(outcome="unsupported", reason=reason))
    try:
        if isinstance(job.arm, ExternalArm):
            progress.step("checking the sandbox and its clock")
            virtual_run(check_process_clock(job.settings.zone), start=job.scenario.start)
        if job.staffing:
            check_sandbox(*job.staffing.programs)
        job.arm.install(progress.step)
    except UsageError:
        raise
    except SimError as error:
        return _Played(_unmeasured(error))
    except (Exception, SystemExit) as error:  # from a user's own `install`
        return _Played(Verdict(outcome="error", reason=f"the arm's install failed: {one_line(error)}"))
    return None


def _never_offered(job: Job) -> list[str]:
    """What an arm lacks without saying so, since adapters were written before it existed."""
    if job.staffing and not isinstance(job.arm, AgentArm):
        return ["teams (only the arm agent runs them)"]
    if job.staffing and any(isinstance(fault, Restart) for fault in job.faults):
        return ["the restart of a team"]
    return ["skills"] if job.scenario.skills and not job.arm.takes_skills else []


def _play(job: Job, folder: RunFolder, progress: Progress) -> _Played:
    async def main() -> Play:
        play = Play(job, folder.path, progress)
        await play.run()
        return play

    play = virtual_run(main(), start=job.scenario.start)
    failure, events = play.supervisor.failure, play.timeline.events
    if play.supervisor.trace:
        folder.keep_traceback(play.supervisor.trace)
    stopped_by = failure.cap if isinstance(failure, BudgetStop) else None
    return _Played(_unmeasured(failure) if failure else None, events, play.ready_at, stopped_by, play.stretched_waits)


def _unmeasured(error: SimError) -> Verdict:
    reason = valid_text(str(error))
    if isinstance(error, UnsupportedError):
        return Verdict(outcome="unsupported", reason=reason)
    return Verdict(outcome="unavailable" if isinstance(error, SetupError) else "error", reason=reason)


def _result(
    job: Job, folder: RunFolder, played: _Played, grading: Grading, began: float, cell: str, verdict: Verdict
) -> RunResult:
    events, ended = grading.events_of(cell), realtime.monotonic()
    external = isinstance(job.arm, ExternalArm)
    span = (played.events[-1].at - job.scenario.start).total_seconds() if played.events else 0
    calls = of_type(events, ModelCall)
    result = RunResult(
        path=folder.path,
        scenario=cell,
        arm=job.arm.name,
        model=in_succession(stage.name for stage in job.models),
        evidence=job.evidence,
        seed=job.settings.seed,
        **grading.fields(cell, verdict, Source(job.evidence, job.arm.metered), external),
        tokens=tokens_by_phase(events, idle_measured=job.settings.profile == "stock"),
        tokens_estimated=any(call.usage.estimated for call in calls),
        virtual_seconds=int(span),
        real_seconds=round(ended - began, 3),
        boot_seconds=round((played.ready_at or ended) - began, 3),
        pace=job.settings.pace.value if external else None,
        profile=job.settings.profile,
        persona_model=in_succession(stage.personas.name for stage in job.models if stage.personas),
        ledger=sum_up(calls),
        cost=total_cost(calls),
        cost_by_phase=cost_by_phase(calls),
        stopped_by=played.stopped_by if verdict is played.obstacle else None,
        stretched_waits=played.stretched_waits,
    )
    return qualified(result, job.arm)
