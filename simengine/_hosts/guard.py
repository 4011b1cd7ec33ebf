"""Runs a user's code on the engine's loop, so that whatever goes wrong in it is an `error` and never a grade."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from arms.arm import Arm
from arms.models.gateway import Gateway
from clock.loop import running_loop
from simengine._base.errors import RunError
from simengine._base.timeline import Timeline
from simengine._hosts.dates import dates_following
from simengine._hosts.limits import RunLimits
from simengine._hosts.supervisor import Supervisor
from simengine._hosts.watchdog import Interrupted, Watchdog
from simengine._records.settings import Limits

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
