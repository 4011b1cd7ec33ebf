"""Forecasts what an arm's idle wake-ups will cost in the whole run: in CPU time, so that load decides nothing."""

from clock.process.native import NEVER, SECOND, Shared

SLOW_SECONDS = 20  # beyond this an arm's due times are used
_SAMPLE_SECONDS, _SAMPLE_SPAN = 2, 3600 * SECOND  # a run's first minutes are no fair sample


class IdleCost:
    is_slow = False  # once so it stays so, or the leaps that it allows would undo it

    def __init__(self, shared: Shared, end: int) -> None:
        self._shared, self._end = shared, end
        self._engine_cpu, self._last_rest = 0, ((0, 0), 0)
        self._seconds = 0.0

    def add_engine_time(self, cpu_time: int) -> None:
        self._engine_cpu += cpu_time

    def update(self, now: int, *, counts: bool) -> None:
        """Call it at each rest. What was spent since the last is left out if there was work, or unless it `counts`."""
        shared, (signs, cpu_time) = self._shared, self._last_rest
        self._last_rest = (shared.last_work, shared.last_burst), shared.sandbox_cpu + self._engine_cpu
        if counts and signs == self._last_rest[0]:
            self._seconds += (self._last_rest[1] - cpu_time) / SECOND
        span = now - shared.origin
        if self._end != NEVER and self._seconds > _SAMPLE_SECONDS * (5 if span < _SAMPLE_SPAN else 1):
            self.is_slow |= self._seconds * (self._end - shared.origin) / span > SLOW_SECONDS
