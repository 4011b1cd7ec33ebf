"""Hashes files and folders by what they hold, so that a copy on another machine hashes alike."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from simengine._store import DATABASE, MANIFEST, PLAN

_MADE_BY_TOOLS = {"__pycache__", ".git", ".hg", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store"}
PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def joined(parts: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def content_hash(path: Path, without: Collection[str] = ()) -> str:
    """`without` has real paths, and names, to leave out. Folders of results are always left out."""
    return joined(_walk(Path(os.path.realpath(path)), "", {*_MADE_BY_TOOLS, *without}))


def _walk(root: Path, label: str, without: Collection[str]) -> Iterator[str]:
    waiting = [(root, label)]
    while waiting:
        path, label = waiting.pop()
        try:
            if path.is_symlink():
                yield f"{label} -> {path.readlink()}"
            elif path.is_file():
                with path.open("rb") as file:
                    yield f"{label} {hashlib.file_digest(file, 'sha256').hexdigest()}"
            elif path.is_dir():
                names = sorted(entry.name for entry in path.iterdir())
                if path.name in PACKAGE_FOLDERS:
                    yield from _installed(path, names)
                elif not label or not ((DATABASE in names and MANIFEST in names) or PLAN in names):
                    kept = (name for name in names if name not in without and str(path / name) not in without)
                    waiting += [(path / name, f"{label}/{name}") for name in kept]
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
