"""Finds scenarios. A new built-in one is a new module in a track's folder, with no list to edit."""

import functools
import importlib
import os
import pkgutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from simengine._base.environment import user_path
from simengine._base.errors import UsageError, unknown
from worlds import tracks
from worlds.loaders import case_files, own_case
from worlds.loaders import python_files as python_scenarios
from worlds.loaders import task_folders as own_tasks
from worlds.loaders import yaml_files as files
from worlds.scenario.base import Cell, Scenario


def _yaml_scenario(path: Path, built_in: Mapping[str, type[Scenario]]) -> type[Scenario]:
    from worlds.loaders.yaml_files.reading import (
        scenario_of,  # building its models would slow the start of every other run
    )

    return scenario_of(path, built_in)


# A file's suffix says what kind of target it is.
_FILE_KINDS = {case_files.SUFFIX: own_case.scenario_of} | dict.fromkeys(files.SUFFIXES, _yaml_scenario)


@functools.cache
def scenarios() -> Mapping[str, type[Scenario]]:
    found: dict[str, type[Scenario]] = {}
    for entry in pkgutil.walk_packages(tracks.__path__, f"{tracks.__name__}."):
        for value in vars(importlib.import_module(entry.name)).values():
            if isinstance(value, type) and issubclass(value, Scenario) and "id" in vars(value):
                found[value.id] = value
    return dict(sorted(found.items()))


def cells() -> dict[str, tuple[type[Scenario], Cell]]:
    """All that can be run, by id. Controls on a blank assistant come first, since they can void other cells."""
    found = [(scenario, cell) for scenario in scenarios().values() for cell in scenario.cells()]
    found.sort(key=lambda pair: (pair[1].id.partition("/")[0], pair[0].role != "control"))
    return {cell.id: (scenario, cell) for scenario, cell in found}


def select(targets: Sequence[str | type[Scenario]]) -> dict[type[Scenario], tuple[str, ...]]:
    """The scenarios for `track`, `track/scenario`, `all`, a file or a folder, each once, with the cells named."""
    groups: dict[str, list[tuple[type[Scenario], Cell]]] = {}
    for name, pair in cells().items():
        for group in (name, name.partition("/")[0], "all"):
            groups.setdefault(group, []).append(pair)
    chosen: list[tuple[type[Scenario], Cell]] = []
    for target in targets:
        if not isinstance(target, str):
            chosen += [(target, cell) for cell in target.cells()]
        elif (name := target.strip().rstrip("/").replace("-", "_").lower()) in groups:
            chosen += groups[name]
        elif tasks := _tasks_in(target):
            chosen += [(kind, cell) for kind in tasks for cell in kind.cells()]
        elif read := _FILE_KINDS.get(Path(target).suffix.lower()):
            kind = read(Path(target), scenarios())
            chosen += [(kind, cell) for cell in kind.cells() if kind.only_cell in (None, cell.id)]
        elif target.endswith(".py") or target.rpartition(":")[0].endswith(".py"):
            chosen += [(kind, cell) for kind in python_scenarios.load_file(target) for cell in kind.cells()]
        elif installed := _installed(name):
            chosen += installed
        elif os.path.isfile(target):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            raise UsageError(f"{target}: the name of a file to run must end in {', '.join(_FILE_KINDS)} or .py")
        elif _is_folder(target):
            raise UsageError(
                f"{target}: neither it nor a folder in it is a task, with spec.md, brief.md and grade.sh; "
                "to run a scenario file, name the file itself"
            )
        else:
            raise unknown("scenario", target, [*groups, *python_scenarios.installed_scenarios()])
    return {
        scenario: tuple(cell.id for cell in scenario.cells() if (scenario, cell) in chosen) for scenario, _ in chosen
    }


def _is_folder(target: str) -> bool:
    return bool(target.strip()) and os.path.isdir(user_path(target))  # noqa: PTH112


def _tasks_in(target: str) -> list[type[Scenario]]:
    return own_tasks.scenarios_in(user_path(target)) if _is_folder(target) else []


def _installed(name: str) -> list[tuple[type[Scenario], Cell]]:
    """Of other packages: by an entry point's name, or else by id or track."""

    def is_named(given: str) -> bool:
        return given.replace("-", "_").lower() == name

    found = []
    for label, entry in python_scenarios.installed_scenarios().items():
        if is_named(label):
            kind = python_scenarios.load_entry_point(entry)
            return [(kind, cell) for cell in kind.cells()]
        with suppress(UsageError):  # one broken package must not hide the rest
            kind = python_scenarios.load_entry_point(entry)
            names = (kind.id, kind.id.partition("/")[0])
            found += [(kind, cell) for cell in kind.cells() if any(map(is_named, (cell.id, *names)))]
    return found
