"""Plans the run at exact pace that confirms a miss, and tells early whether it can be afforded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from clock.loop import running_loop
from clock.pace import Pace
from clock.stopwatch import looking
from scorers.verdict import Verdict
from simengine._base.errors import RunError
from simengine._hosts.limits import LEAP_REAL_SECONDS
from simengine._run.job import Job, make_job

NEEDS_A_LIVE_MODEL = "it would call a live model again"
_LEAST_EVIDENCE = 2.0  # real seconds, by which two runs may differ for no reason


def at_exact_pace(job: Job) -> Job:
    """Gives the same job with a fresh arm and a fresh world."""
    spec = replace(job.spec, inputs=job.scenario.inputs)
    fresh = make_job(spec, job.host.settings.changed(pace=Pace.EXACT), job.scenario.wanted, job.budget, job.recorded)
    settings = job.settings.changed(pace=Pace.EXACT)  # a sweep's job has another `out` than its host
    kept = replace(fresh, settings=settings, at_last_fork=job.at_last_fork, revisions=job.revisions)
    return replace(kept, asked_pace=job.host.pace)


class Forecast:
    """Ends the second run as soon as it is seen that it would pass the limit on real time.

    The arm's own work comes in bursts, and took no longer than the whole first run. Whatever the second takes beyond
    that is the price of the waits, which is paid evenly over the virtual time.
    """

    def __init__(self, job: Job, first_real_seconds: float, virtual_seconds: float) -> None:
        self._limit = job.limits.real_seconds or LEAP_REAL_SECONDS
        self._first, self._span = first_real_seconds, virtual_seconds
        self.objection = f"it would take over {self._limit:g} real seconds (limits.real_seconds)"

    def passes_limit(self, real_seconds: float, virtual_seconds: float) -> bool:
        for_waits = max(real_seconds - self._first - _LEAST_EVIDENCE, 0)
        to_come = for_waits * max(self._span - virtual_seconds, 0) / max(virtual_seconds, 1)
        return real_seconds + to_come >= self._limit

    @contextmanager
    def watching(self, fail: Callable[[RunError], None]) -> Iterator[None]:
        loop = running_loop()

        def look(real_seconds: float) -> None:
            if self.passes_limit(real_seconds, loop.time()):
                fail(RunError(self.objection))

        with looking(lambda seconds: loop.call_soon_threadsafe(look, seconds)) as thread:
            loop.disregard(thread)
            yield

    def has_ended(self, obstacle: Verdict | None) -> bool:
        """Whether that limit ended the run. A host that was given it holds the run to it too, and may be first."""
        return obstacle is not None and "(limits.real_seconds)" in obstacle.reason
