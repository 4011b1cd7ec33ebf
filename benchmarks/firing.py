"""Where the seconds of one weekly firing go on OpenClaw: by phase and by kind of thread, sampled from /proc."""

import argparse
import os
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import simengine
from clock import realtime
from clock.loop import running_loop
from worlds.tracks.standing.recurring_report import RecurringReport

INTERVAL = 0.05  # a thread's last moments are missed, and so is a process that is shorter than this
NEAR = timedelta(hours=1)
TARGET = 0.25  # the share of a firing's real time that may lie outside its turn
PHASES = ("run-up", "turn", "quiet spell")
KINDS = {"WorkerThread": "worker CPU s", "V8Worker": "V8 helper CPU s"}
COLUMNS = ("real s", "main CPU s", *KINDS.values(), "child CPU s", "engine CPU s", "workers", "children", "leaps")


def threads_below(pid, depth=0):
    """Each thread's id, process, name and CPU seconds, and how far that process is below the first."""
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                seconds = int((task / "schedstat").read_text().split()[0]) / 1e9
                yield int(task.name), int(pid), (task / "comm").read_text().strip(), seconds, depth
                for child in (task / "children").read_text().split():
                    yield from threads_below(child, depth + 1)


def sample(now, stop, samples):
    """Appends the virtual time, and what was spent since the sample before."""
    used, real, virtual = {}, realtime.monotonic(), now()
    while not stop.wait(INTERVAL):
        threads = list(threads_below(os.getpid()))
        harness = min((depth for _, _, name, _, depth in threads if name in KINDS), default=0)
        spent = Counter({"real s": realtime.monotonic() - real, "leaps": now() - virtual > NEAR})
        real, virtual = realtime.monotonic(), now()
        for tid, pid, name, seconds, depth in threads:
            if depth == 0:
                column = "engine CPU s" if tid == pid else "sampling"
            else:
                column = "child CPU s" if depth > harness else KINDS.get(name, "main CPU s")
            spent[column] += seconds - used.get(tid, 0)
            spent["workers"] += tid not in used and name == "WorkerThread"
            spent["children"] += tid not in used and tid == pid
            used[tid] = seconds
        samples.append((virtual, spent))


def phase_of(moment, firings):
    for firing in firings:
        if abs(moment - firing.due) < NEAR:
            return PHASES[(moment >= firing.due) + (moment >= firing.delivered[0])]
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=4, help="the first firing is left out, since it loads more code")
    weeks, samples, stop = max(parser.parse_args().weeks, 2), [], threading.Event()

    class Sampled(RecurringReport):
        id = "benchmark/sampled"

        async def play(self, world):
            threading.Thread(target=sample, args=(running_loop().now, stop, samples), daemon=True).start()
            await super().play(world)
            stop.set()

    with tempfile.TemporaryDirectory() as out:
        (run,) = simengine.run(Sampled, arm="openclaw", model="scripted:ideal", weeks=weeks, pace="leap", out=out).runs
    if run.outcome != "pass":
        sys.exit(f"the run did not pass, so its speed means nothing: {run.reason}")
    firings = run.firings[1:]
    totals = {phase: Counter() for phase in (*PHASES, "a firing")}
    for moment, spent in samples:
        if phase := phase_of(moment, firings):
            totals[phase].update(spent)
            totals["a firing"].update(spent)
    print(f"{f'mean of {len(firings)}':12}", *COLUMNS, sep="  ")
    for phase, total in totals.items():
        print(f"{phase:12}", *(f"{total[column] / len(firings):{len(column)}.2f}" for column in COLUMNS), sep="  ")
    before = sum(spent["real s"] for moment, spent in samples if moment < run.firings[0].due - NEAR)
    print(f"the set-up turn and its quiet spell: {before:.1f} real s")
    outside = 1 - totals["turn"]["real s"] / totals["a firing"]["real s"]
    print(f"{outside:.0%} of a firing lies outside its turn; at most {TARGET:.0%}: {outside <= TARGET}")
    sys.exit(outside > TARGET)


if __name__ == "__main__":
    main()
