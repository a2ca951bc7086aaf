import tracemalloc

import numpy as np
import pytest
import scipy.stats

import vsa_bench as vsa
from vsa_bench import VsaError, kernels
from vsa_bench.algebra.stream import Stream
from vsa_bench.harmony.disruption import ProductionNetwork
from vsa_bench.harmony.error_rate import DISTRIBUTIONS, Overlap, error_rate, exact_error_rate

EXAMPLE = Overlap(underlying=3, unique_target=2, unique_error=1, common=2)
FLAGS = ["--underlying", 3, "--unique-target", 2, "--unique-error", 1, "--common", 2, "--advantage", 2]
UNIT_VARIANCE = {
    "gaussian": scipy.stats.norm(),
    "uniform": scipy.stats.uniform(-(3**0.5), 12**0.5),
    "laplace": scipy.stats.laplace(scale=0.5**0.5),
}


def near(share, samples):
    """Within four standard errors."""
    return pytest.approx(share, abs=4 * (share * (1 - share) / samples) ** 0.5)


def test_the_published_example(cli):
    found = cli.json("error-rate", *FLAGS, "--sigma", 0.4, "--samples", "1e6")
    assert found["exact"] == pytest.approx(0.20554, abs=5e-6)
    assert found["estimate"] == near(0.20554, 1e6)
    assert [found["low"], found["high"]] == pytest.approx(scipy.stats.binomtest(found["errors"], 10**6).proportion_ci())


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_one_weight_gives_the_distribution_itself(name):
    for advantage in (-0.7, 0, 0.3, 9):
        tail = UNIT_VARIANCE[name].cdf(-advantage / 0.5)
        assert exact_error_rate(Overlap(1, 1, 0, 0), advantage, 0.5, name) == pytest.approx(tail, rel=1e-9, abs=0)
        assert exact_error_rate(Overlap(0, 1, 0, 1), advantage, 0.25, name) == pytest.approx(tail, rel=1e-9, abs=0)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("overlap", [EXAMPLE, Overlap(1, 1, 0, 1), Overlap(5, 3, 4, 6)], ids=str)
def test_estimates_agree_with_the_closed_forms(name, overlap):
    rate = error_rate(overlap, 2, 0.7, 500_001, name)
    assert rate.estimate == near(rate.exact, rate.samples)


def test_intervals_cover_the_truth():
    rates = [error_rate(EXAMPLE, 2, 0.4, 2000, seed=seed) for seed in range(1000)]
    assert np.mean([rate.low <= rate.exact <= rate.high for rate in rates]) == near(0.95, 1000)


@pytest.mark.parametrize(
    "own", [[-3, 0, 1, 1], lambda rng, size: rng.choice([-3, 0, 1, 1], size)], ids=["list", "call"]
)
def test_a_skewed_distribution_matches_a_whole_disrupted_network(own):
    x, y, z = np.array([1, 0, 1, 1]), np.array([1, 1, 1, 0, 1, 0]), np.array([1, 1, 0, 1, 0, 0])
    rng, count = np.random.default_rng(0), 40_000
    faithfulness, upper = rng.choice([-3, 0, 1, 1], (count, 4, 6)), np.triu(rng.choice([-3, 0, 1, 1], (count, 6, 6)), 1)
    markedness = upper + upper.transpose(0, 2, 1)
    change = x @ faithfulness @ (y - z) + y @ markedness @ y - z @ markedness @ z
    assert Overlap.of(x, y, z) == EXAMPLE
    assert np.mean(change < -4) == near(error_rate(EXAMPLE, 0.4, 0.1, 400_000, own).estimate, count)


def test_scipy_distributions_and_a_file_of_draws(cli, tmp_path):
    assert error_rate(EXAMPLE, 2, samples=50_000, distribution=scipy.stats.norm(0, 0.4)).estimate == near(0.20554, 5e4)
    (tmp_path / "draws.txt").write_text("-1\n1\n")
    found = cli.json("error-rate", *FLAGS, "--draws", tmp_path / "draws.txt")
    sums = np.add.outer(2 * np.arange(10) - 9, 2 * (2 * np.arange(8) - 7))
    chances = np.outer(*(scipy.stats.binom.pmf(range(n + 1), n, 0.5) for n in (9, 7)))
    assert (found["estimate"], found["exact"]) == (near(chances[sums < -2].sum(), 1e6), None)


def test_counts_come_from_sets_and_from_bindings():
    assert Overlap.of(set("abc"), set("abcd"), set("abe")) == EXAMPLE
    cat, cap = {"onset": "k", "vowel": "a", "coda": "t"}, {"onset": "k", "vowel": "a", "coda": "p"}
    assert Overlap.of(cat, cat, cap) == Overlap(3, 1, 1, 2)
    for target, error, cause in [([1, 2], [1, 0], "0 and 1"), ([1], [1, 0], "one shape"), ([1], [1], "the same")]:
        with pytest.raises(VsaError, match=cause):
            Overlap.of([1], target, error)


def test_threads_do_not_change_the_count_and_samples_do_not_take_memory():
    with kernels.threads.limit(1):
        alone = error_rate(EXAMPLE, 2, 0.4, 20_000_003)
    tracemalloc.start()
    with kernels.threads.limit(3):
        assert error_rate(EXAMPLE, 2, 0.4, 20_000_003) == alone
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "give --sigma"),
        (["--sigma", "nan"], "sigma"),
        (["--sigma", 1, "--samples", 0], "samples"),
        (["--sigma", 1, "--common", -1], "common"),
        (["--sigma", 1, "--common", 10**9], "limit"),
        (["--sigma", 1, "--distribution", "cauchy"], "unknown distribution"),
    ],
)
def test_bad_input_is_named(cli, flags, cause):
    assert cause in cli.error("error-rate", *FLAGS, *flags)


def test_a_network_with_a_neuron_for_each_element():
    rng = Stream(0)
    network = ProductionNetwork(np.eye(8), EXAMPLE, 2, rng)
    assert network.disrupted(0, rng).advantage == pytest.approx(2, abs=1e-4)
    outcomes = np.array([network.disrupted(0.4, rng) for _ in range(10_000)])
    assert np.mean(outcomes < 0, axis=0).tolist() == [near(0.20554, 1e4)] * 2


def test_networks_on_each_scheme_err_as_predicted(core):
    (row,) = vsa.measure("disruption", core, dim=128, items=50, trials=60)
    assert row["value"] == near(row["theory"], 3000)
    assert row["self_connected"] == near(row["self_connected_theory"], 3000)
    assert row["self_connected"] > row["value"]


def test_one_huge_draw_does_not_hide_the_others():
    draws = np.append(np.random.default_rng(0).choice([-1.0, 1.0], 99_999), 1e9)
    expected = error_rate(EXAMPLE, 2.5, 1, 400_000, [-1, 1]).estimate
    assert error_rate(EXAMPLE, 2.5, 1, 20_000, draws).estimate == near(expected, 20_000)


@pytest.mark.parametrize("own", [[-1, 1], lambda rng, size: rng.choice([-1, 1], size)], ids=["list", "call"])
def test_a_tie_is_no_error_however_rounding_falls(own):
    # Three draws of -1 reach the advantage exactly, but 0.3 / 0.1 is just under 3 in floating point.
    assert error_rate(Overlap(3, 1, 0, 0), 0.3, 0.1, 1000, own).errors == 0
    assert error_rate(Overlap(3, 1, 0, 0), 0.2999, 0.1, 4000, own).estimate == near(1 / 8, 4000)


@pytest.mark.parametrize(
    "text, cause",
    [("1 0.3\n2 -0.1\n", "line 1"), ("1\n\n0,5\n", "line 3"), ("1\nnan\n", "line 2"), ("\n", "no numbers")],
)
def test_a_file_of_draws_has_one_number_a_line(cli, tmp_path, text, cause):
    (tmp_path / "draws.txt").write_text(text)
    assert cause in cli.error("error-rate", *FLAGS, "--draws", tmp_path / "draws.txt")
