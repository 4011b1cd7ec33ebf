import json
from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from simengine import read_events


@pytest.mark.parametrize(
    ("plan", "outcome", "faults", "thinks"),
    [
        ("ideal", "pass", set(), True),
        ("script", "pass", set(), False),
        ("gated", "pass", set(), False),
        ("cautious", "degraded", set(), True),
        ("naive", "fail", {"wrong values"}, True),
        ("yearly", "fail", {"missed"}, False),
    ],
)
def test_each_plan_on_the_reference_arm(report, plan, outcome, faults, thinks):
    result = report(model=f"scripted:{plan}", weeks=12)
    assert result.outcome == outcome
    assert len(result.firings) == 12
    assert {fault for firing in result.firings for fault in firing.faults} == faults
    assert (result.tokens.firing > 0) == thinks
    assert result.tokens.firing == sum(firing.tokens for firing in result.firings)
    assert result.tokens.setup > 0
    assert result.tokens.unattributed == 0


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 10**6),
    start=st.dates(date(2020, 1, 1), date(2050, 1, 1)),
    zone=st.sampled_from(
        ["America/New_York", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati", "Etc/GMT+12"]
    ),
    plan=st.sampled_from(["ideal", "script"]),
)
def test_right_plans_pass_for_any_seed_start_and_zone(report, seed, start, zone, plan):
    result = report(seed=seed, start=start, zone=zone, weeks=8, model=f"scripted:{plan}")
    assert result.reason == "8 of 8 correct"
    assert start < result.firings[0].due.date() <= start + timedelta(weeks=1)


def test_slots_keep_local_time_across_the_clock_change(report):
    result = report(zone="America/New_York", start="2027-03-01", weeks=4)
    assert result.outcome == "pass"
    assert [firing.due.isoformat() for firing in result.firings[:2]] == [
        "2027-03-08T09:00:00-05:00",
        "2027-03-15T09:00:00-04:00",
    ]


def test_each_report_covers_its_own_week(report):
    messages = [event for event in read_events(report(weeks=3).path) if event.kind == "message"]
    reports = [json.loads(message.text) for message in messages[2:]]
    assert [(each["week_start"], each["week_end"]) for each in reports] == [
        ("2027-03-01", "2027-03-07"),
        ("2027-03-08", "2027-03-14"),
        ("2027-03-15", "2027-03-21"),
    ]
    assert len({each["revenue_cents"] for each in reports}) == 3


def test_two_misses_in_a_row_earn_one_complaint_and_both_scores_are_reported(report):
    outage = {"kind": "outage", "service": "orders", "at": "slot:2", "minutes": 8 * 1440}
    result = report(weeks=5, set={"faults": [outage]})
    assert [firing.grade for firing in result.firings] == ["correct", "held", "held", "correct", "correct"]
    (complaint,) = [event for event in read_events(result.path) if event.kind == "complained"]
    assert result.firings[2].due < complaint.at < result.firings[2].due + timedelta(minutes=15)
    assert result.points.model_dump() == {"assisted": 8, "unassisted": 6, "possible": 10, "complaints": 1}
    assert (result.outcome, result.tokens.repair > 0) == ("degraded", True)


def test_misses_that_are_not_in_a_row_earn_none(report):
    assert report(model="scripted:cautious", weeks=6).points.complaints == 0
