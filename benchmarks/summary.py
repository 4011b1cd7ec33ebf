"""How long a summary of 1,000 runs takes: five arms, 200 seeds, each a relabelled copy of one real run."""

import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import simengine
from simengine.summary import regressions, summarize, write_summary

RUNS, ARMS = 1000, 5


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (real,) = simengine.run("standing/recurring_report", out=root / "real").runs
        for number in range(RUNS):
            folder = shutil.copytree(real.path, root / "runs" / str(number))
            labels = {"arm": f"arm{number % ARMS}", "seed": number // ARMS, "outcome": "pass" if number % 7 else "fail"}
            with closing(sqlite3.connect(folder / "run.db")) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("UPDATE verdicts SET json = ?", [real.model_copy(update=labels).model_dump_json()])
        began, processor = time.perf_counter(), time.process_time()
        summary = summarize(root / "runs")
        write_summary(summary, root / "out")
        regressions(summary, root / "out")
        seconds, busy = time.perf_counter() - began, time.process_time() - processor
        print(f"{len(summary.runs):,} runs summarised, written and compared in {seconds:.1f} s ({busy:.1f} s of CPU)")


if __name__ == "__main__":
    main()
