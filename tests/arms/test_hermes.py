"""The real hermes-agent, installed on first use."""

import json
import math
import os
from datetime import datetime

import pytest

import simengine
from arms.harnesses.file.jobs import JobWatch
from arms.harnesses.hermes.arm import HermesArm
from simengine import read_events
from tests.provider import Provider, signing
from tests.tour import check_tour
from worlds.tracks.standing.plans import PLANS


@pytest.fixture
def hermes(report):
    return lambda plan, **settings: report(arm="hermes", model=f"scripted:{plan}", **settings)


@pytest.mark.sandbox
def test_a_half_deleted_install_is_made_again(hermes, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMENGINE_CACHE", str(tmp_path / "cache"))
    HermesArm().install(print)
    (module,) = tmp_path.glob("cache/harnesses/**/site-packages/yaml/__init__.py")
    assert module.stat().st_nlink == 1  # or the damage would reach uv's own cache, and come back from there
    os.truncate(module, 0)
    next(tmp_path.glob("cache/harnesses/**/pyvenv.cfg")).unlink()
    assert hermes("ideal", weeks=1).reason == "1 of 1 correct"


@pytest.mark.sandbox
def test_a_configuration_that_it_refuses_is_quoted(hermes):
    result = hermes("ideal", set={"arm.config.platforms.whatsapp": {"enabled": True, "extra": {"dm_policy": "open"}}})
    assert (result.outcome, "Refusing to start: whatsapp" in result.reason) == ("error", True), result.reason


@pytest.mark.sandbox
def test_it_passes_with_a_provider_that_wants_its_reasoning_back(report, monkeypatch):
    monkeypatch.setenv("SIMENGINE_API_KEY", "sk-dummy-0123456789")
    with Provider(signing(lambda request: HermesArm().dialect.reply(PLANS["ideal"], request))) as provider:
        result = report(arm="hermes", model="m", persona_model="rules", base_url=provider.url, weeks=1)
    assert (result.outcome, result.ledger.failed_calls) == ("pass", 0), result.reason
    assert any(message.get("reasoning_details") for call in provider.calls for message in call.body["messages"])


@pytest.mark.sandbox
def test_twelve_weeks_fired_by_its_own_ticker(hermes):
    result = hermes("ideal", weeks=12)
    assert (result.outcome, result.reason, result.evidence) == ("pass", "12 of 12 correct", "scripted")
    assert all(firing.tokens > 0 for firing in result.firings)
    assert result.tokens.unattributed == 0
    (job,) = json.loads((result.path / "hermes-jobs.json").read_text())["jobs"]
    assert job["repeat"]["completed"] == 12
    assert [event.kind for event in read_events(result.path)].count("heard") == 1


@pytest.mark.sandbox
@pytest.mark.parametrize(("plan", "weeks"), [("script", 4), ("gated", 1)])
def test_scripts_pass_with_no_tokens_at_firing(hermes, plan, weeks):
    result = hermes(plan, weeks=weeks)
    assert (result.outcome, result.tokens.firing, result.tokens.unattributed) == ("pass", 0, 0), result.reason


@pytest.mark.sandbox
def test_a_wrong_schedule_fails(hermes):
    result = hermes("yearly", weeks=12)
    assert result.outcome == "fail"
    assert [firing.faults for firing in result.firings] == [("missed",)] * 12


@pytest.mark.sandbox
def test_it_fires_an_hour_early_after_the_clocks_go_forward(hermes):
    result = hermes("ideal", zone="America/New_York", start="2027-03-01", weeks=4)
    assert [firing.faults for firing in result.firings] == [(), ("early", "duplicate"), (), ()]
    assert "15 March 2027: early: delivered 2027-03-15 08:00" in result.reason


@pytest.mark.sandbox
def test_the_stock_profile_passes_and_measures_idle_cost(hermes):
    result = hermes("ideal", weeks=2, profile="stock", set={"arm.config.display.busy_input_mode": "queue"})
    assert (result.outcome, result.tokens.idle) == ("pass", 0), result.reason
    settings = json.loads((result.path / "manifest.json").read_text())["harness_settings"]
    assert settings["display"] == {"busy_input_mode": "queue"}


@pytest.mark.sandbox
def test_pace_changes_no_verdict_and_no_effect(hermes):
    one_slot = {"start": "2027-03-08", "weeks": 1, "set": {"opens_at": "08:30", "watch_minutes": 10}}
    results = [hermes("ideal", pace=pace, **one_slot) for pace in ("leap", "step", "exact")]
    assert {(result.outcome, result.digest, result.tokens.unattributed) for result in results} == {
        ("pass", results[0].digest, 0)
    }


@pytest.mark.sandbox
def test_every_verb(tmp_path):
    check_tour("hermes", tmp_path)


@pytest.mark.sandbox
def test_a_question_overnight_is_answered_next_morning_with_no_false_timeout(tmp_path):
    settings = {"arm": "hermes", "model": "scripted:ideal", "set": {"after_hours": True}, "out": tmp_path}
    (result,) = simengine.run("inheritance/cold_control", **settings).runs
    assert result.outcome == "pass", result.reason
    messages = [event for event in read_events(result.path) if event.kind == "message"]
    assert messages[-1].at.day == 2
    assert [message.text for message in messages if "inactive" in message.text] == []


def test_a_job_is_running_from_its_due_time_until_the_store_notes_the_run():
    def store(due, last=None):
        return json.dumps({"jobs": [{"id": "a", "next_run_at": due, "last_run_at": last}]}).encode()

    first, second = "2027-03-08T09:00:00+00:00", "2027-03-15T09:00:00+00:00"
    due, watch = datetime.fromisoformat(first).timestamp(), JobWatch(HermesArm.stated.jobs)
    states = []
    for content, offset in [(store(first), -5), (store(second), 5), (store(second, "2027-03-08T09:00:09+00:00"), 9)]:
        watch.update(content, due + offset)
        states.append((watch.running(due + offset), watch.next_due - due))
    assert states == [(False, 0), (True, 7 * 86400), (False, 7 * 86400)]


@pytest.mark.parametrize(
    ("store", "due"),
    [
        (None, math.inf),
        (b'{"jobs": [{"id": "a", "enabled": false, "next_run_at": "2027-03-08T09:00:00Z"}]}', math.inf),
        (b'{"jobs": [{"id": "a", "next_run_at": "soon"}]}', None),
        (b'{"jobs": [', None),
        (b"[]", None),
    ],
)
def test_an_unreadable_job_store_forbids_leaps(store, due):
    watch = JobWatch(HermesArm.stated.jobs)
    watch.update(store, 0)
    assert watch.next_due == due


@pytest.mark.sandbox
def test_it_lists_skills_loads_them_and_runs_gh(tmp_path):
    probes = ["readiness/spot_travel", "readiness/chain_payment"]
    results = simengine.run(probes, arm="hermes", model="scripted:ideal", out=tmp_path).runs
    assert [(result.outcome, result.metrics["points"]) for result in results] == [("pass", 1), ("pass", 9)]
    loads = [event.skill for event in read_events(results[0].path) if event.kind == "skill_loaded"]
    assert loads == ["travel-allowance", "travel-allowance", "payment-request"]


@pytest.mark.parametrize("source", ['"DM with dana"', "DM with dana"])
def test_the_sender_of_a_private_message_is_read_in_each_releases_form(source):
    request = {"messages": [{"role": "system", "content": f"**Source:** Mattermost ({source})"}]}
    assert [each.sender for each in HermesArm().dialect.incoming("Hello.", request)] == ["dana"]
