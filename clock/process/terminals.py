"""Allows for pseudo-terminals, whose bytes a kernel thread carries across while both ends may sleep."""

import os

from clock import realtime
from clock.process.census import Census

_CROSSING = 0.01  # real seconds; nothing shows these bytes, so this is a margin, not a proof


class Terminals:
    def __init__(self, init: int, census: Census) -> None:
        self._census = census
        self._folder = os.open(f"/proc/{init}/root/dev/pts", os.O_RDONLY | os.O_DIRECTORY)
        self._write_calls: list[bytes] = []
        self._written_at = 0.0

    def close(self) -> None:
        os.close(self._folder)

    def exist(self) -> bool:
        return os.listdir(self._folder) != ["ptmx"]  # noqa: PTH208

    def in_flight(self) -> bool:
        if not self.exist():
            return False
        if (write_calls := self._census.write_calls()) != self._write_calls:
            self._write_calls, self._written_at = write_calls, realtime.monotonic()
        return realtime.monotonic() - self._written_at < _CROSSING
