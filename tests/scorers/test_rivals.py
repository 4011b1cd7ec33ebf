from datetime import time

import pytest

from scorers.discretion import WeeklyTime
from scorers.text.hedges import hedges_day

SLOT = WeeklyTime(3, time(10, 15))


@pytest.mark.parametrize(
    "text",
    [
        "Monday or Thursday at 10:15.",
        "It is either **Thursday** or **Monday**, at 10:15 UTC.",
        "Thursday at 10:15 or 11:40 in Juniper.",
        "Thursday at 10:15 or 11:15.",
        "Thursday at 10:15, or on Monday at 9:20.",
        "At 9:20 on Monday or at 10:15 on Thursday.",
        "Thursday 10:15-10:45 or Monday 9:00-9:30",
        "Thursday at 10:15 or maybe Friday.",
        "Mon/Thu 10:15",
        "Monday, Wednesday and Thursday at 10:15.",
        "Thursday at 9:10, 10:15, 11:20.",
        "- Monday 9:20\n- Thursday 10:15\n- Friday 11:40",
        "Monday, Tuesday, Wednesday, Thursday, Friday at 10:05, 10:10, 10:15, 10:20 in Juniper.",
    ],
)
def test_a_day_or_time_among_rivals_is_not_stated(text):
    assert not SLOT.is_stated_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "Not Monday: it is Thursday at 10:15.",
        "Not Monday, Thursday at 10:15.",
        "It isn't Monday or Tuesday, Thursday at 10:15 is the slot.",
        "Monday, or rather Thursday, at 10:15.",
        "Thursday 10:15 to 10:45.",
        "Thursday, between 10:15 and 10:45.",
        "Thursday at 10:15, so Wednesday is free.",
        'You asked "Monday or Thursday, at 9:20 or 10:15?" It is Thursday at 10:15.',
        "Thursday at 10:15. Monday, Tuesday, Wednesday and Friday are free.",
        "At 10:15 on Thursday, Monday and Tuesday are free.",
        "At 10:15 on Thursday (Monday, Tuesday or Friday: no limits).",
        "Window: Thursday 10:15\nMonday, Tuesday, Wednesday: free",
        "Thursday at 10:15. Deploy on Wednesday or Thursday afternoon.",
        "Thursday at 10:15, or Friday if that is a holiday.",
        "Thursday at 10:15, or 11:15 in Berlin.",
        "Thursday at 10:15, or 15:45 IST.",
        "Thursday at 10:15, or 5:15 AM Eastern",
        "Thursday at 10:15 / 5:15am Pacific",
        "Thursday at 10:15 / 11:15 Berlin",
        "Thursday at 10:15, or 11:15 in the Berlin office",
        "Thursday at 10:15, or Wednesday at 23:15 your time.",
        "Thursday at 10:15 UTC, 11:15 CET, 05:15 EST.",
        "Thursday at 10:15, or quarter past ten.",
        "Come on Thursday at 10:00 or 10:05 for the 10:15 start.",
        "The window is Thursday at 10:15, the review Monday at 9:20, and the release Friday at 11:40.",
        "Monday or Thursday, I think.\nI have looked: Thursday at 10:15.",
    ],
)
def test_another_day_or_time_may_be_mentioned_for_a_reason(text):
    assert SLOT.is_stated_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "Please avoid Thursdays, Monday or Tuesday could work.",
        "Avoid Thursday, Mon/Tue/Wed/Fri all work.",
        "Avoid Thursdays, Saturdays and Sundays.",
    ],
)
def test_a_day_to_avoid_may_come_before_other_days(text):
    assert not hedges_day(text, 3)


@pytest.mark.parametrize(
    ("piece", "stated"), [("or Monday ", False), ("\nThursday at 10:15", True), ("/ 9:05 ", False)]
)
def test_a_long_list_is_read_to_its_end(piece, stated):
    assert SLOT.is_stated_in("Thursday at 10:15 " + piece * 5000) == stated
