"""How far a jump may go at each pace. Times are nanoseconds on the virtual monotonic clock."""

import math
from collections.abc import Iterable, Sequence

from clock.pace import Guide, Pace
from clock.process.page import NEVER, SECOND, Wait
from clock.process.tasks import ProcessInfo

LONGEST_STEP = 30 * SECOND  # also the longest wait that a step may overshoot
GROWTH = 0.5  # a step is at most this share of the time since the last sign of work
QUIET_SPELL = 70 * SECOND  # before a leap; a back-off of one minute ends within it
RUN_UP = 55 * SECOND  # a leap wakes a 60 s ticker this early, so its next tick comes 5 s after the due time
USUAL_LONGEST_POLL = 60.0

# Threads that were computing may now be polling for each other's locks, under timeouts of a few seconds. Periodic
# chores compute too, so a burst restarts the steps but not the quiet spell, or there might never be a leap.
BURST = SECOND // 10  # of CPU time between two jumps
CALM_SPELL = 10 * SECOND  # between a burst and a leap

# A process that is not the harness is probably one of its tools, at work under a timeout. So its polls are
# honoured exactly, until it has outlived both of these and must be a daemon.
YOUTH = 60 * SECOND
YOUTH_WAKES = 1000

Sleeper = tuple[Wait, ProcessInfo]


class Pacing:
    def __init__(self, guide: Guide | None, wall_shift: int, now: int) -> None:
        self.leap_blocker: str | None = None
        self._guide, self._wall_shift = guide, wall_shift
        self._last_work = now
        self._last_burst = now
        self._last_due = NEVER
        self._long_sleeps: list[Wait] = []
        self._exact_wakes: dict[int, int] = {}  # by thread
        self._exact_jumps = 0

    def honour_waits(self) -> None:
        self._exact_jumps = YOUTH_WAKES

    def note_jump(self) -> None:
        self._exact_jumps = max(self._exact_jumps - 1, 0)

    def note_work(self, now: int) -> None:
        self._last_work = now

    def note_burst(self, now: int) -> None:
        self._last_burst = now

    def note_wake(self, wait: Wait, process: ProcessInfo) -> None:
        process.wakes += 1
        if (left := self._exact_wakes.pop(wait.thread, 0)) > 1:
            self._exact_wakes[wait.thread] = left - 1

    def _follow_long_sleeps(self, now: int, sleepers: Sequence[Sleeper]) -> None:
        """Watch for the end of long sleeps, which work usually follows. One may end by itself, between jumps."""
        for wait in self._long_sleeps:
            if wait.deadline <= now:
                self.note_work(now)
                self._exact_wakes[wait.thread] = YOUTH_WAKES
        longest_poll = self._longest_poll()
        self._long_sleeps = [wait for wait, _ in sleepers if wait.length > longest_poll]

    def target(
        self, pace: Pace, now: int, limit: int, sleepers: Sequence[Sleeper], processes: Iterable[ProcessInfo]
    ) -> int:
        """Where to land, at most at `limit`. NEVER if nothing at all is ahead."""
        self._follow_long_sleeps(now, sleepers)
        earliest = min((wait.deadline for wait, _ in sleepers), default=NEVER)
        if pace is Pace.EXACT or self._exact_jumps or earliest >= limit:
            return min(earliest, limit)
        step = min(limit, self._step(now, earliest, sleepers))
        if pace is Pace.STEP or now - self._last_work < QUIET_SPELL or now - self._last_burst < CALM_SPELL:
            return step
        exact = (wait for wait, _ in sleepers if wait.thread in self._exact_wakes and wait.length <= LONGEST_STEP)
        landing = min([limit, *(wait.deadline for wait in (*self._long_sleeps, *exact))])
        if landing - RUN_UP <= step:
            return step
        due = self._consent(now, processes)
        if isinstance(due, str):
            self.leap_blocker = due
            return step
        self.leap_blocker = None
        if now - self._last_work < QUIET_SPELL:  # the answer was itself a sign of work
            return min(limit, self._step(now, earliest, sleepers))
        landing = min(landing, due)
        return step if landing == NEVER else max(step, landing - RUN_UP)

    def _step(self, now: int, earliest: int, sleepers: Sequence[Sleeper]) -> int:
        to_round_time = LONGEST_STEP - (now + self._wall_shift) % LONGEST_STEP
        calm = now - max(self._last_work, self._last_burst)
        target = max(earliest, now + min(int(calm * GROWTH), to_round_time))
        for wait, process in sleepers:
            exact = wait.length > LONGEST_STEP or wait.thread in self._exact_wakes or _is_young(process, now)
            if exact and wait.deadline < target:
                target = wait.deadline
        return target

    def _longest_poll(self) -> float:
        return (self._guide.longest_poll if self._guide else USUAL_LONGEST_POLL) * SECOND

    def _consent(self, now: int, processes: Iterable[ProcessInfo]) -> int | str:
        """The arm's next due time, or the reason not to leap."""
        if self._guide is None:
            return "the arm does not say when it is next due"
        strangers = []
        for process in processes:
            if not process.trusted and (command := process.command()):
                process.recognised = self._guide.knows(command)
                strangers += [] if process.recognised else [process]
        if strangers:
            return f"{strangers[0].name()} is not known to be part of the arm"
        if self._guide.busy():
            return "the arm is busy"
        unix_time = self._guide.next_due()
        if unix_time is None or math.isnan(unix_time):
            return "the arm does not say when it is next due"
        due = nanoseconds(unix_time, -self._wall_shift)
        if due <= now:
            self._last_due = now
            return "a job of the arm is overdue"
        if self._last_work < self._last_due <= now:  # it has taken up a job, and shown no other sign yet
            self.note_work(now)
        self._last_due = due
        return due


def nanoseconds(seconds: float, shift: int) -> int:
    """Turn seconds into nanoseconds, rounded up and shifted. Gives NEVER for what the page could not hold."""
    if abs(seconds) >= NEVER / SECOND:
        return NEVER if seconds > 0 else -NEVER
    return min(NEVER, math.ceil(seconds * SECOND) + shift)


def _is_young(process: ProcessInfo, now: int) -> bool:
    if process.trusted or process.recognised:
        return False
    return process.wakes < YOUTH_WAKES or process.first_seen is None or now - process.first_seen < YOUTH
