"""Status 1 means a failed verdict, however else a command ends."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

REPORT = "standing/recurring_report"
NOT_UTF_8 = os.fsdecode(b"caf\xe9")


def main_after(source, *arguments, **settings):
    program = f"{source}\nfrom simengine.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, **settings)


@pytest.mark.parametrize("error", ["KeyError('odd')", "EOFError()", "SystemExit(1)"])
def test_an_unforeseen_exception_is_no_failed_verdict(tmp_path, error):
    broken = f"import simengine.api\ndef run(*_, **__): raise {error}\nsimengine.api.run = run"
    done = main_after(broken, "run", REPORT, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == 3 and "Traceback" not in done.stderr
    assert "Traceback" in Path(re.search(r"\(see (.+)\)", done.stderr)[1]).read_text()


def test_a_reader_that_leaves_does_not_change_the_status(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "simengine", "run", REPORT, "--weeks", "1"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 0 and "Traceback" not in done.stderr


@pytest.mark.parametrize("module", ["typer", "pydantic"])
def test_ctrl_c_during_an_import_prints_no_traceback(tmp_path, module):
    interrupt = f"""
import os, signal, sys
sys.addaudithook(lambda event, about: event == "import" and about[0] == {module!r} and os.kill(os.getpid(), 2))
"""
    done = main_after(interrupt, "run", REPORT, cwd=tmp_path)
    assert done.returncode == 130 and "Traceback" not in done.stderr


@pytest.mark.slow
def test_names_that_are_not_utf_8(cli, tmp_path):
    assert cli("run", REPORT, "--weeks", 1, "--out", f"runs/{NOT_UTF_8}").returncode == 0
    assert cli("sweep", REPORT, "--weeks", 1, "--out", f"runs/swept-{NOT_UTF_8}").returncode == 0
    done = cli("report", "runs", "--html", f"{NOT_UTF_8}.html", "--json")
    assert done.returncode == 0 and (tmp_path / f"{NOT_UTF_8}.html").exists()
    assert [(tmp_path / run["path"]).is_dir() for run in json.loads(done.stdout)["runs"]] == [True, True]
    for command in ("report", "show", "replay", "rescore"):
        assert cli(command, f"runs/{NOT_UTF_8}").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", REPORT, "--model", "scripted:ideal", "--model", "scripted:naive"], "--model is given 2 times"),
        (["run", REPORT, "--set", "tolerance_minutes=1", "--set", "tolerance_minutes=2"], "two values"),
        (["sweep", REPORT, "--out", "o", "--zone=UTC", "--zone", "Asia/Tokyo"], "--zone is given 2 times"),
        (["sweep", REPORT, "--out", "o", "--set", "tolerance_minutes=1", "--vary", "tolerance_minutes=2"], "varied"),
    ],
)
def test_an_option_given_twice_is_not_dropped(cli, arguments, words):
    done = cli(*arguments)
    assert done.returncode == 2 and words in done.stderr
