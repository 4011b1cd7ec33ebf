import sys

import pytest

from arms.installs import installed, run_installer
from clock.errors import SetupError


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
