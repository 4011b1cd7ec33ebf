"""Results are pooled or reused only if all that decides a verdict is the same."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simengine
from simengine._base.packages import PACKAGES
from simengine._run.revisions.code import needed_by
from simengine._run.revisions.contents import content_hash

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


@pytest.mark.parametrize(
    "code",
    [
        "os.path.join(os.path.dirname(__file__), '..', 'truth', 't.json')",
        "Path(__file__).parent.parent / 'truth' / 't.json'",
        "FOLDER = ROOT.joinpath('truth'); open(f'{FOLDER}/t.json')",
        "open(ROOT + '/truth/t.json')",
    ],
)
def test_a_data_file_counts_however_its_path_is_put_together(tmp_path, code):
    for name, text in {"code/own.py": code, "truth/t.json": "1", "truth/other.json": "2"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [path.name for path in needed_by([tmp_path / "code/own.py"])] == ["own.py", "t.json"]


@pytest.mark.parametrize("name", ["site-packages/by_hand.py", "own/sweep.json", "own/manifest.json", "own/run.db"])
def test_no_name_hides_a_file_from_a_folders_hash(tmp_path, name):
    for each in ("site-packages/by_hand.py", "own/sweep.json", "own/manifest.json", "own/run.db"):
        (tmp_path / each).parent.mkdir(exist_ok=True)
        (tmp_path / each).write_text('{"format": 1}')
    before = content_hash(tmp_path)
    (tmp_path / name).write_text('{"format": 2}')
    assert content_hash(tmp_path) != before


def test_an_installed_file_hashes_by_its_content_whether_or_not_it_was_touched(tmp_path):
    (notes := tmp_path / "site-packages/tool-1.dist-info").mkdir(parents=True)
    (module := notes.with_name("tool.py")).write_text("a = 1")
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"a = 1").digest()).decode().rstrip("=")
    (record := notes / "RECORD").write_text(f"tool.py,sha256={digest},5\n")
    os.utime(record, (module.stat().st_ctime + 1,) * 2)
    installed = content_hash(tmp_path)
    os.utime(record, (0, 0))
    assert content_hash(tmp_path) == installed
    module.write_text("a = 2")
    assert content_hash(tmp_path) != installed


def test_results_inside_a_folder_do_not_change_its_hash(tmp_path):
    before = content_hash(tmp_path)
    simengine.sweep(REPORT, weeks=1, out=tmp_path / "swept")
    simengine.run(REPORT, weeks=1, out=tmp_path / "runs")
    assert content_hash(tmp_path) == before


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
