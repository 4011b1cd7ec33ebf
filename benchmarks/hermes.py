"""Measures twelve weeks of hermes-agent: speed after boot, and the peak memory of the engine's own process."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile

TARGET_SPEED, TARGET_MEGABYTES = 500_000, 150


def measure_once(plan: str, weeks: int) -> None:
    import simengine

    with tempfile.TemporaryDirectory() as out:
        results = simengine.run(
            "standing/recurring_report", arm="hermes", model=f"scripted:{plan}", weeks=weeks, out=out
        )
    (run,) = results.runs
    if run.outcome != "pass":
        sys.exit(f"the run did not pass, so its speed means nothing: {run.reason}")
    seconds = run.real_seconds - run.boot_seconds
    figures = {
        "boot s": run.boot_seconds,
        "after boot s": seconds,
        "x real speed": run.virtual_seconds / seconds,
        "engine MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }
    print(json.dumps(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plan", default="ideal")
    parser.add_argument("--weeks", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        measure_once(options.plan, options.weeks)
        return
    # A process for each run, so that each peak is its own.
    command = [sys.executable, __file__, "--once", "--plan", options.plan, "--weeks", str(options.weeks)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(options.repeats)]
    print(f"hermes, scripted:{options.plan}, {options.weeks} weeks: median (range) of {options.repeats} runs")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"  {name:14}{statistics.median(values):>14,.1f}  ({min(values):,.1f} to {max(values):,.1f})")
    if (options.plan, options.weeks) == ("ideal", 12):
        fast = statistics.median(run["x real speed"] for run in runs) >= TARGET_SPEED
        small = max(run["engine MB"] for run in runs) < TARGET_MEGABYTES
        print(f"at least {TARGET_SPEED:,}x: {fast}; under {TARGET_MEGABYTES} MB: {small}")
        sys.exit(not (fast and small))


if __name__ == "__main__":
    main()
