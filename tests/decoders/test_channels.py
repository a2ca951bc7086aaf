"""Message passing through thresholds and faults that it is not told of, and the kernels under it."""

import itertools

import numpy as np
import pytest
import scipy.stats
from vsa_bench_plugins.cleanups.channels import Prediction
from vsa_bench_plugins.cleanups.directions import Directions, circle
from vsa_bench_plugins.cleanups.model import model_of
from vsa_bench_plugins.cleanups.thresholds import Thresholds

import vsa_bench as vsa
from vsa_bench import kernels
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.trials import Sample
from vsa_bench.plugin import Encoding

f32 = np.float32


def pairs(spec, dim, items, vocab, seed=0):
    s = vsa.scheme(spec, dim, seed)
    return s, s.roles(items), s.symbols(vocab), np.random.default_rng(seed).integers(vocab, size=items)


@pytest.mark.parametrize(("rows", "inner", "columns"), [(1, 2, 3), (33, 65, 130), (5, 4100, 70), (70, 200, 2)])
def test_a_product_by_flags_is_the_product(rows, inner, columns):
    rng = np.random.default_rng(0)
    matrix = rng.choice([f32(-0.25), f32(2)], (inner, columns))
    matrix[0, :2] = -0.25, 2
    for flags, plain in zip(kernels.flag_products.of_numbers(matrix), (matrix, matrix.T), strict=True):
        left = rng.standard_normal((rows, len(plain)), f32) * f32(10.0) ** rng.integers(-9, 9, (rows, 1)).astype(f32)
        left[-1] = np.abs(left[-1]) * (rows > 1)  # the largest sums that can arise, or none
        error = np.abs(kernels.flag_products.product(left, flags) - left @ plain)
        # Each number is off by at most half of one of 31,743 steps, and the errors add up like noise.
        assert (error <= 2 * np.abs(left).sum(axis=1, keepdims=True) / 31743 * 2 * min(len(plain), 2048) ** 0.5).all()
        row = rng.standard_normal(len(plain), f32)
        np.testing.assert_allclose(kernels.flag_products.exact_product(row, flags), row @ plain, atol=1e-3)
    matrix[-1, -1] = 1
    assert kernels.flag_products.of_numbers(matrix) is None


def test_the_softmax_kernel():
    rng = np.random.default_rng(0)
    scores, costs = rng.normal(0, 20, (2, 7, 45)).astype(f32)
    scores[0] -= 1000
    sharpness = rng.random(7, f32)
    expected = scipy.special.softmax((scores - 0.5 * costs.astype(float)) * sharpness[:, None], axis=1)
    np.testing.assert_allclose(kernels.beliefs.softmax(scores, costs, 0.5, sharpness), expected, 1e-3, 1e-11)


@pytest.mark.parametrize("spec", ["map", "bsc", "hrr", "mcr", "bsdc-seg"])
def test_the_fast_calls_of_an_encoding_agree_with_its_symbols(spec):
    s, roles, words, _ = pairs(spec, 100, 9, 50)
    encoding, symbols, rng = Encoding(words, roles), s.embed(words), np.random.default_rng(0)
    matrix = np.stack([s.embed(role * words) for role in roles])
    weights, points = rng.standard_normal((9, 50), f32), rng.standard_normal(matrix[:, 0].shape, f32)
    np.testing.assert_allclose(encoding.blend(weights[0]), weights[0] @ symbols, atol=1e-4)
    np.testing.assert_allclose(encoding.symbol_energies, np.square(symbols - symbols.mean(axis=0)).sum(axis=1), 1e-4)
    for found, expected in [
        (encoding.forward_each(weights, rough=True), np.einsum("sm,smd->sd", weights, matrix)),
        (encoding.adjoint_each(points, rough=True), np.einsum("sd,smd->sm", points, matrix)),
    ]:
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_tallies_count_residues():
    s, roles, words, picks = pairs("cgr:modulus=6", 20, 4, 5)
    residues = (s.to_numpy(roles) + s.to_numpy(words)[picks]) % 6
    for basis in (np.eye(6), circle(6)):
        found = Encoding(words, roles).tallied(basis).forward(np.eye(5)[picks])
        np.testing.assert_allclose(found, basis[residues].sum(axis=0).ravel(), atol=1e-5)


def test_the_chances_of_signs_are_the_closed_form():
    s, roles, words, picks = pairs("bsc", 200, 9, 20)
    model = model_of(s.record(roles, words[picks]), Encoding(words, roles))
    mean, shares = np.linspace(-9, 9, 200, dtype=f32), np.array([1, 0], f32)
    found = Thresholds(model, np.sign(model.point)).likelihood(mean, 2.0, shares)
    np.testing.assert_allclose(found.chances[0], scipy.stats.norm.cdf(np.sign(model.point) * mean / 2), atol=1e-5)


@pytest.mark.parametrize("spec", ["map", "fhrr"])
def test_a_channels_slopes_are_those_of_its_chances(spec):
    s, roles, words, picks = pairs(spec, 64, 7, 20)
    model = model_of(s.record(roles, words[picks]), Encoding(words, roles))
    channel = Thresholds(model, model.point) if spec == "map" else Directions(model, circle(8))
    rng, step = np.random.default_rng(0), 0.05
    shares, mean = rng.dirichlet(np.ones(len(channel.odds) + 1)).astype(f32), rng.standard_normal(len(model.point), f32)
    found, axes = channel.likelihood(mean, 1.0, shares), np.tile(np.eye(len(mean) // 64, dtype=f32), 64)

    def chance(shift=0, spread=1.0):
        return shares @ channel.likelihood(mean + f32(step) * shift, spread, shares).chances

    slope = np.transpose([(chance(axis) - chance(-axis)) / (2 * step) for axis in axes])
    bend = sum(chance(axis) + chance(-axis) - 2 * chance() for axis in axes) / step**2
    by_spread = (chance(spread=np.exp(step).item()) - chance(spread=np.exp(-step).item())) / (2 * step)
    for ours, expected in [(found.slope, slope), (found.bend, bend), (found.by_spread, by_spread)]:
        assert np.linalg.norm(ours - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("flipped", [0.0, 0.05, 0.2])
def test_the_share_of_flips_is_found(flipped):
    s, roles, words, picks = pairs("bsc", 8000, 21, 20)
    flips = np.random.default_rng(1).random(8000) < flipped
    trace = s.from_numpy(s.to_numpy(s.record(roles, words[picks])) * np.where(flips, -1, 1))
    model = model_of(trace, Encoding(words, roles))
    channel = Thresholds(model, np.sign(model.point))
    channel.fit(Prediction(model.sum_of(picks), 0))
    assert channel.odds[0] / (1 + channel.odds[0]) / 2 == pytest.approx(flips.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("task", "base", "dim", "items", "vocab", "noise"),
    [
        ("pairs", "bsc", 2048, 130, 1000, "none"),
        ("pairs", "bsc", 2048, 62, 1000, "flip:0.1"),
        ("pairs", "bsc", 512, 32, 100, "variation:0.5"),
        ("sequence", "map-b", 512, 32, 100, "stuck:0.05"),
        ("bundle", "bsc", 512, 60, 300, "none"),
        ("pairs", "map", 512, 38, 100, "flip:0.1"),
        ("pairs", "map", 512, 42, 100, "erase:0.3"),
        ("pairs", "map", 512, 50, 100, "bitflip:0.02"),
        ("pairs", "map", 512, 36, 100, "quantize:4+bitflip:0.1"),
        ("pairs", "hrr", 512, 70, 100, "quantize:2"),
        ("pairs", "map-c", 512, 60, 100, "none"),
        ("pairs", "fhrr", 256, 55, 100, "none"),
        ("pairs", "mcr", 256, 55, 100, "none"),
        ("sequence", "mcr:modulus=4", 256, 28, 100, "erase:0.1"),
        ("pairs", "cgr", 256, 40, 100, "none"),
        ("pairs", "bsdc-seg", 1024, 42, 100, "flip:0.05"),
        ("pairs", "bsdc-seg:superposition=block-mode:blocks=128", 1024, 22, 100, "none"),
        ("sequence", "bsdc-s", 1024, 60, 100, "none"),
        ("bundle", "bsdc-s", 1024, 62, 1000, "none"),
    ],
)
def test_amp_decodes_through_a_channel(task, base, dim, items, vocab, noise):
    nearest, amp = vsa.measure(task, [base, f"{base}:cleanup=amp"], dim, items, vocab, noise, trials=10)
    assert nearest["value"] < 0.92 and amp["value"] > 0.97


def test_amp_lies_between_nearest_and_the_best_possible_guess_from_flipped_bits():
    """Against the exact posterior, by enumeration, which is told the share of flips."""
    ours = best = nearest = 0
    answers = np.array(list(itertools.product(range(5), repeat=5)))
    for seed in range(100):
        s, roles, words, picks = pairs("bsc:cleanup=amp:search=0", 64, 5, 5, seed)
        bits = s.to_numpy(s.record(roles, words[picks])) * np.where(np.random.default_rng(seed).random(64) < 0.2, -1, 1)
        flips = (np.sign((s.to_numpy(roles) * s.to_numpy(words)[answers]).sum(axis=1)) != bits).sum(axis=1)
        best += np.sum(np.einsum("a,asm->sm", 0.25**flips, np.eye(5)[answers]).argmax(axis=1) == picks)
        ours += np.sum(s.recall(s.from_numpy(bits), words, roles=roles).index == picks)
        nearest += np.sum(s.nearest(s.unbind(roles, s.from_numpy(bits)), words).index == picks)
    assert nearest < ours <= best


@pytest.mark.parametrize(
    ("task", "base", "items", "vocab", "noise"),
    [
        ("sequence", "cgr", 2, 8, "gauss:-16"),
        ("pairs", "mcr:modulus=2", 40, 30, "flip:0.1@cue"),
        ("pairs", "bsdc-s:max_density=0.3", 57, 2, "erase:0.4"),
        ("bundle", "bsdc-s:max_density=0.3", 50, 100, "none"),
        ("bundle", "bsdc-seg:superposition=block-mode", 30, 150, "gauss:-8"),
        ("pairs", "fhrr", 60, 30, "quantize:1"),
        ("pairs", "map", 3, 200, "flip:0.2@codebook"),
        ("pairs", "cgr", 22, 6, "gauss:0@cue"),
        ("pairs", "bsdc-s:max_density=0.3", 12, 4, "flip:0.08"),
    ],
)
def test_amp_is_no_worse_than_nearest_on_unkind_traces(task, base, items, vocab, noise):
    nearest, amp = (
        Sample(Cell(task, spec, 144, items, vocab, noise)).extend(15).scores()
        for spec in (base, f"{base}:cleanup=amp:search=30")
    )
    assert nearest.mean() < 1
    assert (amp - nearest).mean() >= -3 * (amp - nearest).std() / np.sqrt(15)


@pytest.mark.parametrize("cleanup", ["amp", "cancellation"])
@pytest.mark.parametrize("base", ["map", "hrr", "tpr:role_dim=8"])
@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_weights_are_used_whatever_their_scale(cleanup, base, scale):
    s, roles, words, picks = pairs(f"{base}:cleanup={cleanup}", 256, 12, 100)
    weights = 0.6 ** np.arange(12)
    trace = s.superpose(roles * words[picks], weights)
    found = s.recall(trace, words, roles=roles, weights=scale * weights)
    np.testing.assert_array_equal(found.index, picks)
    np.testing.assert_allclose(found.score, 1, atol=1e-3)
    assert (s.nearest(s.unbind(roles, trace), words).index != picks).any()


def test_graded_weights_pass_one_and_a_half_bits():
    (row,) = vsa.measure("pairs", "map:cleanup=amp", 500, 116, 100, trials=40, weighting="graded")
    assert row["bits_per_dim_high"] > 1.5 and row["value"] > 0.97


def test_the_counts_behind_a_majority_are_not_read():
    s, roles, words, picks = pairs("bsc:cleanup=amp:search=0", 256, 45, 100)  # which the counts would give away
    trace = s.record(roles, words[picks])
    with_counts, without = (s.recall(each, words, roles=roles).index for each in (trace, s.normalize(trace)))
    assert with_counts.tolist() == without.tolist() != picks.tolist()


@pytest.mark.parametrize("base", ["bsc", "map-c", "fhrr", "mcr", "cgr", "bsdc-seg", "bsdc-s"])
def test_degenerate_questions_get_an_answer(base):
    s, roles, words, picks = pairs(f"{base}:cleanup=amp:search=9", 64, 9, 50)
    trace = s.record(roles, words[picks])
    for asked, book, cues in [
        (s.from_numpy(np.ones(64)), words, roles),
        (s.symbols(1)[0], words, roles),
        (trace, words[[1] * 50], roles),
        (trace, words, roles[[0] * 9]),
        (trace, words, roles[:1]),
    ]:
        for weights in (None, 1e-30 ** np.linspace(0, 1, len(cues))):
            with np.errstate(divide="raise", over="raise", invalid="raise"):
                found = s.recall(asked, book, roles=cues, weights=weights)
            assert ((found.index >= -1) & (found.index < 50)).all() and np.isfinite(found.score).all()


def test_a_clean_trace_that_is_just_too_full_is_searched_and_not_taken_for_a_faulty_one():
    stalled, searched = vsa.measure("pairs", ["map:cleanup=amp:search=0", "map:cleanup=amp"], 500, 108, 100, trials=150)
    assert stalled["value"] < 0.99 and searched["value"] > 0.999
