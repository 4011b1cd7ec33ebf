import asyncio
import math
import os
import sys
import textwrap
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pytest

from arms.sandbox import Mount, Sandbox
from clock.loop import running_loop, virtual_run
from clock.pace import Pace
from clock.process import ProcessClock
from simengine._base.cache import compiled

START = datetime(2027, 3, 1, 8, tzinfo=UTC)
RUN_OUT = 400 * 86400  # a wait that the clock misses lets the run reach this, and the test fail
PYTHON = Path(os.environ.get("CLOCK_TEST_PYTHON", sys.executable)).resolve()
SANDBOX_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


@dataclass
class Advice:
    """A guide that says what the test tells it to."""

    due: float | None = math.inf
    working: bool = False
    known: str = "no such word"
    longest_poll: float = 60
    vouches_for_waits: bool = True
    asked: list = field(default_factory=list)

    def next_due(self):
        return self.due() if callable(self.due) else self.due

    def busy(self):
        return self.working

    def knows(self, command):
        self.asked.append(list(command))
        return self.known in " ".join(command)


@dataclass
class Outcome:
    status: int
    output: str
    seconds: float
    clock: ProcessClock

    @property
    def words(self):
        return self.output.split()

    @property
    def numbers(self):
        return [float(word) for word in self.words]

    def took(self, seconds):
        """Work runs at real speed, so a busy machine adds a little."""
        return seconds <= self.seconds < seconds + 10


class Lab:
    """Runs commands in a real sandbox, on a loop and a clock of their own."""

    start = START
    Advice = Advice

    def __init__(self):
        self.stalls = []
        self.mounts = [] if PYTHON.is_relative_to("/usr") else [Mount(PYTHON.parents[1])]

    @asynccontextmanager
    async def sandbox(self, pace=Pace.EXACT, guide=None, course=None, **options):
        with ProcessClock(pace, guide, self.stalls.append, course) as clock:
            async with Sandbox(clock, mounts=self.mounts, **options) as box, asyncio.timeout(RUN_OUT):
                yield clock, box

    def play(self, coroutine):
        return virtual_run(coroutine, start=self.start)

    def run(self, command, **options):
        async def main():
            async with self.sandbox(**options) as (clock, box):
                began = running_loop().time()
                status, output = await box.run(command)
                return Outcome(status, output, running_loop().time() - began, clock)

        return self.play(main())

    def bash(self, script, **options):
        return self.run(["bash", "-c", textwrap.dedent(script)], **options)

    def python_command(self, source):
        imports = "import os, signal, socket, subprocess, sys, threading, time\n"
        return [str(PYTHON), "-W", "ignore", "-u", "-c", imports + textwrap.dedent(source)]

    def python(self, source, **options):
        return self.run(self.python_command(source), **options)

    def program(self, *flags):
        """The C program whose cases are in cases.c."""
        flags = ["-D_FORTIFY_SOURCE=2", "-pthread", "-lrt", "-ldl", *flags]
        path = compiled("cases", [Path(__file__).with_name(name) for name in ("cases.c", "case.h")], flags)
        self.mounts.append(Mount(path, "/opt/cases"))
        return path

    def case(self, name):
        self.program()
        return self.run(["/opt/cases", name])

    def need(self, *programs):
        for program in programs:
            if not any(Path(folder, program).exists() for folder in SANDBOX_PATH):
                pytest.skip(f"{program} is not installed in a system folder")

    def repeats(self, quick, full):
        return full if os.environ.get("CLOCK_TEST_FULL") else quick

    async def first_stall(self):
        """Polling is cheap here, since it starts from a sandbox that lets no time be skipped."""
        for _ in range(600):
            if self.stalls:
                return self.stalls[0]
            await asyncio.sleep(0.05)
        raise AssertionError("no stall was reported")


@pytest.fixture
def lab():
    return Lab()


@pytest.fixture(scope="session")
def new_lab():
    return Lab
