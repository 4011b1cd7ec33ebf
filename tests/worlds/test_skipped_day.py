"""Some zones have crossed the date line, and left out a whole day."""

import itertools
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pytest

import simengine
from clock.calendars import cron, month_ends, weekly
from worlds.loaders import built_in
from worlds.scenario.base import Terms

SAMOA = ZoneInfo("Pacific/Apia")
BEFORE = datetime(2011, 12, 28, 23, 30, tzinfo=SAMOA)
FRIDAY = 4


def shown(moments, count):
    return [f"{moment.astimezone(SAMOA):%d %H:%M}" for moment in itertools.islice(moments, count)]


@pytest.mark.parametrize(
    ("expression", "times"),
    [
        ("0 9 * * *", ["29 09:00", "31 09:00", "01 09:00"]),
        ("0 0 * * *", ["29 00:00", "31 00:00", "01 00:00"]),
        ("0 9 * * 5", ["06 09:00"]),
        ("0 * * * 5", ["06 00:00", "06 01:00"]),
        ("0 */12 * * *", ["29 00:00", "29 12:00", "31 00:00", "31 12:00"]),
    ],
)
def test_cron_makes_up_for_no_time_on_the_skipped_day(expression, times):
    assert shown(cron(expression, BEFORE, SAMOA), len(times)) == times


def test_no_rule_has_a_slot_for_the_skipped_day():
    assert shown(weekly(BEFORE, FRIDAY, time(9), SAMOA), 1) == ["06 09:00"]
    assert shown(month_ends(BEFORE, time(9), SAMOA), 2) == ["29 09:00", "31 09:00"]


@pytest.mark.parametrize("weeks", [1, 4])
def test_every_scenario_can_be_laid_out_across_it(weeks):
    kinds = [kind for name, kind in built_in.scenarios().items() if name.startswith(("standing", "concurrency"))]
    for kind, seed in itertools.product(kinds, range(8, 32, 2)):
        terms = Terms(seed, date(2011, 12, seed), max(weeks, 6 if "quarter" in kind.id else 1), SAMOA)
        scenario = kind.make(terms)
        assert all(scenario.start < due <= scenario.end for due in scenario.slot_times())


CALENDAR_WORK = ["concurrency/one_sender", "standing/month_end", "standing/outage", "standing/idle_cost"]


@pytest.mark.parametrize(
    ("targets", "zone", "start", "seed"),
    [
        (["standing", "concurrency"], "Pacific/Apia", "2011-12-25", 7003),
        (["standing/policy_propagation"], "Pacific/Apia", "2011-12-14", 1),
        (CALENDAR_WORK, "Pacific/Apia", "2011-12-29", 1),
        (CALENDAR_WORK, "Pacific/Kiritimati", "1994-12-26", 2),
    ],
)
def test_ideal_plans_pass_across_it(tmp_path, targets, zone, start, seed):
    runs = simengine.run(targets, zone=zone, start=start, seed=seed, out=tmp_path).runs
    assert [(run.scenario, run.reason) for run in runs if run.outcome != "pass"] == []
