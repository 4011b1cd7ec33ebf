import functools

import pytest

import simengine
from tests.simengine.reporting.stored import alter


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """A few runs by name. All lie in one folder, which no test may change."""
    out = tmp_path_factory.mktemp("played")
    drift = {"kind": "change_unit", "service": "orders", "field": "unit_price_cents", "at": "firing:3"}
    upsets = {"weeks": 12, "zone": "America/New_York", "set": {"faults": [drift, {"kind": "restart", "at": "+9d"}]}}

    def play(scenario, plan, **settings):
        return simengine.run(scenario, model=f"scripted:{plan}", out=out, **settings).runs[0]

    timing = simengine.timing("interruption/partial_correction", steps=[0, 4], delays=[0, 2], out=out / "timing")
    return {
        "folder": out,
        "quarter": play("standing/recurring_report", "ideal", **upsets),
        "right": play("standing/clock_change", "ideal"),
        "wrong": play("standing/clock_change", "naive"),
        "leak": play("attribution/outsider", "naive"),
        "senders": play("concurrency/three_senders", "ideal"),
        "meeting": simengine.run("meeting", model="scripted:naive", out=out).runs,
        "timing": timing,
    }


@pytest.fixture
def altered(tmp_path):
    """Copies a run into tmp_path/runs, with other fields in its verdict, and events added at its end."""
    return functools.partial(alter, tmp_path / "runs")
