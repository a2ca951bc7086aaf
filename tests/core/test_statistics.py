"""Intervals and formulas against SciPy, exact sums and plain NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import vsa_bench as vsa
from vsa_bench.experiments import intervals, theory
from vsa_bench.experiments.crossing import Point, stretches
from vsa_bench.experiments.ladder import locate


@pytest.mark.parametrize(("right", "count"), [(0, 5), (3, 10), (199, 200)])
def test_single_probes_get_wilsons_interval(right, count):
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert intervals.estimate(1.0 * (np.arange(count) < right), 1)[1:] == pytest.approx(expected)


@pytest.mark.parametrize("trials", [3, 10, 200])
def test_a_mean_gets_students_interval(trials):
    scores = np.random.default_rng(trials).uniform(0.45, 0.55, trials)
    assert intervals.estimate(scores, None)[1:] == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())


@pytest.mark.parametrize("lowest", [0.0, -1.0])
def test_equal_scores_leave_room_for_extremes_that_were_not_seen(lowest):
    unseen = 1 - 0.05 ** (1 / 50)  # a share of the trials that 50 would all miss one time in 20
    _, low, high = intervals.estimate(np.full(50, 0.25), None, lowest)
    assert unseen <= (0.25 - low) / (0.25 - lowest) <= 1.5 * unseen
    assert unseen <= (high - 0.25) / 0.75 <= 1.5 * unseen


def test_a_medians_interval_covers_and_is_tight():
    def coverage(first, last, count):
        """The median is between the values at two places if more than ``first``, and at most ``last``, are below it."""
        return stats.binom.cdf(last, count, 0.5) - stats.binom.cdf(first, count, 0.5)

    for count in [*range(6, 100), 500, 2001]:
        value, low, high = intervals.median(np.random.default_rng(count).permutation(count).tolist())
        assert value == (count - 1) / 2
        assert coverage(low, high, count) >= 0.95 > coverage(low + 2, high - 2, count)


@pytest.mark.parametrize(("trials", "chance"), [(30, 0.1), (200, 0.01)])
def test_intervals_cover_where_errors_come_in_a_few_bursts_of_any_size(trials, chance):
    rng, probes, shape = np.random.default_rng(0), 40, (2000, trials)
    scores = 1 - rng.integers(1, probes + 1, shape) / probes * (rng.random(shape) < chance)
    _, low, high = np.transpose([intervals.estimate(each, probes) for each in scores])
    truth = 1 - chance * (probes + 1) / 2 / probes
    assert np.mean((low <= truth) & (truth <= high)) >= 0.935  # 95%, less three standard errors


@pytest.mark.parametrize("items", [1, 2, 5])
def test_sensitivity_counts_the_noise_of_an_inexact_unbinding(items):
    dim, rng = 1024, np.random.default_rng(items)
    roles, fillers = np.fft.fft(rng.normal(size=(2, 100, items, dim)))
    found, wanted = (roles * fillers).sum(axis=1) * roles[:, 0].conj(), fillers[:, 0]
    cosines = np.vecdot(found, wanted).real / np.linalg.norm(found, axis=1) / np.linalg.norm(wanted, axis=1)
    scheme, task = vsa.scheme("hrr", dim), SimpleNamespace(items=items, noise=[], correlation=0, vectors=None)
    predicted = theory.sensitivity(task, scheme, scheme.binding.self_noise)
    assert predicted == pytest.approx(cosines.mean() * dim**0.5, rel=0.03)


@pytest.mark.parametrize("falling", [True, False])
def test_an_error_that_all_points_share_does_not_average_out_of_a_crossing(falling):
    """On a line whose every point is known to 0.02, the crossing is known to 0.02 over the slope, and no better."""
    slope = -0.001 if falling else 0.001

    def point(place):
        value = 0.5 + slope * (place - 1030)
        return Point(place, value, value - 0.02, value + 0.02, 100)

    line = SimpleNamespace(
        whole=False, lowest=0, trials=100, shared_error=True, snapped=float, pilot=point, fresh=point
    )
    (stretch,) = stretches([point(700), point(1300)], 0.5, falling)
    found = locate(stretch, line)
    assert (found.low, found.value, found.high) == pytest.approx((1010, 1030, 1050), abs=0.5)
