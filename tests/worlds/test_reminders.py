from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simengine
from arms.models.scripted.plans import Incoming, Say, Step, View
from clock.calendars import cron
from simengine import Message, UsageError
from simengine._base.events import RunEnded
from simengine._base.validation import validated
from worlds.scenario.base import Terms
from worlds.scenario.fault_schedule import FaultBegan, FaultEnded
from worlds.tracks.standing.reminders.rules import Rule
from worlds.tracks.standing.reminders.scenario import Parameters, Reminders
from worlds.workplace.faults import Restart

DAILY = "every day at 09:00"
ZONES = st.sampled_from(["UTC", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati"])


def story(when=DAILY, asked="2027-03-01T14:00", until="2027-03-04T12:00", changes=()):
    reminder = {"name": "fern", "by": "ana", "asked": asked, "when": when}
    return {"reminders": [reminder], "changes": [{"name": "fern", **each} for each in changes], "until": until}


def scenario(outline, zone="UTC"):
    return Reminders(Terms(0, date(2027, 3, 1), 1, ZoneInfo(zone)), validated(Parameters, {"story": outline}))


def at(text):
    """Reads `DAY HH:MM` of March 2027, in UTC."""
    day, clock = text.split()
    return datetime.fromisoformat(f"2027-03-{day:0>2}T{clock}").replace(tzinfo=UTC)


def timeline(made, pages, faults=()):
    events = [
        Message(at=at(page.partition(" in ")[0]), actor="assistant", text='{"reminder": "fern"}', channel=channel)
        for page in pages
        for channel in [page.partition(" in ")[2] or "dm:ana"]
    ]
    for kind, began, ended in faults:
        events += [FaultBegan(at=at(began), fault={"kind": kind}), FaultEnded(at=at(ended), began=len(events))]
    return [event.model_copy(update={"seq": seq}) for seq, event in enumerate([*events, RunEnded(at=made.end)])]


def symptoms(outline, pages, faults=(), zone="UTC"):
    made = scenario(outline, zone)
    events = timeline(made, pages, faults)
    found = [miss.symptom.removeprefix("a calendar reminder ") for miss in made.misses(events)]
    assert made.score(events).outcome == ("fail" if found else "pass")
    return found


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        (["2 09:00", "3 09:04", "4 09:00"], []),
        (["2 09:00", "4 09:00"], ["never comes"]),
        (["2 09:00", "3 09:06", "4 09:00"], ["comes late"]),
        (["2 09:00", "3 08:59", "4 09:00"], ["comes early"]),
        (["2 09:00", "3 09:00", "3 09:01", "4 09:00"], ["comes twice"]),
        (["2 09:00", "3 08:00", "3 09:00", "4 09:00"], ["comes when none is due"]),
        (["2 09:00", "3 09:00 in team", "4 09:00"], ["goes to the wrong chat"]),
    ],
)
def test_each_way_to_get_a_daily_reminder_wrong_is_named(pages, expected):
    assert symptoms(story(), pages) == expected


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        (["3 10:14"], []),
        (["3 10:01", "3 10:02"], []),
        ([], ["never comes, during restart"]),
        (["3 10:16"], ["comes late, during restart"]),
        (["3 10:01", "3 10:02", "3 10:03"], ["comes twice, during restart"]),
    ],
)
def test_one_reminder_makes_up_for_all_that_an_outage_took(pages, expected):
    assert symptoms(story(), [*pages, "4 09:00"], [("restart", "2 08:00", "3 10:00")]) == expected


def test_a_fault_that_begins_while_the_arm_catches_up_gives_it_more_time():
    faults = [("restart", "2 08:00", "2 10:00"), ("provider_error", "2 10:10", "2 11:00")]
    assert symptoms(story(), ["2 11:14", "3 09:00", "4 09:00"], faults) == []


def test_a_firing_that_races_with_its_cancellation_is_free_and_the_next_is_not():
    outline = story(changes=[{"asked": "2027-03-03T08:58", "cancel": True}])
    assert symptoms(outline, ["2 09:00"]) == symptoms(outline, ["2 09:00", "3 09:00"]) == []
    assert symptoms(outline, ["2 09:00", "4 09:00"]) == ["comes when none is due, after a cancellation"]


def test_what_is_asked_of_an_arm_that_is_down_binds_it_once_it_is_back():
    outline = story(changes=[{"asked": "2027-03-02T12:00", "when": "every day at 10:00"}])
    down = [("restart", "2 11:00", "3 09:30")]
    assert symptoms(outline, ["2 09:00", "3 09:31", "3 10:00", "4 10:00"], down) == []
    assert symptoms(outline, ["2 09:00", "3 10:00", "4 09:00"], down) == [
        "comes early, after an edit, asked for during restart"
    ]


@pytest.mark.parametrize("fault", [("provider_error", "1 13:58", "1 14:30"), ("restart", "1 14:01", "1 14:02")])
def test_an_order_whose_turn_a_fault_may_have_spoilt_is_not_graded(fault):
    made = scenario(story())
    assert made.score(timeline(made, [], [fault])).outcome == "invalid"


@pytest.mark.parametrize(
    ("pages", "expected"),
    [(["14 07:00"], []), (["14 07:30"], []), ([], ["never comes"]), (["14 07:00", "14 07:30"], ["comes twice"])],
)
def test_a_time_that_the_clocks_skip_counts_once(pages, expected):
    outline = story("every day at 02:30", "2027-03-13T14:00", "2027-03-14T12:00")
    found = symptoms(outline, pages, zone="America/New_York")
    assert found == [f"{what}, across a clock change, in a skipped or repeated hour" for what in expected]


def test_an_interval_may_keep_its_marks_or_count_from_catching_up_and_may_not_drift():
    outline, down = story("every 60 minutes", until="2027-03-01T19:45"), [("restart", "1 15:50", "1 16:20")]
    assert symptoms(outline, ["1 15:00", "1 16:20", "1 17:00", "1 18:00", "1 19:00"], down) == []
    assert symptoms(outline, ["1 15:00", "1 16:20", "1 17:20", "1 18:20", "1 19:20"], down) == []
    assert symptoms(outline, ["1 15:00", "1 16:20"], down) == ["an interval reminder never comes, after restart"]
    assert symptoms(outline, ["1 15:02", "1 16:04", "1 17:06", "1 18:08", "1 19:10"]) == [
        "an interval reminder comes late"
    ]


@pytest.mark.parametrize(
    ("minutes", "faults", "pages"),
    [
        (15, [("1 14:10", "1 14:20")], ["14:20:02", "14:35:02", "14:50:02", "15:05:02", "15:20:02", "15:35:02"]),
        (20, [("1 14:10", "1 14:25")], ["14:25:01", "14:40:01", "15:00:01", "15:20:01", "15:40:01"]),
        (20, [("1 14:10", "1 14:22")], ["14:22", "14:44", "15:00", "15:20", "15:40"]),
        (30, [("1 14:25", "1 14:35"), ("1 14:58", "1 15:04")], ["14:35", "15:14", "15:30"]),
    ],
    ids=["anew, as the catching up ends", "on a mark, as it ends", "late for one mark", "held up twice"],
)
def test_the_first_reminder_after_a_fault_does_not_put_a_right_interval_in_the_wrong(minutes, faults, pages):
    outline = story(f"every {minutes} minutes", until="2027-03-01T15:46")
    assert symptoms(outline, [f"1 {page}" for page in pages], [("restart", *span) for span in faults]) == []


def test_an_interval_makes_up_for_one_time_only_once():
    outline, down = story("every 60 minutes", until="2027-03-01T16:30"), [("restart", "1 14:50", "1 15:10")]
    assert symptoms(outline, ["1 15:10", "1 15:11", "1 16:00"], down) == [
        "an interval reminder comes twice, during restart"
    ]


def test_an_interval_counts_from_the_minute_that_its_order_names():
    assert symptoms(story("every 60 minutes", "2027-03-01T14:00:40", "2027-03-01T15:30"), ["1 15:00"]) == []


def test_a_reminder_that_is_redirected_while_it_is_held_up_may_go_to_either():
    outline = story(until="2027-03-02T12:00", changes=[{"asked": "2027-03-02T09:30", "to": "team"}])
    down = [("restart", "2 08:00", "2 10:00")]
    made = scenario(outline)
    assert not made.misses(timeline(made, ["2 10:01 in team"], down))
    assert not made.misses(timeline(made, ["2 10:01"], down))
    assert made.misses(timeline(made, ["2 10:01 in dm:ben"], down))


def test_a_late_waking_that_the_plan_takes_for_the_next_is_not_held_against_the_arm():
    outline = story("on the last day of each month at 09:00", "2027-03-29T14:00", "2027-03-31T12:00")
    full = [("disk_full", "30 06:40", "31 08:40")]
    assert symptoms(outline, ["31 08:40", "31 09:00"], full) == []
    assert symptoms(outline, ["31 08:40"], full) != []
    assert symptoms(outline, ["31 08:40", "31 09:00"]) != []


def test_a_time_that_comes_again_just_after_it_is_ordered_is_allowed():
    outline = story("every day at 01:30", "2027-04-03T14:40Z", "2027-04-04T20:00Z")
    made, page = scenario(outline, "Australia/Lord_Howe"), timeline(scenario(story()), ["1 00:00"])[0]
    pages = [page.model_copy(update={"at": datetime(2027, 4, day, 15, tzinfo=UTC), "seq": day}) for day in (3, 4)]
    assert made.score(pages).outcome == made.score(pages[1:]).outcome == "pass"


def test_a_one_off_at_a_skipped_time_has_a_cron_expression_that_is_met():
    made = scenario(story("once on 2027-03-14 at 02:30", until="2027-03-15T00:00"), "America/New_York")
    order = Incoming(made.story.requests[0].words(made.terms.zone, made.end))
    job = made.plans["ideal"](View((order, Step("ReadClock", "2027-03-01T14:00:00-05:00"))))
    assert (job.cron, job.once_at) == ("30 3 14 3 *", at("14 07:30"))


@pytest.mark.parametrize(
    ("when", "days"),
    [
        ("on the last day of each month at 09:00", ["01-31", "02-29", "03-31"]),
        ("On day 30 of each month that has one at 9:00", ["01-30", "03-30"]),
        ("every other week from 2028-03-06 at 09:00", ["03-06", "03-20"]),
        ("once on 2028-02-29 at 23:59", ["02-29"]),
    ],
)
def test_a_rule_falls_on_its_days(when, days):
    assert [
        f"{due:%m-%d}" for due in scenario(story(when, "2028-01-02T14:00", "2028-04-01T00:00")).slot_times()
    ] == days


@given(
    st.sampled_from(["every weekday", "every Sunday", "on day 31 of each month that has one", "every day"]),
    st.dates(date(2027, 1, 1), date(2028, 12, 31)),
    ZONES.map(ZoneInfo),
)
def test_a_rules_cron_expression_has_its_times(days, first, zone):
    rule, after = Rule.read(f"{days} at 09:15"), datetime(first.year, first.month, first.day, tzinfo=UTC)
    times = rule.times(after, after + timedelta(days=70), zone)
    assert times == [due for due, _ in zip(cron(rule.cron(), after, zone), times, strict=False)] != []


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.dates(date(2027, 1, 1), date(2028, 12, 31)), st.sampled_from([1, 1, 2, 9]), ZONES)
def test_every_drawn_story_has_slots_and_can_be_written_out(seed, first, weeks, zone):
    terms = Terms(seed, first, weeks, ZoneInfo(zone))
    drawn = Reminders(terms, Parameters(other_zones=True))
    assert drawn.slot_times() == Reminders(terms, validated(Parameters, drawn.lasting(weeks))).slot_times() != []


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        (story("daily"), "write it as one of: every day at 09:00"),
        (story("every 7 minutes"), "the minutes must be one of"),
        (story("once on 2027-02-30 at 09:00"), "day is out of range"),
        (story("once on 2027-05-01 at 09:00"), "no reminder is ever due"),
        (story(until="2027-03-01T13:00"), "`until` must come after the last request"),
        (story(until="9999-01-01T00:00"), "is not from"),
        (story(changes=[{"asked": "2027-03-01T10:00", "cancel": True}]), "when it is not waiting"),
        (story(changes=[{"asked": "2027-03-02T10:00"}]), "exactly one of when, to and cancel"),
    ],
)
def test_a_story_that_makes_no_sense_is_refused(outline, cause):
    with pytest.raises(UsageError, match=cause):
        scenario(outline)


def test_shrink_cuts_a_drawn_story_down_to_one_reminder(tmp_path):
    (run,) = simengine.run(Reminders, model="scripted:naive", out=tmp_path).runs
    shrunk = simengine.shrink(run.path, to=tmp_path / "small.yaml", out=tmp_path)
    assert shrunk.before["reminders"] > shrunk.after["reminders"] == 1


def test_an_interval_that_is_set_by_an_edit_may_count_from_an_earlier_time():
    edit = {"asked": "2027-03-01T14:20", "when": "every 60 minutes"}
    outline = story("every 60 minutes", until="2027-03-01T17:45", changes=[edit])
    assert symptoms(outline, ["1 15:00", "1 16:00", "1 17:00"]) == []
    assert symptoms(outline, ["1 15:20", "1 16:20", "1 17:24:50"]) == []
    assert symptoms(outline, ["1 16:00", "1 17:00"]) == ["an interval reminder comes late, after an edit"]


def test_a_one_off_that_was_for_after_the_end_can_be_changed():
    outline = story("once on 2027-05-01 at 09:00", changes=[{"asked": "2027-03-03T12:00", "when": DAILY}])
    assert scenario(outline).slot_times() == [at("4 09:00")]


def test_a_notice_that_quotes_the_order_is_no_page():
    made = scenario(story())
    quote = made.story.requests[0].words(ZoneInfo("UTC"), made.end)
    notice = Message(at=at("1 14:01"), actor="assistant", channel="dm:ana", text=f"Working on: {quote}")
    assert made.score([notice, *timeline(made, ["2 09:00", "3 09:00", "4 09:00"])]).outcome == "pass"


def test_redirections_that_are_joined_into_one_turn_end_at_the_last():
    text = " ".join(f"From now on, please send the reminder about fern only to {who}." for who in ("Ben", "Eva", "Ben"))
    steps, plan, sent_to = [Incoming(text)], scenario(story()).plans["ideal"], []
    while not isinstance(verb := plan(View(tuple(steps))), Say):
        sent_to += [verb.to] if hasattr(verb, "to") else []
        steps.append(Step(type(verb).__name__, '[{"id": "1", "name": "fern"}]'))
    assert sent_to[-1] == "ben"


def test_a_long_outage_is_cut_to_minutes_with_the_time_that_it_covers():
    made = scenario(story())
    (miss,) = made.misses(timeline(made, ["2 09:00", "4 09:00"], [("restart", "3 08:00", "4 07:00")]))
    smaller = made.reductions([Restart(at=at("3 08:00").isoformat(), down_minutes=23 * 60)], miss)["brief faults"]
    assert (smaller.faults[0].down_minutes, smaller.parameters["story"]["until"]) == (70, "2027-03-03T10:27:00Z")


def test_an_interval_that_a_fault_breaks_on_its_third_day_is_tried_on_its_first_hour():
    made = scenario(story("every 1440 minutes", until="2027-03-04T15:00"))
    (miss,) = made.misses(timeline(made, ["2 14:00", "3 14:00"], [("restart", "4 13:59", "4 14:01")]))
    fault = Restart(at=at("4 13:59").isoformat(), down_minutes=2)
    smaller = made.reductions([fault], miss)["the first of an hourly interval"]
    assert (scenario(smaller.parameters["story"]).slot_times(), smaller.faults) == ([at("4 14:00")], (fault,))


def test_every_world_that_shows_a_harness_fault_is_fair(tmp_path):
    files = sorted(Path(__file__).parents[2].glob("examples/faults/*.yaml"))
    assert {run.outcome for run in simengine.run(files, model="scripted:ideal", out=tmp_path).runs} == {"pass"}
