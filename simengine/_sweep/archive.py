"""A run folder as bytes, to cross a network."""

import io
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from simengine._base.errors import RunError

MAX_BYTES = 2**30
MAX_FILES = 10_000


def pack(run: Path) -> bytes:
    """Links are left out, since one could lead to any file of the worker's."""
    files = [path for path in sorted(run.rglob("*")) if path.is_file() and not path.is_symlink()]
    _check_size([path.stat().st_size for path in files])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, path.relative_to(run))
    return buffer.getvalue()


def unpack(packed: bytes, parent: Path, name: str) -> None:
    """The folder appears whole or not at all."""
    if not re.fullmatch(r"\w[^/\\\0]{0,200}", name):
        raise RunError("the worker sent a run folder with a name that cannot be used")
    draft = parent / f".{name}.part"
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            _check_size([member.file_size for member in archive.infolist()])  # no member is read past its stated size
            if any(path.is_absolute() or ".." in path.parts for path in map(PurePosixPath, archive.namelist())):
                raise RunError("the worker sent a file that lies outside its run folder")
            draft.mkdir(parents=True)
            archive.extractall(draft)
        draft.rename(parent / name)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise RunError("the worker sent a damaged run folder") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise RunError(f"the run folder is too large to send: the limit is {MAX_BYTES:,} bytes in {MAX_FILES:,} files")
