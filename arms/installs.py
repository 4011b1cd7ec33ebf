"""Installs a harness into the user cache, once, however many runs ask at the same time."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from arms.host import environment_without_keys
from clock.cache import cache_folder
from clock.errors import SetupError, UsageError

_STEP_SECONDS = 900


def installed(label: str, recipe: Sequence[str], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills. `recipe` is whatever would make a different build."""
    import fcntl  # not on Windows, where the arms are still listed

    folder = cache_folder("harnesses") / f"{label}-{hashlib.sha256(repr(list(recipe)).encode()).hexdigest()[:10]}"
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        with Path(f"{folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)  # an install that was cut short
                build(folder)
                complete.touch()
    except OSError as error:
        raise SetupError(f"could not install {label} into {folder}: {error.strerror}") from None
    return folder


def run_installer(what: str, command: Sequence[str | Path], cwd: Path, env: dict[str, str] | None = None) -> None:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**environment_without_keys(), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_STEP_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise SetupError(f"installing {what} took over {_STEP_SECONDS} s") from None
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())[-400:]
        raise SetupError(f"could not install {what}: {cause}")


def fingerprint(checkout: Path) -> str:
    """Changes whenever a source file in the checkout does."""
    if not checkout.is_dir():
        raise UsageError(f"the checkout {checkout} is not a folder")
    digest = hashlib.sha256(os.fsencode(checkout))
    made_by_builds = ("node_modules", "__pycache__", "build", "venv")
    for folder, inner, names in os.walk(checkout):
        inner[:] = sorted(n for n in inner if not (n.startswith(".") or n.endswith(".egg-info") or n in made_by_builds))
        for name in sorted(names):
            status = Path(folder, name).lstat()
            digest.update(os.fsencode(f"{folder}/{name} {status.st_size} {status.st_mtime_ns}"))
    return digest.hexdigest()
