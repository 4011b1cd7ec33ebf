"""Opens a stored run, without changing it."""

import functools
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from arms.host import user_path
from clock.errors import UsageError
from clock.events import Event
from simengine.results import RunResult
from simengine.store import DATABASE, FORMAT


def event_lines(run: str | PathLike[str]) -> Iterator[str]:
    with _opened(run) as database:
        for (line,) in database.execute("SELECT json FROM events ORDER BY seq"):
            yield line


def read_events(run: str | PathLike[str]) -> list[Event]:
    """The timeline of a stored run, finished or not."""
    try:
        events = [Event.parse(json.loads(line)) for line in event_lines(run)]
    except (ValueError, TypeError, AttributeError):
        raise UsageError(f"the run {run} is damaged: an event cannot be read") from None
    if any(event.seq != place for place, event in enumerate(events)):
        raise UsageError(f"the run {run} is damaged: an event is missing")
    return events


def read_exchanges(run: str | PathLike[str]) -> dict[int, tuple[Any, Any]]:
    """Each model call's request and response, by the `seq` of its event."""
    with _opened(run) as database:
        rows = database.execute("SELECT seq, request, response FROM exchanges ORDER BY seq")
        return {seq: _unpacked(bodies) for seq, *bodies in rows}


def read_verdict(run: str | PathLike[str]) -> dict[str, Any] | None:
    """The run's last result as `--json` gave it, or None if the run is unfinished."""
    with _opened(run) as database:
        row = database.execute("SELECT json FROM verdicts ORDER BY rowid DESC").fetchone()
        return json.loads(row[0]) if row else None


def read_results(run: str | PathLike[str]) -> list[RunResult]:
    """One for each cell, or none if the run is unfinished."""
    with _opened(run) as database:
        rows = database.execute("SELECT json FROM verdicts ORDER BY rowid").fetchall()
    try:
        return [RunResult.model_validate(json.loads(line)) for (line,) in rows]
    except ValueError:
        raise UsageError(f"the run {run} is damaged: a verdict cannot be read") from None


def exchange_reader(run: str | PathLike[str]) -> Callable[[int], tuple[Any, Any]]:
    """Gives a call's request and response by its `seq`. All are checked now, and then kept compressed."""
    with _opened(run) as database:
        rows = {seq: bodies for seq, *bodies in database.execute("SELECT seq, request, response FROM exchanges")}
        for bodies in rows.values():
            _unpacked(bodies)
    return functools.lru_cache(maxsize=128)(lambda seq: _unpacked(rows[seq]) if seq in rows else ({}, None))


def recorded_calls(run: str | PathLike[str]) -> set[int]:
    """The `seq` of each call whose request and response are stored."""
    with _opened(run) as database:
        return {seq for (seq,) in database.execute("SELECT seq FROM exchanges")}


def refuse_newer(run: str | PathLike[str], version: int) -> None:
    if version > FORMAT:
        raise UsageError(f"the run {run} has format {version}, and this release reads up to {FORMAT}; upgrade")


def _unpacked(bodies: Sequence[bytes]) -> tuple[Any, Any]:
    request, response = (json.loads(zlib.decompress(body)) for body in bodies)
    if not isinstance(request, dict) or not isinstance(response, dict | None):
        raise TypeError("a model call is damaged")
    return request, response


@contextmanager
def _opened(run: str | PathLike[str]) -> Iterator[sqlite3.Connection]:
    path = find_database(Path(run))
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_newer(run, version)
            yield database
    except (sqlite3.Error, zlib.error, ValueError, TypeError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None


def find_database(given: Path) -> Path:
    given = user_path(given)
    try:
        path = given if given.is_file() and given.suffix == ".db" else given / DATABASE
        if path.is_file():
            return path
        inside = sorted(given.glob(f"[!.]*/{DATABASE}"), key=lambda found: found.stat().st_mtime)
    except OSError as error:
        raise UsageError(f"cannot read {given}: {error.strerror}") from None
    if len(inside) == 1:
        return inside[0]
    advice = f"; it holds {len(inside)} runs, the newest being {inside[-1].parent}" if inside else ""
    raise UsageError(f"{given} is not a run folder: it has no {DATABASE}{advice}")
