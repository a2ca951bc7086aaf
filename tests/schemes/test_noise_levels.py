"""How much each vector is damaged, against closed forms."""

import numpy as np
import pytest
from vsa_bench_plugins.noise.dense import Gauss, Quantize

from vsa_bench.plugin import Stream


def lost(noise, rows):
    """For each row, the power of the damage over its own."""
    return np.mean(abs(noise.corrupt(rows, Stream(0)) - rows) ** 2, axis=1) / np.mean(abs(rows) ** 2, axis=1)


def gaussian(dtype):
    """Rows of very different lengths."""
    real, imaginary = np.random.default_rng(0).normal(size=(2, 3, 20_000)) * [[1e-3], [1], [1e3]]
    return (real + 1j * imaginary if dtype is np.complex64 else real).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_decibels_are_against_each_vectors_own_power(dtype):
    assert lost(Gauss(10), gaussian(dtype)) == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("bits", [4, 6, 8])
def test_complex_components_spend_bits_on_magnitudes_only_where_those_vary(bits):
    rows = gaussian(np.complex64)
    # No code beats Shannon's 2 ** -bits. Angles alone would lose at least 1 - pi / 4, however many bits they had.
    error = lost(Quantize(bits), rows)
    assert (error > 2.0**-bits).all() and (error < min(1 - np.pi / 4, 3 * 2.0**-bits)).all()
    assert lost(Quantize(bits), rows / abs(rows)) == pytest.approx(1 - np.sinc(2.0**-bits) ** 2, rel=0.05)
