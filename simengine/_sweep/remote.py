"""The task that a Dask worker runs for each unit."""

import secrets
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

import distributed

from simengine._base.errors import RunError
from simengine._sweep.archive import pack
from simengine._sweep.parcel import RUNS, RemoteTask
from simengine._sweep.spending import Spent, added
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
