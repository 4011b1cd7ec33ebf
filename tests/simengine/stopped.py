"""Each case does something under a small limit on real time, and stops its own process in the middle of it."""

import asyncio
import multiprocessing
import os
import signal
import socket
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import simengine
from arms.attached import AttachedArm
from arms.sandbox import Mount, layout, sandbox
from arms.sandbox.shell import Shell
from clock import realtime
from clock.process import preflight
from clock.stopwatch import run_within
from simengine._hosts import attached
from simengine._hosts.sandboxed import check_process_clock
from tests.provider import Provider, say

LIMIT = 2.0
OVER = Path("over")
AWAIT_THE_END = "until [ -e over ]; do sleep 0.05; done"


def stop_soon():
    """The work ends only some time after the stop, so that a limit has its chance."""

    def stop():
        realtime.sleep(0.2)
        os.kill(os.getpid(), signal.SIGSTOP)
        realtime.sleep(0.5)
        OVER.touch()

    threading.Thread(target=stop, daemon=True).start()


def work():
    stop_soon()
    while not OVER.exists():
        realtime.sleep(0.02)


def outcome_of(start, kind=simengine.Arm, **limits):
    arm = type("Mine", (kind,), {"needs_model": False, "start": start, "lacks": frozenset()})
    limits = {f"limits.{name}": value for name, value in limits.items()}
    (result,) = simengine.run("standing/recurring_report", arm=arm, weeks=1, set=limits).runs
    return result.reason if result.outcome == "error" else "graded"


def an_adapter_that_blocks():
    async def start(self, desk):
        work()

    return outcome_of(start, stall_seconds=LIMIT)


def an_adapter_that_waits():
    async def start(self, desk):
        await asyncio.to_thread(work)

    return outcome_of(start, stall_seconds=LIMIT, real_seconds=LIMIT + 1)


def an_attached_assistant():
    async def start(self, desk):
        work()

    attached._LONGEST_STOP = LIMIT
    attached.socket = SimpleNamespace(create_server=lambda _: socket.create_server(("127.0.0.1", 0)))  # any free port
    return outcome_of(start, AttachedArm)


def the_loops_patience():
    async def main():
        await asyncio.wait_for(asyncio.to_thread(work), 0.01)
        return asyncio.get_running_loop().time()

    return simengine.virtual_run(main(), patience=LIMIT)


def a_model():
    def behave(call):
        work()
        say("hello")(call)

    with Provider(behave, say("hello")) as provider:
        settings = {"base_url": provider.url, "persona_model": "rules", "set": {"limits.model_stall_seconds": LIMIT}}
        (result,) = simengine.run("standing/recurring_report", arm="agent", model="any", weeks=1, **settings).runs
    return result.ledger.failed_calls


def an_installer():
    stop_soon()
    return run_within(LIMIT, ["sh", "-c", AWAIT_THE_END]).returncode


def a_teams_command():
    stop_soon()
    command = Shell(seconds=LIMIT).run(AWAIT_THE_END, mounts=[Mount(Path.cwd())], cwd=str(Path.cwd()))
    return simengine.virtual_run(command).ending


def the_sandboxs_start():
    simengine.virtual_run(check_process_clock("UTC"))  # whatever has to be compiled
    slow = Path("bwrap").absolute()
    slow.write_text(f'#!/bin/bash\nexport PATH=/usr/bin:/bin\n{AWAIT_THE_END}\nexec {layout.find_bubblewrap()} "$@"\n')
    slow.chmod(0o755)
    sandbox._START_SECONDS, layout.find_bubblewrap = LIMIT, lambda: stop_soon() or str(slow)
    return simengine.virtual_run(check_process_clock("UTC"))


def the_preflight():
    async def run(command):
        loop = asyncio.get_running_loop()
        await asyncio.to_thread(work)
        await asyncio.sleep(86400)
        return 0, f"{loop.epoch:.0f} {loop.epoch + 86400:.0f}"

    preflight.__globals__["_REAL_LIMIT"] = LIMIT
    return simengine.virtual_run(preflight(run))


def run_case(case):
    Path(case).mkdir()
    os.chdir(case)
    Path("outcome").write_text(str(globals()[case]()))


if __name__ == "__main__":  # the cases share one stop, which is longer than their limits
    children = [multiprocessing.get_context("fork").Process(target=run_case, args=[case]) for case in sys.argv[1:]]
    for child in children:
        child.start()
    for child in children:
        os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    realtime.sleep(LIMIT + 1)
    for child in children:
        os.kill(child.pid, signal.SIGCONT)
