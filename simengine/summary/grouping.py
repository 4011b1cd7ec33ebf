"""Sorts results into groups, and works out each group's figures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from scorers import statistics
from simengine._records.results import RunResult
from simengine._store.stored import StoredRun
from simengine.summary.conditions import canonical, conditions_of, describe, differing, is_the_arms, revisions_of
from simengine.summary.model import OUTCOMES, Group, Seed, shares_of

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
    """The results in order of group and seed, and the groups, which point into them."""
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
    """Scenarios differ in their weeks and parameters, and arms in their settings, without that being worth a word."""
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
