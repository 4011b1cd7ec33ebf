"""The revision of a `cmd:` arm follows its program and its packages, wherever they lie."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.sandbox


def install(venv, digest):
    """As pip would leave a package and its script, whose first line names the environment."""
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "tool.py").write_text(f"value = {digest!r}")
    (venv / "bin/tool").write_text(f"#!{venv}/bin/python\n")
    (packages / "tool-1.dist-info").mkdir(exist_ok=True)
    record = f"tool.py,sha256={digest},1\n../../../bin/tool,sha256={venv.name},1\n"
    (packages / "tool-1.dist-info/RECORD").write_text(record)


def test_a_changed_package_or_script_changes_it_and_the_environments_place_does_not(report, tmp_path):
    def revision(venv):
        result = report(arm=f"cmd:{venv}/bin/python {bot}", weeks=1)
        return json.loads((result.path / "manifest.json").read_text())["hashes"]["arm"]

    (bot := tmp_path / "bot.py").write_text("import sys, tool; sys.stdin.read()")
    here, there = tmp_path / "here", tmp_path / "there"
    for venv in (here, there):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        install(venv, "old")
    first = revision(here)
    assert revision(there) == first
    install(here, "new")
    assert revision(here) != first
    bot.write_text("import sys; sys.stdin.read()")
    assert revision(there) != first
