"""Times one sweep of in-process runs with one job and with two, as whole commands. It needs two idle cores."""

import json
import statistics
import subprocess
import sys
import tempfile
import time

TARGETS = ["standing/recurring_report", "teaching"]
ARMS = ["--arm", "reference", "--arm", "agent", "--model", "scripted:ideal"]
SEEDS, ROUNDS = 50, 3
TARGET_SPEED_UP = 1.7


def measure_once(jobs: int, seeds: int) -> tuple[float, int, list[str]]:
    with tempfile.TemporaryDirectory() as out:
        options = ["--seeds", str(seeds), "--jobs", str(jobs), "--out", out, "--json"]
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "simengine", "sweep", *TARGETS, *ARMS, *options], capture_output=True
        )
        seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"the sweep ended with status {done.returncode}: {done.stderr.decode()[-1000:]}")
    swept = json.loads(done.stdout)
    return seconds, len(swept["planned"]), [run["digest"] for run in swept["runs"]]


def main(seeds: int = SEEDS, rounds: int = ROUNDS) -> None:
    print(f"{'jobs':>4}{'runs':>7}{'seconds':>9}{'runs a second':>15}")
    times: dict[int, list[float]] = {1: [], 2: []}
    digests = set()
    for jobs in [1, 2] * rounds:
        seconds, runs, found = measure_once(jobs, seeds)
        times[jobs].append(seconds)
        digests.add(tuple(found))
        print(f"{jobs:>4}{runs:>7}{seconds:>9.2f}{runs / seconds:>15.1f}", flush=True)
    speed_up = statistics.median(times[1]) / statistics.median(times[2])
    print(f"two jobs are {speed_up:.2f} times as fast (target {TARGET_SPEED_UP}); same digests: {len(digests) == 1}")
    sys.exit(speed_up < TARGET_SPEED_UP or len(digests) > 1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
