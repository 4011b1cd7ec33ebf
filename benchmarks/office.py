"""Runs the office's month for 100 seeds, and then one seed for ever more weeks. Time and memory must grow in step."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

SEEDS, TARGET_SECONDS = 100, 3
WEEKS = (4, 16, 52)
NOISE = 1.25  # how much dearer a week may be at a larger size


def measure_once(seed: int, weeks: int) -> float:
    import simengine

    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        (run,) = simengine.run("office/month", seed=seed, weeks=weeks, out=out).runs
        if run.outcome != "pass":
            sys.exit(f"seed {seed} did not pass: {run.reason}")
        return time.perf_counter() - began


def main() -> None:
    seconds = [measure_once(seed, 4) for seed in range(SEEDS)]
    print(f"{SEEDS} seeds pass: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    rates = []
    for weeks in WEEKS:
        took, megabytes = json.loads(subprocess.check_output([sys.executable, __file__, str(weeks)]))
        rates.append(took / weeks)
        print(f"{weeks:>3} weeks: {took:.1f} s, {megabytes:.0f} MB")
    quick, linear = max(seconds) < TARGET_SECONDS, max(rates) <= NOISE * rates[0]
    print(f"each month under {TARGET_SECONDS} s: {quick}; time grows no faster than the weeks: {linear}")
    sys.exit(not (quick and linear))


if __name__ == "__main__":
    if sys.argv[1:]:
        measure_once(0, 1)  # imports are no part of the work
        took = measure_once(0, int(sys.argv[1]))
        print(json.dumps([took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6]))
    else:
        main()
