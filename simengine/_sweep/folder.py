"""A sweep's folder. The run folders in it are the only record of what is done, so a kill cannot put two at odds."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from clock import realtime
from clock.stopwatch import Stopwatch
from scorers.ledger import tokens_by_phase
from simengine._base.errors import SetupError, UsageError
from simengine._records.results import UNMEASURED, RunResult, timeline_digest
from simengine._run.confirming import NEEDS_A_LIVE_MODEL
from simengine._run.folder import RunFolder, settle_manifest
from simengine._run.grading import UNWATCHED
from simengine._store import DATABASE
from simengine._store.stored import open_run
from simengine._store.writer import finish_database
from simengine._sweep.spending import Spent, added
from simengine._sweep.units import Unit, job_to_inspect, writing_to

UNITS = "units"
SUPERSEDED = ".superseded"
SPENDING = "spent.jsonl"
_REPEATED = ("error", "unavailable")  # an `invalid` run that is repeated until it is graded would be a chosen sample
_LOCK_SECONDS = 1.0  # the workers of a killed sweep hold the lock for a moment longer
_SPENT = TypeAdapter(Spent)


def is_measured(results: Sequence[RunResult]) -> bool:
    return bool(results) and not any(result.outcome in UNMEASURED for result in results)


def stands(results: Sequence[RunResult]) -> bool:
    """Whether a unit's run is final."""
    return bool(results) and all(map(_is_final, results))


def _is_final(result: RunResult) -> bool:
    """A live model's miss that is repeated until it passes would be a chosen sample too."""
    return result.outcome not in _REPEATED or result.unconfirmed in (NEEDS_A_LIVE_MODEL, UNWATCHED)


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps any other sweep or merge out."""
        if not hasattr(os, "fork"):
            raise SetupError("a sweep needs Linux or macOS; on Windows, use WSL")
        import fcntl

        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with (self.path / ".lock").open("w") as lock:
                stopwatch = Stopwatch()
                while True:
                    with suppress(BlockingIOError):
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    if stopwatch.read() > _LOCK_SECONDS:
                        raise UsageError(f"another sweep is writing to {self.path}; wait for it, or use another folder")
                    realtime.sleep(0.05)
                yield
        except OSError as error:
            raise UsageError(f"cannot write the sweep to {self.path}: {error.strerror or error}") from None

    def of(self, key: str) -> Path:
        return self.path / UNITS / key

    def keys_used(self) -> list[str]:
        return [path.name for path in self.path.glob(f"{UNITS}/*/")]

    def attempt(self, key: str) -> Path | None:
        """The run folder that counts for a unit."""
        return max((found.parent for found in self.of(key).glob(f"[!.]*/{DATABASE}")), default=None)

    def results(self, key: str) -> list[RunResult]:
        """The list is empty if the unit's run is missing, unfinished or damaged."""
        if run := self.attempt(key):
            with suppress(UsageError):
                return list(open_run(run).results)
        return []

    def settle(self, keys: Iterable[str]) -> None:
        """Mend what a kill may have left half done, once no run is under way."""
        for run in filter(None, map(self.attempt, keys)):
            settle_manifest(run)

    def has_grades(self, key: str) -> bool:
        return any(map(_is_final, self.results(key)))

    def has_superseded(self, key: str, run: Path) -> bool:
        return (self.of(key) / SUPERSEDED / run.name).is_dir()

    def clear(self, key: str) -> None:
        """Make room for another attempt. What an earlier one left is kept, where no summary counts it."""
        for draft in self.of(key).glob(".*.part"):
            shutil.rmtree(draft)
        for run in list(self.of(key).glob("[!.]*/")):
            (self.of(key) / SUPERSEDED).mkdir(exist_ok=True)
            shutil.rmtree(self.of(key) / SUPERSEDED / run.name, ignore_errors=True)  # a copy of the same run
            run.rename(self.of(key) / SUPERSEDED / run.name)

    def record_error(self, unit: Unit, reason: str) -> None:
        """Stores an `error` for a run whose process left no verdict."""
        job = writing_to(self.of(unit.key), job_to_inspect(unit.spec, unit.cells, unit.settings))
        job = replace(job, revisions=unit.revisions)
        run = self.attempt(unit.key) or RunFolder(job).path
        personas = job.models[0].personas
        blank = RunResult(
            path=run,
            scenario=unit.spec.id,
            arm=unit.arm,
            model=job.models[0].name,
            evidence=job.evidence,
            seed=unit.settings.seed,
            outcome="error",
            reason=reason,
            digest=timeline_digest(()),
            checks=(),
            firings=(),
            tokens=tokens_by_phase((), idle_measured=False),
            tokens_estimated=job.evidence == "scripted",
            virtual_seconds=0,
            real_seconds=0,
            boot_seconds=0,
            pace=job.host.pace,
            profile=unit.settings.profile,
            persona_model=personas.name if personas else None,
        )
        results = [blank.model_copy(update={"scenario": cell}) for cell in unit.cells]
        try:
            finish_database(run / DATABASE, results)
            settle_manifest(run)
        except sqlite3.Error:  # the crash damaged it
            self.clear(unit.key)
            RunFolder(job).finish(results)

    def charge(self, key: str, spent: Spent) -> None:
        self.of(key).mkdir(parents=True, exist_ok=True)
        with (self.of(key) / SPENDING).open("a") as file:
            file.write(json.dumps(spent) + "\n")

    def spent(self, keys: Iterable[str]) -> Spent:
        """Adds up every attempt, superseded and killed ones too."""
        return added(amount for key in keys for amount in self._charges(self.of(key) / SPENDING))

    def _charges(self, path: Path) -> list[Spent]:
        try:
            return [_SPENT.validate_json(line) for line in path.read_bytes().splitlines() if line.strip()]
        except FileNotFoundError:
            return []
        except ValueError:
            return [Spent(None, None)]
