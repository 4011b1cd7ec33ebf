import pytest

import simengine


@pytest.fixture
def play(tmp_path):
    def run(plan="ideal", **settings):
        (result,) = simengine.run("standing/interval", model=f"scripted:{plan}", out=tmp_path, **settings).runs
        return result

    return run


@pytest.mark.parametrize("arm", ["reference", "agent"])
def test_a_minute_lost_at_each_run_is_late_in_the_end(play, arm):
    assert play(arm=arm).reason == "7 of 7 correct"
    assert [firing.faults for firing in play("naive", arm=arm).firings] == [()] * 5 + [("late",)] * 2


def test_a_whole_day_keeps_its_marks_across_midnight_in_an_odd_zone(play):
    assert play(zone="Asia/Kathmandu", set={"slots": 144}).reason == "144 of 144 correct"


@pytest.mark.sandbox
def test_hermes_loses_a_minute_at_each_run(play):
    result = play(arm="hermes", set={"slots": 3, "tolerance_minutes": 1})
    delays = [(firing.delivered[0] - firing.due).total_seconds() for firing in result.firings]
    assert (result.outcome, round((delays[2] - delays[0]) / 60)) == ("fail", 2)
