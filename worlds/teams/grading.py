"""Runs a task's own scripts, each in a sandbox that no role shares, on copies that no role can reach."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from arms.sandbox import Mount, trees
from arms.sandbox.shell import Shell, ShellResult
from arms.sandbox.trees import Tree, TreeEntry
from arms.teams.files import REPORTS, SUBMISSION, WORKSPACE
from simengine._base.errors import RunError
from simengine._base.team_events import TaskGraded
from simengine._base.text import with_valid_text
from worlds.teams.task import EXPECTED, GRADER, TRIAL, Task

_SCORE, _TRIAL_OUTPUT = "score.json", "trial.txt"


class Work(NamedTuple):
    workspace: Tree
    reports: Tree
    submission: Tree


async def grade(task: Task, work: Work, shell: Shell, seconds: float, files: tuple[str, ...] = ()) -> TaskGraded:
    """The grader has `seconds`, and the trial as long as any command. `files` are those that the team changed."""
    # A link could point a grader at its own answers, and bytecode could stand in for the source.
    workspace = trees.self_contained(trees.without(work.workspace, "__pycache__"), WORKSPACE)
    reports = trees.without(trees.self_contained(work.reports, REPORTS), _SCORE, _TRIAL_OUTPUT, EXPECTED)
    if TRIAL in task.files:
        tried = {WORKSPACE: workspace, "/trial": task.under("trial")}
        ran, _ = await run_on_copies(shell, TRIAL, ["bash", f"/{TRIAL}", WORKSPACE], tried)
        reports[_TRIAL_OUTPUT] = TreeEntry(ran.output)
    words = ["bash", f"{task.place}/{GRADER}", WORKSPACE, REPORTS, SUBMISSION, task.place]
    if EXPECTED in task.files:
        reports[EXPECTED] = task.files[EXPECTED]
        words.append(f"{task.place}/{EXPECTED}")
    submission = trees.self_contained(work.submission, SUBMISSION)
    folders = {WORKSPACE: workspace, REPORTS: reports, SUBMISSION: submission, **task.as_mounted()}
    ran, left = await run_on_copies(replace(shell, seconds=seconds), GRADER, words, folders, REPORTS)
    failed = TaskGraded(files=files, error=f"the grader failed ({ending_of(ran)})")
    heeds_status = not task.checkout  # TeamBench takes whatever score was written
    if heeds_status and ran.status not in (0, 1):
        return failed
    if _SCORE not in left[REPORTS]:
        return TaskGraded(files=files, error=f"the grader wrote no {_SCORE} ({ending_of(ran)})")
    try:
        graded = _read_score(left[REPORTS][_SCORE].content, files)
    except (ValueError, RecursionError) as error:
        return TaskGraded(files=files, error=f"the grader's {_SCORE} cannot be read: {error}")
    # Many a grader exits with 1 to say that the work fails.
    return failed if heeds_status and ran.status and graded.passed else graded


async def run_on_copies(
    shell: Shell, what: str, words: list[str], folders: Mapping[str, Tree], *wanted: str
) -> tuple[ShellResult, dict[str, dict[str, TreeEntry]]]:
    """Runs a command on copies of the folders, and gives what it left in those that are wanted."""
    with trees.scratch_folder() as scratch:
        copies = {place: trees.write_tree(scratch / place.lstrip("/"), tree) for place, tree in folders.items()}
        mounts = [Mount(copy, place, place in (WORKSPACE, REPORTS, SUBMISSION)) for place, copy in copies.items()]
        ran = await shell.run('exec "$@"', *words, mounts=mounts)
        try:
            return ran, {place: trees.read_tree(copies[place], unlock=True) for place in wanted}
        except trees.TreeTooLarge as limits:
            raise RunError(f"{what} wrote past the limit of {limits}") from None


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


def ending_of(ran: ShellResult) -> str:
    last = ran.text.strip().rpartition("\n")[2][-200:]
    return f"{ran.ending}: {last}" if last else ran.ending
