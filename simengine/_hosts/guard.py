"""Runs a user's code on the engine's loop, so that whatever goes wrong in it is an `error` and never a grade."""

import asyncio
import ctypes
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, Self, TypeVar

from arms.arm import Arm
from arms.models.gateway import Gateway
from clock import realtime
from clock.loop import running_loop
from clock.stopwatch import looking
from simengine._base.errors import RunError
from simengine._base.timeline import Timeline
from simengine._hosts.dates import dates_following
from simengine._hosts.limits import Limit, RunLimits
from simengine._hosts.supervisor import Supervisor
from simengine._records.settings import Limits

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
        self._cleanup, self._is_over = ExitStack(), False
        self._seconds = self._answered_at = self._moved_at = 0.0  # as a stopwatch counts them
        self._last_look = (realtime.monotonic(), self._loop.time())
        self._asking = False
        self.failure: RunError | None = None
        # Only a signal breaks into a blocking call, and only the main thread can take one.
        self._by_signal = threading.current_thread() is threading.main_thread() and hasattr(signal, "pthread_kill")

    def __enter__(self) -> Self:
        if self._by_signal:
            self._cleanup.callback(signal.signal, signal.SIGUSR2, signal.signal(signal.SIGUSR2, self._on_signal))
        self._loop.disregard(self._cleanup.enter_context(looking(self._watch)))
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._cleanup.close()

    def note_work(self) -> None:
        self._moved_at = self._seconds

    def _watch(self, seconds: float) -> None:
        self._seconds = seconds
        if not self._asking:
            self._asking, self._answered_at = True, seconds
            self._loop.call_soon_threadsafe(self._look)
        elif seconds - self._answered_at >= (_GRACE_SECONDS if self.failure else self._stall_limit):
            self._interrupt()

    def _look(self) -> None:
        """On the loop, which shows that it still turns."""
        self._asking = False
        (real_before, virtual_before), real, virtual = self._last_look, realtime.monotonic(), self._loop.time()
        self._last_look = (real, virtual)
        if self._at_work() or virtual - virtual_before > _REAL_SPEED * (real - real_before):
            self.note_work()
        if self._seconds - self._moved_at >= self._stall_limit:
            self.failure = self.failure or RunError(
                f"no time could be skipped for {self._stall_limit:g} real seconds (limits.stall_seconds): "
                "the adapter spins, or waits in real time for a thread, a process or a connection"
            )
        elif self._run_limit and self._seconds >= (limit := self._run_limit.at(self._seconds)):
            self.failure = self.failure or RunError(f"the run took over {limit:g} real seconds (limits.real_seconds)")
        if self.failure:
            self._fail(self.failure)

    def _interrupt(self) -> None:
        place = traceback.extract_stack(sys._current_frames()[self._loop_thread])[-1]
        self.failure = self.failure or RunError(
            f"the adapter blocked the loop for {self._stall_limit:g} real seconds (limits.stall_seconds), "
            f"in {place.name} at {place.filename}:{place.lineno}"
        )
        self._answered_at = self._seconds
        if self._by_signal:
            signal.pthread_kill(self._loop_thread, signal.SIGUSR2)
        else:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._loop_thread), ctypes.py_object(Interrupted))

    def _on_signal(self, _number: int, _frame: FrameType | None) -> None:
        if self.failure and self._asking and not self._is_over:
            raise Interrupted


T = TypeVar("T")

_UNSEEN_SECONDS = 600  # virtual; how long a task's exception may wait for someone to await it


class Guard:
    def __init__(
        self, arm: Arm, limits: Limits, sandboxed: bool, gateway: Gateway, supervisor: Supervisor, rising: RunLimits
    ) -> None:
        self._supervisor, self._loop = supervisor, running_loop()
        self._in_process = not sandboxed  # a sandbox has a clock and limits of its own
        live = not arm.metered or (gateway.model is not None and gateway.model.evidence == "live")
        self._watchdog = Watchdog(
            limits.stall_seconds,
            rising.real_seconds if self._in_process and (limits.real_seconds or not live) else None,
            lambda: sandboxed or (live and gateway.calls_under_way > 0),
            supervisor.fail,
        )
        self._crashed: list[asyncio.Task[Any]] = []

    @contextmanager
    def watching(self, timeline: Timeline) -> Iterator[None]:
        timeline.listen(lambda _: self._watchdog.note_work())
        self._loop.set_task_factory(self._make_task)
        self._loop.set_exception_handler(self._on_stray_error)
        self._loop.set_default_executor(_DaemonThreads())
        with ExitStack() as stack:
            if self._in_process:
                stack.enter_context(dates_following(self._loop.now))
            stack.enter_context(self._watchdog)
            with self._catching():
                yield

    @contextmanager
    def _catching(self) -> Iterator[None]:
        """Turn what `except Exception` would miss into the run's failure."""
        try:
            yield
        except Interrupted:
            raise self._failed(self._watchdog.failure or RunError("interrupted")) from None
        except SystemExit as error:
            raise self._failed(RunError(f"the adapter called sys.exit({error.code!r})")) from None

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Surrounds the scenario. A task that crashed, and that nothing awaited, left the arm silent."""
        with self._catching():
            yield
        for task in self._crashed:
            self._fail_if_unseen(task)

    def _fail_if_unseen(self, task: asyncio.Task[Any]) -> None:
        if task._log_traceback and (error := task.exception()):
            self._supervisor.fail(error)

    def _failed(self, error: RunError) -> RunError:
        self._supervisor.fail(error)
        return error

    def _make_task(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        def note_end(task: asyncio.Task[Any]) -> None:
            coroutine.close()  # if it was cancelled before it began
            if task._log_traceback:  # asking for the exception would mark it as seen
                self._crashed.append(task)
                loop.call_later(_UNSEEN_SECONDS, self._fail_if_unseen, task)

        task = asyncio.Task(self._caught(coroutine), loop=loop, **options)
        task.add_done_callback(note_end)
        return task

    async def _caught(self, coroutine: Coroutine[Any, Any, T]) -> T:
        with self._catching():
            return await coroutine

    def _on_stray_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "handle" in context and (error := context.get("exception")):
            self._supervisor.fail(self._watchdog.failure or error)


class _DaemonThreads(ThreadPoolExecutor):
    """Serves `asyncio.to_thread`. A pool would wait at the end of the run for a call that never returns."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        future: Future[T] = Future()

        def call() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **keywords))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        return future
