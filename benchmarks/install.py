"""A harness's first run, on an empty cache, beside its second, which must install and compile nothing."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DOWNLOAD_CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache")


def timed_run(arm: str, scratch: Path) -> tuple[float, float]:
    """Seconds for the whole command, and for the boot within it."""
    command = [sys.executable, "-m", "simengine", "run", "standing/recurring_report", "--weeks", "1", "--json"]
    command += ["--arm", arm, "--model", "scripted:ideal", "--out", str(scratch / "runs")]
    caches = {name: str(scratch / name) for name in ("SIMENGINE_CACHE", *DOWNLOAD_CACHES)}
    began = time.monotonic()
    done = subprocess.run(command, env=os.environ | caches, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"the run did not pass, so its speed means nothing: {done.stdout or done.stderr}")
    (run,) = json.loads(done.stdout)["runs"]
    if run["outcome"] != "pass":
        sys.exit(f"the run did not pass, so its speed means nothing: {run['reason']}")
    return time.monotonic() - began, run["boot_seconds"]


def stamps(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*") if not path.is_dir()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arm", choices=("hermes", "openclaw", "opencode"))
    arm = parser.parse_args().arm
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "SIMENGINE_CACHE")
        first, _ = timed_run(arm, Path(scratch))
        before = stamps(cache)
        second, boot = timed_run(arm, Path(scratch))
        changed = {path.relative_to(cache) for path, _ in stamps(cache) ^ before}
    print(f"{arm}, one week: {first:.1f} s the first time; {second:.1f} s the second, {boot:.1f} s of them to boot")
    print(f"the second run changed {len(changed)} of the cache's {len(before):,} files", *sorted(changed)[:5])
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
