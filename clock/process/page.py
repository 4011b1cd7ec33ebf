"""The memory shared with the shim, laid out as in shim/page.h. The arm can write anything to it."""

import fcntl
import mmap
import os
from array import array
from typing import NamedTuple

SECOND = 10**9
NEVER = 2**63 - 1
NAME = "virtual-clock"
SLOTS = 16384
ERAS = 65536
LEDGER_WORDS = 4300000

_SKIPPED, _WALL_SHIFT, _BIRTHS, _SLOTS_USED, _HISTORY, _SOCKET_TIMEOUTS, _FIRST_SLOT = range(7)
_FIRST_ERA = _FIRST_SLOT + 3 * SLOTS
_WORDS = _FIRST_ERA + 2 * 3 * ERAS + LEDGER_WORDS


class Wait(NamedTuple):
    """A timed wait that a thread has published. Its id is the one seen inside the sandbox."""

    slot: int
    thread: int
    deadline: int
    length: int


class Page:
    def __init__(self) -> None:
        self.fd = os.memfd_create(NAME, os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        os.ftruncate(self.fd, 8 * _WORDS)
        # Touching a page that the arm had truncated would kill the engine with SIGBUS.
        fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL)
        self._memory = mmap.mmap(self.fd, 0)
        self._words = memoryview(self._memory).cast("q")
        self._table = 0

    def close(self) -> None:
        self._words.release()
        self._memory.close()
        os.close(self.fd)

    def set_time(self, skipped: int, wall_shift: int) -> None:
        self._words[_WALL_SHIFT] = wall_shift
        self._words[_SKIPPED] = skipped

    @property
    def births(self) -> int:
        return self._words[_BIRTHS]

    def waits(self) -> list[Wait]:
        words = iter(self._slot_words())
        slots = enumerate(zip(words, words, words, strict=True))
        return [Wait(slot, thread, deadline, length) for slot, (thread, deadline, length) in slots if thread]

    def waiting_past(self, moment: int) -> set[int]:
        """The threads whose waits end later."""
        words = self._slot_words()
        return {thread for thread, deadline in zip(words[::3], words[1::3], strict=True) if deadline > moment}

    def vacate(self, slot: int) -> None:
        self._words[_FIRST_SLOT + 3 * slot + 1] = 0
        self._words[_FIRST_SLOT + 3 * slot] = 0

    def set_last_era(self, index: int, since: int, offset: int) -> None:
        at = self._era(index)
        self._words[at], self._words[at + 1], self._words[at + 2] = since, offset, 0
        self._words[_HISTORY] = 2 * (index + 1) + self._table

    def era_was_seen(self, index: int) -> bool:
        return bool(self._words[self._era(index) + 2])

    def replace_eras(self, eras: list[tuple[int, int, bool]]) -> None:
        """Fill the spare table and then switch to it, so that no reader finds half of each."""
        self._table ^= 1
        self._words[self._era(0) : self._era(len(eras))] = array("q", [word for era in eras for word in era])
        self._words[_HISTORY] = 2 * len(eras) + self._table

    def _slot_words(self) -> list[int]:
        used = min(max(self._words[_SLOTS_USED], 0), SLOTS)
        return self._words[_FIRST_SLOT : _FIRST_SLOT + 3 * used].tolist()

    def _era(self, index: int) -> int:
        return _FIRST_ERA + 3 * (self._table * ERAS + index)
