"""Runs a coroutine on real time, from the virtual loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from clock import realtime
from clock.loop import running_loop

T = TypeVar("T")


class _RealLoop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return realtime.monotonic()


async def on_real_time(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """No jump happens meanwhile, so no virtual timer could bound the work: it gets a thread and a loop of its own."""
    virtual, real, pool = running_loop(), _RealLoop(), ThreadPoolExecutor(1)
    task = real.create_task(work())

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: real) as runner:
            runner.run(asyncio.wait([task]))

    try:
        with virtual.outside_work():
            await asyncio.shield(virtual.run_in_executor(pool, run))
        return task.result()
    finally:
        pool.shutdown(wait=False)
        with suppress(RuntimeError):  # it has ended, and its loop is closed
            real.call_soon_threadsafe(task.cancel)
