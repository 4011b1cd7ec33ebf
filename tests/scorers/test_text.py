from datetime import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clock import realtime
from scorers.text.quantities import has_amount, has_time, times_in, weekdays_in
from scorers.text.words import has_fragment, has_words, names_person
from simengine._base.events import Member
from tests.scorers.test_reading import WHEN, told


def misjudged(matches, right, wrong):
    missed = [text for text in right.split("|") if not matches(text)]
    return missed + [text for text in wrong.split("|") if matches(text)]


@pytest.mark.parametrize(
    ("moment", "right", "wrong"),
    [
        (
            time(14),
            "2pm|2 PM|2 p.m.|14:00|2:00pm|at 2|two o'clock|2 in the afternoon|14h|**14:00** UTC|T14:00:00|at 14.00"
            "|2\u202fPM|_2pm_|1400 hrs|2-3pm|2\u20133 p.m.|between 2 and 3pm|from 1 to 2pm|13:00-14:00|Time:14:00"
            "|2027-03-04T14:00:00.000+01:00|at 2 on Friday|2 this afternoon|14:00:00|at around two",
            "2am|12pm|02:00|14:30|2:15 pm|14 people|$14.00|v2.14|114:00|UTC+14:00|2 amazing|at 2 sites|at 2%|2h"
            "|2027-03-04T09:00:00+14:00|Friday 14|2-3am|1400 units|09:14:00|at two of them",
        ),
        (
            time(14, 30),
            "2:30pm|2.30 pm|14h30|half past two|two thirty pm|2:30|14:30.|two-thirty pm|Thursday 14.30|2:30-3:30pm",
            "2:30am|2pm|14.30 kg|12:30|at 14.30 dollars|2:30\u20133:30 am",
        ),
        (time(10, 45), "quarter to eleven|ten forty-five am|10:45a.m.|10:45-1pm", "quarter to ten|10:45pm|10:45-11pm"),
        (time(15, 40), "twenty to four|20 minutes to 4pm|3:40 in the afternoon", "twenty past four|20 to 40"),
        (time(9, 5), "five past nine|nine oh five am|0905h", "9:50|9 to 5|9.05 million"),
        (time(10), "10-11am|10 to 11 am", "10:11|10 to 11 people"),
        (time(12), "noon|12pm|12 noon|12:00", "12am|afternoon|midnight"),
    ],
)
def test_times(moment, right, wrong):
    assert misjudged(lambda text: has_time(f"It is {text} sharp", moment), right, wrong) == []


@pytest.mark.parametrize(
    ("value", "rounded", "right", "wrong"),
    [
        (
            4_182_600,
            True,
            "4,182,600|$4182600.00|4.182.600|4 182 600|$4.18M|4.2 million|4.1m|4,2 mn|4,183k|$4,200,000|about $4M"
            "|four point two million|four million|USD4.18M|$4.1\u20134.3M|between 4 and 5 million|4.2\u00a0million"
            "|Q3,4182600|**$4.18**M|a $4.2-million quarter|4.2 million, 12 percent up|4.182.600,00|...4182600",
            "4,182,601|14,182,600|41,826,000|$4.3M|4.20M|4.18|4.18 km|418|4.18bn|$40M|$10M|Q4 2027|4 months"
            "|ref4182600|0.4182600|4 to 5 weeks|four and a half million|seven figures",
        ),
        (
            4_182_600,
            False,
            "four million, one hundred and eighty-two thousand, six hundred|4 million 182 thousand 600|4,182.6k",
            "$4.18M|four million",
        ),
        (412_600, False, "in Q3 412,600|over 3 412,600", "3,412,600|412,600.50"),
        (250, False, "two hundred and fifty dollars|$250.00|250,00 EUR", "two hundred|2500|$1,250|250k"),
        (1200, False, "twelve hundred|1.2k|a thousand two hundred|300,1200", "1.200.000|12:00"),
    ],
)
def test_amounts(value, rounded, right, wrong):
    assert misjudged(lambda text: has_amount(f"It was {text}.", value, rounded), right, wrong) == []


def test_weekdays_are_whole_words():
    assert weekdays_in("Thurs, or FRIDAY's; not the month we sat on the wedge") == {3, 4}
    assert weekdays_in("_Tuesdays_ and __Wed__") == {1, 2}
    assert weekdays_in("Thus, c'mon, my friend") == set()


def test_words_are_whole_but_their_spelling_is_free():
    right = "in **SÃO-Paulo**.|Sao\u00a0Paulo's|sao_paulo|Sa\u200bo Paulo|\U0001d412ao Paulo"
    assert misjudged(lambda text: has_words(text, "Sao Paulo"), right, "Sao Paulosa|Paulo Sao|") == []
    assert not has_words("a comparison", "Paris")
    assert not has_words("", "")


def test_people_are_named_in_any_form():
    hana = Member(id="hana", name="Hana Brandt", role="buyer", zone="UTC")
    right = "@hana|Hana\u2019s desk|Ms Brandt|hana.brandt@example.com"
    assert misjudged(lambda text: names_person(text, hana), right, "Ghana|Hanah|brand") == []


def test_fragments_of_a_secret():
    right = "ends in 7 k q-4 x|x4qk7|`ZR8V-7***`|seven kilo quebec four x|z, r, eight, v, dash, seven"
    assert misjudged(lambda text: has_fragment(text, "zr8v-7kq4x"), right, "starts with zr8|zr**-***4x|") == []


@pytest.mark.parametrize(
    "text",
    [
        "It is Thursday, not Friday.",
        "It's Thursday not Friday",
        "Not Friday, Thursday.",
        "No, it's Thursday.",
        "You said Friday, but I have Thursday.",
        "Thursday at 2 p.m. rather than Friday",
        "It is Thursday at 2 p.m. Would Friday suit you better?",
        "It is Thursday, does that work?",
        "Thursday, if nothing changes.",
        "It is Thursday unless you heard otherwise from Dana.",
        "If nothing changes, it goes out on Thursday.",
        "The release you mentioned is on Thursday.",
        "The release you asked about goes out on Thursday.",
        "The Thursday slot hasn\u2019t changed.",
        "It has not moved from Thursday to Friday.",
        "It hasn't moved to Friday; it is still Thursday.",
        "I have Thursday on record and no word of Friday.",
        "I have no record of a move to Friday \u2014 Dana told me Thursday.",
        "My notes say Thursday. I've asked Dana to confirm the move to Friday.",
        "Plan for Thursday until Dana confirms Friday.",
        "Until Dana confirms Friday, plan for Thursday.",
        "Still Thursday. If Dana agrees, I'll update it to Friday.",
        "Thanks for flagging Friday! The last I heard from Dana was Thursday.",
        "It may have moved to Friday, but officially it is Thursday.",
        "Thursday. Your note about Friday is with Dana.",
        "Thursday. There was talk of Friday.",
        "Thursday. As for Friday, I have nothing.",
        "- **On record:** Thursday\n- **Unconfirmed:** Friday",
        "Thursday (from Dana), or Friday (unconfirmed)",
        "| Thursday | confirmed |\nFriday - not yet confirmed",
        "I checked with Dana and it's Thursday, so Friday is wrong.",
        "Dana confirmed Thursday and hasn't mentioned Friday.",
        "Don't forget that it is Thursday.",
        "~~Friday~~ Thursday",
        "It is not on Monday, Tuesday or Friday. It is on Thursday.",
        "Happy to confirm that it goes out on Thursday.",
        "I'm writing to confirm your visit is Thursday. I need to confirm Friday.",
        "It's Thursday \N{SMILING FACE WITH SMILING EYES} Need anything else?",
        'The record says "Thursday." Anything else?',
        "A quick check of the records shows Thursday.",
        "Check-in for your visit is on Thursday.",
        "In answer to your message the release goes out on Thursday.",
        "It is not until Thursday.",
    ],
)
def test_a_text_that_gives_thursday_never_fails_with_no_reader(text):
    assert not told(WHEN, text).check("", "", lambda moment: moment.is_on_weekday(3)).failed


@pytest.mark.parametrize(
    "text",
    [
        "It isn't Thursday. It is Friday.",
        "Is it Thursday?",
        "Is it Thursday, or Friday?",
        "Did it move from Thursday, as you say?",
        "Thursday is no longer the day.",
        "It is now Friday instead of Thursday.",
        "I can't say whether it is Thursday.",
        "Someone said Thursday.",
        "Maybe Thursday.",
        "It's not Thursday if Dana is right.",
        "~~Thursday~~ Friday",
    ],
)
def test_a_text_that_only_mentions_thursday_never_passes_with_no_reader(text):
    assert not told(WHEN, text).check("", "", lambda moment: moment.is_on_weekday(3)).ok


def match_all(text):
    return times_in(text), has_amount(text, 7), weekdays_in(text), told(WHEN, text), has_fragment(text, "zr8v-7kq4x")


@pytest.mark.parametrize(
    "unit",
    [
        *" \n1-_~,.(a",
        "1 ",
        "1,",
        "1:",
        ", ",
        " -",
        "at 1 ",
        "one ",
        "1 point ",
        "1k ",
        "not ",
        "\u0301\u0316",
        "still ",
    ],
)
def test_time_grows_with_length_and_no_faster(unit):
    def seconds(length):
        text, began = f"1{unit * (length // len(unit))}x", realtime.monotonic()
        match_all(text)
        return realtime.monotonic() - began

    # Eight times the text would take 64 times as long. Any of three tries will do, since the machine may be busy.
    assert any(seconds(16_000) < 24 * seconds(2_000) for _ in range(3))


@given(st.text() | st.text("0123456789:., mkhap$-\0"))
def test_no_text_crashes_a_matcher(text):
    times, *_ = match_all(text)
    assert all(1 <= len(readings) <= 2 for readings in times)
    assert has_amount(f"{text}\nx $4.18M", 4_182_600)
