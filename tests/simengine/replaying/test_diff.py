import json
from datetime import UTC, datetime, timedelta

import pytest

import simengine
from scorers.verdict import Verdict
from simengine import UsageError
from simengine._base.events import ApiCall, Message
from simengine._replay.diff import first_difference
from worlds.tracks.standing.recurring_report import RecurringReport

START = datetime(2027, 3, 1, tzinfo=UTC)


def test_diff_shows_the_first_differing_event_and_the_changed_slots(report, cli):
    right, again, wrong = (report(weeks=2, model=f"scripted:{plan}") for plan in ("ideal", "ideal", "naive"))
    same = cli("diff", right.path, again.path)
    assert (same.returncode, same.stdout) == (0, "The timelines are the same.\nNo verdict changed.\n")
    done = cli("diff", right.path, wrong.path, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["difference"]["a"]["seq"], printed["difference"]["fields"][0]) == (1, 4, "model")
    (change,) = printed["changes"]
    assert (change["a"], change["b"], change["checks"][:2]) == (
        "pass",
        "fail",
        [each.name for each in right.checks[:2]],
    )
    assert "standing/recurring_report: pass -> fail" in cli("diff", right.path, wrong.path).stdout


def said(seconds, channel, text):
    return Message(at=START + timedelta(seconds=seconds), actor="assistant", channel=channel, text=text)


def test_for_an_external_arm_only_effects_count():
    first = [said(1, "a", "made job 3f9a1c0b77de"), said(2, "b", "two"), said(3, "b", "three")]
    read = ApiCall(at=START, method="GET", path="/orders", status=200)
    second = [read, said(9, "b", "three"), said(9, "b", "two"), said(30, "a", "made job 77de3f9a1c0b")]
    assert first_difference(first, second, exact=False) is None
    assert first_difference(first, second, exact=True).b["kind"] == "api_call"
    assert first_difference(first, [*second, said(40, "b", "two")], exact=False).a is None
    assert first_difference(first, second[:3], exact=False).b is None
    assert first_difference(first, [*first[:2], said(3600, "b", "three")], exact=False).fields == ("at",)
    assert first_difference(first, [*first[:2], said(3, "b", "four")], exact=False).fields == ("text",)


def test_every_scenario_scores_the_same_from_its_folder(tmp_path):
    runs = simengine.run("all", seed=3, zone="Asia/Kathmandu", model="scripted:naive", out=tmp_path).runs
    assert [each for path in dict.fromkeys(run.path for run in runs) for each in simengine.rescore(path).runs] == [
        *runs
    ]


def test_a_mended_scorer_changes_the_verdict_and_not_the_folder(report):
    class Stricter(RecurringReport):
        id = RecurringReport.id

        def score(self, events):
            return Verdict(outcome="fail", reason=f"{len(events)} events")

    result = report(weeks=1)
    stored = (result.path / "run.db").read_bytes()
    rescored = simengine.rescore(result.path, scenario=Stricter)
    assert (rescored.exit_status, rescored.changes[0].a, rescored.changes[0].b) == (1, "pass", "fail")
    assert (result.path / "run.db").read_bytes() == stored


def test_an_error_stays_an_error(report):
    result = report(max_tokens=1)
    assert simengine.rescore(result.path).runs == (result,)


def test_a_scenario_that_is_gone_is_asked_for(tmp_path):
    class Mine(RecurringReport):
        id = "mine/report"

    (result,) = simengine.run(Mine, weeks=1, out=tmp_path).runs
    with pytest.raises(UsageError, match="give --scenario"):
        simengine.replay(result.path)
    assert simengine.replay(result.path, scenario=Mine, out=tmp_path).matched
