"""Makes a run's folder, and keeps its manifest."""

import json
import platform
import secrets
import shutil
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import simengine
from clock import realtime
from simengine._base.errors import UsageError
from simengine._records.results import RunResult
from simengine._run.job import Job
from simengine._run.revisions.revision import engine_hash
from simengine._store import DATABASE, FORMAT, MANIFEST, SCENARIO_FOLDER
from simengine._store.reader import read_results
from simengine._store.writer import cause_of, create_database, finish_database

_SECOND_RUN = ".exact"


class RunFolder:
    def __init__(self, job: Job, inside: "RunFolder | None" = None) -> None:
        """One that is made `inside` another is seen by no command, until it takes that one's place."""
        self._job = job
        self._created = datetime.fromtimestamp(realtime.time_ns() / 1e9, UTC)
        arm = "".join(letter if letter.isalnum() else "_" for letter in job.arm.name.partition(":")[0][-24:])
        scenario = job.scenario.id.replace("/", "-").encode("ascii", "ignore").decode()  # a case file may name it
        parts = [f"{self._created:%Y%m%d-%H%M%S}", scenario, arm, secrets.token_hex(3)]
        self.path: Path = inside.path / _SECOND_RUN if inside else job.settings.out / "-".join(parts)
        self.database = self.path / DATABASE
        draft = self.path.with_name(f".{self.path.name}.part")  # so that a kill leaves a whole folder or none
        with self._writing():
            _check_out(job.settings.out)
            draft.mkdir(parents=True)
            try:
                self._fill(draft)
                draft.rename(self.path)
            except BaseException:
                shutil.rmtree(draft, ignore_errors=True)
                raise

    def finish(self, results: Sequence[RunResult]) -> None:
        with self._writing():
            try:
                finish_database(self.database, results)
                self._write_manifest(self.path, results)
            except KeyboardInterrupt:
                settle_manifest(self.path)
                raise

    def give_way_to(self, inner: "RunFolder") -> None:
        """Puts a run that was made inside this one in its place."""
        former = self.path.with_name(f".{self.path.name}.part")
        with self._writing():
            try:
                self.path.rename(former)
                (former / _SECOND_RUN).rename(self.path)
            finally:
                if not self.path.exists():  # Ctrl-C came between the two
                    former.rename(self.path)
        self._job, self._created = inner._job, inner._created
        shutil.rmtree(former, ignore_errors=True)

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def keep_traceback(self, text: str) -> None:
        with self._writing():
            (self.path / "traceback.txt").write_text(text, errors="replace")

    def _fill(self, draft: Path) -> None:
        create_database(draft / DATABASE)
        if source := self._job.spec.source_file:
            (draft / SCENARIO_FOLDER).mkdir()
            (draft / SCENARIO_FOLDER / source.path.name).write_bytes(source.text.encode())
        self._write_manifest(draft, ())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else cause_of(error)
            raise UsageError(f"cannot write the run to {self.path}: {cause}") from None

    def _write_manifest(self, folder: Path, results: Sequence[RunResult]) -> None:
        endpoint = next((model.endpoint for model in self._job.live_models), None)
        manifest = {
            "format": FORMAT,
            **_ending(results),
            "created": self._created.isoformat(timespec="seconds"),
            "command": sys.argv,
            **_described(self._job, endpoint.base_url if endpoint else None),
        }
        text = json.dumps(manifest, indent=2, default=str)
        # A program may take the key as an option.
        _replace_manifest(folder, endpoint.redact(text) if endpoint else text)


def settle_manifest(run: Path) -> None:
    """The verdict and the manifest are two files, so a process can be ended between writing the one and the other."""
    with suppress(UsageError, OSError, ValueError):  # a damaged run is left as it is
        manifest = json.loads((run / MANIFEST).read_bytes())
        if isinstance(manifest, dict) and not manifest.get("finished") and (results := read_results(run)):
            _replace_manifest(run, json.dumps(manifest | _ending(results), indent=2))


def _ending(results: Sequence[RunResult]) -> dict[str, Any]:
    """With no result, or one that a budget stopped, the run stays marked as unfinished."""
    stopped_by = next((result.stopped_by for result in results if result.stopped_by), None)
    return {"finished": bool(results) and not stopped_by, "stopped_by": stopped_by}


def _replace_manifest(folder: Path, text: str) -> None:
    draft = folder / f"{MANIFEST}.part"
    try:
        draft.write_text(text + "\n")
        draft.replace(folder / MANIFEST)
    finally:
        with suppress(OSError):
            draft.unlink()


def _described(job: Job, base_url: str | None) -> dict[str, Any]:
    """Gives the manifest's account of what was run."""
    resolved = {
        "model": job.model and job.model.name,
        "base_url": base_url,
        "weeks": job.scenario.terms.weeks,
    }
    return {
        "scenario": job.scenario.id,
        "edition": job.spec.kind.edition,
        "scenario_file": job.spec.source_file and job.spec.source_file.path.name,
        "scenario_origin": job.spec.origin,
        "external": job.host.sandboxed,
        "metered": job.arm.metered,
        "pace_may_mislead": job.pace_may_mislead,
        "cells": job.scenario.wanted,
        "summaries": {cell.id: cell.summary for cell in job.spec.cells if cell.id in job.scenario.wanted},
        "settings": job.settings.model_dump(mode="json") | resolved,
        "served": job.served and job.served.model_dump(mode="json"),
        "parameters": job.scenario.parameters.model_dump(mode="json"),
        "limits": job.limits.model_dump(mode="json"),
        "harness_settings": job.arm.settings(),
        "versions": {
            "simengine": simengine.__version__,
            "python": platform.python_version(),
            "arm": job.arm.version,
        },
        "engine": engine_hash(),
        "hashes": job.revision.hashes() | job.scenario.hashes(),
    }


def _check_out(out: Path) -> None:
    """A run inside another would be moved and deleted with it."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"--out must be a folder, but {out} is a file")
    if (out / MANIFEST).is_file() and (out / DATABASE).is_file():
        raise UsageError(f"--out names a stored run, {out}; name a folder for runs, such as {out.resolve().parent}")
