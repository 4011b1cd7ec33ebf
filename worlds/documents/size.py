"""Limits on what a whole file comes to. Its parts multiply, so a short file could otherwise take hours to read."""

from simengine._base.errors import UsageError

MAX_TIMES = 200_000
MAX_DRAWN_VALUES = 2_000_000
MAX_STEPS = 5_000_000  # a step reads one value of a row, or compares two stretches of time
STEPS_FOR_A_VALUE = 10  # to work out what is expected on one day


class Total:
    """Counts work before it is done, where that is possible, so that a refusal comes at once."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit, self._what, self._count = limit, what, 0

    def add(self, count: int) -> None:
        self._count += count
        if self._count > self._limit:
            raise TooLarge(f"with this, the whole file is past the limit of {self._limit:,} {self._what}")


class TooLarge(UsageError):
    """Every later part would have this problem too, so the reading stops."""


class Size:
    def __init__(self) -> None:
        self.times = Total(MAX_TIMES, "times at which something is said or looked for; use fewer rules or weeks")
        self.drawn_values = Total(MAX_DRAWN_VALUES, "drawn values; use fewer rows, fields or weeks")
        self.steps = Total(MAX_STEPS, "steps to work out what it expects; use fewer rows, expectations or weeks")
