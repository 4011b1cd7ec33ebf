"""The pool that is a Dask cluster."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from arms.user_code import one_line
from clock import realtime
from simengine._base.errors import RunError, SetupError
from simengine._base.progress import Progress
from simengine._records.results import RunResult
from simengine._sweep.archive import unpack
from simengine._sweep.parcel import remote_task
from simengine._sweep.pools import Purse
from simengine._sweep.remote import dask, play
from simengine._sweep.spending import Spent
from simengine._sweep.units import Unit
from simengine._sweep.worker import Ended

_CONNECT_SECONDS, _RECOUNT_SECONDS = 10, 1.0
_EARLIER = "earlier"  # what the folder had spent before this command


class ClusterPool:
    def __init__(self, address: str, jobs: int | None, purse: Purse, progress: Progress) -> None:
        self._jobs, self._purse, self._progress = jobs, purse, progress
        try:
            self._client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SetupError(f"cannot reach a Dask scheduler at {address[:100]}: {one_line(error)}") from None
        self._name = f"simengine-{secrets.token_hex(8)}"
        self._client.set_metadata([self._name, _EARLIER], list(purse.spent))
        self._booked = {_EARLIER: purse.spent}
        self._futures: dict[str, Any] = {}
        self._done: SimpleQueue[str] = SimpleQueue()
        self._threads = -1
        self._recount()

    def capacity(self) -> int:
        return max(1, min(self._threads, self._jobs or self._threads))

    def start(self, unit: Unit, controls: Sequence[RunResult]) -> None:
        key, task, purse = unit.key, replace(remote_task(unit), controls=controls), self._purse
        self._futures[key] = future = self._client.submit(
            play, self._name, key, task, purse.max_tokens, purse.max_cost, key=f"{self._name}-{key}"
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
                unpack(returned.run[1], self._purse.folder.of(key), returned.run[0])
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
                self._purse.charge(attempt.partition(" ")[0], Spent(tokens, cost))
                self._booked[attempt] = now

    def _recount(self) -> None:
        before, self._threads = self._threads, sum(self._client.nthreads().values())
        self._counted = realtime.monotonic()
        if before and not self._threads:
            self._progress.warn("the cluster has no workers; waiting for one")
