"""The loop's pacer while a sandbox shares its time: it has the conductor jump whenever both sides are idle."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from clock import realtime
from clock.loop import running_loop
from clock.pace import Course, Guide, Pace
from clock.process import binaries
from clock.process.census import Census
from clock.process.cost import Forecast, IdleCost
from clock.process.native import SECOND, Cause, Conductor
from clock.process.pacing import Pacing, is_daemon, nanoseconds
from clock.process.stalls import Obstacle, Stall, StallWatch
from simengine._base.cache import compiled
from simengine._base.errors import RunError

SHIM_FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,-z,now", "-pthread", "-ldl", "-lrt")
_LAST_MOMENT = 9 * 10**18  # Unix time in the year 2255, a little before 64 bits of nanoseconds run out
_SELECTOR_GRAIN = 0.001
_LONGEST_PAUSE = 0.01
_IDLE_PAUSE = 0.05
_HALT_SECONDS = 30
_ASLEEP = (Cause.AT_REST, Cause.INSPECT, Cause.STOPPED, Cause.UNSEEN_WAIT)
_OBSTACLES = {
    Cause.RELIST: "processes or threads keep starting and ending",
    Cause.INSPECT: "has neither the clock's shim nor its tracer, and sees real time",
    Cause.STOPPED: "is stopped, by a signal or a debugger",
    Cause.UNSEEN_WAIT: "is in a timed wait ({call}) that the shim cannot see",
    Cause.BUSY: "is busy computing",
    Cause.DISK: "is waiting for the disk",
    Cause.TCP: "TCP data is on its way over the sandbox's loopback, or a connection is not accepted",
    Cause.TERMINAL: "data is on its way through a terminal",
    Cause.WAKING: "keeps waking",
}


def build_shim() -> Path:
    return compiled("shim.so", sorted(Path(__file__).with_name("shim").glob("*.[ch]")), SHIM_FLAGS)


class ProcessClock:
    """Enter it inside a running `VirtualLoop`. Time then runs at real speed, plus the jumps that `pace` allows."""

    shim: Path
    page_fd: int

    def __init__(
        self,
        pace: Pace,
        guide: Guide | None = None,
        on_stall: Callable[[Stall], None] | None = None,
        course: Course | None = None,
        on_forecast: Callable[[Forecast], None] | None = None,
    ) -> None:
        self.pace = pace
        self.unshimmed: list[str] = []
        self.has_blurred = False  # whether a file has looked older than it is; known once the clock is left
        self._guide, self._course, self._on_forecast = guide, course or Course(), on_forecast
        self._stalls = StallWatch(on_stall)
        self._census: Census | None = None
        self._settling = 0
        self._slept = 0  # in the suspend that is under way
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._loop = running_loop()
        self.shim = build_shim()
        epoch, passed = round(self._loop.epoch * 10**6) * 1000, nanoseconds(self._loop.time(), 0)
        if not 0 <= epoch < _LAST_MOMENT:
            raise RunError("an external arm's run must start between the years 1970 and 2254")
        with ExitStack() as stack:
            self._conductor = stack.enter_context(closing(Conductor(epoch + passed, self._loop.input_descriptor)))
            self.page_fd, self._shared = self._conductor.page_fd, self._conductor.shared
            self._origin: int = self._shared.origin - passed
            self._shared.last_moment = _LAST_MOMENT - epoch + self._origin
            self._pacing = Pacing(self._guide, self._course, self._shared, epoch - self._origin)
            self._cost = IdleCost(self._shared.origin, epoch - self._origin)
            self._last_slot = nanoseconds(max(self._course.slots, default=0), self._origin - epoch)
            self._loop.follow(self)
            stack.callback(self._loop.follow, None)
            stack.callback(self.unwatch)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.has_blurred = self._conductor.has_blurred()
        self._cleanup.close()

    def watch(self, pid: int) -> None:
        """Follow the sandbox whose first process has this id on the host. Without one, nothing is skipped."""
        self.unwatch()
        try:
            self._census = Census(pid, self._conductor)
        except OSError as error:
            raise RunError(f"the sandbox's processes cannot be watched through /proc: {error}") from None

    def unwatch(self) -> None:
        if self._census:
            self._census.close()
            self._census = None

    def trust(self, pid: int) -> None:
        """Count the process with this id inside the sandbox as the harness: jumps may pass its polls."""
        if self._census:
            self._census.trust(pid)

    def note_work(self) -> None:
        """Report a sign of work, after which jumps start small again."""
        self._shared.last_work = now = self._conductor.now()
        self._cost.note_event(now)

    def honour_waits(self, is_needed: Callable[[], bool]) -> None:
        """Keep time exact at any pace, for as long as that is needed, up to an hour."""
        self._pacing.honour_waits(self._conductor.now(), is_needed)

    def doubt_due_time(self) -> None:
        """Make no leap until the guide names another due time than it does now."""
        self._pacing.doubt_due_time()

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        """Leave out the time that the block takes, as if the engine were stopped."""
        self._shared.is_held = True
        try:
            yield
        finally:
            self._shared.is_held = False

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Nothing in the sandbox runs during the block, and its monotonic clock leaves out the time that passes."""
        self._shared.is_asleep, self._slept = True, 0
        try:
            self._halt()
            yield
        finally:
            self._conductor.resume(self._slept)
            self._pacing.note_sleep(self._slept)
            self._cost.note_sleep(self._slept)
            self._last_slot -= self._slept
            self._shared.is_asleep = False
            self.note_work()

    @property
    def is_suspended(self) -> bool:
        return bool(self._shared.is_asleep)

    def _halt(self) -> None:
        """It takes two looks in a row that find all still, since a thread may start another just before it stops."""
        assert self._census
        were_still = False
        for _ in range(round(_HALT_SECONDS / _SELECTOR_GRAIN)):
            self._census.relist()
            if (are_still := self._conductor.halt()) and were_still:
                return
            were_still = are_still
            time.sleep(_SELECTOR_GRAIN)
        raise RunError(f"the sandbox's processes did not stop within {_HALT_SECONDS} s, so it cannot be suspended")

    @property
    def jumps(self) -> int:
        return int(self._shared.jumps)

    @property
    def stretched_waits(self) -> int:
        """How often a jump has passed a wait, so that it lasted longer than was asked."""
        return int(self._shared.stretched_waits)

    @property
    def has_jumped_unwatched(self) -> bool:
        """Whether a program may have kept time by the cycle counter unseen, with nobody's word that it does not."""
        return bool(self.jumps) and not self._shared.is_vouched_for and not binaries.can_trace()

    @property
    def leap_blocker(self) -> str | None:
        """Why the last chance of a leap was not taken."""
        return self._pacing.leap_blocker if self.pace is Pace.LEAP else None

    def running_time(self) -> float:
        """Real seconds, less those for which the engine was stopped or the sandbox queued for a core."""
        return self._conductor.running_time() / SECOND

    async def settled(self, limit: float) -> bool:
        """Wait, with no jumps, until the sandbox is asleep. False if that takes over `limit` real seconds."""
        end = self.running_time() + limit
        self._settling += 1
        try:
            while True:
                await asyncio.sleep(_SELECTOR_GRAIN)  # first, so that the engine sends what it has queued
                if self.is_suspended:
                    return True
                if self._census is None or (self._find_rest(self._census, 0) in _ASLEEP and not self._loop.has_input()):
                    return True
                if self.running_time() >= end:
                    return False
        finally:
            self._settling -= 1

    def now(self) -> float:
        return (self._conductor.now() - self._origin) / SECOND

    def advance(self, deadline: float) -> float:
        limit = nanoseconds(deadline, self._origin)
        if limit <= self._conductor.now():
            return 0
        if self.is_suspended:
            return self._sleep_until(limit)
        if (census := self._census) is None:
            return self._pause(Obstacle("no sandbox is running"), _LONGEST_PAUSE)
        if self.pace is Pace.REAL or self._settling:
            self._find_rest(census, 0)  # the conductor must know the threads, to tell when they queue
            return _IDLE_PAUSE
        cause = self._find_rest(census, limit)
        if cause is Cause.AT_REST:
            self._stalls.clear()
            if min(limit, self._shared.earliest) > self._shared.last_moment:
                return _IDLE_PAUSE
            self._jump(census, limit)
        if cause in (Cause.AT_REST, Cause.INPUT):
            return 0
        # It is looked at less often the longer it has been at work.
        blocked = (realtime.monotonic_ns() - self._shared.blocked_since) / SECOND
        return self._pause(self._obstacle(census, cause), blocked / 8)

    def _sleep_until(self, limit: int) -> float:
        """Only the engine's time moves. The sandbox learns of it on waking."""
        if limit > self._shared.last_moment:
            return _IDLE_PAUSE
        span = max(limit - self._conductor.now(), 0)
        self._slept += span
        self._origin -= span
        self._shared.last_moment -= span
        return 0

    def _find_rest(self, census: Census, until: int) -> Cause:
        for process in census.processes.values():
            process.record.is_harness = process.is_harness
        cause = self._conductor.find_rest(until)
        if cause is Cause.RELIST:
            census.relist()
        while cause is Cause.INSPECT:
            process = census.processes[self._shared.culprit]
            if not process.is_on_virtual_time():
                if (name := process.name()) not in self.unshimmed:
                    self.unshimmed.append(name)
                break
            process.record.program = process.record.running
            cause = self._conductor.find_rest(until)
        return cause

    def _jump(self, census: Census, limit: int) -> None:
        now, processes = self._conductor.now(), census.processes.values()
        # A harness that may leap spends its time on work, unless it has started a daemon.
        may_leap = self._shared.is_vouched_for and self.pace is Pace.LEAP
        may_crawl = not may_leap or any(is_daemon(p, now) and not p.is_harness for p in processes)
        self._cost.note_rest(self._conductor.running_time(), now, counts=may_crawl)
        # A scenario may end long before its `end`, but not before its last slot.
        if self._on_forecast and (forecast := self._cost.forecast(now, self._horizon(limit))):
            self._on_forecast(forecast)
        self._conductor.run(self._pacing.plan(self.pace, now, limit, processes))

    def _horizon(self, next_timer: int) -> int:
        return max(self._last_slot, next_timer if next_timer < self._shared.last_moment else 0)

    def _obstacle(self, census: Census, cause: Cause) -> Obstacle:
        if not census.processes:
            return Obstacle("the sandbox has ended")
        words = _OBSTACLES[cause].format(call=(self._shared.call or b"").decode())
        is_named = cause not in (Cause.RELIST, Cause.TCP, Cause.TERMINAL)
        return Obstacle(words, census.processes.get(self._shared.culprit) if is_named else None)

    def _pause(self, obstacle: Obstacle, seconds: float) -> float:
        self._stalls.blocked_by(obstacle, self.running_time())
        return min(seconds, _LONGEST_PAUSE) if seconds >= _SELECTOR_GRAIN else 0
