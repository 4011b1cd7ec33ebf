"""Finds TCP data that the kernel has yet to deliver on the sandbox's loopback.

Both ends can sleep while it holds a small write back for 40 ms, or paces a large one. The engine's servers
listen on the same loopback, so their connections are covered too.
"""

import os

from clock.process.connections import SYN_SENT, End, ends_in_tables, open_diagnostics

_ACTIVE_OPENS = 4  # among the TCP counters; every new connection moves it


class Network:
    def __init__(self, init: int) -> None:
        self._folder = f"/proc/{init}/net"
        self._diagnostics = open_diagnostics(init)
        self._counters = os.open(f"{self._folder}/snmp", os.O_RDONLY)
        self._opens_when_listed = b""

    def close(self) -> None:
        os.close(self._counters)
        if self._diagnostics:
            self._diagnostics.close()

    def in_flight(self) -> bool:
        """Whether data is still on its way. It is read afresh each time, since a held-back write moves no counter."""
        ends = {(end.port, end.peer_port): end for end in self._ends()}
        senders = (end for end in ends.values() if end.unacknowledged or end.state == SYN_SENT)
        return any(_is_awaited(end, ends.get((end.peer_port, end.port))) for end in senders)

    def _ends(self) -> list[End]:
        if self._diagnostics:
            opens = os.pread(self._counters, 8192, 0).rpartition(b"\nTcp: ")[2].split(None, 5)[_ACTIVE_OPENS]
            before, self._opens_when_listed = self._opens_when_listed, opens
            try:
                return self._diagnostics.same_ends() if opens == before else self._diagnostics.all_ends()
            except OSError:
                self._diagnostics.close()
                self._diagnostics = None
        return list(ends_in_tables(self._folder))


def _is_awaited(sender: End, receiver: End | None) -> bool:
    """Data that lacks only its acknowledgement has arrived, and a sleeper with unread data wants no more."""
    return receiver is None or (sender.total_written > receiver.total_received and not receiver.unread)
