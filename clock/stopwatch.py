"""The real time that counts against a limit: not the time for which we were stopped, or queued for a core."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from clock import realtime

LOOK_SECONDS = 0.2
_LONGEST_GAP = 1.5 * LOOK_SECONDS
_SAMPLE_SECONDS = 0.05
_LEAST_SHARE = 0.05  # so that a limit is reached even by work whose CPU time cannot be seen


class Stopwatch:
    """Counts the seconds in which this process and its descendants computed, or waited for anything but a core.

    Read it at least every `LOOK_SECONDS`, from one thread at a time. Nothing tells a process that it was stopped, so
    a longer gap is taken for a stop, and counts only for what was computed in it.
    """

    def __init__(self) -> None:
        self._seconds = 0.0
        self._read_at = self._sampled_at = realtime.monotonic()
        self._cpu_seconds: float | None = None  # not asked for at once, since most stopwatches are soon dropped
        self._computing, self._counting = 0.0, 1.0  # shares of the time up to the last sample

    def read(self) -> float:
        now = realtime.monotonic()
        if (span := now - self._sampled_at) >= _SAMPLE_SECONDS:
            usage = _usage()
            if self._cpu_seconds is not None:
                self._computing = min((usage.cpu_seconds - self._cpu_seconds) / span, 1)
                self._counting = max(self._computing, _LEAST_SHARE) if usage.wants_a_core else 1
            self._cpu_seconds, self._sampled_at = usage.cpu_seconds, now
        gap, self._read_at = now - self._read_at, now
        self._seconds += max(gap * self._computing, min(gap, _LONGEST_GAP) * self._counting)
        return self._seconds


def waits_within(limit: float) -> Iterator[float]:
    """Gives a timeout for each try of a blocking call, until `limit` seconds have counted."""
    stopwatch = Stopwatch()
    while (left := limit - stopwatch.read()) > 0:
        yield min(left, LOOK_SECONDS)


def run_within(limit: float, command: Sequence[str | Path], **options: Any) -> subprocess.CompletedProcess[Any]:
    """Like `subprocess.run` with a timeout. The options are those of `Popen`."""
    with subprocess.Popen(command, **options) as process:
        try:
            for seconds in waits_within(limit):
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=seconds)
                    return subprocess.CompletedProcess(command, process.returncode, output, errors)
            raise subprocess.TimeoutExpired(command, limit)
        finally:
            process.kill()


@contextmanager
def looking(look: Callable[[float], object]) -> Iterator[threading.Thread]:
    """Calls `look` every `LOOK_SECONDS` with the seconds counted, from a thread, which no virtual clock can hurry."""
    stopwatch, done = Stopwatch(), threading.Event()

    def keep_looking() -> None:
        while not done.wait(LOOK_SECONDS):
            look(stopwatch.read())

    thread = threading.Thread(target=keep_looking, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        done.set()
        thread.join()


class _Usage(NamedTuple):
    cpu_seconds: float
    wants_a_core: bool  # whether any thread but the caller's is running or queued


def _usage() -> _Usage:
    """The kernel's own count of queueing is not used, since it is lost with each short-lived process."""
    own = os.times()
    cpu_seconds, wants_a_core = own.user + own.system + own.children_user + own.children_system, False
    engine, caller = str(os.getpid()), str(threading.get_native_id())
    processes = [engine]
    while processes:
        folder = Path("/proc", process := processes.pop())
        with suppress(OSError):  # it has ended, or there is no /proc
            if process != engine:
                cpu_seconds += sum(map(int, _stat(folder)[11:15])) / os.sysconf("SC_CLK_TCK")
            for thread in (folder / "task").iterdir():
                with suppress(OSError):
                    wants_a_core = wants_a_core or (thread.name != caller and _stat(thread)[:1] == [b"R"])
                    processes += (thread / "children").read_text().split()
    return _Usage(cpu_seconds, wants_a_core)


def _stat(folder: Path) -> list[bytes]:
    """The fields after the name, of which the first is the state."""
    return (folder / "stat").read_bytes().rpartition(b") ")[2].split()
