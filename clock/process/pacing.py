"""How far the conductor may go at each pace. Times are nanoseconds on the virtual monotonic clock."""

import bisect
import math
from collections.abc import Collection

from clock.pace import Course, Guide, Pace
from clock.process.cost import IdleCost
from clock.process.native import NEVER, SECOND, Plan, Shared
from clock.process.tasks import ProcessInfo

LONGEST_STEP = 30 * SECOND  # also the longest wait that a step may pass
QUIET_SPELL = 70 * SECOND  # before a leap; a back-off of one minute ends within it
CALM_SPELL = 10 * SECOND  # between a burst of computing and a leap; chores compute too, so it is the shorter
RUN_UP = 55 * SECOND  # a leap lands this early, for the harness to catch up on its chores and reconnect
LONGEST_DELAY = 3600 * SECOND  # time is exact while a job is overdue, since that hides the next; but not for ever
USUAL_LONGEST_POLL = 60.0
BEFORE_A_SLOT, AFTER_A_SLOT = 120 * SECOND, 300 * SECOND

# A process that is not the harness is probably one of its tools, at work under a timeout. So its polls are
# honoured, until it has outlived both of these and must be a daemon.
YOUTH = 60 * SECOND
YOUTH_WAKES = 1000

_BETWEEN_ASKS = 5 * SECOND
_NO_DUE_TIME = "the arm does not say when it is next due"


class Pacing:
    def __init__(self, guide: Guide | None, course: Course, shared: Shared, wall_shift: int) -> None:
        self.leap_blocker: str | None = None
        self._guide, self._shared, self._wall_shift = guide, shared, wall_shift
        self._is_vouched_for = bool(guide and guide.vouches_for_waits)
        self._slots = [] if self._is_vouched_for else [nanoseconds(slot, -wall_shift) for slot in course.slots]
        self._is_repeatable = course.is_repeatable
        self.cost = IdleCost(shared, nanoseconds(course.end, -wall_shift))
        self._last_due = NEVER
        shared.longest_poll = nanoseconds(guide.longest_poll if guide else USUAL_LONGEST_POLL, 0)

    def plan(self, pace: Pace, now: int, limit: int, processes: Collection[ProcessInfo]) -> Plan:
        """Call it when the sandbox is at rest. No jump passes `limit`."""
        if pace is Pace.EXACT:
            return Plan(limit)
        opens, closes = self._exact_spell(now)
        self.cost.update(now, counts=now < opens)
        if opens <= now:
            return Plan(min(limit, closes))
        limit = min(limit, opens)
        if pace is Pace.STEP:
            return _steps(limit, now, processes)
        if not self._is_vouched_for:  # a step could hide a misdeed between slots, so a crawl runs into the limit
            if not (self._is_repeatable and self.cost.is_slow):
                return Plan(limit)
            if now < self._settled_at():
                return Plan(min(limit, self._settled_at()))
        due = self._due(now)
        if leap := self._leap(now, limit, due, processes):
            return leap
        if not self._is_vouched_for:  # the guide is asked again in a while
            return Plan(limit if due is None else min(limit, now + LONGEST_STEP))
        if due is not None and due <= now < due + LONGEST_DELAY:
            return Plan(min(limit, now + _BETWEEN_ASKS))
        plan = _steps(limit, now, processes)
        plan.once = True  # any wake-up may bring the next due time nearer, so the guide is asked after each
        if due is not None and due > now:
            plan.until, plan.due = min(limit, due), due
        return plan

    def _exact_spell(self, now: int) -> tuple[int, int]:
        """The time around a graded slot that has not yet ended."""
        index = bisect.bisect_right(self._slots, now - AFTER_A_SLOT)
        if index == len(self._slots):
            return NEVER, NEVER
        return self._slots[index] - BEFORE_A_SLOT, self._slots[index] + AFTER_A_SLOT

    def _settled_at(self) -> int:
        return int(max(self._shared.last_work + QUIET_SPELL, self._shared.last_burst + CALM_SPELL))

    def _due(self, now: int) -> int | None:
        unix_time = self._guide.next_due() if self._guide else None
        if unix_time is None or math.isnan(unix_time):
            return None
        due = nanoseconds(unix_time, -self._wall_shift)
        if due > now and self._shared.last_work < self._last_due <= now:  # it has taken up a job, with no other sign
            self._shared.last_work = now
        self._last_due = max(due, now)
        return due

    def _leap(self, now: int, limit: int, due: int | None, processes: Collection[ProcessInfo]) -> Plan | None:
        landing = min(limit, self._shared.earliest_long)
        if now < self._settled_at() or self._shared.earliest >= landing or landing - RUN_UP <= now + LONGEST_STEP:
            return None
        self.leap_blocker = self._objection(now, due, processes)
        if self.leap_blocker or due is None or (landing := min(landing, due)) == NEVER:
            return None
        if landing - RUN_UP <= now + LONGEST_STEP:
            return None
        _mark_tools(now, processes)
        return Plan(landing - RUN_UP, passable=self._shared.longest_poll, due=due, once=True)

    def _objection(self, now: int, due: int | None, processes: Collection[ProcessInfo]) -> str | None:
        if self._guide is None:
            return _NO_DUE_TIME
        strangers = []
        for process in processes:
            if not process.trusted and (command := process.command()):
                process.recognised = self._guide.knows(command)
                strangers += [] if process.recognised else [process]
        if strangers:
            return f"{strangers[0].name()} is not known to be part of the arm"
        if self._guide.busy():
            return "the arm is busy"
        return _NO_DUE_TIME if due is None else "a job of the arm is overdue" if due <= now else None


def _steps(until: int, now: int, processes: Collection[ProcessInfo]) -> Plan:
    _mark_tools(now, processes)
    return Plan(until, passable=LONGEST_STEP, in_steps=True)


def _mark_tools(now: int, processes: Collection[ProcessInfo]) -> None:
    for process in processes:
        is_new = process.record.wakes < YOUTH_WAKES or now - process.first_seen < YOUTH
        process.record.is_young = is_new and not process.is_harness


def nanoseconds(seconds: float, shift: int) -> int:
    """Turn seconds into nanoseconds, rounded up and shifted. Gives NEVER for what the page could not hold."""
    if abs(seconds) >= NEVER / SECOND:
        return NEVER if seconds > 0 else -NEVER
    return min(NEVER, math.ceil(seconds * SECOND) + shift)
