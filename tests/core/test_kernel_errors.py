"""Kernels on input made to bring out their rounding, padding and noise, against plain NumPy."""

import numba
import numpy as np
import pytest
from scipy import stats

from vsa_bench import kernels

DIM = 1024
screens = pytest.mark.skipif(not kernels.simd.HAS_AVX2, reason="this processor does not screen in bytes")


def assert_finds_the_best(queries, codebook):
    queries, codebook = queries.astype(np.float32), codebook.astype(np.float32)
    left, right = (rows / np.linalg.norm(rows.astype(float), axis=1, keepdims=True) for rows in (queries, codebook))
    index, _ = kernels.screen.nearest(queries, codebook, DIM)
    exact = left @ right.T
    assert np.allclose(exact[np.arange(len(index)), index], exact.max(axis=1), atol=1e-6, rtol=0)


def spiked(rows, height):
    """With a first component so large that the others are about one step of a byte, or less."""
    return np.hstack([np.full((len(rows), 1), height), rows[:, 1:]])


@screens
def test_the_screen_keeps_a_best_row_that_rounding_hides():
    queries, codebook = np.random.default_rng(0).normal(size=(2, 500, DIM))
    assert_finds_the_best(spiked(queries, 300), spiked(codebook, 0))
    assert_finds_the_best(spiked(queries, 0), spiked(codebook, 300))


@screens
def test_rounding_errors_do_not_line_up_in_the_screen():
    """At some of these sizes, plain rounding would take all of the best row's share down and all of a rival's up."""
    signs = spiked(np.random.default_rng(0).choice([-1.0, 1.0], (120, DIM)), 0)
    sizes, most = np.geomspace(0.002, 0.02, len(signs))[:, None], np.arange(DIM) < 0.7 * DIM
    assert_finds_the_best(signs, spiked(np.vstack([0.9 * sizes * signs, sizes * signs * most]), 1))
    assert_finds_the_best(spiked(sizes * signs * np.where(most, 0.9, 1), 1), np.vstack([signs * most, signs * ~most]))


@screens
@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_runs_of_one_sign_do_not_overflow_the_screen(share):
    """Every byte is at its extreme, over some stretch that each query shares with its own row."""
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.choice([-1.0, 1.0], (60, DIM // 16)) * (rng.random((60, DIM // 16)) < share), 16, axis=1)
    rows[:, 0] = 1
    assert_finds_the_best(rows, rows)
    assert_finds_the_best(rows, -rows)


def test_a_classical_sweep_of_signs_follows_its_equation():
    rng, dim, resonance = np.random.default_rng(0), 70, kernels.resonance  # most of the last word is padding
    vector, first, last = (rng.choice([-1, 1], (rows, dim)) for rows in (1, 5, 11))
    packed, *books = (kernels.bits.pack(rows < 0) for rows in (vector, first, last))
    circuit = resonance.on_signs(packed[0], books, np.array([5, 11]), dim)
    for key in range(20):
        resonance.search(circuit, resonance.SweepRule(np.empty(0), 0.0, 1.0, key, 1000), 0, 2)
        other, own = kernels.bits.unpack(circuit.estimates, dim)
        scores = last @ (vector[0] * other)
        assert np.array_equal(circuit.scores[circuit.starts[1] :][:11], scores)
        assert (own * (scores @ last) >= 0).all()


def test_jitter_is_uniform_and_in_standard_deviations_of_the_scores():
    activate, scores = kernels.resonance._activate, np.random.default_rng(0).normal(5, 30, 20_000).astype(np.float32)
    numba.njit(lambda values: activate(values, -99.0, 0.4, np.uint64(1)))(jittered := scores.copy())
    reach = 0.4 * 3**0.5
    assert stats.kstest(jittered - stats.zscore(scores), "uniform", (-reach, 2 * reach)).pvalue > 0.001
