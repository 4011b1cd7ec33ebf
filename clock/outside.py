"""Finds work that a loop waits for but does not run: other threads, other processes and remote peers."""

import os
import platform
import socket
import struct
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

_FUTEX = {"x86_64": "202", "aarch64": "98", "riscv64": "98"}.get(platform.machine())


def threads_at_work(ignored: Collection[threading.Thread]) -> bool:
    """Whether a thread can still wake the loop by itself."""
    others = [thread for thread in threading.enumerate() if thread not in ignored]
    # Twice, since a thread may hand work to one that was already passed, and then park.
    return not all(_is_parked(thread) for thread in others + others)


def _is_parked(thread: threading.Thread) -> bool:
    """A thread that waits on a lock with no timeout is a worker with nothing to do."""
    if type(thread).__module__.startswith("anyio.") and (queue := getattr(thread, "queue", None)):
        return not queue.unfinished_tasks  # its idle wait has a timeout, after which it only retires
    if sys.platform == "linux" and _FUTEX:
        try:
            call = Path(f"/proc/self/task/{thread.native_id}/syscall").read_text().split()
        except OSError:
            pass
        else:
            return call[0] == _FUTEX and call[4] == "0x0"
    return True  # without /proc there is no telling


def peers_outside(watched: Collection[int], owned: Collection[int]) -> bool:
    """Whether a watched descriptor leads out of the loop, whose other descriptors are `owned`."""
    ends = {descriptor: _ends(descriptor) for descriptor in {*watched, *owned}}
    here = set(ends.values())
    return any((pair := ends[descriptor]) is None or pair[::-1] not in here for descriptor in watched)


def _ends(descriptor: int) -> tuple[object, object] | None:
    """A connection's two addresses: an equal pair if nobody outside is awaited, None if that is unknown."""
    try:
        with _borrowed(descriptor) as sock:
            if sock.family == getattr(socket, "AF_UNIX", None):
                return ("", "") if _peer_process(sock) in (0, os.getpid()) else None
            if sock.type != socket.SOCK_STREAM or sock.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                return ("", "")
            return sock.getsockname(), sock.getpeername()
    except OSError:  # a pipe, or a connection still being made
        return None


def _peer_process(sock: socket.socket) -> int:
    if sys.platform != "linux":
        return 0
    return int(struct.unpack("3i", sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    sock = socket.socket(fileno=descriptor)
    try:
        yield sock
    finally:
        sock.detach()
