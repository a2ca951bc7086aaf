"""The faults of real memories, against plain NumPy, theory and known figures."""

import numpy as np
import pytest
from scipy import stats

import vsa_bench as vsa
from vsa_bench.algebra.noise import damaged
from vsa_bench.experiments.cell import Cell
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.plugin import Recipe, Space, Stream, Trial, hookimpl

MAX_STEPS = {1: 1.596, 2: 0.9957, 3: 0.586, 4: 0.3352}  # of the best uniform quantiser of a standard normal (Max 1960)


def struck(vectors, noise, key=1):
    return np.asarray(damaged(vectors, parse_noise(noise, vectors.scheme), Stream(key)))


def plain_recall(fault, level, bits=None, dim=256, items=15, vocab=50, trials=1000):
    """`map`, in NumPy alone. The trace is stored in ``bits`` bits, or as the count of its positive terms."""
    rng = np.random.default_rng(0)
    words, roles = (rng.integers(0, 2, (trials, n, dim), np.int8).astype(np.float32) * 2 - 1 for n in (vocab, items))
    picks = rng.integers(vocab, size=(trials, items))
    trace = (roles * np.take_along_axis(words, picks[..., None], 1)).sum(axis=1, keepdims=True)
    if fault in ("bitflip", "stuck"):
        width, zero = (bits, (2**bits - 1) / 2) if bits else (items.bit_length(), items / 2)
        step = MAX_STEPS[bits] * np.sqrt(np.mean(trace**2, axis=2, keepdims=True)) if bits else 2
        digits = np.clip(np.rint(trace / step + zero), 0, 2**width - 1).astype(int)[..., None] >> np.arange(width) & 1
        hit = rng.random(digits.shape) < level
        digits = np.where(hit, 1 - digits if fault == "bitflip" else rng.integers(0, 2, digits.shape), digits)
        trace = digits @ 2 ** np.arange(width) - zero
    if fault == "variation":
        trace = trace * rng.normal(1, level, trace.shape)
    cosines = (roles * trace).astype(np.float32) @ words.mT / np.linalg.norm(trace, axis=2, keepdims=True) / dim**0.5
    if fault == "adc":
        cosines = np.digitize(cosines, np.linspace(-1, 1, 2**level + 1))
    return np.mean(cosines.argmax(axis=2) == picks)


@pytest.mark.parametrize(
    ("fault", "level", "bits"),
    [("bitflip", 0.1, 1), ("bitflip", 0.1, 3), ("bitflip", 0.03, None), ("stuck", 0.2, 2), ("stuck", 0.1, None)]
    + [("variation", 1, None), ("adc", 3, None)],
)
def test_each_fault_agrees_with_plain_numpy_and_theory(fault, level, bits):
    noise = f"quantize:{bits}+" * bool(bits) + f"{fault}:{level}"
    (row,) = vsa.measure("pairs", "map", 256, 15, 50, noise, trials=600)
    assert 0.4 < row["value"] < 0.9 and row["bytes"] == 32 * (bits or 4)
    assert row["value"] == pytest.approx(plain_recall(fault, level, bits), abs=0.025)
    assert row["value"] == pytest.approx(row["theory"], abs=0.025)


def test_more_bits_in_a_cell_are_no_protection_against_wrong_bits():
    noises = [f"quantize:{bits}+bitflip:0.1" for bits in (1, 2, 4)] + ["quantize:4+flip:0.1"]
    rows = vsa.measure("pairs", "map", 1024, 24, 1000, noises, trials=300)
    assert [row["value"] for row in rows] == pytest.approx([0.81, 0.89, 0.83, 0.97], abs=0.025)


@pytest.mark.parametrize(
    ("name", "noise"),
    [("bsc", "stuck:0.3@codebook"), ("bsc", "stuck:0.2@cue"), ("map", "bitflip:0.15@codebook"), ("bsc", "variation:1")]
    + [("hrr", "quantize:3+bitflip:0.03+stuck:0.1"), ("hrr", "variation:1@codebook"), ("bsc", "adc:2:range=0.4")]
    + [("bsc", "erase:0.2+bitflip:0.05"), ("map", "quantize:1+gauss:6+stuck:0.1+variation:0.5")],
)
def test_theory_holds_on_each_target_and_in_chains(name, noise):
    (row,) = vsa.measure("pairs", name, 400, 21, 50, noise, trials=400)
    assert row["value"] < 0.93 and row["value"] == pytest.approx(row["theory"], abs=0.025)


@pytest.mark.parametrize("name", ["bsc", "map-b", "hrr:superposition=sign", "map"])
def test_on_one_bit_bitflip_is_flip(name):
    s = vsa.scheme(name, 999)
    trace = s.superpose(s.symbols(1 if name == "map" else 5))
    assert np.array_equal(struck(trace, "bitflip:0.2"), struck(trace, "flip:0.2"))


@pytest.mark.parametrize("name", ["hrr", "tpr", "map-c", "fhrr", "mcr", "mcr:modulus=10", "bsdc-s", "bsc"])
@pytest.mark.parametrize("bits", [1, 3])
def test_cells_with_no_wrong_bit_read_as_quantised(name, bits):
    words = vsa.scheme(name, 400).symbols(3)
    np.testing.assert_allclose(
        struck(words, f"quantize:{bits}+bitflip:0"), struck(words, f"quantize:{bits}"), atol=1e-6
    )


def test_a_cell_holds_the_number_of_its_level_in_plain_binary():
    word = vsa.scheme("hrr", 50_000).symbols(1)
    before, after = struck(word, "quantize:3"), struck(word, "quantize:3+bitflip:0.1")
    step = np.ptp(before) / 7
    wrong = np.bitwise_xor(*(np.rint((each - before.min()) / step).astype(int) for each in (before, after)))
    expected = [0.1 ** bin(n).count("1") * 0.9 ** (3 - bin(n).count("1")) for n in range(8)]
    assert np.bincount(wrong[0]) / 50_000 == pytest.approx(expected, abs=0.006)


def test_sums_of_different_lengths_are_stored_exactly():
    s = vsa.scheme("map", 500)
    sums = s.superpose(s.symbols(9), groups=[2, 7])
    assert np.array_equal(struck(sums, "bitflip:0"), sums)
    assert np.array_equal(struck(sums, "bitflip:1")[1], -np.asarray(sums)[1])


def test_residues_and_the_places_of_ones_are_plain_binary():
    residues, ones, blocks = (vsa.scheme(name, 1024).symbols(4) for name in ("mcr", "bsdc-s", "bsdc-seg"))
    assert np.array_equal(struck(residues, "bitflip:1"), 15 - np.asarray(residues))
    assert np.array_equal(struck(ones, "bitflip:1"), np.asarray(ones)[:, ::-1])
    assert np.array_equal(struck(blocks, "bitflip:1").reshape(-1, 32), np.asarray(blocks).reshape(-1, 32)[:, ::-1])


def test_faults_of_a_device_stay_in_place_within_a_trial_and_memory():
    task, s = Cell("pairs", "bsc", 20_000, noise="stuck:0.2+stuck:0.2@codebook").prepare()

    def stuck_at(number, store):
        trial = Trial(task, s, 0, number)
        words = trial.symbols(40)
        read = np.vstack([getattr(trial, store)(part) for part in (words[:25], words[25:])])
        return np.trunc(read.mean(axis=0))

    places = stuck_at(0, "stored")
    assert [np.mean(places == value) for value in (-1, 1)] == pytest.approx([0.1, 0.1], abs=0.008)
    for other in (stuck_at(1, "stored"), stuck_at(0, "codebook")):
        assert np.mean(places * other != 0) == pytest.approx(0.04, abs=0.006)


@pytest.mark.parametrize("name", ["bsc", "hrr", "fhrr"])
def test_gains_are_normal_and_fixed(name):
    s = vsa.scheme(name, 5000)
    first, second = (
        struck(w, "variation:0.3", key) / np.asarray(w) for key, w in enumerate([s.symbols(2), s.symbols(2)])
    )
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert stats.kstest(first.real.ravel(), "norm", (1, 0.3)).pvalue > 0.001


@pytest.mark.parametrize("name", ["bsc", "hrr", "tpr", "mcr", "bsdc-s"])
def test_a_converter_gives_the_middle_of_a_step(name):
    task, s = Cell("bundle", name, 256, noise="adc:3:range=0.4").prepare()
    read, exact = Trial(task, s, 0, 0).scheme, s.reseeded(0)
    words = exact.symbols(20)
    found, cosines = read.similarity(words, words), exact.similarity(words, words)
    assert np.abs(found - np.clip(cosines, -0.35, 0.35)).max() <= 0.05 + 1e-6
    assert set(np.round(found.ravel() * 20, 4)) <= set(range(-7, 8, 2))
    assert read.cleanup(words, words).score == pytest.approx(0.35)


class OwnComplex(Space):
    dtype = np.complex64

    def draw(self, count, rng):
        return rng.normal((count, self.dim)) + 1j * rng.normal((count, self.dim))


def test_faults_strike_a_plugins_space(register):
    register(type("Own", (), {"vsa_schemes": hookimpl(lambda self: {"own": Recipe(base="map", space=OwnComplex)})}))
    noises = [
        "quantize:5",
        "quantize:5+bitflip:0",
        "quantize:5+bitflip:0.1",
        "quantize:5+stuck:0.2",
        "variation:1",
        "adc:2",
    ]
    clean, unharmed, *harmed = vsa.measure("bundle", "own", 100, 10, 100, noises, trials=100)
    assert unharmed["value"] == pytest.approx(clean["value"], abs=0.03)
    assert all(row["high"] < clean["low"] for row in harmed)


def test_searches_quantise_reals_for_a_fault_of_bits():
    real, packed = vsa.measure("pairs", ["hrr", "bsc"], bytes=32, items=11, vocab=50, noise="bitflip:0.1", trials=200)
    assert (real["quantize"], real["dim"]) == (1, 256) and real["value"] == pytest.approx(packed["value"], abs=0.06)
    rows = vsa.size("pairs", ["hrr", "bsc"], items=11, vocab=20, noise="stuck:0.1", target=0.8)
    assert rows[1]["bytes"] < 1.2 * rows[0]["bytes"] and {row.get("quantize") for row in rows} == {1, None}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("measure pairs --scheme hrr --noise bitflip:0.1", "quantize:4+bitflip:0.01"),
        ("measure pairs --scheme hrr --noise quantize:4+stuck:0.1@cue", "quantize:4@cue+stuck:0.01@cue"),
        ("measure pairs --scheme map --noise quantize:4+gauss:9+bitflip:0.1", "just before"),
        ("measure pairs --scheme mcr:modulus=10 --noise bitflip:0.1", "no code in bits"),
        ("size pairs --scheme hrr --noise bitflip:0.1 --no-quantize", "no code in bits"),
        ("measure pairs --scheme mcr --noise variation:0.1", "no meaning in a modular space"),
        ("measure pairs --scheme map:cleanup=amp --noise adc:4", "'nearest'"),
        ("measure pairs --noise adc:4@cue", "leave out @cue"),
        ("measure pairs --noise adc:4:rnage=1", "did you mean 'range'"),
        ("measure pairs --noise adc:0", "at least 1"),
        ("measure factor --noise adc:4", "has no similarity"),
    ],
)
def test_a_fault_that_cannot_strike_is_refused(cli, words, message):
    assert message in cli.error(*words.split())


def test_a_converter_has_one_spelling():
    one, other = vsa.measure("pairs", "bsc", 64, 5, 10, ["adc:3", "adc:3:range=1.0"], trials=5)
    assert one == other
