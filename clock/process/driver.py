"""The loop's pacer while a sandbox shares its time: it jumps whenever both sides are idle."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from clock import realtime
from clock.loop import running_loop
from clock.pace import Guide, Pace
from clock.process.census import Obstacle
from clock.process.history import History, Stamps
from clock.process.pacing import BURST, LONGEST_STEP, Pacing, Sleeper, nanoseconds
from clock.process.page import NEVER, SECOND, Page
from clock.process.stalls import Stall, StallWatch
from clock.process.syscalls import timed_calls
from clock.process.watch import RestDetector
from simengine._base.cache import compiled
from simengine._base.errors import RunError

SHIM_FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,-z,now", "-pthread", "-ldl", "-lrt")
_LAST_MOMENT = 9 * 10**18  # Unix time in the year 2255, a little before 64 bits of nanoseconds run out
_SHORTEST_PAUSE = 0.00002
_SELECTOR_GRAIN = 0.001
_LONGEST_PAUSE = 0.01
_LONGEST_NAP = 0.002  # the servers go unattended for this long
_IDLE_PAUSE = 0.05


def build_shim() -> Path:
    return compiled("shim.so", sorted(Path(__file__).with_name("shim").glob("*.[ch]")), SHIM_FLAGS)


class ProcessClock:
    """Enter it inside a running `VirtualLoop`. Time then runs at real speed, plus the jumps that `pace` allows."""

    shim: Path
    page_fd: int

    def __init__(self, pace: Pace, guide: Guide | None = None, on_stall: Callable[[Stall], None] | None = None) -> None:
        self.pace = pace
        self.jumps = 0
        self.stretched_waits = 0  # that a jump has passed, so that they lasted longer than was asked
        self.unshimmed: list[str] = []
        self._guide = guide
        self._stalls = StallWatch(on_stall)
        self._watch: RestDetector | None = None
        self._settling = 0
        self._skipped = 0
        self._births = (0, 0)
        self._cpu_time = 0
        self._worked_since_jump = False
        self._blocked_since: float | None = None
        self._woke_at: float | None = None
        self._usual_spell = 0.0  # real seconds from a step's wake-ups until all sleep again; it follows the shortest
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._loop = running_loop()
        timed_calls()  # refuses a machine that it does not know
        self.shim = build_shim()
        self._origin = self._now() - nanoseconds(self._loop.time(), 0)
        epoch = round(self._loop.epoch * 10**6) * 1000
        if not 0 <= epoch < _LAST_MOMENT:
            raise RunError("an external arm's run must start between the years 1970 and 2254")
        self._wall_shift = epoch - self._origin
        self._pacing = Pacing(self._guide, self._wall_shift, self._now())
        with ExitStack() as stack:
            self._page = stack.enter_context(closing(Page()))
            self.page_fd = self._page.fd
            self._history = History(self._page, stack.enter_context(closing(Stamps())))
            self._skip(0, self._history.boundary(patient=True))
            self._loop.follow(self)
            stack.callback(self._loop.follow, None)
            stack.callback(self.unwatch)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def watch(self, pid: int) -> None:
        """Follow the sandbox whose first process has this id on the host. Without one, nothing is skipped."""
        self.unwatch()
        try:
            self._watch = RestDetector(pid, self._page, self._now, self.unshimmed)
        except OSError as error:
            raise RunError(f"the sandbox's processes cannot be watched through /proc: {error}") from None
        self.note_work()

    def unwatch(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def trust(self, pid: int) -> None:
        """Count the process with this id inside the sandbox as the harness: jumps may pass its polls."""
        if self._watch:
            self._watch.census.trust(pid)

    def note_work(self) -> None:
        """Report a sign of work, after which jumps start small again."""
        self._worked_since_jump = True
        self._pacing.note_work(self._now())

    def honour_waits(self) -> None:
        """Pass no wait for a while, since the arm may be counting its sleeps."""
        self._pacing.honour_waits()

    @property
    def leap_blocker(self) -> str | None:
        """Why the last chance of a leap was not taken."""
        return self._pacing.leap_blocker if self.pace is Pace.LEAP else None

    async def settled(self, limit: float) -> bool:
        """Wait, with no jumps, until the sandbox is asleep. False if that takes over `limit` real seconds."""
        end = realtime.monotonic() + limit
        self._settling += 1
        try:
            while True:
                await asyncio.sleep(_SELECTOR_GRAIN)  # first, so that the engine sends what it has queued
                if self._watch is None or (self._watch.is_asleep() and not self._loop.has_input()):
                    return True
                if realtime.monotonic() >= end:
                    return False
        finally:
            self._settling -= 1

    def now(self) -> float:
        return (self._now() - self._origin) / SECOND

    def advance(self, deadline: float) -> float:
        if self.pace is Pace.REAL or self._settling:
            return _IDLE_PAUSE
        limit = nanoseconds(deadline, self._origin)
        if limit <= self._now():
            return 0
        if self._watch is None:
            return self._pause(Obstacle("no sandbox is running"))
        while obstacle := self._watch.glance():
            if (pause := self._pause(obstacle)) or self._loop.has_input() or limit <= self._now():
                return pause
        sleepers = self._watch.sleepers()
        if isinstance(sleepers, Obstacle):
            return self._pause(sleepers)
        if self._woke_at is not None:
            spell, self._woke_at = realtime.monotonic() - self._woke_at, None
            self._usual_spell = min(spell, self._usual_spell * 1.25 + _SHORTEST_PAUSE, _LONGEST_NAP)
        self._blocked_since = None
        if self._loop.has_input():
            return 0
        return self._jump(self._watch, sleepers, limit)

    def _now(self) -> int:
        """The sandbox's monotonic clock."""
        return realtime.monotonic_ns() + self._skipped

    def _jump(self, watch: RestDetector, sleepers: list[Sleeper], limit: int) -> float:
        if (births := (self._page.births, watch.census.arrivals)) != self._births:
            self._births = births
            self.note_work()
        now = self._now()
        before, self._cpu_time = self._cpu_time, watch.census.cpu_time_when_asleep()
        if self._cpu_time - before >= BURST:
            self._pacing.note_burst(now)
        target = self._pacing.target(self.pace, now, limit, sleepers, watch.census.processes.values())
        if target == NEVER or target + self._wall_shift > _LAST_MOMENT:  # only input can change anything
            self._stalls.clear()
            return _IDLE_PAUSE
        # Where file stamps are coarse, waiting for a tick at every idle step would halve the speed.
        patient = not self._history.is_fine and (
            watch.has_written() or self._worked_since_jump or target - now > LONGEST_STEP
        )
        stamp = self._history.boundary(patient=patient)
        # The guide and the stamps take time, in which a wait may have ended by itself.
        now = self._now()
        if now >= target or any(wait.deadline <= now for wait, _ in sleepers):
            return 0
        self._skip(target - now, stamp)
        self.jumps += 1
        self._pacing.note_jump()
        was_idle, self._worked_since_jump = not self._worked_since_jump, False
        self._stalls.clear()
        due = sorted((sleeper for sleeper in sleepers if sleeper[0].deadline <= target), key=lambda s: s[0].deadline)
        for wait, process in due:
            self._pacing.note_wake(wait, process)
            self.stretched_waits += wait.deadline < target
        watch.wake([wait for wait, _ in due])
        if due and was_idle and target < limit:
            # An idle harness is awake for about as long after each step, and every look before then is wasted.
            self._woke_at = self._blocked_since = realtime.monotonic()
            realtime.sleep(self._usual_spell * 0.75)
        return 0

    def _skip(self, span: int, stamp: int) -> None:
        self._page.set_time(self._skipped + span, self._wall_shift)  # first, or the waker could act too soon
        self._skipped += span
        self._history.begin_era(stamp, self._now() + self._wall_shift - realtime.time_ns())

    def _pause(self, obstacle: Obstacle) -> float:
        """Look again soon, but less often the longer the sandbox has been at work."""
        self._stalls.blocked_by(obstacle)
        now = realtime.monotonic()
        if self._blocked_since is None:
            self._blocked_since = now
        pause = (now - self._blocked_since) / 8
        if pause >= _SELECTOR_GRAIN:
            return min(pause, _LONGEST_PAUSE)
        realtime.sleep(max(pause / 2, _SHORTEST_PAUSE))
        return 0
