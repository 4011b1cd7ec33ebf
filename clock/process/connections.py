"""Asks the kernel about the TCP connections in the sandbox."""

import errno
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from clock.process.tasks import read
from simengine._base.cache import compiled

SYN_SENT = 2
_CONNECTED = sum(1 << state for state in (1, SYN_SENT, 4, 5, 8, 9, 11))  # less listeners and finished connections
_GET_SOCKETS, _ONE, _DUMP, _ERROR, _DONE, _TCP_INFO, _LOOPBACK = 18, 0x1, 0x301, 2, 3, 2, 1
_REQUEST = struct.Struct("=IHH8xB2xB4s32sIqI4x")  # nlmsghdr and inet_diag_req
_HEADER = struct.Struct("=IH10x")  # nlmsghdr: length, type
_SOCKET = struct.Struct("=BB2x2s2s16s16s16xII8x")  # inet_diag_msg: family, state, two ports, two addresses, two queues
_ATTRIBUTE = struct.Struct("=HH")  # rtattr: length, type
_INFO = struct.Struct("=128xQ8xI52xQQ")  # tcp_info: bytes received, not yet sent, sent, sent again
_FAILURE = struct.Struct("=i")
_MOST_LOOKUPS = 32  # their answers must fit the socket's buffer, and a full list costs about as much


class End(NamedTuple):
    """One end of a connection. The totals count from its start."""

    state: int
    port: bytes
    peer_port: bytes
    unread: int
    unacknowledged: int
    total_written: int
    total_received: int


class Diagnostics:
    """The kernel's socket diagnostics. A method raises OSError if it has none."""

    def __init__(self, diag: socket.socket) -> None:
        self._diag = diag
        self._lookups: set[bytes] = set()  # requests for both ends of each connection

    def close(self) -> None:
        self._diag.close()

    def all_ends(self) -> list[End]:
        """List every connection. This is slow, since the kernel walks the whole host's table."""
        self._diag.send(_request(_DUMP))
        self._lookups, ends = set(), []
        for kind, body in self._answers():
            if kind == _DONE and not any(body[:4]):
                break
            if kind in (_ERROR, _DONE):
                raise OSError("the kernel does not list TCP sockets")
            ends.append(_parse_end(body))
            family, _, port, peer_port, address, peer, *_ = _SOCKET.unpack_from(body)
            # The other end is asked for by name, because it may not be in the table yet.
            self._lookups.add(_request(_ONE, family, port + peer_port, address + peer))
            self._lookups.add(_request(_ONE, family, peer_port + port, peer + address))
        return ends

    def same_ends(self) -> list[End]:
        """What is left of the connections that were last listed."""
        if len(self._lookups) > _MOST_LOOKUPS:
            return self.all_ends()
        if self._lookups:
            self._diag.send(b"".join(self._lookups))
        ends = []
        for kind, body in islice(self._answers(), len(self._lookups)):
            if kind != _ERROR:
                ends.append(_parse_end(body))
            elif _FAILURE.unpack_from(body)[0] != -errno.ENOENT:
                raise OSError("the kernel does not look up TCP sockets")
        return [end for end in ends if 1 << end.state & _CONNECTED]  # the listener answers for an end that is gone

    def _answers(self) -> Iterator[tuple[int, bytes]]:
        while True:
            reply, at = self._diag.recv(65536), 0
            while at < len(reply):
                length, kind = _HEADER.unpack_from(reply, at)
                yield kind, reply[at + _HEADER.size : at + length]
                at += length + -length % 4


def open_diagnostics(init: int) -> Diagnostics | None:
    helper = compiled("diag", [Path(__file__).with_name("diag.c")])
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if subprocess.run([helper, f"/proc/{init}/ns/net"], stdout=theirs.fileno(), check=False).returncode:
            return None
        diag = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
    diag.set_inheritable(False)
    return Diagnostics(diag)


def ends_in_tables(folder: str) -> Iterator[End]:
    """List connections on a kernel without socket diagnostics. With no totals, every acknowledgement is awaited."""
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for row in read(f"{folder}/{table}").splitlines()[1:]:
                _, local, remote, state, queues, *_ = row.split()
                unacknowledged, unread = (int(queue, 16) for queue in queues.split(b":"))
                if 1 << int(state, 16) & _CONNECTED:
                    yield End(int(state, 16), local[-4:], remote[-4:], unread, unacknowledged, unacknowledged, 0)


def _request(flags: int, family: int = 0, ports: bytes = b"", addresses: bytes = b"") -> bytes:
    info, any_socket = 1 << _TCP_INFO - 1, -1
    return _REQUEST.pack(
        _REQUEST.size, _GET_SOCKETS, flags, family, info, ports, addresses, _LOOPBACK, any_socket, _CONNECTED
    )


def _parse_end(body: bytes) -> End:
    _, state, port, peer_port, _, _, unread, unacknowledged = _SOCKET.unpack_from(body)
    written, received, at = unacknowledged, 0, _SOCKET.size
    while at < len(body):
        length, kind = _ATTRIBUTE.unpack_from(body, at)
        if kind == _TCP_INFO and length >= _ATTRIBUTE.size + _INFO.size:
            received, unsent, sent, sent_again = _INFO.unpack_from(body, at + _ATTRIBUTE.size)
            written = unsent + sent - sent_again
            break
        at += length + -length % 4
    return End(state, port, peer_port, unread, unacknowledged, written, received)
