"""Times one seed of `simengine selftest`, as a user would run it."""

import json
import subprocess
import sys
import time

TARGET_SECONDS = 30


def main() -> None:
    began = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "simengine", "selftest", "--json"], stdout=subprocess.PIPE, check=True)
    seconds, report = time.monotonic() - began, json.loads(done.stdout)
    print(f"{report['scenarios']} scenarios, {report['results']} results: {seconds:.1f} s")
    print(f"at most {TARGET_SECONDS} s: {seconds <= TARGET_SECONDS}")
    sys.exit(seconds > TARGET_SECONDS)


if __name__ == "__main__":
    main()
