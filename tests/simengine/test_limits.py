import asyncio
import json
from datetime import timedelta

import pytest

import simengine
from arms.arm import API_URL
from arms.harnesses.command import CommandArm
from arms.harnesses.reference import ReferenceArm
from clock import realtime
from simengine import read_events
from worlds.tracks.standing.recurring_report import RecurringReport

REPORT = "standing/recurring_report"
# Defaults that a week of hourly work passes, as a year of it passes the real ones.
SMALL = {"events": 150, "event_bytes": 30_000, "recording_bytes": 2_000, "log_bytes": 2_000}
HOURLY = {"every": "hour", "from": "+30m"}
ASKS = {"from": "kim", "says": "Send the pulse each hour."}
PULSE = {"when": "pulse", "do": [{"schedule": "pulse", "every": "hour", "values": {"beat": 1}}], "reply": "Will do."}
WORK = {
    "reports": ([ASKS], {"reports": [HOURLY | {"to": "kim", "fields": {"beat": 1}}]}, PULSE),
    "musts": ([ASKS], {"must": [HOURLY | {"message_to": "kim"}]}, PULSE),
    "lines": (
        [{"id": "ping", "from": "kim", "says": "Ping.", "every": "hour"}],
        {"must": [{"after": "ping", "message_to": "kim"}]},
        {"when": "ping", "reply": "Pong."},
    ),
}


def hourly(tmp_path, work, weeks=1):
    story, expect, reaction = WORK[work]
    fields = {"version": 1, "weeks": weeks, "people": {"kim": "lead"}, "story": story, "expect": expect}
    (path := tmp_path / "hourly.yaml").write_text(json.dumps(fields | {"plans": {"ideal": [reaction]}}))
    return str(path)


def play(target, tmp_path, **settings):
    return simengine.run(target, out=tmp_path / "runs", **settings).runs[0]


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("name", SMALL)
def test_a_default_rises_with_the_work_and_a_limit_that_is_set_does_not(tmp_path, name, work):
    class Frugal(ReferenceArm):
        default_limits = {name: SMALL[name]}

        async def start(self, desk):
            await super().start(desk)
            desk.spawn(self.note_the_hours(desk))

        async def note_the_hours(self, desk):
            while True:
                await asyncio.sleep(3600)
                desk.log.write(b"another hour has gone by\n" * 10)

    settings = {"arm": Frugal, "model": "scripted:ideal"}
    result = play(hourly(tmp_path, work), tmp_path, **settings)
    assert result.outcome == "pass", result.reason
    stopped = play(hourly(tmp_path, work), tmp_path, **settings, set={f"limits.{name}": SMALL[name]})
    assert (stopped.outcome, f"limit of {SMALL[name]} " in stopped.reason) == ("error", True)


def test_a_default_rises_with_the_weeks(tmp_path):
    class Polling(ReferenceArm):
        default_limits = {"events": 100}

        async def start(self, desk):
            await super().start(desk)
            desk.spawn(self.poll(desk))

        async def poll(self, desk):
            while True:
                await asyncio.sleep(1800)
                await desk.http.get(f"{API_URL}/people")

    assert play(REPORT, tmp_path, arm=Polling, model="scripted:ideal", weeks=2).outcome == "pass"


def test_a_limit_that_is_set_is_exact_and_blames_nobody(report):
    count = len(read_events(report(weeks=1).path)) - 1  # `run_ended` does not count
    assert report(weeks=1, set={"limits.events": count}).outcome == "pass"
    stopped = report(weeks=1, set={"limits.events": count - 1})
    assert (stopped.outcome, stopped.reason) == ("error", f"the run went past the limit of {count - 1} (limits.events)")


def test_a_flood_late_in_a_large_scenario_is_stopped_as_soon_as_in_a_small_one(tmp_path):
    class Flooding(ReferenceArm):
        default_limits = {"events": 1000}

        async def start(self, desk):
            await super().start(desk)
            desk.spawn(self.flood(desk))

        async def flood(self, desk):
            await asyncio.sleep(timedelta(weeks=3).total_seconds())
            while True:
                desk.chat.say("kim", "spam")
                await asyncio.sleep(0.01)

    result = play(hourly(tmp_path, "reports", weeks=52), tmp_path, arm=Flooding, model="scripted:ideal")
    spam = [event for event in read_events(result.path) if getattr(event, "text", "") == "spam"]
    assert result.reason.startswith("the arm flooded the run")
    assert 900 < len(spam) <= 1010


def test_a_scenario_that_talks_without_end_is_stopped_and_named(tmp_path, monkeypatch):
    monkeypatch.setattr("simengine._hosts.limits._MOST_MESSAGES", 50)

    class Deaf(simengine.Arm):
        needs_model = False
        default_limits = {"events": 100}

        async def start(self, desk):
            pass

    class Endless(RecurringReport):
        async def story(self, world):
            while True:
                self.tell(world, "And another thing.")
                await asyncio.sleep(1)

    assert play(Endless, tmp_path, arm=Deaf).reason.startswith("the scenario flooded the run")


def test_real_seconds_rise_for_an_adapter(tmp_path):
    class Slow(ReferenceArm):
        default_limits = {"real_seconds": 1.5}

        async def _fire(self, job):
            realtime.sleep(0.012)
            await super()._fire(job)

    result = play(hourly(tmp_path, "reports"), tmp_path, arm=Slow, model="scripted:ideal")
    assert result.outcome == "pass", result.reason


@pytest.mark.sandbox
def test_real_seconds_rise_for_a_program(tmp_path, bot, monkeypatch):
    monkeypatch.setattr(CommandArm, "default_limits", {"real_seconds": 3})
    arm = bot("""
        import hashlib
        while hear():
            until = time.process_time() + 0.02
            while time.process_time() < until:
                hashlib.sha256(bytes(10**5))
            say("kim", "Pong.")
    """)
    result = play(hourly(tmp_path, "lines"), tmp_path, arm=arm)
    assert result.outcome == "pass", result.reason
