import subprocess
import sys
from datetime import date
from zoneinfo import ZoneInfo

import pytest

import simengine
from clock.calendars import EARLIEST, LATEST
from simengine import UsageError
from worlds.loaders import built_in, catalog
from worlds.scenario.base import Terms
from worlds.tracks.concurrency.quarter.scenario import Parameters, Quarter


@pytest.mark.parametrize("start", [EARLIEST, LATEST])
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_every_scenario_can_start_at_either_end_of_the_range(start, zone):
    for spec in built_in.scenarios().values():
        scenario = spec.make(Terms(0, start, spec.kind.default_weeks, ZoneInfo(zone)))
        assert scenario.start < scenario.end


def test_a_quarter_that_runs_past_the_latest_start_can_be_written_out_and_read_back():
    terms = Terms(0, LATEST, 13, ZoneInfo("UTC"))
    drawn = Quarter(terms, Parameters())
    assert Quarter(terms, Parameters(**drawn.lasting(13))).slot_times() == drawn.slot_times()
    assert drawn.slot_times()[-1].date() > date(2200, 3, 1)


@pytest.mark.parametrize(
    ("target", "given", "cause"),
    [
        ("standing", {"tolerance_minutes": 5}, r"^standing/\w+: unknown setting 'tolerance_minutes'"),
        ("attribution/outsider", {"gap_seconds": 1}, "^attribution/outsider: unknown setting .* it has no parameters"),
        ("standing/outage", {"missed": 0}, "^standing/outage: missed cannot be '0'"),
    ],
)
def test_a_refused_parameter_names_its_scenario(tmp_path, target, given, cause):
    with pytest.raises(UsageError, match=cause):
        simengine.run(target, set=given, out=tmp_path)


def test_a_folder_with_no_task_is_not_called_an_unknown_scenario(tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=r"^examples: neither it nor .* name the file itself"):
        catalog.select(["examples"])


def test_a_run_imports_only_its_own_track_arm_and_host(tmp_path):
    program = "import sys, simengine; simengine.run('custody'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = done.stdout.split()
    assert {name.split(".")[2] for name in loaded if name.startswith("worlds.tracks.")} == {"custody"}
    unused = (
        "arms.sandbox",
        "arms.teams",
        "arms.models.live",
        "arms.harnesses.agent",
        "worlds.teams",
        "yaml",
        "openai",
    )
    assert [name for name in loaded if name.startswith(unused)] == []


def test_a_scenario_is_the_same_value_by_name_and_with_its_track():
    for name, spec in built_in.cells().items():
        assert catalog.select([name, name]) == {spec: (name,)}
