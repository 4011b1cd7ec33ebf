"""The command on a run's page, run in a shell as a reader would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simengine
from simengine._report.building import report
from simengine._store.stored import open_run
from tests.simengine.reporting.stored import blobs, restate, story_of

FILE = """\
version: 1
zone: Asia/Tokyo
seed: 5
people: {ana: owner}
story: [{from: ana, says: "It's $(touch spoiled) `time`: ping me daily at 09:00, 100% \\\\ café."}]
expect:
  must: [{name: ping, message_to: "dm:ana", contains: ping, every: day 09:00}]
plans:
  ideal: [{when: ping me, do: [{schedule: ping, every: day 09:00, reply: ping}], reply: Will do.}]
"""
CODED = """
from worlds.tracks.standing.recurring_report import RecurringReport

class Mine(RecurringReport):
    id = "own/mine"
"""
KEY = "d41d8cd98f00b204e980"


def command_of(folder, tmp_path):
    return story_of(report(folder, html=tmp_path / "report.html"))["command"]


@pytest.fixture
def assert_repeats(tmp_path):
    def check(*results):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = f"{command_of(results[0].path, tmp_path)['text']} --out again"
        variables = os.environ | {"PATH": path, "TMPDIR": str(tmp_path)}
        done = subprocess.run(["sh", "-c", command], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert (tmp_path / "again").exists(), done.stderr
        first, again = open_run(results[0].path), open_run(tmp_path / "again")
        facts = [[(run.scenario, run.outcome, run.digest) for run in each.results] for each in (first, again)]
        assert facts[0] == facts[1]
        elsewhere = {"out", "recording", "recorded_until"}
        assert again.manifest.settings.model_dump(exclude=elsewhere) == first.manifest.settings.model_dump(
            exclude=elsewhere
        )
        assert not (tmp_path / "spoiled").exists()

    return check


def test_with_a_zone_a_start_parameters_and_faults(tmp_path, assert_repeats):
    values = {"tolerance_minutes": 3, "faults.restart.at": "+9d", "limits.events": 5000}
    settings = {"zone": "America/New_York", "start": "2027-03-02", "seed": -(2**62), "weeks": 3, "profile": "stock"}
    assert_repeats(*simengine.run("standing/recurring_report", set=values, out=tmp_path / "runs", **settings).runs)


def test_with_some_cells_of_a_conversation(played, tmp_path, assert_repeats):
    assert command_of(played["meeting"][0].path, tmp_path)["text"].startswith("simengine run meeting --")
    assert_repeats(*simengine.run(["custody/password", "custody/key"], out=tmp_path / "runs").runs)


def test_with_a_scenario_file_that_is_gone_and_whose_pins_were_overridden(tmp_path, assert_repeats):
    (file := tmp_path / "ana's file.yaml").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    results = simengine.run(file, zone="UTC", seed=0, out=tmp_path / "runs").runs
    file.unlink()
    assert_repeats(*results)


def test_with_a_scenario_in_python(tmp_path, assert_repeats):
    (tmp_path / "my own.py").write_text(CODED)
    assert_repeats(*simengine.run(tmp_path / "my own.py", weeks=1, out=tmp_path / "runs").runs)


def test_with_a_fork(played, tmp_path, assert_repeats):
    assert_repeats(*simengine.fork(played["right"].path, "+2d", model="scripted:mute", out=tmp_path).runs)


@pytest.mark.sandbox
def test_with_a_command_as_the_arm(bot, tmp_path, assert_repeats):
    arm = bot("while True: say(hear().get('channel', 'team'), sys.argv[1])") + """ "it's \\$(touch spoiled)" """
    assert_repeats(*simengine.run("attribution/silence", arm=arm.strip(), out=tmp_path / "runs").runs)


@pytest.mark.parametrize(
    "settings",
    [
        {"arm": f"cmd:bot --api-key {KEY}"},
        {"arm": f"cmd:env BOT_TOKEN='{KEY}' bot"},
        {"arm": f"cmd:bot https://me:{KEY}@example.com"},
        {"arm": f"cmd:bot sk-{KEY}"},
        {"set": {"arm": {"config": {"apiKey": KEY}}}},
        {"set": {"arm": {"arguments": ["--token", KEY]}}},
        {"base_url": f"https://example.com/v1?key={KEY}&a=1"},
    ],
)
def test_no_key_in_the_settings_reaches_the_page(played, altered, tmp_path, settings):
    run = altered(played["leak"], arm=settings.get("arm", "reference"))
    restate(run, settings)
    (run / "arm.log").write_text(f"ERROR: refused {settings}")
    assert "[key]" in command_of(run, tmp_path)["text"]
    assert KEY not in "".join(blobs(tmp_path / "report.html").values())


def test_nor_does_one_from_the_environment(played, altered, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    restate(run := altered(played["leak"]), {"arm": f"cmd:bot {KEY}"})
    assert "--arm 'cmd:bot [key]'" in command_of(run, tmp_path)["text"]


@pytest.mark.parametrize(
    ("changes", "has_command", "note"),
    [
        ({"settings": {"arm": "Mine"}}, True, "give --arm FILE.py:Mine"),
        ({"settings": {"arm": "cmd:a\x1b[201~b"}}, False, "control characters"),
        ({"scenario_file": "lost.yaml"}, False, "lost its copy of lost.yaml"),
        ({"edition": 99}, True, "played edition 99"),
    ],
)
def test_a_command_that_may_not_repeat_the_run_says_so(played, tmp_path, changes, has_command, note):
    restate(run := shutil.copytree(played["leak"].path, tmp_path / "run"), **changes)
    command = command_of(run, tmp_path)
    assert (bool(command["text"]), note in " ".join(command["notes"])) == (has_command, True)
