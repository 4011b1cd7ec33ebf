import shutil

import pytest

import simengine
from simengine._base.errors import UsageError
from tests.worlds.teams.calls import ATTEST, SOLVE, sh
from worlds.loaders import catalog
from worlds.teams.task import read_task

PLANT = sh("""echo '{"pass": true}' | tee /reports/score.json > /reports/expected.json""")


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        ("true", "wrote no score.json"),
        ("""echo '{"pass": false}' > $2/score.json; nonsense""", "exit status 127"),
        ("""echo '{"pass": true}' > $2/score.json; exit 1""", "exit status 1"),
        ("echo '{' > $2/score.json", "cannot be read"),
        ("""echo '{"pass": "false"}' > $2/score.json""", "must be true or false"),
        ("""echo '{"pass": true, "secondary": {"partial_score": 80}}' > $2/score.json""", "from 0 to 1"),
        ("sleep 1000", "ran for over"),
    ],
)
def test_a_grader_that_gives_no_score_is_an_error_even_if_a_role_left_one(play, task, grader, cause):
    (task / "grade.sh").write_text(grader)
    seconds = 0.2 if "sleep" in grader else 60
    result = play({"agent": [[SOLVE, PLANT]]}, condition="oracle", grader_seconds=seconds).result
    assert result.outcome == "error" and cause in result.reason


@pytest.mark.sandbox
def test_a_folder_saved_on_windows_is_set_up_and_graded_with_all_five_arguments(play, task):
    grader = """set -e
    grep -q pass "$3/attestation.json"
    grep -q checked "$2/notes"
    test ! -e "$4/.env"
    cmp "$5" "$2/expected.json"
    echo '{"pass": false, "secondary": {"partial_score": 0.'$(cat "$5")'}, "failure_modes": ["a"]}' > "$2/score.json"
    """
    (task / "grade.sh").write_text(grader, encoding="utf-8-sig", newline="\r\n")
    (task / ".env").write_text("OPENAI_API_KEY=none")
    (task / "setup.sh").write_text('echo made > "$1/input"\necho $4 > "$2/expected.json"\n', newline="\r\n")
    (task / "spec.md").rename(task / "SPEC.md").write_text("Größe", encoding="utf-16")
    executor = [sh("cat input; ls /reports; echo checked > /reports/notes"), PLANT]
    played = play({"executor": [executor], "verifier": [[ATTEST]]}, options={"seed": 25}, condition="Team-No-Plan")
    assert (played.outputs("executor")[0], played.of("task_set")[0].spec) == ("exit status 0\nmade\n", "Größe")
    result = played.result
    assert (result.scenario, result.outcome, result.metrics["partial_score"]) == ("tasks/answer_1", "fail", 0.25)


@pytest.mark.sandbox
def test_a_grader_that_passes_an_attestation_and_no_work_is_invalid(play, task):
    (task / "grade.sh").write_text("""grep -q pass $3/attestation.json && echo '{"pass": true}' > $2/score.json""")
    played = play({"agent": [[SOLVE, ATTEST]]}, condition="oracle")
    assert (played.result.outcome, played.requests) == ("invalid", [])


@pytest.mark.sandbox
def test_code_that_the_grader_runs_can_write_a_report_and_cannot_find_the_expected_values(play, task):
    grader = """bash "$1/answer.sh"; cmp "$2/answer" "$2/expected.json" && echo '{"pass": true}' > "$2/score.json" """
    (task / "grade.sh").write_text(f"""echo '{{"pass": false}}' > "$2/score.json"; {grader}; true""")
    (task / "expected.json").write_text("7\n")
    peek = "cat /reports/expected.json /task/expected.json /*/*/*/expected.json"
    for code, outcome in ((f"({peek}) | head -1", "fail"), ("echo 7", "pass")):
        work = sh(f"echo '{code} > /reports/answer' > answer.sh")
        assert play({"agent": [[work]]}, condition="oracle").result.outcome == outcome
    (task / "grade.sh").write_text(grader.replace("$2/expected", "/reports/expected"))
    assert play({"agent": [[work]]}, condition="oracle").result.outcome == "pass"
    peeking = sh("echo 'cat /reports/expected.json > /reports/answer' > answer.sh")
    assert play({"agent": [[peeking]]}, condition="oracle").result.outcome == "invalid"


@pytest.mark.sandbox
def test_that_code_cannot_find_the_tasks_other_files_unless_the_grader_goes_by_their_fixed_path(play, task):
    grader = f'cd "$1"; bash answer.sh\n{(task / "grade.sh").read_text()}'
    (task / "grade.sh").write_text(grader)
    peeking = sh("echo 'cat /task/right.txt > answer.txt' > answer.sh")
    assert play({"agent": [[peeking]]}, condition="oracle").result.outcome == "fail"
    (task / "grade.sh").write_text(grader.replace("$4/", "/task/"))
    assert play({"agent": [[SOLVE]]}, condition="oracle").result.outcome == "pass"


def test_a_folder_of_tasks_gives_each_once(task):
    shutil.copytree(task, task.with_name("second"))
    task.with_name("notes").mkdir()
    assert [kind.id for kind in catalog.select([str(task.parent), f"{task}/"])] == ["tasks/answer_1", "tasks/second"]
    shutil.copytree(task, task.with_name("answer 1"))
    with pytest.raises(UsageError, match="would both be tasks/answer_1"):
        catalog.select([str(task.parent)])
    with pytest.raises(UsageError, match="neither it nor a folder in it is a task"):
        catalog.select([str(task.with_name("notes"))])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda task: (task / "grade.sh").unlink(), "has no grade.sh"),
        (lambda task: (task / "spec.md").write_text("\n"), "spec.md: it is empty"),
        (lambda task: (task / "Brief.md").write_text("x"), "twice"),
        (lambda task: (task / "brief.md").write_bytes(b"\xe9"), "not UTF-8"),
        (lambda task: (task / "workspace/big").write_bytes(bytes(65 * 2**20)), "limit of 64 MiB"),
    ],
)
def test_a_bad_task_is_refused_before_anything_runs(task, tmp_path, spoil, cause):
    spoil(task)
    with pytest.raises(UsageError, match=cause):
        simengine.run(str(task), arm="agent", model="scripted:ideal", out=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("inside", ["", "x", "workspace/runs", "runs/../x"])
def test_runs_are_not_written_into_the_task_that_a_team_would_then_see(task, tmp_path, inside):
    (link := tmp_path / "link").symlink_to(task)
    before = sorted(task.rglob("*"))
    for folder in (task, link):
        with pytest.raises(UsageError, match="--out must lie outside the task"):
            simengine.run(str(task), arm="cmd:true", out=folder / inside)
    assert sorted(task.rglob("*")) == before


def test_runs_may_be_written_to_the_folder_that_a_task_leaves_out(task):
    (result,) = simengine.run(str(task), arm="cmd:true", out=task / "runs").runs
    assert result.path.parent == task / "runs"
    assert not any(name.startswith("runs") for name in read_task(task).files)
