"""A task is a folder in TeamBench's layout. In a checkout of TeamBench, it comes with its generator and helpers."""

import codecs
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arms.sandbox import trees
from arms.sandbox.trees import Tree, TreeEntry
from simengine._base.documents.document import read_text
from simengine._base.errors import UsageError

SPEC, BRIEF, GRADER, SETUP, EXPECTED = "spec.md", "brief.md", "grade.sh", "setup.sh", "expected.json"
TRIAL = "trial/run.sh"
NEEDED = (SPEC, BRIEF, GRADER)
CHECKOUT = "/checkout"
_SIGNS_OF_A_CHECKOUT = ("generators/registry.py", "harness/grader_helpers.sh")
_KNOWN = (*NEEDED, SETUP, EXPECTED, "workspace", "trial")
_NOT_OF_THE_TASK = (".env", ".git", "runs")  # what a user who works in the folder has there


@dataclass(frozen=True)
class Task:
    files: Tree
    name: str = ""  # of its folder, in a checkout
    checkout: Tree = field(default_factory=dict)  # what it uses from there

    @classmethod
    def of(cls, texts: Mapping[str, str]) -> "Task":
        return cls({name: TreeEntry(text.encode()) for name, text in texts.items()})

    def text(self, name: str) -> str:
        return self.files[name].content.decode(errors="replace")

    def under(self, folder: str) -> dict[str, TreeEntry]:
        return trees.under(self.files, folder)

    @property
    def generator(self) -> str | None:
        """The path of its generator in the checkout, if it has one."""
        return path if (path := _generator_of(self.name)) in self.checkout else None

    @property
    def place(self) -> str:
        """Where its own scripts see it."""
        return f"{CHECKOUT}/tasks/{self.name}" if self.checkout else "/task"

    def as_mounted(self) -> dict[str, Tree]:
        """What its own scripts are shown, by mount point."""
        if not self.checkout:
            return {self.place: self.files}
        return {CHECKOUT: {**self.checkout, **{f"tasks/{self.name}/{name}": each for name, each in self.files.items()}}}

    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items()) + sorted(self.checkout.items())).encode()).hexdigest()


def parts_of(folder: Path) -> dict[str, Path]:
    """The entries that the layout names, in any letter case."""
    try:
        found = [path for path in sorted(folder.iterdir()) if path.name.lower() in _KNOWN]
    except OSError as error:
        raise UsageError(f"{folder}: it cannot be read: {error.strerror}") from None
    parts = {path.name.lower(): path for path in found}
    if twice := [path for path in found if parts[path.name.lower()] != path]:
        raise UsageError(f"{folder}: {twice[0].name.lower()} is there twice, in two spellings")
    return parts


def read_task(folder: Path) -> Task:
    """Raises UsageError. The workspace is taken byte for byte; documents and scripts may be saved as on Windows."""
    parts, checkout = parts_of(folder), _read_checkout(folder)
    needed = (GRADER,) if _generator_of(folder.name) in checkout else NEEDED
    if missing := [name for name in needed if name not in parts]:
        raise UsageError(f"{folder}: a task needs {', '.join(needed)}, and this one has no {missing[0]}")
    for name in parts.keys() & {"workspace", "trial"}:
        if parts[name].is_symlink() or not parts[name].is_dir():
            raise UsageError(f"{parts[name]}: it must be a folder, and not a link to one")
    try:
        tree = trees.read_tree(folder.resolve(), skip=_NOT_OF_THE_TASK)
    except trees.TreeTooLarge as limits:
        raise UsageError(f"{folder}: it is past the limit of {limits}") from None
    except OSError as error:
        raise UsageError(f"{error.filename}: it cannot be read: {error.strerror}") from None
    files = {}
    for name, entry in tree.items():
        top, slash, rest = name.partition("/")
        name = (top.lower() if top.lower() in parts else top) + slash + rest
        if name.endswith(".sh") and not name.startswith("workspace/"):
            entry = entry._replace(content=_for_bash(entry.content))
        files[name] = entry
    for name in parts.keys() & {*NEEDED, SETUP}:
        if not (text := read_text(parts[name])).strip() and name != SETUP:
            raise UsageError(f"{parts[name]}: it is empty")
        files[name] = TreeEntry(text.encode())
    return Task(files, folder.name, checkout) if checkout else Task(files)


def checkout_of(folder: Path) -> Path | None:
    """The checkout in whose `tasks` a folder lies."""
    root = folder.parent.parent
    is_one = folder.parent.name == "tasks" and any(os.path.isfile(root / sign) for sign in _SIGNS_OF_A_CHECKOUT)  # noqa: PTH113
    return root if is_one else None


def _read_checkout(folder: Path) -> dict[str, TreeEntry]:
    """The graders' helpers, and the task's generator with the modules that all generators share."""
    if not (root := checkout_of(folder)):
        return {}
    paths = [*root.glob("harness/*.sh"), *root.glob("generators/registry.py")]
    try:
        if (own := root / _generator_of(folder.name)).exists():
            paths += [own, *(path for path in root.glob("generators/*.py") if not path.name.startswith("gen_"))]
        if strays := [path for path in paths if not (path.resolve().is_relative_to(root) and path.is_file())]:
            raise UsageError(f"{strays[0]}: it must be a file in the checkout, and not a link that leads out of it")
        if sum(path.stat().st_size for path in paths) > trees.MAX_BYTES:
            raise UsageError(f"{folder}: its generator and helpers are past the limit of {trees.MAX_BYTES >> 20} MiB")
        read = {str(path.relative_to(root)): path.read_bytes() for path in sorted(paths)}
    except OSError as error:
        raise UsageError(f"{error.filename}: it cannot be read: {error.strerror}") from None
    return {name: TreeEntry(_for_bash(content) if name.endswith(".sh") else content) for name, content in read.items()}


def _generator_of(name: str) -> str:
    return f"generators/gen_{name.lower()}.py"


def _for_bash(script: bytes) -> bytes:
    return script.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
