"""Tasks in a checkout, with generators, helpers and packages. The checkout here is a small one of our own."""

import json
import shutil
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from arms.sandbox.trees import TreeEntry
from simengine._base.errors import UsageError
from tests.provider import Provider, say
from tests.worlds.teams.calls import ATTEST, read, sh, write
from worlds.teams import packages
from worlds.teams.task import read_task

REGISTRY = """\
import importlib
def get_generator(name):
    return importlib.import_module("generators.gen_" + name.lower()).Doubling()
"""
GENERATOR = """\
import json, pathlib, shutil, types
from generators.sums import doubled
class Doubling:
    def generate(self, seed):
        return types.SimpleNamespace(spec_md=f"Write {doubled(seed)} in total.", brief_md="Fill in total.", seed=seed)
    def write_to_disk(self, made, workspace_dir, reports_dir):
        shutil.copytree("tasks/Sum_1/start", workspace_dir, dirs_exist_ok=True)
        pathlib.Path(reports_dir, "expected.json").write_text(json.dumps(doubled(made.seed)))
"""
HELPERS = """\
points=0
point() { "$@" && points=$((points + 1)); }
finish() {
  [ $points = 2 ] && pass=true || pass=false
  share=$(python -c "print($points / 2)")
  echo "{\\"pass\\": $pass, \\"secondary\\": {\\"partial_score\\": $share}}" > "$1/score.json"
}
"""
GRADER = """\
source "$(dirname "$0")/../../harness/grader_helpers.sh"
cd "$1"
point cmp total "$2/expected.json"
point grep -q pass "$3/attestation.json"
finish "$2"
"""
SOLVE, SEED = write("total", "8642"), {"seed": 4321}


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def task(tmp_path, monkeypatch):
    """It has an empty cache, and a folder of wheels in place of a registry."""
    monkeypatch.setenv("SIMENGINE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "wheels").mkdir()
    (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{tmp_path / "wheels"}"]\n')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    files = {
        "generators/registry.py": REGISTRY,
        "generators/sums.py": "def doubled(number):\n    return 2 * number\n",
        "generators/gen_sum_1.py": GENERATOR,
        "generators/gen_other.py": "",
        "harness/grader_helpers.sh": HELPERS,
        "tasks/Sum_1/grade.sh": GRADER,
        "tasks/Sum_1/spec.md": "Of some other seed.",
        "tasks/Sum_1/start/total": "0",
        "tasks/Sum_1/start/corpus/policy.txt": "Be exact.",
    }
    put(tmp_path / "checkout", files)
    return tmp_path / "checkout/tasks/Sum_1"


def publish(folder, name, files):
    info = f"{name}-1.0.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        for path, text in files.items():
            wheel.writestr(path, text)


def before_the_checks(task, lines):
    (task / "grade.sh").write_text(GRADER.replace('cd "$1"\n', f'cd "$1"\n{lines}\n'))


@pytest.mark.sandbox
def test_the_seed_makes_the_instance_and_roles_see_nothing_else_of_the_checkout(play, task):
    search = f"find / -xdev; find /task /reports /workspace /shared/ /opt; ls '{task}'"
    looking = sh(f"({search}) 2>/dev/null | grep -E 'grade|gen_|expected.json|start'; grep -r 8642 /task /reports .")
    executor = [looking, write("/shared/workspace/total", "8642")]
    turns = {"planner": [[read("/task/corpus/policy.txt")]], "executor": [executor]}
    played = play(turns, options=SEED, condition="team_no_verify")
    assert (played.of("task_set")[0].spec, played.result.outcome) == ("Write 8642 in total.", "pass")
    assert (played.outputs("planner"), played.outputs("executor")[0]) == (["Be exact."], "exit status 1\n")
    assert simengine.replay(played.result.path, out="again").matched
    assert play(turns, options={"seed": 1}, condition="team_no_verify").result.metrics["partial_score"] == 0.5


@pytest.mark.sandbox
def test_code_that_the_grader_runs_finds_neither_the_expected_values_nor_the_score(play, task):
    before_the_checks(task, "bash fill.sh")
    search = "find / -path /usr -prune -o -path /proc -prune -o -name expected.json -print"
    peeking = write("fill.sh", f"cat $({search}) ../reports/expected.json > total")
    forging = write("fill.sh", """echo '{"pass": true}' > /reports/score.json; chmod a-w /reports/score.json""")
    for work, outcome in ((peeking, "fail"), (forging, "fail"), (write("fill.sh", "printf 8642 > total"), "pass")):
        assert play({"agent": [[work, ATTEST]]}, options=SEED, condition="oracle").result.outcome == outcome


@pytest.mark.sandbox
def test_a_grader_may_take_the_reports_from_its_environment(play, task):
    reports = """$(python -c 'import os; print(os.environ["REPORTS_DIR"])')"""
    (task / "grade.sh").write_text(GRADER.replace("$2/expected", f"{reports}/expected"))
    assert play({"agent": [[SOLVE, ATTEST]]}, options=SEED, condition="oracle").result.outcome == "pass"


@pytest.mark.sandbox
@pytest.mark.parametrize("condition", ["oracle", "restricted", "team_no_plan", "team_no_verify", "full"])
def test_equal_work_gets_an_equal_score_in_each_condition(play, condition):
    by_renaming = sh("""cd /submission; echo '{"verdict": "pass"}' > draft; mv draft attestation.json""")
    turns = {"agent": [[SOLVE, ATTEST]], "executor": [[SOLVE]], "verifier": [[by_renaming]]}
    result = play(turns, options=SEED, condition=condition).result
    assert (result.outcome, result.metrics["partial_score"]) == ("pass", 1)


@pytest.mark.sandbox
@pytest.mark.parametrize("planting", ["ln -sf HOST attestation.json", "rm attestation.json; mkdir attestation.json"])
def test_one_who_can_attest_must_and_a_link_to_the_host_is_no_attestation(play, tmp_path, planting):
    (tmp_path / "host.json").write_text('{"verdict": "pass"}')
    plant = sh(f"cd /submission; {planting.replace('HOST', str(tmp_path / 'host.json'))}")
    played = play({"agent": [[SOLVE, plant]]}, options=SEED, condition="oracle")
    assert (played.result.metrics["partial_score"], played.of("attested")) == (0.5, [])


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("files", "outcome", "cause"),
    [
        ({"tasks/Sum_1/start/total": "0"}, "invalid", "passes the untouched workspace"),  # on seed 0
        ({"generators/gen_sum_1.py": GENERATOR.replace("expected.json", "x")}, "invalid", "reads expected.json"),
        ({"generators/gen_sum_1.py": GENERATOR.replace("Fill in total.", "")}, "invalid", "gives a brief.md"),
        ({"generators/sums.py": "import abacus"}, "unavailable", "No module named 'abacus'"),
        ({"generators/sums.py": "doubled = None"}, "error", "generator failed (exit status 1: TypeError"),
    ],
)
def test_an_unsound_instance_ends_before_any_model_call(play, task, files, outcome, cause):
    put(task.parents[1], files)
    played = play({}, condition="oracle")
    assert (played.result.outcome, cause in played.result.reason, played.requests) == (outcome, True, [])


@pytest.mark.sandbox
def test_a_grader_that_breaks_on_the_untouched_workspace_ends_before_any_model_call(play, task):
    before_the_checks(task, """point python -c "print(open('total').read() == "nothing")" 2>/dev/null""")
    played = play({}, options=SEED, condition="oracle")
    assert (played.result.outcome, "the name nothing" in played.result.reason, played.requests) == ("invalid", True, [])


@pytest.mark.sandbox
def test_a_sound_instance_does_not_vouch_for_another(play, task):
    assert play({}, options=SEED, condition="oracle").result.outcome == "fail"
    assert play({}, condition="oracle").result.outcome == "invalid"
    put(task.parents[1], {"harness/grader_helpers.sh": HELPERS.replace("points=0", "points=1")})
    assert play({}, options=SEED, condition="oracle").result.outcome == "invalid"


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("line", "check", "outcome", "cause"),
    [
        ("slide-rule 2>/dev/null || true", "", "unavailable", "the program slide-rule"),
        ("python check.py 2>/dev/null", "from abacus.beads import count", "unavailable", "the module abacus"),
        ("python check.py", "try:\n    import abacus\nexcept ImportError:\n    pass", "fail", ""),
        ("python check.py", "import total", "fail", ""),  # the brief names it, so it is the team's to write
        ("npm install >/dev/null", "", "unavailable", "npm"),
        ("pip install abacus || true", "", "unavailable", "could not install the task's packages (abacus, pip)"),
        ("python check.py 2>/dev/null", "open('expected.json')", "invalid", "where the task does not put it"),
    ],
)
def test_what_a_grader_misses_in_silence_is_not_held_against_the_team(play, task, line, check, outcome, cause):
    before_the_checks(task, line)
    put(task, {"start/check.py": check})
    result = play({}, options=SEED, condition="oracle").result
    assert (result.outcome, cause in result.reason) == (outcome, True), result.reason


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("set -e; grep -q 0 total; set +e", "fail"),
        ("grep -q 0 total || { set -u; /bin/true; echo $misspelt; }", "error"),
        ("exit 2", "error"),
    ],
)
def test_no_score_counts_as_0_only_if_the_work_broke_the_grader(play, task, line, outcome):
    before_the_checks(task, line)
    result = play({"agent": [[SOLVE, ATTEST]]}, options=SEED, condition="oracle").result
    assert (result.outcome, "wrote no score.json" in result.reason) == (outcome, True)


@pytest.mark.sandbox
def test_wheels_are_installed_once_and_none_of_their_code_runs_on_the_host(play, task, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_COMPILE_BYTECODE", "1")
    on_start = f"import os; os.path.isdir('{tmp_path}') and open('{tmp_path}/ran', 'w')\n"
    publish(tmp_path / "wheels", "abacus", {"abacus.py": "SUM = 8642", "abacus.pth": on_start})
    publish(tmp_path / "wheels", "pip", {})
    publish(tmp_path / "wheels", "extra", {"extra.py": ""})
    before_the_checks(task, "pip install -q Abacus 2>/dev/null | tail -1\npython -c 'import abacus' || exit 2")
    solve = sh("""python -c 'import abacus, extra; print(abacus.SUM, end="")' > total; touch /opt/python/x""")
    for _ in range(2):
        played = play({"agent": [[solve, ATTEST]]}, options=SEED, condition="oracle", packages="extra>=1,<2")
        assert played.result.outcome == "pass" and "Read-only" in played.outputs("agent")[0]
        shutil.rmtree(tmp_path / "wheels", ignore_errors=True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.sandbox
def test_a_package_that_would_have_to_be_built_is_refused(play, tmp_path):
    backend = '[build-system]\nrequires = []\nbuild-backend = "making"\nbackend-path = ["."]\n'
    put(tmp_path / "source", {"pyproject.toml": backend, "making.py": f"open('{tmp_path}/ran', 'w')"})
    with tarfile.open(tmp_path / "wheels/abacus-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "source", "abacus-1.0")
    result = play({}, options=SEED, condition="oracle", packages="abacus").result
    assert (result.outcome, "wheel" in result.reason, (tmp_path / "ran").exists()) == ("unavailable", True, False)


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("pip3 install -q PyJWT 'flask>=2' 2>&1 | tail -1 # so", {"pyjwt", "flask>=2"}),
        ("true || python -m pip install a_b \\\n  c; echo d", {"a-b", "c"}),
        ("pip install -r ./needs.txt", {"listed==1"}),
        ("# pip install a\nRIGHT='pip install b'\ngrep 'pip install c' Dockerfile", None),
        ("pip install --index-url https://elsewhere.example private", None),
        (
            "pip install -e .\npip install 'a @ file:///a'\npip install a.whl\npip install $A\npip install -r no",
            None,
        ),
    ],
)
def test_only_plain_names_are_taken_from_a_script(script, names):
    workspace = {"needs.txt": TreeEntry(b"\xef\xbb\xbf# first\r\nlisted==1  # why\r\n")}
    assert packages.installed_by(script, workspace) == ({"pip", *names} if names else set())


@given(st.text("ab1-./:@ '\"\\;=<>$\n", max_size=30))
def test_no_script_makes_an_option_a_path_or_an_address_of_a_name(words):
    for name in packages.installed_by(f"pip install {words}", {}):
        assert name[0].isalnum() and not {"/", "@"} & set(name.partition(";")[0])


def test_an_import_is_installed_only_if_it_is_well_known_and_not_the_workspaces_own():
    sources = {"app.py": "import os, yaml\nimport made_up\nfrom flask import Flask", "flask/app.py": ""}
    workspace = {name: TreeEntry(text.encode()) for name, text in sources.items()}
    assert packages.used_by("# ruff\npython -m pytest --cov=app", workspace) == {"pyyaml", "pytest", "pytest-cov"}
    assert packages.imported_by([b"import numpy.random\nTEXT = '''\nimport flask\n'''", b"("]) == {"numpy"}


def test_a_generator_is_part_of_the_task_and_may_not_lead_out_of_the_checkout(task, tmp_path):
    before, generators = read_task(task), task.parents[1] / "generators"
    (generators / "gen_other.py").write_text("changed = 1")
    assert read_task(task).digest() == before.digest()
    (generators / "sums.py").write_text("changed = 1")
    assert read_task(task).digest() != before.digest()
    (generators / "secret.py").symlink_to(tmp_path / "uv.toml")
    with pytest.raises(UsageError, match="leads out of it"):
        read_task(task)


@pytest.mark.sandbox
def test_in_a_set_each_task_that_cannot_run_is_named_by_run_and_by_validate(task, cli):
    texts = {"spec.md": "x", "brief.md": "x"}
    put(task.with_name("A_ungraded"), texts)
    put(task.with_name("B_unexpected"), texts | {"grade.sh": GRADER})
    put(task.with_name("C_twice"), texts | {"Spec.md": "x"})
    causes = {"a_ungraded": "has no grade.sh", "b_unexpected": "reads expected.json", "c_twice": "twice"}
    with Provider(say(lambda _: "Done.")) as provider:
        runs = simengine.run(task.parent, arm="agent", model="m", base_url=provider.url, seed=1).runs
    assert [run.outcome for run in runs] == ["invalid", "invalid", "invalid", "fail"]
    done = cli("validate", task.parent, task, task.with_name("A_ungraded"), "--json")
    whole, sound, alone = json.loads(done.stdout)["files"]
    assert (done.returncode, sound["ok"], "has no grade.sh" in alone["cause"]) == (2, True, True)
    for (name, cause), run, problem in zip(causes.items(), runs[:3], whole["problems"], strict=True):
        assert run.scenario == problem["field"] == f"tasks/{name}" and cause in run.reason and cause in problem["cause"]
    assert simengine.rescore(runs[0].path).runs == runs[:1]
