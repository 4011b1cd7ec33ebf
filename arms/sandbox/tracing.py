"""Follows every process of a sandbox from outside it, with ptrace, and tells an observer what each does with files."""

import ctypes
import errno
import os
import platform
import signal
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from simengine._base.errors import SetupError

# What a process writes to one of these descriptors reaches the observer, even if it is not open.
SHELL_CHANNEL, PYTHON_CHANNEL = 977, 978


class _Calls(NamedTuple):
    """The numbers of one processor's system calls."""

    processor: int
    write: int
    opens: dict[int, tuple[int | None, int, int | None]]  # which arguments are the folder, the path and the flags
    links: tuple[int, ...]
    reads: dict[int, int]  # which argument is the descriptor
    refused: tuple[int, ...]


# With these, a process could reach a file or another's memory unseen: io_uring_setup, openat2 and pidfd_getfd, and by
# each processor's own numbers process_vm_readv, process_vm_writev and seccomp. Programs cope with their absence.
_REFUSED = (425, 437, 438)
_CALLS = {
    "x86_64": _Calls(
        0xC000003E,
        1,
        {2: (None, 0, 1), 85: (None, 0, None), 257: (0, 1, 2)},
        (88, 266),
        {0: 0, 17: 0, 19: 0, 295: 0, 327: 0, 275: 0, 326: 0, 40: 1, 9: 4},
        (*_REFUSED, 310, 311, 317),
    ),
    "aarch64": _Calls(
        0xC00000B7,
        64,
        {56: (0, 1, 2)},
        (36,),
        {63: 0, 67: 0, 65: 0, 69: 0, 286: 0, 76: 0, 285: 0, 71: 1, 222: 4},
        (*_REFUSED, 270, 271, 277),
    ),
}
_CONTINUE, _TO_NEXT_CALL, _EVENT_MESSAGE, _SEIZE, _LISTEN, _CALL_INFO = 7, 24, 0x4201, 0x4206, 0x4208, 0x420E
_OPTIONS = 0x10009F  # mark stops at calls; follow forks, threads, programs and the filter; kill all if we go
_BIRTHS, _EXEC, _FILTER, _STOP = (1, 2, 3), 4, 7, 128
_OWN_TRACEES = 0x60000000  # __WALL and __WNOTHREAD, so that no child of another thread is reaped
_MAX_SAID = 2**20
# The thread was killed meanwhile, or gave an address that the call will refuse too.
_GONE = (errno.ENOENT, errno.ESRCH, errno.EIO, errno.EINVAL)


class Observer(Protocol):
    """The thread that a call is about stands still meanwhile, so its folder in /proc can be read."""

    def born(self, thread: int, parent: int) -> None: ...

    def executed(self, thread: int) -> None: ...

    def opening(self, thread: int, path: str, writes: bool) -> bool:
        """Return whether `opened` is to be called if it succeeds."""

    def opened(self, thread: int, descriptor: int, path: str, writes: bool) -> None: ...

    def linking(self, thread: int) -> None: ...

    def said(self, thread: int, channel: int, text: str) -> None: ...

    def minds_reads(self, thread: int) -> bool:
        """Return whether `reading` is to be called, which stops the thread at every system call."""

    def reading(self, thread: int, descriptor: int) -> None: ...

    def ended(self, thread: int, status: int) -> None: ...

    def lost(self, thread: int) -> None:
        """What it did could not be read."""


def _calls() -> _Calls:
    if calls := _CALLS.get(platform.machine()):
        return calls
    raise SetupError(f"a grader can be watched on {' and '.join(_CALLS)}, and this is {platform.machine()}")


def call_filter() -> bytes:
    """The seccomp program that stops a process at the calls that an observer is told of."""
    calls = _calls()
    load, equals, at_least, give = 0x20, 0x15, 0x35, 0x06
    allow, trace, refuse = 0x7FFF0000, 0x7FF00000, 0x50000 | errno.ENOSYS

    def when(value: int, answer: int, test: int = equals) -> list[tuple[int, int, int, int]]:
        return [(test, 0, 1, value), (give, 0, 0, answer)]

    steps = [(load, 0, 0, 4), (equals, 1, 0, calls.processor), (give, 0, 0, refuse), (load, 0, 0, 0)]
    steps += when(0x40000000, refuse, at_least)  # the same calls under their x32 numbers
    steps += [step for number in (*calls.opens, *calls.links) for step in when(number, trace)]
    steps += [step for number in calls.refused for step in when(number, refuse)]
    steps += [(equals, 1, 0, calls.write), (give, 0, 0, allow), (load, 0, 0, 16)]
    steps += [*when(SHELL_CHANNEL, trace), *when(PYTHON_CHANNEL, trace), (give, 0, 0, allow)]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


class Tracer:
    """Only the thread that made it may use it. If that thread ends, so does every process that it follows."""

    def __init__(self, first: int, observer: Observer) -> None:
        self._observer, self._calls = observer, _calls()
        self._ptrace = ctypes.CDLL(None, use_errno=True).ptrace
        self._ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
        self._answer = ctypes.create_string_buffer(88)
        self._known = {first}
        self._early: set[int] = set()  # those that stopped before their parent told of them
        self._opening: dict[int, tuple[str, bool]] = {}
        if self._ptrace(_SEIZE, first, None, _OPTIONS):
            cause = os.strerror(ctypes.get_errno())
            raise SetupError(f"the grader cannot be watched ({cause}); kernel.yama.ptrace_scope must be at most 1")

    def follow(self) -> None:
        """Return when no process is left."""
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, _OWN_TRACEES)
                if os.WIFSTOPPED(status):
                    self._stopped(thread, os.WSTOPSIG(status), status >> 16)
                elif thread in self._known:
                    self._known.remove(thread)
                    self._opening.pop(thread, None)
                    self._observer.ended(thread, os.waitstatus_to_exitcode(status))

    def _stopped(self, thread: int, number: int, event: int) -> None:
        if thread not in self._known:
            self._early.add(thread)
            return
        if event == _STOP and number != signal.SIGTRAP:  # by job control, so it stays stopped
            self._ptrace(_LISTEN, thread, None, None)
            return
        is_at_a_call = event == _FILTER or number == signal.SIGTRAP | 0x80
        try:
            if is_at_a_call:
                self._at_a_call(thread)
            elif event == _EXEC:
                self._observer.executed(thread)
            elif event in _BIRTHS and not self._ptrace(_EVENT_MESSAGE, thread, None, self._answer):
                self._born(struct.unpack_from("L", self._answer)[0], thread)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", errno.EINVAL) not in _GONE:
                self._observer.lost(thread)
        self._resume(thread, 0 if event or is_at_a_call else number)

    def _born(self, thread: int, parent: int) -> None:
        self._known.add(thread)
        self._observer.born(thread, parent)
        if thread in self._early:
            self._early.remove(thread)
            self._resume(thread, 0)

    def _resume(self, thread: int, number: int) -> None:
        steps = thread in self._opening or self._observer.minds_reads(thread)
        self._ptrace(_TO_NEXT_CALL if steps else _CONTINUE, thread, None, number)

    def _at_a_call(self, thread: int) -> None:
        if self._ptrace(_CALL_INFO, thread, len(self._answer), self._answer) < 0:
            return
        stage, number, *arguments = struct.unpack_from("B23xq6Q", self._answer)
        calls, observer = self._calls, self._observer
        if stage == 1:  # it enters any call
            if number in calls.reads:
                observer.reading(thread, ctypes.c_int(arguments[calls.reads[number]]).value)
        elif stage == 2:  # it leaves one, and the number is the result
            if (opening := self._opening.pop(thread, None)) and number >= 0:
                observer.opened(thread, number, *opening)
        elif number in calls.opens:
            folder, name, flags = (None if index is None else arguments[index] for index in calls.opens[number])
            writes = flags is None or bool(flags & (os.O_ACCMODE | os.O_TRUNC))
            self._opening[thread] = "", writes  # so that a path that we fail to read does not hide the file
            path = _path(thread, folder, name or 0)
            self._opening[thread] = path, writes
            if not observer.opening(thread, path, writes):
                del self._opening[thread]
        elif number in calls.links:
            observer.linking(thread)
        elif number == calls.write:
            text = _memory(thread, arguments[1], min(arguments[2], _MAX_SAID))
            observer.said(thread, arguments[0], text.decode(errors="replace"))


def _path(thread: int, folder: int | None, address: int) -> str:
    """The path as the thread names it, made absolute. Its links are not followed."""
    name = os.fsdecode(_memory(thread, address, 4096).partition(b"\0")[0])
    if not name.startswith("/"):
        descriptor = -1 if folder is None else ctypes.c_int(folder).value
        name = f"{Path(f'/proc/{thread}', 'cwd' if descriptor < 0 else f'fd/{descriptor}').readlink()}/{name}"
    return name


def _memory(thread: int, address: int, size: int) -> bytes:
    file = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.pread(file, size, address)
    finally:
        os.close(file)
