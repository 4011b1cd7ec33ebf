"""`sweep.json`: the units that a folder should hold, and the settings that make them comparable."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, JsonValue, StringConstraints

from simengine._base.errors import UsageError
from simengine._run.revisions.revision import Sources, engine_hash
from simengine._store import PLAN
from simengine._sweep.units import Unit, job_to_inspect

FORMAT = 1
MAX_PLAN_BYTES = 64 * 2**20
_MODEL = "--model"

Facts = dict[str, JsonValue]
Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,200}$")]  # it names a folder


class Entry(BaseModel):
    scenario: str
    arm: str
    inputs: str | None = None  # its name in `Plan.inputs`
    arm_inputs: str | None = None  # likewise


class Plan(BaseModel):
    format: int = FORMAT
    engine: str | None = None  # the hash of simengine's source
    settings: Facts
    arms: dict[str, Facts]
    scenarios: dict[str, Facts]
    inputs: dict[str, Facts] = {}  # by scenario, arm and varied values, since each may name other files
    units: dict[Key, Entry]  # of every shard

    def joined(self, other: "Plan", where: str, has_grades: Callable[[str], bool] = lambda _: True) -> "Plan":
        """Raises UsageError if `other` differs in a setting under which something was graded.

        After a change to simengine, no run of this plan stands, and only the options are compared.
        """

        def compare(subject: str, here: Facts, there: Facts, keys: Iterable[str]) -> None:
            names = [name for name in here | there if not _agrees(name, here.get(name), there.get(name))]
            names = [name for name in names if self.engine == other.engine or name.startswith("--")]
            if names and any(map(has_grades, keys)):
                was, now = (_shown(facts.get(names[0])) for facts in (here, there))
                advice = "name further models after the earlier ones, or " if names[0] == _MODEL else ""
                raise UsageError(f"{where}: {names[0]}{subject} was {was} and is now {now}; {advice}use another folder")

        compare("", self.settings, other.settings, self.units)
        for arm in sorted(self.arms.keys() & other.arms.keys()):
            keys = (key for key, entry in self.units.items() if entry.arm == arm)
            compare(f" for {arm}", self.arms[arm], other.arms[arm], keys)
        for name in sorted(self.scenarios.keys() & other.scenarios.keys()):
            keys = (key for key, entry in self.units.items() if entry.scenario == name)
            compare(f" for {name}", self.scenarios[name], other.scenarios[name], keys)
        for name in sorted(self.inputs.keys() & other.inputs.keys()):
            keys = (key for key, entry in self.units.items() if name in (entry.inputs, entry.arm_inputs))
            compare(f" for {name}", self.inputs[name], other.inputs[name], keys)
        if self.engine != other.engine:
            return other
        return Plan(
            engine=other.engine,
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
    by_arm = defaultdict(list)
    inputs = {}
    for unit in units:
        by_arm[unit.arm].append(unit)
        inputs[_inputs_name(unit)] = _hash_facts({**unit.revision.scenario, **unit.hashes})
        inputs[_arm_inputs_name(unit)] = _hash_facts(unit.revision.arm)
    return Plan(
        engine=engine_hash(),
        settings={
            "--pace": first.settings.pace.value,
            "--profile": first.settings.profile,
            "--persona-model": first.settings.persona_model,
            "--vary": ", ".join(sorted(first.varied)) or None,
        },
        arms={arm: _arm_facts(own) for arm, own in by_arm.items()},
        scenarios={name: _scenario_facts(unit) for name, unit in {unit.spec.id: unit for unit in units}.items()},
        inputs=inputs,
        units={
            unit.key: Entry(
                scenario=unit.spec.id, arm=unit.arm, inputs=_inputs_name(unit), arm_inputs=_arm_inputs_name(unit)
            )
            for unit in units
        },
    )


def _agrees(name: str, earlier: JsonValue, later: JsonValue) -> bool:
    """Models may be added after an arm's first, whose runs keep their folders."""
    if name == _MODEL and isinstance(later, list):
        kept = earlier if isinstance(earlier, list) else [earlier]
        return kept[0] == later[0] and all(model in later for model in kept)
    return earlier == later


def _inputs_name(unit: Unit) -> str:
    return f"{unit.spec.id} on {_arm_inputs_name(unit)}"


def _arm_inputs_name(unit: Unit) -> str:
    varied = [f"{key}={json.dumps(unit.varied[key], sort_keys=True, default=str)}" for key in sorted(unit.varied)]
    return ", ".join([unit.arm, *varied])


def _hash_facts(sources: Sources) -> Facts:
    return {f"the hash of the {name}": digest[:12] for name, digest in sources.items()}


def _arm_facts(units: Sequence[Unit]) -> Facts:
    unit, models = units[0], dict.fromkeys(each.further_model or units[0].model for each in units)
    job = job_to_inspect(unit.spec, unit.cells, unit.settings)
    given = unit.settings.model_dump(mode="json")
    # A limit only decides when a run ends as `error`, so a resume may raise it.
    values = _flat({name: value for name, value in given["set"].items() if name != "limits"})
    return {
        _MODEL: [*models] if len(models) > 1 else unit.model,
        "--base-url": next((each.settings.base_url for each in units if each.settings.base_url), None),
        "--mount": given["mounts"],
        "the version": job.arm.version,
        **{f"--set {name}": value for name, value in values.items() if not _is_under(name, unit.varied)},
    }


def _scenario_facts(unit: Unit) -> Facts:
    spec, settings = unit.spec, unit.settings
    text = spec.source_file and spec.source_file.text.replace("\r\n", "\n")
    return {
        "--weeks": settings.weeks or spec.kind.default_weeks,
        "--start": settings.start.isoformat(),
        "--zone": settings.zone,
        "the choice of cells": list(unit.cells),
        "the hash of the file": hashlib.sha256(text.encode()).hexdigest()[:12] if text else None,
    }


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Facts:
    flat: Facts = {}
    for name, value in tree.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


def _is_under(name: str, keys: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{key}.") for key in keys)


def _shown(value: JsonValue) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)[:200]
