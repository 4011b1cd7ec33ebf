"""Ends a run whose adapter blocks the loop, or keeps its clock from moving."""

import ctypes
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Self

from clock import realtime
from clock.loop import running_loop
from simengine._base.errors import RunError
from simengine._hosts.limits import Limit

_LOOK_SECONDS = 0.25
_GRACE_SECONDS = 1.0  # for the loop to take a failure by itself, before it is interrupted
_REAL_SPEED = 2  # virtual seconds in a real one, up to which no time is being skipped


class Interrupted(BaseException):
    """Raised inside code that will not give the loop back. `except Exception` does not catch it."""


class Watchdog:
    """A thread, since nothing on a blocked loop can run. `at_work` says whether slowness has a good cause."""

    def __init__(
        self, stall_limit: float, run_limit: Limit | None, at_work: Callable[[], bool], fail: Callable[[RunError], None]
    ) -> None:
        self._stall_limit, self._run_limit, self._at_work, self._fail = stall_limit, run_limit, at_work, fail
        self._loop, self._loop_thread = running_loop(), threading.get_ident()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._done = threading.Event()
        self._began = self._answered_at = self._moved_at = realtime.monotonic()
        self._last_look = (self._began, self._loop.time())
        self._asking = False
        self.failure: RunError | None = None
        # Only a signal breaks into a blocking call, and only the main thread can take one.
        self._by_signal = threading.current_thread() is threading.main_thread() and hasattr(signal, "pthread_kill")

    def __enter__(self) -> Self:
        if self._by_signal:
            self._former_handler = signal.signal(signal.SIGUSR2, self._on_signal)
        self._loop.disregard(self._thread)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        if self._by_signal:
            signal.signal(signal.SIGUSR2, self._former_handler)

    def note_work(self) -> None:
        self._moved_at = realtime.monotonic()

    def _watch(self) -> None:
        while not self._done.wait(_LOOK_SECONDS):
            if not self._asking:
                self._asking, self._answered_at = True, realtime.monotonic()
                self._loop.call_soon_threadsafe(self._look)
            elif realtime.monotonic() - self._answered_at >= (_GRACE_SECONDS if self.failure else self._stall_limit):
                self._interrupt()

    def _look(self) -> None:
        """On the loop, which shows that it still turns."""
        self._asking = False
        (real_before, virtual_before), real, virtual = self._last_look, realtime.monotonic(), self._loop.time()
        self._last_look = (real, virtual)
        if self._at_work() or virtual - virtual_before > _REAL_SPEED * (real - real_before):
            self._moved_at = real
        if real - self._moved_at >= self._stall_limit:
            self.failure = self.failure or RunError(
                f"no time could be skipped for {self._stall_limit:g} real seconds (limits.stall_seconds): "
                "the adapter spins, or waits in real time for a thread, a process or a connection"
            )
        elif self._run_limit and real - self._began >= (limit := self._run_limit.at(real - self._began)):
            self.failure = self.failure or RunError(f"the run took over {limit:g} real seconds (limits.real_seconds)")
        if self.failure:
            self._fail(self.failure)

    def _interrupt(self) -> None:
        place = traceback.extract_stack(sys._current_frames()[self._loop_thread])[-1]
        self.failure = self.failure or RunError(
            f"the adapter blocked the loop for {self._stall_limit:g} real seconds (limits.stall_seconds), "
            f"in {place.name} at {place.filename}:{place.lineno}"
        )
        self._answered_at = realtime.monotonic()
        if self._by_signal:
            signal.pthread_kill(self._loop_thread, signal.SIGUSR2)
        else:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._loop_thread), ctypes.py_object(Interrupted))

    def _on_signal(self, _number: int, _frame: FrameType | None) -> None:
        if self.failure and self._asking and not self._done.is_set():
            raise Interrupted
