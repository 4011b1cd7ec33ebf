"""Finds a user's Python scenarios, in a file or behind an entry point."""

import inspect
from importlib.metadata import EntryPoint, entry_points

from arms.user_code import import_file, one_line
from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from worlds.scenario.base import Scenario
from worlds.scenario.spec import ScenarioSpec

GROUP = "simengine.scenarios"


def installed_scenarios() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name)}


def load_entry_point(entry: EntryPoint) -> ScenarioSpec:
    try:
        loaded = entry.load()
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import the scenario {entry.name} ({entry.value}): {one_line(error)}") from None
    return ScenarioSpec.of(_checked(loaded, entry.value))


def load_file(target: str) -> list[ScenarioSpec]:
    """Loads `FILE.py:Class`, or from `FILE.py` each scenario that it defines and gives an id."""
    file, _, wanted = (target, "", "") if target.endswith(".py") else target.rpartition(":")
    path = user_path(file)
    module = import_file(path, "scenario")
    own = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Scenario) and value.__module__ == module.__name__
    }
    if wanted and wanted not in vars(module):
        raise UsageError(f"{file} has no class {wanted!r}" + (f"; try: {', '.join(own)}" if own else ""))
    if not (wanted or own):
        raise UsageError(f"{file} has no subclass of simengine.parts.Scenario")
    names = [wanted] if wanted else [name for name, kind in own.items() if "id" in vars(kind)] or list(own)
    kinds = {name: _checked(vars(module)[name], f"{file}:{name}") for name in names}
    return [ScenarioSpec.of(kind, f"{path.resolve()}:{name}") for name, kind in kinds.items()]


def _checked(value: object, name: str) -> type[Scenario]:
    if not (isinstance(value, type) and issubclass(value, Scenario)):
        raise UsageError(f"{name} is not a subclass of simengine.parts.Scenario")
    unset = [attribute for attribute in ("id", "summary") if not isinstance(getattr(value, attribute, None), str)]
    if missing := [*unset, *sorted(value.__abstractmethods__)]:
        raise UsageError(f"{name} must define {', '.join(missing)}")
    if not inspect.iscoroutinefunction(value.play):
        raise UsageError(f"{name} must define play with async def")
    return value
