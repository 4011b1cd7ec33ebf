"""Finds the built-in scenarios. A new one is a new module in a track's folder, with no list to edit."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from worlds.scenario.base import Scenario
from worlds.scenario.spec import ScenarioSpec

_FOLDER = Path(__file__).parents[1] / "tracks"


@functools.cache
def tracks() -> tuple[str, ...]:
    return tuple(sorted(entry.name for entry in pkgutil.iter_modules([str(_FOLDER)])))


def scenarios(track: str | None = None) -> dict[str, ScenarioSpec]:
    """Gives the scenarios of one track, or of all, by id. Only those tracks are imported."""
    return {name: spec for each in tracks() if track in (None, each) for name, spec in _of_track(each).items()}


def cells(track: str | None = None) -> dict[str, ScenarioSpec]:
    """Gives each cell's scenario. In each track the controls come first, since they can void other cells."""
    specs = sorted(scenarios(track).values(), key=lambda spec: (spec.id.partition("/")[0], spec.kind.role != "control"))
    return {cell: spec for spec in specs for cell in spec.cell_ids}


def find(name: str) -> ScenarioSpec | None:
    """Finds a scenario by its id, or by that of one of its cells."""
    track = name.partition("/")[0]
    return scenarios(track).get(name) or cells(track).get(name)


def in_own_module(name: str) -> ScenarioSpec | None:
    """Finds `track/name` if it is in a module of that name, as most are, without importing the rest of the track."""
    track, _, stem = name.partition("/")
    modules = [module for module in _modules_of(track) if module.endswith(f".{stem}")] if track in tracks() else []
    return _defined_in(modules).get(name)


@functools.cache
def _of_track(track: str) -> Mapping[str, ScenarioSpec]:
    return _defined_in(_modules_of(track))


def _modules_of(track: str) -> list[str]:
    files = (path.relative_to(_FOLDER).with_suffix("") for path in sorted((_FOLDER / track).rglob("[a-z]*.py")))
    return [".".join(("worlds.tracks", *file.parts)) for file in files]


def _defined_in(modules: Iterable[str]) -> dict[str, ScenarioSpec]:
    values = (value for module in modules for value in vars(importlib.import_module(module)).values())
    kinds = (value for value in values if isinstance(value, type) and issubclass(value, Scenario))
    return dict(sorted({kind.id: ScenarioSpec.of(kind) for kind in kinds if "id" in vars(kind)}.items()))
