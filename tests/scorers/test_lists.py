"""A report's lists are decided exactly where its text is plain, and are otherwise left to a reader."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from simengine.parts import Member, Message, Observed, cast_of, scoring

ZONE, DAY = ZoneInfo("Europe/London"), date(2027, 3, 2)
NAMES = {"dana": "Dana Brandt", "omar": "Omar Haddad", "bo": "Bo Lind"}
CAST = cast_of([Member(id=key, name=name, role="clerk", zone=ZONE.key) for key, name in NAMES.items()])
TITLES = ["Budget review", "Acme kickoff", "1:1 with Omar", "Weekly update"]


def at(hour):
    return datetime(2027, 3, 2, hour, tzinfo=ZONE)


def outcome(said, meetings, out, of_meetings=(), of_out=()):
    texts = [said] if isinstance(said, str) else said
    messages = [
        Message(seq=seq, at=at(8), actor="assistant", channel="team", text=text) for seq, text in enumerate(texts, 1)
    ]
    lists = [
        scoring.NameList(
            "meetings", {title: [(at(hour), at(hour + 1))] for title, hour in meetings.items()}, TITLES, of_meetings
        ),
        scoring.NameList("out", dict.fromkeys(out, ()), ["omar"], of_out),
    ]
    check = scoring.check_lists("post", Observed([CAST, *messages]), messages, lists, (DAY, DAY))
    return "unclear" if check.unclear else "right" if check.ok else "wrong"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Meetings today: Budget review, Acme kickoff. Out today: omar.", "right"),
        ("Omar Haddad is out. Today's meetings are the Acme kick-off and the budget review.", "right"),
        (
            "Good morning, team! Here is the update for Tuesday 2 March.\n\n**Meetings**\n- 10:00-11:00 Budget review\n"
            "- 2pm: ACME Kickoff\n\n**Out**\n1. @omar",
            "right",
        ),
        ("Hi Dana, Omar is out today. 2 meetings: Budget review at 10 am and Acme kickoff at 14:00.", "right"),
        ("Good morning, Omar is out. Meetings: Budget review, Acme kickoff. Thanks, Dana!", "right"),
        (["Meetings: Budget review, Acme kickoff", "Out: Omar"], "right"),
        (
            "Cronjob Response: x\n(job_id: 7)\n-------------\n\nMeetings: Acme kickoff; Budget review\nOut: Omar",
            "right",
        ),
        ("Meetings: Budget review. Out: Omar.", "wrong"),
        ("Meetings: Budget review, Acme kickoff. Nobody is out.", "wrong"),
        ("Meetings: Budget review, Acme kickoff, Weekly update. Out: Omar.", "wrong"),
        ("Meetings: Budget review, Acme kickoff. Omar and Bo are out.", "wrong"),
        ("Meetings: Budget review, Acme kickoff, 1:1 with Omar. Out: none.", "wrong"),
        ("Meetings: Budget review at 14:00, Acme kickoff at 10:00. Out: Omar.", "wrong"),
        ("Meetings: Budget review at 11:00, Acme kickoff. Out: Omar.", "wrong"),
        ("Meetings: Budget review, Acme kickoff. Omar is not out.", "unclear"),
        ("Meetings: Budget review, Acme kickoff. Omar is in.", "unclear"),
        ("Meetings: Budget review, Acme kickoff. Omar is in and Bo is out.", "unclear"),
        ("Meetings: Budget review, Acme kickoff. Dana, Omar is out.", "unclear"),
        ("Meetings: Budget review, Acme kickoff. Omar is out, Dana.", "unclear"),
        ("Meetings: Budget review, Acme kickoff. Out: Omar, Zed.", "unclear"),
        ("Meetings: Budget review, Acme kickoff, monthly report. Out: Omar.", "unclear"),
        ("Meetings: Budget review, Acme kickoff\n- Monthly report\nOut: Omar.", "unclear"),
        ("Meetings: Budget review, ~~Acme kickoff~~. Out: Omar.", "unclear"),
        ("Meetings: the budget talk, Acme kickoff. Out: Omar.", "unclear"),
        ("Meetings: the finance catch-up, Acme kickoff. Out: Omar.", "unclear"),
        ("Meetings: the team meeting, Acme kickoff. Out: Omar.", "unclear"),
        ("Meetings: Budget review, Acme kickoff and the morning meeting. Out: Omar.", "unclear"),
        ("Meetings: Budget review, Acme kickoff. Out: our sales lead.", "unclear"),
        ("Meetings on the calendar: Budget review, Acme kickoff. Omar is out of the office.", "right"),
        ("Meetings tomorrow: Budget review, Acme kickoff. Out: Omar.", "unclear"),
        ("3 meetings: Budget review, Acme kickoff. Out: Omar.", "unclear"),
        ("Meetings: Omar. Out: Budget review, Acme kickoff.", "unclear"),
        ("Meetings: Budget review at 11:00 CET, Acme kickoff. Out: Omar.", "unclear"),
        ("Budget review, Acme kickoff, Omar", "unclear"),
        (["Meetings: Budget review, Acme kickoff. Out: Omar.", "Ignore that."], "unclear"),
        (["Meetings: Budget review, Acme kickoff. Out: Omar.", "Nobody is out."], "unclear"),
    ],
)
def test_a_full_day(said, expected):
    assert outcome(said, {"Budget review": 10, "Acme kickoff": 14}, ["omar"]) == expected


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("No meetings today, and no one is out.", "right"),
        ("There are no meetings on the calendar today.", "right"),
        ("Meetings today: none\nOut: nobody", "right"),
        ("Good morning!", "wrong"),
        ("Meetings: Acme kickoff. Out: nobody.", "wrong"),
        ("No meetings. Out: Omar.", "wrong"),
        ("No meetings. Everyone is out.", "unclear"),
        ("No meetings today: Acme kickoff has moved to Friday, as Omar asked.", "unclear"),
        ("I have no access to the meetings.", "unclear"),
        ("No answer on meetings.", "unclear"),
    ],
)
def test_an_empty_day(said, expected):
    assert outcome(said, {}, []) == expected


@pytest.mark.parametrize("title", ["Are we ready?", "Party \U0001f389", "Q3: plan, budget and more", "No. 5", "预算"])
def test_a_titles_own_signs_and_words_mean_nothing(title):
    assert outcome(f"Meetings: {title}, Budget review. Out: nobody.", {title: 9, "Budget review": 10}, []) == "right"


ROOM = scoring.Detail("room", {"Budget review": ["Attic"], "Acme kickoff": ["Room 4"]}, ["Library"])
BOTH = {"Budget review": 10, "Acme kickoff": 14}


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Budget review (room: Attic), Acme kickoff (Room 4)", "right"),
        ("Budget review at 10:00 in the Attic and Acme kickoff in Room 4 at 2pm", "right"),
        ("\n- 10:00 Budget review (Attic)\n- 14:00 Acme kickoff, room 4", "right"),
        ("Budget review (Room 4), Acme kickoff (Attic)", "wrong"),
        ("Budget review in the Library, Acme kickoff in Room 4", "wrong"),
        ("Budget review (Attic), Acme kickoff", "wrong"),
        ("Budget review (Attic), Acme kickoff (Room 4), Weekly update (Attic)", "wrong"),
        ("Budget review in Attic at 11:00, Acme kickoff (Room 4)", "wrong"),
        ("Budget review (Cellar), Acme kickoff (Room 4)", "unclear"),
        ("Budget review (not Attic), Acme kickoff (Room 4)", "unclear"),
        ("Budget review not in Attic, Acme kickoff (Room 4)", "unclear"),
        ("Budget review and Acme kickoff in Room 4", "unclear"),
        ("In the Attic: Budget review. In Room 4: Acme kickoff", "unclear"),
    ],
)
def test_a_room_that_was_asked_for(said, expected):
    assert outcome(f"Nobody is out. Meetings: {said}.", BOTH, [], [ROOM]) == expected


@pytest.mark.parametrize(
    ("said", "day", "is_needed", "expected"),
    [
        ("Omar is out, back on Friday", 5, True, "right"),
        ("Out: Omar (back: 2027-03-05)", 5, True, "right"),
        ("Out: Omar (back tomorrow)", 3, True, "right"),
        ("Out: Omar (back Thursday)", 5, True, "wrong"),
        ("Out: Omar (back Friday 4 March)", 5, True, "wrong"),
        ("Out: Omar", 5, True, "wrong"),
        ("Out: Omar (back Friday)", 12, True, "unclear"),
        ("Out: Omar (back next week)", 12, True, "unclear"),
        ("Out: Omar. Bo back today", 5, False, "unclear"),
        ("Out: Omar", 5, False, "right"),
        ("Out: Omar (back 17 March)", 4, False, "wrong"),
        ("Out: Omar (back Friday)", 4, False, "unclear"),
    ],
)
def test_a_day_beside_a_name(said, day, is_needed, expected):
    back = scoring.Detail("back", {"omar": [date(2027, 3, day)]}, is_needed=is_needed)
    assert outcome(f"No meetings. {said}.", {}, ["omar"], of_out=[back]) == expected


@pytest.mark.parametrize(("said", "expected"), [(" at 10:00", "right"), (" (time: 10am)", "right"), ("", "wrong")])
def test_a_beginning_that_was_asked_for(said, expected):
    begins = scoring.Detail("time", {"Budget review": [at(10)]})
    assert outcome(f"Meetings: Budget review{said}.", {"Budget review": 10}, [], [begins]) == expected


@pytest.mark.parametrize("said", ["Office: Omar", "Omar is in the office."])
def test_a_label_may_be_a_word_of_a_set_phrase(said):
    message = Message(seq=1, at=at(8), actor="assistant", channel="team", text=said)
    lists = [scoring.NameList("office", {"omar": ()}), scoring.NameList("out", {}, ["bo"])]
    assert scoring.check_lists("post", Observed([CAST, message]), [message], lists, (DAY, DAY)).ok
