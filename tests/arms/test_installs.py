import multiprocessing
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from arms.sandbox.installs import installed, run_installer
from simengine._base.cache import compiled
from simengine._base.errors import SetupError


def test_an_installer_gets_no_key_and_its_failure_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-secret")
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    monkeypatch.setenv("UV_INDEX_MIRROR_PASSWORD", "kept")
    names = ["OPENROUTER_API_KEY", "GITHUB_TOKEN", "UV_INDEX_MIRROR_PASSWORD"]
    program = 'import os, sys; sys.exit(f"{[os.getenv(name) for name in sys.argv[1:]]}")'
    with pytest.raises(SetupError, match=r"could not install thing: \[None, None, 'kept'\]"):
        run_installer("thing", [sys.executable, "-c", program, *names], tmp_path)


def test_an_install_that_was_cut_short_is_done_again_and_a_whole_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMENGINE_CACHE", str(tmp_path))
    attempts = []

    def build(folder):
        folder.mkdir()
        attempts.append(folder)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        installed("thing", ["1.0"], build)
    assert installed("thing", ["1.0"], build) == installed("thing", ["1.0"], build)
    assert len(attempts) == 2


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMENGINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def build_thing(folder):
    (folder / "lib/empty").mkdir(parents=True)
    for name in ("program", "lib/module.py", os.fsdecode(b"lib/caf\xe9")):
        (folder / name).write_text("content")
    (folder / "alias").symlink_to("program")
    (folder / "inside").symlink_to("/only/in/the/sandbox")


def install_thing(_=None):
    return installed("thing", ["1.0"], build_thing)


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def damage(folder, chance):
    """Delete or truncate one thing."""
    path = chance.choice(sorted(folder.rglob("*")))
    if path.is_symlink() or (path.is_file() and chance.random() < 0.5):
        path.unlink()
    elif path.is_file():
        os.truncate(path, chance.randrange(path.stat().st_size or 1))
    else:
        shutil.rmtree(path)


def test_an_install_is_whole_whatever_was_deleted_or_truncated(cache):
    whole, chance = contents(install_thing()), random.Random(0)
    for _ in range(200):
        damage(cache, chance)
        assert contents(install_thing()) == whole
    assert len(list(cache.rglob("module.py"))) == 1


def test_new_files_and_new_times_are_not_damage(cache):
    folder = install_thing()
    (folder / "lib/module.pyc").touch()
    os.utime(folder / "program", (0, 0))
    assert installed("thing", ["1.0"], pytest.fail) == folder


def test_an_install_whose_interpreter_is_gone_is_done_again(cache, tmp_path):
    def build(folder):
        folder.mkdir()
        (tmp_path / "python").touch()
        (folder / "python").symlink_to(tmp_path / "python")

    installed("thing", [], build)
    (tmp_path / "python").unlink()
    assert (installed("thing", [], build) / "python").exists()


def test_runs_that_start_together_share_one_repair_and_spare_a_run_in_progress(cache):
    in_use = install_thing()
    (in_use / "lib/module.py").unlink()
    with ProcessPoolExecutor(4, multiprocessing.get_context("fork")) as pool:
        (repaired,) = set(pool.map(install_thing, range(8)))
    assert (repaired / "lib/module.py").exists() and (in_use / "program").exists()
    assert install_thing() == repaired
    assert not in_use.exists()


@pytest.mark.sandbox
def test_a_compiled_helper_runs_whatever_was_deleted_or_truncated(cache, tmp_path):
    (source := tmp_path / "seven.c").write_text("int main(void) { return 7; }")
    chance = random.Random(0)
    os.truncate(compiled("seven", [source]), 100)
    for _ in range(15):
        helper = compiled("seven", [source])
        assert subprocess.run([helper], check=False).returncode == 7
        assert list(helper.parent.iterdir()) == [helper]  # the folder is laid over /usr/bin
        damage(cache, chance)
