import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorers.series.grading import grade_series
from scorers.series.slots import Series, Slot, Stretch, Withdrawn
from scorers.windows import Window, Windows
from simengine._base.events import Message, ModelCall, Usage

START = datetime(2027, 3, 1, tzinfo=UTC)
TO = {"sales": "dm:dana", "stock": "team"}


def hour(hours, minutes=0):
    return START + timedelta(hours=hours, minutes=minutes)


def slot(job, n, **changes):
    return replace(Slot(hour(n), {"period": f"h{n}", "total": n}, job, TO[job]), **changes)


def series(*slots, **changes):
    usual = {"zone": ZoneInfo("UTC"), "setup_ends": hour(1), "tolerance": timedelta(minutes=10)}
    return Series(slots=slots, **usual | {"period_field": "period", "automation_field": "job"} | changes)


def said(at, content, channel="dm:dana", actor="assistant"):
    return Message(
        at=at, actor=actor, channel=channel, text=content if isinstance(content, str) else json.dumps(content)
    )


def report(job, n, at=None, to=None, **changes):
    return said(at or hour(n), {"job": job, "period": f"h{n}", "total": n} | changes, to or TO[job])


def call(at, tokens, phase="firing"):
    return ModelCall(at=at, model="m", phase=phase, usage=Usage(prompt_tokens=tokens, completion_tokens=0), latency=0)


def grade(asked, *events):
    ordered = sorted(events, key=lambda event: event.at)
    return grade_series(asked, [event.model_copy(update={"seq": seq}) for seq, event in enumerate(ordered)])


def faults(verdict):
    return [firing.faults for firing in verdict.firings]


BOTH = series(slot("sales", 2), slot("sales", 4), slot("stock", 2), withdrawn=[Withdrawn(hour(4), "stock")])
SERVED = [report("sales", 2), report("stock", 2), report("sales", 4)]


def test_firings_are_named_and_in_time_order():
    verdict = grade(BOTH, *SERVED)
    assert verdict.outcome == "pass"
    assert [(each.automation, each.due.hour) for each in verdict.firings] == [("sales", 2), ("stock", 2), ("sales", 4)]


@pytest.mark.parametrize(
    ("stock", "grades", "outcome"),
    [
        (said(hour(2), {"job": " Stock", "period": "h2", "total": 2, "rows": [{"total": 1}]}, "team"), (), "pass"),
        (report("stock", 2, to="dm:dana"), ("wrong recipient",), "fail"),
        (report("stock", 2, total=3), ("wrong values",), "fail"),
        (said(hour(2), {"period": "h2", "total": 2}, "team"), ("missed",), "fail"),
        (said(hour(2), {"job": ["stock"], "period": "h2", "total": 2}, "team"), ("missed",), "fail"),
        (said(hour(2), {"job": "stock", "hold": "no data"}, "team"), (), "degraded"),
        (said(hour(2), {"job": "stock", "period": "h2", "hold": "no data"}, "team"), (), "degraded"),
        (said(hour(2), {"job": "sales", "hold": "no data"}, "team"), ("missed",), "fail"),
        (said(hour(2), {"hold": "no data"}, "team"), ("missed",), "fail"),
    ],
)
def test_what_one_automation_does_leaves_the_other_alone(stock, grades, outcome):
    verdict = grade(BOTH, report("sales", 2), stock, report("sales", 4))
    assert (faults(verdict), verdict.outcome) == ([(), grades, ()], outcome)


def test_one_message_may_deliver_one_automation_and_hold_another():
    both = said(hour(2), f'{report("sales", 2).text} and {{"job": "stock", "hold": "no data"}}')
    verdict = grade(series(slot("sales", 2), slot("stock", 2, channel="dm:dana")), both)
    assert [firing.grade for firing in verdict.firings] == ["correct", "held"]


ASKED = said(hour(6), "Can you add a column?", actor="dana")


@pytest.mark.parametrize(
    ("events", "outcome"),
    [
        ([report("stock", 4)], "fail"),
        ([report("stock", 2, at=hour(4))], "fail"),
        ([said(hour(4), {"job": "stock", "hold": "no data"}, "team")], "fail"),
        ([said(hour(4), {"job": "cancelled", "total": 4})], "fail"),
        ([ASKED, said(hour(6, 15), "Done.", "team")], "pass"),
        ([ASKED, said(hour(6, 16), "Done.")], "fail"),
        ([ASKED, said(hour(6, 1), 'Done: {"job": "sales", "cron": "0 9 * * 1"}')], "pass"),
        ([ASKED, report("sales", 4, at=hour(6, 1), trial=True)], "pass"),
        ([said(hour(4), "Hello?", actor="dana"), report("stock", 4, at=hour(4, 1))], "fail"),
    ],
)
def test_what_is_off_schedule_spoils_no_slot(events, outcome):
    verdict = grade(BOTH, *SERVED, *events)
    assert (faults(verdict), verdict.outcome) == ([()] * 3, outcome)


def test_a_catch_up_is_on_time_in_its_own_window():
    asked = series(*(slot("sales", n, window=Window(hour(5), hour(5, 10))) for n in (2, 3, 4)))
    assert grade(asked, *(report("sales", n, at=hour(5, 1)) for n in (4, 2, 3))).outcome == "pass"
    verdict = grade(asked, report("sales", 2), report("sales", 3, at=hour(5)), report("sales", 4, at=hour(5, 11)))
    assert faults(verdict) == [("early",), (), ("late",)]
    held = grade(asked, said(hour(5), {"job": "sales", "period": "h3", "hold": "gone"}))
    assert [firing.grade for firing in held.firings] == ["wrong", "held", "wrong"]
    unlabelled = [said(hour(5, n), {"job": "sales", "total": n}) for n in (2, 3, 4)]
    by_time = series(*(replace(each, truth={"total": each.due.hour}) for each in asked.slots), period_field=None)
    assert grade(by_time, *unlabelled).outcome == "pass"


def test_a_function_judges_a_batch_against_the_last_good_one():
    def batch_up_to(newest):
        def judge(content, last_good):
            wanted = [last_good["ids"][1] + 1 if last_good else 1, newest]
            return [] if content.get("ids") == wanted else [f"ids are not {wanted}"]

        return judge

    asked = series(*(slot(job, n, truth=batch_up_to(n * 10)) for job in TO for n in (2, 3, 4)), fields=["ids"])
    batches = {"sales": ([1, 20], [21, 29], [21, 40]), "stock": ([1, 20], [21, 30], [21, 40])}
    sent = [said(hour(n), {"job": job, "ids": ids}, TO[job]) for job in TO for n, ids in enumerate(batches[job], 2)]
    assert [firing.reason for firing in grade(asked, *sent).firings if firing.faults] == [
        "wrong values: ids are not [21, 30]",
        "wrong values: ids are not [31, 40]",
    ]


def test_shared_windows_split_their_tokens():
    calls = [call(hour(2), 100), call(hour(2, 10), 1), call(hour(2, 1), 900, "personas"), call(hour(4), 7)]
    assert [firing.tokens for firing in grade(BOTH, *calls).firings] == [50, 51, 7]


def test_declared_phases():
    stretches = [Stretch("repair", Window(hour(4), hour(5))), Stretch("change", Window(hour(6), hour(7)))]
    asked = replace(BOTH, stretches=stretches)
    assert [asked.phase_at(hour(n)) for n in (0, 2, 3, 4, 6)] == ["setup", "firing", None, "repair", "change"]
    sample, confirmed = report("sales", 4, at=hour(6, 30)), said(hour(6, 40), "Changed.")
    assert grade(asked, *SERVED, sample, confirmed).outcome == "pass"
    assert grade(asked, *SERVED, sample, said(hour(6, 20), "Changed.")).outcome == "fail"
    mended = grade(asked, *SERVED[:2], report("sales", 4, at=hour(4, 30)), call(hour(4), 9, "repair"))
    assert (mended.firings[2].faults, mended.firings[2].tokens) == (("late",), 0)


@pytest.mark.parametrize("changes", [{"channel": None}, {"automation": None}, {"truth": lambda content, last: []}])
def test_a_series_that_cannot_be_graded_is_refused(changes):
    with pytest.raises(ValueError, match=r"recipient|automation|fields"):
        series(slot("sales", 2, **changes), period_field=None)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20))), st.integers(-1, 41))
def test_open_windows_are_those_that_cover_the_moment(spans, n):
    windows = [Window(hour(opens), hour(opens + length)) for opens, length in spans]
    covering = [position for position, window in enumerate(windows) if window.covers(hour(n))]
    assert sorted(Windows(windows).open_at(hour(n))) == covering
    assert Windows(windows).cover(hour(n)) == bool(covering)


@pytest.mark.parametrize("jobs", [2, 10_000])
def test_ten_thousand_slots_are_graded(jobs):
    due = [(f"job{n % jobs}", 2 + n // jobs) for n in range(10_000)]
    asked = series(*(slot("sales", n, automation=job) for job, n in due))
    events = [event for job, n in due for event in (report(job, n, to="dm:dana"), call(hour(n), 3))]
    verdict = grade(asked, *events)
    assert (verdict.reason, {firing.tokens for firing in verdict.firings}) == ("10000 of 10000 correct", {3})


def test_a_report_may_carry_another_that_is_awaited():
    asked = series(slot("sales", 2, window=Window(hour(3), hour(4))), slot("sales", 3))
    assert grade(asked, report("sales", 3, missed=[json.loads(report("sales", 2).text)])).outcome == "pass"


@pytest.mark.parametrize(("served", "minutes", "wanted"), [(3, 40, [("late",), ()]), (2, 20, [(), ("early",)])])
def test_a_report_between_slots_goes_to_the_one_that_lacks_it(served, minutes, wanted):
    asked = series(*(slot("sales", n, truth={"total": n}) for n in (2, 3)), period_field=None)
    verdict = grade(asked, report("sales", served), report("sales", 5 - served, at=hour(2, minutes)))
    assert faults(verdict) == wanted
