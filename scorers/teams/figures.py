"""The figures that compare organisations: TNI, the value of planning and of verification, and CACE."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from scorers.statistics import Estimate, paired_rate_difference, paired_ratio, rate

SMALLEST_GAP = 0.05  # by which oracle must beat restricted
LARGEST_TNI = 2.0


class Measured(NamedTuple):
    passed: bool
    score: float
    broken_axes: frozenset[str]
    task: str = ""


Sample = Mapping[object, Sequence[Measured]]  # one organisation's runs, by trial: the repeats of a task and a seed


class TeamFigure(NamedTuple):
    name: str
    team: str
    trials: int
    estimate: Estimate | None  # None: undefined
    remark: str = ""


def _passed(run: Measured) -> float:
    return run.passed


def _score(run: Measured) -> float:
    return run.score


def _adhered(run: Measured) -> float:
    return not run.broken_axes


def _shares(sample: Sample, trials: Iterable[object], of: Callable[[Measured], float]) -> list[float]:
    return [fmean(map(of, sample[trial])) for trial in trials]


def overview(sample: Sample, axes: Iterable[str]) -> dict[str, Estimate]:
    found = {"pass": _passed, "partial_score": _score, "adherence": _adhered}
    rates = {name: rate(_shares(sample, sample, of)) for name, of in found.items()}
    for axis in axes:
        rates[axis] = rate([fmean(axis not in run.broken_axes for run in runs) for runs in sample.values()])
    return rates


def figures(samples: Mapping[str, Sample], teams: Iterable[str]) -> Iterator[TeamFigure]:
    """Yield each figure that the samples allow. `teams` names the organisations that have several roles."""
    wanted: list[tuple[str, Callable[..., tuple[Estimate | None, str]], tuple[str, ...]]] = [
        ("TNI", _tni, ("full", "oracle", "restricted")),
        ("Planning value", _gain, ("full", "team_no_plan")),
        ("Verification value", _gain, ("full", "team_no_verify")),
        *(("CACE", _cace, (team, "oracle")) for team in teams),
    ]
    for name, work_out, needed in wanted:
        chosen = [samples.get(each, {}) for each in needed]
        trials = [trial for trial in chosen[0] if all(trial in sample for sample in chosen)]
        estimate, remark = work_out(trials, *chosen) if trials else (None, f"no trial has all of {', '.join(needed)}")
        yield TeamFigure(name, needed[0], len(trials), estimate, remark)


def _tni(trials: Sequence[object], full: Sample, oracle: Sample, restricted: Sample) -> tuple[Estimate | None, str]:
    """The mean of the tasks' own. Where the specification does not help, a team has nothing to recover."""
    by_task: defaultdict[str, list[object]] = defaultdict(list)
    for trial in trials:
        by_task[full[trial][0].task].append(trial)
    kept = []
    for own in by_task.values():
        floor = _shares(restricted, own, _score)
        gains, gaps = (_less(_shares(sample, own, _score), floor) for sample in (full, oracle))
        if round(fmean(gaps), 9) > SMALLEST_GAP and (ratio := paired_ratio(gains, gaps)):
            kept.append(ratio)
    if not kept:
        return None, f"on no task does oracle beat restricted by more than {SMALLEST_GAP}"
    mean = paired_ratio([_clamped(each.value) for each in kept], [1.0] * len(kept))
    ratio, remark = _bounded(mean if mean and len(kept) > 1 else kept[0])
    if len(kept) < len(by_task):
        some = f"of the {len(kept)} in {len(by_task)} tasks where oracle beats restricted by more than {SMALLEST_GAP}"
        remark = "; ".join(filter(None, (some, remark)))
    low, high = (None if bound is None else _clamped(bound) for bound in (ratio.low, ratio.high))
    return Estimate(_clamped(ratio.value), low, high), remark


def _gain(trials: Sequence[object], full: Sample, lesser: Sample) -> tuple[Estimate | None, str]:
    return paired_rate_difference(_shares(full, trials, _score), _shares(lesser, trials, _score)), ""


def _cace(trials: Sequence[object], team: Sample, single: Sample) -> tuple[Estimate | None, str]:
    gains = _less(_shares(team, trials, _passed), _shares(single, trials, _passed))
    ratio = paired_ratio(gains, _shares(team, trials, _adhered))
    return _bounded(ratio) if ratio else (None, "no run adhered")


def _bounded(ratio: Estimate) -> tuple[Estimate, str]:
    if ratio.low is None or ratio.high is None:
        return ratio, "too few trials to tell the denominator from zero"
    if ratio.high - ratio.low < 1e-6:  # which a few trials that agree would give
        return Estimate(ratio.value, None, None), "the trials do not vary, so they give no interval"
    return ratio, ""


def _less(first: Sequence[float], second: Sequence[float]) -> list[float]:
    return [a - b for a, b in zip(first, second, strict=True)]


def _clamped(value: float) -> float:
    return max(-LARGEST_TNI, min(LARGEST_TNI, value))
