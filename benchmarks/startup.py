"""How long `--help`, `list` and a short run take, beside importing Typer. Only `--help` has a target."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS, TARGET = 21, 2
SIMENGINE = str(Path(sys.executable).with_name("simengine"))
FLOOR = "import typer"
COMMANDS = {
    FLOOR: [sys.executable, "-c", FLOOR],
    "--help": [SIMENGINE, "--help"],
    "list": [SIMENGINE, "list"],
    "run": [SIMENGINE, "run", "standing/recurring_report"],
}


def seconds_for(command: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        subprocess.run(command, capture_output=True, check=True, cwd=folder)
        return time.monotonic() - began


def main() -> None:
    rounds = [[seconds_for(command) for command in COMMANDS.values()] for _ in range(REPEATS)]
    medians = dict(zip(COMMANDS, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    for name, seconds in medians.items():
        print(f"{name:14}{1000 * seconds:>6.0f} ms {seconds / medians[FLOOR]:>6.2f} times the floor")
    print(f"--help at most {TARGET} times: {(met := medians['--help'] <= TARGET * medians[FLOOR])}")
    sys.exit(not met)


if __name__ == "__main__":
    main()
