"""What runs must share to be counted together, and how a difference in it is named."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from simengine._records.results import RunResult
from simengine._store import SCENARIO_FOLDER
from simengine._store.stored import StoredRun

OF_THE_MODEL = ("evidence", "model", "persona_model", "base_url")


def conditions_of(run: StoredRun, result: RunResult) -> dict[str, JsonValue]:
    """Limits, budgets and paths are left out: they decide whether a run is graded, and not how."""
    settings = run.manifest.settings
    optional: dict[str, Any] = {
        **_flat("", {name: value for name, value in settings.set.items() if name in ("arm", "scripted")}),
        **_flat("parameters.", run.manifest.parameters),
        "faults": settings.set.get("faults") or None,
        "forks": [fork.model_dump(mode="json") for fork in settings.forks] or None,
        "base_url": settings.base_url,
        "pace": result.pace,
    }
    return {
        "evidence": result.evidence,
        "model": result.model,
        "persona_model": result.persona_model,
        "profile": result.profile,
        "weeks": settings.weeks,
        "start": settings.start.isoformat(),
        "zone": settings.zone,
        **{name: value for name, value in optional.items() if value is not None},
    }


def revisions_of(run: StoredRun) -> dict[str, str]:
    manifest = run.manifest
    sources = {f"{name}_source": digest[:8] for name, digest in manifest.hashes.items() if digest}
    if manifest.scenario_file:  # two files may give one name to different scenarios
        with suppress(OSError):
            text = (run.path / SCENARIO_FOLDER / Path(manifest.scenario_file).name).read_bytes()
            sources["scenario_file"] = hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest()[:8]
    return sources | ({"arm_version": version} if (version := manifest.versions.get("arm")) else {})


def is_the_arms(name: str) -> bool:
    """Whether two arms may differ in this, and still be facing the same test."""
    return name in ("pace", "arm_source", "arm_version") or name.startswith("arm.")


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def differing(tables: Iterable[Mapping[str, JsonValue]]) -> list[str]:
    every = list(tables)
    names = dict.fromkeys(name for table in every for name in table)
    return [name for name in names if len({canonical(table.get(name)) for table in every}) > 1]


def describe(table: Mapping[str, JsonValue], names: Iterable[str]) -> str:
    """What the table lacks goes unsaid."""
    values = {
        name if (short := name.removeprefix("parameters.")) in table else short: table.get(name) for name in names
    }
    shown = {name: value if isinstance(value, str) else canonical(value) for name, value in values.items()}
    return ", ".join(f"{name}={shown[name]}" for name, value in values.items() if value is not None)


def _flat(prefix: str, tree: Mapping[str, Any]) -> dict[str, JsonValue]:
    flat: dict[str, JsonValue] = {}
    for name, value in tree.items():
        flat |= _flat(f"{prefix}{name}.", value) if isinstance(value, dict) else {prefix + name: value}
    return flat
