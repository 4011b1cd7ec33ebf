"""Compares two arms, or two models, on the seeds that were graded for both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from operator import sub
from statistics import fmean

from pydantic import JsonValue

from scorers.statistics import paired_rate_difference, sign_test
from simengine._records.results import RunResult
from simengine.summary.comparison import check_names, graded_by_seed, mean_credit, run_credit
from simengine.summary.grouping import canonical, is_the_arms, is_the_models
from simengine.summary.model import Group, Summary
from simengine.summary.obligations import more_met
from worlds.scenario.figures import Section

_COLUMNS = ("Scenario", "A", "B", "Seeds", "A better", "B better", "A - B", "95% interval", "Checks", "p")
_NOTE = (
    "In percentage points, on the seeds that were graded for both. A - B is by outcome, and Checks by the credit "
    "for each firing and check. On a seed where the outcomes agree, the better side met more obligations, or else has "
    "more of that credit. "
    "p is from the exact sign test, and is not corrected for the number of rows."
)


def lead(one: Sequence[RunResult], other: Sequence[RunResult]) -> float:
    """Is above 0 if the first side did better on a seed, and below if the second did.

    Obligations go before checks, since one obligation may have a single check and another a dozen.
    """
    return run_credit(one) - run_credit(other) or more_met(one, other) or sub(*_check_credits(one, other))


def _check_credits(one: Sequence[RunResult], other: Sequence[RunResult]) -> list[float]:
    """Gives each side's credit for the checks that could be read on both, or its outcome if there are none."""
    names = check_names([*one, *other])
    first, second = mean_credit(one, names), mean_credit(other, names)
    if not (clear := first.keys() & second.keys()):
        return [run_credit(one), run_credit(other)]
    return [round(fmean(side[name] for name in clear), 9) for side in (first, second)]


def paired_sections(summary: Summary) -> Iterator[Section]:
    groups = summary.groups
    graded = [graded_by_seed(summary, group) for group in groups]
    rows = []
    figures: list[JsonValue] = []
    for a, b in _comparable(groups):
        if not (seeds := sorted(graded[a].keys() & graded[b].keys())):
            continue
        rates = [[run_credit(graded[side][seed]) for seed in seeds] for side in (a, b)]
        credits = [*zip(*(_check_credits(graded[a][seed], graded[b][seed]) for seed in seeds), strict=True)]
        leads = [lead(graded[a][seed], graded[b][seed]) for seed in seeds]
        wins, losses = sum(each > 0 for each in leads), sum(each < 0 for each in leads)
        (difference, low, high), p = paired_rate_difference(rates[0], rates[1]), sign_test(wins, losses)
        by_check = paired_rate_difference(credits[0], credits[1])
        names, counts = (groups[a].scenario, groups[a].title, groups[b].title), map(str, (len(seeds), wins, losses))
        shown = _points(difference), f"{_points(low)} to {_points(high)}", _points(by_check.value)
        rows.append((*names, *counts, *shown, f"{p:.3f}" if p >= 0.001 else "<0.001"))
        figures.append(
            {
                "scenario": groups[a].scenario,
                "groups": [a, b],
                "seeds": len(seeds),
                "wins": wins,
                "losses": losses,
                "difference": difference,
                "interval": [low, high],
                "check_difference": by_check.value,
                "check_interval": [by_check.low, by_check.high],
                "p": p,
            }
        )
    if rows:
        yield Section(title="Paired differences", note=_NOTE, columns=_COLUMNS, rows=tuple(rows), figures=figures)


def _comparable(groups: Sequence[Group]) -> Iterator[tuple[int, int]]:
    """Pairs the groups that faced the same test with the same evidence, and differ in arm or model but not both."""
    tests = defaultdict(list)
    sides = []
    for place, group in enumerate(groups):
        traits = {**group.conditions, **group.revisions}
        arm = {name: traits.pop(name) for name in list(traits) if is_the_arms(name)}
        model = {name: traits.pop(name) for name in list(traits) if is_the_models(name)}
        sides.append((canonical([group.arm, arm]), model))
        tests[canonical([group.scenario, group.conditions["evidence"], traits])].append(place)
    for places in tests.values():
        yield from (
            (a, b) for a, b in combinations(places, 2) if sides[a][0] == sides[b][0] or sides[a][1] == sides[b][1]
        )


def _points(difference: float | None) -> str:
    return "-" if difference is None else f"{100 * difference:+z.0f}"
