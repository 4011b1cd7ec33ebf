"""Runs a task's own scripts, each in a sandbox that no role shares, on copies that no role can reach."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from arms.sandbox import Mount, trees
from arms.sandbox.shell import Shell, ShellResult
from arms.sandbox.trees import Tree, TreeEntry
from arms.teams.files import REPORTS, SUBMISSION, WORKSPACE
from simengine._base.errors import RunError
from simengine._base.team_events import TaskGraded
from simengine._base.text import with_valid_text
from worlds.teams.task import BRIEF, EXPECTED, GRADER, SPEC, TRIAL, Task

_SCORE, _TRIAL_OUTPUT = "score.json", "trial.txt"
_UNLISTED = "/grading"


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
    submission = trees.self_contained(work.submission, SUBMISSION)
    ran, left = await _run_grader(task, Work(workspace, reports, submission), replace(shell, seconds=seconds))
    failed = TaskGraded(files=files, error=f"the grader failed ({ending_of(ran)})")
    heeds_status = not task.checkout  # TeamBench takes whatever score was written
    if heeds_status and ran.status not in (0, 1):
        return failed
    if _SCORE not in left:
        return TaskGraded(files=files, error=f"the grader wrote no {_SCORE} ({ending_of(ran)})")
    try:
        graded = _read_score(left[_SCORE].content, files)
    except (ValueError, RecursionError) as error:
        return TaskGraded(files=files, error=f"the grader's {_SCORE} cannot be read: {error}")
    # Many a grader exits with 1 to say that the work fails.
    return failed if heeds_status and ran.status and graded.passed else graded


async def _run_grader(task: Task, work: Work, shell: Shell) -> tuple[ShellResult, dict[str, TreeEntry]]:
    """Gives what it left in the reports.

    A grader may run the team's code. So the task's files and the reports are in a folder that cannot be listed, under
    a name that only the grader is told.
    """
    hidden = f"{_UNLISTED}/{task.digest()[:24]}"
    words = ["bash", f"{hidden}{task.place}/{GRADER}", WORKSPACE, hidden + REPORTS, SUBMISSION, hidden + task.place]
    if re.search(r"environ.{1,6}REPORTS_DIR\b", task.text(GRADER)):
        words = ["env", f"REPORTS_DIR={hidden}{REPORTS}", *words]  # some of TeamBench's take it from there
    with trees.scratch_folder() as scratch:

        def copy(place: str, tree: Tree, writable: bool = False) -> Mount:
            return Mount(trees.write_tree(scratch / place.replace("/", "-"), tree), place, writable)

        reports = copy(hidden + REPORTS, work.reports, True)
        mounts = [reports, copy(WORKSPACE, work.workspace, True), copy(SUBMISSION, work.submission, True)]
        mounts += [copy(hidden + place, tree) for place, tree in task.as_mounted().items()]
        places = [(hidden + place).removeprefix(f"{_UNLISTED}/") for place in (REPORTS, *task.as_mounted())]
        mounts.append(unlisted := copy(_UNLISTED, dict.fromkeys(places, TreeEntry(b"", "folder"))))
        unlisted.host.chmod(0o111)
        if not task.checkout:
            mounts.append(Mount(reports.host, REPORTS, True))  # its documents may have the team's code write there
            if _names_its_place(task):
                mounts.append(copy(task.place, trees.without(task.files, EXPECTED)))
        if EXPECTED in task.files:
            words.append(f"{hidden}{task.place}/{EXPECTED}")
            values = copy("/values", {EXPECTED: task.files[EXPECTED]}).host / EXPECTED
            mounts.append(Mount(values, f"{hidden}{REPORTS}/{EXPECTED}", True))
        ran = await shell.run('exec "$@"', *words, mounts=mounts)
        return ran, _left_in(reports.host, GRADER)


def _names_its_place(task: Task) -> bool:
    """Whether one of its scripts goes by the fixed path of its folder, and not by the grader's arguments."""
    scripts = (task.text(name) for name in trees.without(task.files, "workspace", SPEC, BRIEF))
    return any(re.search(rf"(?<![\w}}]){task.place}\b", script) for script in scripts)


async def run_on_copies(
    shell: Shell, what: str, words: list[str], folders: Mapping[str, Tree], *wanted: str
) -> tuple[ShellResult, dict[str, dict[str, TreeEntry]]]:
    """Runs a command on copies of the folders, and gives what it left in those that are wanted."""
    with trees.scratch_folder() as scratch:
        copies = {place: trees.write_tree(scratch / place.lstrip("/"), tree) for place, tree in folders.items()}
        mounts = [Mount(copy, place, place in (WORKSPACE, REPORTS, SUBMISSION)) for place, copy in copies.items()]
        ran = await shell.run('exec "$@"', *words, mounts=mounts)
        return ran, {place: _left_in(copies[place], what) for place in wanted}


def _left_in(folder: Path, writer: str) -> dict[str, TreeEntry]:
    try:
        return trees.read_tree(folder, unlock=True)
    except trees.TreeTooLarge as limits:
        raise RunError(f"{writer} wrote past the limit of {limits}") from None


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
