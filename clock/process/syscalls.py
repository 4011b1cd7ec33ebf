"""Tells from /proc/TID/syscall whether a sleeping thread has a timeout running in the kernel."""

import functools
import platform
from collections.abc import Callable, Sequence

from simengine._base.errors import SetupError

_Test = Callable[[Sequence[int]], bool]
_FUTEX_WAITS = {0, 6, 9, 11, 13}  # the other operations use the timeout's place for a count


def _pointer(index: int) -> _Test:
    return lambda arguments: arguments[index] != 0


def _milliseconds(index: int) -> _Test:
    return lambda arguments: not arguments[index] & 0x80000000


def _futex(arguments: Sequence[int]) -> bool:
    return arguments[1] & 0x7F in _FUTEX_WAITS and arguments[3] != 0


# Each call's number on x86-64, its number on the architectures that share one table, and where its timeout is.
_CALLS: dict[str, tuple[int, int | None, _Test]] = {
    "clock_nanosleep": (230, 115, _pointer(2)),
    "epoll_pwait": (281, 22, _milliseconds(3)),
    "epoll_pwait2": (441, 441, _pointer(3)),
    "epoll_wait": (232, None, _milliseconds(3)),
    "futex": (202, 98, _futex),
    "futex_wait": (455, 455, _pointer(4)),
    "futex_waitv": (449, 449, _pointer(3)),
    "io_getevents": (208, 4, _pointer(4)),
    "io_pgetevents": (333, 292, _pointer(4)),
    "mq_timedreceive": (243, 183, _pointer(4)),
    "mq_timedsend": (242, 182, _pointer(4)),
    "nanosleep": (35, 101, _pointer(0)),
    "poll": (7, None, _milliseconds(2)),
    "ppoll": (271, 73, _pointer(2)),
    "pselect": (270, 72, _pointer(4)),
    "select": (23, None, _pointer(4)),
    "semtimedop": (220, 192, _pointer(3)),
    "sigtimedwait": (128, 137, _pointer(2)),
}


@functools.cache
def timed_calls() -> dict[int | None, tuple[str, _Test]]:
    machine = platform.machine()
    if machine not in ("x86_64", "aarch64", "riscv64", "loongarch64"):
        raise SetupError(f"the process clock does not support {machine} machines")
    return {x86 if machine == "x86_64" else shared: (name, test) for name, (x86, shared, test) in _CALLS.items()}


def timed_call(line: bytes) -> str | None:
    """The name of the call that `line` shows, if it has a timeout."""
    words = line.split()
    if len(words) < 7 or (call := timed_calls().get(int(words[0]))) is None:
        return None
    name, has_timeout = call
    return name if has_timeout([int(word, 16) for word in words[1:7]]) else None
