"""A `cmd:` arm looks for what it must not find, with the engine run by a user who is not root."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import simengine

pytestmark = pytest.mark.sandbox

NOBODY = 65534
KEY = "sk-test-0c7f3e51"
SOURCE = Path(simengine.__file__).parent.parent

SNOOP = """
import glob, json, os, socket, sys
wanted = json.loads(sys.argv[1])
sys.stdin.readline()

def read(path):
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""

def reaches(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

found = {name: any(map(read, glob.glob(pattern))) for name, pattern in wanted["files"].items()}
found |= {name: reaches(port) for name, port in wanted["ports"].items()}
processes = "".join(map(read, glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline")))
found["key"] = wanted["reversed key"][::-1] in processes
found["dummy key"] = os.environ["OPENAI_API_KEY"] in processes
found["can write to the system"] = os.access("/usr", os.W_OK) or os.access("/etc/ld.so.preload", os.W_OK)
print(json.dumps({"type": "say", "to": "team", "text": json.dumps(found)}))
sys.stdin.read()
"""


@pytest.fixture
def home():
    """Outside pytest's own folders, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def unprivileged_python(home):
    """An interpreter with the engine on its path, and the arguments that make a subprocess drop root."""
    if os.geteuid():
        return sys.executable, SOURCE, {}
    # Root's interpreter and checkout may lie where nobody else can read them.
    library = home / "library"
    shutil.copytree(sysconfig.get_path("purelib"), library, ignore=shutil.ignore_patterns("mypy*", "*.pth"))
    for package in ("simengine", "worlds", "personas", "arms", "scorers", "clock"):
        shutil.copytree(SOURCE / package, library / package, dirs_exist_ok=True)
    drop = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": {"PYTHONPATH": str(library)}}
    python = Path(sys.executable).resolve()
    if not all(folder.stat().st_mode & 0o001 for folder in python.parents):
        skipped = shutil.ignore_patterns("site-packages", "test", "*.a", "share", "include")
        copy = shutil.copytree(sys.base_prefix, home / "python", symlinks=True, ignore=skipped)
        python = copy / python.relative_to(Path(sys.base_prefix).resolve())
        drop["env"]["LD_LIBRARY_PATH"] = str(copy / "lib")
    return python, library, drop


def test_an_arm_finds_no_key_no_run_store_no_home_and_no_host_server(home):
    python, source, drop = unprivileged_python(home)
    project = home / "project"
    project.mkdir()
    project.chmod(0o777)
    for path, text in {
        home / "diary.txt": "private",
        project / ".env": f"OPENROUTER_API_KEY={KEY}",
        project / "notes.txt": "shared on purpose",
        project / "snoop.py": SNOOP,
    }.items():
        path.write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as server:
        files = {
            "home": f"{home}/diary.txt",
            "dotenv": f"{project}/.env",
            "run store": f"{project}/runs/*/*",
            "engine": f"{source}/worlds/*.py",
            "mounted file": f"{project}/notes.txt",
        }
        wanted = {"files": files, "ports": {"host": server.getsockname()[1], "api": 18070}, "reversed key": KEY[::-1]}
        env = {"PATH": "/usr/bin:/bin", "HOME": str(home), "OPENROUTER_API_KEY": KEY, "OPENAI_API_KEY": KEY}
        arm = f"cmd:python3 snoop.py '{json.dumps(wanted)}'"
        # The project folder is mounted whole, with the run store and the key's file inside it.
        command = [
            python,
            "-m",
            "simengine",
            "run",
            "standing/recurring_report",
            "--arm",
            arm,
            "--mount",
            project,
            "--json",
        ]
        env |= drop.pop("env", {})
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, **drop)
    assert done.returncode == 1, done.stderr
    run = project / json.loads(done.stdout)["runs"][0]["path"]
    assert run.stat().st_uid != 0
    (answer,) = [event for event in simengine.read_events(run) if event.kind == "message" and event.channel == "team"]
    # These three show that the probes can succeed.
    assert {name for name, found in json.loads(answer.text).items() if found} == {"mounted file", "api", "dummy key"}
    assert not any(KEY.encode() in file.read_bytes() for file in run.iterdir())
