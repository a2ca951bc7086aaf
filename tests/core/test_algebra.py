"""The Python API, against plain NumPy."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, strategies as st

import vsa_bench as vsa
from vsa_bench.algebra.stream import Stream, derive
from vsa_bench.algebra.trace_map import Encoding

dims, seeds = st.integers(1, 200), st.integers(0, 2**40)


@vsa.parametrize_with_laws("tpr", "map", "hrr", "bsc", "hrr:roles=unitary", "tpr:roles=oblique")
def test_laws(law):
    law()


def test_the_documented_calls_work_on_every_scheme(core):
    s = vsa.scheme(core, dim=2048, seed=0)
    keys, words = s.roles(40), s.symbols(1000)
    memory = s.superpose(s.bind(keys, words[:40]))
    found = s.recall(memory, words, roles=keys)
    assert np.mean(found.index == np.arange(40)) > 0.9
    assert np.array_equal(s.cleanup(s.unbind(keys, memory), words).index, found.index)
    assert s.cleanup(s.unbind(words[3], memory, side="filler"), keys).index == 3
    assert np.allclose(s.inverse(keys) * memory, s.unbind(keys, memory), atol=1e-5)
    assert s.similarity(s.normalize(memory), memory) == pytest.approx(1, abs=1e-5)
    assert np.allclose(s.unquote(s.quote(memory)), memory, atol=1e-5)
    assert np.array_equal(s.to_numpy(s.from_numpy(s.to_numpy(words))), s.to_numpy(words))
    difference = s.superpose(words[:2], weights=[1, -1])
    assert s.similarity(difference, words[0]) > 0.4 > -0.4 > s.similarity(difference, words[1])


@given(dims, seeds)
def test_map_is_integer_arithmetic(dim, seed):
    s = vsa.scheme("map", dim, seed)
    a, b = s.symbols(150), s.symbols(150)
    x, y = s.to_numpy(a), s.to_numpy(b)
    total = s.superpose(a * b)
    assert np.array_equal(total, (x * y).sum(axis=0))
    assert np.array_equal(s.unbind(a, total), x * (x * y).sum(axis=0))
    assert np.array_equal(total * total + a, (x * y).sum(axis=0) ** 2 + x)
    assert np.array_equal(s.quote(total, 3), np.roll(s.to_numpy(total), 3))
    assert np.array_equal(s.superpose(a + b, groups=[100, 50]), np.add.reduceat(x + y, [0, 100]))


@given(dims, seeds, st.integers(1, 9))
def test_bsc_is_xor_and_majority(dim, seed, count):
    s = vsa.scheme("bsc", dim, seed)
    a, b = s.symbols(count), s.symbols(count)
    assert np.array_equal(s.to_numpy(a * b) < 0, (s.to_numpy(a) < 0) ^ (s.to_numpy(b) < 0))
    counts, majority = s.to_numpy(a).sum(axis=0), s.to_numpy(s.superpose(a))
    assert np.array_equal(majority[counts != 0], np.sign(counts[counts != 0]))
    assert set(majority) <= {-1, 1}


def test_normalize_forgets_counts():
    s = vsa.scheme("bsc", 4096)
    a, b = s.symbols(2)
    assert a + a + a + b == a
    assert s.similarity(s.normalize(a + a + a) + b, a) == pytest.approx(0.5, abs=0.06)


@given(dims, seeds)
def test_hrr_is_circular_convolution(dim, seed):
    s = vsa.scheme("hrr", dim, seed)
    a, b = s.symbols(2)
    x, y, at = s.to_numpy(a), s.to_numpy(b), np.arange(dim)
    assert np.allclose(a * b, x[(at[:, None] - at) % dim] @ y, atol=1e-5)
    assert np.allclose(s.unbind(a, b), x[(at - at[:, None]) % dim] @ y, atol=1e-5)
    assert np.allclose(s.inverse(a), x[-at], atol=1e-5)
    assert np.allclose(a + s.from_numpy(y), x + y, atol=1e-5)
    assert np.allclose(np.sort(s.to_numpy(s.quote(a))), np.sort(x), atol=1e-5)


def test_hrr_symbols_are_white_with_variance_one_over_dim():
    array = np.asarray(vsa.scheme("hrr", 6).symbols(100_000))
    assert np.allclose(np.cov(array.T) * 6, np.eye(6), atol=0.02)


@given(dims, seeds, st.sampled_from(["hrr:roles=unitary", "hrr:unbinding=exact"]))
def test_hrr_variants_unbind_exactly(dim, seed, spec):
    s = vsa.scheme(spec, dim, seed)
    role, filler = s.roles(3), s.symbols(3)
    assert np.allclose(s.unbind(role, role * filler), filler, atol=1e-3)


@given(st.integers(1, 9), st.integers(1, 9), seeds, st.sampled_from(["orthonormal", "oblique"]))
def test_tpr_is_the_outer_product_with_exact_unbinding(roles, size, seed, basis):
    s = vsa.scheme(f"tpr:role_dim={roles}:roles={basis}", roles * size, seed)
    keys, words = s.stack([s.roles(1) for _ in range(roles)]), s.symbols(roles)
    r, f = s.to_numpy(keys), s.to_numpy(words)
    assert np.allclose(r @ r.T, np.eye(roles), atol=1e-5) == (basis == "orthonormal" or roles == 1)
    assert np.allclose(s.superpose(keys * words), (r.T @ f).ravel(), atol=1e-5)
    assert np.allclose(s.record(keys, words), (r.T @ f).ravel(), atol=1e-5)
    deep = s.superpose(keys * keys[::-1] * words) + words[0]
    assert np.allclose(deep, np.append(f[0], np.einsum("ni,nj,nk->ijk", r, r[::-1], f)), atol=1e-5)
    assert np.allclose(s.unbind(keys * keys[::-1], deep), f, atol=1e-4)
    assert np.allclose(s.unbind(keys[::-1], s.unbind(keys, deep)), f, atol=1e-4)


def test_tpr_blocks_are_orthogonal():
    s = vsa.scheme("tpr", 1024)
    role, word = s.roles(1)[0], s.symbols(1)[0]
    assert s.similarity(role * word, word) == s.similarity(role, word) == 0
    assert s.similarity(role * word + word, word) == pytest.approx(0.5**0.5)
    with pytest.raises(vsa.TooLarge, match="role_dim"):
        s.bind(*[role * role * role * role] * 2)


def test_indexing(core):
    s = vsa.scheme(core, 100)
    words = s.symbols(6)
    array = s.to_numpy(words)
    for key in (2, -1, np.int64(3), slice(1, None, 2), [4, 0, 4], np.arange(6) > 3):
        assert np.allclose(words[key], array[key], atol=1e-6)
    for key in (6, [0, 9], 1.5, (0, 1), "a"):
        with pytest.raises(vsa.VsaError):
            words[key]
    with pytest.raises(vsa.VsaError, match="batches of 6 and 2"):
        words * words[:2]


def test_arrays_are_copied_in_and_out(core):
    s = vsa.scheme(core, 64)
    array = s.to_numpy(s.symbols(2))
    vectors, original = s.from_numpy(array), array.copy()
    array[:] = 0
    s.to_numpy(vectors)[:] = 0
    assert np.array_equal(vectors, original)


def test_top_symbols_come_in_order(core):
    s = vsa.scheme(core, 500)
    words, queries = s.symbols(300), s.symbols(7)
    scores, found = s.similarity(queries, words), s.cleanup(queries, words, top=5)
    assert np.array_equal(found.index, np.argsort(-scores, kind="stable")[:, :5])
    assert np.array_equal(found.score, -np.sort(-scores)[:, :5])


@pytest.mark.parametrize("spec", ["tpr", "map", "hrr", "bsc", "hrr:unbinding=exact"])
@pytest.mark.parametrize("kind", ["roles", "positions", "members"])
def test_an_encoding_is_the_matrix_of_its_bindings(spec, kind):
    s = vsa.scheme(spec, 144)
    words, roles = s.symbols(5), s.roles(3)
    encoding = Encoding(words, **{kind: roles if kind == "roles" else 3})
    placed = {"roles": [r * words for r in roles], "positions": [s.quote(words, n) for n in range(3)]}.get(
        kind, [words]
    )
    matrix = np.stack([s.embed(vectors) for vectors in placed])
    blend = np.random.default_rng(0).random((2, *matrix.shape[:2]))
    trace = np.tensordot(blend, matrix, 2)
    assert np.allclose(encoding.forward(blend), trace, atol=1e-4)
    assert np.allclose(encoding.adjoint(trace), np.tensordot(trace, matrix, (1, 2)), rtol=1e-4, atol=1e-3)


def test_threads_that_share_a_scheme_draw_different_vectors():
    s = vsa.scheme("bsc", 128)
    with ThreadPoolExecutor(4) as pool:
        drawn = s.stack(pool.map(s.symbols, [1] * 400))
    assert len(np.unique(s.to_numpy(drawn), axis=0)) == 400


def search(queue=None):
    s = vsa.scheme("bsc", 8192)
    index = s.cleanup(s.symbols(300), s.symbols(1000)).index.tolist()
    return index if queue is None else queue.put(index)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_threads_after_its_parent():
    expected, context = search(), multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=search, args=(queue,), daemon=True).start()
    assert queue.get(timeout=30) == expected


@pytest.mark.parametrize("kind", [np.int64, np.uint8, np.int32, np.uint64, np.array])
def test_numpy_numbers_seed_as_plain_ones_do(core, kind, tmp_path):
    s = vsa.scheme(core, 256)
    own, plain = s.reseeded(kind(3)), s.reseeded(3)
    assert own.quote(own.roles(2) * own.symbols(2)) == plain.quote(plain.roles(2) * plain.symbols(2))
    own.codebook(["a"]).save(tmp_path / "book")
    assert vsa.load(tmp_path / "book") == plain.codebook(["a"])
    assert s.space.rng(("row", [kind(3)], np.str_("x"))).key() == s.space.rng(("row", [3], "x")).key()
    assert Stream(kind(3)).key() == Stream(3).key()


def test_seeds_keep_the_vectors_of_version_0_2_0():
    load = ("pairs", 20, 1000, [("flip", "0.1", "trace")])
    assert derive(0, "measure", load, {"a": np.float64(1.5)}, None, np.True_) == 3567429289075356905
    assert vsa.scheme("bsc", 64).reseeded(3).symbols(1).rows.values.item() == 11184280782654130552
    for seed in (3.0, "3", True, -1):
        with pytest.raises(vsa.VsaError, match="seed"):
            vsa.scheme("bsc").reseeded(seed)


def test_an_array_without_a_copy_is_a_read_only_view_or_refused():
    words = vsa.scheme("vtb", 64).symbols(3)
    view = np.asarray(words, copy=False)
    assert np.shares_memory(view, np.asarray(words[1:], copy=False)) and not view.flags.writeable
    assert np.array_equal(np.asarray(words[1], np.float32, copy=False), view[1])
    assert not np.shares_memory(view, np.asarray(words)) and not np.shares_memory(view, np.array(words))
    for vectors, dtype in [(words, float), *((vsa.scheme(name).symbols(1), None) for name in ("bsc", "hrr", "mcr"))]:
        with pytest.raises(ValueError, match="copy"):
            np.asarray(vectors, dtype, copy=False)
