"""The user cache, which keeps harnesses and the project's C helpers between runs. A helper is compiled on first use."""

import hashlib
import os
import platform
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from simengine._base.errors import SetupError


def cache_folder(*parts: str) -> Path:
    """Return a folder of the cache, made if need be."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "simengine"
    folder = Path(os.environ.get("SIMENGINE_CACHE") or default).joinpath(*parts).resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"cannot make the cache folder {folder} ({error.strerror}); set SIMENGINE_CACHE to a writable folder"
        ) from None
    return folder


@contextmanager
def locked(entry: Path) -> Iterator[None]:
    """Let one process at a time build an entry of the cache."""
    import fcntl  # not on Windows, where the arms are still listed

    with Path(f"{entry}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def find_compiler() -> str:
    for name in ("cc", "gcc", "clang"):
        if path := shutil.which(name):
            return path
    raise SetupError("no C compiler was found; install the packages gcc and libc6-dev (Fedora: gcc and glibc-devel)")


def compiled(name: str, sources: Sequence[Path], flags: Sequence[str] = ()) -> Path:
    """Return the cached build of `sources`. Headers among them count for the key, and are not compiled."""
    key = hashlib.sha256(repr((name, list(flags), platform.machine(), platform.libc_ver())).encode())
    for source in sorted(sources):
        key.update(source.read_bytes())
    target = cache_folder("built", key.hexdigest()[:16]) / name
    checksum = target.parent.with_suffix(".sha256")  # a sandbox may be shown the folder, so the build is alone in it
    if _is_whole(target, checksum):
        return target
    try:
        with locked(target.parent), tempfile.TemporaryDirectory(dir=checksum.parent) as scratch:
            if not _is_whole(target, checksum):
                _compile(draft := Path(scratch, name), sources, flags)
                checksum.write_bytes(_digest(draft))
                draft.replace(target)  # atomic, so parallel runs never load half a file
    except OSError as error:
        raise SetupError(f"could not compile {name} into {target.parent}: {error.strerror}") from None
    return target


def _compile(output: Path, sources: Sequence[Path], flags: Sequence[str]) -> None:
    units = [str(source) for source in sources if source.suffix == ".c"]
    command = [find_compiler(), "-O2", "-o", str(output), *units, *flags]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "error" in line), done.stderr.strip())
        raise SetupError(f"could not compile {output.name} ({cause}); install the packages gcc and libc6-dev")
    output.chmod(0o755)


def _is_whole(target: Path, checksum: Path) -> bool:
    try:
        return checksum.read_bytes() == _digest(target) and bool(target.stat().st_mode & stat.S_IXUSR)
    except OSError:
        return False


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).hexdigest().encode()
