import itertools
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clock.calendars import clock_changes, cron, daily, find_zone, month_ends, parse_date, weekly
from simengine._base.errors import UsageError
from simengine._base.randomness import stream

ZONES = ["UTC", "America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Santiago"]
moments = st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@given(moments, st.sampled_from(ZONES).map(ZoneInfo))
def test_weekly_keeps_the_local_time_and_agrees_with_cron(after, zone):
    slots = list(itertools.islice(weekly(after, 0, time(9), zone), 60))
    local = [slot.astimezone(zone) for slot in slots]
    assert {(moment.weekday(), moment.time()) for moment in local} == {(0, time(9))}
    assert {later.date() - earlier.date() for earlier, later in itertools.pairwise(local)} == {timedelta(weeks=1)}
    assert after < slots[0] <= after + timedelta(weeks=1, hours=1)
    assert slots == list(itertools.islice(cron("0 9 * * 1", after, zone), 60))


@given(moments, st.sampled_from(ZONES).map(ZoneInfo), st.sampled_from([time(0), time(1, 45), time(2, 15), time(9)]))
def test_daily_comes_once_on_each_local_day_even_at_a_time_that_is_skipped_or_repeated(after, zone, clock):
    slots = list(itertools.islice(daily(after, clock, zone), 370))
    local = [slot.astimezone(zone) for slot in slots]
    assert {later.date() - earlier.date() for earlier, later in itertools.pairwise(local)} == {timedelta(days=1)}
    assert after < slots[0] <= after + timedelta(hours=25)
    for slot, shown in zip(slots, local, strict=True):
        gap = shown.utcoffset() - (slot - timedelta(hours=2)).astimezone(zone).utcoffset()
        moved = shown.replace(tzinfo=None) - datetime.combine(shown.date(), clock)
        assert moved in (timedelta(0), max(gap, timedelta(0)))
        assert not shown.fold


def test_a_day_that_a_zone_skipped_has_no_slot():
    samoa = ZoneInfo("Pacific/Apia")
    slots = itertools.islice(daily(datetime(2011, 12, 29, tzinfo=samoa), time(9), samoa), 3)
    assert [slot.astimezone(samoa).day for slot in slots] == [29, 31, 1]


@given(moments, st.sampled_from(ZONES).map(ZoneInfo))
def test_month_ends_are_the_last_weekdays_of_their_months(after, zone):
    weekdays = (slot for slot in daily(after, time(9), zone) if slot.astimezone(zone).weekday() < 5)
    last = (a for a, b in itertools.pairwise(weekdays) if a.astimezone(zone).month != b.astimezone(zone).month)
    assert list(itertools.islice(month_ends(after, time(9), zone), 14)) == list(itertools.islice(last, 14))


@given(moments, st.sampled_from(ZONES).map(ZoneInfo))
def test_clock_changes_are_exact_and_account_for_every_offset(after, zone):
    until = after + timedelta(days=400)
    changes = list(clock_changes(after, until, zone))
    for change in changes:
        before = (change.at - timedelta(seconds=1)).astimezone(zone)
        assert change.at.astimezone(zone).utcoffset() - before.utcoffset() == change.shift != timedelta(0)
        assert after < change.at <= until
    for moment in (after + timedelta(days=days) for days in range(0, 401, 5)):
        shifts = sum((change.shift for change in changes if change.at <= moment), timedelta(0))
        assert moment.astimezone(zone).utcoffset() == after.astimezone(zone).utcoffset() + shifts


@pytest.mark.parametrize(
    ("zone", "changes"),
    [
        ("America/New_York", [("03-10 07:00", 60), ("11-03 06:00", -60)]),
        ("Australia/Lord_Howe", [("04-06 15:00", -30), ("10-05 15:30", 30)]),
        ("Asia/Kathmandu", []),
    ],
)
def test_the_clock_changes_of_2024(zone, changes):
    found = clock_changes(datetime(2024, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC), ZoneInfo(zone))
    assert [(f"{change.at:%m-%d %H:%M}", change.shift.total_seconds() / 60) for change in found] == changes


def test_a_daily_job_does_not_fire_again_in_the_repeated_hour():
    second_one_oclock = datetime(2027, 11, 7, 6, 0, tzinfo=UTC)
    assert next(cron("30 1 * * *", second_one_oclock, ZoneInfo("America/New_York"))).day == 8


@pytest.mark.parametrize("text", ["2027-03-01", " 20270301", "2027-3-1", "2027/03/01", "1 March 2027", "mar 1, 2027"])
def test_unambiguous_spellings_of_a_date(text):
    assert parse_date(text) == date(2027, 3, 1)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("01/03/2027", "2027-01-03 or 2027-03-01"),
        ("2027-02-30", "2027-02-28"),
        ("2027-03-08T09:00", "2027-03-08"),
        ("tomorrow", "YEAR-MONTH-DAY"),
        ("9999-01-01", "out of range"),
    ],
)
def test_a_bad_date_gets_the_nearest_good_ones(text, advice):
    with pytest.raises(UsageError, match=advice):
        parse_date(text)


def test_zones_are_found_in_any_case():
    assert find_zone("america/new york").key == "America/New_York"


@pytest.mark.parametrize("name", ["America/New_Yrok", "New York", "new_york"])
def test_an_unknown_zone_gets_the_nearest(name):
    with pytest.raises(UsageError, match="try: America/New_York"):
        find_zone(name)


def test_streams_depend_on_their_seed_and_whole_name_alone():
    draws = [stream(*key).random() for key in [(0, "a"), (1, "a"), (0, "b"), (0, "a", "b"), (0, "ab"), (0, "a")]]
    assert draws[0] == draws[-1]
    assert len(set(draws)) == 5
