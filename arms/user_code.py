"""Imports a user's Python file by its path."""

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from simengine._base.errors import UsageError
from simengine._base.text import valid_text


def one_line(error: BaseException) -> str:
    return " ".join(valid_text(f"{type(error).__name__}: {error}").split())[:300]


def _package_of(folder: Path) -> str:
    """Make the folder a package, inside any package that holds it, and return its name. No `__init__.py` is run."""
    if folder.name and all((each / "__init__.py").is_file() for each in (folder, folder.parent)):
        name = f"{_package_of(folder.parent)}.{folder.name.replace('.', '_')}"
    else:
        name = f"adapters_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
    package = ModuleType(name)
    package.__path__ = [str(folder)]
    sys.modules.setdefault(name, package)
    return name


def import_file(path: Path, what: str) -> ModuleType:
    """The file's package gets a name of its own, so that a `clock.py` in its folder shadows nothing."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the {what}'s file {path}: {error.strerror}") from None
    folder = path.resolve().parent
    package = _package_of(folder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a plain import finds a neighbour only if nothing else has its name
    spec = importlib.util.spec_from_file_location(f"{package}.{path.stem.replace('.', '_')}", path.resolve())
    assert spec
    if getattr(sys.modules.get(spec.name), "__source__", None) == source:
        return sys.modules[spec.name]
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:  # not through the loader, whose cache misses an edit made within the same second
        exec(compile(source, path.resolve(), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[spec.name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        raise UsageError(f"cannot import {path}{f', line {lines[-1]}' if lines else ''}: {one_line(error)}") from None
    vars(module)["__source__"] = source
    return module
