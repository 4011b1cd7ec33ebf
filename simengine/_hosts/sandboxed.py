"""Gives an external arm its sandbox and its clock, and holds it to the real-time limits."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from starlette.types import ASGIApp

from arms.arm import API_PORT, Desk
from arms.external import ExternalArm
from arms.sandbox import Sandbox
from arms.sandbox.cron import CRONTAB_PORT, Cron, build_crontab, serve_crontab
from arms.sandbox.sandbox import build_program
from clock import realtime
from clock.pace import Pace
from clock.process import ProcessClock, Stall, preflight
from simengine._base.errors import RunError
from simengine._base.events import ArmStarted, ArmStopped, Event, Message
from simengine._base.progress import Progress
from simengine._base.timeline import Timeline
from simengine._hosts.limits import Limit
from simengine._hosts.servers import serving
from simengine._hosts.supervisor import Supervisor
from simengine._run.job import Job

_SETTLE_SECONDS = 20


async def check_process_clock(zone: str) -> None:
    """Run the preflight in a sandbox of its own, so that it spends none of a run's virtual time."""
    with ProcessClock(Pace.EXACT) as clock:
        async with Sandbox(clock, zone=zone) as sandbox:
            await preflight(sandbox.run)


def _start_cron(sandbox: Sandbox, desk: Desk, timeline: Timeline) -> None:
    """`crontab` always answers, but jobs fire only while the arm is up."""
    cron = Cron(sandbox, desk, timeline)

    def follow_arm(event: Event) -> None:
        if isinstance(event, ArmStarted):
            cron.start()
        elif isinstance(event, ArmStopped):
            cron.stop()

    timeline.listen(follow_arm)
    desk.spawn(serve_crontab(cron, sandbox.listeners[CRONTAB_PORT], desk.spawn))


class Host:
    def __init__(
        self, job: Job, arm: ExternalArm, supervisor: Supervisor, progress: Progress, real_limit: Limit
    ) -> None:
        self._job, self._arm, self._supervisor, self._progress = job, arm, supervisor, progress
        self._real_limit = real_limit
        self._worked_at = realtime.monotonic()
        self._warned: str | None = None
        self._running = False
        self.clock = ProcessClock(job.settings.pace, arm, self._on_stall)

    def note_work(self) -> None:
        self._worked_at = realtime.monotonic()
        if self._running:
            self.clock.note_work()

    @contextmanager
    def unhurried(self) -> Iterator[None]:
        """Skip nothing, as for a boot, which is all short polls."""
        self.clock.pace = Pace.REAL
        try:
            yield
        finally:
            self.clock.pace = self._job.settings.pace

    async def settle(self) -> None:
        """Some harnesses queue a message and look for it on a short timer, which `intake_seconds` lets run."""
        await self.clock.settled(_SETTLE_SECONDS)
        if self._arm.intake_seconds:
            with self.unhurried():
                await asyncio.sleep(self._arm.intake_seconds)
            await self.clock.settled(_SETTLE_SECONDS)

    @asynccontextmanager
    async def hosting(self, desk: Desk, apps: Mapping[int, ASGIApp], timeline: Timeline) -> AsyncIterator[None]:
        job, arm = self._job, self._arm
        mounts = [*arm.mounts(), *job.mounts]
        async with AsyncExitStack() as stack:
            stack.enter_context(self.clock)
            self._running = True
            sandbox = Sandbox(
                self.clock,
                zone=desk.zone.key,
                mounts=mounts,
                hidden=job.hidden,
                ports=[*apps, CRONTAB_PORT],
                commands=[build_crontab(), *(build_program(command, API_PORT) for command in desk.commands)],
            )
            arm.sandbox = await stack.enter_async_context(sandbox)
            stack.callback(arm.keep_files, desk)
            for port, app in apps.items():
                await stack.enter_async_context(serving(app, sandbox.listeners[port], self._supervisor.fail))
            _start_cron(sandbox, desk, timeline)
            if arm.counts_sleeps:
                desk.chat.listen(self._honour_waits)
            if job.limits.real_seconds or (job.settings.pace is Pace.LEAP and not job.live_models):
                stack.enter_context(self._watching_real_time())
            yield

    def _honour_waits(self, _: Message) -> None:
        if self._arm.next_due() is None:  # one that names its due times goes by the clock
            self.clock.honour_waits()

    def check_clock_was_seen(self) -> None:
        if self.clock.unshimmed:
            raise RunError(f"{self.clock.unshimmed[0]} ran on real time: a static binary cannot be put on virtual time")

    @contextmanager
    def _watching_real_time(self) -> Iterator[None]:
        """The timer is a thread, since one on the loop would count virtual seconds."""
        loop, began = asyncio.get_running_loop(), realtime.monotonic()
        timer: threading.Timer | None = None
        is_over = False

        def look() -> None:
            nonlocal timer
            if is_over:
                return
            used = realtime.monotonic() - began
            if used < (limit := self._real_limit.at(used)):
                timer = threading.Timer(limit - used, loop.call_soon_threadsafe, [look])
                timer.daemon = True
                timer.start()
                return
            cause = f"; it could not leap because {self.clock.leap_blocker}" if self.clock.leap_blocker else ""
            self._supervisor.fail(RunError(f"the run took over {limit:g} real seconds (limits.real_seconds){cause}"))

        look()
        try:
            yield
        finally:
            is_over = True
            if timer:
                timer.cancel()

    def _on_stall(self, stall: Stall) -> None:
        silent_for = min(stall.real_seconds, realtime.monotonic() - self._worked_at)
        limit = self._job.limits.stall_seconds
        if silent_for >= limit:
            message = f"no time could be skipped for {limit:g} real seconds (limits.stall_seconds): {stall.reason}"
            self._supervisor.fail(RunError(message))
        elif silent_for >= 5 and stall.reason != self._warned:
            self._warned = stall.reason
            self._progress.warn(f"time is not being skipped: {stall.reason}")
