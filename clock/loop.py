"""An asyncio loop whose clock jumps to the next timer when nothing can run."""

import asyncio
import heapq
import itertools
import math
import selectors
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeVar

from clock import outside, realtime

T = TypeVar("T")

DEFAULT_START = datetime(2027, 3, 1, tzinfo=UTC)
PATIENCE = 10.0  # real seconds for which the clock stands still for outside work that nobody declared
_RECHECK = 0.001  # a thread that parks or ends sends no event
_TURNS_PER_POLL = 64  # with only the wake-up pipe to watch, a poll on every turn would cost half the speed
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
    _ready: deque[asyncio.Handle]
    _selector: selectors.BaseSelector
    _transports: Mapping[int, asyncio.BaseTransport]
    _process_events: Callable[[list[tuple[selectors.SelectorKey, int]]], None]
    _check_closed: Callable[[], None]
    _stopping: bool

    def __init__(self, start: datetime = DEFAULT_START, patience: float = PATIENCE) -> None:
        if start.tzinfo is None:
            raise ValueError("the start needs a time zone")
        self._now = 0.0
        self._pacer: Pacer | None = None
        super().__init__()
        self.start = start.astimezone(UTC)
        self.epoch = start.timestamp()
        self._patience = patience
        self._timers: list[tuple[float, int, asyncio.TimerHandle]] = []
        self._insertions = itertools.count()
        self._cancellations = 0
        self._turns_to_poll = 0
        self._declared = 0
        self._executor_jobs = 0
        self._children: list[asyncio.SubprocessTransport] = []
        self._still_since: float | None = None
        self._older_threads = frozenset(threading.enumerate())
        self._watched = self._selector.get_map()
        self._own_descriptors = frozenset(self._watched)

    def time(self) -> float:
        return self._now if self._pacer is None else self._pacer.now()

    def now(self) -> datetime:
        """The virtual date and time, in UTC."""
        return self.start + timedelta(seconds=self.time())

    def follow(self, pacer: Pacer | None) -> None:
        """Hand the clock to `pacer`, or take it back."""
        self._now = self.time()
        self._pacer = pacer

    def disregard(self, thread: threading.Thread) -> None:
        """Let the clock jump whatever `thread` is doing."""
        self._older_threads |= {thread}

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

    def call_at(
        self, when: float, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.TimerHandle:
        self._check_closed()
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        if when != math.inf:
            heapq.heappush(self._timers, (when, next(self._insertions), timer))
        return timer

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
            heapq.heapify(self._timers)
            self._cancellations = 0

    def _run_once(self) -> None:
        ready, timers = self._ready, self._timers
        self._turns_to_poll -= 1
        if self._turns_to_poll < 0 or self._stopping or len(self._watched) > len(self._own_descriptors):
            self._poll(0)
        if not ready and not self._stopping:
            while timers and timers[0][2].cancelled():
                heapq.heappop(timers)
            deadline = timers[0][0] if timers else math.inf
            if self._pacer is None:
                self._jump_or_stand_still(deadline)
            else:
                self._wait_with(self._pacer, deadline)
        now = self.time()
        while timers and timers[0][0] <= now:
            ready.append(heapq.heappop(timers)[2])
        for _ in range(len(ready)):
            handle = ready.popleft()
            if not handle.cancelled():
                handle._run()

    def _poll(self, timeout: float) -> None:
        self._turns_to_poll = _TURNS_PER_POLL
        self._process_events(self._selector.select(min(max(timeout, 0), _LONGEST_BLOCK)))

    def _wait_with(self, pacer: Pacer, deadline: float) -> None:
        timeout = math.inf if self._declared or self._executor_jobs else pacer.advance(deadline)
        self._poll(min(timeout, deadline - pacer.now()))

    def _jump_or_stand_still(self, deadline: float) -> None:
        if deadline <= self._now:
            return
        if self._declared or deadline == math.inf:
            self._still_since = None
            self._poll(math.inf)
        elif self._awaits_outside():
            self._stand_still(deadline)
        else:
            self._still_since = None
            if not self._ready:  # a thread may have left a result just before it parked
                self._now = deadline

    def _stand_still(self, deadline: float) -> None:
        """Past its patience the clock runs at real speed, so a timeout on work that never ends still fires."""
        before = realtime.monotonic()
        if self._still_since is None:
            self._still_since = before
        self._poll(_RECHECK)
        if before - self._still_since >= self._patience:
            self._now = min(deadline, self._now + realtime.monotonic() - before)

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
