"""Compares a summary with an earlier one, firing by firing and check by check, for a CI to gate on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePath
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import JsonValue

from arms.harnesses.command import PREFIX
from scorers.verdict import CREDITED, check_title
from simengine._base.errors import UsageError
from simengine._base.events import Frozen
from simengine._hosts.registry import names_a_harness_file
from simengine._records.results import GRADED, RunResult
from simengine.summary.grouping import EDITION, canonical, describe, differing, is_the_arms, is_the_models
from simengine.summary.model import Group, Summary
from worlds.scenario.figures import percent

HELD = 0.5  # the credit for a held firing, as in a series' points


def graded_by_seed(summary: Summary, group: Group) -> dict[int, list[RunResult]]:
    by_seed = defaultdict(list)
    for result in (summary.runs[place] for place in group.runs):
        if result.outcome in GRADED:
            by_seed[result.seed].append(result)
    return dict(by_seed)


def credit_by_check(result: RunResult) -> dict[str, float | None]:
    """Gives each check, by name, a credit from 0 to 1, or None if it is unclear. A partial score is one more check."""
    credit: dict[str, float | None] = {}
    seen: Counter[str] = Counter()
    for check, firing in zip_longest(result.checks, result.firings[: len(result.checks)]):  # theirs come first
        seen[check.name] += 1
        name = check.name if seen[check.name] == 1 else f"{check.name} ({seen[check.name]})"
        earned = 1.0 if check.ok else HELD if firing and firing.grade == "held" else 0.0
        credit[name] = None if check.unclear else earned
    if isinstance(partial := result.metrics.get("partial_score"), int | float) and 0 <= partial <= 1:
        credit["partial score"] = partial
    return credit


def is_flawless(result: RunResult) -> bool:
    return result.outcome in CREDITED and all(credit in (1, None) for credit in credit_by_check(result).values())


def mean_credit(repeats: Sequence[RunResult], names: Sequence[str]) -> dict[str, float]:
    """Averages each check's credit. A scorer may drop checks after a failure, so a missing one follows the outcome."""
    tables = [(credit_by_check(result), float(result.outcome in CREDITED)) for result in repeats]
    credits = {name: [table.get(name, otherwise) for table, otherwise in tables] for name in names}
    known = {name: [credit for credit in each if credit is not None] for name, each in credits.items()}
    return {name: fmean(each) for name, each in known.items() if each}


def check_names(repeats: Sequence[RunResult]) -> list[str]:
    return list(dict.fromkeys(name for result in repeats for name in credit_by_check(result)))


def _clear_in_both(names: Sequence[str], a: Sequence[RunResult], b: Sequence[RunResult]) -> list[str]:
    """Leaves out each check that nobody could read on one side, since it is neither a loss nor a gain."""
    clear = mean_credit(a, names).keys() & mean_credit(b, names).keys()
    return [name for name in names if name in clear]


def run_credit(repeats: Sequence[RunResult]) -> float:
    return fmean(result.outcome in CREDITED for result in repeats)


def _check_credit(repeats: Sequence[RunResult], names: Sequence[str]) -> float:
    """Averages the credit over the named checks, or uses the outcome if there are none."""
    return fmean(mean_credit(repeats, names).values()) if names else run_credit(repeats)


_SHOWN_SEEDS, _SHOWN_CHECKS, _SHOWN_SCENARIOS = 8, 3, 3
_ROUNDING = 1e-9
Kind = Literal["worse", "missing", "unmeasured", "damaged"]
_BySeed = Mapping[int, Sequence[RunResult]]
_Checks = Mapping[int, Sequence[str]]  # their names, by seed


class Regression(Frozen):
    """One way in which runs are worse than their baseline, or cannot be compared with it.

    Example:
        for each in simengine.regressions(summary, "last-week"):
            print(each.kind, each)
    """

    kind: Kind
    scenario: str = ""  # empty, like `arm`, for a damaged run
    arm: str = ""
    label: str = ""
    reason: str

    def __str__(self) -> str:
        label = f" ({self.label})" if self.label else ""
        return f"{self.scenario} on {self.arm}{label}: {self.reason}" if self.scenario else self.reason


class Loss(NamedTuple):
    """Where a regression lies, if both sides ran it."""

    earlier: Group  # of the baseline
    now: Group
    seeds: Sequence[int]


@dataclass(frozen=True)
class Comparison:
    differences: tuple[str, ...]  # how what was run differs, each said once
    regressions: tuple[Regression, ...]
    worse: Mapping[tuple[int, int], bool]  # by a current group's index and a seed that both sides graded
    losses: Mapping[int, Loss]  # by a regression's index


def compare(summary: Summary, baseline: Summary, tolerance: float = 0) -> Comparison:
    """Finds the regressions. With no tolerance every loss counts; with one, gains offset losses, to allow for noise."""
    if not 0 <= tolerance < 1:
        raise UsageError(f"the tolerance is a share from 0 to below 1, not {tolerance}")
    measured = [group for group in baseline.groups if group.shares]
    if not measured:
        raise UsageError("the baseline has no graded run, so nothing could be worse than it")
    earlier, current = defaultdict(list), defaultdict(list)
    for group in baseline.groups:
        earlier[_test_of(group)].append(group)
    for place, group in enumerate(summary.groups):
        current[_test_of(group)].append((place, group))

    found: list[Regression] = []
    pairs: list[tuple[Group, Group]] = []
    worse: dict[tuple[int, int], bool] = {}
    located: dict[int, Loss] = {}
    for old in measured:
        rivals = earlier[_test_of(old)]
        if not (successors := _successors(old, rivals, current[_test_of(old)])):
            found.append(_regression("missing", old, _absence(old, baseline, summary)))
        for place, new in successors:
            pairs.append((old, new))
            before, now = graded_by_seed(baseline, old), graded_by_seed(summary, new)
            is_reworked = old.revisions.get(EDITION) != new.revisions.get(EDITION)
            names = {seed: _compared_checks(before[seed], now[seed], is_reworked) for seed in before if seed in now}
            losses = {seed: _losses(before[seed], now[seed], names[seed]) for seed in names}
            problems = [*_ungraded(old, new)]
            if reason := _decline(before, now, names, losses, tolerance):
                problems.append(("worse", reason, [seed for seed, lost in losses.items() if lost]))
            for kind, why, seeds in problems:
                if kind != "missing":
                    located[len(found)] = Loss(old, new, seeds)
                found.append(_regression(kind, new, why))
            for seed, lost in losses.items():
                worse[place, seed] = worse.get((place, seed), False) or bool(lost and reason)
    found += [Regression(kind="damaged", reason=each.reason) for each in summary.damaged]
    found += [Regression(kind="damaged", reason=f"in the baseline, {each.reason}") for each in baseline.damaged]
    return Comparison(_differences(pairs), tuple(found), worse, located)


def comparison_lines(differences: Sequence[str], regressions: Sequence[Regression]) -> list[str]:
    lines = [f"Regression: {line}" for line in regression_lines(regressions)] or ["No regression from the baseline."]
    return [*(f"Differs from the baseline: {each}" for each in differences), *lines]


def regression_lines(regressions: Sequence[Regression]) -> list[str]:
    """Joins the scenarios that have the same problem in one line, but gives each that got worse its own."""
    alike = defaultdict(list)
    for each in regressions:
        alike[each.arm, each.label, each.reason, each.scenario if each.kind == "worse" else ""].append(each)
    return [
        str(first.model_copy(update={"scenario": _some([each.scenario for each in (first, *rest)], _SHOWN_SCENARIOS)}))
        for first, *rest in alike.values()
    ]


def _regression(kind: Kind, group: Group, reason: str) -> Regression:
    return Regression(kind=kind, scenario=group.scenario, arm=group.arm, label=group.label, reason=reason)


def _is_under_test(name: str) -> bool:
    """Tells whether a condition is part of the assistant, and not of the test that it is given."""
    if name == "evidence":  # a plan's pass says nothing of a model's
        return False
    return name == "profile" or is_the_models(name) or is_the_arms(name) or name.startswith("scripted.")


def _family(arm: str) -> str:
    """Takes the path out of the name of a program or an adapter, since another checkout changes it."""
    if arm.startswith(PREFIX):
        return PREFIX
    if names_a_harness_file(arm):
        return PurePath(arm).name
    file, _, adapter = arm.rpartition(":")
    return f":{adapter}" if file.endswith(".py") else arm


def _test_of(group: Group) -> str:
    test = {name: value for name, value in group.conditions.items() if not _is_under_test(name)}
    return canonical([group.scenario, _family(group.arm), test])


def _setup(group: Group) -> dict[str, JsonValue]:
    return {"arm": group.arm, **group.conditions}


def _successors(old: Group, rivals: Sequence[Group], current: Sequence[tuple[int, Group]]) -> list[tuple[int, Group]]:
    """Finds the current groups that are nearest to `old`, and to no other group of the baseline.

    So a changed model is compared with the earlier one, but an arm that was dropped cannot hide behind another.
    """

    def distance(a: Group, b: Group) -> int:
        return len(differing([_setup(a), _setup(b)]))

    own = [(place, new) for place, new in current if distance(old, new) == min(distance(each, new) for each in rivals)]
    least = min((distance(old, new) for _, new in own), default=0)
    return [(place, new) for place, new in own if distance(old, new) == least]


def _absence(old: Group, baseline: Summary, summary: Summary) -> str:
    known = [_setup(group) for group in baseline.groups if group.scenario == old.scenario]
    alike = [group for group in summary.groups if (group.scenario, group.arm) == (old.scenario, old.arm)]
    if not (candidates := [group for group in alike if _setup(group) not in known]):
        return "graded in the baseline, and not run now"
    names, nearest = min(
        ((differing([old.conditions, new.conditions]), new) for new in candidates), key=lambda pair: len(pair[0])
    )
    was, now = (describe(group.conditions, names) or f"no {', '.join(names)}" for group in (old, nearest))
    return f"graded in the baseline with {was}, and now run with {now}"


def _ungraded(old: Group, new: Group) -> Iterator[tuple[Kind, str, list[int]]]:
    before = {each.seed: each.outcomes for each in old.seeds if each.seed in old.shares}
    played, graded = {each.seed: each.outcomes for each in new.seeds}, new.shares
    if absent := [seed for seed in before if seed not in played]:
        yield "missing", f"not run on {_seeds(absent)}, which the baseline graded", absent
    if ungraded := [seed for seed in before if seed in played and seed not in graded]:
        outcomes = " or ".join(sorted({outcome for seed in ungraded for outcome in played[seed]}))
        yield "unmeasured", f"{outcomes} on {_seeds(ungraded)}, which the baseline graded", ungraded
    # An unclear text may hide a lie, so the repeats that were graded cannot answer for it.
    if more := [seed for seed in before if seed in graded and _invalid(played[seed]) > _invalid(before[seed])]:
        yield "unmeasured", f"more of the repeats are invalid than in the baseline, on {_seeds(more)}", more


def _invalid(outcomes: Sequence[str]) -> float:
    return outcomes.count("invalid") / len(outcomes)


def _compared_checks(before: Sequence[RunResult], now: Sequence[RunResult], is_reworked: bool) -> list[str]:
    """A check that another edition lacks was renamed or dropped, and not lost."""
    kept = set(check_names(now))
    return _clear_in_both([name for name in check_names(before) if name in kept or not is_reworked], before, now)


def _losses(before: Sequence[RunResult], now: Sequence[RunResult], names: Sequence[str]) -> list[str]:
    """Names the checks for which one seed has less credit than it had."""
    was, is_now = mean_credit(before, names), mean_credit(now, names)
    checks = [name for name in names if was[name] - is_now[name] > _ROUNDING]
    return checks or (["the outcome"] if run_credit(before) - run_credit(now) > _ROUNDING else [])


def _decline(before: _BySeed, now: _BySeed, names: _Checks, losses: _Checks, tolerance: float) -> str | None:
    if not (worse := [seed for seed, lost in losses.items() if lost]):
        return None
    figures = {
        "the rate": [fmean(run_credit(side[seed]) for seed in losses) for side in (before, now)],
        "the credit for firings and checks": [
            fmean(_check_credit(side[seed], names[seed]) for seed in losses) for side in (before, now)
        ],
    }
    if tolerance and all(was - is_now <= tolerance + _ROUNDING for was, is_now in figures.values()):
        return None
    moves = " and ".join(f"{name} {_move(*both)}" for name, both in figures.items())
    lost = list(dict.fromkeys(check_title(name) for seed in worse for name in losses[seed]))
    return f"{moves}; worse on {_seeds(worse)}, in {_some(lost, _SHOWN_CHECKS)}"


def _move(was: float, now: float) -> str:
    if abs(was - now) <= _ROUNDING:
        return f"stayed at {percent(now)}"
    return f"{'fell' if now < was else 'rose'} from {percent(was)} to {percent(now)}"


def _differences(pairs: Sequence[tuple[Group, Group]]) -> tuple[str, ...]:
    """Describes how the compared groups differ. A changed hash is only named, since its value means nothing."""
    settings: dict[str, None] = {}
    sources: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for old, new in pairs:
        was, now = ({**_setup(group), **group.revisions} for group in (old, new))
        for name in differing([was, now]):
            if name == EDITION:
                sources[f"scenario's edition, from {was.get(name, 1)} to {now.get(name, 1)}"][new.scenario] = None
            elif name in old.revisions | new.revisions and name != "arm_version":
                kind, whose = ("arm", new.arm) if is_the_arms(name) else ("scenario", new.scenario)
                sources[f"{kind}'s revision"][whose] = None
            else:
                whose = f" of {new.arm}" if is_the_arms(name) else ""
                settings[f"{name}{whose} was {_shown(was.get(name))} and is now {_shown(now.get(name))}"] = None
    revised = (f"the {what}, for {_some([*names], _SHOWN_SCENARIOS)}" for what, names in sources.items())
    return (*settings, *revised)


def _shown(value: JsonValue) -> str:
    return "not set" if value is None else value if isinstance(value, str) else canonical(value)


def _seeds(seeds: Sequence[int]) -> str:
    return f"seed{'s' if len(seeds) > 1 else ''} {_some([*map(str, seeds)], _SHOWN_SEEDS)}"


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
