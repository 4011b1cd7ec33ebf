"""Writes `run.db` as the run goes, so that a killed run can be read up to its last moments."""

import asyncio
import errno
import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import aiosqlite

from arms.models.wire import Json
from clock.loop import running_loop
from simengine._base.errors import RunError
from simengine._base.events import Event
from simengine._base.text import valid_json
from simengine._records.results import RunResult
from simengine._store import FORMAT
from simengine._store.pieces import Pool

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE events (seq INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE exchanges (seq INTEGER PRIMARY KEY, request INTEGER NOT NULL, response BLOB NOT NULL);
CREATE TABLE pieces (first INTEGER PRIMARY KEY, batch BLOB NOT NULL);
CREATE TABLE verdicts (json TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def cause_of(error: sqlite3.Error) -> str:
    """SQLite calls a full disk an "I/O error" when it is the log's index that cannot grow."""
    is_full = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    return os.strerror(errno.ENOSPC) if is_full else str(error)


def create_database(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.executescript(_SCHEMA)


def finish_database(path: Path, results: Sequence[RunResult]) -> None:
    """Add the verdict, and fold the write-ahead log in, so that the one file can be copied or made read-only."""
    with closing(sqlite3.connect(path)) as database:
        with database:
            # Not pydantic's encoder, which refuses a file name that is not UTF-8.
            rows = [[json.dumps(result.model_dump(mode="json"))] for result in results]
            database.executemany("INSERT INTO verdicts VALUES (?)", rows)
        try:
            database.execute("PRAGMA busy_timeout = 0")
            database.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:  # someone is reading; the run is whole either way
                raise


class StoreWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._events: list[tuple[int, str]] = []
        self._exchanges: list[tuple[int, int, bytes]] = []
        self._batches: list[tuple[int, bytes]] = []
        self._pool = Pool()
        self._wake = asyncio.Event()
        self._closing = False
        self.event_bytes = self.recording_bytes = 0

    def add_event(self, event: Event) -> None:
        line = event.model_dump_json()
        self._events.append((event.seq, line))
        self.event_bytes += len(line.encode())
        self._wake.set()

    def add_exchange(self, seq: int, request: Json, response: Json | None) -> None:
        asked, answered = self._pool.add(_as_json(request)), _packed(response)
        self._exchanges.append((seq, asked, answered))
        self.recording_bytes += len(answered)
        first, pieces = self._pool.take()
        if pieces:  # compressed together, since one alone is too short to gain from it
            self._batches.append((first, batch := _packed(pieces)))
            self.recording_bytes += len(batch)
        self._wake.set()

    def close(self) -> None:
        """Have `keep_writing` return once all is written."""
        self._closing = True
        self._wake.set()

    async def keep_writing(self) -> None:
        """The clock does not wait for a write, so whatever happens meanwhile goes into the next one."""
        loop = running_loop()

        def connect() -> sqlite3.Connection:
            loop.disregard(threading.current_thread())
            database = sqlite3.connect(self._path)
            database.execute("PRAGMA synchronous = NORMAL")  # a killed process still loses nothing that was written
            return database

        try:
            with loop.outside_work():
                database = await aiosqlite.Connection(connect, iter_chunk_size=64)
            try:
                while self._events or self._exchanges or not self._closing:
                    await self._wake.wait()
                    self._wake.clear()
                    await self._write(database)
            finally:
                with loop.outside_work():
                    await database.close()
        except sqlite3.Error as error:
            raise RunError(f"could not write {self._path}: {cause_of(error)}") from None

    async def _write(self, database: aiosqlite.Connection) -> None:
        events, exchanges, self._events, self._exchanges = self._events, self._exchanges, [], []
        batches, self._batches = self._batches, []
        await database.executemany("INSERT INTO events VALUES (?, ?)", events)
        if exchanges:
            await database.executemany("INSERT INTO pieces VALUES (?, ?)", batches)
            await database.executemany("INSERT OR IGNORE INTO exchanges VALUES (?, ?, ?)", exchanges)
        await database.commit()


def _as_json(value: object) -> str:
    return valid_json(json.dumps(value, separators=(",", ":")))


def _packed(value: object) -> bytes:
    return zlib.compress(_as_json(value).encode(), 1)
