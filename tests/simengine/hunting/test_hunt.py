import json
import shlex
from pathlib import Path

import pytest

import simengine
from simengine import UsageError
from simengine._hunt.hunter import Tally
from simengine._sweep.pools import LocalPool
from tests.simengine.reporting.stored import index_of

HERE = Path(__file__).parent
FORGETFUL, FLAKY, BROKEN, MUTE = (
    f"{HERE}/arms_for_hunts.py:{name}" for name in ("Forgetful", "Flaky", "Broken", "Mute")
)
LOST = "a calendar reminder never comes, after restart"
OWN = """
Version: 1
people: {ana: owner}
story: [{from: ana, says: Ping me daily at 09:00.}]
expect:
  must: [{name: ping, message_to: dm:ana, contains: ping, every: day 09:00}]
plans:
  ideal: [{when: ping me, do: [{schedule: ping, every: day 09:00, reply: ping}], reply: Will do.}]
"""
CODED = """
from worlds.tracks.standing.recurring_report import RecurringReport

class Mine(RecurringReport):
    id = "own/mine"
"""
UNNAMED = """
from worlds.tracks.standing.reminders.scenario import Reminders

class Mine(Reminders):
    id = "own/mine"

    def misses(self, events):
        return []
"""


def runs_in(folder):
    return sorted(folder.glob("units/*/*/run.db"))


def rerun(cli, finding):
    return cli(*shlex.split(finding.command)[1:]).returncode


@pytest.fixture(scope="module")
def hunted(tmp_path_factory):
    return simengine.hunt(arm=FORGETFUL, runs=6, faults="restart", jobs=1, out=tmp_path_factory.mktemp("hunt"))


def test_a_report_leads_from_each_finding_to_its_run(hunted, tmp_path):
    index = index_of(simengine.report(hunted.findings[0].file.parents[1], html=tmp_path / "report.html"))
    outcomes = {run["id"]: run["outcome"] for run in index["runs"]}
    assert [outcomes[each["run"]] for each in index["hunts"][0]["findings"]] == ["fail"] * len(hunted.findings)
    assert all(group["hunted"] for group in index["groups"])


def test_a_fault_is_found_shrunk_and_written_with_the_command_that_shows_it(hunted, cli):
    (finding,) = (each for each in hunted.findings if each.symptom == LOST)
    assert (hunted.runs, hunted.exit_status, finding.events) == (6, 1, 1)
    assert all("restart" in each.symptom for each in hunted.findings)
    assert rerun(cli, finding) == 1
    assert simengine.run(finding.file, out=finding.file.parent.parent / "again").exit_status == 0
    account = finding.account.read_text()
    assert all(words in account for words in ("restart (killed)", "Got:      nothing", finding.command))
    assert "after restart" in hunted.reached
    assert set(hunted.never_reached).isdisjoint(hunted.reached)


def test_the_same_command_plays_nothing_again(hunted):
    folder = hunted.findings[0].file.parents[1]
    before = runs_in(folder)
    again = simengine.hunt(arm=FORGETFUL, runs=6, faults="restart", jobs=1, out=folder)
    assert (again.findings, runs_in(folder)) == (hunted.findings, before)


def test_what_a_baseline_knows_is_counted_and_is_no_finding(hunted, tmp_path):
    baseline = hunted.findings[0].file.parents[1]
    again = simengine.hunt(arm=FORGETFUL, runs=6, faults="restart", baseline=baseline, out=tmp_path)
    assert (again.findings, again.exit_status, len(runs_in(tmp_path))) == ((), 0, 6)
    assert [each.symptom for each in again.known if each.count] == [each.symptom for each in hunted.findings]


def test_a_hunt_of_format_1_serves_as_a_baseline(tmp_path):
    baseline = HERE / "hunt-format-1.json"
    hunted = simengine.hunt(arm=FORGETFUL, runs=1, faults="none", baseline=baseline, out=tmp_path)
    assert [(each.symptom, each.count) for each in hunted.known] == [(LOST, 0)]
    with pytest.raises(UsageError, match="says nothing about reference"):
        simengine.hunt(arm="reference", runs=1, baseline=baseline, out=tmp_path)


def test_reference_passes_every_world_that_is_drawn(cli):
    done = cli("hunt", "--arm", "reference", "--runs", 25, "--out", "hunt", "--json")
    fields = json.loads(done.stdout)
    assert (done.returncode, fields["runs"], fields["findings"], fields["unfair"]) == (0, 25, [], 0)


def test_a_failure_that_does_not_come_again_is_no_finding(tmp_path, monkeypatch):
    monkeypatch.setenv("MARKS", str(tmp_path))
    hunted = simengine.hunt(arm=FLAKY, runs=1, faults="none", jobs=1, out=tmp_path / "hunt")
    assert (hunted.findings, hunted.exit_status) == ((), 3)
    assert {each.doubt for each in hunted.unconfirmed} == {"it did not fail in the same way again"}


def test_a_failure_that_is_in_hand_when_time_is_up_is_listed_and_taken_up_again(tmp_path, monkeypatch):
    monkeypatch.setattr(Tally, "share_of_time", property(lambda tally: tally.runs))
    hunted = simengine.hunt(arm=MUTE, minutes=1, faults="none", jobs=1, out=tmp_path)
    assert (hunted.findings, hunted.exit_status) == ((), 3)
    assert {(each.file.parent.name, "goes on" in each.doubt) for each in hunted.unconfirmed} == {("unconfirmed", True)}
    monkeypatch.undo()
    assert simengine.hunt(arm=MUTE, runs=1, faults="none", out=tmp_path).findings


def test_an_arm_that_never_starts_ends_the_hunt_early_with_no_finding(tmp_path):
    hunted = simengine.hunt(arm=BROKEN, runs=500, jobs=1, out=tmp_path)
    assert (hunted.findings, hunted.exit_status, hunted.runs) == ((), 3, 6)
    assert ["no database" in reason for reason in hunted.unmeasured] == [True]


@pytest.mark.parametrize(("name", "text"), [("own.yaml", OWN), ("mine.py", CODED)])
def test_a_users_scenario_is_hunted_by_its_faults(name, text, tmp_path, cli):
    (tmp_path / name).write_text(text)
    hunted = simengine.hunt(tmp_path / name, arm=FORGETFUL, runs=4, weeks=1, faults="restart", out=tmp_path / "hunt")
    assert hunted.findings
    assert all(each.events == 1 and "restart" in each.symptom for each in hunted.findings)
    assert rerun(cli, hunted.findings[0]) == 1


def test_a_target_file_that_has_changed_is_not_given_its_old_verdicts(tmp_path):
    file, text = tmp_path / "own.yaml", "version: 1\nextends: standing/recurring_report\nweeks: 1\n"
    for faults, status in (("", 0), ("faults: [{kind: restart, at: +1d}]", 1)):
        file.write_text(text + faults)
        assert simengine.hunt(file, arm=FORGETFUL, runs=1, out=tmp_path / "hunt").exit_status == status


def test_a_fail_that_the_scenario_names_no_miss_for_is_still_a_finding(tmp_path):
    (tmp_path / "mine.py").write_text(UNNAMED)
    hunted = simengine.hunt(tmp_path / "mine.py", arm=FORGETFUL, runs=3, weeks=1, faults="restart", out=tmp_path / "h")
    assert {each.file.name for each in hunted.findings} == {"mine.py"}


def test_a_hunt_finds_the_same_whichever_run_ends_first(hunted, tmp_path, monkeypatch):
    collect, ended = LocalPool.collect, {}

    def last_first(pool, seconds):
        while pool._busy:
            ended.update(collect(pool, seconds))
        key = max(ended, key=started.index)
        return {key: ended.pop(key)}

    start, started = LocalPool.start, []
    monkeypatch.setattr(LocalPool, "start", lambda pool, unit, _: started.append(unit.key) or start(pool, unit, ()))
    monkeypatch.setattr(LocalPool, "collect", last_first)
    again = simengine.hunt(arm=FORGETFUL, runs=6, faults="restart", jobs=2, out=tmp_path)
    assert [each.file.read_text() for each in again.findings] == [each.file.read_text() for each in hunted.findings]


def test_a_world_that_no_assistant_could_pass_is_not_kept(tmp_path):
    hunted = simengine.hunt("standing/recurring_report", arm="reference", runs=6, faults="outage", out=tmp_path)
    assert (hunted.findings, hunted.runs, hunted.exit_status) == ((), 6, 0)
    assert hunted.unfair > 0


@pytest.mark.parametrize(
    ("targets", "options", "cause"),
    [
        ((), {"runs": 5, "minutes": 1}, "not both"),
        ((), {"runs": 0}, "--runs must be from 1"),
        ((), {"minutes": float("nan")}, "--minutes must be above 0"),
        ((), {"faults": "restrat"}, "try: restart"),
        ((), {"faults": "outage"}, "has no services"),
        ((), {"model": "vendor/model"}, "calls no live model"),
        ((), {"weeks": 3}, "--weeks has nothing to set"),
        ((), {"set": {"faults.restart.at": "+1d"}}, "a hunt draws the faults"),
        ((), {"arm": "cmd:true"}, "name the scenario that it was written for"),
        ((), {"baseline": __file__}, "is damaged"),
        (("standing/reminders",), {"model": "scripted:liar", "weeks": 1}, "scripted:liar does not pass"),
        (("standing/stop",), {"faults": "none"}, "only the faults vary"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(targets, options, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        simengine.hunt(*targets, **{"arm": "reference", **options}, out=tmp_path / "hunt")
    assert not (tmp_path / "hunt").exists()


def test_a_scenario_with_no_ideal_plan_is_refused(tmp_path):
    (tmp_path / "own.yaml").write_text(OWN.partition("plans:")[0])
    with pytest.raises(UsageError, match="has no plan named ideal"):
        simengine.hunt(tmp_path / "own.yaml", arm="cmd:true", out=tmp_path / "hunt")


@pytest.mark.slow
def test_a_cluster_finds_what_this_machine_finds(hunted, tmp_path):
    from distributed import LocalCluster

    unseen = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", host="127.0.0.1", **unseen
    ) as dask:
        far = simengine.hunt(arm=FORGETFUL, runs=6, faults="restart", cluster=dask.scheduler_address, out=tmp_path)
    assert [(each.symptom, each.count) for each in far.findings] == [
        (each.symptom, each.count) for each in hunted.findings
    ]
