"""Many runs of a passing scenario on a busy machine. None may fail or hang, or leave a process or a file behind."""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from simengine import summarize

RUNS = {"hermes": 200, "openclaw": 20}
HANG_SECONDS = 1800
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arm", choices=RUNS)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--spinners", type=int, default=os.cpu_count(), help="processes that only burn CPU time")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="the folder of a soak that was interrupted")
    options = parser.parse_args()
    runs = options.runs or RUNS[options.arm]
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1)  # so that whatever outlives a run is found among our children
    out = options.resume or Path(tempfile.mkdtemp(prefix=f"soak-{options.arm}-"))
    for name in ("tmp", "cwd"):
        (out / name).mkdir(exist_ok=True)
    sweep = [sys.executable, "-m", "simengine", "sweep", "standing/recurring_report", "--weeks", "1", "--json"]
    sweep += ["--arm", options.arm, "--model", "scripted:ideal", "--seeds", str(runs), "--jobs", str(options.jobs)]
    sweep += ["--set", f"limits.real_seconds={HANG_SECONDS}", "--out", str(out / "runs")]
    shared_before, began = set(Path("/dev/shm").iterdir()), time.monotonic()
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(options.spinners)]
    psutil.cpu_percent()
    try:
        environment = os.environ | {"TMPDIR": str(out / "tmp")}
        subprocess.run(sweep, cwd=out / "cwd", env=environment, stdout=subprocess.DEVNULL, check=False)
        busy = psutil.cpu_percent()
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    results = summarize(out / "runs").runs
    psutil.wait_procs(psutil.Process().children(True), timeout=5)  # a killed harness takes a moment to go
    processes = [each.cmdline() for each in psutil.Process().children(True) if each.status() != psutil.STATUS_ZOMBIE]
    files = [*(out / "tmp").iterdir(), *(out / "cwd").iterdir(), *(set(Path("/dev/shm").iterdir()) - shared_before)]
    outcomes = Counter(run.outcome for run in results)
    print(f"{options.arm}: {dict(outcomes)} in {time.monotonic() - began:.0f} s, with the cores {busy:.0f}% busy")
    for run in results:
        if run.outcome != "pass":
            print(f"  {run.outcome}: {run.reason} ({run.path})")
    print(f"left behind: processes {processes}, files {list(map(str, files))}\nThe runs are in {out}")
    sys.exit(outcomes != {"pass": runs} or bool(processes or files))


if __name__ == "__main__":
    main()
