"""Hosts an arm in a sandbox, on the process clock, and holds it to the real-time limits."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from arms.arm import API_PORT, MCP_PORT, Arm, Desk
from arms.external import ExternalArm
from arms.harnesses.command import CommandArm
from arms.harnesses.harness import Harness
from arms.sandbox import Sandbox
from arms.sandbox.cron import CRONTAB_PORT, Cron, build_crontab, serve_crontab
from arms.sandbox.layout import checked_mount, refuse_hidden
from arms.sandbox.sandbox import build_program
from clock.loop import virtual_run
from clock.pace import Course, Pace
from clock.process import Forecast, ProcessClock, Stall, preflight
from simengine._base.environment import user_path
from simengine._base.errors import RunError, StallError, UnsupportedError
from simengine._base.events import PERSONAS, ArmResumed, ArmStarted, ArmStopped, ArmSuspended, Event, Message, ModelCall
from simengine._base.packages import secret_paths
from simengine._base.timeline import Timeline
from simengine._hosts.growth import Growth
from simengine._hosts.host import Host, Source, Wiring
from simengine._hosts.registry import is_built_in
from simengine._hosts.servers import serving
from simengine._records.results import DiskUse
from simengine._records.settings import Limits, Settings
from simengine._store import DATABASE
from worlds.scenario.base import Scenario
from worlds.workplace.faults import Fault, Need, Upgrade

if TYPE_CHECKING:
    from arms.harnesses.file.arm import FileHarness

_SETTLE_SECONDS = 20
_WORTH_A_WARNING = 120  # real seconds
_BUILT_IN_A_CHECKOUT = ("node_modules", "build", "venv", ".venv")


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
        elif isinstance(event, ArmSuspended):
            cron.suspend()
        elif isinstance(event, ArmResumed):
            cron.resume()

    timeline.listen(follow_arm)
    desk.spawn(serve_crontab(cron, sandbox.listeners[CRONTAB_PORT], desk.spawn))


class SandboxedHost(Host):
    sandboxed = True
    arm: ExternalArm

    def __init__(self, arm: Arm, scenario: Scenario, settings: Settings, limits: Limits, hidden: tuple[Path, ...]):
        super().__init__(arm, scenario, settings, limits, hidden)
        for named in arm.mounts() if isinstance(arm, CommandArm) else ():
            # The bot itself may lie in the folder given as --out; a file of a run may not.
            in_a_run = [database.parent for database in named.host.resolve().parent.glob(DATABASE)]
            refuse_hidden(named.host, [*secret_paths(), *in_a_run])
        self._mounts = [checked_mount(path, hidden) for path in settings.mounts]
        self._clock: ProcessClock | None = None  # from when the run begins
        self._growth = Growth(scenario.start, lambda: self.arm.sandbox.disk.used_bytes())
        self._warned: str | None = None
        self._has_warned_of_cost = False

    @property
    def pace(self) -> str:
        return self.settings.pace.value

    def choose_releases(self, faults: Sequence[Fault]) -> None:
        faults = [*self.scenario.faults, *faults]
        is_chosen = getattr(self.arm.options, "version", None) or any(isinstance(each, Upgrade) for each in faults)
        if is_chosen and (harness := self._with_releases()):
            from simengine._hosts.releases import Releases

            self.releases = Releases(harness, faults)

    def _with_releases(self) -> "FileHarness | None":
        if not isinstance(self.arm, Harness):
            return None
        from arms.harnesses.file.arm import FileHarness

        return self.arm if isinstance(self.arm, FileHarness) and self.arm.stated.install else None

    def sources(self) -> list[Source]:
        arm, found = self.arm, [Source(mount.host) for mount in self._mounts]
        if isinstance(arm, CommandArm):
            found += map(Source, arm.program.sources)
        elif not is_built_in(arm):
            with suppress(Exception):  # what it knows only after `install` is told apart by its `version`
                found += [Source(mount.host) for mount in arm.mounts() if not mount.writable]
            found += map(Source, arm.own_files() if isinstance(arm, Harness) else ())
        if isinstance(arm, Harness) and arm.options.checkout:
            found.append(Source(user_path(arm.options.checkout), _BUILT_IN_A_CHECKOUT))
        return found

    def unmet_needs(self) -> dict[Need, str]:
        unmet = super().unmet_needs()
        del unmet["sleep"], unmet["disk"]
        with suppress(Exception):  # some mounts are known only after `install`, so `fill_disk` asks again
            if cause := self._why_disk_cannot_fill():
                unmet["disk"] = cause
        if self._with_releases():
            del unmet["releases"]
        return unmet

    def prepare(self, show: Callable[[str], None]) -> None:
        show("checking the sandbox and its clock")
        virtual_run(check_process_clock(self.settings.zone), start=self.scenario.start)
        super().prepare(show)
        if self.releases:
            self.releases.install_upgrades(show)

    @asynccontextmanager
    async def hosting(self, wiring: Wiring) -> AsyncIterator[None]:
        arm, desk, self._wiring = self.arm, wiring.desk, wiring
        async with super().hosting(wiring), AsyncExitStack() as stack:
            mounts = [*(stack.enter_context(self.releases.mounted()) if self.releases else arm.mounts()), *self._mounts]
            slots = [slot.timestamp() for slot in self.scenario.expected_work_times()]
            guide = self.releases.guide(slots) if self.releases else arm
            clock = ProcessClock(self.settings.pace, guide, self._on_stall, Course(slots), self._on_forecast)
            self._clock = stack.enter_context(clock)
            self.note_work()
            sandbox = Sandbox(
                self._clock,
                zone=desk.zone.key,
                mounts=mounts,
                hidden=self.hidden,
                hosts=desk.provider.hosts,
                ports=[*wiring.apps, CRONTAB_PORT],
                commands=[build_crontab(), *(build_program(command, API_PORT) for command in desk.commands)],
                on_unseen=wiring.supervisor.fail,
            )
            arm.sandbox = await stack.enter_async_context(sandbox)
            stack.callback(arm.keep_files, desk)
            stack.enter_context(self._growth.following(wiring.timeline))
            if arm._due_time_can_go_stale:
                wiring.timeline.listen(self._doubt_job_store)
            self._droppers = {
                port: await stack.enter_async_context(serving(app, sandbox.listeners[port], wiring.supervisor.fail))
                for port, app in wiring.apps.items()
            }
            _start_cron(sandbox, desk, wiring.timeline)
            if self.limits.real_seconds or (self.settings.pace is Pace.LEAP and not wiring.any_live_model):
                stack.enter_context(self._watching_real_time())
            yield

    @contextmanager
    def playing(self) -> Iterator[None]:
        with super().playing():
            yield
        if unshimmed := self.clock.unshimmed:
            raise RunError(f"{unshimmed[0]} ran on real time: it has neither the clock's shim nor its tracer")

    @contextmanager
    def booting(self) -> Iterator[None]:
        """Skips nothing, since a boot is all short polls."""
        self.clock.pace = Pace.REAL
        try:
            yield
        finally:
            self.clock.pace = self.settings.pace

    @contextmanager
    def suspended(self) -> Iterator[None]:
        with self.clock.suspended():
            self._drop_connections()
            yield
            self._drop_connections()  # those that it opened as it fell asleep

    def fill_disk(self) -> Callable[[], None]:
        if cause := self._why_disk_cannot_fill():
            raise UnsupportedError(f"the disk_full fault cannot be brought about: {cause}")
        with self.standing_still():
            self.arm.sandbox.disk.fill()
        return self.arm.sandbox.disk.free

    def _why_disk_cannot_fill(self) -> str | None:
        outside = [mount.host for mount in self.arm.mounts() if mount.writable]
        return f"it may write to {outside[0]}, which is outside the sandbox" if outside else None

    def _doubt_job_store(self, event: Event) -> None:
        """A harness may keep a job that it could not store, and a leap would pass it."""
        may_make_job = isinstance(event, ModelCall if self.arm.needs_model else Message | ModelCall)
        if may_make_job and event.actor != PERSONAS and self.arm.sandbox.disk.is_full:
            self.clock.doubt_due_time()

    def _drop_connections(self) -> None:
        """A tool's call is still answered. To try it again is up to the model, and no scripted plan would."""
        for port, drop in self._droppers.items():
            drop(port not in (API_PORT, MCP_PORT))

    def standing_still(self) -> AbstractContextManager[None]:
        return self.clock.standing_still()

    async def settle(self) -> None:
        """Some harnesses queue a message and look for it on a short timer, which `intake_seconds` lets run."""
        await self.clock.settled(_SETTLE_SECONDS)
        if self.arm.intake_seconds:
            with self.booting():
                await asyncio.sleep(self.arm.intake_seconds)
            await self.clock.settled(_SETTLE_SECONDS)

    def honour_waits(self, is_needed: Callable[[], bool]) -> None:
        self.clock.honour_waits(is_needed)

    def note_work(self) -> None:
        if self._clock:
            self._worked_at = self._clock.running_time()
            self._clock.note_work()

    @property
    def slowed_by(self) -> str | None:
        return self.clock.leap_blocker

    async def finish(self) -> None:
        """The arm ends with its sandbox, which is quicker than a shutdown."""

    @property
    def has_blurred_file_times(self) -> bool:
        return bool(self._clock and self._clock.has_blurred)

    @property
    def has_jumped_unwatched(self) -> bool:
        return bool(self._clock and self._clock.has_jumped_unwatched)

    @property
    def stretched_waits(self) -> int:
        return self._clock.stretched_waits if self._clock else 0

    @property
    def disk_use(self) -> tuple[DiskUse, ...]:
        return self._growth.samples

    @property
    def clock(self) -> ProcessClock:
        assert self._clock
        return self._clock

    @contextmanager
    def _watching_real_time(self) -> Iterator[None]:
        """The timer is a thread, since one on the loop would count virtual seconds."""
        loop, began = asyncio.get_running_loop(), self.clock.running_time()
        timer: threading.Timer | None = None
        is_over = False

        def look() -> None:
            nonlocal timer
            if is_over:
                return
            used = self.clock.running_time() - began
            if used < (limit := self._wiring.limits.real_seconds.at(used)):
                timer = threading.Timer(limit - used, loop.call_soon_threadsafe, [look])
                timer.daemon = True
                timer.start()
                return
            cause = f"; it could not leap because {self.clock.leap_blocker}" if self.clock.leap_blocker else ""
            message = f"the run took over {limit:g} real seconds (limits.real_seconds){cause}"
            self._wiring.supervisor.fail(RunError(message))

        look()
        try:
            yield
        finally:
            is_over = True
            if timer:
                timer.cancel()

    def _on_forecast(self, forecast: Forecast) -> None:
        """It leaves out the arm's work and the wait for a model, so it holds with a live model too."""
        if self.settings.pace is not Pace.LEAP and not self.limits.real_seconds:
            return
        limit = self._wiring.limits.most_real_seconds(datetime.fromtimestamp(forecast.until, UTC))
        cost = f"the arm's polls would take {forecast.real_seconds:,.0f} real seconds"
        cost += f", at {forecast.speed:,.0f} times real speed"
        if forecast.real_seconds > limit:
            message = f"{cost}, which is over the limit of {limit:g} (limits.real_seconds). {self._advice()}"
            self._wiring.supervisor.fail(RunError(message))
        elif forecast.real_seconds > _WORTH_A_WARNING and not self._has_warned_of_cost:
            self._has_warned_of_cost = True
            self._wiring.progress.warn(f"{cost}. {self._advice()}")

    def _advice(self) -> str:
        if self.settings.pace is not Pace.LEAP:
            return "Run a shorter time, or raise the limit"
        if self.arm.vouches_for_waits:
            return f"It cannot leap, because {self.clock.leap_blocker or 'it has started a process that polls'}"
        is_command = isinstance(self.arm, CommandArm)
        vouch = "use --set arm.vouches_for_waits=true" if is_command else "set vouches_for_waits in its adapter"
        return f"Have it poll less often, or run fewer weeks; or if it goes by the clock, give due times and {vouch}"

    def _on_stall(self, stall: Stall) -> None:
        silent_for = min(stall.real_seconds, self.clock.running_time() - self._worked_at)
        limit = self.limits.stall_seconds
        if silent_for >= limit:
            message = f"no time could be skipped for {limit:g} real seconds (limits.stall_seconds): {stall.reason}"
            self._wiring.supervisor.fail(StallError(message))
        elif silent_for >= 5 and stall.reason != self._warned:
            self._warned = stall.reason
            self._wiring.progress.warn(f"time is not being skipped: {stall.reason}")
