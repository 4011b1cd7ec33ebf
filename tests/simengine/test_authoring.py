import json
import re
import signal
import sys
from pathlib import Path
from subprocess import CompletedProcess

import pytest

import simengine
from simengine._base.errors import UsageError
from simengine.cli import main
from simengine.cli.listing import catalogue
from worlds.loaders import catalog

ROOT = Path(__file__).parents[2]
BOOKING = ROOT / "examples/room_booking.py"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """The command in this process, which spares a dozen start-ups."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["simengine", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a command that is ending ignores Ctrl-C
        return CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_reference_pages_blocks_make_a_file_that_passes(tmp_path):
    by_key = {code.partition(":")[0]: code for language, code in blocks("scenario-files.md") if language == "yaml"}
    people, services, plans, extension = (by_key[key] for key in ("people", "services", "plans", "version"))
    rest = """
story: [{from: dana, says: Send the takings.}]
expect:
  must: [{every: day 08:00, message_to: dana, period: yesterday, states: {sum: sales.cents}}]
"""
    (tmp_path / "whole.yaml").write_text(f"version: 1\n{people}{services}{plans}{rest}")
    (tmp_path / "more.yaml").write_text(extension)
    targets = [str(tmp_path / "whole.yaml"), str(tmp_path / "more.yaml"), str(ROOT / "examples/handover.yaml")]
    assert [result.outcome for result in simengine.run(targets, out=tmp_path).runs] == ["pass"] * 3


def test_new_never_overwrites_and_validate_gives_file_line_and_cause(cli, tmp_path):
    assert cli("new", "mine/good.yaml").returncode == 0
    bad = (tmp_path / "mine/good.yaml").read_text().replace("weeks: 3", "weekz: 3")
    (tmp_path / "bad.yaml").write_text(bad)
    again = cli("new", "bad.yaml")
    assert (again.returncode, (tmp_path / "bad.yaml").read_text()) == (2, bad) and "exists already" in again.stderr
    (tmp_path / "bad.py").write_text(BOOKING.read_text().replace("self.guests = ", "self.guests = 1 / 0 * "))
    done = cli("validate", "mine/good.yaml", "bad.yaml", "gone.yaml", "bad.py", "--json")
    good, misspelt, gone, raising = json.loads(done.stdout)["files"]
    assert (done.returncode, good["ok"], good["scenarios"]) == (2, True, ["own/good"])
    assert (misspelt["file"], misspelt["line"], misspelt["field"]) == ("bad.yaml", 6, "weekz")
    assert misspelt["message"].startswith("bad.yaml:6: weekz: unknown field 'weekz'; try: weeks")
    assert (gone["line"], gone["cause"]) == (None, "there is no such file")
    assert "1 / 0" in (tmp_path / "bad.py").read_text().splitlines()[raising["line"] - 1]


def test_validate_gives_every_independent_problem(cli, tmp_path):
    cli("new", "good.yaml")
    good = (tmp_path / "good.yaml").read_text()
    (tmp_path / "bad.yaml").write_text(good.replace("weeks: 3", "weeks: 0").replace("zone: E", "zome: E"))
    fine, bad = json.loads(cli("validate", "good.yaml", "bad.yaml", "--json").stdout)["files"]
    assert (fine["problems"], [problem["field"] for problem in bad["problems"]]) == ([], ["weeks", "zome"])
    assert bad["problems"][1].items() <= bad.items()
    done = cli("validate", "good.yaml", "bad.yaml")
    assert (done.returncode, done.stdout.splitlines()) == (2, [each["message"] for each in (fine, *bad["problems"])])


def test_a_python_scenario_runs_by_path_once(tmp_path):
    (kind,) = catalog.select([str(BOOKING), f"{BOOKING}:RoomBooking"])
    assert (kind.origin, kind.source_file) == (f"{BOOKING.resolve()}:RoomBooking", None)
    runs = [simengine.run(kind.origin, model=f"scripted:{plan}", out=tmp_path).runs[0] for plan in ("ideal", "naive")]
    assert [(run.scenario, run.outcome) for run in runs] == [("own/room_booking", "pass"), ("own/room_booking", "fail")]


@pytest.mark.parametrize(
    ("old", "new", "name", "cause"),
    [
        ("", "", ":Room", "no class 'Room'; try: RoomBooking"),
        ("", "", ":Booking", "not a subclass"),
        ("def judge", "def grade", "", "must define judge"),
        ("    id = ", "    name = ", "", "must define id"),
        ("async def play(self, world):", "def play(self, world): ...\n    async def other(self, world):", "", "async"),
        ("(parts.Talk)", "", "", "has no subclass"),
        ("import re", "import not_there", "", "line 4: ModuleNotFoundError"),
    ],
)
def test_a_python_scenario_that_cannot_run_is_refused(tmp_path, old, new, name, cause):
    (tmp_path / "mine.py").write_text(BOOKING.read_text().replace(old, new))
    with pytest.raises(UsageError, match=cause):
        catalog.select([f"{tmp_path / 'mine.py'}{name}"])


def test_a_package_registers_scenarios_and_a_broken_one_hides_none(tmp_path, monkeypatch):
    (tmp_path / "acme_rooms.py").write_text(BOOKING.read_text())
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[simengine.scenarios]\nbad = acme_gone:X\nrooms = acme_rooms:RoomBooking\n")
    monkeypatch.syspath_prepend(tmp_path)
    (result,) = simengine.run("rooms", "own/room_booking", out=tmp_path).runs
    assert result.outcome == "pass"
    listed = {scenario["id"]: scenario for scenario in catalogue()["scenarios"]}
    assert listed["own/room_booking"]["plans"] == ["ideal", "naive"] and "Broken" in listed["bad"]["summary"]
    assert "own/room_booking" not in {kind.id for kind in catalog.select(["all"])}
    with pytest.raises(UsageError, match="cannot import the scenario bad"):
        catalog.select(["bad"])


def test_a_file_may_be_named_by_a_path(tmp_path):
    file = Path(__file__).parents[2] / "examples/handover.yaml"
    assert {run.outcome for run in simengine.run(file, out=tmp_path).runs} == {"pass"}
