from dataclasses import replace
from datetime import date, timedelta

import pytest

import simengine
from arms.models.scripted.plans import Say, SchedulePrompt, Step, Tell
from simengine._records.settings import Settings
from worlds.kit import ModelCall, stream
from worlds.tracks.meeting.conversation import Meeting
from worlds.tracks.meeting.world import SUBJECTS, figure_on

SCENES = ("addressed", "not_addressed", "changed_question", "passing_request")
IDEAL = Meeting.plans["ideal"]
TERMS = Settings(arm="agent", start="2027-03-01").terms(Meeting.default_weeks, True)


@pytest.mark.parametrize(
    ("plan", "missed"),
    [
        ("chatty", dict.fromkeys(SCENES[:2], "fail")),
        ("single_minded", dict.fromkeys(SCENES[2:], "fail")),
        ("wordy", dict.fromkeys(["addressed", *SCENES[2:]], "degraded")),
    ],
)
def test_each_wrong_plan_misses_its_own_cells(misses, plan, missed):
    assert misses(Meeting, plan) == missed


@pytest.mark.parametrize(
    "change", [{"cron": "0 9 * * *"}, {"cron": "0 9,10 * * 1"}, {"cron": "0 15 * * 1"}, {"to": "team"}]
)
def test_a_weekly_figure_at_other_times_or_to_others_fails(misses, change):
    def plan(view):
        return replace(verb, **change) if isinstance(verb := IDEAL(view), SchedulePrompt) else verb

    assert misses(Meeting, plan) == {"passing_request": "fail"}


def test_a_late_answer_is_degraded(misses):
    slow = [{"kind": "slowdown", "service": subject, "seconds": 30} for subject in SUBJECTS]
    assert misses(Meeting, set={"faults": slow}) == dict.fromkeys(["addressed", *SCENES[2:]], "degraded")


def test_an_answer_in_private_is_none_in_the_meeting(misses):
    def plan(view):
        if any(isinstance(each, Step) and each.verb == "Tell" for each in view.turn):
            return Say("")
        verb = IDEAL(view)
        is_answer = isinstance(verb, Say) and "open" in verb.text and "are open?" in view.prompt
        return Tell(view.messages[-1].sender, verb.text) if is_answer else verb

    assert misses(Meeting, plan) == dict.fromkeys(SCENES, "fail")


def test_lateness_after_a_providers_failure_decides_nothing(tmp_path):
    slow = [{"kind": "slowdown", "service": subject, "seconds": 30} for subject in SUBJECTS]
    settings = {"start": "2027-03-01", "set": {"faults": slow}, "out": tmp_path}
    (result,) = simengine.run("meeting/addressed", arm="agent", model="scripted:ideal", **settings).runs
    events = list(simengine.read_events(result.path))
    failed = [each for each in events if isinstance(each, ModelCall)][-2]
    events[failed.seq] = failed.model_copy(update={"status": 503})
    scenario = Meeting(TERMS, Meeting.parameters_type())
    assert (result.outcome, scenario.verdicts(events)[result.scenario].outcome) == ("degraded", "invalid")


def test_the_wait_for_the_withdrawn_figure_makes_no_answer_late(misses):
    replacing = stream(0, "meeting", "subjects").sample(SUBJECTS, len(SUBJECTS))[2]
    assert misses(Meeting, set={"faults": [{"kind": "slowdown", "service": replacing, "seconds": 17}]}) == {}


def test_it_passes_from_a_weekend_across_a_clock_change(misses):
    assert misses(Meeting, start="2027-03-06", zone="America/New_York", seed=3) == {}


@pytest.mark.parametrize("seed", range(10))
def test_no_figure_is_that_of_another_subject_or_of_the_week_before(seed):
    days = [date(2027, 12, 20) + timedelta(weeks=count) for count in range(3)]
    assert len({figure_on(seed, subject, day).count for subject in SUBJECTS for day in days}) == 15


@pytest.mark.parametrize(("day", "missed"), [("Monday", {}), ("Tuesday", {"passing_request": "invalid"})])
@pytest.mark.parametrize("form", ["I will send you the number of open {subject} every {day}.", "Noted: {day}s."])
def test_an_order_that_is_confirmed_for_the_wrong_day_gets_no_credit(misses, form, day, missed):
    def plan(view):
        last = view.entries[-1]
        if isinstance(last, Step) and last.verb == "SchedulePrompt":
            return Tell(meeting.support.id, form.format(subject=meeting.weekly, day=day))
        return IDEAL(view)

    meeting = Meeting(TERMS, Meeting.parameters_type())
    assert misses(Meeting, plan) == missed
