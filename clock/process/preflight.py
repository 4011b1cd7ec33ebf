"""A check that programs in the sandbox really are on virtual time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

from clock import realtime
from clock.loop import running_loop
from clock.stopwatch import looking
from simengine._base.errors import RunError

SLEEP = 86400
_REAL_LIMIT = 20.0
_SCRIPT = f"date +%s && sleep {SLEEP} && date +%s"

Run = Callable[[Sequence[str]], Awaitable[tuple[int, str]]]


async def preflight(run: Run) -> None:
    """Ask a shell for the date around a long sleep. Takes a virtual day, so give it a loop and sandbox of its own."""
    loop = running_loop()
    before, began = loop.epoch + loop.time(), realtime.monotonic()
    status, output = await _within_real_limit(run(["/bin/sh", "-c", _SCRIPT]))
    after = loop.epoch + loop.time()
    slack = realtime.monotonic() - began + 2  # the clock may have run for all of that time, and the shell rounds
    try:
        first, last = map(int, output.split())
    except ValueError:
        raise _failure(f"a shell could not tell the date (status {status}: {output.strip()[:200]})") from None
    if not before - 1 <= first <= before + slack:
        raise _failure(f"a shell saw Unix time {first}, and the engine {before:.0f} ({_date(before)})")
    if not SLEEP <= last - first <= SLEEP + slack or abs(after - last) > slack:
        raise _failure(f"a sleep of {SLEEP} s took {last - first} s, and {after - before:.0f} s for the engine")


async def _within_real_limit(work: Awaitable[tuple[int, str]]) -> tuple[int, str]:
    """A virtual timeout would be a day away at real speed, just when skipping does not work."""
    loop = running_loop()
    task = asyncio.ensure_future(work)

    def look(seconds: float) -> None:
        if seconds >= _REAL_LIMIT:
            loop.call_soon_threadsafe(task.cancel)

    try:
        with looking(look) as thread:
            loop.disregard(thread)
            await asyncio.wait([task])
        if task.cancelled():
            raise _failure(f"a sleep of {SLEEP} s was not skipped within {_REAL_LIMIT:g} real seconds")
        return task.result()
    finally:
        task.cancel()


def _date(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds")


def _failure(detail: str) -> RunError:
    return RunError(f"the virtual clock does not work in the sandbox: {detail}")
