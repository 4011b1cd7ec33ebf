"""Describes every scenario and arm, built in or installed."""

from importlib.metadata import EntryPoint
from typing import Any

from arms.arm import Arm
from arms.external import ExternalArm
from simengine._base.errors import UsageError
from simengine._hosts.registry import BUILT_IN, installed_adapters, load_entry_point
from worlds.loaders import catalog
from worlds.loaders import python_files as python_scenarios
from worlds.scenario.base import Cell, Scenario


def catalogue() -> dict[str, list[dict[str, Any]]]:
    scenarios = [_cell(scenario, cell) for scenario, cell in catalog.cells().values()]
    scenarios += [cell for entry in python_scenarios.installed_scenarios().values() for cell in _cells_of(entry)]
    arms = [_described(arm.name, arm) for arm in BUILT_IN]
    taken = {arm.name for arm in BUILT_IN}
    arms += [_installed(name, entry) for name, entry in installed_adapters().items() if name not in taken]
    return {"scenarios": scenarios, "arms": arms}


def has_plugins() -> bool:
    return bool(installed_adapters() or python_scenarios.installed_scenarios())


def _cell(scenario: type[Scenario], cell: Cell) -> dict[str, Any]:
    return {
        "id": cell.id,
        "summary": cell.summary,
        "role": cell.role,
        "plans": list(scenario.plans),
        "needs": sorted(scenario.needs),
        "default_weeks": scenario.default_weeks,
        "parameters": scenario.parameters_type.model_construct().model_dump(mode="json"),
    }


def _cells_of(entry: EntryPoint) -> list[dict[str, Any]]:
    try:
        scenario = python_scenarios.load_entry_point(entry)
    except UsageError as error:
        return [_cell(Scenario, Cell(entry.name, f"Broken: {error}.")) | {"plans": []}]  # type: ignore[type-abstract]
    return [_cell(scenario, cell) for cell in scenario.cells()]


def _described(name: str, arm: type[Arm]) -> dict[str, Any]:
    return {
        "name": name,
        "summary": arm.summary,
        "version": arm.version,
        "external": issubclass(arm, ExternalArm),
        "lacks": sorted(arm.lacks),
    }


def _installed(name: str, entry: EntryPoint) -> dict[str, Any]:
    """One broken package must not hide the rest."""
    try:
        arm = load_entry_point(entry)
    except UsageError as error:
        return {"name": name, "summary": f"Broken: {error}", "version": None, "external": None, "lacks": []}
    return _described(name, arm) | {"summary": arm.summary or entry.value}
