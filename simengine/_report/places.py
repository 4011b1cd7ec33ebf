"""Gives each group of results its row and its column in the grid, and each column a plain name."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from pydantic import JsonValue

from simengine.summary import Group
from simengine.summary.grouping import canonical, describe, differing, is_the_arms, is_the_models

MOMENT = ("parameters.step", "parameters.delay")
_ALWAYS_SHOWN = ("evidence", "model")
_INCIDENTAL = ("pace", "arm_source")  # worth a column only where one scenario was run in both ways
_WORDS = {
    "arm_version": "release {}",
    "arm.version": "release {}",
    "arm_source": "revision {}",
    "profile": "{} profile",
    "pace": "{} pace",
    "persona_model": "people voiced by {}",
    "base_url": "at {}",
}
# A path begins as one, or ends in a file's extension.
_FOLDERS = re.compile(r"""(?<![^\s'"])(?:[.~]*/(?:[^\s'"]*/)?|[^\s'":=]*/(?=[^\s'"/]*\.[a-z]+(?![^\s'":])))""")
Key = TypeVar("Key")


class Configuration(NamedTuple):
    """What is under test, and so a column of the grid: an arm and a model, as they were set up."""

    id: str  # it does not change when more runs are added
    evidence: str
    arm: str
    model: str
    setup: tuple[str, ...]  # what else sets it apart, in words


class Place(NamedTuple):
    variant: str  # what sets the row apart from the scenario's others
    test: str  # groups that have the same faced the same scenario, on the same terms
    configuration: Configuration


def places(groups: Sequence[Group], timed: Collection[int] = ()) -> list[Place]:
    """Gives each group its row and column. Those in `timed` belong to timing windows, which get one place each."""
    rows, columns = [], []
    for number, group in enumerate(groups):
        hidden = (*_ALWAYS_SHOWN, *(MOMENT if number in timed else ()))
        traits = {name: value for name, value in {**group.conditions, **group.revisions}.items() if name not in hidden}
        column = {name: value for name, value in traits.items() if _is_of_the_column(name)}
        rows.append({name: value for name, value in traits.items() if name not in column})
        columns.append(column)
    variants = _differences([group.scenario for group in groups], rows)
    setups = _differences([group.arm for group in groups], columns)
    within = _differences([(group.arm, group.scenario) for group in groups], columns)
    clashes = {(arm, name) for (arm, _), names in within.items() for name in names}
    for arm, names in setups.items():
        setups[arm] = [name for name in names if name not in _INCIDENTAL or (arm, name) in clashes]
    profiles = differing({"profile": column["profile"]} for column in columns)
    addresses = _differences([(group.arm, str(group.conditions["model"])) for group in groups], columns)
    placed = []
    for group, row, column in zip(groups, rows, columns, strict=True):
        names = [*profiles, *setups[group.arm]]
        tested = str(group.conditions["evidence"]), group.arm, str(group.conditions["model"] or "")
        traits = {name: value for name, value in column.items() if name not in _INCIDENTAL or name in names}
        if "base_url" not in addresses[group.arm, str(group.conditions["model"])]:  # the model's name sets it apart
            names = [name for name in names if name != "base_url"]
        configuration = Configuration(short_hash([tested, traits]), *tested, _in_words(column, names))
        test = canonical([tested[0], group.scenario, row, [group.conditions.get(name) for name in MOMENT]])
        placed.append(Place(describe(row, variants[group.scenario]), test, configuration))
    return placed


def _is_of_the_column(name: str) -> bool:
    return name == "profile" or is_the_arms(name) or is_the_models(name)


def short_hash(value: object) -> str:
    return hashlib.sha256(canonical(value).encode(errors="replace")).hexdigest()[:12]


def _in_words(traits: Mapping[str, JsonValue], names: Sequence[str]) -> tuple[str, ...]:
    words = (
        _WORDS[name].format(traits[name]) if name in _WORDS else describe(traits, [name])
        for name in names
        if traits.get(name) is not None
    )
    return tuple(dict.fromkeys(words))


def arm_name(arm: str) -> str:
    """Leaves out the folders of each file, and keeps any other slash, as in an address or a model's name."""
    return _FOLDERS.sub("", arm.removeprefix("cmd:")) or arm


def plain_names(configurations: Sequence[Configuration], with_model: bool = True) -> list[str]:
    """Names each as a person would. A file's folders are left out, unless two arms differ only in those."""
    short = {each.arm: arm_name(each.arm) for each in configurations}
    taken = Counter(short.values())
    names = []
    for each in configurations:
        arm = short[each.arm] if taken[short[each.arm]] == 1 else each.arm
        model = re.sub(r"^scripted:(\w+)$", r"the \1 plan", each.model)
        setup = ", ".join([*each.setup, *(["recorded"] if each.evidence == "recorded" else [])])
        names.append(arm + (f" with {model}" if model and with_model else "") + (f" ({setup})" if setup else ""))
    return names


def _differences(keys: Sequence[Key], tables: Sequence[dict[str, JsonValue]]) -> dict[Key, list[str]]:
    alike = defaultdict(list)
    for key, table in zip(keys, tables, strict=True):
        alike[key].append(table)
    return {key: differing(tables) for key, tables in alike.items()}
