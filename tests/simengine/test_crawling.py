"""An arm that nobody vouches for has every wait honoured, and its run ends early if that cannot be afforded."""

from pathlib import Path

import pytest

import simengine
from clock.process import cost
from clock.process.cost import IdleCost
from clock.process.native import SECOND
from simengine import read_events
from simengine._base.progress import Progress
from tests.provider import Provider, say

DAILY = str(Path(__file__).parents[1] / "clock/process/programs/daily.yaml")
HOUR = 3600 * SECOND
CRAWLS = "hear()\nwhile True: time.sleep(0.001); os.getppid()"


@pytest.fixture
def daily(tmp_path, monkeypatch):
    monkeypatch.setattr(cost, "LEAST_EVIDENCE", 0)
    monkeypatch.setattr(cost, "_BETWEEN_FORECASTS", SECOND // 10)
    monkeypatch.setattr(cost, "_AFTERMATH", 0)
    return lambda arm, **settings: simengine.run(DAILY, arm=arm, out=tmp_path / "runs", **settings).runs[0]


@pytest.mark.sandbox
def test_a_timer_that_a_due_time_leaves_out_still_fires(daily, bot):
    source = """
        import asyncio
        async def main():
            hear()
            emit(type="next_due", at=None)
            loop = asyncio.get_running_loop()
            for hours in (1, 2):  # a leap would make both fire at once
                loop.call_later(3600 * hours, lambda: say("dm:dana", time.strftime("%H:%M")))
            for _ in range(3 * 360):
                await asyncio.sleep(10)
        asyncio.run(main())
        sys.stdin.read()
    """
    result = daily(bot(source))
    said = [event for event in read_events(result.path) if event.kind == "message"]
    assert [round((each.at - said[0].at).total_seconds() / 60) for each in said] == [0, 60, 120]
    assert result.stretched_waits == 0


@pytest.mark.sandbox
def test_a_crawl_ends_early_with_advice(daily, bot):
    result = daily(bot(CRAWLS))  # the test would time out if it waited for the limit
    assert result.outcome == "error"
    for part in ("the arm's polls would take", "(limits.real_seconds)", "--set arm.vouches_for_waits=true"):
        assert part in result.reason


@pytest.mark.sandbox
def test_a_crawl_ends_early_with_a_live_model_too(daily, bot):
    with Provider(say("hello")) as provider:
        result = daily(bot(CRAWLS), model="any", base_url=provider.url, persona_model="rules")
    assert (result.outcome, "the arm's polls would take" in result.reason) == ("error", True)


@pytest.mark.sandbox
def test_a_daemon_of_an_arm_that_is_vouched_for_can_crawl_too(daily, bot):
    source = """
        import subprocess
        emit(type="next_due", at=None)
        hear()
        subprocess.run([sys.executable, "-c", "import os, time\\nwhile True: time.sleep(0.002); os.getppid()"])
    """
    result = daily(bot(source), set={"arm": {"vouches_for_waits": True}})
    assert (result.outcome, "It cannot leap, because" in result.reason) == ("error", True)


@pytest.mark.sandbox
def test_an_arm_that_is_vouched_for_can_crawl_at_exact_pace(daily, bot):
    limited = {"arm": {"vouches_for_waits": True}, "limits": {"real_seconds": 600}}
    result = daily(bot(CRAWLS), pace="exact", set=limited)
    assert (result.outcome, "the arm's polls would take" in result.reason) == ("error", True)


@pytest.mark.sandbox
def test_a_slow_run_that_can_finish_is_warned_of_once(daily, bot):
    class Warnings(Progress):
        def warn(self, text):
            warned.append(text)

    warned = []
    source = "hear()\nfor _ in range(10_000): time.sleep(0.001); os.getppid()\nsys.stdin.read()"
    result = daily(bot(source), progress=Warnings(), set={"limits": {"real_seconds": 10**8}})
    assert (result.outcome, ["polls would take" in text for text in warned]) == ("fail", [True])


def forecasts(wakes):
    """Each wake-up is the real and the virtual seconds that it takes, and whether it ends in an event."""
    idle, real, now, made = IdleCost(0, 0), 0, 0, []
    for real_seconds, virtual_seconds, has_event in wakes:
        idle.note_rest(real, now, counts=True)
        made.append(idle.forecast(now, 100 * HOUR))
        real, now = real + int(real_seconds * SECOND), now + int(virtual_seconds * SECOND)
        if has_event:
            idle.note_event(now)
    return [round(each.real_seconds) for each in made if each]


def test_an_even_cost_is_forecast_exactly():
    assert forecasts([(0.5, 50, False)] * 33) == [3600, 3600]


def test_work_and_the_wait_for_a_model_are_no_evidence_of_a_crawl():
    assert forecasts([(60, 60, True), *[(0.5, 0.5, False)] * 50] * 20) == []
    assert forecasts([(600, 600, False)] * 3) == []


def test_a_forecast_goes_by_the_faster_of_the_whole_run_and_its_latest_part():
    assert forecasts([(1, 1, False)] * 14 + [(1, 1000, False)] * 2) == [374]
    assert forecasts([(1, 1000, False)] * 14 + [(1, 1, False)] * 2) == [386]
