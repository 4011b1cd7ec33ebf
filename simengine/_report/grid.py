"""Gives each of a summary's groups its row and column in the grid."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

from pydantic import JsonValue

from simengine.summary import Group
from simengine.summary.conditions import describe, differing, is_the_arms

MOMENT = ("parameters.step", "parameters.delay")
_ALWAYS_SHOWN = ("evidence", "model")
_OF_THE_COLUMN = ("persona_model", "profile", "base_url")
_INCIDENTAL = ("pace", "arm_source")  # worth a column only where one scenario was run in both ways
Key = TypeVar("Key")


class Place(NamedTuple):
    evidence: str
    scenario: str
    variant: str  # what sets the row apart from the scenario's others
    arm: str
    model: str
    setup: str  # what else sets the column apart

    @property
    def column(self) -> str:
        return " · ".join(filter(None, (self.arm, self.model, self.setup)))


def places(groups: Sequence[Group], timed: Collection[int] = ()) -> list[Place]:
    """The groups numbered in `timed` are points of a correction window, and those of one window share a place."""
    rows, columns = [], []
    for number, group in enumerate(groups):
        hidden = (*_ALWAYS_SHOWN, *(MOMENT if number in timed else ()))
        traits = {name: value for name, value in {**group.conditions, **group.revisions}.items() if name not in hidden}
        column = {name: value for name, value in traits.items() if name in _OF_THE_COLUMN or is_the_arms(name)}
        rows.append({name: value for name, value in traits.items() if name not in column})
        columns.append(column)
    variants = _differences([group.scenario for group in groups], rows)
    setups = _differences([group.arm for group in groups], columns)
    within = _differences([(group.arm, group.scenario) for group in groups], columns)
    clashes = {(arm, name) for (arm, _), names in within.items() for name in names}
    for arm, names in setups.items():
        setups[arm] = [name for name in names if name not in _INCIDENTAL or (arm, name) in clashes]
    profiles = differing({"profile": column["profile"]} for column in columns)
    return [
        Place(
            evidence=str(group.conditions["evidence"]),
            scenario=group.scenario,
            variant=describe(row, variants[group.scenario]),
            arm=group.arm,
            model=str(group.conditions["model"] or ""),
            setup=describe(column, [*profiles, *setups[group.arm]]),
        )
        for group, row, column in zip(groups, rows, columns, strict=True)
    ]


def _differences(keys: Sequence[Key], tables: Sequence[dict[str, JsonValue]]) -> dict[Key, list[str]]:
    alike = defaultdict(list)
    for key, table in zip(keys, tables, strict=True):
        alike[key].append(table)
    return {key: differing(tables) for key, tables in alike.items()}
