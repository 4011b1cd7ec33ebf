import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import pytest

import simengine
from clock import realtime
from simengine import RunResult, UsageError, read_events
from simengine._records.results import timeline_digest
from simengine._store.reader import read_exchanges, read_verdict
from worlds.tracks.standing.recurring_report import RecurringReport

SAMPLES = Path(__file__).with_name("samples")


def test_a_run_folder_holds_the_timeline_the_recording_and_the_verdict(report):
    result = report(weeks=2, seed=5)
    events = read_events(result.path)
    assert timeline_digest(events) == result.digest
    assert list(read_exchanges(result.path)) == [event.seq for event in events if event.kind == "model_call"]
    assert read_verdict(result.path) == result.model_dump(mode="json")
    manifest = json.loads((result.path / "manifest.json").read_text())
    assert (manifest["finished"], manifest["settings"]["seed"], manifest["settings"]["weeks"]) == (True, 5, 2)
    assert sorted(file.name for file in result.path.iterdir()) == ["arm.log", "manifest.json", "run.db"]


def test_a_run_of_format_1_opens_whole():
    run = SAMPLES / "format-1"
    events, result = read_events(run), RunResult.model_validate(read_verdict(run))
    assert [event.kind for event in events if event.kind != "model_call"] == [
        *("cast", "arm_started", "message", "heard", "api_call", "message", "api_call", "message", "run_ended")
    ]
    assert len(read_exchanges(run)) == 6
    assert (result.outcome, result.firings[0].grade) == ("pass", "correct")


def test_a_newer_or_damaged_run_is_explained_and_left_alone(tmp_path):
    database = shutil.copytree(SAMPLES / "format-1", tmp_path / "run") / "run.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    for content, says in ((database.read_bytes(), "format 99"), (b"not a database" * 99, "cannot read")):
        database.write_bytes(content)
        with pytest.raises(UsageError, match=says):
            read_events(database.parent)
        assert database.read_bytes() == content


@pytest.mark.asyncio
async def test_run_works_where_a_loop_is_already_running(tmp_path):
    assert simengine.run("standing/recurring_report", weeks=1, out=tmp_path).runs[0].outcome == "pass"


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path] if marker.encode() in path.read_bytes() else []
    return found


def wait_for(condition):
    deadline = realtime.monotonic() + 60
    while not condition():
        assert realtime.monotonic() < deadline
        realtime.sleep(0.02)


@pytest.mark.sandbox
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_engine_that_is_stopped_leaves_no_process_and_a_readable_run(cli, bot, tmp_path, ending):
    marker = uuid.uuid4().hex
    arm = bot(f"""
        os.system("(trap '' TERM HUP INT; setsid sh -c 'sleep infinity; : {marker}' &)")
        hear(); say("team", "still here"); hear()
    """)

    def has_spoken():
        with suppress(UsageError):
            return any(getattr(event, "text", "") == "still here" for event in read_events(tmp_path / "runs"))

    command = [sys.executable, "-m", "simengine", "run", "standing/recurring_report", "--arm", arm, "--pace", "real"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
    ) as engine:
        try:
            wait_for(lambda: has_spoken() and processes_with(marker))
        finally:
            engine.send_signal(ending)
        assert "Traceback" not in engine.stderr.read()
    assert engine.returncode == (130 if ending == signal.SIGINT else -ending)
    wait_for(lambda: not processes_with(marker) and not processes_with(str(tmp_path)))
    printed = cli("events", "runs")
    assert (printed.returncode, "still here" in printed.stdout, "unfinished" in printed.stderr) == (0, True, True)


def test_a_scorer_that_crashes_is_an_error_and_not_a_failure(tmp_path):
    class Broken(RecurringReport):
        def score(self, events):
            raise KeyError("lost")

    (result,) = simengine.run(Broken, weeks=1, out=tmp_path).runs
    assert (result.outcome, "KeyError" in (result.path / "traceback.txt").read_text()) == ("error", True)
