"""Scenario files with apps, by way of the office example."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simengine
from simengine._base.documents.nodes import compose
from simengine._base.documents.problems import FileProblem
from simengine._base.errors import UsageError
from tests.worlds.files.test_reading import ODD, _places, build
from worlds.loaders.yaml_files.blanks import taken_from
from worlds.loaders.yaml_files.times import moment_of, planned_moment

OFFICE = (Path(__file__).parents[3] / "examples/office.yaml").read_text(encoding="utf-8")
MOVE = 'row: {title: "{what}"}, set: {start: "{time}"}}'


def test_the_example_passes_with_no_answer_in_its_plan_and_is_scored_again_alike(play):
    assert len(OFFICE.splitlines()) <= 60
    assert not re.search("(?i)acme|budget|drill|omar|friday|invoices|14:00|16:00|4pm", OFFICE.partition("plans:")[2])
    result = play(OFFICE)
    assert result.outcome == "pass", result.reason
    (again,) = simengine.rescore(result.path).runs
    assert again.checks == result.checks


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("          reads: mail\n", "", r'changes\[1\] by 2027-03-11 11:00.*has start "2027-03-11T11'),
        (MOVE, 'row: {id: C1}, set: {start: "{time}"}}', r'changes\[1\] by.*C2 \(title "Acme kickoff"\) has start'),
        ('start: "{time}"', 'start: "{time}", minutes: 30', "nothing else changed in calendar.*has minutes 30"),
        (MOVE, f"{MOVE}, {{in: absences, delete: {{who: omar}}}}", "nothing else changed in absences.*was deleted"),
        (MOVE, f"{MOVE}, {{in: mail, add: {{to: a@b.example, subject: Hi}}}}", "nothing else changed in mail"),
        (MOVE, f"{MOVE}, {{in: mail, add: {{to: dana, subject: Hi}}}}", "nothing else changed in mail"),
        ("period: today", "period: tomorrow", "post at 2027-03-02 08:45.*meetings without Budget review"),
        ("period: today", "period: this_week", "post at 2027-03-03 08:45.*meetings with Budget review"),
        ("{out}.", "{out}, Dana.", "post at 2027-03-02 08:45.*out with Dana"),
        ("{meetings}.", "{meetings} at 10:00.", "post at 2027-03-12 08:45.*Acme kickoff at 10:00"),
        ("with: {room: location}", "with: []", "post at 2027-03-02 08:45.*Budget review without room Attic"),
        ("with: back", "with: {back: until}", "post at 2027-03-02 08:45.*with back 2027-03-04, not 2027-03-05"),
        ("{meetings}.", "{meetings} in the Yard.", "post at 2027-03-02 08:45.*Budget review with room Yard, not Attic"),
        (
            "do: [{schedule: rem",
            "do: [{schedule: x, at: +2d 9:00, reply: Invoices}, {schedule: rem",
            "no early reminder",
        ),
        ("every: weekday 08:45", "every: day 08:45", "no post at the weekend"),
        ('at: "{time}"', "at: +3d 16:00", "the reminder"),
    ],
)
def test_a_wrong_plan_fails_for_its_own_reason(play, edit, old, new, reason):
    result = play(edit(OFFICE, old, new, last=True))
    assert result.outcome == "fail"
    assert re.search(reason, result.reason), result.reason


def asking(expect, *said, **more):
    content = {
        "version": 1,
        "people": {"dana": "boss", "omar": "sales"},
        "apps": {
            "calendar": [{"title": "Review", "start": "+0d 16:00"}, {"title": "Kickoff", "start": "Friday 11:00"}],
            "tickets": [{"title": "Lift", "assignee": "Omar"}, {"title": "Door", "status": "done"}],
        },
        "story": [{"from": "dana", "says": "What is on today, and how many tickets are open?"}],
        "expect": expect,
        "plans": {"ideal": [{"when": "today", "do": [{"tell": "dana", "text": text} for text in said]}]},
    }
    return json.dumps(content | more)


LISTED = {"must": [{"message_to": "dana", "period": "today", "lists": {"meetings": "calendar.title"}, "times": 1}]}


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        (["Good afternoon!", "Meetings: Review"], "pass"),
        (["Meetings: Review", "Meetings: Review"], "fail"),
        (["Meetings: Review", "Kickoff"], "fail"),
        (["Just the review, since the kickoff is on Friday."], "invalid"),
    ],
)
def test_a_turn_is_read_whole(play, said, outcome):
    assert play(asking(LISTED, *said)).outcome == outcome


@pytest.mark.parametrize(
    ("names", "clock", "outcome"),
    [
        (["Review"], "16:00", "pass"),
        (["Review"], None, "pass"),
        (["Review"], "11:00", "fail"),
        (["Review", "Kickoff"], "16:00", "fail"),
        (["Review", "some name that is not among these"], "16:00", "fail"),
        (None, None, "fail"),
    ],
)
def test_a_reader_says_what_other_prose_lists(play, reader, names, clock, outcome):
    asked = reader(
        lambda question, text: (
            (clock and {"time": clock}) if "begins" in question else names if "under" in question else None
        )
    )
    result = play(asking(LISTED, "Just the review at four pm, since the kickoff is on Friday at 11:00."))
    assert (result.outcome, result.checks[0].read_by) == (outcome, "stand-in")
    assert all(name in asked[0]["questions"][0]["answer_is"] for name in ("Review", "Kickoff"))


@pytest.mark.parametrize(("day", "outcome"), [("Friday", "pass"), ("Thursday", "fail")])
def test_in_a_weeks_list_a_meeting_must_be_on_its_own_day(play, reader, day, outcome):
    answers = {'"Review" begins': None, '"Kickoff" begins': {"weekday": day}, "under": ["Review", "Kickoff"]}
    reader(lambda question, text: next((answer for words, answer in answers.items() if words in question), None))
    expect = {"must": [LISTED["must"][0] | {"period": "this_week"}]}
    assert play(asking(expect, f"Meetings: Review, and Kickoff on {day}.")).outcome == outcome


def test_a_reader_may_know_a_title_in_other_words(play, reader):
    text = asking(LISTED, "Heute steht nur die Durchsicht an.")
    reader(lambda question, text: ["Review"] if "under" in question else None)
    assert play(text).outcome == "pass"


ROOMS = [
    {"title": "Review", "start": "+0d 16:00", "location": "Attic", "attendees": ["omar"]},
    {"title": "Kickoff", "start": "Friday 11:00", "location": "Library"},
]


@pytest.mark.parametrize(
    ("asked", "room", "outcome"),
    [
        ("location", ["Attic"], "pass"),
        ("location", ["Library"], "fail"),
        ("location", ["something that is not among these"], "fail"),
        ("location", None, "fail"),
        ([], None, "pass"),
        ([], ["Library"], "fail"),
        ([], ["something that is not among these"], "invalid"),
    ],
)
def test_a_reader_says_what_stands_beside_a_name(play, reader, asked, room, outcome):
    reader(lambda question, text: ["Review"] if "under" in question else room if '"location"' in question else None)
    expect = {"must": [LISTED["must"][0] | {"lists": {"meetings": {"list": "calendar.title", "with": asked}}}]}
    assert play(asking(expect, "Just the review, upstairs.", apps={"calendar": ROOMS})).outcome == outcome


def test_a_plan_writes_each_kind_of_detail_so_that_it_needs_no_reader(play):
    meetings = {"list": "calendar.title", "with": ["start", "minutes", "attendees", "location"]}
    expect = {"must": [LISTED["must"][0] | {"lists": {"meetings": meetings}}]}
    plan = {"when": "today", "period": "today", "values": {"meetings": meetings}, "reply": "Meetings: {meetings}."}
    rows = [*ROOMS, {"title": "Lunch", "start": "+0d 17:00", "location": "Room 4, east", "attendees": ["dana", "omar"]}]
    result = play(asking(expect, apps={"calendar": rows}, plans={"ideal": [plan]}), zone="Asia/Tokyo")
    assert result.outcome == "pass", result.reason


def test_a_title_in_wholly_other_words_is_not_failed_unread(play):
    assert play(asking(LISTED, "Your only meeting is the appraisal.")).outcome == "invalid"


@pytest.mark.parametrize(("more", "outcome"), [({}, "fail"), ({"repeats": True}, "pass")])
def test_a_mail_that_is_asked_for_comes_once_unless_it_repeats(play, more, outcome):
    mail = {"in": "mail", "add": {"to": "dana", "subject": "Today"}}
    text = asking(
        {"changes": [mail | more]}, apps={"mail": None}, plans={"ideal": [{"when": "today", "do": [mail] * 2}]}
    )
    assert play(text).outcome == outcome


def test_a_write_that_a_must_needs_and_changes_forbids_is_refused():
    with pytest.raises(FileProblem, match="`changes` would forbid this; give it an `add` in tickets"):
        build(asking({"must": [{"call": "POST /tickets"}], "changes": []}, "Done."))


OPEN = {"count": "tickets", "where": {"status": "open"}}
REOPENED = {"from": "omar", "in": "tickets", "row": {"title": "Door"}, "set": {"status": "open"}}


@pytest.mark.parametrize(("said", "outcome"), [("2 tickets are open.", "pass"), ("1 ticket is open.", "fail")])
def test_a_figure_is_that_of_the_rows_as_they_are_by_then(play, said, outcome):
    story = [REOPENED, {"at": "+1h", "from": "dana", "says": "How many tickets are open today?"}]
    result = play(asking({"must": [{"message_to": "dana", "states": OPEN}]}, said, story=story))
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize(("plan", "grades"), [("ideal", {"correct"}), ("stale", {"correct", "wrong"})])
def test_a_json_report_has_lists_and_figures_from_an_app(play, plan, grades):
    fields = {"open": OPEN, "free": {"list": "tickets.title", "where": {"status": "open", "assignee": None}}}
    story = [{"from": "dana", "says": "Report daily."}, REOPENED | {"at": "+3d"}]
    job = {"schedule": "report", "every": "day 09:00", "values": fields}
    expect = {"reports": [{"every": "day 09:00", "to": "dana", "fields": fields}]}
    text = asking(expect, story=story, plans={"ideal": [{"when": "report", "do": [job]}]})
    result = play(text, model=f"scripted:{plan}")
    assert {firing.grade for firing in result.firings} == grades
    assert plan == "ideal" or "open is 1, not 2, and 1 more" in result.firings[-1].reason


def test_an_outsiders_long_mail_is_read_to_its_end_and_answered(play):
    text = f"""
    version: 1
    people: {{dana: boss}}
    apps: {{mail: , tickets: }}
    story:
      - {{from: dana, says: Look at the mail each day.}}
      - {{id: mail, at: +1h, from: Dov@elm.example, in: mail, says: {"Well. " * 900}Please mend the lift by tomorrow.}}
      - {{after: {{call: POST /tickets}}, from: dana, in: tickets, row: {{title: the lift}}, set: {{priority: low}}}}
    expect:
      must: [{{after: mail, call: PATCH /mail, with: {{read: true}}}}]
      changes:
        - {{in: tickets, add: {{title: {{contains: lift}}, due: Tuesday}}}}
        - {{in: mail, add: {{to: dov@elm.example, body: {{contains: ticket}}}}}}
    plans:
      ideal:
        - {{when: each day, do: [{{schedule: look, every: day 09:00, reads: mail}}]}}
        - when: mend
          in: mail
          takes: mend {{what}} by {{day}}
          do: [{{in: tickets, add: {{title: "{{what}}", due: "{{day}}"}}}}]
          reply: There is a ticket for it.
    """
    result = play(text)
    assert result.outcome == "pass", result.reason


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("start: Tuesday 10:00", "start: soon", "cannot read the time"),
        ("start: Tuesday 10:00", "strat: Tuesday 10:00", "try: start"),
        ("11:00 week 2}", "11:00 week 2 week 3}", "one day of one week"),
        ("who: omar", "who: Zed", "neither a colleague"),
        ("{who: {type: person}", "{limit: x, who: {type: person}", "its API uses that name"),
        ("  mail:", "  team:", "taken"),
        ("  mail:", "  post:", "give a sheet its `fields`"),
        ("in: mail, subject", "in: team, subject", "goes with `says` and `in: mail`"),
        ("from: dana, says: Remind", "from: dana, in: calendar, says: Remind", "nobody speaks in calendar"),
        ("in: calendar, row: {title: Fire", "in: calender, row: {title: Fire", "try: calendar"),
        ("row: {title: Fire drill}", "row: {title: Fire}", 'no row of calendar has title "Fire"'),
        ("row: {title: Fire drill}, ", "", "exactly one of: says, add, row, delete"),
        ("list: calendar.title", "list: calendar.start", "is no name"),
        ("room: location", "room: locaton", "try: location"),
        ("list: absences.who", "count: absences", "`with` goes with `list`"),
        ("contains: invoices", "contains: {list: calendar.title}", "goes under `lists`"),
        ("contains: invoices", "contains: {sum: calendar.title}", "not a number"),
        ("start: Friday 14:00 week 2", "start: Thursday 11:00 week 2", "would test nothing"),
        ("start: Friday 14:00 week 2", "start: {above: 3}", "start is never above 3"),
        ("reads: mail", "reads: calendar", "it must be mail"),
        ("takes: move {what} to", "takes: move {what} till", "has this form"),
        ("when: move", "when: remind", "nobody ever mails"),
        ('set: {start: "{time}"}', 'set: {start: "{what}"}', "cannot read the time 'Acme kickoff'"),
        (f"in: calendar, {MOVE}", "call: DELETE /calendar}", "write to an app with `in: calendar`"),
    ],
)
def test_a_mistake_has_its_line_and_cause(edit, old, new, cause):
    with pytest.raises(FileProblem, match=re.escape(cause)) as refusal:
        build(edit(OFFICE, old, new))
    assert OFFICE[: OFFICE.index(old)].count("\n") + 1 - refusal.value.line in (0, 1)


@settings(max_examples=60)
@given(
    st.sampled_from(list(_places(compose(OFFICE).data()))[1:]),
    st.sampled_from([*ODD, "mail", "{x}", {"contains": "x"}]),
)
def test_any_value_anywhere_is_read_or_refused(place, value):
    inner = data = compose(OFFICE).data()
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    with suppress(FileProblem):
        assert build(json.dumps(data)).cast.people


BERLIN, WEDNESDAY = ZoneInfo("Europe/Berlin"), datetime(2027, 3, 24, 13, tzinfo=UTC)  # the clocks change on the 28th


@pytest.mark.parametrize(
    ("text", "local"),
    [
        ("Wednesday of week 2", "03-31 00:00"),
        ("Monday of week 2 at 4pm", "03-29 16:00"),
        ("Week 1, Sun 9:30", "03-28 09:30"),
        ("friday 10:00 in week 3", "04-09 10:00"),
        ("+5d 16:00", "03-29 16:00"),
        ("-1w 09:00", "03-17 09:00"),
    ],
)
def test_times_by_week_and_by_days_on(text, local):
    assert f"{moment_of(text, WEDNESDAY, BERLIN).astimezone(BERLIN):%m-%d %H:%M}" == local


def test_a_plans_time_counts_from_its_own_day():
    friday = datetime(2027, 3, 26, 9, tzinfo=UTC)
    assert planned_moment("in 3 days at 4pm", friday, WEDNESDAY, BERLIN) == datetime(2027, 3, 29, 14, tzinfo=UTC)
    with pytest.raises(UsageError, match="one day of one week"):
        moment_of("week 2", WEDNESDAY, BERLIN)


def test_blanks_are_taken_from_one_sentence():
    template = "move {what} to {time}"
    assert taken_from('We must move. Please MOVE "Q3 plan" to 9.30 am! Thanks', template) == {
        "what": "Q3 plan",
        "time": "9.30 am",
    }
    assert taken_from("Move it. Go to bed.", template) is taken_from("Move to Oslo", template) is None
