"""`sweep.json`: the units that a folder should hold, and the settings that make them comparable."""

import hashlib
import inspect
import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, JsonValue, StringConstraints

import simengine
from arms.arm import Arm
from arms.command.arm import PREFIX
from clock.errors import UsageError
from simengine.registry import is_built_in
from simengine.sweeping.units import Unit, job_to_inspect

PLAN = "sweep.json"
FORMAT = 1
MAX_PLAN_BYTES = 64 * 2**20

Facts = dict[str, JsonValue]
Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,200}$")]  # it names a folder


class Entry(BaseModel):
    scenario: str
    arm: str
    inputs: str | None = None  # its name in `Plan.inputs`


class Plan(BaseModel):
    format: int = FORMAT
    settings: Facts
    arms: dict[str, Facts]
    scenarios: dict[str, Facts]
    inputs: dict[str, Facts] = {}  # by scenario, arm and varied values, since each may name other files
    units: dict[Key, Entry]  # of every shard

    def joined(self, other: "Plan", where: str, has_grades: Callable[[str], bool] = lambda _: True) -> "Plan":
        """Raises UsageError if `other` differs in a setting under which something was graded."""

        def compare(subject: str, here: Facts, there: Facts, keys: Iterable[str]) -> None:
            names = [name for name in here | there if here.get(name) != there.get(name)]
            if names and any(map(has_grades, keys)):
                was, now = (_shown(facts.get(names[0])) for facts in (here, there))
                raise UsageError(f"{where}: {names[0]}{subject} was {was} and is now {now}; use another folder")

        compare("", self.settings, other.settings, self.units)
        for arm in sorted(self.arms.keys() & other.arms.keys()):
            keys = (key for key, entry in self.units.items() if entry.arm == arm)
            compare(f" for {arm}", self.arms[arm], other.arms[arm], keys)
        for name in sorted(self.scenarios.keys() & other.scenarios.keys()):
            keys = (key for key, entry in self.units.items() if entry.scenario == name)
            compare(f" for {name}", self.scenarios[name], other.scenarios[name], keys)
        for name in sorted(self.inputs.keys() & other.inputs.keys()):
            keys = (key for key, entry in self.units.items() if entry.inputs == name)
            compare(f" for {name}", self.inputs[name], other.inputs[name], keys)
        return Plan(
            settings=other.settings,
            arms=self.arms | other.arms,
            scenarios=self.scenarios | other.scenarios,
            inputs=self.inputs | other.inputs,
            units=self.units | other.units,
        )

    def write(self, folder: Path) -> None:
        draft = folder / f".{PLAN}.part"
        draft.write_text(json.dumps(self.model_dump(), indent=1) + "\n")
        draft.replace(folder / PLAN)


def read_plan(folder: Path) -> Plan | None:
    path = folder / PLAN
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(MAX_PLAN_BYTES))
        if fields["format"] > FORMAT:
            raise UsageError(f"{path} has format {fields['format']}, and this release reads up to {FORMAT}; upgrade")
        return Plan.model_validate(fields)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"{path} is damaged, or is not a sweep's plan") from None


def plan_of(units: Sequence[Unit]) -> Plan:
    first = units[0]
    return Plan(
        settings={
            "the version of simengine": simengine.__version__,
            "--pace": first.settings.pace.value,
            "--profile": first.settings.profile,
            "--persona-model": first.settings.persona_model,
            "--vary": ", ".join(sorted(first.varied)) or None,
        },
        arms={arm: _arm_facts(unit) for arm, unit in {unit.arm: unit for unit in units}.items()},
        scenarios={name: _scenario_facts(unit) for name, unit in {unit.kind.id: unit for unit in units}.items()},
        inputs={name: _input_facts(unit) for unit in reversed(units) if (name := _inputs_name(unit))},
        units={unit.key: Entry(scenario=unit.kind.id, arm=unit.arm, inputs=_inputs_name(unit)) for unit in units},
    )


def _inputs_name(unit: Unit) -> str | None:
    varied = [f"{key}={json.dumps(unit.varied[key], sort_keys=True, default=str)}" for key in sorted(unit.varied)]
    return ", ".join([f"{unit.kind.id} on {unit.arm}", *varied]) if unit.hashes else None


def _input_facts(unit: Unit) -> Facts:
    return {f"the hash of the {name}": digest[:12] for name, digest in unit.hashes.items()}


def _arm_facts(unit: Unit) -> Facts:
    job = job_to_inspect(unit.kind, unit.cells, unit.settings)
    given = unit.settings.model_dump(mode="json")
    # A limit only decides when a run ends as `error`, so a resume may raise it.
    values = _flat({name: value for name, value in given["set"].items() if name != "limits"})
    return {
        "--model": unit.model,
        "--base-url": given["base_url"],
        "--mount": given["mounts"],
        "the version": job.arm.version,
        "the hash of the source": _hash(_arm_sources(job.arm)),
        **{f"--set {name}": value for name, value in values.items() if not _is_under(name, unit.varied)},
    }


def _scenario_facts(unit: Unit) -> Facts:
    kind, settings = unit.kind, unit.settings
    files = [Path(kind.origin.rpartition(":")[0])] if kind.origin else []
    return {
        "--weeks": settings.weeks or kind.default_weeks,
        "--start": settings.start.isoformat(),
        "--zone": settings.zone,
        "the choice of cells": list(unit.cells),
        "the hash of the file": _hash([kind.source_file[1].encode()] if kind.source_file else _contents(files)),
    }


def _arm_sources(arm: Arm) -> list[bytes]:
    if arm.name.startswith(PREFIX):
        program, *arguments = shlex.split(arm.name.removeprefix(PREFIX))
        return _contents(map(Path, arguments or [program]))
    if not is_built_in(arm):
        with suppress(OSError, TypeError):  # defined in a notebook
            return _contents([Path(inspect.getfile(type(arm)))])
    return []


def _contents(paths: Iterable[Path]) -> list[bytes]:
    found = []
    for path in paths:
        with suppress(OSError):  # a word of a command that names no file
            found += [path.read_bytes()] if path.is_file() else []
    return found


def _hash(contents: Sequence[bytes]) -> str | None:
    return hashlib.sha256(b"\0".join(contents).replace(b"\r\n", b"\n")).hexdigest()[:12] if contents else None


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Facts:
    flat: Facts = {}
    for name, value in tree.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


def _is_under(name: str, keys: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{key}.") for key in keys)


def _shown(value: JsonValue) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)[:200]
