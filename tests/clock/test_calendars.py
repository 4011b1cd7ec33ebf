import itertools
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clock.calendars import cron, find_zone, parse_date, weekly
from clock.errors import UsageError
from clock.randomness import stream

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
