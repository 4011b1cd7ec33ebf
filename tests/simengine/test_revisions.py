"""Results are pooled or reused only if all that decides a verdict is the same."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simengine
from simengine._base.packages import PACKAGES

ROOT = Path(__file__).parents[2]
REPORT = "standing/recurring_report"
OWN = {
    "leaf.py": "from base import Base\nclass Leaf(Base):\n    id = 'own/leaf'\n",
    "base.py": """
from pathlib import Path
from simengine import parts

class Base(parts.Talk):
    summary = "Nothing is asked."
    plans = {"ideal": lambda view: parts.plans.Say("Hello.")}

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.cast = parts.cast_of(parts.draw_people(terms.seed, ["owner"], terms.zone.key))

    async def play(self, world): ...

    def judge(self, observed):
        import helper
        return observed.verdict([parts.equal("it", helper.TRUTH, (Path(__file__).parent / "truth.txt").read_text())])
""",
    "helper.py": "TRUTH = '1'\n",
    "truth.txt": "1",
    "unrelated.py": "",
    "own_arm.py": """
import os
from arms.harnesses.reference import ReferenceArm
import dialect

class Own(ReferenceArm):
    def settings(self):
        return {"temperature": os.environ.get("TEMPERATURE")}
""",
    "dialect.py": "",
}


def hashes(done, folder):
    (run,) = json.loads(done.stdout)["runs"]
    return json.loads((folder / run["path"] / "manifest.json").read_text())["hashes"]


def changed(before, after):
    return [name for name in before if before[name] != after[name]]


def edit(path):
    path.write_text(path.read_text() + "\n# edited\n")


@pytest.mark.slow
def test_a_revision_covers_all_of_the_users_code_and_data(cli, tmp_path):
    for name, text in OWN.items():
        (tmp_path / name).write_text(text)

    def revision(**env):
        arguments = "run", "leaf.py:Leaf", "--arm", "own_arm.py:Own", "--model", "scripted:ideal", "--json"
        return hashes(cli(*arguments, env=env), tmp_path)

    last = revision()
    edits = {"base.py": ["scenario"], "helper.py": ["scenario"], "truth.txt": ["scenario"], "dialect.py": ["arm"]}
    for name, expected in (edits | {"unrelated.py": []}).items():
        edit(tmp_path / name)
        before, last = last, revision()
        assert changed(before, last) == expected, name
    assert changed(last, revision(TEMPERATURE="1")) == ["arm"]


@pytest.fixture
def engine(tmp_path):
    """A copy of simengine that a test may edit, and the command that runs it."""
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name)
    return lambda *arguments: subprocess.run(
        [sys.executable, "-m", "simengine", *arguments], cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.slow
def test_a_revision_covers_the_scorers_and_the_dialects(engine, tmp_path):
    def revision():
        return hashes(engine("run", REPORT, "--weeks", "1", "--json"), tmp_path)

    last = revision()
    for pattern, expected in {"scorers/verdict.py": ["scenario"], "arms/**/dialect.py": ["arm"]}.items():
        edit(min(tmp_path.glob(pattern)))
        before, last = last, revision()
        assert changed(before, last) == expected, pattern


@pytest.mark.slow
def test_a_sweep_reuses_results_until_simengine_changes(engine, tmp_path):
    arguments = "sweep", REPORT, "--weeks", "1", "--out", "out", "--seeds"
    assert "Reused" not in engine(*arguments, "2").stdout
    assert "Reused 2 of 3 results" in engine(*arguments, "3").stdout
    edit(tmp_path / "scorers/verdict.py")
    again = engine(*arguments, "3", "--json")
    assert (json.loads(again.stdout)["reused"], again.returncode) == (0, 0)
    assert len(list(tmp_path.glob("out/units/*/.superseded/*/run.db"))) == 3


@pytest.mark.sandbox
def test_an_edit_under_a_mount_is_never_answered_with_the_old_result(tmp_path, bot):
    (library := tmp_path / "library").mkdir()
    shutil.copy(ROOT / "examples/bot.py", library / "weekly.py")
    arm = bot(f"sys.path.insert(0, {str(library)!r}); import weekly")
    settings = {"arms": [arm], "mount": [library], "weeks": 1, "out": tmp_path / "out"}
    assert simengine.sweep(REPORT, **settings).exit_status == 0
    (library / "weekly.py").write_text("import time; time.sleep(10**7)")
    with pytest.raises(simengine.UsageError, match="the hash of the folder library"):
        simengine.sweep(REPORT, **settings)
