"""Makes a task's instance for a seed, and checks that its grader can tell work from none."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from arms.sandbox import Mount, layout, trees
from arms.sandbox.shell import Shell
from arms.sandbox.trees import Tree
from arms.teams.files import PASSING, REPORTS, SUBMISSION, WORKSPACE, Materials
from simengine._base.cache import cache_folder
from simengine._base.errors import InvalidTaskError, RunError, SetupError
from worlds.teams import grading, packages
from worlds.teams.task import BRIEF, CHECKOUT, EXPECTED, GRADER, SETUP, SPEC, Task
from worlds.teams.watch.notes import Notes, is_asked_for

_PYTHON = "/opt/python"
_WHICH_PYTHON = """python3 -IS -c 'import os, sys; print(os.path.realpath(sys.executable)); print(sys.version)'"""
_GENERATE = f"""\
import sys
from generators.registry import get_generator
__import__(sys.argv[3])  # the registry would not say why it cannot
generator = get_generator(sys.argv[1])
made = generator.generate(seed=int(sys.argv[2]))
generator.write_to_disk(made, workspace_dir="{WORKSPACE}", reports_dir="{REPORTS}")
for name, text in (("{SPEC}", made.spec_md), ("{BRIEF}", made.brief_md)):
    with open("{SUBMISSION}/" + name, "w") as file:
        file.write(text or "")
"""


@dataclass(frozen=True)
class Instance:
    task: Task  # as the grader sees it, with the expected values
    materials: Materials  # all that a role may be shown
    shell: Shell  # with the task's packages
    is_scored_untouched: bool = False  # whether its grader is known to give a score


@dataclass(frozen=True)
class InstanceMaker:
    """It raises SetupError if the task needs what is not here, and InvalidTaskError if the task is unsound."""

    shell: Shell
    grader_seconds: float
    extra_packages: Collection[str]
    show: Callable[[str], None]

    async def make(self, task: Task, seed: int) -> Instance:
        if task.generator:
            task, materials = await self._generate(task, seed)
        else:
            task, materials = await self._set_up(task, seed)
        if flaw := missing_expected_values(task, materials.workspace):
            raise InvalidTaskError(flaw)
        grader, workspace = task.text(GRADER), materials.workspace
        needed = packages.installed_by(grader, workspace)
        if task.checkout:
            if re.search(r"\b(npm (install|ci)|npx)\b(?!['\"])", packages.without_comments(grader)):
                raise SetupError("the grader installs packages from npm, and only Python's are installed beforehand")
            needed |= packages.used_by(grader, workspace)
        instance = Instance(task, materials, await self._shell_with(needed, task))
        return replace(instance, is_scored_untouched=await self._check(instance))

    async def _generate(self, task: Task, seed: int) -> tuple[Task, Materials]:
        code = [entry.content for name, entry in task.checkout.items() if name.endswith(".py")]
        shell = replace(await self._shell_with(packages.imported_by(code), task), seconds=self.grader_seconds)
        module = str(task.generator).removesuffix(".py").replace("/", ".")
        words = ["env", "-C", CHECKOUT, "python3", "-c", _GENERATE, task.name, str(seed), module]
        folders = {WORKSPACE: {}, REPORTS: {}, SUBMISSION: {}, **task.as_mounted()}
        ran, left = await grading.run_on_copies(shell, "the generator", words, folders, WORKSPACE, REPORTS, SUBMISSION)
        if ran.status != 0:
            kind = SetupError if "ModuleNotFoundError" in (ending := grading.ending_of(ran)) else RunError
            raise kind(f"the task's generator failed ({ending})")
        written = {name: entry for name, entry in left[SUBMISSION].items() if entry.content.strip()}
        files = {name: entry for name, entry in task.files.items() if name != EXPECTED} | written
        if lacking := [name for name in (SPEC, BRIEF) if name not in files]:
            raise InvalidTaskError(f"neither the task's folder nor its generator gives a {lacking[0]}")
        return _with_materials(replace(task, files=files), left[WORKSPACE], left[REPORTS])

    async def _set_up(self, task: Task, seed: int) -> tuple[Task, Materials]:
        workspace = task.under("workspace")
        if SETUP not in task.files:
            return _with_materials(task, workspace, {})
        shell = await self._shell_with(set(), task)
        words = ["bash", f"{task.place}/{SETUP}", WORKSPACE, REPORTS, "run", str(seed)]
        folders = {WORKSPACE: workspace, REPORTS: {}, **task.as_mounted()}
        patient = replace(shell, seconds=self.grader_seconds)
        ran, left = await grading.run_on_copies(patient, SETUP, words, folders, WORKSPACE, REPORTS)
        if ran.status != 0:
            raise RunError(f"the task's {SETUP} failed ({grading.ending_of(ran)})")
        return _with_materials(task, left[WORKSPACE], left[REPORTS])

    async def _shell_with(self, needed: set[str], task: Task) -> Shell:
        """A task of no checkout that asks for no package has the system's Python."""
        needed = needed | {*self.extra_packages}
        if SETUP in task.files and not task.generator:
            needed |= packages.installed_by(task.text(SETUP), task.under("workspace"))
        if not needed and not task.checkout:
            return self.shell
        found = await replace(self.shell, seconds=self.grader_seconds).run(_WHICH_PYTHON)
        if found.status != 0:
            raise SetupError("the sandbox shows only the system's programs; install python3")
        python, _, version = found.text.partition("\n")
        folder = packages.environment(python, version, needed, bool(task.checkout), self.show)
        variables = {"PATH": f"{_PYTHON}/bin:{layout.PATH}", "PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        return replace(self.shell, mounts=(Mount(folder, _PYTHON),), variables=variables)

    async def _check(self, instance: Instance) -> bool:
        """Grades the untouched workspace, attested as a pass, and says whether that gave a score.

        A checkout's graders are slow, so a sound instance is remembered.
        """
        task, materials = instance.task, instance.materials
        if (mark := _mark_of(instance, self.grader_seconds) if task.checkout else None) and mark.exists():
            return True
        untouched = grading.Work(materials.workspace, materials.reports, PASSING)
        graded, notes, *_ = await grading.grade(task, untouched, instance.shell, self.grader_seconds)
        if graded.passed:
            raise InvalidTaskError("the grader passes the untouched workspace")
        if task.checkout:
            if not all(notes.found_values.values()):
                raise InvalidTaskError(f"the grader looks for {EXPECTED} where the task does not put it")
            if lacks := list(_lacks(notes, task)):
                raise SetupError(f"the grading needs {'; and '.join(lacks)}")
            if not graded.error and (fault := next(notes.faults(task), None)):
                raise InvalidTaskError(f"the grader is broken: {fault}")
        if mark and not graded.error:
            with suppress(OSError):  # a cache that is only read costs time, and no more
                mark.touch()
        return not graded.error


def missing_expected_values(task: Task, workspace: Tree) -> str | None:
    """Says so if the grader would not find its expected values. Many a grader then skips its checks."""
    grader = packages.without_comments(task.text(GRADER))
    if task.checkout and EXPECTED in task.files and grading.names_fixed_path(task, REPORTS):
        return f"the grader reads {REPORTS}/{EXPECTED}, which is not there; take the path from its arguments"
    reads, writes = EXPECTED in grader, re.search(rf">\s*\S*{re.escape(EXPECTED)}", grader)
    if not reads or writes or any(name.endswith(EXPECTED) for name in (*task.files, *workspace)):
        return None
    return f"the grader reads {EXPECTED}, which is not in the folder, and no generator or {SETUP} made it"


def _with_materials(task: Task, workspace: Tree, reports: Tree) -> tuple[Task, Materials]:
    """Moves the expected values out of the reports, which roles see, and into the task, which they do not."""
    files = {name: entry for name, entry in task.files.items() if not name.startswith("workspace/")}
    files |= {f"workspace/{name}": entry for name, entry in workspace.items()}
    task = replace(task, files=files | ({EXPECTED: reports[EXPECTED]} if EXPECTED in reports else {}))
    corpus = trees.under(workspace if task.generator else task.files, "corpus") if task.checkout else {}
    reports = {name: entry for name, entry in reports.items() if name != EXPECTED}
    return task, Materials(task.text(SPEC), task.text(BRIEF), workspace, reports, corpus)


def _lacks(notes: Notes, task: Task) -> Iterator[str]:
    """What the team could not supply."""
    if programs := sorted(notes.programs)[:5]:
        yield f"the program {', '.join(programs)}, which the sandbox does not have"
    if modules := ", ".join([name[:100] for name in sorted(notes.modules) if not is_asked_for(name, task)][:5]):
        yield f"the module {modules}, which is neither in the workspace nor installed (see --set packages)"


def _mark_of(instance: Instance, seconds: float) -> Path:
    ours = [file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))]
    made_of = repr([ours, instance.task.digest(), instance.materials, instance.shell.mounts, seconds])
    return cache_folder("checked-tasks") / hashlib.sha256(made_of.encode(errors="backslashreplace")).hexdigest()
