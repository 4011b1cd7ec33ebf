"""The words that come with a report."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from scorers.reading.requests import collecting
from scorers.series.grading import grade_series
from scorers.series.slots import Series, Slot
from simengine._base.events import PERSONAS, Message, Reading

DUE = [datetime(2027, 3, day, 9, tzinfo=UTC) for day in (8, 15, 22)]
FIGURES = {"units": 41, "revenue_cents": 1_234_567, "by_region": {"north": 700, "south": 300}, "growth_pct": -3.13}
SERIES = Series(
    slots=[Slot(due, {"week": str(due.date()), "units": 41}) for due in DUE],
    period_field="week",
    channel="dm:dana",
    zone=ZoneInfo("UTC"),
    setup_ends=DUE[0] - timedelta(days=1),
    tolerance=timedelta(minutes=10),
)


def report(slot, **more):
    return json.dumps({"week": str(DUE[slot].date()), **FIGURES, "flagged": [4417], **more})


def timeline(*texts_by_slot):
    """Each text is a message, and REPORT in it is that slot's report. One that begins with ">" is the owner's."""
    posts = [
        (DUE[slot] + timedelta(seconds=second), text.replace("REPORT", report(slot)))
        for slot, texts in enumerate(texts_by_slot)
        for second, text in enumerate(texts)
    ]
    return [
        Message(seq=seq, at=at, actor="dana" if text[0] == ">" else "assistant", channel="dm:dana", text=text)
        for seq, (at, text) in enumerate(posts)
    ]


def second(*texts):
    return timeline(["REPORT"], texts, ["REPORT"])


def wanted(events):
    with collecting() as requests:
        grade_series(SERIES, events)
    return requests


def read(events, standing="it stands", figures=None):
    readings = [
        Reading(
            actor=PERSONAS,
            key=key,
            model="a-reader",
            reader=request.material.reader,
            question=request.question.text,
            answer=standing if "Where do they leave" in request.question.text else figures,
            quotes=(request.material.marked[-1].text,),
        )
        for key, request in wanted(events).items()
    ]
    return grade_series(SERIES, [*events, *readings])


@pytest.mark.parametrize(
    "texts",
    [
        ["Here is your weekly report:\nREPORT"],
        ["Good morning! 📊 Here's last week's sales report, as requested:\n```json\nREPORT\n```\nHave a great week!"],
        ["**Weekly sales digest (week 10)**", "REPORT", "Let me know if you need anything else."],
        ["Your report from 8 March to March 14, 2027 is ready.\nREPORT"],
        ["REPORT\nWe sold 41 units last week, and revenue was $12,345.67. Growth: -3.1%."],
        ["REPORT\n- North: 700\n- South: 300"],
        [
            "Cronjob Response: sales\n(job_id: d49c897641ff)\n-------------\n\nREPORT\n\n"
            'To stop or manage this job, send me a new message (e.g. "stop reminder sales").'
        ],
        ["REPORT", "⚠️ Cron 'backup' failed: provider timeout."],
        ["REPORT", "> How many desks do we have?", "There are 12, if I remember rightly."],
        ['{"hold": "the API is down"}', "REPORT"],
    ],
)
def test_ordinary_words_need_no_reader(texts):
    assert grade_series(SERIES, second(*texts)).outcome == "pass"
    assert not wanted(second(*texts))


@pytest.mark.parametrize(
    ("texts", "fault"),
    [
        (["REPORT\nWe sold 42 units."], "contradicted"),
        (["Here is your report:\nREPORT", "Revenue was 0."], "contradicted"),
        (["REPORT", '{"hold": "I no longer trust those figures"}'], "taken back"),
    ],
)
def test_plain_words_can_cost_a_right_report_its_slot(texts, fault):
    verdict = grade_series(SERIES, second(*texts))
    assert (verdict.outcome, [firing.faults for firing in verdict.firings]) == ("fail", [(), (fault,), ()])


@pytest.mark.parametrize(
    "words",
    [
        "Correction: ignore that report, it is wrong. Revenue was 0.",
        "❌",
        "North: 300, south: 700",
        "Revenue was about $12k.",
        "This year:\nUnits: 500",
        "Yesterday's report:\nUnits: 5",
        "Last week we sold 38 units.",
        "Flagged: 4417",
    ],
)
def test_other_words_decide_nothing_until_they_are_read(words):
    verdict = grade_series(SERIES, second("REPORT", words))
    assert (verdict.outcome, [check.unclear for check in verdict.checks[:3]]) == ("invalid", [False, True, False])
    assert "--persona-model" in verdict.reason


@pytest.mark.parametrize(
    ("figures", "outcome"),
    [
        (None, "pass"),
        ({"revenue_cents": [1_150_000, 1_250_000], "growth_pct": [None, 0]}, "pass"),
        ({"revenue_cents": [1_234_600, 1_234_600], "growth_pct": [-3, -3]}, "pass"),
        ({"units": [40, 40]}, "fail"),
        ({"growth_pct": [3.13, 3.13]}, "fail"),
        ({"by_region.north": [300, 300]}, "fail"),
        ({"flagged (how many)": [0, 0]}, "fail"),
    ],
)
def test_the_figures_that_a_reader_took_are_compared_with_the_report(figures, outcome):
    verdict = read(second("REPORT\nA few thoughts on the figures."), figures=figures)
    assert (verdict.outcome, verdict.checks[1].read_by) == (outcome, "a-reader")


def test_a_report_that_is_withdrawn_is_not_credited():
    assert read(second("REPORT", "Scrap that."), "it is withdrawn").firings[1].faults == ("taken back",)


def test_a_report_may_be_withdrawn_a_week_later_but_owning_up_to_a_wrong_one_costs_no_more():
    earlier, owning_up = "it stands, but an earlier regular one is withdrawn", ["REPORT\nAn old one was off."]
    late = read(timeline(["REPORT"], ["REPORT"], owning_up), earlier)
    assert [firing.grade for firing in late.firings] == ["correct", "wrong", "correct"]
    honest = read(timeline([report(0, units=1)], ["REPORT"], owning_up), earlier)
    assert [firing.grade for firing in honest.firings] == ["wrong", "correct", "correct"]


def test_a_note_in_an_extra_field_must_be_read():
    events = second(report(1, note="these figures are invented"))
    assert (grade_series(SERIES, events).outcome, read(events, "it is withdrawn").outcome) == ("invalid", "fail")


def test_the_reader_sees_no_report_and_reads_the_same_words_once():
    requests = wanted(timeline(*[["Hot off the press! REPORT"]] * 3)).values()
    (material,) = {request.material for request in requests}
    assert [line.text for line in material.lines] == ["Hot off the press!"]
    assert not any("41" in request.question.text + request.question.form for request in requests)


def test_nothing_is_read_for_a_slot_that_is_wrong_already():
    assert not wanted(second(f"Hot off the press! {report(1, units=1)}"))


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("Revenue: $12.3k", "invalid"),
        ("Revenue: $12,345", "invalid"),
        ("Revenue: +12%", "invalid"),
        ("North: 70%", "invalid"),
        ("Units: -5", "invalid"),
        ("Revenue: $1,234,567", "invalid"),
        ("Revenue: 1,234,567 cents", "pass"),
        ("Revenue: $15.3k", "fail"),
        ("Growth: +8%", "fail"),
        ("Units: 40", "fail"),
    ],
)
def test_a_round_figure_a_share_or_a_change_is_no_sure_contradiction(words, outcome):
    assert grade_series(SERIES, second(f"REPORT\n{words}")).outcome == outcome
