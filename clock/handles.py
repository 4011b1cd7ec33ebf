"""asyncio's handles, made and cancelled with less work. In debug mode the loop uses asyncio's own."""

import asyncio
import logging
from contextvars import Context
from typing import Any

from clock import realtime


class Soon(asyncio.Handle):
    """A callback that is ready to run. The loop fills in its fields, since `__init__` would double the cost."""

    __slots__ = ()
    _callback: Any
    _args: Any
    _context: Context
    _cancelled: bool
    _loop: Any
    _repr = _source_traceback = None
    __init__ = object.__init__

    def cancel(self) -> None:
        self._cancelled = True
        self._callback = self._args = None


class Timer(asyncio.TimerHandle):
    __slots__ = ()
    _callback: Any
    _args: Any
    _context: Context
    _cancelled: bool
    _loop: Any
    _when: float
    _scheduled: bool
    _repr = _source_traceback = None
    __init__ = object.__init__

    def cancel(self) -> None:
        if not self._cancelled:
            self._cancelled = True
            self._callback = self._args = None
            if self._scheduled:
                self._loop._timer_handle_cancelled(self)


def run_watched(handle: Any) -> None:
    """Runs a callback in debug mode. Its slowness is measured in real time, since virtual time stands still."""
    if handle._cancelled:
        return
    loop, began = handle._loop, realtime.monotonic()
    loop._current_handle = handle
    try:
        handle._run()
    finally:
        loop._current_handle = None
    if (seconds := realtime.monotonic() - began) >= loop.slow_callback_duration:
        owner = getattr(handle._callback, "__self__", None)
        culprit = owner if isinstance(owner, asyncio.Task) else handle
        logging.getLogger("asyncio").warning("Executing %r took %.3f seconds", culprit, seconds)


def report(handle: Any, error: BaseException) -> None:
    """Hands a callback's exception to the loop's handler, as asyncio does."""
    details = {"message": f"Exception in callback {handle!r}", "exception": error, "handle": handle}
    if handle._source_traceback:
        details["source_traceback"] = handle._source_traceback
    handle._loop.call_exception_handler(details)
