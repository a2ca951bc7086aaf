"""Noise and budgets of bytes on a plugin's own space."""

import numpy as np
import pytest
from vsa_bench_plugins.noise.dense import Quantize

import vsa_bench as vsa
from vsa_bench.experiments.cell import Cell
from vsa_bench.plugin import Binding, Recipe, Space, Stream, Trial, hookimpl


class Phasors(Space):
    kind, dtype, unit_components = "complex", np.complex64, True

    def draw(self, count, rng):
        return np.exp(2j * np.pi * rng.uniform((count, self.dim)))


class Gaussians(Space):
    dtype = complex

    def draw(self, count, rng):
        return rng.normal((count, self.dim)) + 1j * rng.normal((count, self.dim))


class Doubles(Space):
    dtype = np.float64

    def draw(self, count, rng):
        return rng.numpy().normal(size=(count, self.dim))


class Angles(Space):
    kind = "circle"

    def draw(self, count, rng):
        return rng.uniform((count, self.dim), 0, 2 * np.pi)

    def embed(self, rows, like=None):
        return np.hstack([np.cos(rows.array()), np.sin(rows.array())])


class Spaces:
    @hookimpl
    def vsa_schemes(self):
        return {
            "own-phasors": Recipe(base="map", space=Phasors, superposition="angle"),
            "own-gaussians": Recipe(base="map", space=Gaussians),
            "own-doubles": Recipe(base="map", space=Doubles),
            "own-kind": Recipe(base="map", space=type("Kind", (Doubles,), {"kind": "own"}), binding=AnyBinding),
            "own-angles": Recipe(base="map", space=Angles, binding=AnyBinding),
        }


class AnyBinding(Binding):
    def bind(self, role, filler):
        return role + filler


@pytest.fixture(autouse=True)
def spaces(register):
    register(Spaces)


def test_a_complex_plugin_ties_with_fhrr_at_equal_bytes():
    own, bundled = vsa.measure("pairs", ["own-phasors", "fhrr"], bytes=256, items=60, vocab=200, trials=100)
    assert own["quantize"] and own["bytes"] <= 256 and own["reason"] is None
    assert own["value"] == pytest.approx(bundled["value"], abs=0.03) and 0.5 < own["value"] < 0.99


@pytest.mark.parametrize(
    "noise", ["flip:0.2", "erase:0.5", "gauss:0", "quantize:1", "quantize:3", "quantize:1+gauss:3"]
)
def test_and_under_each_noise(noise):
    own, bundled = vsa.measure("pairs", ["own-phasors", "fhrr"], 128, 16, 100, noise, trials=400)
    assert own["value"] == pytest.approx(bundled["value"], abs=0.03) and own["bytes"] == bundled["bytes"]


@pytest.mark.parametrize("name", ["own-gaussians", "own-doubles", "own-kind"])
def test_any_type_of_number_is_a_dense_space(name):
    s = vsa.scheme(name, 500)
    words = s.symbols(3)
    assert np.linalg.norm(s.normalize(words), axis=1) == pytest.approx(np.ones(3))
    # One symbol alone keeps the similarity that each noise leaves of any vector.
    for noise, kept in (("flip:0.2", 0.6), ("erase:0.36", 0.8), ("gauss:0", 0.5**0.5), ("quantize:12", 1)):
        task, s = Cell("bundle", name, 5000, 1, noise=noise).prepare()
        trial = Trial(task, s, 0, 0)
        words = trial.symbols(8)
        assert trial.scheme.similarity(words, trial.stored(words), paired=True).mean() == pytest.approx(kept, abs=0.015)


@pytest.mark.parametrize("bits", range(1, 9))
def test_complex_numbers_take_their_bits_and_no_more(bits):
    values = Stream(bits).normal((1, 200_000)).view(np.complex64)
    stored = Quantize(bits).corrupt(values, Stream(0))
    assert len(np.unique(np.round(stored, 3) + 0)) <= 2**bits
    # Against the angle alone, whose error has a closed form, and Shannon's bound.
    error = np.mean(np.abs(stored - values) ** 2) / 2
    assert 2.0**-bits < error < min(1.01 - np.pi / 4 * np.sinc(2.0**-bits) ** 2, 3.6 * 2.0**-bits)


def test_a_budget_says_when_quantisation_was_left_out():
    (row,) = vsa.measure("bundle", "own-angles", bytes=256, items=1, vocab=10, trials=5)
    assert row["status"] == "ok" and row["quantize"] is None
    assert row["reason"] == "quantisation was not tried: the noise 'quantize' has no meaning in a circle space"


def test_or_would_pass_the_memory_limit(monkeypatch):
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", "0.002")
    (row,) = vsa.measure("pairs", "hrr", bytes=256, items=20, vocab=400, trials=5)
    assert row["quantize"] > 1 and "quantize:1 was not tried" in row["reason"] and "MAX_GIB" in row["reason"]


def test_a_search_for_a_size_says_so_too():
    for question in ({"items": 1}, {"bytes": 64}):
        (row,) = vsa.size("bundle", "own-angles", vocab=10, target=0.5, trials=20, **question)
        assert row["status"] == "ok" and "quantisation was not tried" in row["reason"]


def test_the_theory_of_real_quantisers_is_not_given_for_complex_ones():
    quantized, noisy = vsa.measure("bundle", "own-gaussians", 100, 20, 100, ["quantize:1", "gauss:3"])
    assert quantized["theory"] is None and noisy["theory"] == pytest.approx(noisy["value"], abs=0.02)
