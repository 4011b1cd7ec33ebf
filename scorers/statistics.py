"""Intervals and tests. Each value that goes in must be independent of the others: pass one for each seed."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean, variance
from typing import NamedTuple

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A value with its confidence interval. A bound that the data cannot give is None."""

    value: float
    low: float | None
    high: float | None


@lru_cache(maxsize=4096)
def clopper_pearson(successes: float, trials: int, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """The exact interval of a rate. A trial may be a fraction of a success, and with none any rate is possible."""
    if not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes cannot come from {trials} trials")
    tail, failures = _tail(confidence), trials - successes
    low = _solve(lambda rate: _beta_cdf(rate, successes, failures + 1), tail) if successes else 0.0
    high = 1 - _solve(lambda rate: _beta_cdf(rate, failures, successes + 1), tail) if failures else 1.0
    return low, high


def rate(shares: Sequence[float], confidence: float = CONFIDENCE) -> Estimate:
    """The rate of success. Each share is one trial: 0, 1, or the part of its repeats that succeeded."""
    _check_shares(shares)
    return Estimate(fmean(shares), *clopper_pearson(math.fsum(shares), len(shares), confidence))


def pass_hat_k(shares: Sequence[float], k: int) -> float | None:
    """The chance that k different trials all succeed, or None with fewer than k of them.

    It is the mean product over all sets of k, which for c ones among n is C(c, k) / C(n, k).
    """
    _check_shares(shares)
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    if k > len(shares):
        return None
    means = [1.0] + [0.0] * k  # by the size of the set, over the shares so far
    for seen, share in enumerate(shares, 1):
        for size in range(min(seen, k), 0, -1):
            means[size] += (share * means[size - 1] - means[size]) * size / seen
    return means[k]


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value, with ties left out. On pairs of passes and fails it is McNemar's exact test."""
    if min(wins, losses) < 0:
        raise ValueError("a count cannot be negative")
    return 1.0 if wins == losses else min(1.0, 2 * _beta_cdf(0.5, max(wins, losses), min(wins, losses) + 1))


def paired_rate_difference(first: Sequence[float], second: Sequence[float], confidence: float = CONFIDENCE) -> Estimate:
    """The first rate minus the second, from pairs of shares.

    The rates of gain and of loss each get a Clopper-Pearson interval with half of the risk. Unlike a t interval,
    this does not shrink to a point when a few pairs agree.
    """
    _check_shares([*first, *second])
    differences, each = _differences(first, second), 1 - _tail(confidence)
    gain_low, gain_high = clopper_pearson(math.fsum(max(d, 0) for d in differences), len(differences), each)
    loss_low, loss_high = clopper_pearson(math.fsum(max(-d, 0) for d in differences), len(differences), each)
    return Estimate(fmean(differences), gain_low - loss_high, gain_high - loss_low)


def mean(values: Sequence[float], confidence: float = CONFIDENCE) -> Estimate:
    """The mean, with Student's t interval if there are at least two values."""
    centre, count = fmean(values), len(values)
    if count < 2:
        return Estimate(centre, None, None)
    margin = _t_bound(count - 1, confidence) * math.sqrt(variance(values) / count)
    return Estimate(centre, centre - margin, centre + margin)


def paired_ratio(first: Sequence[float], second: Sequence[float], confidence: float = CONFIDENCE) -> Estimate | None:
    """The first mean over the second, with Fieller's interval.

    None if the second mean is zero, and without bounds if it cannot be told from zero.
    """
    count, above, below = len(_differences(first, second)), fmean(first), fmean(second)
    if not below:
        return None
    ratio = above / below
    if count < 2:
        return Estimate(ratio, None, None)
    # Solved for the distance from the ratio, which keeps its digits when the pairs are nearly proportional.
    residuals = [a - ratio * b for a, b in zip(first, second, strict=True)]
    scale = _t_bound(count - 1, confidence) ** 2 / count
    if (square := below**2 - scale * variance(second)) <= 0:
        return Estimate(ratio, None, None)
    linear = scale * math.fsum(r * (b - below) for r, b in zip(residuals, second, strict=True)) / (count - 1)
    root = math.sqrt(linear**2 + square * scale * variance(residuals))
    return Estimate(ratio, ratio - (linear + root) / square, ratio - (linear - root) / square)


def _check_shares(shares: Sequence[float]) -> None:
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError("a share must lie between 0 and 1")


def _differences(first: Sequence[float], second: Sequence[float]) -> list[float]:
    return [a - b for a, b in zip(first, second, strict=True)]


def _tail(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"the confidence must lie between 0 and 1, not {confidence}")
    return (1 - confidence) / 2


@lru_cache(maxsize=256)
def _t_bound(freedom: float, confidence: float) -> float:
    """Student's t is this far from zero with the chance I(freedom / (freedom + t^2); freedom / 2, 1 / 2)."""
    x = _solve(lambda x: _beta_cdf(x, freedom / 2, 0.5), 2 * _tail(confidence))
    return math.sqrt(freedom * (1 - x) / x)


def _solve(rising: Callable[[float], float], target: float) -> float:
    """Find where a rising function meets its target, by bisection between 0 and 1."""
    low, high = 0.0, 1.0
    for _ in range(52):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return (low + high) / 2


def _beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its hypergeometric series on the side where the terms fall."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_series(1 - x, b, a)
    return _beta_series(x, a, b)


def _beta_series(x: float, a: float, b: float) -> float:
    total, term, n = 1.0, 1.0, 0
    while term > total * 1e-17:
        term *= x * (a + b + n) / (a + 1 + n)
        total, n = total + term, n + 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a
