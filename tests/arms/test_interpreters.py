"""Real interpreters in made-up homes. From inside the sandbox, a bot uses its Python and looks for private files."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from arms.harnesses.openclaw.install import _copy
from arms.sandbox import layout
from arms.sandbox.interpreter import Interpreter
from simengine import read_events
from simengine._base.cache import find_compiler

pytestmark = pytest.mark.sandbox

REAL = Path(sys.executable).resolve()
NAME = f"python3.{sys.version_info.minor}"
PACKAGES = f"lib/{NAME}/site-packages"
PRIVATE = ("bin/private-deploy", "lib/private/token", "lib/libprivate.so.1", "lib64/private.key", "share/private.txt")

LOOK = """
import bz2, ctypes, hashlib, json, os, sqlite3, ssl, subprocess, sys, zlib
ssl.create_default_context(), sqlite3.connect(":memory:").execute("select 1")
subprocess.run([sys.executable, "-c", "import ssl"], check=True)
seen = [os.path.join(at, name) for at, folders, files in os.walk(sys.argv[1]) for name in folders + files]
found = {"private": [path for path in seen if "private" in os.path.relpath(path, sys.argv[1])]}
found["value"] = eval(sys.argv[2])
print(json.dumps({"type": "say", "to": "team", "text": json.dumps(found)}))
sys.stdin.read()
"""


def plant(prefix, *names):
    for name in names or PRIVATE:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text("private")


def make_venv(python, folder, *options):
    subprocess.run([python, "-m", "venv", "--without-pip", *options, folder], check=True)
    return folder / "bin/python"


def install_python(prefix):
    """A copy of the running installation, as `make install` would leave it."""
    skipped = shutil.ignore_patterns("*-packages", "test", "config-*", "__pycache__", "idlelib")
    shutil.copytree(sysconfig.get_path("stdlib"), prefix / "lib" / NAME, ignore=skipped)
    (prefix / PACKAGES).mkdir()
    (prefix / "bin").mkdir()
    shutil.copy(REAL, prefix / "bin" / NAME)
    (prefix / "bin/python3").symlink_to(NAME)
    for library in Path(sys.base_prefix).glob("lib/*.so*"):
        shutil.copy(library, prefix / "lib")
    if (shared := prefix / "lib" / sysconfig.get_config_var("INSTSONAME")).exists():  # or it would load the original's
        source = "int Py_BytesMain(int, char **); int main(int n, char **words) { return Py_BytesMain(n, words); }"
        command = [find_compiler(), "-xc", "-", "-xnone", shared, "-o", prefix / "bin" / NAME]
        subprocess.run([*command, f"-Wl,-rpath,{prefix}/lib"], input=source, text=True, check=True)
    return prefix / "bin/python3"


def compile_library(target, source, *flags):
    command = [find_compiler(), "-shared", "-fPIC", "-xc", "-", "-o", target, *flags]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "a home").mkdir()
    return home


@pytest.fixture
def look(report, tmp_path, home):
    """Gives the value of an expression in the sandbox, having seen nothing private there."""

    def run(python, expression="sys.prefix", **settings):
        (bot := tmp_path / "look.py").write_text(LOOK)
        result = report(arm=f"cmd:'{python}' {bot} '{home}' '{expression}'", weeks=1, **settings)
        said = [event.text for event in read_events(result.path) if event.kind == "message" and event.channel == "team"]
        assert said, result.reason
        found = json.loads(said[0])
        assert found["private"] == []
        return found["value"]

    return run


@pytest.mark.parametrize("through", ["link", "venv", "venv of copies"])
def test_a_link_in_a_home_does_not_show_its_neighbours(look, home, through):
    plant(home / ".local", *PRIVATE, f"{PACKAGES}/private_tool.py")
    (python := home / ".local/bin/python3").symlink_to(REAL)
    if through != "link":
        python = make_venv(python, home / "venv", *(["--copies"] if "copies" in through else []))
    assert look(python) == (sys.base_prefix if through == "link" else str(home / "venv"))


@pytest.mark.parametrize("prefix", [".local", "."])
def test_an_installation_in_a_home_shows_only_itself(look, home, prefix):
    python = install_python(home / prefix)
    plant(home / prefix)
    (home / prefix / PACKAGES / "own.py").write_text("value = 1")
    assert look(python, '__import__("own").value') == 1
    shared = make_venv(python, home / "shared", "--system-site-packages")
    assert look(shared, '__import__("own").value') == 1
    plant(home / prefix, f"{PACKAGES}/private_tool.py")
    assert look(make_venv(python, home / "venv"), "sys.base_prefix") == str(home / prefix)


def test_an_installation_behind_a_linked_folder_runs(look, home):
    """uv names a Python by a link to the folder of its latest patch."""
    install_python(home / "pythons/3.x.1")
    plant(home / "pythons/3.x.1")
    (home / "pythons/3.x").symlink_to("3.x.1")
    assert look(make_venv(home / "pythons/3.x/bin/python3", home / "venv")) == str(home / "venv")


def test_a_venv_in_a_projects_root_shows_its_packages_and_not_the_project(look, home):
    python = make_venv(REAL, home)
    plant(home, *PRIVATE, "editable/private.py")
    (home / PACKAGES / "editable.pth").write_text(f"{home}/editable\n{home}/lib\n")
    (home / PACKAGES / "tool-1.dist-info").mkdir()
    (home / PACKAGES / "tool-1.dist-info/RECORD").write_text("../../../bin/tool,,\n")
    (home / "bin/tool").write_text("#!/bin/sh\npython3 -c 'import sys; print(sys.prefix)'")
    (home / "bin/tool").chmod(0o755)
    assert look(python, 'subprocess.getoutput("tool")') == str(home)


def test_a_venv_inside_a_mounted_folder_runs(look, home):
    assert look(make_venv(REAL, home / "project/.venv"), mount=[home / "project"]) == str(home / "project/.venv")


def test_a_library_that_a_package_is_linked_to_is_shown(look, home):
    local = home / ".local"
    python = make_venv(install_python(local), home / "venv")
    plant(local)
    compile_library(local / "lib/libdb.so.1.2", "int db(void) { return 7; }", "-Wl,-soname,libdb.so.1")
    (local / "lib/libdb.so.1").symlink_to("libdb.so.1.2")
    module = home / "venv" / PACKAGES / "driver.so"
    linking = [f"-L{local}/lib", "-l:libdb.so.1", f"-Wl,-rpath,{local}/lib"]
    compile_library(module, "int db(void); int ask(void) { return db(); }", *linking)
    assert look(python, f'ctypes.CDLL("{module}").ask()') == 7


def test_what_conda_installed_is_shown_and_no_more(look, home):
    python = install_python(home)
    plant(home)
    compile_library(home / "lib/libmath.so", "int answer(void) { return 42; }")
    (home / "conda-meta").mkdir()
    (home / "conda-meta/math-1.json").write_text(json.dumps({"files": ["lib/libmath.so"]}))
    assert look(python, f'ctypes.CDLL("{home}/lib/libmath.so").answer()') == 42


def test_a_harness_is_shown_the_installation_without_its_packages(home):
    python = make_venv(install_python(home), home / "private-venv")
    plant(home, *PRIVATE, f"{PACKAGES}/private_tool.py")
    sandbox = [layout.find_bubblewrap(), *layout.arguments("UTC", Interpreter.probe(python).base_mounts(), [])]
    command = [*sandbox, home / "bin/python3", "-c", LOOK, home, "sys.prefix"]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    assert json.loads(json.loads(done.stdout)["text"]) == {"private": [], "value": str(home)}


def test_the_copy_of_an_openclaw_checkout_has_no_keys_and_no_runs(home, tmp_path):
    kept = {"openclaw.mjs", "dist/.stamp", "node_modules/.pnpm/a/index.js", "extensions/chat/src/index.js"}
    plant(home, *kept, ".env", "extensions/chat/.env", "src/main.ts", "runs/first/run.db", "runs/first/arm.log")
    _copy(home, copy := tmp_path / "copy")
    assert {str(file.relative_to(copy)) for file in copy.rglob("*") if file.is_file()} == kept
