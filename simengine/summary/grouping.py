"""Sorts results into groups that share their conditions, names what sets each apart, and works out its figures."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from scorers import statistics
from simengine._records.results import RunResult
from simengine._store import SCENARIO_FOLDER
from simengine._store.stored import StoredRun
from simengine.summary.model import OUTCOMES, Group, Seed, shares_of

EDITION = "edition"  # among a group's revisions, unless it is 1


def conditions_of(run: StoredRun, result: RunResult) -> dict[str, JsonValue]:
    """Gives what runs must share to be counted together. Limits, budgets and paths do not change how one is graded."""
    settings = run.manifest.settings
    optional: dict[str, Any] = {
        **flattened("", {name: value for name, value in settings.set.items() if name in ("arm", "scripted")}),
        **flattened("model.", settings.model_options),
        **flattened("parameters.", run.manifest.parameters),
        "faults": settings.set.get("faults") or None,
        "forks": [fork.model_dump(mode="json") for fork in settings.forks] or None,
        "base_url": settings.base_url,
        "pace": result.asked_pace or result.pace,  # or the misses, which are confirmed, would be a group of their own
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
    if manifest.edition != 1:
        sources[EDITION] = str(manifest.edition)
    if manifest.scenario_file:  # two files may give one name to different scenarios
        with suppress(OSError):
            text = (run.path / SCENARIO_FOLDER / Path(manifest.scenario_file).name).read_bytes()
            sources["scenario_file"] = hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest()[:8]
    return sources | ({"arm_version": version} if (version := manifest.versions.get("arm")) else {})


def is_the_arms(name: str) -> bool:
    """Tells whether a condition belongs to the arm, so that two arms may differ in it and face the same test."""
    return name in ("pace", "arm_source", "arm_version") or name.startswith("arm.")


def is_the_models(name: str) -> bool:
    """Tells whether a condition says which model answered, or how it was reached."""
    return name in ("evidence", "model", "persona_model", "base_url") or name.startswith("model.")


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def differing(tables: Iterable[Mapping[str, JsonValue]]) -> list[str]:
    every = list(tables)
    names = dict.fromkeys(name for table in every for name in table)
    return [name for name in names if len({canonical(table.get(name)) for table in every}) > 1]


def describe(table: Mapping[str, JsonValue], names: Iterable[str]) -> str:
    """Lists the named values as `name=value`, leaving out those that the table lacks."""
    values = {
        name if (short := name.removeprefix("parameters.")) in table else short: table.get(name) for name in names
    }
    shown = {name: value if isinstance(value, str) else canonical(value) for name, value in values.items()}
    return ", ".join(f"{name}={shown[name]}" for name, value in values.items() if value is not None)


def flattened(prefix: str, tree: Mapping[str, Any]) -> dict[str, JsonValue]:
    flat: dict[str, JsonValue] = {}
    for name, value in tree.items():
        flat |= flattened(f"{prefix}{name}.", value) if isinstance(value, dict) else {prefix + name: value}
    return flat


MAX_K = 10
_ALWAYS_NAMED = ("evidence", "model", "persona_model", "profile")


@dataclass
class _Pool:
    scenario: str
    arm: str
    conditions: dict[str, JsonValue]
    revisions: dict[str, str]
    results: list[RunResult] = field(default_factory=list)

    @property
    def traits(self) -> dict[str, JsonValue]:
        return {**self.conditions, **self.revisions}


def group_runs(runs: Sequence[StoredRun]) -> tuple[tuple[RunResult, ...], tuple[Group, ...]]:
    """Returns the results in order of group and seed, and the groups, which hold indexes into them."""
    by_key: dict[tuple[str, str, str], _Pool] = {}
    for run in runs:
        for result in run.results:
            pool = _Pool(result.scenario, result.arm, conditions_of(run, result), revisions_of(run))
            by_key.setdefault((pool.scenario, pool.arm, canonical(pool.traits)), pool).results.append(result)
    pools = [by_key[key] for key in sorted(by_key)]
    results: list[RunResult] = []
    groups = []
    for pool, label in zip(pools, _labels(pools), strict=True):
        pool.results.sort(key=lambda result: (result.seed, result.path.name))
        groups.append(_group(pool, label, len(results)))
        results += pool.results
    return tuple(results), tuple(groups)


def _labels(pools: Sequence[_Pool]) -> list[str]:
    """Names what sets each group apart. Parameters count only within a scenario, and settings within an arm."""
    of_scenario, of_arm = defaultdict(list), defaultdict(list)
    for pool in pools:
        of_scenario[pool.scenario].append({name: value for name, value in pool.traits.items() if not is_the_arms(name)})
        of_arm[pool.arm].append({name: value for name, value in pool.traits.items() if is_the_arms(name)})
    everywhere = differing({name: pool.conditions[name] for name in _ALWAYS_NAMED} for pool in pools)
    by_scenario = {scenario: differing(tables) for scenario, tables in of_scenario.items()}
    by_arm = {arm: differing(tables) for arm, tables in of_arm.items()}
    return [describe(pool.traits, [*everywhere, *by_scenario[pool.scenario], *by_arm[pool.arm]]) for pool in pools]


def _group(pool: _Pool, label: str, first: int) -> Group:
    by_seed = defaultdict(list)
    for result in pool.results:
        by_seed[result.seed].append(result.outcome)
    seeds = tuple(Seed(seed=seed, outcomes=tuple(outcomes)) for seed, outcomes in by_seed.items())
    shares = list(shares_of(seeds).values())
    counts = Counter(result.outcome for result in pool.results)
    rate = statistics.rate(shares) if shares else None
    chances = {k: statistics.pass_hat_k(shares, k) for k in range(1, MAX_K + 1)}
    return Group(
        scenario=pool.scenario,
        arm=pool.arm,
        label=label,
        conditions=pool.conditions,
        revisions=pool.revisions,
        runs=tuple(range(first, first + len(pool.results))),
        counts={outcome: counts[outcome] for outcome in OUTCOMES},
        seeds=seeds,
        rate=rate.value if rate else None,
        interval=(rate.low, rate.high) if rate else None,
        pass_k={k: chance for k, chance in chances.items() if chance is not None},
    )
