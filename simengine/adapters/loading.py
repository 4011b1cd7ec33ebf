"""Finds an adapter's class, in a file or behind an entry point."""

import inspect
from importlib.metadata import EntryPoint, entry_points

from arms.arm import Arm
from arms.host import user_path
from arms.user_code import import_file, one_line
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
    module = import_file(user_path(file), "adapter")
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


def _is_arm(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Arm)
