"""Finds the built-in scenarios. A new one is a new module in a track's folder, with no list to edit."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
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


@functools.cache
def _of_track(track: str) -> Mapping[str, ScenarioSpec]:
    found = {}
    for entry in pkgutil.walk_packages([str(_FOLDER / track)], f"worlds.tracks.{track}."):
        for value in vars(importlib.import_module(entry.name)).values():
            if isinstance(value, type) and issubclass(value, Scenario) and "id" in vars(value):
                found[value.id] = ScenarioSpec.of(value)
    return dict(sorted(found.items()))
