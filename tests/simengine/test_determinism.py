import hashlib
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import simengine
from clock import realtime
from simengine._store.reader import event_lines
from simengine._store.stored import open_run

HOSTS = [
    {"PYTHONHASHSEED": "1", "TZ": "UTC", "LC_ALL": "C.UTF-8"},
    {"PYTHONHASHSEED": "2", "TZ": "Australia/Lord_Howe", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
]


def timelines(runs, folder):
    return {
        run["scenario"]: hashlib.sha256("\n".join(event_lines(folder / run["path"])).encode()).digest()
        for run in runs
        if run["outcome"] != "unsupported"  # it has no timeline
    }


@pytest.mark.slow
def test_every_timeline_depends_on_the_seed_and_on_nothing_of_the_host(cli, tmp_path):
    def play(env, seed):
        return timelines(json.loads(cli("run", "all", "--seed", seed, "--json", env=env).stdout)["runs"], tmp_path)

    with ThreadPoolExecutor() as pool:
        here, there, other_seed = pool.map(play, [*HOSTS, HOSTS[0]], [0, 0, 1])
    assert here == there
    assert not set(here.values()) & set(other_seed.values())


@pytest.mark.slow
def test_an_engine_killed_at_random_moments_leaves_readable_runs_marked_unfinished(tmp_path):
    # It forks for each run, so that the imports are paid once.
    engine = """if True:
        import os, sys, simengine.api, worlds.loaders.built_in
        worlds.loaders.built_in.scenarios()
        for folder in sys.stdin:
            if (child := os.fork()) == 0:
                simengine.run("concurrency/quarter", weeks=500, out=folder.strip())
                os._exit(0)
            print(child, flush=True)
            os.wait()
            print(flush=True)
    """
    draws, lengths = random.Random(0), set()
    with subprocess.Popen(
        [sys.executable, "-c", engine], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as it:
        for number in range(20):
            out = tmp_path / str(number)
            print(out, file=it.stdin, flush=True)
            child = int(it.stdout.readline())
            while not any(out.glob("[!.]*")):
                realtime.sleep(0.001)
            realtime.sleep(draws.random() ** 2 * 0.4)
            os.kill(child, 9)
            it.stdout.readline()
            run = open_run(out)
            assert (run.manifest.finished, run.results) == (False, ())
            lengths.add(len(simengine.read_events(out)))
    assert len(lengths) > 1
