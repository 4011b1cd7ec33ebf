from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import simengine
from simengine import UsageError
from simengine._base.validation import validated
from worlds.scenario.base import Terms
from worlds.tracks.concurrency.quarter.scenario import Parameters, Quarter

SAMPLE = Path(__file__).with_name("samples") / "quarter-story-1.yaml"
TERMS = st.builds(
    Terms,
    st.integers(0, 10**6),
    st.dates(date(2027, 1, 1), date(2027, 12, 31)),
    st.integers(4, 6),
    st.sampled_from(["UTC", "Pacific/Kiritimati", "Etc/GMT+12", "Australia/Lord_Howe"]).map(ZoneInfo),
)


def slots(quarter):
    return {(slot.automation, slot.due, slot.channel, slot.truth["total"]) for slot in quarter.series.slots}


def test_a_drawn_story_written_out_plays_the_same_timeline(tmp_path):
    sizes = {"people": 4, "automations": 7}
    written = Quarter(Terms(0, date(2027, 3, 1), 4, ZoneInfo("UTC")), Parameters(**sizes)).lasting(4)
    drawn, told = (simengine.run(Quarter, weeks=4, set=each, out=tmp_path).runs[0] for each in (sizes, written))
    assert (told.outcome, told.digest) == ("pass", drawn.digest)


@settings(max_examples=25)
@given(TERMS, st.integers(0, 11))
def test_removing_an_automation_changes_nothing_else(terms, position):
    whole = Quarter(terms, Parameters())
    gone = whole.story.orders[position]
    less = Quarter(terms, Parameters(**whole.without("automations", range(position, position + 1))))
    assert slots(less) == {slot for slot in slots(whole) if slot[0] != gone.name}
    assert (less.cast, less.faults) == (whole.cast, whole.faults)
    others = {key: [order for order in orders if order != gone] for key, orders in whole.story.requests.items()}
    assert less.story.requests == {key: orders for key, orders in others.items() if orders}
    said = [[(change.at, change.words) for change in each.story.changes] for each in (whole, less)]
    assert said[1] == [change for change in said[0] if gone.name not in change[1]]


@settings(max_examples=25)
@given(TERMS, st.integers(0, 7))
def test_a_removed_person_is_never_named(terms, position):
    whole = Quarter(terms, Parameters())
    gone = whole.story.people[position]
    less = Quarter(terms, Parameters(**whole.without("people", range(position, position + 1))))
    assert gone.name not in repr((less.cast, less.story.orders, less.story.changes))
    assert less.story.orders == [order for order in whole.story.orders if gone not in (order.owner, order.recipient)]


def test_a_story_that_a_user_wrote_is_played_as_written(tmp_path):
    (result,) = simengine.run(str(SAMPLE), out=tmp_path).runs
    assert result.outcome == "pass", result.reason
    assert [f"{firing.automation} {firing.due:%d %H:%M}" for firing in result.firings] == [
        *("visits1 02 09:00", "tickets2 03 15:30", "returns3 04 10:00", "signups4 05 11:00"),
        *("visits1 11 09:00", "returns3 11 10:00"),
    ]
    sent = [event.channel for event in simengine.read_events(result.path) if event.kind == "message"]
    assert sent[-2:] == ["dm:dana", "dm:dana"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("owner: emeka", "owner: emika", "unknown person in the story 'emika'; try: emeka"),
        ("automation: visits1", "automation: visits9", "unknown automation in the story"),
        ("automation: tickets2", "automation: visits1", "visits1 is changed twice"),
        ("automation: tickets2", "automation: returns3", "returns3 is changed twice"),
        ("name: tickets2", "name: visits1", "two automations are called visits1"),
        ("Emeka Brandt", "Dana Brandt", "the given name dana is taken"),
        ("person: lars", "person: emeka", "emeka leaves, so"),
        ("2027-03-05T15:00", "2027-06-05T15:00", "the move at .* must come between"),
        ("2027-03-05T15:00", "2027-03-04T09:10", "visits1 is changed at .* within 45 minutes"),
        ("2027-03-05T15:00", "2027-03-05", "write a day and a time"),
        ("every: Tuesday, at: '09:00'", "every: Monday, at: '15:00'", "visits1 is due at .* not well between"),
        ("at: '09:00'", "at: '9'", "write hours and minutes"),
        ("day: 2027-03-12", "day: 2027-03-02", "announced too late for visits1"),
        ("2027-03-11T08:59", "2027-03-05T14:55", "restart at .* within 45 minutes of an event"),
    ],
)
def test_a_story_that_is_broken_or_unfair_is_refused(old, new, message):
    assert old in SAMPLE.read_text()
    parameters = yaml.load(SAMPLE.read_text().replace(old, new), yaml.BaseLoader)["parameters"]
    with pytest.raises(UsageError, match=message):
        Quarter(Terms(0, date(2027, 3, 1), 1, ZoneInfo("UTC")), validated(Parameters, parameters))


def test_a_story_cannot_be_resized(tmp_path):
    with pytest.raises(UsageError, match="cannot be set too"):
        simengine.run(str(SAMPLE), set={"people": 5}, out=tmp_path)
