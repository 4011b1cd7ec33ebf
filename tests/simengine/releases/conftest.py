import zipfile
from pathlib import Path

import pytest

import simengine
from simengine._base.cache import cache_folder

SAMPLES = Path(__file__).with_name("samples")
RELEASES = {
    "0.1": ["will not start"],
    "0.1.1": ["exits when spoken to"],
    "0.1.2": ["never rests"],
    "0.2": ["deaf"],
    "0.3": ["no scheduler"],
    "0.4": ["no cron argument", "posts twice"],
    "0.4.1": ["other names for chats"],
    "0.5": ["needs a mention"],
    "0.6": ["another store"],
    "0.5.1": ["other forms", "notes elsewhere"],
    "0.5.2": ["skills elsewhere", "jobs note apart", "no names"],
    "1.2": ["posts twice"],
    "1.9": ["needs a newer Python"],
    "1.10": [],
    "1.10.post1": [],
    "1.11rc1": [],
    "2.0": [],
}


def publish(index, release, traits):
    python = "Requires-Python: >=3.90\n" if "needs a newer Python" in traits else ""
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: acme-harness\nVersion: {release}\n{python}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(index / (name := f"acme_harness-{release}-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("acme.py", f"TRAITS = {traits}\n{(SAMPLES / 'acme.py').read_text()}")
        for part, text in about.items():
            wheel.writestr(f"acme_harness-{release}.dist-info/{part}", text)
    requires = ' data-requires-python="&gt;=3.90"' if python else ""
    return f'<a href="{name}"{requires}>{name}</a>'


@pytest.fixture(scope="session")
def variables(tmp_path_factory):
    root = tmp_path_factory.mktemp("releases")
    (index := root / "index/acme-harness").mkdir(parents=True)
    (index / "index.html").write_text("\n".join(publish(index, *each) for each in RELEASES.items()))
    (root / "cache").mkdir()
    (root / "cache/built").symlink_to(cache_folder("built"))
    return {"UV_DEFAULT_INDEX": index.parent.as_uri(), "SIMENGINE_CACHE": str(root / "cache")}


@pytest.fixture
def acme(variables, monkeypatch):
    """The file of a harness whose releases are in an index on disk."""
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return str(SAMPLES / "acme.yaml")


@pytest.fixture
def ping(acme, tmp_path):
    """Runs a weekly reminder on a release."""

    def run(release, scenario=SAMPLES / "ping.yaml", weeks=1, **values):
        settings = {"model": "scripted:ideal", "weeks": weeks, "out": tmp_path / "runs"}
        (result,) = simengine.run(str(scenario), arm=acme, set={"arm.version": release, **values}, **settings).runs
        return result

    return run
