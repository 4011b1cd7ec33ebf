"""What the conductor adds to an idle hermes's own CPU time, at `step` pace."""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from clock.process.watch import RestDetector

import simengine
from clock.process import ProcessClock
from scorers.verdict import Verdict
from worlds.tracks.standing.recurring_report import RecurringReport

IDLE_HOURS, TARGET = 24, 0.25
PARTS = {
    "looking at every thread": (RestDetector, "sleepers"),
    "glancing at the woken ones": (RestDetector, "glance"),
    "jumping and waking": (ProcessClock, "_jump"),
    "pausing between glances": (ProcessClock, "_pause"),
}
spent, calls = Counter(), Counter()


def meter(part: str, owner: type, name: str) -> None:
    method = getattr(owner, name)

    def metered(*arguments):
        began = time.thread_time()
        result = method(*arguments)
        spent[part] += time.thread_time() - began
        calls[part] += 1
        return result

    setattr(owner, name, metered)


def cpu_seconds_below(pid: int) -> float:
    """Of every process under this one, and of those that they have waited for."""
    total = 0.0
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
            total += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + cpu_seconds_below(child)
    return total


class Idle(RecurringReport):
    id = "benchmark/idle"

    async def play(self, world):
        await asyncio.sleep(3600)  # past the chores that follow a boot
        engine, harness = time.process_time(), cpu_seconds_below(os.getpid())
        spent.clear()
        calls.clear()
        system = os.times().system
        await asyncio.sleep(IDLE_HOURS * 3600)
        Idle.parts = [(part, spent[part], calls[part]) for part in PARTS]
        self.used = {"engine": time.process_time() - engine, "harness": cpu_seconds_below(os.getpid()) - harness}
        self.used["kernel"] = os.times().system - system

    def score(self, events):
        return Verdict(outcome="pass", reason="", metrics=self.used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", action="store_true", help="show the engine's time by part, which adds to it")
    if profile := parser.parse_args().profile:
        for part, place in PARTS.items():
            meter(part, *place)
    with tempfile.TemporaryDirectory() as out:
        (run,) = simengine.run(Idle, arm="hermes", model="scripted:ideal", pace="step", out=out).runs
    if run.outcome != "pass":
        sys.exit(run.reason)
    engine, harness = run.metrics["engine"], run.metrics["harness"]
    print(
        f"{IDLE_HOURS} idle hours: hermes {harness:.1f} CPU s, the engine {engine:.1f}, or {engine / harness:.0%} more"
    )
    if profile:
        for part, seconds, count in Idle.parts:
            print(f"{seconds / engine:5.0%} {part}, {count:,} times")
        print(f"{run.metrics['kernel'] / engine:5.0%} of it all is in the kernel")
    print(f"at most {TARGET:.0%}: {engine <= TARGET * harness}")
    sys.exit(engine > TARGET * harness)


if __name__ == "__main__":
    main()
