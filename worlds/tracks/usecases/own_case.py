"""Makes a scenario of a user's case file."""

import functools
from collections.abc import Mapping
from pathlib import Path

from clock.errors import UsageError, unknown
from worlds.case_files import Case, read_case
from worlds.scenario import Scenario
from worlds.tracks.usecases.use_case import UseCase


def scenario_of(path: Path, built_in: Mapping[str, type[Scenario]]) -> type[Scenario]:
    case = read_case(path)
    worlds = {kind.case.world: kind for kind in built_in.values() if issubclass(kind, UseCase)}
    name = case.world.strip().lower().replace("-", "_").removeprefix("usecases/")
    if name not in worlds:
        raise UsageError(f"{path}: world: {unknown('world', case.world, worlds)}")
    return _with_case(worlds[name], case)


@functools.cache  # a file that is named twice runs once
def _with_case(world: type[Scenario], case: Case) -> type[Scenario]:
    return type(world.__name__, (world,), {"id": f"cases/{case.name}", "case": case, "__module__": world.__module__})
