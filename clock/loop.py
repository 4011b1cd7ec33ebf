"""An asyncio loop whose clock jumps to the next timer when nothing can run."""

import asyncio
import selectors
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context, copy_context
from datetime import UTC, datetime, timedelta
from functools import partial
from heapq import heapify, heappop, heappush
from math import inf, isnan
from typing import Any, Protocol, TypeVar, TypeVarTuple

from clock import outside
from clock.handles import Soon, Timer, report, run_watched
from clock.stopwatch import Stopwatch

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

DEFAULT_START = datetime(2027, 3, 1, tzinfo=UTC)
PATIENCE = 10.0  # real seconds for which the clock stands still for outside work that nobody declared
_RECHECK = 0.001  # a thread that parks or ends sends no event
_TURNS_PER_POLL = 256  # with only the wake-up pipe to watch, a poll on every turn would cost half the speed
_END_SLEEP = getattr(asyncio.futures, "_set_result_unless_cancelled", object())
_LONGEST_BLOCK = 86400.0  # selectors overflow on huge timeouts


class Pacer(Protocol):
    """Takes over the clock while other processes share it."""

    def now(self) -> float:
        """The loop's time, which never goes back."""

    def advance(self, deadline: float) -> float:
        """Called when the loop is idle. May jump, not past `deadline`; returns the real seconds to block for."""


class VirtualLoop(asyncio.SelectorEventLoop):
    """Timers fire in order of time, then of insertion. The clock never jumps past outside work."""

    # asyncio offers no public hook for time, so this class relies on these internals.
    _ready: deque[Any]
    _selector: selectors.BaseSelector
    _transports: Mapping[int, asyncio.BaseTransport]
    _process_events: Callable[[list[tuple[selectors.SelectorKey, int]]], None]
    _check_closed: Callable[[], None]
    _check_thread: Callable[[], None]
    _check_callback: Callable[[object, str], None]
    _stopping: bool
    _debug: bool
    _closed: bool

    def __init__(self, start: datetime = DEFAULT_START, patience: float = PATIENCE) -> None:
        if start.tzinfo is None:
            raise ValueError("the start needs a time zone")
        self._now = 0.0
        self._timers: list[tuple[float, int, Any]] = []
        self._pacer: Pacer | None = None
        # Every sleep calls this, and a partial is called with no Python frame.
        self.create_future = partial(asyncio.Future, loop=self)  # type: ignore[method-assign]
        super().__init__()
        self.start = start.astimezone(UTC)
        self.epoch = start.timestamp()
        self._patience = patience
        self._insertions = 0
        self._cancellations = 0
        self._declared = 0
        self._executor_jobs = 0
        self._children: list[asyncio.SubprocessTransport] = []
        self._stillness: Stopwatch | None = None
        self._older_threads = frozenset(threading.enumerate())
        # The selector's own table, whose length is read with no call into Python.
        self._watched: Mapping[int, selectors.SelectorKey] = self._selector._fd_to_key  # type: ignore[attr-defined]
        self._own_descriptors = frozenset(self._watched)

    def time(self) -> float:
        return self._now if self._pacer is None else self._pacer.now()

    def now(self) -> datetime:
        """The virtual date and time, in UTC."""
        return self.start + timedelta(seconds=self.time())

    def set_debug(self, enabled: bool) -> None:
        super().set_debug(enabled)
        self.get_debug = bool(enabled).__bool__  # type: ignore[method-assign]  # every new future asks, so it is in C

    def follow(self, pacer: Pacer | None) -> None:
        """Hand the clock to `pacer`, or take it back."""
        self._now = self.time()
        self._pacer = pacer

    def disregard(self, thread: threading.Thread) -> None:
        """Let the clock jump whatever `thread` is doing."""
        self._older_threads |= {thread}

    @property
    def input_descriptor(self) -> int:
        """On Linux, a descriptor that is readable whenever the loop has input."""
        return self._selector.fileno()  # type: ignore[attr-defined,no-any-return]

    def has_input(self) -> bool:
        return bool(self._ready or self._selector.select(0))

    @contextmanager
    def outside_work(self) -> Iterator[None]:
        """Forbid jumps for as long as the block takes. Without a pacer, no timer fires inside it."""
        self._declared += 1
        try:
            yield
        finally:
            self._declared -= 1

    # Every sleep passes through the next two, so the calls inside asyncio's versions are written out.

    def call_soon(
        self, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> asyncio.Handle:
        if self._debug or self._closed:
            return super().call_soon(callback, *args, context=context)
        handle: Soon = Soon()
        handle._callback = callback
        handle._args = args
        handle._context = copy_context() if context is None else context
        handle._cancelled = False
        handle._loop = self
        self._ready.append(handle)
        return handle

    def call_later(
        self, delay: float, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> asyncio.TimerHandle:
        when = (self._now if self._pacer is None else self._pacer.now()) + delay
        if self._debug or self._closed or not when < inf:
            return self.call_at(when, callback, *args, context=context)
        timer: Timer = Timer()
        timer._callback = callback
        timer._args = args
        timer._context = copy_context() if context is None else context
        timer._cancelled = False
        timer._loop = self
        timer._when = when
        timer._scheduled = True
        self._insertions += 1
        heappush(self._timers, (when, self._insertions, timer))
        return timer

    def call_at(
        self, when: float, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> asyncio.TimerHandle:
        self._check_closed()
        if when is None:
            raise TypeError("when cannot be None")
        if self._debug:
            self._check_thread()
            self._check_callback(callback, "call_at")
        if isnan(when):  # in the heap it would block every other timer
            when = self.time()
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        if when != inf:
            timer._scheduled = True  # type: ignore[attr-defined]
            self._insertions += 1
            heappush(self._timers, (when, self._insertions, timer))
        return timer

    def close(self) -> None:
        super().close()
        self._timers.clear()

    def run_in_executor(self, executor: Any, func: Callable[..., T], *args: Any) -> asyncio.Future[T]:  # type: ignore[override]
        future = super().run_in_executor(executor, func, *args)
        self._executor_jobs += 1
        future.add_done_callback(self._executor_job_done)
        return future

    def _executor_job_done(self, _future: object) -> None:
        self._executor_jobs -= 1

    async def _make_subprocess_transport(self, *args: Any, **kwargs: Any) -> asyncio.SubprocessTransport:
        child: asyncio.SubprocessTransport = await super()._make_subprocess_transport(*args, **kwargs)  # type: ignore[misc]
        self._children.append(child)
        return child

    def _timer_handle_cancelled(self, _handle: asyncio.TimerHandle) -> None:
        self._cancellations += 1
        if self._cancellations > max(256, len(self._timers) // 2):
            self._timers[:] = [entry for entry in self._timers if not entry[2].cancelled()]
            heapify(self._timers)
            self._cancellations = 0

    def _run_once(self) -> None:
        """Takes turns until the loop is stopped."""
        ready, timers, watched, own = self._ready, self._timers, self._watched, len(self._own_descriptors)
        threads = threading._active  # type: ignore[attr-defined]  # `active_count` takes a lock
        signals = getattr(self, "_signal_handlers", None)  # a signal waits in the wake-up pipe, and no jump may pass it
        turns_to_poll = 0
        waiting: Any
        while True:
            turns_to_poll -= 1
            has_descriptors = len(watched) > own or signals
            if turns_to_poll < 0 or has_descriptors or self._stopping:
                turns_to_poll = _TURNS_PER_POLL
                self._poll(0)
            if not ready and not self._stopping:
                while timers and timers[0][2]._cancelled:
                    heappop(timers)
                deadline = timers[0][0] if timers else inf
                if self._pacer is not None:
                    self._wait_with(self._pacer, deadline)
                elif self._declared or self._executor_jobs or self._children or has_descriptors or len(threads) > 1:
                    self._jump_or_stand_still(deadline)
                elif not timers:
                    self._poll(inf)
                elif deadline > self._now and not ready:  # nothing can be at work outside
                    self._now, self._stillness = deadline, None
            now = self._now if self._pacer is None else self._pacer.now()
            while timers and timers[0][0] <= now:
                handle = heappop(timers)[2]
                handle._scheduled = False
                ready.append(handle)
            turn = len(ready)
            while turn and self._debug:
                turn -= 1
                run_watched(ready.popleft())
            while turn:
                turn -= 1
                handle = ready.popleft()
                if handle._cancelled:
                    continue
                try:  # Handle._run, written out
                    args = handle._args
                    if len(args) == 1:
                        handle._context.run(handle._callback, args[0])
                    elif handle._callback is _END_SLEEP and len(waiting := args[0]._callbacks or ()) == 1:
                        # A shortcut: a sleep's timer serves again as its task's wake-up, in place of `call_soon`.
                        future = args[0]
                        handle._callback, handle._context = waiting[0]
                        handle._args = (future,)
                        # Ctrl-C can cancel the future between any two of these lines.
                        if future.remove_done_callback(handle._callback):
                            ready.append(handle)
                        if not future.done():
                            future.set_result(args[1])
                    else:
                        handle._context.run(handle._callback, *args)
                except (SystemExit, KeyboardInterrupt):
                    raise
                except BaseException as error:
                    report(handle, error)
            handle = args = future = waiting = None  # or they would outlive their turn
            if self._stopping:
                return

    def _poll(self, timeout: float) -> None:
        self._process_events(self._selector.select(min(max(timeout, 0), _LONGEST_BLOCK)))

    def _wait_with(self, pacer: Pacer, deadline: float) -> None:
        timeout = inf if self._declared or self._executor_jobs else pacer.advance(deadline)
        self._poll(min(timeout, deadline - pacer.now()))

    def _jump_or_stand_still(self, deadline: float) -> None:
        if deadline <= self._now:
            return
        if self._declared or deadline == inf:
            self._stillness = None
            self._poll(inf)
        elif self._awaits_outside():
            self._stand_still(deadline)
        else:
            self._stillness = None
            if not self._ready:  # a thread may have left a result just before it parked
                self._now = deadline

    def _stand_still(self, deadline: float) -> None:
        """Past its patience the clock runs at real speed, so a timeout on work that never ends still fires."""
        self._stillness = self._stillness or Stopwatch()
        before = self._stillness.read()
        self._poll(_RECHECK)
        if before >= self._patience:
            self._now = min(deadline, self._now + self._stillness.read() - before)

    def _awaits_outside(self) -> bool:
        if self._children:
            self._children = [child for child in self._children if child.get_returncode() is None]
        if self._executor_jobs or self._children:
            return True
        if threading.active_count() > 1 and outside.threads_at_work(self._older_threads):
            return True
        if len(self._watched) == len(self._own_descriptors):
            return False
        watched = [key.fd for key in self._watched.values() if key.fd not in self._own_descriptors]
        owned = [descriptor for descriptor, transport in self._transports.items() if not transport.is_closing()]
        return outside.peers_outside(watched, owned) or self.has_input()


def running_loop() -> VirtualLoop:
    loop = asyncio.get_running_loop()
    if not isinstance(loop, VirtualLoop):
        raise RuntimeError("this code needs the virtual loop: run it with virtual_run()")
    return loop


def now() -> datetime:
    """The virtual date and time, in UTC."""
    return running_loop().now()


async def sleep_until(moment: datetime) -> None:
    """Return at `moment` exactly, or at once if it has passed."""
    loop = running_loop()
    reached = asyncio.Event()
    timer = loop.call_at((moment.astimezone(UTC) - loop.start).total_seconds(), reached.set)
    try:
        await reached.wait()
    finally:
        timer.cancel()


def virtual_run(coroutine: Coroutine[Any, Any, T], *, start: datetime = DEFAULT_START, patience: float = PATIENCE) -> T:
    """Like `asyncio.run`, on virtual time: `loop.time()` begins at 0, and sleeping costs nothing.

    The clock stands still while a thread, a subprocess or a connection to another process is at work.
    After `patience` real seconds of that, it runs at real speed until the work ends.
    """
    with asyncio.Runner(loop_factory=lambda: VirtualLoop(start, patience)) as runner:
        return runner.run(coroutine)
