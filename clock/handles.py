"""asyncio's handles, made and cancelled with less work. In debug mode the loop uses asyncio's own."""

import asyncio
from contextvars import Context
from typing import Any


class Soon(asyncio.Handle):
    """The loop fills in its fields, since a call to `__init__` costs as much as the rest of a wake-up."""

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


def report(handle: Any, error: BaseException) -> None:
    """Hands a callback's exception to the loop's handler, as asyncio does."""
    details = {"message": f"Exception in callback {handle!r}", "exception": error, "handle": handle}
    if handle._source_traceback:
        details["source_traceback"] = handle._source_traceback
    handle._loop.call_exception_handler(details)
