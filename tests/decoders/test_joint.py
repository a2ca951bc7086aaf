"""Interference cancellation and message passing."""

import itertools

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.trials import Sample
from vsa_bench.plugin import Encoding

JOINT = ["amp", "cancellation"]


def pairs(spec, dim, items, vocab, seed=0):
    s = vsa.scheme(spec, dim, seed)
    roles, words, picks = s.roles(items), s.symbols(vocab), np.random.default_rng(seed).integers(vocab, size=items)
    return s, roles, words, picks, s.superpose(s.bind(roles, words[picks]))


@pytest.mark.parametrize("spec", ["map", "hrr", "hrr:unbinding=exact", "tpr:roles=oblique"])
def test_each_slot_has_its_own_rows_of_the_matrix(spec):
    s, roles, words, _, _ = pairs(spec, 36, 4, 5)
    matrix = np.array([[s.embed(role * word) for word in words] for role in roles])
    rng, encoding = np.random.default_rng(0), Encoding(words, roles)
    weights, points = rng.standard_normal((4, 5), np.float32), rng.standard_normal((4, 36), np.float32)
    np.testing.assert_allclose(encoding.forward_each(weights), np.einsum("sm,smd->sd", weights, matrix), atol=1e-4)
    np.testing.assert_allclose(encoding.adjoint_each(points), np.einsum("sd,smd->sm", points, matrix), atol=1e-4)


def test_a_large_sparse_blend_is_the_same_sum():
    s, roles, words, picks, _ = pairs("map", 1024, 40, 500)
    weights = np.zeros((40, 500), np.float32)
    weights[np.arange(40), picks] = 0.5
    np.testing.assert_array_equal(Encoding(words, roles).forward_each(weights), 0.5 * s.embed(roles * words[picks]))


@pytest.mark.parametrize("cleanup", JOINT)
@pytest.mark.parametrize("base", ["map", "hrr", "vtb", "fhrr:superposition=sum", "hlb"])
@pytest.mark.parametrize("task", ["pairs", "sequence", "bundle"])
def test_a_trace_too_full_for_nearest_is_decoded(task, base, cleanup):
    dim = 128 if "fhrr" in base else 256
    nearest, joint = vsa.measure(task, [base, f"{base}:cleanup={cleanup}"], dim, 25, 200, trials=3)
    assert nearest["value"] < 1 and joint["value"] == 1


@pytest.mark.parametrize("task", ["pairs", "sequence"])
@pytest.mark.parametrize(("items", "vocab"), [(104, 100), (185, 15)])
def test_amp_passes_the_published_capacity(task, items, vocab):
    (row,) = vsa.measure(task, "map:cleanup=amp", 500, items, vocab, trials=30)
    assert row["value"] >= 0.98 and row["bits_per_dim"] > 1.26


def test_amp_decodes_more_tensor_roles_than_fit():
    nearest, amp = vsa.measure("pairs", ["tpr:role_dim=20", "tpr:role_dim=20:cleanup=amp"], 500, 55, 100, trials=5)
    assert nearest["value"] < 0.8 < 0.95 < amp["value"]


def test_amp_is_close_to_the_best_possible_guess():
    """Against the exact posterior, by enumeration, in noise that leaves many errors."""
    ours = best = nearest = 0
    answers = np.array(list(itertools.product(range(3), repeat=8)))
    for seed in range(100):
        s, roles, words, picks, trace = pairs("map:cleanup=amp", 64, 8, 3, seed)
        noisy = s.to_numpy(trace) + np.random.default_rng(seed).normal(0, 4, 64)
        traces = (s.to_numpy(roles) * s.to_numpy(words)[answers]).sum(axis=1)
        weights = np.exp(-np.square(traces - noisy).sum(axis=1) / 32)
        best += np.sum(np.einsum("a,asm->sm", weights, np.eye(3)[answers]).argmax(axis=1) == picks)
        ours += np.sum(s.recall(s.from_numpy(noisy), words, roles=roles).index == picks)
        nearest += np.sum(s.nearest(s.unbind(roles, s.from_numpy(noisy)), words).index == picks)
    assert nearest < ours and ours > 0.95 * best


@pytest.mark.parametrize(
    ("task", "base", "items", "vocab", "noise", "correlation"),
    [
        *(
            ("pairs", "map", items, 30, f"{noise}@{target}", 0.0)
            for noise, items in [("flip:0.3", 8), ("erase:0.6", 20), ("gauss:-5", 100), ("quantize:1", 40)]
            for target in ("trace", "cue", "codebook")
        ),
        ("pairs", "map", 4, 100, "erase:0.9@codebook", 0.0),
        ("pairs", "map", 250, 2, "none", 0.0),
        ("pairs", "hrr", 20, 30, "gauss:0@codebook", 0.6),
        ("pairs", "tpr", 32, 15, "flip:0.05@cue", 0.0),
        ("pairs", "bsc", 30, 30, "flip:0.1", 0.0),
        ("sequence", "map", 30, 30, "flip:0.1", 0.8),
        ("sequence", "map:superposition=sign", 3, 30, "flip:0.35", 0.0),
        ("bundle", "hrr", 4, 5, "gauss:-12", 0.0),
        ("bundle", "map", 60, 300, "erase:0.5", 0.3),
    ],
)
def test_amp_is_no_worse_than_nearest_on_the_same_traces(task, base, items, vocab, noise, correlation):
    nearest, amp = (
        Sample(Cell(task, spec, 128, items, vocab, noise, correlation=correlation)).extend(20).scores()
        for spec in (base, f"{base}:cleanup=amp:search=30")
    )
    assert nearest.mean() < 1
    assert (amp - nearest).mean() >= -3 * (amp - nearest).std() / np.sqrt(20)


def test_amp_does_not_drift_on_a_small_overloaded_trace():
    nearest, amp = vsa.measure("pairs", ["hrr", "hrr:cleanup=amp"], 64, 31, 300, trials=200)
    assert amp["high"] > nearest["value"]


@pytest.mark.parametrize("noise", ["flip:0.05", "gauss:6", "quantize:2", "erase:0.2@cue", "gauss:6@codebook"])
def test_amp_finds_the_noise_level_itself(noise):
    nearest, amp = vsa.measure("pairs", ["map", "map:cleanup=amp"], 500, 45, 100, noise, trials=4)
    assert nearest["value"] < 0.8 and amp["value"] > 0.97


@pytest.mark.parametrize("cleanup", JOINT)
def test_correlated_symbols_are_decoded(cleanup):
    nearest, joint = vsa.measure("pairs", ["map", f"map:cleanup={cleanup}"], 500, 40, 100, correlation=0.7, trials=3)
    assert nearest["value"] < 0.4 and joint["value"] == 1


@pytest.mark.parametrize("cleanup", JOINT)
@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_the_length_of_a_trace_does_not_matter(cleanup, scale):
    s, roles, words, picks, trace = pairs(f"map:cleanup={cleanup}", 300, 35, 50)
    found = s.recall(scale * trace, words, roles=roles)
    np.testing.assert_array_equal(found.index, picks)
    np.testing.assert_allclose(found.score, 1, atol=1e-4)


@pytest.mark.parametrize("cleanup", JOINT)
def test_some_of_the_roles_can_be_asked_for(cleanup):
    s, roles, words, picks, trace = pairs(f"hrr:cleanup={cleanup}", 1024, 20, 50)
    for asked in (0, 1, 5):
        np.testing.assert_array_equal(s.recall(trace, words, roles=roles[:asked]).index, picks[:asked])


@pytest.mark.parametrize("cleanup", JOINT)
def test_degenerate_questions(cleanup):
    s, roles, words, _, trace = pairs(f"map:cleanup={cleanup}", 64, 3, 4)
    assert s.recall(0 * trace, words, roles=roles).index.tolist() == [-1] * 3
    assert s.recall(trace, words[:1], roles=roles).index.tolist() == [0] * 3
    assert sorted(s.recall(trace, words, members=4).index) == [0, 1, 2, 3]
    assert np.isfinite(s.recall(trace, words[[1, 1, 1]], roles=roles).score).all()
    found = s.recall(s.superpose(words[:3], weights=[1, 3, 2]), words, members=3)
    assert found.index.tolist() == [1, 2, 0]


@pytest.mark.parametrize("cleanup", JOINT)
def test_refusals_give_the_reason(cleanup):
    s = vsa.scheme(f"map:cleanup={cleanup}", 64)
    with pytest.raises(vsa.VsaError, match="call recall"):
        s.cleanup(s.symbols(1), s.symbols(3))


@pytest.mark.parametrize("base", ["bsdc-s", "cgr"])
def test_cancellation_needs_a_sum(base):
    with pytest.raises(vsa.Unsupported, match="linear superposition"):
        vsa.scheme(f"{base}:cleanup=cancellation", 64)
