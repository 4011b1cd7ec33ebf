"""Makes a scenario of a user's case file."""

import functools
from collections.abc import Mapping
from pathlib import Path

from simengine._base.errors import UsageError, unknown
from worlds.documents.document import read_text
from worlds.loaders.case_files import Case, read_case
from worlds.scenario.base import Scenario
from worlds.tracks.usecases.world import UseCase


def scenario_of(path: Path, built_in: Mapping[str, type[Scenario]]) -> type[Scenario]:
    case = read_case(path)
    worlds = {kind.case.world: kind for kind in built_in.values() if issubclass(kind, UseCase)}
    name = case.world.strip().lower().replace("-", "_").removeprefix("usecases/")
    if name not in worlds:
        raise UsageError(f"{path}: world: {unknown('world', case.world, worlds)}")
    return _with_case(worlds[name], case, (path.name, read_text(path)))


@functools.cache  # a file that is named twice runs once
def _with_case(world: type[Scenario], case: Case, source_file: tuple[str, str]) -> type[Scenario]:
    attributes = {"id": f"cases/{case.name}", "case": case, "source_file": source_file}
    return type(world.__name__, (world,), attributes | {"__module__": world.__module__})
