"""Finds bytes in flight on the sandbox's loopback."""

from clock.process.tasks import read


class Network:
    def __init__(self, init: int) -> None:
        self._folder = f"/proc/{init}/net"
        self._counters_when_quiet = b""

    def close(self) -> None:
        pass

    def traffic(self) -> bytes:
        return read(f"{self._folder}/dev")

    def in_flight(self, before: bytes) -> bool:
        counters = self.traffic()
        if counters != before:
            return True
        if counters == self._counters_when_quiet:
            return False
        for row in read(f"{self._folder}/tcp").splitlines()[1:]:
            fields = row.split()
            if fields[5].startswith(b"01") and not fields[4].startswith(b"00000000"):
                return True
        self._counters_when_quiet = counters
        return False
