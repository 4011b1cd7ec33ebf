"""The user cache, where compiled helpers and installed harnesses are kept between runs."""

import os
from collections.abc import Iterator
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
