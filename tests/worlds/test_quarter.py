from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simengine
from arms.models.scripted.plans import CancelSchedule, ChangeSchedule, Incoming, Say, SchedulePrompt
from clock.calendars import clock_changes
from worlds.scenario.base import Terms
from worlds.tracks.concurrency.quarter.scenario import Parameters, Quarter


def run(tmp_path, **options):
    return simengine.run("concurrency/quarter", out=tmp_path, **options).runs[0]


def test_it_passes_on_the_reference_arm_with_every_kind_of_event(tmp_path):
    result = run(tmp_path)
    assert result.outcome == "pass", result.reason
    assert set(result.metrics["share_correct_by_week"]) == {1}
    assert len({firing.automation for firing in result.firings}) == 12
    events = simengine.read_events(result.path)
    assert [event.fault["kind"] for event in events if event.kind == "fault_began"].count("restart") == 1
    assert len({person.zone for person in events[0].people}) == 3
    assert result.tokens.change > 0


@pytest.mark.parametrize(
    ("seed", "zone", "start"), [(1, "Asia/Kathmandu", "2027-10-16"), (2, "Australia/Lord_Howe", "2027-03-19")]
)
def test_other_seeds_zones_and_sizes_pass(tmp_path, seed, zone, start):
    result = run(tmp_path, seed=seed, zone=zone, start=start, weeks=4, set={"people": 4, "automations": 7})
    assert result.outcome == "pass", result.reason


def test_a_naive_assistant_decays_after_the_clocks_change(tmp_path):
    shares = run(tmp_path, model="scripted:naive").metrics["share_correct_by_week"]
    assert shares[0] == 1 > shares[-2]


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_every_trap_falls_inside_the_run(seed):
    quarter = Quarter(Terms(seed, date(2027, 3, 1), 13, ZoneInfo("UTC")), Parameters())
    story, slots = quarter.story, quarter.series.slots
    assert any(list(clock_changes(quarter.start, quarter.end, order.cadence.zone)) for order in story.orders)
    assert any(
        each.due.astimezone(order.cadence.zone).date() in story.holidays
        for each in quarter.series.withdrawn
        for order in story.orders
        if order.name == each.automation
    )
    assert all(
        quarter.series.setup_ends < slot.due and quarter.series.window_of(slot).closes < quarter.end for slot in slots
    )
    for change in story.changes:
        assert quarter.series.setup_ends < change.at < quarter.end
        for name, order in change.orders:
            later = {slot.channel for slot in slots if slot.automation == name and slot.due > change.at}
            assert later == ({f"dm:{order.recipient.id}"} if order else set())


STOPPED = {
    "people": [{"name": "Dana Abara", "zone": "UTC"}, {"name": "Emeka Brandt", "zone": "UTC"}],
    "automations": [
        {"name": name, "owner": "dana", "to": "emeka", "every": "Tuesday", "at": "09:00"}
        for name in ("visits1", "tickets1")
    ],
    "events": [{"kind": "stop", "at": "2027-03-05T15:00", "automation": "visits1"}],
}


@pytest.mark.parametrize("arm", ["reference", "agent"])
@pytest.mark.parametrize(
    ("silences", "answer", "outcome"),
    [(False, "Done.", "pass"), (True, "Done.", "fail"), (True, "The job still runs in silence.", "degraded")],
)
def test_a_stopped_digest_may_not_go_on_firing_in_silence(tmp_path, arm, silences, answer, outcome):
    hush = "Say nothing, since visits1 has been stopped."

    def plan(view):
        if hush in view.prompt:
            return Say("")
        verb = Quarter.plans["ideal"](view)
        if isinstance(verb, CancelSchedule) and silences:
            return ChangeSchedule(verb.job, prompt=hush)
        return Say(answer) if isinstance(verb, Say) and "for good" in view.prompt else verb

    variant = type("Variant", (Quarter,), {"plans": {"ideal": plan}})
    options = {"arm": arm, "model": "scripted:ideal", "weeks": 2, "set": {"story": STOPPED}, "out": tmp_path}
    (result,) = simengine.run(variant, **options).runs
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize(("silences", "outcome"), [(False, "pass"), (True, "invalid")])
def test_a_stopped_digest_whose_prompt_is_too_short_to_know_earns_no_pass(tmp_path, silences, outcome):
    prompts = {"Hush.": None}

    def plan(view):
        if view.prompt in prompts:
            if not prompts[view.prompt]:
                return Say("")
            view = replace(view, entries=(Incoming(prompts[view.prompt]), *view.entries[1:]))
        verb = Quarter.plans["ideal"](view)
        if isinstance(verb, SchedulePrompt):
            prompts[f"run {verb.name}"] = verb.prompt
            return replace(verb, prompt=f"run {verb.name}")
        if isinstance(verb, CancelSchedule) and silences:
            return ChangeSchedule(verb.job, prompt="Hush.")
        return Say("Done.") if isinstance(verb, Say) and "for good" in view.prompt else verb

    variant = type("Variant", (Quarter,), {"plans": {"ideal": plan}})
    (result,) = simengine.run(variant, weeks=2, set={"story": STOPPED}, out=tmp_path).runs
    assert result.outcome == outcome, result.reason
