"""Hashes files and folders by what they hold, so that a copy on another machine hashes alike."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from simengine._store import DATABASE, MANIFEST, PLAN

_MADE_BY_TOOLS = {"__pycache__", ".git", ".hg", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store"}
PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def joined(parts: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def content_hash(path: Path, without: Collection[str] = ()) -> str:
    """`without` has real paths, and names, to leave out. Folders of results are always left out."""
    return joined(_walk(os.path.realpath(path), {*_MADE_BY_TOOLS, *without}))


def _walk(root: str, without: Collection[str]) -> Iterator[str]:
    """Every run hashes simengine's own source, and `pathlib` would take most of that time."""
    waiting = [(root, "")]
    while waiting:
        path, label = waiting.pop()
        try:
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                yield f"{label} -> {Path(path).readlink()}"
            elif stat.S_ISREG(mode):
                with open(path, "rb", buffering=0) as file:
                    yield f"{label} {hashlib.file_digest(file, 'sha256').hexdigest()}"
            elif stat.S_ISDIR(mode):
                names = sorted(entry.name for entry in os.scandir(path))
                if Path(path).name in PACKAGE_FOLDERS:
                    yield from _installed(Path(path), names)
                elif not label or not ((DATABASE in names and MANIFEST in names) or PLAN in names):
                    kept = (name for name in names if name not in without and f"{path}/{name}" not in without)
                    waiting += [(f"{path}/{name}", f"{label}/{name}") for name in kept]
        except OSError:  # the arm cannot read it either
            yield f"{label} cannot be read"


def _installed(folder: Path, names: Iterable[str]) -> Iterator[str]:
    """An installer has hashed these files already. Its scripts and its own notes name this machine's paths."""
    for name in names:
        if (record := folder / name / "RECORD").is_file():
            lines = record.read_text(errors="replace").splitlines()
            yield from sorted(line for line in lines if "sha256=" in line and not line.startswith(("../", name)))
        elif name.endswith(".egg-info"):
            yield name
