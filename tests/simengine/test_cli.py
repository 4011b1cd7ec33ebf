import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from simengine._base.cache import find_compiler

RUN = ("run", "standing/recurring_report")


def test_the_demo_prints_twelve_correct_slots(cli):
    done = cli("demo")
    assert done.returncode == 0
    assert done.stdout.count("09:00 UTC") == 12
    assert "PASS  12 of 12 correct" in done.stdout


def test_json_has_the_documented_fields(cli):
    done = cli(*RUN, "--weeks", 12, "--zone", "America/New_York", "--json")
    (run,) = json.loads(done.stdout)["runs"]
    assert run.keys() >= {"path", "scenario", "arm", "model", "evidence", "seed", "outcome", "reason", "digest"}
    assert run.keys() >= {"checks", "firings", "tokens", "virtual_seconds", "real_seconds"}
    assert run["checks"][0].keys() >= {"name", "ok", "expected", "actual"}
    assert run["firings"][0]["due"] == "2027-03-08T09:00:00-05:00"
    assert run["firings"][0]["delivered"][0].endswith("-05:00")
    assert list(run["tokens"]) == ["setup", "firing", "change", "repair", "idle", "unattributed", "personas"]
    assert run["virtual_seconds"] == 12 * 7 * 86400 - 3600
    events = [json.loads(line) for line in cli("events", run["path"]).stdout.splitlines()]
    assert [event["seq"] for event in events] == list(range(len(events)))
    assert [event["at"] for event in events] == sorted(event["at"] for event in events)
    assert (events[0]["kind"], events[-1]["kind"]) == ("cast", "run_ended")
    assert sum(event["kind"] == "message" and event["actor"] == "assistant" for event in events) == 13


def test_list(cli):
    listed = json.loads(cli("list", "--json").stdout)
    assert "standing/recurring_report" in [scenario["id"] for scenario in listed["scenarios"]]
    assert {"reference", "hermes"} <= {arm["name"] for arm in listed["arms"]}
    assert "gated" in cli("list").stdout


def test_a_failed_verdict_exits_with_1_and_gives_the_reason_for_each_miss(cli):
    done = cli(*RUN, "--model", "scripted:yearly", "--weeks", 3)
    assert done.returncode == 1
    assert sum("wrong" in line and "missed: nothing came" in line for line in done.stdout.splitlines()) == 3


@pytest.mark.slow
def test_a_timeline_repeats_byte_for_byte_whatever_the_host(cli):
    def run(seed, **env):
        (result,) = json.loads(cli(*RUN, "--seed", seed, "--json", env=env).stdout)["runs"]
        return result["digest"], cli("events", result["path"]).stdout

    first = run(1, PYTHONHASHSEED="1", TZ="UTC")
    assert first == run(1, PYTHONHASHSEED="2", TZ="Asia/Tokyo", LC_ALL="C")
    assert first[0] != run(2)[0]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("run", "standing/recuring_report"), "try: standing/recurring_report"),
        (("run", "recurring_report"), "try: standing/recurring_report"),
        ((*RUN, "--arm", "hermez"), "try: hermes"),
        ((*RUN, "--zone", "Europe/Londn"), "try: Europe/London"),
        ((*RUN, "--zone", "../../etc/passwd"), "unknown zone"),
        ((*RUN, "--start", "2027-02-30"), "2027-02-28"),
        ((*RUN, "--pace", "lep"), "try: leap"),
        ((*RUN, "--profile", "stok"), "try: stock"),
        ((*RUN, "--model", "scripted:idea"), "try: scripted:ideal"),
        ((*RUN, "--arm", "hermes"), "needs a model"),
        ((*RUN, "--weeks", "0"), "weeks cannot be '0'"),
        ((*RUN, "--weeks", "many"), "--weeks"),
        ((*RUN, "--wekes", "2"), "--weeks"),
        ((*RUN, "--set", "tolerance=5"), "try: tolerance_minutes"),
        ((*RUN, "--set", "tolerance_minutes=soon"), "tolerance_minutes cannot be 'soon'"),
        ((*RUN, "--set", "limits.stall=5"), "try: limits.stall_seconds"),
        ((*RUN, "--set", "opens_at=08:55"), "15 minutes before the first firing"),
        ((*RUN, "--set", "limits"), "KEY=VALUE"),
        ((*RUN, "--out", "/dev/null/runs"), "cannot write the run"),
        (("events", "nowhere"), "not a run folder"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, tmp_path, arguments, says):
    done = cli(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1), done.stderr
    assert says in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.sandbox
@pytest.mark.parametrize(("missing", "package"), [("bwrap", "bubblewrap"), ("cc", "gcc")])
def test_a_missing_tool_names_its_package(cli, tmp_path, missing, package):
    (tools := tmp_path / "bin").mkdir()
    for name in {"bwrap", "cc", "as", "ld", "cat"} - {missing}:
        (tools / name).symlink_to(find_compiler() if name == "cc" else shutil.which(name))
    env = {"PATH": str(tools), "SIMENGINE_CACHE": str(tmp_path / "cache")}
    for done in (cli(*RUN, "--arm", "cmd:cat", env=env), cli("doctor", env=env)):
        assert (done.returncode, package in done.stdout, "Traceback" in done.stderr) == (3, True, False)


@pytest.mark.sandbox
def test_doctor_passes_on_a_machine_that_has_everything(cli):
    done = cli("doctor")
    assert (done.returncode, "FAIL" in done.stdout) == (0, False)


@pytest.mark.sandbox
def test_an_arms_text_cannot_act_on_the_terminal(cli, bot):
    done = cli(*RUN, "--arm", bot(r"hear(); say('team', '\x1b[2J\x9b'); sys.exit('[/bold]\x1b]0;title\x07')"))
    shown = done.stdout + done.stderr + cli("events", "runs").stdout
    assert done.returncode == 3
    assert "[/bold]" in shown
    assert not {"\x1b", "\x9b", "\x07"} & set(shown)


@pytest.mark.sandbox
def test_a_terminal_shows_the_virtual_date_and_the_speed(tmp_path, bot):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "simengine", *RUN, "--arm", bot("sys.stdin.read()"), "--pace", "real"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as engine:
        os.close(terminal)
        shown = b""
        while b"real speed" not in shown:
            shown += os.read(screen, 4096)
        engine.kill()
    os.close(screen)
    assert b"Mon 2027-03-01 14:00 UTC" in shown
