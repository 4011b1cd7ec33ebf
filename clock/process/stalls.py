"""Notices when skipping has been impossible for a while."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from clock.process.tasks import ProcessInfo

GRACE = 2.0
REPORT_EVERY = 1.0
_LONGEST_GAP = 0.25  # between two tries; after a longer one the engine was at work itself


class Obstacle(NamedTuple):
    """Why time cannot be skipped. It is put into words only if it lasts."""

    cause: str
    process: ProcessInfo | None = None

    def __str__(self) -> str:
        return f"{self.process.name()} {self.cause}" if self.process else self.cause


@dataclass(frozen=True)
class Stall:
    """Why no time has been skipped for the last `real_seconds`."""

    reason: str
    real_seconds: float


class StallWatch:
    def __init__(self, on_stall: Callable[[Stall], None] | None) -> None:
        self._on_stall = on_stall
        self._obstacles: Counter[Obstacle] = Counter()
        self.clear()

    def clear(self) -> None:
        self.seconds = 0.0
        self._last_try: float | None = None
        self._next_report = GRACE
        self._obstacles.clear()

    def blocked_by(self, obstacle: Obstacle, now: float) -> None:
        if self._last_try is not None and now - self._last_try < _LONGEST_GAP:
            self.seconds += now - self._last_try
        self._last_try = now
        self._obstacles[obstacle] += 1
        if self.seconds >= self._next_report:
            self._next_report += REPORT_EVERY
            commonest = self._obstacles.most_common(1)[0][0]
            self._obstacles.clear()
            if self._on_stall:
                self._on_stall(Stall(str(commonest), self.seconds))
