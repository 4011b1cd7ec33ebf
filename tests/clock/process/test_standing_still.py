"""Time for which the engine is stopped, or the sandbox queues for a core, is not the arm's."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from arms.places import WORKSPACE
from clock import realtime

pytestmark = pytest.mark.sandbox

ARM = """
began = time.time()
print("ready")
while time.process_time() < 0.3: pass
open("file", "w").close()
time.sleep(0.5)
print(time.time() - began, time.time() - os.stat("file").st_mtime)
"""
COMPUTE = """
began = time.time()
while time.process_time() < 1:
    before = time.time()
    sum(range(20_000))
    assert time.time() > before
print(time.time() - began)
"""
ENGINE = """
import sys
from conftest import Lab, running_loop

async def main():
    async with lab.sandbox() as (_, box):
        process = await box.spawn(lab.python_command(sys.argv[1]), stdout=1)
        await process.wait()
        print(running_loop().time())

lab = Lab()
lab.play(main())
"""


def test_no_time_passes_while_the_engine_is_stopped():
    with subprocess.Popen(
        [sys.executable, "-c", ENGINE, ARM], cwd=Path(__file__).parent, stdout=subprocess.PIPE
    ) as engine:
        assert engine.stdout.readline() == b"ready\n"
        engine.send_signal(signal.SIGSTOP)
        realtime.sleep(3)
        engine.send_signal(signal.SIGCONT)
        for_the_arm, age_of_file, for_the_engine = map(float, engine.stdout.read().split())
    assert 0.5 <= for_the_arm <= for_the_engine < 2.5
    assert 0 <= age_of_file < 2


def test_no_time_passes_while_the_arm_queues_for_a_core(lab):
    pin = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])"
    spinners = [subprocess.Popen([sys.executable, "-c", f"{pin}\nwhile True: pass"]) for _ in range(5)]
    try:
        began = realtime.monotonic()
        outcome = lab.python(f"{pin}\n{COMPUTE}")
        real = realtime.monotonic() - began
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    if real < 1.8:
        pytest.skip("this kernel gave the sandbox a core of its own")
    assert outcome.status == 0, outcome.output
    assert 0.8 < outcome.numbers[0] < 1.7


def test_no_time_passes_while_the_engine_holds_the_clock(lab):
    async def main():
        async with lab.sandbox() as (clock, _):
            began = clock.now()
            with clock.standing_still():
                realtime.sleep(1)
            held = clock.now() - began
            await asyncio.sleep(60)
            return held, clock.now() - began

    held, in_all = lab.play(main())
    assert held < 0.7 and in_all >= 60


def test_an_unchanged_file_keeps_its_time_while_time_is_left_out(lab):
    command = lab.python_command("""
        first = []
        for name in map(str, range(100)):
            open(name, "w").close()
            sum(range(50_000))
            first.append(os.stat(name).st_mtime_ns)
        print(sum(os.stat(str(name)).st_mtime_ns != seen for name, seen in enumerate(first)))
    """)

    async def main():
        async with lab.sandbox() as (clock, sandbox):
            running = asyncio.create_task(sandbox.run(command))
            while not running.done():
                await asyncio.sleep(0.002)
                with clock.standing_still():
                    realtime.sleep(0.02)
            return running.result()

    assert lab.play(main()).output == "0\n"


def test_every_file_of_one_long_hold_keeps_its_time(lab):
    command = lab.python_command("""
        open("begun", "w").close()
        while time.process_time() < 0.4: pass  # by when the clock has all but stopped
        first = []
        for name in map(str, range(150)):
            open(name, "w").close(); os.stat(name); os.utime(name)  # a stamp is fine-grained once one has been read
            first.append(os.stat(name).st_mtime_ns)
        time.sleep(10)
        print(sum(os.stat(str(name)).st_mtime_ns != seen for name, seen in enumerate(first)))
    """)

    async def main():
        async with lab.sandbox() as (clock, sandbox):
            running = asyncio.create_task(sandbox.run(command))
            while sandbox.files.read(f"{WORKSPACE}/begun") is None:
                await asyncio.sleep(0.01)
            with clock.standing_still():
                realtime.sleep(1)
            return await running

    assert lab.play(main()).output == "0\n"
