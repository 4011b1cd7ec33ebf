"""Reads OpenClaw's job store, to learn where the clock must slow down."""

import math
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from arms.harnesses.openclaw.config import STATE

DATABASE = f"{STATE}/state/openclaw.sqlite"
_COMMIT_MARK_BYTES = 48  # the head of SQLite's -shm file, which changes with every commit

_QUERY = """
SELECT (SELECT min(json_extract(state_json, '$.nextRunAtMs')) / 1000.0 FROM cron_jobs WHERE enabled),
       EXISTS (SELECT 1 FROM cron_jobs WHERE json_extract(state_json, '$.runningAtMs') IS NOT NULL)
           OR EXISTS (SELECT 1 FROM channel_ingress_events WHERE status IN ('pending', 'claimed'))
           OR EXISTS (SELECT 1 FROM task_runs WHERE status IN ('queued', 'running'))
"""


class Jobs(NamedTuple):
    next_due: float | None
    running: bool


class JobStore:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._mark = b""
        self._jobs = Jobs(None, False)

    def jobs(self) -> Jobs:
        mark = (self._read(f"{DATABASE}-shm") or b"")[:_COMMIT_MARK_BYTES]
        if not mark or mark != self._mark or self._jobs.next_due is None:
            self._mark, self._jobs = mark, self._query()
        return self._jobs

    def _query(self) -> Jobs:
        """On a copy, since a reader of the original would take locks that the harness could feel."""
        with tempfile.TemporaryDirectory() as folder:
            for suffix in ("", "-wal"):
                Path(folder, f"copy{suffix}").write_bytes(self._read(f"{DATABASE}{suffix}") or b"")
            try:
                with closing(sqlite3.connect(Path(folder, "copy"))) as database:
                    database.execute("PRAGMA synchronous = OFF")
                    due, running = database.execute(_QUERY).fetchone()
            except sqlite3.Error:
                return Jobs(None, False)
        return Jobs(math.inf if due is None else due, bool(running))
