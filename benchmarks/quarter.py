"""Runs the quarter at its usual size, and at ten times the automations and the weeks. Time must follow the events."""

import json
import resource
import subprocess
import sys
import tempfile
import time

SIZES = {"usual": (13, 12), "10 x automations": (13, 120), "10 x weeks": (130, 12)}
TARGET_MEGABYTES = 300
NOISE = 1.25  # how much dearer an event may be at a larger size


def measure_once(weeks: int, automations: int) -> None:
    import simengine

    with tempfile.TemporaryDirectory() as out:
        simengine.run("standing/recurring_report", out=out)  # imports are no part of the work
        began = time.process_time()
        (run,) = simengine.run("concurrency/quarter", weeks=weeks, set={"automations": automations}, out=out).runs
        seconds = time.process_time() - began
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        if run.outcome != "pass":
            sys.exit(f"the run did not pass: {run.reason}")
        print(json.dumps([len(run.firings), len(simengine.read_events(run.path)), seconds, megabytes]))


def main() -> None:
    print(f"{'':18}{'slots':>7}{'events':>9}{'CPU s':>8}{'ms an event':>13}{'MB':>6}")
    rates, peaks = [], []
    for name, size in SIZES.items():
        slots, events, seconds, megabytes = json.loads(
            subprocess.check_output([sys.executable, __file__, *map(str, size)])
        )
        rates.append(1000 * seconds / events)
        peaks.append(megabytes)
        print(f"{name:18}{slots:>7,}{events:>9,}{seconds:>8.2f}{rates[-1]:>13.3f}{megabytes:>6.0f}")
    linear, small = max(rates) <= NOISE * rates[0], max(peaks) < TARGET_MEGABYTES
    print(f"time grows no faster than the events: {linear}; under {TARGET_MEGABYTES} MB: {small}")
    sys.exit(not (linear and small))


if __name__ == "__main__":
    measure_once(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
