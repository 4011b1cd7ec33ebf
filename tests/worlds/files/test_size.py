import json
import random
from datetime import date, timedelta
from fractions import Fraction
from typing import get_args
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.harnesses.reference import ReferenceArm
from scorers.values import Near
from worlds.loaders import catalog
from worlds.loaders.yaml_files import services
from worlds.loaders.yaml_files.times import WITH_A_FUTURE, Period, days_of
from worlds.loaders.yaml_files.values import ROUNDING
from worlds.scenario.base import Terms

TO_KIM = {"message_to": "kim"}
HOURLY = {"id": "ping", "from": "kim", "says": "Ping.", "every": "hour"}
REPORT = {"every": "day 09:00", "to": "kim"}
SALES = {"per_day": [500, 500], "fields": {"cents": {"between": [1, 9999]}}}


def text_of(**parts):
    return json.dumps({"version": 1, "weeks": 52, "people": {"kim": "lead"}, "expect": {"must": [TO_KIM]}} | parts)


TOO_LARGE = {
    "lines": ("200,000 times", {"story": [HOURLY | {"id": None}] * 1000}),
    "slots": ("200,000 times", {"expect": {"must": [TO_KIM | {"every": "hour"}] * 1000}}),
    "answers": ("200,000 times", {"story": [HOURLY], "expect": {"must": [TO_KIM | {"after": "ping"}] * 1000}}),
    "rows": ("2,000,000 drawn values", {"services": {f"sales{number}": SALES for number in range(50)}}),
    "figures": (
        "5,000,000 steps",
        {
            "services": {"sales": SALES},
            "expect": {
                "must": [
                    TO_KIM | {"contains": {"count": "sales", "where": {"cents": number}}} for number in range(1, 1000)
                ]
            },
        },
    ),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_file_whose_parts_multiply_is_refused_with_one_problem(play, case):
    limit, parts = TOO_LARGE[case]
    with pytest.raises(simengine.UsageError, match=f"case.yaml:1: .* is past the limit of {limit}") as refusal:
        play(text_of(**parts))
    assert not refusal.value.others


def test_each_row_is_read_once_however_many_periods_hold_it(play, monkeypatch):
    read, matching = [], services.matching

    def counting(figure, rows):
        read.append(len(rows))
        return matching(figure, rows)

    monkeypatch.setattr("worlds.loaders.yaml_files.services.matching", counting)
    monkeypatch.setattr("worlds.loaders.yaml_files.values.matching", counting)
    expect = {"reports": [REPORT | {"fields": {"total": {"sum": "sales.cents"}}}]}
    silent = type("Silent", (ReferenceArm,), {"default_model": None, "needs_model": False})
    result = play(text_of(services={"sales": SALES | {"per_day": [2, 2]}}, expect=expect), arm=silent)
    assert len(result.firings) == 364
    assert sum(read) <= 2 * max(read)


@pytest.mark.parametrize("period", [period for period in get_args(Period) if period not in WITH_A_FUTURE])
def test_figures_are_those_of_the_rows_in_the_period(tmp_path, period):
    draw, first_day = random.Random(period), date(2027, 3, 1)
    rows = [
        {"date": str(first_day + timedelta(days=day)), "cents": draw.choice([-3, 0.25, 7, 19.5]), "till": till}
        for day in range(-40, 50)
        for till in ["back", *draw.choices(["front", "back"], k=draw.randrange(3))]
    ]
    where = {"where": {"till": "back"}}
    fields = {name: {name: "sales.cents"} | where for name in ("sum", "mean", "min", "max")}
    expect = {"reports": [REPORT | {"period": period, "fields": fields | {"count": {"count": "sales"} | where}}]}
    services = {"sales": {"fields": {"cents": None, "till": None}, "rows": rows}}
    (path := tmp_path / "case.yaml").write_text(text_of(services=services, expect=expect))
    (kind,) = catalog.select([str(path)])
    for slot in kind.make(Terms(0, first_day, 6, ZoneInfo("UTC")))._reports.series.slots:
        first, last = days_of(period, slot.due.date())
        inside = (row for row in rows if str(first or date.min) <= row["date"] <= str(last) and row["till"] == "back")
        cents = [Fraction(row["cents"]) for row in inside]
        wanted = [sum(cents), sum(cents) / len(cents), min(cents), max(cents), len(cents)]
        assert list(slot.truth.values()) == [each if each == int(each) else Near(each, ROUNDING) for each in wanted]
