import math
from itertools import combinations, product
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from scorers import statistics

confidences = st.sampled_from([0.5, 0.9, 0.95, 0.999])
counts = st.integers(1, 5000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
shares = st.lists(st.integers(0, 4).map(lambda quarters: quarters / 4), min_size=1, max_size=9)
scores = st.lists(st.integers(-1000, 1000), min_size=2, max_size=40, unique=True)


@given(counts, confidences)
def test_clopper_pearson_matches_scipy(count, confidence):
    expected = stats.binomtest(*count).proportion_ci(confidence, "exact")
    assert statistics.clopper_pearson(*count, confidence) == approx(tuple(expected), abs=1e-9)


@given(shares)
def test_a_share_is_a_fraction_of_a_success(values):
    won, lost = sum(values), len(values) - sum(values)
    low = stats.beta.ppf(0.025, won, lost + 1) if won else 0
    high = stats.beta.ppf(0.975, won + 1, lost) if lost else 1
    assert statistics.rate(values) == approx((fmean(values), low, high), abs=1e-9)


@given(st.integers(1, 300), st.data())
def test_pass_hat_k_is_hypergeometric(trials, data):
    won, k = data.draw(st.integers(0, trials)), data.draw(st.integers(1, min(trials, 10)))
    values = [1] * won + [0] * (trials - won)
    assert statistics.pass_hat_k(values, k) == approx(stats.hypergeom.pmf(k, trials, won, k), abs=1e-12)


@given(shares, st.integers(1, 10))
def test_pass_hat_k_is_the_mean_over_sets_of_different_trials(values, k):
    sets = [math.prod(chosen) for chosen in combinations(values, k)]
    assert statistics.pass_hat_k(values, k) == (approx(fmean(sets)) if sets else None)


@given(counts)
def test_the_sign_test_matches_scipy(count):
    wins, pairs = count
    assert statistics.sign_test(wins, pairs - wins) == approx(stats.binomtest(wins, pairs).pvalue, rel=1e-7, abs=1e-300)


@given(scores, confidences)
def test_t_intervals_match_scipy(first, confidence):
    one = stats.ttest_1samp(first, 0).confidence_interval(confidence)
    assert statistics.mean(first, confidence) == approx((fmean(first), *one), abs=1e-4)


def test_a_ratio_is_bounded_where_a_t_test_would_just_reject_it():
    first, second = [12, 19, 33, 41, 28], [10, 11, 14, 19, 12]
    ratio, low, high = statistics.paired_ratio(first, second)
    assert low < ratio == approx(133 / 66) and ratio < high
    for bound in (low, high):
        assert stats.ttest_rel(first, [bound * value for value in second]).pvalue == approx(0.05)
    assert statistics.paired_ratio([1, 2], [1, -1]) is None
    assert statistics.paired_ratio([1, 2, 3], [9, -8, 2]) == (2, None, None)


@pytest.mark.parametrize(("gain", "loss"), [(0, 0), (0.05, 0), (0.5, 0.5), (0.7, 0.1), (0.95, 0.05), (0.2, 0.3)])
def test_the_paired_interval_covers_the_truth(gain, loss):
    pairs, covered = 8, 0
    for wins, losses in product(range(pairs + 1), repeat=2):
        if (ties := pairs - wins - losses) >= 0:
            first, second = [1] * wins + [0] * (losses + ties), [0] * wins + [1] * losses + [0] * ties
            _, low, high = statistics.paired_rate_difference(first, second)
            chance = math.comb(pairs, wins) * math.comb(pairs - wins, losses) * gain**wins * loss**losses
            covered += chance * max(0, 1 - gain - loss) ** ties * (low <= gain - loss <= high)
    assert covered >= 0.95


def test_a_clean_sweep_needs_enough_pairs_to_be_sure():
    assert statistics.paired_rate_difference([1] * 3, [0] * 3).low < 0
    assert statistics.paired_rate_difference([1] * 20, [0] * 20).low == approx(2 * 0.0125 ** (1 / 20) - 1)
    assert statistics.mean([4]) == (4, None, None)


@pytest.mark.parametrize(
    "call",
    [
        lambda: statistics.clopper_pearson(3, 2),
        lambda: statistics.clopper_pearson(1, 2, 95),
        lambda: statistics.rate([2, 0, 0]),
        lambda: statistics.rate([math.nan]),
        lambda: statistics.pass_hat_k([1], 0),
        lambda: statistics.paired_ratio([1, 2], [1]),
    ],
)
def test_nonsense_is_refused(call):
    with pytest.raises(ValueError):
        call()
