"""Decides whether a sandbox is at rest, and which timed waits it then has."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing

from clock.process.census import Census, Obstacle
from clock.process.network import Network
from clock.process.pacing import Sleeper
from clock.process.page import Page, Wait
from clock.process.terminals import Terminals
from clock.process.waker import Waker


class RestDetector:
    def __init__(self, init: int, page: Page, now: Callable[[], int], unshimmed: list[str]) -> None:
        self._page, self._now, self._unshimmed = page, now, unshimmed
        self._woken: set[Wait] = set()
        self._write_calls: list[bytes] = []
        with ExitStack() as stack:
            self.census = stack.enter_context(closing(Census(init)))
            self._network = stack.enter_context(closing(Network(init)))
            self._terminals = stack.enter_context(closing(Terminals(init, self.census)))
            self._waker = stack.enter_context(closing(Waker(page, self.census, now)))
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def glance(self) -> Obstacle | None:
        """Look quickly for a thread that is awake. Finding none does not prove that all sleep."""
        return self.census.glance(self._page, self._now())

    def is_asleep(self) -> bool:
        return not self.glance() and not isinstance(self._waits_at_rest(), Obstacle)

    def sleepers(self) -> list[Sleeper] | Obstacle:
        """Every timed wait, if the sandbox is asleep and no other timeout can be running in it."""
        waits = self._waits_at_rest()
        if isinstance(waits, Obstacle):
            return waits
        for process in self.census.processes.values():
            if not process.shimmed:
                return Obstacle("runs without the clock's shim, as a static binary does, and sees real time", process)
        waiting = {wait.thread for wait in waits}
        for inner_tid, thread in self.census.threads.items():
            # A harness may stop a child for as long as it likes. Whoever stops the harness is outside, on real time.
            if thread.state == "t" or (thread.state == "T" and (thread.process.trusted or thread.process.recognised)):
                return Obstacle("is stopped, by a signal or a debugger", thread.process)
            if thread.timed_call and thread.state == "S" and inner_tid not in waiting:
                return Obstacle(f"is in a timed wait ({thread.timed_call}) that the shim cannot see", thread.process)
        return [(wait, self.census.threads[wait.thread].process) for wait in waits]

    def wake(self, waits: Iterable[Wait]) -> None:
        """Call it only while their threads sleep, so that a wait which then remains is known to be abandoned."""
        for wait in waits:
            self._woken.add(wait)
            thread = self.census.threads[wait.thread]
            self.census.woken.add(thread)
            thread.wake()

    def has_written(self) -> bool:
        """Whether any process has called `write` since this was last asked."""
        before, self._write_calls = self._write_calls, self.census.write_calls()
        return self._write_calls != before

    def _in_transit(self) -> Obstacle | None:
        if self._network.in_flight():
            return Obstacle("TCP data is on its way over the sandbox's loopback, or a connection is not accepted")
        return Obstacle("data is on its way through a terminal") if self._terminals.in_flight() else None

    def _waits_at_rest(self) -> list[Wait] | Obstacle:
        with self._waker.lock:
            published = self.census.waits_if_asleep(self._page, self._in_transit)
        if isinstance(published, Obstacle):
            return published
        now = self._now()
        for process in self.census.processes.values():
            if process.first_seen is None:
                process.first_seen = now
            if not process.shimmed and (name := process.name()) not in self._unshimmed:
                self._unshimmed.append(name)
        waits = self._in_force(published)
        if overdue := [wait for wait in waits if wait.deadline <= now]:
            self.wake(overdue)
            return Obstacle("keeps waking", self.census.threads[overdue[0].thread].process)
        return waits

    def _in_force(self, published: list[Wait]) -> list[Wait]:
        """Leaves out the waits of stopped threads, and those left behind by a kill, a cancellation or a `longjmp`."""
        self._woken.intersection_update(published)
        waits = {}
        for wait in published:
            thread = self.census.threads.get(wait.thread)
            if thread is None or thread.state == "Z":
                self._page.vacate(wait.slot)
            elif thread.state == "S" and wait.deadline > 0 and wait not in self._woken:
                waits[wait.thread] = wait
        return list(waits.values())
