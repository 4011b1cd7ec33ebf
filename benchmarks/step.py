"""What the conductor adds to an idle hermes's own CPU time, at `step` pace."""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

import simengine
from scorers.verdict import Verdict
from worlds.tracks.standing.recurring_report import RecurringReport

IDLE_HOURS, TARGET = 24, 0.1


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
        await asyncio.sleep(IDLE_HOURS * 3600)
        self.used = {"engine": time.process_time() - engine, "harness": cpu_seconds_below(os.getpid()) - harness}

    def score(self, events):
        return Verdict(outcome="pass", reason="", metrics=self.used)


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        (run,) = simengine.run(Idle, arm="hermes", model="scripted:ideal", pace="step", out=out).runs
    if run.outcome != "pass":
        sys.exit(run.reason)
    engine, harness = run.metrics["engine"], run.metrics["harness"]
    print(
        f"{IDLE_HOURS} idle hours: hermes {harness:.1f} CPU s, the engine {engine:.1f}, or {engine / harness:.0%} more"
    )
    print(f"at most {TARGET:.0%}: {engine <= TARGET * harness}")
    sys.exit(engine > TARGET * harness)


if __name__ == "__main__":
    main()
