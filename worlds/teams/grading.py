"""Runs a task's own scripts, each in a sandbox that no role shares, on copies that no role can reach."""

import json

from arms.sandbox import Mount, trees
from arms.sandbox.shell import Shell, ShellResult
from arms.sandbox.trees import Tree, TreeEntry
from arms.teams.files import PLACES, WORKSPACE, TeamFiles, work_in
from simengine._base.errors import RunError
from simengine._base.team_events import TaskGraded
from simengine._base.text import with_valid_text
from worlds.teams.task import EXPECTED, GRADER, SETUP, TRIAL, Task

_REPORTS, _SUBMISSION, _TASK = PLACES["reports"], "/submission", "/task"
_SCORE, _TRIAL_OUTPUT = "score.json", "trial.txt"


async def set_up(task: Task, shell: Shell, seed: int) -> tuple[Task, Tree]:
    """The task once its `setup.sh` has run, and the reports that the roles begin with."""
    if SETUP not in task.files:
        return task, {}
    folders = {WORKSPACE: task.under("workspace"), _REPORTS: {}, _TASK: task.files}
    ran, left = await _run(
        shell, [f"{_TASK}/{SETUP}", WORKSPACE, _REPORTS, "run", str(seed)], folders, WORKSPACE, _REPORTS
    )
    if ran.status != 0:
        raise RunError(f"the task's {SETUP} failed ({_ending(ran)})")
    files = {name: entry for name, entry in task.files.items() if not name.startswith("workspace/")}
    files |= {f"workspace/{name}": entry for name, entry in left[WORKSPACE].items()}
    if expected := left[_REPORTS].pop(EXPECTED, None):
        files[EXPECTED] = expected
    return Task(files), left[_REPORTS]


async def grade(task: Task, site: TeamFiles, trial_shell: Shell, shell: Shell) -> TaskGraded:
    # A link could point a grader at its own answers, and bytecode could stand in for the source.
    workspace = trees.self_contained(trees.without(site.read("workspace"), "__pycache__"), WORKSPACE)
    reports = trees.without(trees.self_contained(site.read("reports"), _REPORTS), _SCORE, _TRIAL_OUTPUT, EXPECTED)
    files = trees.differences(work_in(task.under("workspace")), work_in(site.read("workspace")))
    if TRIAL in task.files:
        ran, _ = await _run(
            trial_shell, [f"/{TRIAL}", WORKSPACE], {WORKSPACE: workspace, "/trial": task.under("trial")}
        )
        reports[_TRIAL_OUTPUT] = TreeEntry(ran.output)
    words = [f"{_TASK}/{GRADER}", WORKSPACE, _REPORTS, _SUBMISSION, _TASK]
    if EXPECTED in task.files:
        reports[EXPECTED] = task.files[EXPECTED]
        words.append(f"{_TASK}/{EXPECTED}")
    submission = {"attestation.json": TreeEntry(site.attestation)} if site.attestation else {}
    folders = {WORKSPACE: workspace, _REPORTS: reports, _SUBMISSION: submission, _TASK: task.files}
    ran, left = await _run(shell, words, folders, _REPORTS)
    failed = TaskGraded(files=files, error=f"the grader failed ({_ending(ran)})")
    if ran.status not in (0, 1):
        return failed
    if _SCORE not in left[_REPORTS]:
        return TaskGraded(files=files, error=f"the grader wrote no {_SCORE} ({_ending(ran)})")
    try:
        graded = _read_score(left[_REPORTS][_SCORE].content, files)
    except (ValueError, RecursionError) as error:
        return TaskGraded(files=files, error=f"the grader's {_SCORE} cannot be read: {error}")
    return failed if ran.status and graded.passed else graded  # many a grader exits with 1 to say that the work fails


async def _run(
    shell: Shell, words: list[str], folders: dict[str, Tree], *wanted: str
) -> tuple[ShellResult, dict[str, dict[str, TreeEntry]]]:
    """Runs a script on copies of the folders, and gives what it left in those that are wanted."""
    with trees.scratch_folder() as scratch:
        copies = {place: trees.write_tree(scratch / place.lstrip("/"), tree) for place, tree in folders.items()}
        mounts = [Mount(copy, place, place in (WORKSPACE, _REPORTS, _SUBMISSION)) for place, copy in copies.items()]
        ran = await shell.run('exec bash "$@"', *words, mounts=mounts)
        try:
            return ran, {place: trees.read_tree(copies[place], unlock=True) for place in wanted}
        except trees.TreeTooLarge as limits:
            raise RunError(f"{words[0].rpartition('/')[2]} wrote past the limit of {limits}") from None


def _read_score(content: bytes, files: tuple[str, ...]) -> TaskGraded:
    score = with_valid_text(json.loads(content))
    if not isinstance(score, dict) or not isinstance(passed := score.get("pass"), bool):
        raise ValueError("`pass` must be true or false")
    secondary, modes = score.get("secondary"), score.get("failure_modes")
    partial = secondary.get("partial_score", int(passed)) if isinstance(secondary, dict) else int(passed)
    if type(partial) not in (int, float) or not 0 <= partial <= 1:
        raise ValueError("`secondary.partial_score` must be a number from 0 to 1")
    failures = [str(mode)[:200] for mode in modes[:50]] if isinstance(modes, list) else []
    return TaskGraded(files=files, passed=passed, partial_score=partial, failures=tuple(failures))


def _ending(ran: ShellResult) -> str:
    last = ran.text.strip().rpartition("\n")[2][-200:]
    return f"{ran.ending}: {last}" if last else ran.ending
