"""Compiles the project's C helpers on first use."""

import hashlib
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from clock.cache import cache_folder
from clock.errors import SetupError


def find_compiler() -> str:
    for name in ("cc", "gcc", "clang"):
        if path := shutil.which(name):
            return path
    raise SetupError("no C compiler was found; install the packages gcc and libc6-dev (Fedora: gcc and glibc-devel)")


def compiled(name: str, sources: Sequence[Path], flags: Sequence[str] = ()) -> Path:
    """Return the cached build of `sources`. Headers among them count for the key, and are not compiled."""
    key = hashlib.sha256(repr((list(flags), platform.machine(), platform.libc_ver())).encode())
    for source in sorted(sources):
        key.update(source.read_bytes())
    target = cache_folder("built", key.hexdigest()[:16]) / name
    if target.exists():
        return target
    units = [str(source) for source in sources if source.suffix == ".c"]
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, name)
            command = [find_compiler(), "-O2", "-o", str(draft), *units, *flags]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if done.returncode:
                cause = next((line for line in done.stderr.splitlines() if "error" in line), done.stderr.strip())
                raise SetupError(f"could not compile {name} ({cause}); install the packages gcc and libc6-dev")
            draft.chmod(0o755)
            draft.replace(target)  # atomic, so parallel runs never load half a file
    except OSError as error:
        raise SetupError(f"could not compile {name} into {target.parent}: {error.strerror}") from None
    return target
