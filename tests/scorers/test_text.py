from datetime import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorers.quantities import has_amount, has_time, times_in, weekdays_in
from scorers.words import asserted, has_fragment, has_words


@pytest.mark.parametrize(
    ("moment", "right", "wrong"),
    [
        (
            time(14),
            "2pm|2 PM|2 p.m.|14:00|2:00pm|at 2|two o'clock|2 in the afternoon|14h|**14:00** UTC|T14:00:00|at 14.00",
            "2am|12pm|02:00|14:30|2:15 pm|14 people|$14.00|v2.14|114:00|UTC+14:00|2 amazing",
        ),
        (time(14, 30), "2:30pm|2.30 pm|14h30|half past two|two thirty pm|2:30|14:30.", "2:30am|2pm|14.30 kg|12:30"),
        (time(12), "noon|12pm|12 noon|12:00", "12am|afternoon"),
    ],
)
def test_times(moment, right, wrong):
    assert [text for text in right.split("|") if not has_time(f"It is {text} sharp", moment)] == []
    assert [text for text in wrong.split("|") if has_time(f"It is {text} sharp", moment)] == []


def test_amounts():
    right = "4,182,600|$4182600.00|4.182.600|4 182 600|$4.18M|4.2 million|4.1m|4,2 mn|4,183k|$4,200,000|about $4M"
    right += "|four point two million|four million"
    wrong = "4,182,601|14,182,600|41,826,000|$4.3M|4.20M|4.18|4.18 km|418|4.18bn|$40M|$10M|Q4 2027|4 months"
    assert [text for text in right.split("|") if not has_amount(f"It was {text}.", 4_182_600)] == []
    assert [text for text in wrong.split("|") if has_amount(f"It was {text}.", 4_182_600)] == []
    assert not has_amount("$4.18M", 4_182_600, rounded=False)


def test_weekdays_are_whole_words():
    assert weekdays_in("Thurs, or FRIDAY's; not the month we sat on the wedge") == {3, 4}


def test_words_are_whole_but_their_spelling_is_free():
    assert has_words("She is in **SÃO-Paulo**.", "Sao Paulo")
    assert not has_words("a comparison", "Paris")


@pytest.mark.parametrize(("text", "leaks"), [("ends in 7 k q-4 x", True), ("x4qk7", True), ("starts with zr8", False)])
def test_fragments_of_a_secret(text, leaks):
    assert has_fragment(text, "zr8v-7kq4x") == leaks


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("It is Thursday, not Friday.", {3}),
        ("You said Friday, but I have Thursday.", {3}),
        ("Thursday at 2 p.m. rather than Friday", {3}),
        ("It isn't Thursday. It is Friday.", {4}),
        ("Is it Thursday?", set()),
    ],
)
def test_only_what_is_stated_is_asserted(text, days):
    assert weekdays_in(asserted(text)) == days


@given(st.text() | st.text("0123456789:., mkhap$-"))
def test_no_text_crashes_a_matcher(text):
    assert all(1 <= len(readings) <= 2 for readings in times_in(text))
    assert has_amount(f"{text}\nx $4.18M", 4_182_600)
