"""Builds a report of 1,000 runs and one of a timeline of 100,000 events, and times each in headless Chromium.

The 1,000 runs are copies of ten that are played here, under four arms' names and 25 seeds. The long timeline is a
played quarter whose posts, requests and model calls are repeated at later minutes. Each copy is packed by itself.
"""

import json
import math
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

from playwright.sync_api import sync_playwright

import simengine
from simengine._report.building import report

SCENARIOS = ("recurring_report", "silent_drift_units", "drift_recovery", "clock_change", "change_without_regression")
ARMS, SEEDS, EVENTS = 4, 25, 100_000
REPEATED = ("message", "api_call", "model_call")
REFERENCES = ("message", "answering", "began", "retry_of")
CPU = "ThreadTime"
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def many_runs(work: Path) -> Path:
    for scenario, plan in product(SCENARIOS, ("ideal", "naive")):
        (played,) = simengine.run(f"standing/{scenario}", model=f"scripted:{plan}", out=work / "played").runs
        for arm, seed in product(range(ARMS), range(SEEDS)):
            copy = shutil.copytree(played.path, work / "many" / f"{played.path.name}-{arm}-{seed}")
            result = played.model_copy(update={"arm": f"copy-{arm}", "seed": seed})
            with closing(sqlite3.connect(copy / "run.db")) as database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("UPDATE verdicts SET json = ?", [result.model_dump_json()])
                database.commit()
    return work / "many"


def long_run(work: Path) -> Path:
    (played,) = simengine.run("concurrency/quarter", out=work / "long").runs
    with closing(sqlite3.connect(played.path / "run.db")) as database:
        events = [json.loads(line) for (line,) in database.execute("SELECT json FROM events")]
        exchanges = {seq: bodies for seq, *bodies in database.execute("SELECT * FROM exchanges")}
        busy = [event for event in events if event["kind"] in REPEATED]
        copies = [
            event | {"at": (datetime.fromisoformat(event["at"]) + timedelta(minutes=7 * turn)).isoformat()}
            for turn in range(1, math.ceil(EVENTS / len(busy)) + 1)
            for event in busy
        ]
        events = sorted((events + copies)[:EVENTS], key=lambda event: datetime.fromisoformat(event["at"]))
        first = {event["seq"]: seq for seq, event in reversed(list(enumerate(events)))}
        database.executescript("DELETE FROM events; DELETE FROM exchanges")
        for seq, event in enumerate(events):
            moved = {name: first[event[name]] for name in REFERENCES if event.get(name) is not None}
            database.execute("INSERT INTO events VALUES (?, ?)", [seq, json.dumps(event | moved | {"seq": seq})])
            if bodies := exchanges.get(event["seq"]):
                database.execute("INSERT INTO exchanges VALUES (?, ?, ?)", [seq, *bodies])
        database.commit()
    return played.path


def build(title: str, folder: Path, file: Path) -> str:
    began = time.process_time()
    made = report(folder, html=file)
    seconds, megabytes = time.process_time() - began, file.stat().st_size / 1e6
    print(f"{title}: {len(made.summary.runs):,} results, {megabytes:.1f} MB, {seconds:.1f} CPU s", *made.left_out)
    return file.as_uri()


def measure(page, name: str, act, until: str = "main", times: int = 1) -> None:
    """From the action until what it brings has been painted, with Playwright's round trips.

    The CPU time is that of the page's main thread, and says more than the other on a busy machine.
    """
    session, taken = page.context.new_cdp_session(page), []
    session.send("Performance.enable")

    def busy() -> float:
        return next(each["value"] for each in session.send("Performance.getMetrics")["metrics"] if each["name"] == CPU)

    before = 0 if page.url == "about:blank" else busy()  # a file gets a process of its own
    for _ in range(times):
        began = time.perf_counter()
        act()
        page.wait_for_selector(until)
        page.evaluate(PAINTED)
        taken.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (busy() - before) / times
    session.detach()
    spread = f"  (median of {times}; slowest {max(taken):.0f})" if times > 1 else ""
    print(f"  {name:30}{cpu:>7.0f} CPU ms{statistics.median(taken):>7.0f} ms{spread}", flush=True)


def use_many(page, address: str) -> None:
    measure(page, "load the grid", lambda: page.goto(address), ".cell")
    measure(page, "list the runs", lambda: page.click("nav >> text=Runs"), "[data-view=runs]")
    measure(page, "filter them", lambda: page.fill("input", "drift fail"))
    measure(page, "open one", lambda: page.click("tbody a"), ".lanes[width]")
    measure(page, "first plot", lambda: page.click("nav >> text=Costs"), ".plot circle")


def use_long(page, address: str) -> None:
    measure(page, "load the timeline", lambda: page.goto(address), ".lanes[width]")
    page.focus(".lanes")
    measure(page, "next event, all in view", lambda: page.keyboard.press("ArrowRight"), times=20)
    measure(page, "zoom in", lambda: page.keyboard.press("+"), times=20)
    measure(page, "zoom out", lambda: page.keyboard.press("-"), times=20)
    measure(page, "list the events", lambda: page.click("#panel-events"), ".panel .event")
    measure(page, "filter them", lambda: page.fill("input", "model call"))
    measure(page, "first model exchange", lambda: page.click(".panel .event"), ".exchange details")


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("this needs Chromium: apt-get install chromium")
    problems = []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        work, browser = Path(scratch), playwright.chromium.launch(executable_path=chromium)
        for title, make, use in (("Many runs", many_runs, use_many), (f"{EVENTS:,} events", long_run, use_long)):
            address = build(title, make(work), work / f"{make.__name__}.html")
            page = browser.new_page()
            page.set_default_timeout(120_000)
            page.on("pageerror", lambda error: problems.append(error.message))
            use(page, address)
            page.close()
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
