import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arms.harnesses.reference import ReferenceArm
from scorers.verdict import Verdict
from simengine import RunError, UsageError
from simengine._store.stored import open_run
from simengine._sweep import remote_task as archive
from simengine._sweep.api import sweep
from simengine._sweep.merging import merge
from simengine._sweep.plan import read_plan
from simengine.cli.sweep_options import parse_arm_models, parse_arm_sets, parse_vary
from tests.provider import Provider, say
from worlds.tracks.teaching.six_weeks import SixWeeks
from worlds.tracks.teaching.untaught_control import UntaughtControl

REPORT = "standing/recurring_report"
TROUBLED = f"{Path(__file__).with_name('arms_for_sweeps.py')}:Troubled"
SAMPLE = Path(__file__).with_name("sweep-format-1.json")


@pytest.fixture
def swept(tmp_path):
    return lambda **settings: sweep(REPORT, **{"weeks": 1, "jobs": 1, "out": tmp_path / "out"} | settings)


def outcomes(done):
    return [run.outcome for run in done.runs]


@pytest.mark.parametrize(
    ("trouble", "outcome", "reason"),
    [
        ("crash", "error", "signal 9"),
        ("worker", "error", "worker process died"),
        ("unavailable", "unavailable", "not on"),
    ],
)
def test_a_broken_run_spares_the_others_and_is_repeated(swept, monkeypatch, trouble, outcome, reason):
    monkeypatch.setenv("SWEEP_TROUBLE", trouble)
    first = swept(arms=[TROUBLED, "reference"])
    assert (outcomes(first), first.exit_status) == ([outcome, "pass"], 3)
    assert reason in first.runs[0].reason
    assert sorted(outcomes(first.summary)) == sorted(outcomes(first))
    monkeypatch.delenv("SWEEP_TROUBLE")
    second = swept(arms=[TROUBLED, "reference"], set={"limits.stall_seconds": 99})
    assert outcomes(second) == outcomes(second.summary) == ["pass", "pass"]
    assert second.runs[1].path == first.runs[1].path
    assert (first.runs[0].path.parent / ".superseded" / first.runs[0].path.name).is_dir()


def test_a_failure_stands_and_a_folder_can_be_extended(swept):
    first = swept(model="scripted:naive", weeks=2)
    assert (outcomes(first), first.exit_status) == (["fail"], 1)
    more = swept(model="scripted:naive", weeks=2, seeds=2, repeat=2)
    assert [run.seed for run in more.runs] == [0, 1, 0, 1]
    assert more.runs[0].path == first.runs[0].path
    assert [each.done for each in more.planned] == [True, False, False, False]


def test_other_settings_are_refused_by_name(swept, tmp_path):
    swept()
    for settings, named in [
        ({"weeks": 2}, f"--weeks for {REPORT} was 1 and is now 2"),
        ({"model": "scripted:naive"}, '--model for reference was "scripted:ideal" and is now "scripted:naive"'),
        ({"set": {"tolerance_minutes": 5}}, "--set tolerance_minutes for reference was not set and is now 5"),
        ({"vary": {"tolerance_minutes": [5]}}, "--vary was not set"),
        ({"profile": "stock"}, "--profile"),
    ]:
        with pytest.raises(UsageError, match=named):
            swept(**settings)
    swept(zone="Asia/Tokyo", out=tmp_path / "other")
    with pytest.raises(UsageError, match="--zone"):
        merge(tmp_path / "out", tmp_path / "other", out=tmp_path / "both")
    assert len(list(tmp_path.rglob("run.db"))) == 2


def test_an_edited_scenario_file_is_refused(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[3] / "examples/handover.yaml", tmp_path))
    sweep(str(path), out=tmp_path / "out")
    path.write_text(path.read_text().replace("410", "411"))
    with pytest.raises(UsageError, match="the hash of the file"):
        sweep(str(path), out=tmp_path / "out")


def test_a_setting_under_which_nothing_was_graded_may_change(swept, monkeypatch):
    monkeypatch.setenv("SWEEP_TROUBLE", "unavailable")
    swept(arms=TROUBLED, model="scripted:naive")
    monkeypatch.delenv("SWEEP_TROUBLE")
    assert outcomes(swept(arms=TROUBLED)) == ["pass"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"arms": ["reference", "agent"]}, "on agent: the arm agent needs a model"),
        ({"arms": ["reference", "Reference"]}, "twice"),
        ({"vary": {"tolerance_minutes": [5, 999]}}, "tolerance_minutes cannot be '999'"),
        ({"arm_model": {"agent": "x"}}, "unknown arm of this sweep"),
        ({"shard": "0/3"}, "--shard takes I/N"),
        ({"seeds": 0}, "--seeds"),
        ({"seeds": 10**30}, "--seeds"),
        ({"repeat": 10**9}, "the limit is 100,000"),
        ({"jobs": 0}, "--jobs"),
        ({"max_cost": -1}, "max_cost"),
        ({"baseline": "nowhere"}, "nowhere"),
        ({"arms": ReferenceArm, "cluster": "unused"}, "by name or as FILE.py:Class"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(swept, tmp_path, settings, named):
    with pytest.raises(UsageError, match=named):
        swept(**settings)
    assert not (tmp_path / "out").exists()


class Lucky(UntaughtControl):
    """A control that an untaught assistant gets right."""

    broken = False

    def judge(self, observed):
        assert not self.broken
        return Verdict(outcome="invalid", reason="it knew")


def test_a_control_voids_its_cells_in_any_order_and_shard(tmp_path):
    done = sweep(SixWeeks, Lucky, seeds=2, shard="2/2", jobs=2, out=tmp_path)
    assert outcomes(done) == ["invalid", "pass", *["invalid"] * 5]
    assert {run.seed for run in done.runs} == {1}


def test_a_control_that_is_graded_only_on_a_resume_still_voids(tmp_path, monkeypatch):
    shard, merged = tmp_path / "shard", tmp_path / "merged"
    for broken, expected in [(True, ["error", *["pass"] * 6]), (False, ["invalid", "pass", *["invalid"] * 5])]:
        monkeypatch.setattr(Lucky, "broken", broken)
        assert outcomes(sweep(Lucky, SixWeeks, out=shard)) == expected
        assert outcomes(merge(shard, out=merged)) == expected


def test_an_invalid_run_is_not_repeated_until_it_is_graded(tmp_path, monkeypatch):
    first = sweep(Lucky, out=tmp_path)
    monkeypatch.delattr(Lucky, "judge")
    again = sweep(Lucky, out=tmp_path)
    assert (outcomes(again), again.runs, again.exit_status) == (["invalid"], first.runs, 3)
    with pytest.raises(UsageError, match="--zone"):
        sweep(Lucky, zone="Asia/Tokyo", out=tmp_path)


def test_a_run_that_the_summary_calls_damaged_is_repeated(swept):
    (swept().runs[0].path / "manifest.json").write_text("[]")
    again = swept()
    assert (outcomes(again.summary), again.summary.damaged) == (["pass"], ())


def test_an_edited_task_or_team_is_refused(tmp_path):
    (task := tmp_path / "task").mkdir()
    for name in ("spec.md", "brief.md", "grade.sh"):
        (task / name).write_text("true")
    team = Path(shutil.copy(Path(__file__).parents[2] / "worlds/samples/team-version-1.yaml", tmp_path))
    settings = {"model": "none", "arms": "cmd:true", "out": tmp_path / "out"}  # `unsupported` at once, which stands
    sweep(str(task), **settings, vary={"team": [str(team)]})
    varied = settings | {"vary": {"team": [str(team), "oracle"]}, "dry_run": True}
    assert [each.done for each in sweep(str(task), **varied).planned] == [True, False]
    for path, old, new, named in [(task / "spec.md", "true", "no", "task"), (team, "turns: 12", "turns: 9", "team")]:
        text = path.read_text()
        path.write_text(text.replace(old, new))
        with pytest.raises(UsageError, match=f"the hash of the {named} for tasks/task on cmd:true"):
            sweep(str(task), **varied, seeds=[5])
        path.write_text(text)
    with pytest.raises(UsageError, match="outside the task"):
        sweep(str(task), **settings | {"out": task / "sweep"})


def test_one_budget_covers_processes_and_resumes(swept, tmp_path):
    with Provider(say("Noted.")) as provider:  # a call costs $0.25
        live = {"arms": "agent", "model": "any", "base_url": provider.url, "persona_model": "rules", "seeds": 8}
        first = swept(**live, max_cost=0.5, jobs=2)
        paid = len(provider.calls)
        assert paid in (2, 3)  # the other job's call may be under way
        assert first.missing >= 5
        swept(**live, max_cost=0.5, jobs=2)
        assert len(provider.calls) == paid
        swept(**live, max_cost=1)
        assert len(provider.calls) == 4
        swept(**live, max_cost=1, shard="1/4", out=tmp_path / "shard")
        assert len(provider.calls) == 5


def test_a_budget_stops_a_run_in_the_middle(swept):
    done = swept(max_tokens=1, seeds=2)
    assert ([run.stopped_by for run in done.runs], done.missing, done.exit_status) == (["max_tokens"], 1, 3)
    assert outcomes(swept(seeds=2)) == ["pass", "pass"]


def test_many_live_runs_need_confirming(swept):
    with Provider(say("Noted.")) as provider:
        live = {"arms": "agent", "model": "any", "base_url": provider.url, "max_cost": 0.1}
        with pytest.raises(UsageError, match=r"41 live runs.*--confirm"):
            swept(**live, seeds=41)
        assert not provider.calls
        assert swept(**live, seeds=41, confirm=True).missing == 40


def test_a_dry_run_needs_no_key_and_writes_nothing(swept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    plan = swept(arms=["reference", "agent"], arm_model={"agent": "vendor/model"}, dry_run=True)
    assert [(each.model, each.live) for each in plan.planned] == [("scripted:ideal", False), ("vendor/model", True)]
    assert not list(tmp_path.iterdir())


def test_only_a_regression_fails_against_a_baseline(swept, tmp_path, monkeypatch):
    good, bad = tmp_path / "good", tmp_path / "bad"
    swept(arms=TROUBLED, out=good)
    monkeypatch.setenv("SWEEP_TROUBLE", "mute")
    worse = swept(arms=TROUBLED, out=bad, baseline=good)
    assert ([each.kind for each in worse.regressions], worse.exit_status) == (["worse"], 1)
    no_worse = swept(arms=TROUBLED, baseline=bad)
    assert (outcomes(no_worse), no_worse.exit_status) == (["fail"], 0)
    assert merge(bad, out=tmp_path / "merged", baseline=good).exit_status == 1
    with pytest.raises(UsageError, match="compared with themselves"):
        merge(bad, out=tmp_path / "merged", baseline=bad)


def test_a_baseline_folder_that_holds_the_new_runs_does_not_count_them(swept, tmp_path, monkeypatch):
    swept(arms=TROUBLED, out=tmp_path / ".old")
    shutil.copy(tmp_path / ".old/merged.json", tmp_path)
    monkeypatch.setenv("SWEEP_TROUBLE", "mute")
    assert [swept(arms=TROUBLED, baseline=tmp_path).exit_status for _ in range(2)] == [1, 1]
    assert merge(tmp_path / "out", out=tmp_path / ".all", baseline=tmp_path).exit_status == 1


def test_merging_the_same_runs_twice_counts_them_once(swept, tmp_path):
    swept(out=tmp_path / "a")
    swept(out=tmp_path / "b")
    for _ in range(2):
        assert len(merge(tmp_path / "a", tmp_path / "b", out=tmp_path / "both").summary.runs) == 1
    with pytest.raises(UsageError, match="counted twice"):
        merge(tmp_path / "a", out=tmp_path)


def test_the_command_line(cli, tmp_path):
    arms = [
        "--arm",
        TROUBLED,
        "--arm",
        "agent",
        "--arm-model",
        "2=scripted:ideal",
        "--arm-set",
        "agent:arm.max_steps=9",
    ]
    options = ["--weeks", 1, "--seed", 7, "--vary", "tolerance_minutes=5,20", "--out", "out", "--json"]
    done = cli("sweep", REPORT, *arms, *options)
    assert done.returncode == 0, done.stderr
    settings = [open_run(tmp_path / run["path"]).manifest.settings for run in json.loads(done.stdout)["runs"]]
    assert {each.seed for each in settings} == {7}
    assert [each.set for each in settings] == [
        {**own, "tolerance_minutes": minutes} for minutes in (5, 20) for own in ({}, {"arm": {"max_steps": 9}})
    ]
    merged = cli("merge", "out", "--out", "all")
    assert "4 results: 4 pass" in merged.stdout
    assert {"summary.md", "merged.json", "results.csv", "junit.xml"} < {path.name for path in tmp_path.glob("all/*")}


def test_options_as_they_are_typed():
    assert parse_vary(["a=1, x,true", 'b=[1,2],"c,d"']) == {"a": [1, "x", True], "b": [[1, 2], "c,d"]}
    assert parse_arm_models(["cmd:bot --x=1=vendor/m:free"]) == {"cmd:bot --x=1": ["vendor/m:free"]}
    assert parse_arm_sets(["a.py:Arm:arm.url=x:y=1"]) == {"a.py:Arm": {"arm.url": "x:y=1"}}
    for parse in (parse_vary, parse_arm_models, parse_arm_sets):
        with pytest.raises(UsageError, match="takes"):
            parse(["a="])


@given(st.lists(st.integers() | st.booleans() | st.text("ab :=", min_size=1), min_size=1))
def test_varied_values_survive_as_json(values):
    assert parse_vary([f"key={json.dumps(values)[1:-1]}"]) == {"key": values}


def test_a_stored_plan_is_read_and_a_newer_or_damaged_one_refused(swept, tmp_path):
    fields, path = json.loads(SAMPLE.read_text()), tmp_path / "sweep.json"
    shutil.copy(SAMPLE, path)
    assert list(read_plan(tmp_path).units) == [each.path.name for each in swept(dry_run=True).planned]
    escaping = {"../x": {"scenario": "a", "arm": "b"}}
    for change, named in [({"format": 2}, "upgrade"), ({"units": escaping}, "damaged"), ({"arms": 1}, "damaged")]:
        path.write_text(json.dumps(fields | change))
        with pytest.raises(UsageError, match=named):
            swept(out=tmp_path)


def test_a_run_folder_from_a_worker_stays_in_its_place(tmp_path, monkeypatch):
    def zipped(name):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
            file.writestr(name, "x" * 100)
        return buffer.getvalue()

    archive.unpack(zipped("logs/arm.log"), tmp_path, "run")
    (tmp_path / "run/link").symlink_to(SAMPLE)
    assert zipfile.ZipFile(io.BytesIO(archive.pack(tmp_path / "run"))).namelist() == ["logs/arm.log"]
    for packed, name, named in [
        (zipped("../x"), "b", "outside"),
        (zipped("x"), "../b", "name"),
        (b"x", "b", "damaged"),
    ]:
        with pytest.raises(RunError, match=named):
            archive.unpack(packed, tmp_path, name)
    monkeypatch.setattr(archive, "MAX_BYTES", 99)
    with pytest.raises(RunError, match="too large"):
        archive.unpack(zipped("x"), tmp_path, "b")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_each_model_is_run_and_compared(cli, tmp_path):
    models = "--model", "scripted:ideal", "--model", "scripted:naive"
    assert cli("sweep", REPORT, "--weeks", 1, "--out", "out", *models[:2]).returncode == 0
    done = json.loads(cli("sweep", REPORT, "--weeks", 1, "--out", "out", *models, "--json").stdout)
    assert {run["model"]: run["outcome"] for run in done["runs"]} == {models[1]: "pass", models[3]: "fail"}
    assert done["reused"] == 1 and "A better" in (tmp_path / "out/summary.md").read_text()


def test_a_run_that_was_ended_just_after_its_verdict_is_marked_as_finished(swept):
    manifest = swept().runs[0].path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"finished": False}))
    assert outcomes(swept()) == ["pass"]
    assert json.loads(manifest.read_text())["finished"] is True
