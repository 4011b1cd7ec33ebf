"""One process or thread of the sandbox, as /proc shows it. A method raises OSError once its task is gone."""

import ctypes
import os
import shlex
import signal
import time
from contextlib import suppress

from clock.process import page
from clock.process.syscalls import timed_call

_libc = ctypes.CDLL(None)
_THREADS, _START_TIME = 17, 19  # fields of a stat line, counted from the state


def read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(fd, 65536), b""))
    finally:
        os.close(fd)


def namespace_ids(folder: str) -> list[int]:
    """A task's id in each process namespace, from the engine's inwards."""
    status = read(f"{folder}/status")
    ids = [int(word) for word in status.partition(b"\nNSpid:")[2].partition(b"\n")[0].split()]
    if not ids or 0 in ids:
        raise ProcessLookupError(folder)
    return ids


class ProcessInfo:
    def __init__(self, pid: int, depth: int) -> None:
        self.pid = pid
        self.inner_pid = namespace_ids(f"/proc/{pid}")[depth]
        self.threads: dict[int, Thread] = {}
        self.trusted = False  # the sandbox's own, or started by the engine
        self.recognised = False  # by the arm's guide
        self.first_seen: int | None = None
        self.wakes = 0
        self.shimmed = True
        self.cpu_when_inspected = -1
        self._program: tuple[int, int] | None = None
        self._cpu_clock = ~pid << 3 | 2  # what clock_getcpuclockid(3) computes

    def cpu_time(self) -> int:
        return time.clock_gettime_ns(self._cpu_clock)

    def command(self) -> list[str]:
        """The process's command line, which is empty for a zombie."""
        with suppress(OSError):
            if words := read(f"/proc/{self.pid}/cmdline").rstrip(b"\0"):
                return os.fsdecode(words).split("\0")
        return []

    def name(self) -> str:
        text = "".join(letter if letter.isprintable() else " " for letter in shlex.join(self.command())[:200])
        return f"`{text[:77]}...`" if len(text) > 80 else f"`{text}`" if text else f"process {self.inner_pid}"

    def write_calls(self) -> bytes:
        with suppress(OSError):
            return read(f"/proc/{self.pid}/io").partition(b"syscw:")[2].partition(b"\n")[0]
        return b""

    def inspect(self) -> None:
        """Find out whether the shim is loaded. Call it while the process sleeps, when loading is over."""
        try:
            status = os.stat(f"/proc/{self.pid}/exe")  # noqa: PTH116 - on the hot path
            if (program := (status.st_dev, status.st_ino)) != self._program or not self.shimmed:
                self.shimmed = f"/memfd:{page.NAME}".encode() in read(f"/proc/{self.pid}/maps")
                self._program = program
        except OSError:  # a zombie, or closed to us
            self.shimmed = True


class Thread:
    def __init__(self, process: ProcessInfo, tid: int, depth: int, *, keep_open: bool) -> None:
        self.process, self.tid = process, tid
        self.folder = f"/proc/{process.pid}/task/{tid}"
        self.inner_tid = namespace_ids(self.folder)[depth]
        self.state = ""
        self.timed_call: str | None = None
        self.opaque = False  # the kernel will not say which call it is in
        self._call = b""
        self._stat_fd: int | None = None
        self._call_fd: int | None = None
        self._start_time = self._stat_fields()[_START_TIME]
        if keep_open:
            self._stat_fd = os.open(f"{self.folder}/stat", os.O_RDONLY)
            with suppress(OSError):
                self._call_fd = os.open(f"{self.folder}/syscall", os.O_RDONLY)

    @property
    def kept_open(self) -> bool:
        return self._stat_fd is not None

    def close(self) -> None:
        for fd in (self._stat_fd, self._call_fd):
            if fd is not None:
                os.close(fd)
        self._stat_fd = self._call_fd = None

    def seems_asleep(self) -> bool:
        stat = self._read(self._stat_fd, "stat")
        self.state = state = chr(stat[stat.rindex(b")") + 2])
        return state in "SZTt"

    def is_asleep(self) -> bool:
        """Each file alone can mislead: the state is S just before a sleep, and the call shows just after one."""
        if not self.seems_asleep():
            return False
        try:
            call = self._read(self._call_fd, "syscall")
        except PermissionError:
            call = b""
        if call.startswith(b"running"):
            self.state = "R"
            return False
        if call != self._call:
            self._call, self.timed_call = call, timed_call(call)
        self.opaque = not call
        return True

    def siblings(self) -> int:
        """How many threads its process has now."""
        return int(self._stat_fields()[_THREADS])

    def exists(self) -> bool:
        """Whether the thread is still there. It is not if another has taken its id."""
        try:
            start_time = self._stat_fields()[_START_TIME]
        except OSError:
            return False
        return self.kept_open or start_time == self._start_time  # an open file never follows a reused id

    def wake(self) -> None:
        if self.exists():
            _libc.tgkill(self.process.pid, self.tid, signal.SIGRTMAX - 3)

    def _stat_fields(self) -> list[bytes]:
        return self._read(self._stat_fd, "stat").rpartition(b")")[2].split(None, _START_TIME + 1)

    def _read(self, fd: int | None, name: str) -> bytes:
        return read(f"{self.folder}/{name}") if fd is None else os.pread(fd, 512, 0)
