"""The pool that is a Dask cluster, and the function that its workers run for each unit."""

import secrets
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import distributed

from arms.user_code import one_line
from clock import realtime
from simengine._base.errors import RunError, SetupError
from simengine._base.progress import Progress
from simengine._records.results import RunResult
from simengine._sweep.pools import SweepBudget
from simengine._sweep.remote_task import RUNS, RemoteTask, pack, remote_task, unpack
from simengine._sweep.spending import Spent, added
from simengine._sweep.units import Unit
from simengine._sweep.worker import Ended, Worker

dask: Any = distributed  # most of its functions have no types
_POLL_SECONDS, _KEEP_WARM_SECONDS = 0.2, 5.0
_idle: dict[object, Worker] = {}  # each operation on it is atomic


class Returned(NamedTuple):
    ended: Ended
    run: tuple[str, bytes] | None  # the folder's name and contents
    warnings: list[str]


class _SchedulerAccount:
    """Each attempt keeps its own sum on the scheduler, so that no two write to one place."""

    def __init__(self, sweep: str, key: str) -> None:
        self._client, self._own = dask.get_client(), Spent()
        self._sweep, self._attempt = sweep, f"{key} {secrets.token_hex(8)}"

    def charge(self, spent: Spent) -> None:
        self._own = added([self._own, spent])
        self._client.set_metadata([self._sweep, self._attempt], list(self._own))

    def total(self) -> Spent:
        return added(Spent(*each) for each in self._client.get_metadata([self._sweep]).values())


def play(sweep: str, key: str, task: RemoteTask, max_tokens: int | None, max_cost: float | None) -> Returned:
    host = dask.get_worker()
    tracked = host.state.tasks[host.get_current_task()]
    account, worker, ended = _SchedulerAccount(sweep, key), _take_worker(), None
    warnings: list[str] = []
    with tempfile.TemporaryDirectory(dir=host.local_directory) as scratch:
        try:
            worker.start((task, Path(scratch)), max_tokens, max_cost)
            while not ended:
                if tracked.state == "cancelled":  # the sweep is gone, and Dask cannot stop a thread
                    return Returned(Ended("the sweep was stopped"), None, warnings)
                if worker.connection.poll(_POLL_SECONDS):
                    ended = worker.attend(account, warnings.append)
        finally:
            _keep_warm(worker) if ended and worker.usable else worker.close()
        run = next(Path(scratch, RUNS).glob("[!.]*"), None)
        try:
            return Returned(ended, (run.name, pack(run)) if run else None, warnings)
        except RunError as error:
            return Returned(Ended(str(error)), None, warnings)


def _take_worker() -> Worker:
    try:
        return _idle.popitem()[1]
    except KeyError:
        return Worker.spawned(RemoteTask.__module__)


def _keep_warm(worker: Worker) -> None:
    def retire() -> None:
        if _idle.pop(timer, None):
            worker.close()

    timer = threading.Timer(_KEEP_WARM_SECONDS, retire)
    timer.daemon = True
    _idle[timer] = worker
    timer.start()


_CONNECT_SECONDS, _RECOUNT_SECONDS = 10, 1.0
_EARLIER = "earlier"  # what the folder had spent before this command


class ClusterPool:
    def __init__(self, address: str, jobs: int | None, budget: SweepBudget, progress: Progress) -> None:
        self._jobs, self._budget, self._progress = jobs, budget, progress
        try:
            self._client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SetupError(f"cannot reach a Dask scheduler at {address[:100]}: {one_line(error)}") from None
        self._name = f"simengine-{secrets.token_hex(8)}"
        self._client.set_metadata([self._name, _EARLIER], list(budget.spent))
        self._booked = {_EARLIER: budget.spent}
        self._futures: dict[str, Any] = {}
        self._done: SimpleQueue[str] = SimpleQueue()
        self._threads = -1
        self._recount()

    def capacity(self) -> int:
        return max(1, min(self._threads, self._jobs or self._threads))

    def start(self, unit: Unit, controls: Sequence[RunResult]) -> None:
        key, task, budget = unit.key, replace(remote_task(unit), controls=controls), self._budget
        self._futures[key] = future = self._client.submit(
            play, self._name, key, task, budget.max_tokens, budget.max_cost, key=f"{self._name}-{key}"
        )
        future.add_done_callback(lambda _: self._done.put(key))

    def collect(self, seconds: float) -> dict[str, Ended]:
        ended = {}
        with suppress(Empty):
            key = self._done.get(timeout=seconds)
            ended[key] = self._receive(key, self._futures.pop(key))
        try:
            if self._client.status != "running":
                raise ConnectionError
            self._book_spending()
            if realtime.monotonic() - self._counted > _RECOUNT_SECONDS:
                self._recount()
        except OSError:
            raise SetupError("lost the Dask scheduler; the same command resumes the sweep") from None
        return ended

    def close(self) -> None:
        with suppress(OSError):
            if self._client.status == "running":
                self._client.cancel(list(self._futures.values()))
                self._book_spending()
                self._client.set_metadata([self._name], {})
        self._client.close()

    def _receive(self, key: str, future: Any) -> Ended:
        try:
            returned = future.result()
        except Exception as error:  # such as a run that Dask gave up on, having lost a worker at each try
            return Ended(f"the cluster could not run it: {one_line(error)}")
        for warning in returned.warnings:
            self._progress.warn(warning)
        try:
            if returned.run:
                unpack(returned.run[1], self._budget.folder.of(key), returned.run[0])
        except RunError as error:
            return Ended(str(error))
        return Ended(returned.ended.problem)

    def _book_spending(self) -> None:
        """Copy to the folder what the workers have told the scheduler."""
        for attempt, amounts in self._client.get_metadata([self._name]).items():
            now, before = Spent(*amounts), self._booked.get(attempt, Spent())
            if now != before:
                tokens = None if now.tokens is None else now.tokens - (before.tokens or 0)
                cost = None if now.cost is None else now.cost - (before.cost or 0)
                self._budget.charge(attempt.partition(" ")[0], Spent(tokens, cost))
                self._booked[attempt] = now

    def _recount(self) -> None:
        before, self._threads = self._threads, sum(self._client.nthreads().values())
        self._counted = realtime.monotonic()
        if before and not self._threads:
            self._progress.warn("the cluster has no workers; waiting for one")
