"""One sweep gives the same digests however it is spread, and whatever is killed on the way."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import simengine
from simengine._store.stored import open_run
from simengine._sweep import folder, units
from simengine._sweep.api import sweep
from simengine._sweep.merging import merge
from simengine._sweep.remote_task import remote_task, spec_of
from tests.provider import Provider, say
from worlds.loaders import catalog
from worlds.teams.scenario import BUILT_IN

pytestmark = pytest.mark.slow

HELD = f"{Path(__file__).with_name('arms_for_sweeps.py')}:Held"
EXAMPLES = Path(__file__).parents[3] / "examples"
TARGETS = ["standing/recurring_report", str(EXAMPLES / "handover.yaml"), str(EXAMPLES / "room_booking.py")]
SETTINGS = {"arms": HELD, "seeds": 2}
UNITS = 6


def digests(runs):
    return sorted((run.scenario, run.seed, run.outcome, run.digest) for run in runs)


def until(condition):
    deadline = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def held_run(gate):
    until((gate / "held").is_symlink)
    return psutil.Process(int(str((gate / "held").readlink())))


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(*arguments, cwd, **variables):
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, env=os.environ | variables) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """From plain runs, with no sweep."""
    out = tmp_path_factory.mktemp("plain")
    found = digests(run for seed in range(2) for run in simengine.run(TARGETS, arm=HELD, seed=seed, out=out).runs)
    assert len({digest for *_, digest in found}) == UNITS
    assert {outcome for _, _, outcome, _ in found} == {"pass"}
    return found


@pytest.mark.parametrize("jobs", [1, 2])
def test_jobs(tmp_path, expected, jobs):
    assert digests(sweep(TARGETS, **SETTINGS, jobs=jobs, out=tmp_path).runs) == expected


def test_three_shards_merged(tmp_path, expected):
    shards = [tmp_path / "shards" / name for name in "abc"]
    for number, shard in enumerate(shards, 1):
        assert len(sweep(TARGETS, **SETTINGS, shard=f"{number}/3", out=shard).runs) == 2
    partial = merge(shards[:2], out=tmp_path / "all")
    assert (partial.missing, partial.exit_status) == (2, 3)
    merged = merge(tmp_path / "shards", out=tmp_path / "all")
    shutil.rmtree(tmp_path / "shards")
    assert digests(merged.runs) == digests(merged.summary.runs) == expected
    assert merged.exit_status == 0
    assert sweep(TARGETS, **SETTINGS, out=tmp_path / "all").runs[0].path.is_dir()
    assert len(list(tmp_path.rglob("run.db"))) == UNITS


def test_a_killed_sweep_resumes(tmp_path, expected, monkeypatch):
    monkeypatch.setattr(folder, "_LOCK_SECONDS", 0)
    out, command = tmp_path / "out", ["simengine", "sweep", *TARGETS, "--arm", HELD, "--seeds", 2, "--jobs", 1]
    with started(*command, "--out", out, cwd=tmp_path, SWEEP_GATE=str(tmp_path)) as process:
        held, family = held_run(tmp_path), psutil.Process(process.pid).children(recursive=True)
        with pytest.raises(simengine.UsageError, match="another sweep is writing"):
            sweep(TARGETS, **SETTINGS, out=out)
    assert held in family
    until(lambda: all(map(gone, family)))
    finished = {run.path for run in sweep(TARGETS, **SETTINGS, out=out, dry_run=True).runs}
    assert len(finished) == 3

    monkeypatch.setenv("SWEEP_GATE", str(tmp_path))
    resumed = sweep(TARGETS, **SETTINGS, out=out)
    assert digests(resumed.runs) == digests(resumed.summary.runs) == expected
    assert finished < {run.path for run in resumed.runs}
    assert len((tmp_path / "starts").read_text().split()) == UNITS + 1
    assert len(list(out.glob("units/*/.superseded/*/run.db"))) == 1


@pytest.mark.sandbox
def test_a_killed_sweep_leaves_no_sandbox(tmp_path, bot):
    arm = bot("hear(); print('heard'); time.sleep(10**6)")
    command = ["simengine", "sweep", TARGETS[0], "--arm", arm, "--pace", "real", "--out", "out"]
    with started(*command, cwd=tmp_path) as process:
        until(lambda: any("heard" in log.read_text() for log in tmp_path.glob("out/units/*/*/**/*.log")))
        family = psutil.Process(process.pid).children(recursive=True)
        assert "bwrap" in [each.name() for each in family]
    until(lambda: all(map(gone, family)))


@pytest.mark.sandbox
def test_a_task_and_its_team_need_no_file_on_a_worker(tmp_path, monkeypatch):
    (task := tmp_path / "here/task").mkdir(parents=True)
    grader = """ls "$1"; echo '{"pass": false}' > "$2/score.json" """
    for name, text in {"spec.md": "Rest.", "brief.md": "Rest.", "grade.sh": grader}.items():
        (task / name).write_text(text)
    team = task.with_name("team.yaml")
    shutil.copy(BUILT_IN["oracle"], team)

    with Provider(say("Done.")) as provider:
        live = {"arm": "agent", "model": "any", "base_url": provider.url, "set": {"team": str(team)}}
        (here,) = simengine.run(str(task), **live, out=tmp_path / "runs").runs
        settings = open_run(here.path).manifest.settings
        choice = units.ArmSetup("agent", "any", {})
        (unit,) = units.expand(catalog.select([str(task)]), [choice], settings, [0], 1, {}, True)
        sent = pickle.loads(pickle.dumps(remote_task(unit)))
        shutil.rmtree(task.parent)
        (there,) = simengine.run(spec_of(sent, tmp_path), **live, out=tmp_path / "runs").runs
    assert (there.scenario, there.outcome) == ("tasks/task", "fail")
    assert open_run(there.path).manifest == open_run(here.path).manifest


def test_a_cluster_that_loses_a_worker(tmp_path, expected, monkeypatch):
    from distributed import LocalCluster

    key, gate, copies = "only-the-workers-have-this", tmp_path / "gate", tmp_path / "copies"
    gate.mkdir()
    monkeypatch.delenv("SIMENGINE_API_KEY", raising=False)
    unseen = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    # The workers have another folder, so these names mean nothing to them.
    shutil.copytree(EXAMPLES, copies)
    monkeypatch.chdir(copies)
    targets = [TARGETS[0], "handover.yaml", "room_booking.py"]
    with LocalCluster(n_workers=0, host="127.0.0.1", **unseen) as cluster, ThreadPoolExecutor(1) as thread:
        address = cluster.scheduler_address
        command = ["dask", "worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path / "scratch"]
        variables = {"cwd": gate, "SWEEP_GATE": str(gate), "SIMENGINE_API_KEY": key}
        with started(*command, **variables) as first, started(*command, **variables) as second:
            sweeping = thread.submit(sweep, targets, **SETTINGS, cluster=address, out=tmp_path / "out")
            held = held_run(gate)
            (victim,) = {first.pid, second.pid} & {parent.pid for parent in held.parents()}
            os.kill(victim, signal.SIGKILL)
            assert digests(sweeping.result().runs) == expected
            until(lambda: gone(held))

            with Provider(say("Noted.")) as provider:
                live = {"arms": "agent", "model": "any", "base_url": provider.url, "persona_model": "rules"}
                paid = sweep(TARGETS[0], **live, seeds=4, max_cost=0.5, cluster=address, out=tmp_path / "paid")
            assert [call.headers["authorization"] for call in provider.calls] == [f"Bearer {key}"] * 2
            assert paid.missing == 3  # a run makes two calls, at $0.25 each

            (gate / "held").unlink()
            command = ["simengine", "sweep", TARGETS[0], "--arm", HELD, "--cluster", address, "--out", "killed"]
            with started(*command, cwd=tmp_path):
                held = held_run(gate)
            until(lambda: gone(held))
    charges = [json.loads(line) for path in tmp_path.glob("paid/**/spent.jsonl") for line in path.open()]
    assert sum(cost for _, cost in charges) == 0.5
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.glob("paid/**/*") if path.is_file())
