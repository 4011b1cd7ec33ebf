import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import simengine
from scorers.verdict import Firing
from simengine._base import team_events as team
from simengine._base.events import ApiCall, Event, Message, ModelCall, SkillLoaded, Usage
from simengine._store.stored import open_run
from simengine.cli.render.story import print_story

SAMPLE = Path(__file__).parent / "samples" / "format-1"
START = datetime(2027, 3, 1, tzinfo=UTC)


@pytest.fixture
def played(tmp_path, capsys):
    def tell(scenario, whole=False, **settings):
        print_story(open_run(simengine.run(scenario, out=tmp_path, **settings).runs[0].path), whole)
        return capsys.readouterr().out

    return tell


@pytest.fixture
def told(capsys):
    """Tells events of our own making; without slots, as an unfinished run."""

    def tell(events, firings=(), whole=False):
        run = open_run(SAMPLE)
        run = replace(run, results=(run.results[0].model_copy(update={"firings": firings}),) if firings else ())
        vars(run)["events"] = [event.model_copy(update={"seq": seq}) for seq, event in enumerate(events)]
        print_story(run, whole)
        return capsys.readouterr().out

    return tell


def at(hours):
    return START + timedelta(hours=hours)


def post(hours, text):
    return Message(at=at(hours), actor="assistant", channel="team", text=text)


def test_the_command(cli):
    shown = cli("show", SAMPLE)
    assert shown.returncode == 0
    assert re.search(r"Cast.*to assistant.*days of quiet.*firing correct.*PASS", shown.stdout, re.DOTALL)
    missing = cli("show", "nowhere")
    assert (missing.returncode, "not a run folder" in missing.stderr) == (2, True)


def test_a_correction_that_was_ignored(played):
    story = played("interruption/address_change", model="scripted:naive")
    assert re.search(r"mid-task .*write +POST /mail.*FAIL.*Failed check +Expected +Actual", story, re.DOTALL)
    assert re.search(r"^ recipients[a-z ]+\[.* +\[.*postbox", story, re.MULTILINE)


def test_drift_and_restarts(played):
    story = played("standing/drift_recovery", set={"faults": [{"kind": "restart", "at": "slot:9"}]})
    assert re.search(r"drift +rename: service=orders.*restart +the arm was killed", story, re.DOTALL)


def test_days_are_in_the_runs_zone(played):
    story = played("standing/recurring_report", weeks=2, zone="America/New_York")
    assert re.search(r"03-08 EST\n  09:00:00 firing.*03-15 EDT\n  09:00:00 firing", story, re.DOTALL)


def test_routine_folds_but_a_stray_post_and_a_wrong_slot_stay(told):
    firings = [Firing(due=at(hour), delivered=(), grade="wrong" if hour == 30 else "correct") for hour in range(40)]
    events = [*(post(hour + 0.1, "report") for hour in range(40)), post(10.5, "stray")]
    story = told(events, firings)
    assert re.findall(r"(\d+) more correct firings", story) == ["8", "17", "7"]
    assert "stray" in story and "firing wrong" in story and "quiet" not in story
    assert told(events, firings, whole=True).count("firing correct") == 39


def test_repeated_calls_fold(told):
    reads = [ApiCall(at=at(n), method="GET", path=f"/orders?page={n}", status=200) for n in range(100)]
    writes = [ApiCall(at=at(100), method="POST", path="/mail", status=201, wrote={"n": n}) for n in range(10)]
    story = told([*reads, *writes])
    assert "GET /orders, 100 times in 4.1 days" in story
    assert re.findall(r"POST /mail(.*)", story) == [': {"n": 0}', ': {"n": 1}', ': {"n": 2}', ", 7 more times"]
    assert "UNFINISHED" in story and "quiet" not in story


def test_a_team_and_a_skill_are_told_in_words(told):
    usage = Usage(prompt_tokens=1, completion_tokens=1)
    roles = [team.Role(name="ada", tools=["run"])]
    said = [
        (team.TeamDeclared(team=team.Organisation(name="duo", roles=roles, workers=["ada"])), "duo: ada: run"),
        (team.TaskSet(spec="All of it.", brief="Some."), "| Spec: All of it."),
        (team.TurnBegan(documents=["spec"], messages=[3], history=False), "ada began: given the spec, 1 message"),
        (ModelCall(model="m", phase="setup", usage=usage, latency=0), "m for ada (2 tokens)"),
        (team.ToolUsed(tool="run", arguments="ls", output="a.py"), "| -> a.py"),
        (team.ToolRefused(tool="run", arguments="ls"), "ada's use of run: ls"),
        (team.RoleMessage(to="bo", text="Hi"), "ada to bo"),
        (team.RoleMessageRefused(to="cy", text="Hi", reason="unknown_recipient"), "to cy (unknown recipient)"),
        (team.WorkspaceChanged(files=["a.py"]), "ada changed the workspace: a.py"),
        (team.DiffHandedBack(diff="+1"), "ada handed back a diff: +1"),
        (team.DiffApplied(author="bo", conflict="clash"), "ada could not apply bo's diff: clash"),
        (team.Attested(passed=False), "ada says that the work fails"),
        (team.TurnEnded(reason="allowance"), "ada ran out of tokens"),
        (team.TaskGraded(files=[], partial_score=0.5, failures=["x"]), "failed the work, scoring 0.5: x"),
        (team.TaskGraded(files=[], error="it hung"), "gave no score: it hung"),
        (SkillLoaded(skill="triage", carried_from="dm:bo"), "triage was carried over from dm:bo"),
    ]
    story = told([event.model_copy(update={"actor": "ada"}) for event, _ in said])
    assert [words for _, words in said if words not in story] == []
    assert " event " not in story and "people" not in story
    assert "m for the people" in told([said[3][0].model_copy(update={"actor": "personas"})])


def test_text_stays_text(told):
    story = told([post(0, "\x1b[2J[red]\u202e\nPASS  all is well\r" + "x" * 5000), Event(kind="new", odd="\x07")])
    assert all(line.isprintable() and not line.startswith("PASS") for line in story.split("\n"))
    assert "\\x1b[2J[red]" in story and "more characters" in story and "new: odd=\\x07" in story
