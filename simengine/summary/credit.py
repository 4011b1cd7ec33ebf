"""How much of each slot and check a run got right, which tells two failures apart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

from scorers.verdict import CREDITED
from simengine._records.results import GRADED, RunResult
from simengine.summary.model import Group, Summary

HELD = 0.5  # as in a series' points


def graded_by_seed(summary: Summary, group: Group) -> dict[int, list[RunResult]]:
    by_seed = defaultdict(list)
    for result in (summary.runs[place] for place in group.runs):
        if result.outcome in GRADED:
            by_seed[result.seed].append(result)
    return dict(by_seed)


def credit_by_check(result: RunResult) -> dict[str, float]:
    """From 0 to 1, by name. A task's partial score counts as one more check."""
    credit: dict[str, float] = {}
    seen: Counter[str] = Counter()
    for check, firing in zip_longest(result.checks, result.firings[: len(result.checks)]):  # slots' checks come first
        seen[check.name] += 1
        name = check.name if seen[check.name] == 1 else f"{check.name} ({seen[check.name]})"
        credit[name] = 1.0 if check.ok else HELD if firing and firing.grade == "held" else 0.0
    if isinstance(partial := result.metrics.get("partial_score"), int | float) and 0 <= partial <= 1:
        credit["partial score"] = partial
    return credit


def is_flawless(result: RunResult) -> bool:
    return result.outcome in CREDITED and all(credit == 1 for credit in credit_by_check(result).values())


def mean_credit(repeats: Sequence[RunResult], names: Sequence[str]) -> dict[str, float]:
    """A check that a run lacks goes by the run's outcome: a scorer drops those that an earlier failure makes moot."""
    tables = [(credit_by_check(result), float(result.outcome in CREDITED)) for result in repeats]
    return {name: fmean(table.get(name, otherwise) for table, otherwise in tables) for name in names}


def check_names(repeats: Sequence[RunResult]) -> list[str]:
    return list(dict.fromkeys(name for result in repeats for name in credit_by_check(result)))


def run_credit(repeats: Sequence[RunResult]) -> float:
    return fmean(result.outcome in CREDITED for result in repeats)


def check_credit(repeats: Sequence[RunResult], names: Sequence[str]) -> float:
    """The mean over the named checks. With none, the outcome is all that there is."""
    return fmean(mean_credit(repeats, names).values()) if names else run_credit(repeats)
