from importlib.resources import files

import pytest

import simengine


@pytest.fixture
def starter():
    return files("worlds.loaders.yaml_files").joinpath("starter.yaml").read_text(encoding="utf-8")


@pytest.fixture
def play(tmp_path):
    """Runs a file's text, and returns its result."""

    def run(text, name="case.yaml", **settings):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        (result,) = simengine.run(str(path), out=tmp_path / "runs", **settings).runs
        return result

    return run


@pytest.fixture
def edit():
    """Replaces the last occurrence, which in a whole file is the plan's, or else the first."""

    def replace(text, old, new, last=False):
        assert old in text
        return new.join(text.rsplit(old, 1) if last else text.split(old, 1))

    return replace
