"""The conductor, which is written in C, as Python sees it. The structures mirror conductor/conductor.h."""

import ctypes
import fcntl
import functools
import os
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_char_p, c_int64, c_void_p
from enum import IntEnum
from pathlib import Path

from simengine._base.cache import compiled
from simengine._base.errors import RunError

SECOND = 10**9
NEVER = 2**63 - 1
PAGE_NAME = "virtual-clock"
FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
ERAS = 524288
STAMP_GRAIN = 1  # file stamps are taken as fine as the kernel gives them

Cause = IntEnum("Cause", "AT_REST INPUT RELIST INSPECT STOPPED UNSEEN_WAIT BUSY DISK TCP TERMINAL WAKING", start=0)


def _words(names: str) -> list[tuple[str, type[c_int64]]]:
    return [(name, c_int64) for name in names.split()]


class ProcessRecord(ctypes.Structure):
    _fields_ = _words("""
        pid threads io_fd is_harness is_exact program running wakes cpu_at_rest cpu_before write_calls is_halted
    """)


class ThreadRecord(ctypes.Structure):
    _fields_ = _words("""
        process tid inner_tid start_time stat_fd call_fd state is_opaque timed_call
        slot deadline length woken_for nudged_for spell wakes ran queued
    """)


class Plan(ctypes.Structure):
    _fields_ = _words("until passable in_steps due once")


class Shared(ctypes.Structure):
    _fields_ = [
        *_words("""
            origin longest_poll is_vouched_for last_moment last_work last_burst jumps stretched_waits
            earliest earliest_long sandbox_cpu blocked_since culprit is_held is_asleep
        """),
        ("call", c_char_p),
    ]


@functools.cache
def _library() -> ctypes.CDLL:
    here = Path(__file__).parent
    sources = [*sorted(here.glob("conductor/*.[ch]")), here / "shim/page.h"]
    library = ctypes.CDLL(str(compiled("conductor.so", sources, FLAGS)))
    for name, result, arguments in (
        ("open", ctypes.c_int, [c_void_p, *[c_int64] * 6]),
        ("close", None, [c_void_p]),
        ("watch", None, [c_void_p, *[c_int64] * 6]),
        ("list", None, [c_void_p, c_void_p, c_int64, c_void_p, c_int64]),
        ("run", ctypes.c_int, [c_void_p, c_void_p, c_int64]),
        ("halt", c_int64, [c_void_p]),
        ("resume", None, [c_void_p, c_int64]),
        ("now", c_int64, [c_void_p]),
        ("running_time", c_int64, [c_void_p]),
        ("has_blurred", c_int64, [c_void_p]),
    ):
        function = getattr(library, f"conductor_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Conductor:
    """Owns the page and the time. Virtual Unix time starts at `epoch`, and `input_fd` is the loop's selector."""

    def __init__(self, epoch: int, input_fd: int) -> None:
        self._library = library = _library()
        self._lists: object = None
        with ExitStack() as stack:
            self.page_fd = os.memfd_create(PAGE_NAME, os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
            stack.callback(os.close, self.page_fd)
            os.ftruncate(self.page_fd, c_int64.in_dll(library, "page_size").value)
            # Touching a page that the arm had truncated would kill the engine with SIGBUS.
            fcntl.fcntl(self.page_fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL)
            probe = os.memfd_create("stamp", os.MFD_CLOEXEC)
            stack.callback(os.close, probe)
            # The memory is Python's, so that a thread which asks the time late finds it still there.
            self._state = (c_int64 * (c_int64.in_dll(library, "conductor_size").value // 8))()
            if library.conductor_open(self._state, self.page_fd, input_fd, probe, epoch, STAMP_GRAIN, ERAS):
                raise RunError("the process clock could not start, for want of memory or threads")
            stack.callback(library.conductor_close, self._state)
            self.close = stack.pop_all().close
        self.shared = Shared.from_buffer(self._state)
        self.now: functools.partial[int] = functools.partial(library.conductor_now, self._state)
        self.running_time: functools.partial[int] = functools.partial(library.conductor_running_time, self._state)

    def has_blurred(self) -> bool:
        """Whether a program was given a file's time that the history no longer has. Ask before `close`."""
        return bool(self._library.conductor_has_blurred(self._state))

    def watch(self, init: int, *descriptors: int) -> None:
        self._library.conductor_watch(self._state, init, *descriptors)

    def follow(self, processes: Sequence[ProcessRecord], threads: Sequence[ThreadRecord]) -> None:
        """Their descriptors must stay open until the next call."""
        lists = [(c_void_p * len(records))(*map(ctypes.addressof, records)) for records in (processes, threads)]
        self._library.conductor_list(self._state, lists[0], len(processes), lists[1], len(threads))
        self._lists = (lists, processes, threads)

    def find_rest(self, until: int) -> Cause:
        """Wait a moment, and not past `until`, for the sandbox to sleep."""
        return Cause(self._library.conductor_run(self._state, None, until))

    def run(self, plan: Plan) -> Cause:
        """Jump from the rest just found, for a few real milliseconds or until something needs Python."""
        return Cause(self._library.conductor_run(self._state, ctypes.byref(plan), 0))

    def halt(self) -> bool:
        """Tell each listed thread to stop. True if all had done so already."""
        return not self._library.conductor_halt(self._state)

    def resume(self, slept: int) -> None:
        """Move the wall clock and the boot clock on, and let the threads that were halted go."""
        self._library.conductor_resume(self._state, slept)
