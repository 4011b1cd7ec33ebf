"""Finds the built-in scenarios. A new one is a new module in a track's folder, with no list to edit."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping, Sequence

from clock.errors import unknown
from worlds import tracks
from worlds.scenario import Scenario


@functools.cache
def scenarios() -> Mapping[str, type[Scenario]]:
    found: dict[str, type[Scenario]] = {}
    for entry in pkgutil.walk_packages(tracks.__path__, f"{tracks.__name__}."):
        for value in vars(importlib.import_module(entry.name)).values():
            if isinstance(value, type) and issubclass(value, Scenario) and "id" in vars(value):
                found[value.id] = value
    return dict(sorted(found.items()))


def select(targets: Sequence[str | type[Scenario]]) -> list[type[Scenario]]:
    """The scenarios that `track`, `track/scenario` or `all` name, each once."""
    groups: dict[str, list[type[Scenario]]] = {}
    for name, scenario in scenarios().items():
        for group in (name, name.partition("/")[0], "all"):
            groups.setdefault(group, []).append(scenario)
    chosen: list[type[Scenario]] = []
    for target in targets:
        if not isinstance(target, str):
            chosen.append(target)
            continue
        name = target.strip().rstrip("/").replace("-", "_").lower()
        if name not in groups:
            raise unknown("scenario", target, groups)
        chosen += groups[name]
    return list(dict.fromkeys(chosen))
