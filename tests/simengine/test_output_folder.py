"""Trouble with the output folder gets a clear error, never a verdict on the arm, and loses nothing stored."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import simengine
from arms.sandbox.layout import find_bubblewrap
from simengine._base.errors import UsageError
from simengine._store.reader import read_events, read_results


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """What full_disk.py saw, on a real disk of 2 MB with a read-only folder in it."""
    disk = tmp_path_factory.mktemp("disk")
    mounts = ["--size", 2**21, "--tmpfs", disk, "--tmpfs", disk / "locked", "--remount-ro", disk / "locked"]
    script = [sys.executable, Path(__file__).with_name("full_disk.py"), disk, 0, 10, 18, 22, 30]
    command = [find_bubblewrap(), "--dev-bind", "/", "/", "--die-with-parent", *mounts, *script]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.sandbox
def test_a_run_on_a_full_disk_says_so_or_is_whole(cramped):
    for moment, tried in cramped["runs"].items():
        assert tried["litter"] == [], moment
        if tried["status"] == 0:
            assert tried["runs"] == [cramped["whole"]], moment
        else:
            assert (tried["status"] in (2, 3), "No space left on device" in tried["said"]) == (True, True), tried
            assert all(run["outcomes"] in ([], ["error"]) for run in tried["runs"]), moment
    assert cramped["runs"]["0 pages"]["runs"] == []
    assert cramped["runs"]["midway"]["status"] != 0
    assert cramped["runs"]["verdict"]["runs"] == [{"events": cramped["whole"]["events"], "outcomes": []}]


@pytest.mark.sandbox
def test_other_writes_name_their_cause_and_earlier_files_are_kept(cramped):
    for what, tried in cramped["others"].items():
        cause = "Read-only file system" if what.startswith("read-only") else "No space left on device"
        assert (tried["status"], cause in tried["said"], tried.get("litter", [])) == (2, True, []), tried
    assert (cramped["intact"], cramped["files"]) == (True, ["locked", "report.html", "runs"])


def test_two_runs_at_once_into_one_new_folder_are_both_whole(report):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: report(weeks=1), range(2))
    assert (first.path != second.path, first.digest) == (True, second.digest)
    assert [read_results(run.path)[0].outcome for run in (first, second)] == ["pass", "pass"]
    assert read_events(first.path) == read_events(second.path)


def test_a_stored_run_or_a_file_is_refused_as_the_folder_and_left_alone(report):
    run = report(weeks=1).path
    before = {file: file.read_bytes() for file in run.iterdir()}
    for out, said in [(run, "names a stored run"), (run / "run.db", "is a file"), (run / "run.db/x", "Not a dir")]:
        with pytest.raises(UsageError, match=said):
            simengine.run("standing/recurring_report", weeks=1, out=out)
    assert {file: file.read_bytes() for file in run.iterdir()} == before
