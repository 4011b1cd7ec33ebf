"""The order of a hunt's work, with runs that are made up and never played."""

from datetime import date, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from simengine._base.events import RunEnded
from simengine._base.progress import Progress
from simengine._hunt.examining import Case
from simengine._hunt.hunter import Hunter, Tally
from simengine._hunt.playing import Played
from simengine._hunt.worlds import Drawing, World
from worlds.scenario.base import Terms
from worlds.scenario.fault_schedule import begins
from worlds.scenario.huntable import length_of
from worlds.scenario.spec import ScenarioSpec
from worlds.tracks.standing.reminders.scenario import Reminders

STORY = {
    "reminders": [{"name": "fern", "by": "ana", "asked": "2027-03-01T14:00", "when": "every day at 09:00"}],
    "until": "2027-03-09T12:00",
}
TERMS = Terms(0, date(2027, 3, 1), 2, ZoneInfo("UTC"))
WORLD = World(ScenarioSpec.of(Reminders), (Reminders.id,), TERMS, {"story": STORY}, ())
CUT = "the run took over 40 real seconds (limits.real_seconds)"


class Silent:
    """Stands for the examiner of an arm that leaps, and says nothing."""

    def __init__(self, outcome="fail", reason="", hours=190):
        self.limits = []
        self._played = Played(
            [
                SimpleNamespace(
                    outcome=outcome,
                    reason=reason,
                    path="",
                    stretched_waits=1,
                    real_seconds=10,
                    virtual_seconds=3600 * hours,
                )
            ]
        )
        self._played.__dict__["events"] = [RunEnded(at=WORLD.scenario.start + timedelta(hours=hours))]

    def play(self, world, most_seconds):
        self.limits.append(most_seconds)
        yield
        return self._played

    def shrink(self, case):
        yield

    def confirm(self, case: Case):
        yield
        case.doubt = None


def hunter_of(examiner, worlds=1):
    tally = Tally(None, 600, began=0)
    hunter = Hunter(SimpleNamespace(world=lambda _: WORLD, kinds=()), examiner, [], tally, Progress())
    for _ in range(worlds):
        list(hunter.next_world())
    return hunter, tally


def test_a_slow_confirmation_waits_for_the_second_half_and_holds_back_what_it_may_explain(monkeypatch):
    hunter, _ = hunter_of(Silent())
    monkeypatch.setattr(Tally, "share_of_time", 0.4)
    list(hunter.next_failure())
    assert (hunter.next_failure(), hunter.next_confirmation(), len(hunter.unexamined())) == (None, None, 7)
    monkeypatch.setattr(Tally, "share_of_time", 0.6)
    list(hunter.next_confirmation())
    assert ([case.doubt for case in hunter.cases], hunter.unexamined()) == ([None], [])


def test_failures_wait_for_a_third_of_the_time_or_for_the_last_run(monkeypatch):
    hunter, tally = hunter_of(Silent())
    monkeypatch.setattr(Tally, "share_of_time", 0.3)
    assert hunter.next_failure() is None
    tally.most_runs = 1
    assert hunter.next_failure()


def test_a_world_gets_three_times_what_those_before_it_took():
    hunter_of(examiner := Silent(), worlds=2)
    assert examiner.limits == [None, 30 + 3 * 10]


@pytest.mark.parametrize(("reason", "hours", "leads"), [(CUT, 50, 2), (CUT, 10, 0), ("the arm exited", 50, 0)])
def test_a_run_that_is_cut_short_gives_only_the_misses_that_were_certain(reason, hours, leads):
    hunter, tally = hunter_of(Silent("error", reason, hours))
    assert (len(hunter.unexamined()), tally.unmeasured.total()) == (leads, not leads)


def test_worlds_have_faults_just_after_faults_and_requests_that_race_a_firing():
    base = World(WORLD.spec, WORLD.cells, TERMS, {}, ())
    worlds = [Drawing(base, 0, ("restart",), varies_terms=True).world(number) for number in range(60)]
    gaps = [
        begins(second, world.scenario) - begins(first, world.scenario) - length_of(first)
        for world in worlds
        for first, second in zip(world.faults, world.faults[1:], strict=False)
    ]
    assert sum(gap <= timedelta(hours=1) for gap in gaps) >= len(gaps) / 3 > 0
    assert any({*world.scenario.request_times()} & {*world.scenario.slot_times()} for world in worlds)
