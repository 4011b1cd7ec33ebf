"""What a wake-up costs: a bot that polls each second for a week, beside libfaketime, and threads that take turns."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import simengine

TARGET_SPEED, TARGET_MICROSECONDS = 100_000, 100
REPEATS = 3
RATES = (100, 300, 1000, 3000, 10_000, 30_000, 100_000)
ON_TIME = 2.0  # seconds after the due time: one poll, and as much again
SCENARIO = """
version: 1
people: {ana: owner}
story:
  - {from: ana, says: 'Every day at 09:00 send me {"ping": 1}.'}
expect:
  reports:
    - {every: day 09:00, to: ana, fields: {ping: 1}}
"""
# One thread reads the chat, one looks at the clock each second, and any others poll for nothing.
BOT = """
import json, sys, threading, time
from datetime import datetime, timedelta

def idle():
    while True:
        time.sleep(10)

threading.Thread(target=sys.stdin.read, daemon=True).start()
for _ in range(IDLERS):
    threading.Thread(target=idle, daemon=True).start()
    time.sleep(PERIOD / 4)
now = datetime.now()
due = now.replace(hour=9, minute=0, second=0, microsecond=0) + timedelta(days=now.hour >= 9)
while True:
    time.sleep(PERIOD)
    if datetime.now() >= due:
        due += timedelta(days=1)
        print(json.dumps({"type": "say", "to": "ana", "text": '{"ping": 1}'}))
"""
# The same loop. Its firings come a real quarter second apart, since their spacing has no bearing on lateness.
FAKED_BOT = """
import sys, time
from datetime import datetime, timedelta

due, gap = datetime.now(), timedelta(seconds=int(sys.argv[1]) / 4)
for _ in range(7):
    due += gap
    while datetime.now() < due:
        time.sleep(1)
    print((datetime.now() - due).total_seconds())
"""


def play(period: int, idlers: int, pace: str) -> tuple[float, float]:
    """Gives the virtual and the real seconds after the boot."""
    with tempfile.TemporaryDirectory() as folder:
        scenario, bot = Path(folder, "ping.yaml"), Path(folder, "bot.py")
        scenario.write_text(SCENARIO)
        bot.write_text(f"PERIOD, IDLERS = {period}, {idlers}\n{BOT}")
        arm = f"cmd:{sys.executable} {bot}"
        (run,) = simengine.run(str(scenario), arm=arm, weeks=1, pace=pace, out=Path(folder, "runs")).runs
    if run.outcome != "pass" or run.stretched_waits:
        sys.exit(f"its speed means nothing, with {run.stretched_waits} waits stretched and this result: {run.reason}")
    return run.virtual_seconds, run.real_seconds - run.boot_seconds


def lateness_under_libfaketime(rate: int) -> float:
    command = ["faketime", "-f", f"@2027-03-01 00:00:00 x{rate}", sys.executable, "-c", FAKED_BOT, str(rate)]
    return max(map(float, subprocess.check_output(command).split()))


def main() -> None:
    speed = statistics.median(virtual / real for virtual, real in (play(1, 0, "leap") for _ in range(REPEATS)))
    is_fast = speed >= TARGET_SPEED
    print(f"a poll each second for a week: {speed:,.0f} times real speed; at least {TARGET_SPEED:,}: {is_fast}")
    if shutil.which("faketime"):
        late = {rate: statistics.median(lateness_under_libfaketime(rate) for _ in range(REPEATS)) for rate in RATES}
        best = max((rate for rate in RATES if late[rate] <= ON_TIME), default=0)
        print(f"  libfaketime is within {ON_TIME:g} s up to {best:,} times. Its latest firing of seven, by rate:")
        print("  " + ", ".join(f"{rate:,}: {seconds:.1f} s" for rate, seconds in late.items()))
    else:
        print("  to compare with libfaketime, install the package faketime")
    # Four threads that each poll every 10 s, so that no wake-up is followed by another of the same thread.
    cost = statistics.median(real / (virtual * 0.4) for virtual, real in (play(10, 3, "exact") for _ in range(REPEATS)))
    is_cheap = cost * 1e6 <= TARGET_MICROSECONDS
    print(f"a wake-up with four threads polling: {cost * 1e6:.0f} µs; at most {TARGET_MICROSECONDS}: {is_cheap}")
    sys.exit(not (is_fast and is_cheap))


if __name__ == "__main__":
    main()
