"""Owns a run's background tasks, and ends the run at the first failure."""

import asyncio
import traceback
from collections.abc import Coroutine
from typing import Any

import anyio

from simengine._base.errors import RunError, SimError


class Supervisor:
    def __init__(self) -> None:
        self.scope = anyio.CancelScope()
        self.failure: SimError | None = None
        self.trace: str | None = None  # of a failure that nobody foresaw
        self._tasks: dict[asyncio.Task[None], None] = {}  # not a set, whose order would vary between runs

    def new_scope(self) -> anyio.CancelScope:
        """For work that follows the story, since a scope can be entered only once."""
        self.scope = anyio.CancelScope()
        return self.scope

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.get_running_loop().create_task(coroutine)
        self._tasks[task] = None
        task.add_done_callback(self._reap)

    def fail(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.failure is None:
            if isinstance(error, SimError):
                self.failure = error
            else:
                self.trace = "".join(traceback.format_exception(error))
                self.failure = RunError(f"unexpected {type(error).__name__}: {error} (see traceback.txt in the run)")
        self.scope.cancel()

    async def end_tasks(self) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=60)

    def _reap(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
