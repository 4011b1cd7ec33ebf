"""Finds an adapter's class, in a file or behind an entry point."""

import hashlib
import importlib.util
import inspect
import sys
import traceback
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from arms.arm import Arm
from arms.host import user_path
from clock.errors import UsageError

GROUP = "simengine.arms"


def installed_adapters() -> dict[str, EntryPoint]:
    return {entry.name.lower(): entry for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name)}


def load_entry_point(entry: EntryPoint) -> type[Arm]:
    try:
        loaded = entry.load()
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import the arm {entry.name} ({entry.value}): {one_line(error)}") from None
    return checked_class(loaded, entry.value)


def names_a_file(name: str) -> bool:
    return name.endswith(".py") or name.rpartition(":")[0].endswith(".py")


def load_file(name: str) -> type[Arm]:
    """`name` is FILE.py:Class."""
    file, _, wanted = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    module = _import(user_path(file))
    if wanted in vars(module):
        return checked_class(vars(module)[wanted], name)
    own = [key for key, value in vars(module).items() if _is_arm(value) and not value.__module__.startswith("arms.")]
    if not own:
        raise UsageError(f"{file} has no subclass of simengine.Arm")
    if not wanted:
        raise UsageError(f"name the class too, as in {file}:{own[0]}")
    raise UsageError(f"{file} has no class {wanted!r}; try: {', '.join(own)}")


def checked_class(value: object, name: str) -> type[Arm]:
    if not (isinstance(value, type) and issubclass(value, Arm)):
        raise UsageError(f"{name} is not a subclass of simengine.Arm")
    if missing := sorted(value.__abstractmethods__):
        raise UsageError(f"{name} must define {', '.join(missing)}")
    for method in ("start", "stop", "boot"):
        if hasattr(value, method) and not inspect.iscoroutinefunction(getattr(value, method)):
            raise UsageError(f"{name} must define {method} with async def")
    return value


def one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def _is_arm(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Arm)


def _import(path: Path) -> ModuleType:
    """As part of a package with a name of its own, so that a `clock.py` in its folder shadows nothing."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the adapter's file {path}: {error.strerror}") from None
    folder = path.resolve().parent
    package = ModuleType(f"adapters_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}")
    package.__path__ = [str(folder)]
    sys.modules.setdefault(package.__name__, package)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a plain import finds a neighbour only if nothing else has its name
    spec = importlib.util.spec_from_file_location(f"{package.__name__}.{path.stem.replace('.', '_')}", path.resolve())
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
