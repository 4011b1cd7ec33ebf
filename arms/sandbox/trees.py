"""Reads and writes whole folders as dictionaries.

Whoever wrote a folder is not trusted, so no link is followed, and no pipe or device is opened.
"""

import os
import posixpath
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from arms.sandbox.layout import is_system

MAX_BYTES = 64 * 2**20
MAX_ENTRIES = 10_000
MAX_PATH = 1024
_WRITTEN_AT = 946_684_800  # the same in every run


class TreeEntry(NamedTuple):
    content: bytes  # of a link, its target
    kind: Literal["file", "program", "link", "folder"] = "file"


Tree = Mapping[str, TreeEntry]  # by relative path


class TreeTooLarge(Exception):
    pass


def read_tree(folder: Path, unlock: bool = False, skip: Collection[str] = ()) -> dict[str, TreeEntry]:
    """Read a folder in which nothing is running. `unlock` gives back any permission that its owner took away."""
    tree = {}
    for name, path, status in _walk(folder, unlock, skip):
        if stat.S_ISLNK(status.st_mode):
            tree[name] = TreeEntry(os.fsencode(path.readlink()), "link")
        elif stat.S_ISDIR(status.st_mode):
            tree[name] = TreeEntry(b"", "folder")
        elif stat.S_ISREG(status.st_mode):
            tree[name] = TreeEntry(path.read_bytes(), "program" if status.st_mode & stat.S_IXUSR else "file")
    return dict(sorted(tree.items()))


def tidy(path: Path) -> None:
    """Give back the permissions that reading needs, after a command. Raises TreeTooLarge past a limit."""
    for _ in _walk(path, unlock=True):
        pass


def is_too_large(folder: Path) -> bool:
    """Whether a folder is past a limit. It opens no file, so it is safe while a command runs."""
    try:
        with suppress(OSError):
            for _ in _walk(folder, unlock=False):
                pass
    except TreeTooLarge:
        return True
    return False


def _walk(folder: Path, unlock: bool, skip: Collection[str] = ()) -> Iterator[tuple[str, Path, os.stat_result]]:
    waiting, size, count = [("", folder)], 0, 0
    while waiting:
        name, path = waiting.pop()
        if name in skip:
            continue
        status = path.lstat()
        is_folder, is_file = stat.S_ISDIR(status.st_mode), stat.S_ISREG(status.st_mode)
        needed = stat.S_IRWXU if is_folder else stat.S_IRUSR if is_file else 0
        if unlock and needed & ~status.st_mode:
            path.chmod(status.st_mode | needed)
        if is_folder:
            waiting += [(posixpath.join(name, inner.name), inner) for inner in path.iterdir()]
        size, count = size + (status.st_size if is_file else 0), count + 1
        if size > MAX_BYTES or count + len(waiting) > MAX_ENTRIES or len(os.fsencode(name)) > MAX_PATH:
            raise TreeTooLarge(f"{MAX_BYTES // 2**20} MiB, {MAX_ENTRIES:,} files or {MAX_PATH} bytes in a path")
        if name:
            yield name, path, status


def write_tree(folder: Path, tree: Tree) -> Path:
    """Write a tree into a new folder. Links are made last, so that nothing is written through one."""
    folder.mkdir()
    for name, entry in sorted(tree.items(), key=lambda item: item[1].kind == "link"):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind == "link":
            path.symlink_to(os.fsdecode(entry.content))
        elif entry.kind == "folder":
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(entry.content)
            path.chmod(0o755 if entry.kind == "program" else 0o644)
            os.utime(path, (_WRITTEN_AT, _WRITTEN_AT))
    return folder


def without(tree: Tree, *names: str) -> dict[str, TreeEntry]:
    """Return the tree without whatever has one of these names, at any depth, and all that is inside it."""
    return {path: entry for path, entry in tree.items() if not set(names).intersection(path.split("/"))}


def under(tree: Tree, folder: str) -> dict[str, TreeEntry]:
    """Return what is inside one of the tree's folders, as a tree."""
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): entry for name, entry in tree.items() if name.startswith(prefix)}


def self_contained(tree: Tree, shown_at: str) -> dict[str, TreeEntry]:
    """Drop the links that could lead anywhere but into the tree or the system, once it is mounted at `shown_at`."""

    def stays(name: str, target: str) -> bool:
        parts = PurePosixPath(target).parts
        climbs = next((index for index, part in enumerate(parts) if part != ".."), len(parts))
        if ".." in parts[climbs:]:  # what comes before it may be a link too
            return False
        reached = posixpath.normpath(posixpath.join(shown_at, posixpath.dirname(name), target))
        return PurePosixPath(reached).is_relative_to(shown_at) or is_system(Path(reached))

    return {name: each for name, each in tree.items() if each.kind != "link" or stays(name, os.fsdecode(each.content))}


def differences(before: Tree, after: Tree) -> tuple[str, ...]:
    """The files that were added, changed or removed, under names that can be printed."""
    old, new = ({name: each for name, each in tree.items() if each.kind != "folder"} for tree in (before, after))
    changed = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    return tuple(os.fsencode(name).decode(errors="backslashreplace") for name in changed)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="simengine-")).resolve()
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):  # locked, or nested too deeply for Python
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False)
