"""What the four noise models mean outside dense real and binary spaces."""

import math

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.plugin import Stream


def damaged(name, noise):
    """Symbols before and after, as arrays, and their mean similarity."""
    s = vsa.scheme(name, 2500)
    words = s.symbols(40)
    after = parse_noise(noise, s)[0].model.apply(words, Stream(1))
    return s.to_numpy(words), s.to_numpy(after), s.similarity(words, after, paired=True).mean()


@pytest.mark.parametrize("name", ["map-b", "map-c", "fhrr", "vtb", "mbat", "hlb", "mcr", "bsdc-s", "bsdc-seg"])
def test_flip_changes_that_share_of_components(name):
    before, after, similarity = damaged(name, "flip:0.1")
    assert (before != after).mean() == pytest.approx(0.1, abs=0.004)
    if not name.startswith("bsdc"):
        assert similarity == pytest.approx(0.8, abs=0.015)


@pytest.mark.parametrize(("name", "kept"), [("fhrr", math.sqrt(0.7)), ("mcr", 0.7), ("bsdc-s", math.sqrt(0.7))])
def test_erase(name, kept):
    before, after, similarity = damaged(name, "erase:0.3")
    assert similarity == pytest.approx(kept, abs=0.025)
    assert name == "mcr" or ((after == before) | (after == 0)).all()


def test_gauss_is_circular_for_complex_vectors():
    before, after, _ = damaged("fhrr", "gauss:10")
    assert [(after - before).real.var(), (after - before).imag.var()] == pytest.approx([0.05, 0.05], rel=0.03)


def test_gauss_on_residues_is_noise_on_their_phasors():
    before, after, _ = damaged("mcr:modulus=4", "gauss:3")
    right_on_one_axis = (1 + math.erf(math.sqrt(10**0.3 / 2))) / 2
    assert (before == after).mean() == pytest.approx(right_on_one_axis**2, abs=0.005)


def test_gauss_on_sparse_bits_cuts_at_one_half():
    before, after, _ = damaged("bsdc-s", "gauss:-6")
    spread = math.sqrt(0.02 * 0.98 * 10**0.6)
    assert (before != after).mean() == pytest.approx(math.erfc(0.5 / spread / math.sqrt(2)) / 2, abs=0.003)


def test_quantize_rounds_angles():
    before, after, _ = damaged("fhrr", "quantize:3")
    np.testing.assert_allclose(after**8, 1, atol=1e-4)
    assert np.abs(np.angle(after / before)).max() <= math.pi / 8 + 1e-5


@pytest.mark.parametrize(("modulus", "bits", "levels"), [(16, 2, 4), (16, 3, 8), (16, 6, 16), (10, 2, 4)])
def test_quantize_keeps_evenly_spaced_residues(modulus, bits, levels):
    before, after, _ = damaged(f"mcr:modulus={modulus}", f"quantize:{bits}")
    moved = (after - before + modulus // 2) % modulus - modulus // 2
    assert len(np.unique(after)) == levels and np.abs(moved).max() <= math.ceil(modulus / levels) // 2
    assert abs(moved.mean()) < 0.02


def test_quantize_loses_nothing_of_sparse_bits():
    before, after, _ = damaged("bsdc-seg", "quantize:1")
    np.testing.assert_array_equal(before, after)
