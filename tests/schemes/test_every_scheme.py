"""What every scheme beyond the core four must do, whatever its algebra."""

import copy
import pickle

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.algebra.task import Trial
from vsa_bench.algebra.trace_map import Encoding
from vsa_bench.experiments.cell import Cell
from vsa_bench.host import conformance

SCHEMES = ["map-b", "map-c", "fhrr", "vtb", "tvtb", "mbat", "hlb", "mcr", "cgr", "bsdc-s", "bsdc-seg", "bsdc-cdt"]
VARIANTS = [
    *("fhrr:superposition=sum", "vtb:roles=unitary", "tvtb:roles=unitary", "mcr:modulus=2", "cgr:modulus=6"),
    *("bsdc-s:max_density=0.02:ones=40", "bsdc-seg:superposition=block-mode", "bsdc-seg:blocks=16"),
    "hrr:quotation=spectrum-shift",
]
ODD_DIM = 1089  # a square, and no multiple of 64
every_scheme = pytest.mark.parametrize("name", SCHEMES)


@pytest.mark.parametrize("name", SCHEMES + VARIANTS)
def test_passes_the_conformance_kit(name):
    assert [result for result in conformance.check(name) if result["status"] == "fail"] == []


@every_scheme
def test_similarity_is_the_cosine_of_the_embedding_at_an_odd_size(name):
    s = vsa.scheme(name, ODD_DIM)
    words = s.symbols(12)
    for book in (words, words[:6] + words[3:9]):
        queries = s.stack([words[2], s.superpose(words[4:9]), s.quote(words[0]), words[0] * words[1], words[7]])
        assert s.to_numpy(queries).shape == (5, ODD_DIM)
        left, right = (
            points / np.linalg.norm(points, axis=1, keepdims=True) for points in map(s.embed, (queries, book))
        )
        cosines = left @ right.T
        np.testing.assert_allclose(s.similarity(queries, book), cosines, atol=1e-5)
        found = s.cleanup(queries, book)
        np.testing.assert_allclose(found.score, cosines.max(axis=1), atol=1e-5)
        np.testing.assert_allclose(cosines[np.arange(5), found.index], found.score, atol=1e-5)
        np.testing.assert_allclose(s.cleanup(queries, book, top=3).score, -np.sort(-cosines)[:, :3], atol=1e-5)


@every_scheme
@pytest.mark.parametrize("copies", [200, 70_000])
def test_many_copies_do_not_wrap(name, copies):
    s = vsa.scheme(name, 49)
    word = s.symbols(1)
    total = s.superpose(word[np.zeros(copies, int)])
    if name == "map-c":  # by its definition, the sum saturates
        np.testing.assert_array_equal(s.to_numpy(total), np.clip(copies * s.to_numpy(word[0]), -1, 1))
    else:
        assert s.similarity(total, word[0]) == pytest.approx(1, abs=1e-5)


@every_scheme
def test_a_term_can_be_taken_out_again(name):
    s = vsa.scheme(name, ODD_DIM)
    a, b, c = s.symbols(3)
    assert s.similarity(a + b + c - b, a + c) > (0.4 if name == "cgr" else 0.9)  # cgr ties anew in most components
    assert s.similarity(s.superpose([a, b], weights=[50, 0]), a) > 0.85


@every_scheme
def test_three_bind_from_the_left(name):
    s = vsa.scheme(name, 49)
    a, b, c = s.symbols(3)
    assert s.bind(a, b, c) == s.bind(s.bind(a, b), c)


@every_scheme
def test_mistakes_are_errors(name):
    s = vsa.scheme(name, 49)
    words = s.symbols(2)
    for mistake in (
        lambda: words * vsa.scheme(name, 4).symbols(1),
        lambda: words + vsa.scheme("map", 49).symbols(2),
        lambda: s.from_numpy(np.full(49, np.nan)),
        lambda: s.from_numpy(np.ones(48)),
        lambda: s.superpose(words[:0]),
        lambda: s.cleanup(words, words[:0]),
    ):
        with pytest.raises(vsa.VsaError):
            mistake()


@every_scheme
def test_copies_keep_their_scheme_and_their_sums(name, tmp_path):
    s = vsa.scheme(name, ODD_DIM, seed=3)
    book = s.codebook(["a", "b", "c"])
    book["sum"] = book["a"] + book["b"]
    book.save(tmp_path / "book")
    for other in (pickle.loads(pickle.dumps(book)), copy.deepcopy(book), vsa.load(tmp_path / "book")):
        assert other == book and other.scheme == s
        assert other["sum"] + other["c"] == book["a"] + book["b"] + book["c"]


@every_scheme
def test_keeps_order(name):
    assert vsa.scheme(name, ODD_DIM).keeps_order


@every_scheme
@pytest.mark.parametrize("slots", ["roles", "positions"])
def test_the_encoding_is_a_linear_map_with_its_adjoint(name, slots):
    s = vsa.scheme(name, 81)
    encoding = Encoding(s.symbols(5), **{slots: s.roles(3) if slots == "roles" else 3})
    assert encoding.is_linear == (name != "bsdc-cdt" or slots == "positions")
    assert encoding.unbinding_is_adjoint == (name not in ("bsdc-cdt", "hlb") or slots == "positions")
    rng = np.random.default_rng(0)
    activations = rng.normal(size=(2, 3, 5))
    points = np.tensordot(activations, encoding.matrix, 2)
    np.testing.assert_allclose(encoding.forward(activations), points, atol=1e-4)
    np.testing.assert_allclose(encoding.adjoint(points), np.tensordot(points, encoding.matrix, (1, 2)), atol=2e-3)


@every_scheme
def test_points_of_the_embedding_come_back_and_lead_to_symbols(name):
    s = vsa.scheme(name, 81)
    words = s.symbols(4)
    points = s.embed(words)
    shaken = points + np.random.default_rng(0).normal(0, 0.05 * points.std(), points.shape).astype(np.float32)
    np.testing.assert_allclose(s.space.embed(s.space.unembed(shaken, words.rows)), shaken, atol=1e-5)
    near = vsa.Vector(s, s.space.symbols_near(3 * shaken, words.rows))
    assert s.similarity(near, words, paired=True).min() > 0.98
    assert np.linalg.norm(s.embed(near), axis=1) == pytest.approx(s.space.symbol_length, rel=0.15)


@every_scheme
def test_correlated_symbols_have_the_similarity_asked_for(name):
    task, s = Cell("bundle", name, 4096, correlation=0.4).prepare()
    trial = Trial(task, s, 0, 0)
    words = trial.symbols(100)
    assert trial.scheme.similarity(words, words)[np.triu_indices(100, 1)].mean() == pytest.approx(0.4, abs=0.04)


@every_scheme
@pytest.mark.parametrize("task", ["bundle", "membership", "pairs", "sequence", "chain"])
def test_runs_each_task_or_says_why_not(name, task):
    row = vsa.measure(task, [name, "map"], 1024, items=2, vocab=20, trials=4)[0]
    if name == "bsdc-cdt" and task in ("pairs", "chain"):
        assert row["status"] == "not supported" and "no unbinding" in row["reason"]
    else:
        assert row["value"] > (0.4 if task == "chain" else 0.95)


@every_scheme
def test_sizes_budgets_and_the_users_own_vectors(name, cli, tmp_path):
    np.save(tmp_path / "own.npy", np.random.default_rng(0).normal(size=(20, 30)))
    load = ("bundle", "--scheme", name, "--items", 2, "--vocab", 20)
    assert cli.json("measure", *load, "--codebook", tmp_path / "own.npy", "--trials", 10)[0]["value"] > 0.7
    budget = cli.json("measure", *load, "--bytes", 32, "--trials", 10)[0]
    assert budget["bytes"] <= 32 and budget["value"] > 0.9
    assert vsa.size("bundle", name, items=2, vocab=20, target=0.8, trials=60, quantize=False)[0]["low"] >= 0.8


@pytest.mark.parametrize(
    ("name", "noise", "size"),
    [
        ("map-b", "none", 1024 / 8),
        ("map-c", "none", 1024 * 4),
        ("hlb", "quantize:3", 1024 * 3 / 8),
        ("fhrr", "none", 1024 * 8),
        ("fhrr", "quantize:3", 1024 * 3 / 8),
        ("mcr", "none", 1024 * 4 / 8),
        ("cgr:modulus=6", "none", 1024 * np.log2(6) / 8),
        ("mcr", "quantize:2", 1024 * 2 / 8),
        ("mcr", "quantize:8", 1024 * 4 / 8),
        ("bsdc-s", "none", 32 * 10 / 8),
        ("bsdc-seg", "none", 32 * 5 / 8),
        ("bsdc-seg", "quantize:1", 1024 / 8),
    ],
)
def test_bytes_of_a_trace(name, noise, size):
    assert vsa.measure("bundle", name, 1024, 1, 5, noise, trials=1)[0]["bytes"] == pytest.approx(size)


@pytest.mark.parametrize(
    ("task", "name", "dim", "noise"),
    [
        ("pairs", "map-b", 729, "flip:0.05"),
        ("bundle", "map-c", 484, "none"),
        ("sequence", "map-c", 729, "gauss:6"),
        ("pairs", "fhrr", 256, "none"),
        ("pairs", "fhrr", 361, "gauss:3"),
        ("pairs", "fhrr:superposition=sum", 289, "erase:0.3"),
        ("pairs", "vtb", 400, "none"),
        ("pairs", "tvtb", 484, "flip:0.05"),
        ("pairs", "mbat", 484, "quantize:2"),
        ("pairs", "hlb", 400, "none"),
    ],
)
def test_theory_agrees_with_simulation(task, name, dim, noise):
    row = vsa.measure(task, name, dim, 40, 100, noise, trials=150)[0]
    assert 0.6 < row["theory"] < 0.95
    assert row["value"] == pytest.approx(row["theory"], abs=0.025)  # four standard errors


@pytest.mark.parametrize(
    ("name", "noise"),
    [("map-c", "none"), ("mcr", "none"), ("bsdc-seg", "none"), ("fhrr", "quantize:2"), ("hlb", "quantize:1@codebook")],
)
def test_theory_is_null_where_the_formula_does_not_hold(name, noise):
    assert vsa.measure("pairs", name, 256, 10, 20, noise, trials=1)[0]["theory"] is None
