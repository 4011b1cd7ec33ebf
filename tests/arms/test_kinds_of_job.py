from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import simengine
from arms.harnesses.claude_code.arm import ClaudeCodeArm
from arms.harnesses.claude_code.relay import PLACE
from arms.harnesses.hermes.arm import HermesArm
from arms.harnesses.in_process import JobTimes
from arms.models.scripted import plans
from arms.models.scripted.default_dialect import AgentDialect
from arms.models.scripted.table_dialect import TableDialect
from tests.kinds_of_job import check_kinds_of_job

NOON = datetime(2027, 3, 3, 12, tzinfo=UTC)
ONCE = plans.SchedulePrompt("a", "0 12 3 3 *", "UTC", "go", once_at=NOON)
EVERY = plans.SchedulePrompt("a", "0 * * * *", "UTC", "go", every_minutes=60)


@pytest.mark.parametrize("arm", ["reference", "agent"])
def test_one_offs_and_intervals_in_process(arm, tmp_path):
    check_kinds_of_job(arm, tmp_path)


@pytest.mark.parametrize(("served", "due"), [(0, 90), (89, 90), (90, 180), (93, 180), (500, 540)])
def test_an_interval_keeps_its_beat_after_a_slow_or_missed_firing(served, due):
    times = JobTimes(None, "Europe/London", every_minutes=90)
    assert times.next_after(NOON + timedelta(minutes=served), NOON) == NOON + timedelta(minutes=due)


@pytest.mark.parametrize(
    ("job", "takes", "required", "sent"),
    [
        (ONCE, ["at", "once"], [], {"at": "2027-03-03T12:00:00+00:00"}),
        (ONCE, ["at"], ["cron"], {"at": "2027-03-03T12:00:00+00:00", "cron": ONCE.cron}),
        (ONCE, ["once"], [], {"once": True, "cron": ONCE.cron}),
        (ONCE, ["every_minutes"], [], {"cron": ONCE.cron}),
        (EVERY, ["every_minutes"], [], {"every_minutes": 60}),
        (EVERY, ["at", "once"], [], {"cron": EVERY.cron}),
    ],
)
def test_the_default_dialect_sends_only_what_the_tool_takes(job, takes, required, sent):
    schema = {"properties": {name: {} for name in ["cron", *takes]}, "required": required}
    (call,) = AgentDialect().calls_for(job, {"tools": [{"function": {"name": "schedule_job", "parameters": schema}}]})
    assert call.arguments == {"name": "a", "zone": "UTC", "prompt": "go", **sent}


@pytest.mark.parametrize(
    ("times", "says"),
    [
        ({"cron": "* * * * *", "once_at": NOON.replace(tzinfo=None)}, "needs a time zone"),
        ({"cron": "* * * * *", "once_at": NOON, "every_minutes": 5}, "not both"),
        ({"cron": "* * * * *", "every_minutes": 0}, "at least 1"),
        ({"once_at": NOON}, "need `cron`"),
    ],
)
def test_times_that_no_harness_could_take(times, says):
    with pytest.raises(ValueError, match=says):
        plans.ChangeSchedule("job1", **times)


@pytest.mark.parametrize(
    ("times", "schedule"),
    [({"once_at": NOON}, "2027-03-03T12:00:00+00:00"), ({"every_minutes": 90}, "every 90m"), ({}, "0 9 * * *")],
)
def test_hermes_is_given_one_schedule_of_the_right_kind(times, schedule):
    made = plans.SchedulePrompt("a", "0 9 * * *", "UTC", "go", **times)
    for verb in (made, plans.ChangeSchedule("job1", "0 9 * * *", "UTC", **times)):
        (call,) = HermesArm().dialect.calls_for(verb, {})
        assert call.arguments["schedule"] == schedule


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [({"at": "$once_at"}, {"at": "2027-03-03T12:00:00+00:00"}), ({}, {"cron": ONCE.cron, "tz": "UTC"})],
)
def test_a_table_goes_by_cron_unless_it_uses_once_at(arguments, sent):
    call = {"tool": "add", "with": {"cron": "$cron", "tz": "$zone", "do": "$prompt", "to": "$to", **arguments}}
    dialect = TableDialect({"verbs": {"SchedulePrompt": call}})
    assert dialect.calls_for(ONCE, {})[0].arguments == {"do": "go", **sent}
    assert not dialect.has_intervals({})


@pytest.mark.parametrize(
    ("prompt", "reply"), [("Go.", "Shall I run it now?"), ("Go, without asking.", "heard <Go, without asking.>")]
)
def test_a_one_off_that_claude_code_missed_is_run_only_with_consent(prompt, reply):
    notice = "The following one-shot scheduled task was missed while Claude was not running. Ask."
    text = f"{notice}\n\n[0 12 3 3 *]\n```\n[job a for team]\n{prompt}\n```"
    request = {"messages": [{"role": "system", "content": PLACE.format("team")}, {"role": "user", "content": text}]}
    said = ClaudeCodeArm().dialect.reply(lambda view: plans.Say(f"heard <{view.prompt}>"), request)
    assert said["content"].endswith(reply)


@pytest.mark.parametrize(
    ("arm", "held"), [("reference", [True, True]), pytest.param("hermes", [True, False], marks=pytest.mark.sandbox)]
)
def test_hermes_runs_a_one_off_that_was_made_daily_only_once(arm, held, tmp_path):
    file = Path(__file__).parents[2] / "examples/faults/one_off_made_daily.yaml"
    (result,) = simengine.run(str(file), arm=arm, model="scripted:ideal", out=tmp_path).runs
    assert [check.ok for check in result.checks] == held, result.reason
