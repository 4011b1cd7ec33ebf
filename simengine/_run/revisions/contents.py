"""Hashes files and folders by what they hold, so that a copy on another machine hashes alike."""

import base64
import csv
import hashlib
import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from simengine._store import MANIFEST, PLAN

_MADE_BY_TOOLS = {"__pycache__", ".git", ".hg", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store"}
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_INSTALLERS_NOTES = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json"}  # these differ by machine
_FIELDS_OF_RESULTS = {MANIFEST: {"format", "hashes"}, PLAN: {"format", "settings", "arms", "scenarios", "units"}}

_Recorded = dict[str, tuple[str, str, int]]  # by path: the hash, the size, and when the installer wrote them down


def joined(parts: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def content_hash(path: Path, without: Collection[str] = ()) -> str:
    """`without` has real paths, and names, to leave out. Folders of results are always left out."""
    return joined(_walk(os.path.realpath(path), {*_MADE_BY_TOOLS, *without}))


def _walk(root: str, without: Collection[str]) -> Iterator[str]:
    """Every run hashes simengine's own source, and `pathlib` would take most of that time."""
    waiting = [(root, "")]
    recorded: _Recorded = {}
    while waiting:
        path, label = waiting.pop()
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                yield f"{label} -> {Path(path).readlink()}"
            elif stat.S_ISREG(status.st_mode):
                yield f"{label} {_file_hash(path, status, recorded)}"
            elif stat.S_ISDIR(status.st_mode):
                names = {entry.name for entry in os.scandir(path)}
                if path.rpartition("/")[2] in PACKAGE_FOLDERS:
                    recorded |= _read_records(path)
                elif path.endswith(".dist-info"):
                    names -= _INSTALLERS_NOTES
                if not label or not any(_is_of_results(path, name) for name in names & _FIELDS_OF_RESULTS.keys()):
                    kept = (name for name in sorted(names) if name not in without and f"{path}/{name}" not in without)
                    waiting += [(f"{path}/{name}", f"{label}/{name}") for name in kept]
        except OSError:  # the arm cannot read it either
            yield f"{label} cannot be read"


def _file_hash(path: str, status: os.stat_result, recorded: _Recorded) -> str:
    """Packages can run to gigabytes, so the installer's hash stands for a file that was not touched since."""
    digest, size, written = recorded.get(path, ("", "", 0))
    if size == str(status.st_size) and max(status.st_ctime_ns, status.st_mtime_ns) < written:
        return digest
    with open(path, "rb", buffering=0) as file:
        return "sha256=" + base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest()).decode().rstrip("=")


def _read_records(folder: str) -> _Recorded:
    recorded: _Recorded = {}
    for record in Path(folder).glob("*.dist-info/RECORD"):
        with suppress(OSError, ValueError, csv.Error), record.open(encoding="utf-8", newline="") as file:
            written = record.stat().st_mtime_ns
            rows = (row for row in csv.reader(file) if len(row) == 3 and row[1].startswith("sha256="))
            recorded |= {f"{folder}/{name}": (digest, size, written) for name, digest, size in rows}
    return recorded


def _is_of_results(folder: str, name: str) -> bool:
    """A user's own file may have the same name as ours."""
    try:
        content = json.loads(Path(folder, name).read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(content, dict) and _FIELDS_OF_RESULTS[name] <= content.keys()
