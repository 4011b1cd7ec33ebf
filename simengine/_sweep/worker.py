"""A warm process that forks each run, so that no run pays for the imports or can take another down with it.

The worker leads a process group and holds the reading end of a pipe, its lifeline. However its owner ends, the
lifeline closes, and the worker kills the group. A sandbox dies with the run that started it.
"""

import functools
import gc
import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from arms.models.budget import Budget
from arms.user_code import one_line
from simengine._base.errors import SimError
from simengine._base.events import Usage
from simengine._base.progress import Progress
from simengine._hosts.dates import dates_following
from simengine._hosts.registry import is_built_in
from simengine._run.job import Job
from simengine._sweep.spending import Account, Spent, added, check_caps, spent_on


class Preload(NamedTuple):
    modules: tuple[str, ...]
    dates: bool  # whether `datetime.now()` is made to follow the clock


def preload_of(job: Job) -> Preload:
    sandboxed, built_in = job.host.sandboxed, is_built_in(job.arm)
    modules = ["anyio._backends._asyncio", type(job.host).__module__]
    if built_in:
        modules += [type(job.arm).__module__]
    if not job.spec.origin:  # a user's file is never imported outside its run
        modules += [job.spec.kind.__module__]
    if sandboxed:
        modules += ["uvicorn"]
    if job.models[0].personas or not (sandboxed or job.arm.plans_only):
        modules += ["arms.models.sdk", "openai.resources.chat.chat"]
    if job.spec.source_file:
        modules += ["worlds.loaders.yaml_files.reading"]
    return Preload(tuple(modules), dates=not (sandboxed or built_in))


@functools.cache
def warm_up(preload: Preload) -> None:
    for name in preload.modules:
        with suppress(ImportError):  # a library's inner modules may move
            importlib.import_module(name)
    if preload.dates:
        with dates_following(lambda: datetime(2000, 1, 1, tzinfo=UTC)):
            pass  # freezegun's first look through every module takes up to a second


class Ended(NamedTuple):
    problem: str | None  # why the run may have left no verdict


class SweepLink(Budget, Progress):
    """A run's link to the sweep, which keeps the budget and shows the warnings."""

    def __init__(self, connection: Connection, max_tokens: int | None, max_cost: float | None) -> None:
        super().__init__(max_tokens, max_cost)
        self._connection, self._unsent = connection, Spent()
        self._capped = max_tokens is not None or max_cost is not None

    def charge(self, usage: Usage) -> None:
        self._unsent = added([self._unsent, spent_on(usage)])
        if self._max_tokens is not None or not usage.estimated:  # otherwise it is free, and can wait
            self.flush()

    def flush(self) -> None:
        if self._unsent != Spent():
            self._connection.send(self._unsent)
        self._unsent = Spent()

    def check(self) -> None:
        if self._capped:
            self._connection.send(None)
            check_caps(self._connection.recv(), self._max_tokens, self._max_cost)

    def step(self, text: str) -> None:
        if text.startswith("install"):  # the one step that takes minutes
            self.warn(text)

    def warn(self, text: str) -> None:
        self._connection.send(text[:2000])


Perform = Callable[[Any, SweepLink], None]


class Worker:
    """The owner's handle. It runs one task at a time."""

    _open: ClassVar[set["Worker"]] = set()

    def __init__(self, launch: Callable[[Connection, Connection], tuple[int, Callable[[], object]]]) -> None:
        """`launch` starts the process on its two ends, and returns its id and what waits for it."""
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        self._open.add(self)
        with theirs, lifeline:
            self._pid, self._reap = launch(theirs, lifeline)

    @classmethod
    def forked(cls, perform: Perform) -> Self:
        """As warm as this process, and it knows the same classes."""

        def launch(connection: Connection, lifeline: Connection) -> tuple[int, Callable[[], object]]:
            sys.stdout.flush()
            sys.stderr.flush()
            if pid := os.fork():
                return pid, lambda: os.waitpid(pid, 0)
            for worker in cls._open:
                worker._hang_up()
            serve(connection, lifeline, perform)

        return cls(launch)

    @classmethod
    def spawned(cls, module: str) -> Self:
        """For an owner with busy threads, which must not fork. The module's `main` takes the two descriptors."""

        def launch(*ends: Connection) -> tuple[int, Callable[[], object]]:
            descriptors = [end.fileno() for end in ends]
            command = [sys.executable, "-P", "-c", f"from {module} import main; main(*{descriptors})"]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=descriptors)
            return process.pid, process.wait

        return cls(launch)

    @property
    def usable(self) -> bool:
        return not self.connection.closed

    def start(self, task: object, max_tokens: int | None, max_cost: float | None) -> None:
        with suppress(ConnectionError):  # `attend` will say that it died
            self.connection.send((task, max_tokens, max_cost))

    def attend(self, account: Account, warn: Callable[[str], None]) -> Ended | None:
        """Deal with one message."""
        try:
            match message := self.connection.recv():
                case Spent():
                    account.charge(message)
                case str():
                    warn(message)
                case None:
                    self.connection.send(account.total())
                case Ended():
                    if message.problem:
                        self.close()  # an answer that the run never read may be on the link
                    return message
        except (EOFError, ConnectionError):
            self.close()
            return Ended("the run's worker process died")
        return None

    def close(self) -> None:
        if self.usable:
            self._hang_up()
            self._open.discard(self)
            for kill in (os.kill, os.killpg):  # it may not lead its group yet, or may have died before its run
                with suppress(OSError):
                    kill(self._pid, signal.SIGKILL)
            with suppress(ChildProcessError):
                self._reap()

    def _hang_up(self) -> None:
        self.connection.close()
        self._lifeline.close()


def serve(
    connection: Connection, lifeline: Connection, perform: Perform, prepare: Callable[[Any], None] | None = None
) -> NoReturn:
    """`prepare` sees each task before the fork, so what it loads stays loaded."""
    try:
        os.setsid()
        os.dup2(2, 1)  # whatever an arm prints stays out of --json
        sys.stdout = sys.stderr = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        while True:
            order = connection.recv()
            if prepare:
                prepare(order[0])
            gc.freeze()  # or each run's first collection would copy every page
            connection.send(_fork_run(order, connection, lifeline, perform))
    finally:
        with suppress(OSError):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)


def _fork_run(order: Any, connection: Connection, lifeline: Connection, perform: Perform) -> Ended:
    report, reporting = Pipe(duplex=False)
    if not (pid := os.fork()):
        status = 1
        try:
            task, max_tokens, max_cost = order
            reporting.send(_run(perform, task, SweepLink(connection, max_tokens, max_cost)))
            status = 0
        finally:
            os._exit(status)
    reporting.close()
    with report:
        if lifeline in wait([report, lifeline]):
            raise EOFError
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with suppress(EOFError):
            return Ended(report.recv())
    how = f"was killed by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
    return Ended(f"the run's process {how}")


def _run(perform: Perform, task: object, link: SweepLink) -> str | None:
    try:
        perform(task, link)
    except SimError as error:
        return str(error)
    except BaseException as error:
        return f"the run's process failed: {one_line(error)}"
    finally:
        link.flush()
    return None
