"""What `simengine list` prints. Importing every track takes a second, so the answer is kept until a file changes."""

import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import simengine
from simengine._base.cache import cache_folder
from simengine._base.errors import SetupError
from simengine._base.packages import PACKAGES


def catalogue() -> dict[str, list[dict[str, Any]]]:
    root = Path(simengine.__file__).parents[1]
    stamp = zlib.crc32(repr(sorted(_stamps(root))).encode())
    kept = None
    with suppress(SetupError, OSError, ValueError, LookupError, TypeError):
        kept = cache_folder("lists") / f"{zlib.crc32(os.fsencode(f'{sys.executable} {root}')):x}.json"
        if (held := json.loads(kept.read_bytes()))["stamp"] == stamp:
            return dict(held["catalogue"])
    from simengine.cli.render import catalogue as described

    listed = described.catalogue()
    if kept and not described.has_plugins():  # whose files may be anywhere
        with suppress(OSError):
            kept.write_text(json.dumps({"stamp": stamp, "catalogue": listed}))
    return listed


def _stamps(root: Path) -> Iterator[tuple[str, int]]:
    """Of our own files, and of each installed package's metadata."""
    for folder in sys.path:
        with suppress(OSError):
            yield from (
                (each.path, each.stat().st_mtime_ns) for each in os.scandir(folder or ".") if "-info" in each.name
            )
    folders = [str(root / package) for package in PACKAGES]
    for folder in folders:
        with suppress(OSError):
            for entry in os.scandir(folder):
                if not entry.is_dir():
                    yield entry.path, entry.stat().st_mtime_ns
                elif entry.name != "__pycache__":
                    folders.append(entry.path)


def print_catalogue() -> None:
    listed = catalogue()
    print("Scenarios")
    for scenario in listed["scenarios"]:
        print(f"  {scenario['id']:34}  {scenario['summary']} Plans: {', '.join(scenario['plans'])}.")
    print("\nArms")
    width = max(len(arm["name"]) for arm in listed["arms"])
    for arm in listed["arms"]:
        print(f"  {arm['name']:{width}}  {arm['summary']}")
    print("\nYour own adapter: --arm FILE.py:Class. Try it with `simengine check-arm`.")
    print("Your own scenario: `simengine new FILE.yaml`.")
