"""Launches OpenClaw, and reads its job store to learn where the clock must slow down."""

import json
import math
import re
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from arms.arm import Options
from arms.harnesses.harness import Harness
from arms.harnesses.openclaw import config
from arms.harnesses.openclaw.config import INSIDE, STATE
from arms.harnesses.openclaw.dialect import OpenClawDialect
from arms.harnesses.openclaw.install import PACKAGE, SEED, VERSION, install
from arms.sandbox import WORKSPACE, Mount
from arms.sandbox.interpreter import Interpreter
from simengine._base.environment import user_path
from simengine._base.errors import RunError

# A worker holds a lock while it loads its code, and others wait 5 s for it, so this measures the machine.
_STARVED = re.compile(rb"(delivery|reply) failed.{0,120}another OpenClaw process owns state-lifecycle")
_WORKER_TIMED_OUT = b"failed before reply: worker task timed out"


class OpenClawArm(Harness):
    name = "openclaw"
    summary = f"The unmodified OpenClaw {VERSION} gateway, in the sandbox. Installed on first use."
    version = VERSION
    dialect: OpenClawDialect
    takes_skills = True
    vouches_for_waits = True
    longest_poll = 86400.0  # its worker threads' housekeeping; all that it schedules is in the job store
    intake_seconds = 1.5  # it polls its inbound queue every second, and batches for half of one
    default_limits = {"boot_seconds": 600, "stall_seconds": 300}  # it computes for half a minute in its first turn
    kept_files = {"openclaw.log": config.LOG}

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.dialect = OpenClawDialect()

    def install(self, show: Callable[[str], None]) -> None:
        checkout = self.options.checkout and user_path(self.options.checkout).resolve()
        if checkout:
            self.version = f"checkout {checkout}"
        self._python = Interpreter.probe(sys.executable)
        self._folder = install(checkout, self._python, show)

    def mounts(self) -> Sequence[Mount]:
        return [Mount(self._folder, INSIDE), *self._python.base_mounts()]

    def knows(self, command: Sequence[str]) -> bool:
        return any(word.startswith(f"{INSIDE}/{PACKAGE}/dist/") for word in command[:4])

    async def boot(self) -> None:
        self.dialect.ids = self.desk.chat_server.ids
        # It reconnects after every leap, at a tick that may fall on the very moment of a message.
        self.desk.chat_server.repeat_recent_posts()
        self._store = JobStore(self.sandbox.files.read)
        if self.sandbox.files.read(DATABASE) is None:
            await self._write_first_state()
        await self.launch([f"{INSIDE}/bin/openclaw", "gateway", "run"], config.environment(self._python))
        await self.desk.chat_server.connected()
        await self.sandbox.settled(30)

    def next_due(self) -> float | None:
        return self._store.jobs().next_due

    def busy(self) -> bool:
        return self._store.jobs().running

    def check_alive(self) -> None:
        super().check_alive()
        log = self.sandbox.files.read(config.LOG) or b""
        if _WORKER_TIMED_OUT in log:
            raise RunError("OpenClaw stood still in a turn, paused or short of CPU time (see openclaw.log); run again")
        if _STARVED.search(log):
            raise RunError("OpenClaw dropped a message for want of CPU time (see openclaw.log); run less at once")

    async def _write_first_state(self) -> None:
        """Do this at the first start only: OpenClaw can change its own configuration, and a restart must keep that."""
        settings = self.configured(config.configuration(self.desk))
        self.sandbox.files.write(f"{config.STATE}/openclaw.json", json.dumps(settings, indent=2), 0o600)
        self.place_skills(f"{WORKSPACE}/skills")
        copied = await self.sandbox.run(["cp", "-r", f"{SEED}/state", config.STATE])
        if copied.status:
            raise RunError(f"could not give OpenClaw its first state: {copied.output.strip()}")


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
    """Reads OpenClaw's database again whenever it has changed."""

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
        """Query a copy, since a reader of the original would take locks that could hold up the harness."""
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
