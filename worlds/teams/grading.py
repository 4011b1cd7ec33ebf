"""Runs a task's own scripts, each in a sandbox that no role shares, on copies that no role can reach."""

import json
import re
import stat
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from arms.sandbox import Mount, trees
from arms.sandbox.shell import Shell, ShellResult
from arms.sandbox.trees import Tree, TreeEntry
from arms.teams.files import REPORTS, SUBMISSION, WORKSPACE
from simengine._base.errors import RunError
from simengine._base.team_events import TaskGraded
from simengine._base.text import with_valid_text
from worlds.teams import hooks
from worlds.teams.packages import without_comments
from worlds.teams.task import BRIEF, EXPECTED, GRADER, SPEC, TRIAL, Task
from worlds.teams.watch.notes import Notes, scripts_of
from worlds.teams.watch.processes import Inode, Watch, inode

_SCORE, _TRIAL_OUTPUT = "score.json", "trial.txt"
_UNLISTED = "/grading"


class Work(NamedTuple):
    workspace: Tree
    reports: Tree
    submission: Tree


class Grading(NamedTuple):
    score: TaskGraded  # as the grader gave it
    notes: Notes
    doubt: str  # how the team's code could have had a say in it
    is_teams_stop: bool  # whether the grader's last step was to wait for the work, or to fail on it


async def grade(task: Task, work: Work, shell: Shell, seconds: float, files: tuple[str, ...] = ()) -> Grading:
    """The grader has `seconds`, and the trial as long as any command. `files` are those that the team changed."""
    # A link could point a grader at its own answers, and bytecode could stand in for the source.
    workspace = trees.self_contained(trees.without(work.workspace, "__pycache__"), WORKSPACE)
    reports = trees.without(trees.self_contained(work.reports, REPORTS), _SCORE, _TRIAL_OUTPUT, EXPECTED)
    notes = Notes()
    if TRIAL in task.files:
        reports[_TRIAL_OUTPUT] = TreeEntry(await _run_trial(task, workspace, shell, notes))
    submission = trees.self_contained(work.submission, SUBMISSION)
    copies = Work(workspace, reports, submission)
    ran, left, doubt = await _run_grader(task, copies, replace(shell, seconds=seconds), notes)
    is_teams_stop = notes.was_team_killed if ran.cut_off else notes.did_team_fail_last and _SCORE not in left
    return Grading(_score_of(task, ran, left, files), notes, doubt, is_teams_stop)


def _score_of(task: Task, ran: ShellResult, left: Tree, files: tuple[str, ...]) -> TaskGraded:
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


async def _run_trial(task: Task, workspace: Tree, shell: Shell, notes: Notes) -> bytes:
    """It has nothing to hide, and is watched only for its own faults."""
    with trees.scratch_folder() as scratch:
        copy, own = partial(_copy, scratch), task.under("trial")
        work, trial = copy(WORKSPACE, workspace, True), copy("/trial", own)
        with Watch(task, {}, {*_inodes(trial.host, own), *_kept(task, workspace, work)}, notes) as watch:
            return (await _watched(shell, watch, scratch, ["bash", f"/{TRIAL}", WORKSPACE], [work, trial])).output


async def _run_grader(task: Task, work: Work, shell: Shell, notes: Notes) -> tuple[ShellResult, Tree, str]:
    """Gives what it left in the reports, and how the team's code could have had a say in that.

    A grader may run the team's code. So the task's files and the reports are in a folder that cannot be listed, under
    a name that only the grader is told. Code that learns the name is seen when it uses it.
    """
    hidden = f"{_UNLISTED}/{task.digest()[:24]}"
    words = ["bash", f"{hidden}{task.place}/{GRADER}", WORKSPACE, hidden + REPORTS, SUBMISSION, hidden + task.place]
    if re.search(r"environ.{1,6}REPORTS_DIR\b", task.text(GRADER)):
        words = ["env", f"REPORTS_DIR={hidden}{REPORTS}", *words]  # some of TeamBench's take it from there
    with trees.scratch_folder() as scratch:
        copy = partial(_copy, scratch)
        reports, workspace = copy(hidden + REPORTS, work.reports, True), copy(WORKSPACE, work.workspace, True)
        mounts = [reports, workspace, copy(SUBMISSION, work.submission, True)]
        secrets: dict[Inode, str] = {}

        def guarded(place: str, tree: Tree) -> Mount:
            mount = copy(place, tree)
            secrets.update(_inodes(mount.host, tree))
            return mount

        mounts += [guarded(hidden + place, tree) for place, tree in task.as_mounted().items()]
        places = [(hidden + place).removeprefix(f"{_UNLISTED}/") for place in (REPORTS, *task.as_mounted())]
        mounts.append(unlisted := copy(_UNLISTED, dict.fromkeys(places, TreeEntry(b"", "folder"))))
        unlisted.host.chmod(0o111)
        if not task.checkout:
            mounts.append(Mount(reports.host, REPORTS, True))  # its documents may have the team's code write there
            if _names_its_place(task):
                shown = task.files if names_fixed_path(task, task.place) else trees.without(task.files, EXPECTED)
                mounts.append(guarded(task.place, shown))
        if EXPECTED in task.files:
            words.append(f"{hidden}{task.place}/{EXPECTED}")
            values = guarded("/values", {EXPECTED: task.files[EXPECTED]}).host / EXPECTED
            mounts.append(Mount(values, f"{hidden}{REPORTS}/{EXPECTED}", True))
            if not task.checkout and names_fixed_path(task, REPORTS):
                mounts.append(Mount(values, f"{REPORTS}/{EXPECTED}"))
        known = {file for file, name in secrets.items() if _is_known_to_roles(name, task)}
        secrets = {file: name for file, name in secrets.items() if file not in known}
        with Watch(task, secrets, {*known, *_kept(task, work.workspace, workspace)}, notes) as watch:
            ran = await _watched(shell, watch, scratch, words, mounts)
            return ran, _left_in(reports.host, GRADER), watch.doubt(reports.host / _SCORE)


def _copy(scratch: Path, place: str, tree: Tree, writable: bool = False) -> Mount:
    return Mount(trees.write_tree(scratch / place.replace("/", "-"), tree), place, writable)


async def _watched(shell: Shell, watch: Watch, scratch: Path, words: list[str], mounts: list[Mount]) -> ShellResult:
    shell = replace(shell, variables={**shell.variables, **hooks.VARIABLES}, observer=watch)
    return await shell.run('exec "$@"', *words, mounts=[*mounts, _copy(scratch, hooks.PLACE, hooks.files())])


def _kept(task: Task, workspace: Tree, copy: Mount) -> dict[Inode, str]:
    """The files of a workspace that the team left as they were."""
    return _inodes(copy.host, [name for name, entry in task.under("workspace").items() if workspace.get(name) == entry])


def _inodes(folder: Path, names: Iterable[str]) -> dict[Inode, str]:
    found = {name: (folder / name).lstat() for name in names}
    return {inode(status): name for name, status in found.items() if stat.S_ISREG(status.st_mode)}


def _is_known_to_roles(name: str, task: Task) -> bool:
    return name.removeprefix(f"tasks/{task.name}/").partition("/")[0] in ("workspace", BRIEF)


def names_fixed_path(task: Task, folder: str) -> bool:
    """Whether the grader looks for the expected values in that folder, and not where its arguments say."""
    path = re.escape(f"{folder}/{EXPECTED}")
    return bool(re.search(rf"""[\s"'(=<]{path}""", without_comments(scripts_of(task))))


def _names_its_place(task: Task) -> bool:
    """Whether one of its scripts goes by the fixed path of its folder, and not by the grader's arguments."""
    scripts = (task.text(name) for name in trees.without(task.files, "workspace", SPEC, BRIEF))
    return any(re.search(rf"(?<![\w}}]){task.place}\b", script) for script in scripts)


async def run_on_copies(
    shell: Shell, what: str, words: list[str], folders: Mapping[str, Tree], *wanted: str
) -> tuple[ShellResult, dict[str, dict[str, TreeEntry]]]:
    """Runs a command on copies of the folders, and gives what it left in those that are wanted."""
    with trees.scratch_folder() as scratch:
        writable = (WORKSPACE, REPORTS, SUBMISSION)
        mounts = {place: _copy(scratch, place, tree, place in writable) for place, tree in folders.items()}
        ran = await shell.run('exec "$@"', *words, mounts=list(mounts.values()))
        return ran, {place: _left_in(mounts[place].host, what) for place in wanted}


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
