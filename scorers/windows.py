"""Stretches of time, and which of many are open at a moment."""

import bisect
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Window:
    """A stretch of time that includes both its ends."""

    opens: datetime
    closes: datetime

    def covers(self, moment: datetime) -> bool:
        return self.opens <= moment <= self.closes


class Windows:
    """Tells which of many windows are open. They may overlap, and each is known by its position among those given."""

    def __init__(self, windows: Iterable[Window]) -> None:
        self._ranked = sorted(enumerate(windows), key=lambda entry: entry[1].opens)
        closings = [window.closes for _, window in self._ranked]
        self._openings = [window.opens for _, window in self._ranked]
        self._closings = sorted(closings)
        self._last_closing_so_far = list(itertools.accumulate(closings, max))

    def passed(self, moment: datetime) -> tuple[int, int]:
        """How many have opened, and how many have closed. Moments that agree in this have the same ones open."""
        return bisect.bisect_right(self._openings, moment), bisect.bisect_left(self._closings, moment)

    def cover(self, moment: datetime) -> bool:
        opened, closed = self.passed(moment)
        return opened > closed

    def open_at(self, moment: datetime) -> list[int]:
        """The positions of the windows that are open at `moment`, in the order in which they opened."""
        first = bisect.bisect_left(self._last_closing_so_far, moment)
        opened = bisect.bisect_right(self._openings, moment)
        return [position for position, window in self._ranked[first:opened] if window.closes >= moment]
