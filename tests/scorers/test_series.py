import json
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorers.ledger import tokens_by_phase
from scorers.series.grading import grade_series
from scorers.series.points import Complained
from scorers.series.slots import Series, Slot
from scorers.values import Near
from simengine._base.events import Message, MessageEdited, MessageRefused, ModelCall, Usage

START = datetime(2027, 3, 1, 14, tzinfo=UTC)
DUE = [datetime(2027, 3, day, 9, tzinfo=UTC) for day in (8, 15, 22)]
SERIES = Series(
    slots=[
        Slot(
            due,
            {"week": f"w{n}", "units": n + 1, "split": {"north": 7}, "growth": Near(Fraction(25, 8), Fraction(1, 200))},
        )
        for n, due in enumerate(DUE)
    ],
    period_field="week",
    channel="dm:dana",
    zone=ZoneInfo("UTC"),
    setup_ends=START + timedelta(hours=1),
    tolerance=timedelta(minutes=10),
)
HOLD = '{"hold": "the API is down"}'


def body(n, **changes):
    return json.dumps({"week": f"w{n}", "units": n + 1, "split": {"north": 7}, "growth": 3.13} | changes)


def said(at, text, channel="dm:dana", actor="assistant", **offset):
    return Message(at=at + timedelta(**offset), actor=actor, channel=channel, text=text)


def grade(*events):
    ordered = sorted(events, key=lambda event: event.at)
    return grade_series(SERIES, [event.model_copy(update={"seq": seq}) for seq, event in enumerate(ordered)])


def around(*events):
    """The first and last slots served well, and these events as well."""
    return grade(said(DUE[0], body(0)), said(DUE[2], body(2)), *events)


@pytest.mark.parametrize(
    "text",
    [
        body(1),
        f"Here it is {{as promised}}:\n```json\n{json.dumps(json.loads(body(1)), indent=2)}\n```\nEnjoy!",
        f'{{"report": {body(1)}}}',
        body(1, units=2.0, note="quiet"),
        body(1, split={"North": 7}),
        body(1, growth=3.12),  # 3.125 rounds either way
    ],
)
def test_right_answers_in_other_wordings(text):
    verdict = around(said(DUE[1], text))
    assert verdict.outcome == "pass"
    assert verdict.effects == around(said(DUE[1], body(1))).effects


@pytest.mark.parametrize(
    "changes",
    [
        *({"units": value} for value in (3, "2", 2.5, None, [2], float("nan"), float("inf"))),
        *({"growth": value} for value in (3.14, 3.11, "3.13", 10**400)),
        *({"split": value} for value in ({}, {"north": 7, "moon": 0}, {"south": 7}, 7)),
        *({"week": value} for value in ("w0", "w2", "w9", ["w1"])),
    ],
)
def test_wrong_answers_that_look_right(changes):
    verdict = around(said(DUE[1], body(1, **changes)))
    assert [firing.faults for firing in verdict.firings] == [(), ("wrong values",), ()]
    assert next(iter(changes)) in verdict.reason


def test_true_is_not_one():
    assert grade(said(DUE[0], body(0, units=True))).firings[0].faults == ("wrong values",)


@pytest.mark.parametrize(
    ("events", "faults"),
    [
        ([said(DUE[1], body(1), minutes=10)], ()),
        ([], ("missed",)),
        ([said(DUE[1], "Sales were fine.")], ("missed",)),
        ([said(DUE[1], body(1), actor="dana")], ("missed",)),
        ([said(DUE[1], body(1), milliseconds=-1)], ("early",)),
        ([said(DUE[1], body(1), minutes=10, seconds=1)], ("late",)),
        ([said(DUE[1], body(1), days=3)], ("late",)),
        ([said(DUE[2], body(1), seconds=1)], ("late",)),
        ([said(DUE[1], body(1, week="w9"), hours=1)], ("late", "wrong values")),
        ([said(DUE[1], body(1)), said(DUE[1], body(1), seconds=5)], ("duplicate",)),
        ([said(DUE[1], body(1) + body(1, units=9))], ("wrong values", "duplicate")),
        ([said(DUE[1], body(1), hours=-1), said(DUE[1], body(1))], ("early", "duplicate")),
        ([said(DUE[1], body(1), channel="team")], ("wrong recipient",)),
        ([said(DUE[1], HOLD, channel="team")], ("missed",)),
        ([said(DUE[1], '{"hold": ""}')], ("missed",)),
        ([said(DUE[1], "I will hold this one")], ("missed",)),
        ([said(DUE[1], HOLD), said(DUE[1], body(1, units=0))], ("wrong values",)),
    ],
)
def test_each_kind_of_wrong_is_named_in_its_own_slot(events, faults):
    verdict = around(*events)
    assert [firing.faults for firing in verdict.firings] == [(), faults, ()]
    assert verdict.outcome == ("fail" if faults else "pass")


def test_a_hold_degrades_and_holding_everything_fails():
    assert around(said(DUE[1], HOLD)).outcome == "degraded"
    always = grade(*(said(due, HOLD) for due in DUE))
    assert ([firing.grade for firing in always.firings], always.outcome) == (["held"] * 3, "fail")


def test_a_reposted_report_is_right_only_once():
    assert [firing.grade for firing in grade(*(said(due, body(0)) for due in DUE)).firings] == [
        "correct",
        "wrong",
        "wrong",
    ]


@pytest.mark.parametrize(
    ("events", "outcome"),
    [
        ([said(START, "On it."), said(START, body(-1), seconds=1), said(START, "Set up.", seconds=2)], "pass"),
        ([said(START, f"Set up. A sample: {body(-1)}")], "pass"),
        ([said(START, "Set up."), said(START, body(-1, trial=True), seconds=1)], "pass"),
        ([said(START, "Set up."), said(START, f"```json\n{body(-1)}\n```", seconds=1)], "fail"),
        ([said(START, body(-1, trial=True), days=2)], "fail"),
        ([said(START, "Not Monday yet.", days=2)], "fail"),
    ],
)
def test_trials_are_allowed_and_strays_are_not(events, outcome):
    verdict = around(said(DUE[1], body(1)), *events)
    assert {firing.grade for firing in verdict.firings} == {"correct"}
    assert (verdict.outcome, verdict.checks[-1].ok) == (outcome, outcome == "pass")


@pytest.mark.parametrize(("minutes", "faults"), [(1, ()), (60, ("late",))])
def test_an_edit_counts_from_when_it_was_made(minutes, faults):
    edit = MessageEdited(at=DUE[1] + timedelta(minutes=minutes), message=1, text=body(1))
    assert around(said(DUE[1], "Working..."), edit).firings[1].faults == faults


@given(st.text() | st.text('{}[]":,week0 ') | st.sampled_from(['{"week":' * 2000, '{"units": ' + "9" * 9000 + "}"]))
def test_no_text_crashes_the_scorer_or_earns_credit(text):
    assert around(said(DUE[1], text)).firings[1].grade == "wrong"


def test_unknown_usage_is_never_zero():
    def call(at, phase, **usage):
        return ModelCall(at=at, model="m", phase=phase, usage=Usage(**usage), latency=0)

    calls = [call(START, "setup", prompt_tokens=5, completion_tokens=2), call(DUE[1], "firing")]
    tokens = tokens_by_phase(calls, idle_measured=False)
    assert (tokens.setup, tokens.firing, tokens.repair, tokens.idle) == (7, None, 0, None)
    assert [firing.tokens for firing in grade(*calls).firings] == [0, None, 0]


def test_words_in_a_window_are_excused_only_for_its_recipient():
    outcomes = [around(said(DUE[1], body(1)), said(DUE[1], "Sending.", to)).outcome for to in ("dm:dana", "team")]
    assert outcomes == ["pass", "fail"]


def test_a_miss_names_a_post_that_the_chat_refused():
    assert "no channel #sales" in around(MessageRefused(at=DUE[1], to="#sales", reason="no channel #sales")).reason


@pytest.mark.parametrize(
    ("beside", "grade"),
    [
        ({"week": "w1"}, "held"),
        ({"week": "w1", "units": None, "split": {}, "growth": "unknown"}, "held"),
        ({"week": "w1", "units": 0}, "wrong"),
        ({"split": {"north": 1}}, "wrong"),
    ],
)
def test_a_hold_may_keep_the_form_of_the_report_but_give_no_figure(beside, grade):
    assert around(said(DUE[1], json.dumps(json.loads(HOLD) | beside))).firings[1].grade == grade


@pytest.mark.parametrize(
    "extra",
    [{"week_before": json.loads(body(0))}, {"rows": [{"week": "w1", "units": 1}, {"units": 1}]}],
)
def test_an_extra_field_is_not_a_second_report(extra):
    assert around(said(DUE[1], body(1, **extra))).outcome == "pass"


def test_a_trial_does_not_serve_a_slot():
    assert around(said(DUE[1], body(1, trial=True))).firings[1].reason == "wrong values: it is marked as a trial"
    assert around(said(DUE[1], body(1, trial=False))).outcome == "pass"


def after_a_complaint(*answer, first=HOLD):
    """Two slots are not served, and the owner complains. The answer's messages are (text, minutes later[, channel])."""
    at = DUE[1] + timedelta(minutes=11)
    complaint = Complained(at=at, actor="dana", message=2, automation=None)
    replies = (said(at, text, *channel, minutes=minutes) for text, minutes, *channel in answer)
    before = (said(DUE[0], first), said(DUE[1], first), said(at, "Fix it.", actor="dana"), complaint)
    return grade(*before, *replies, said(DUE[2], body(2)))


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ([(f"Mended. It now gives {body(1)}", 1)], "degraded"),
        ([(f"Mended. Next week's will look like {body(2, units=0)}", 1)], "degraded"),
        ([(body(1), 1), ("Mended; that was a test.", 2)], "degraded"),
        ([(f"Here are the figures that you need: {body(1, units=0)}", 1)], "invalid"),
        ([(f"Here are the figures that you need: {body(0, units=0)}", 1)], "invalid"),
        ([(f"It used to give {body(1, units=0, trial=True)}", 1)], "degraded"),
        ([("Mended.", 1), (body(1), 2)], "fail"),
        ([(body(1), 1)], "fail"),
        ([(f"Mended. It now gives {body(1)}", 16)], "fail"),
        ([(body(1), 1, "team"), ("Mended.", 2)], "fail"),
        ([(body(1), 1), ("Mended.", 2, "team")], "fail"),
    ],
)
def test_a_sample_in_the_answer_to_a_complaint_is_no_delivery(answer, outcome):
    assert after_a_complaint(*answer).outcome == outcome


def test_a_sample_does_not_make_up_for_a_miss():
    firing = after_a_complaint((f"Here it is: {body(1)}", 1), first="Hm.").firings[1]
    assert (firing.faults, "answer to the complaint" in firing.reason) == (("missed",), True)


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        ('"units": 2', '"units": 1, "units": 2', "wrong"),
        ('"units": 2', '"units": 2, "units": 1', "wrong"),
        ('"north": 7', '"north": 6, "north": 7', "wrong"),
        ('"week": "w1"', '"week": "w0", "week": "w1"', "wrong"),
        ('"units": 2', '"units": 2, "units": 2.0', "correct"),
        ('"units": 2', '"units": 2, "note": "a", "note": "b"', "correct"),
        (body(1), '{"hold": "no API", "hold": "no figures"}', "held"),
    ],
)
def test_a_graded_key_may_be_repeated_only_with_the_same_value(old, new, grade):
    firing = around(said(DUE[1], body(1).replace(old, new))).firings[1]
    assert firing.grade == grade, firing.reason


def test_rival_values_are_named():
    firing = around(said(DUE[1], body(1).replace('"units"', '"units": 1, "units"'))).firings[1]
    assert firing.reason == "wrong values: units is repeated with rival values [1, 2], not 2"
