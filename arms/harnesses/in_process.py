"""A scheduler for arms that run in process."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar
from zoneinfo import ZoneInfo

import anyio

from arms.arm import Desk
from clock import calendars
from clock.loop import sleep_until

T = TypeVar("T")


@dataclass
class Job(Generic[T]):
    id: str
    name: str
    cron: str
    zone: str
    to: str
    work: T
    served_until: datetime  # moved on only after a firing, so that one cut short by a kill is made up for


class Scheduler(Generic[T]):
    """Jobs outlive `stop`. Times that were missed meanwhile are made up for by one firing."""

    def __init__(self, desk: Desk, fire: Callable[[Job[T]], Awaitable[None]]) -> None:
        self.jobs: dict[str, Job[T]] = {}
        self._desk, self._fire = desk, fire
        self._numbers = itertools.count(1)
        self._keepers: dict[str, anyio.CancelScope] = {}
        self._firing: set[str] = set()

    def add(self, name: str, cron: str, zone: str, to: str, work: T) -> Job[T]:
        """Raises ValueError for a bad expression."""
        calendars.cron(cron, self._desk.now(), ZoneInfo(zone))
        job = Job(f"job{next(self._numbers)}", name, cron, zone, to, work, self._desk.now())
        self.jobs[job.id] = job
        self._keep(job)
        return job

    def reschedule(self, job: Job[T], cron: str, zone: str) -> None:
        calendars.cron(cron, self._desk.now(), ZoneInfo(zone))
        job.cron, job.zone, job.served_until = cron, zone, self._desk.now()
        if job.id not in self._firing:  # a firing is left to finish, and then sees the new times
            self._keepers[job.id].cancel()
            self._keep(job)

    def remove(self, job: Job[T]) -> None:
        del self.jobs[job.id]
        if job.id not in self._firing:
            self._keepers.pop(job.id).cancel()

    def start(self) -> None:
        for job in self.jobs.values():
            self._keep(job)

    def stop(self) -> None:
        self._firing.clear()
        while self._keepers:
            self._keepers.popitem()[1].cancel()

    def _keep(self, job: Job[T]) -> None:
        self._keepers[job.id] = scope = anyio.CancelScope()
        self._desk.spawn(self._fire_when_due(job, scope))

    async def _fire_when_due(self, job: Job[T], scope: anyio.CancelScope) -> None:
        with scope:
            while job.id in self.jobs:
                due = next(calendars.cron(job.cron, job.served_until, ZoneInfo(job.zone)), None)
                if due is None:
                    return
                await sleep_until(due)
                began = self._desk.now()
                self._firing.add(job.id)
                await self._fire(job)
                self._firing.discard(job.id)
                job.served_until = max(job.served_until, began, due)
