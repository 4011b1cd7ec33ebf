"""The history of jumps, by which the shim turns the kernel's file stamps into virtual time."""

import os

from clock import realtime
from clock.process.page import ERAS, SECOND, Page

_TICK_PAUSE = 0.0002


class Stamps:
    """Reads the clock that stamps files: since Linux 6.13 fine on demand, and before that in ticks of 1 to 10 ms."""

    def __init__(self) -> None:
        self._probe = os.memfd_create("stamp", os.MFD_CLOEXEC)

    def close(self) -> None:
        os.close(self._probe)

    def next(self) -> int:
        """A stamp that no earlier file exceeds, and that no later file falls below."""
        os.utime(self._probe)
        return os.fstat(self._probe).st_mtime_ns


class History:
    """An era is the real time between two jumps, with the offset that held during it."""

    def __init__(self, page: Page, stamps: Stamps, capacity: int = ERAS) -> None:
        self._page, self._stamps, self._capacity = page, stamps, capacity
        self._eras: list[tuple[int, int]] = []
        self.is_fine = len({stamps.next() for _ in range(8)}) == 8

    def boundary(self, *, patient: bool) -> int:
        """A stamp that parts the files written so far from all later ones.

        A coarse clock has none until its next tick. Unless `patient`, the files of this tick count as later.
        """
        first = self._stamps.next()
        while (stamp := self._stamps.next()) == first and patient:
            realtime.sleep(_TICK_PAUSE)
        return stamp

    def begin_era(self, since: int, offset: int) -> None:
        if self._eras and since <= self._eras[-1][0]:
            since = self._eras.pop()[0]
        if len(self._eras) == self._capacity:
            self._thin()
        self._page.set_last_era(len(self._eras), since, offset)
        self._eras.append((since, offset))

    def _thin(self) -> None:
        """Merge old eras into those before them. A time that a program has already read stays the same."""
        eras = [(since, offset, self._page.era_was_seen(index)) for index, (since, offset) in enumerate(self._eras)]
        quarter = self._capacity // 4
        old, recent = eras[:-quarter], eras[-quarter:]
        pinned = set([index for index, (_, _, seen) in enumerate(old) if seen][-quarter:])
        grain = max(SECOND, (old[-1][1] - old[0][1]) // quarter)
        kept = [old[0]]
        for index, era in enumerate(old[1:], 1):
            if index in pinned or era[1] - kept[-1][1] >= grain:
                kept.append(era)
        kept += recent
        self._page.replace_eras(kept)
        self._eras = [(since, offset) for since, offset, _ in kept]
