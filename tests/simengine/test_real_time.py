"""Time for which the engine was stopped, or queued for a core, counts against no limit."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from clock import realtime, stopwatch
from clock.stopwatch import Stopwatch, run_within

EXPECTED = {
    "an_adapter_that_blocks": "graded",
    "an_adapter_that_waits": "graded",
    "an_attached_assistant": "simengine was stopped for",
    "the_loops_patience": "0.0",
    "a_model": "0",
    "an_installer": "0",
    "a_teams_command": "exit status 0",
    "the_sandboxs_start": "None",
    "the_preflight": "None",
}


@pytest.mark.sandbox
def test_a_stop_counts_against_no_limit(tmp_path):
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run(
        [sys.executable, "-m", "tests.simengine.stopped", *EXPECTED], cwd=tmp_path, env=variables, check=True
    )
    outcomes = {path.parent.name: path.read_text() for path in tmp_path.glob("*/outcome")}
    assert {case: re.sub(r" \d+ s, .*", "", outcome) for case, outcome in outcomes.items()} == EXPECTED


@pytest.mark.parametrize(
    ("gap", "computing", "wants_a_core", "share"),
    [
        (0.2, 0, False, 1),  # it waits for something else
        (0.2, 1, True, 1),
        (0.2, 4, True, 1),  # on four cores
        (0.2, 0.25, True, 0.25),  # it gets a quarter of one
        (0.2, 0, True, 0.05),
        (100, 0, False, 0.003),  # a stop
        (100, 1, False, 1),  # a long call into C, during which no other thread runs
    ],
)
def test_what_a_stopwatch_counts(monkeypatch, gap, computing, wants_a_core, share):
    now = 0
    monkeypatch.setattr(realtime, "monotonic", lambda: now)
    monkeypatch.setattr(stopwatch, "_usage", lambda: stopwatch._Usage(now * computing, wants_a_core))
    watch, readings = Stopwatch(), []
    for _ in range(11):
        now += gap
        readings.append(watch.read())
    assert readings[-1] - readings[0] == pytest.approx(10 * gap * share)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_work_that_queues_for_a_core_is_given_its_cpu_time():
    """The spinner is no descendant of the process that keeps the limit, and the work is a grandchild of it."""
    pin = f"import os, time; os.sched_setaffinity(0, [{max(os.sched_getaffinity(0))}])\n"
    work = pin + "os.nice(8)\nwhile time.process_time() < 0.2: pass"
    keeper = "import sys; from clock.stopwatch import run_within; sys.exit(run_within(0.8, sys.argv[1:]).returncode)"
    with subprocess.Popen([sys.executable, "-c", pin + "while True: pass"]) as spinner:
        try:
            shell = ["sh", "-c", '"$0" -Sc "$1"; exit', sys.executable, work]
            assert subprocess.run([sys.executable, "-c", keeper, *shell], check=False).returncode == 0
        finally:
            spinner.kill()


@pytest.mark.parametrize("program", ["while True: pass", "import time; time.sleep(1000)"])
def test_work_that_never_ends_reaches_its_limit(program):
    with pytest.raises(subprocess.TimeoutExpired):
        run_within(0.3, [sys.executable, "-Sc", program])
