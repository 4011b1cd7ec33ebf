"""Finds TCP data that the kernel has yet to deliver on the sandbox's loopback.

Both ends can sleep while it holds a small write back for 40 ms, or paces a large one. The engine's servers
listen on the same loopback, so their connections are covered too.
"""

import os
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clock.process.build import compiled
from clock.process.tasks import read

_SYN_SENT = 2
_CONNECTED = sum(1 << state for state in (1, _SYN_SENT, 4, 5, 8, 9, 11))  # less listeners and finished connections
_GET_SOCKETS, _DUMP, _ERROR, _DONE, _TCP_INFO = 18, 0x301, 2, 3, 2
_REQUEST = struct.pack("=IHHII3xB48xII", 76, _GET_SOCKETS, _DUMP, 0, 0, 1 << _TCP_INFO - 1, _CONNECTED, 0)
_HEADER = struct.Struct("=IH10x")  # nlmsghdr: length, type
_SOCKET = struct.Struct("=xB2xHH48xII8x")  # inet_diag_msg: state, two ports (byte order is no matter), two queues
_ATTRIBUTE = struct.Struct("=HH")  # rtattr: length, type
_INFO = struct.Struct("=128xQ8xI52xQQ")  # tcp_info: bytes received, not yet sent, sent, sent again


class _End(NamedTuple):
    """One end of a connection. The totals count from its start."""

    state: int
    port: int
    peer_port: int
    unread: int
    unacknowledged: int
    total_written: int
    total_received: int


class Network:
    def __init__(self, init: int) -> None:
        self._folder = f"/proc/{init}/net"
        self._diag = _open_diag(init)
        self._counters = os.open(f"{self._folder}/dev", os.O_RDONLY)
        self._counters_when_empty = b""

    def close(self) -> None:
        os.close(self._counters)
        if self._diag:
            self._diag.close()

    def is_untouched(self) -> bool:
        """Whether no packet has passed since all queues were last found empty. Far cheaper than `in_flight`."""
        return os.pread(self._counters, 4096, 0) == self._counters_when_empty

    def in_flight(self) -> bool:
        counters = os.pread(self._counters, 4096, 0)
        ends = {(end.port, end.peer_port): end for end in self._ends()}
        senders = [end for end in ends.values() if end.unacknowledged or end.state == _SYN_SENT]
        self._counters_when_empty = b"" if senders else counters
        return any(_is_awaited(end, ends.get((end.peer_port, end.port))) for end in senders)

    def _ends(self) -> list[_End]:
        if self._diag:
            try:
                return list(_ask_diag(self._diag))
            except OSError:
                self._diag.close()
                self._diag = None
        return list(_read_tables(self._folder))


def _is_awaited(sender: _End, receiver: _End | None) -> bool:
    """Data that lacks only its acknowledgement has arrived, and a sleeper with unread data wants no more."""
    return receiver is None or (sender.total_written > receiver.total_received and not receiver.unread)


def _open_diag(init: int) -> socket.socket | None:
    helper = compiled("diag", [Path(__file__).with_name("diag.c")])
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if subprocess.run([helper, f"/proc/{init}/ns/net"], stdout=theirs.fileno(), check=False).returncode:
            return None
        diag = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
    diag.set_inheritable(False)
    return diag


def _ask_diag(diag: socket.socket) -> Iterator[_End]:
    diag.send(_REQUEST)
    while True:
        reply, at = diag.recv(65536), 0
        while at < len(reply):
            length, kind = _HEADER.unpack_from(reply, at)
            body = reply[at + _HEADER.size : at + length]
            if kind == _ERROR or (kind == _DONE and any(body[:4])):
                raise OSError("the kernel does not list TCP sockets")
            if kind == _DONE:
                return
            yield _parse_end(body)
            at += length + -length % 4


def _parse_end(body: bytes) -> _End:
    state, port, peer_port, unread, unacknowledged = _SOCKET.unpack_from(body)
    written, received, at = unacknowledged, 0, _SOCKET.size
    while at < len(body):
        length, kind = _ATTRIBUTE.unpack_from(body, at)
        if kind == _TCP_INFO and length >= _ATTRIBUTE.size + _INFO.size:
            received, unsent, sent, sent_again = _INFO.unpack_from(body, at + _ATTRIBUTE.size)
            written = unsent + sent - sent_again
        at += length + -length % 4
    return _End(state, port, peer_port, unread, unacknowledged, written, received)


def _read_tables(folder: str) -> Iterator[_End]:
    """For kernels without socket diagnostics. These have no totals, so every acknowledgement is waited for."""
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for row in read(f"{folder}/{table}").splitlines()[1:]:
                _, local, remote, state, queues, *_ = row.split()
                unacknowledged, unread = (int(queue, 16) for queue in queues.split(b":"))
                if 1 << int(state, 16) & _CONNECTED:
                    ports = int(local[-4:], 16), int(remote[-4:], 16)
                    yield _End(int(state, 16), *ports, unread, unacknowledged, unacknowledged, 0)
