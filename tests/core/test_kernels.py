"""Each fast path against plain NumPy, at odd sizes too."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from vsa_bench import kernels
from vsa_bench.algebra.stream import Stream

dims = st.sampled_from([1, 2, 3, 63, 64, 65, 127, 513]) | st.integers(1, 700)
counts = st.integers(1, 70)
rngs = st.integers(0, 2**32).map(np.random.default_rng)


def signs(rng, rows, dim):
    return rng.choice([-1, 1], (rows, dim)).astype(np.int8)


def packed(array):
    return kernels.bits.pack(array < 0)


def cosines(left, right):
    left, right = (
        x / np.maximum(np.linalg.norm(x.astype(float), axis=1, keepdims=True), 1e-300) for x in (left, right)
    )
    return left @ right.T


@given(rngs, counts, dims)
def test_packing_round_trips(rng, rows, dim):
    array = signs(rng, rows, dim)
    assert np.array_equal(kernels.bits.unpack(packed(array), dim), array)


@given(rngs, counts, dims, st.booleans())
def test_signs_multiply_numbers(rng, rows, dim, one_row):
    array, values = signs(rng, rows, dim), rng.integers(-99, 99, (1 if one_row else rows, dim), np.int16)
    assert np.array_equal(kernels.bits.multiply(packed(array), values), array * values)


@given(rngs, st.lists(st.integers(1, 300), min_size=1, max_size=4), dims)
def test_sums_of_runs(rng, sizes, dim):
    array, ends = signs(rng, sum(sizes), dim), np.cumsum(sizes)
    array[:, 0] = 1  # the column that would wrap a byte
    weights, counted = rng.normal(size=len(array)), np.zeros((len(sizes), dim), np.int16)
    kernels.bits.add_up(packed(array), ends, counted)
    assert np.array_equal(counted, np.add.reduceat(array.astype(int), ends - sizes))
    plain = np.empty((len(sizes), dim), np.float32)
    kernels.sums.plain(array.astype(np.float32), ends, plain)
    assert np.array_equal(plain, counted)
    for rows in (packed(array), array.astype(np.float32)):
        weighted = np.empty((len(sizes), dim), np.float32)
        kernels.sums.weighted(rows, weights, ends, weighted)
        assert np.allclose(weighted, np.add.reduceat(array * weights[:, None], ends - sizes), atol=1e-5)


@given(rngs, counts, dims)
def test_threshold_keeps_signs_and_breaks_ties_alike_in_any_type(rng, rows, dim):
    values = rng.integers(-2, 3, (rows, dim), np.int8)
    words = kernels.bits.threshold(values, 5)
    bits = kernels.bits.unpack(words, dim)
    assert np.array_equal(bits[values != 0], np.sign(values[values != 0]))
    assert np.array_equal(words, packed(bits))  # padding is clear
    assert np.array_equal(words, kernels.bits.threshold(values.astype(np.float32), 5))


@given(rngs, counts, dims)
def test_rotation_and_permutation(rng, rows, dim):
    array, places, order = signs(rng, rows, dim), rng.integers(-3 * dim, 3 * dim, rows), rng.permutation(dim)
    rolled = np.stack([np.roll(row, n) for row, n in zip(array, places, strict=True)])
    assert np.array_equal(kernels.bits.rotate(packed(array), dim, places), packed(rolled))
    assert np.array_equal(kernels.dense.rotate(array.astype(np.float32), places), rolled)
    values = rng.normal(size=(rows, dim)).astype(np.float32)
    expected = np.stack([np.roll(row[order], n) for row, n in zip(values, places, strict=True)])
    cycle = kernels.cycles.Cycle(order)
    assert np.array_equal(cycle.move(values, places)[:, order], expected)
    for step in (1, -1, places[0], 1):
        assert np.array_equal(cycle.move(values, np.array([step]))[:, order], np.roll(values[:, order], step, axis=1))
    for ones in (values > 0, values > 1.5, values < np.inf):
        moved = kernels.sparse.cycle(kernels.bits.pack(ones), cycle, places)
        assert np.array_equal(moved, kernels.bits.pack(cycle.move(ones, places)))


@given(rngs, counts, counts, dims)
def test_hamming_search(rng, queries, size, dim):
    left, right = signs(rng, queries, dim), signs(rng, size, dim)
    dots = left.astype(int) @ right.T.astype(int)
    index, score = kernels.cosine.nearest(packed(left), packed(right), dim)
    assert np.array_equal(index, dots.argmax(axis=1))
    assert np.allclose(score, dots.max(axis=1) / dim)
    assert np.allclose(kernels.cosine.matrix(packed(left), packed(right), dim), dots / dim)


@given(rngs, counts, counts, dims, st.sampled_from([5, 127, 3000]))
def test_integer_queries_find_the_first_best_signs(rng, queries, size, dim, largest):
    left, right = (
        rng.integers(1, largest + 1, (queries, dim), np.int16) * signs(rng, queries, dim),
        signs(rng, size, dim),
    )
    index, score = kernels.cosine.nearest(left, packed(right), dim)
    dots = left.astype(int) @ right.T.astype(int)
    if kernels.simd.HAS_AVX2:  # BLAS rounds exact ties apart
        assert np.array_equal(index, dots.argmax(axis=1))
    assert np.array_equal(dots[np.arange(queries), index], dots.max(axis=1))
    assert np.allclose(score, cosines(left, right).max(axis=1), atol=1e-5)


@pytest.mark.parametrize(("queries", "size", "dim"), [(5, 33, 1025), (1, 1100, 2500), (513, 70, 65), (7, 2049, 129)])
@pytest.mark.parametrize("sizes", [(1,), (0, 1, 40), (63,), (64,), (1, 1, 1, 127), (1, 1, 1, 128)])
def test_sums_at_the_limits_of_a_byte_find_the_first_best_signs(queries, size, dim, sizes):
    rng = np.random.default_rng(dim)
    right = signs(rng, size, dim)
    left = np.resize(sizes, (queries, dim)).astype(np.int16) * signs(rng, queries, dim)
    right[0] = np.where(left[0] < 0, 1, -1)  # every share at its largest
    right[-1] = right[-2] = -right[0]
    left[1:2] = 0
    dots = left.astype(float) @ right.T
    index, score = kernels.cosine.nearest(left, packed(right), dim)
    assert index[0] == size - 2 and (index[1:2] == -1).all()
    assert np.array_equal(dots[np.arange(queries), index], dots.max(axis=1))
    assert np.allclose(score, cosines(left, right).max(axis=1), atol=1e-5)


@pytest.mark.parametrize("dim", [1024, 1473, 5003])
def test_hamming_search_of_long_rows(dim):
    rng = np.random.default_rng(dim)
    left, right = signs(rng, 11, dim), signs(rng, 601, dim)
    right[0], right[-2:] = -left[0], left[0]
    dots = left.astype(float) @ right.T
    index, score = kernels.cosine.nearest(packed(left), packed(right), dim)
    assert np.array_equal(index, dots.argmax(axis=1)) and np.allclose(score, dots.max(axis=1) / dim)


@given(rngs, counts, st.integers(1, 40), st.sampled_from([2, 9, 255, 256]))
def test_places_move_and_vote_as_their_bits_do(rng, rows, blocks, size):
    left, right = rng.integers(size, size=(2, rows, blocks), dtype=np.uint8)
    ones, others = ((each[..., None] == np.arange(size)).reshape(rows, -1) for each in (left, right))
    assert np.array_equal(kernels.places.pack(left, size), kernels.bits.pack(ones))
    order = np.arange(blocks * size).reshape(blocks, size).T.ravel()
    for steps in (rng.integers(-3 * blocks * size, 3 * blocks * size, count) for count in (1, rows)):
        moved = (kernels.places.shift(left, size, steps)[..., None] == np.arange(size)).reshape(rows, -1)
        expected = [np.roll(row, step) for row, step in zip(ones[:, order], np.resize(steps, rows), strict=True)]
        assert np.array_equal(moved[:, order], expected)
    blank = kernels.votes.blank_digest(blocks * size, 5)
    assert np.array_equal(
        kernels.votes.winners_of_two(np.hstack([left, right]), size, 5, blank),
        kernels.votes.winners(ones.astype(np.float32) + others, size, 5),
    )


@given(rngs, counts, st.integers(1, 2500), dims, st.sampled_from(["plain", "spiky", "alike", "scaled"]))
def test_real_search_agrees_with_float64(rng, queries, size, dim, shape):
    left, right = rng.normal(size=(queries, dim)), rng.normal(size=(size, dim))
    if shape == "spiky":
        left, right = left**5, right**5
    elif shape == "alike":  # differences far below a byte's precision
        left, right = 1 + left, 1 + 1e-3 * right
    elif shape == "scaled":
        left, right = (
            left * 10.0 ** rng.integers(-25, 25, (queries, 1)),
            right * 10.0 ** rng.integers(-25, 25, (size, 1)),
        )
    left, right = left.astype(np.float32), right.astype(np.float32)
    exact = cosines(left, right)
    index, score = kernels.cosine.nearest(left, right, dim)
    assert np.allclose(exact[np.arange(queries), index], exact.max(axis=1), atol=2e-6, rtol=0)
    assert np.allclose(score, exact.max(axis=1), atol=2e-6, rtol=0)
    assert np.allclose(kernels.cosine.matrix(left, right, dim), exact, atol=2e-6, rtol=0)


@given(rngs, st.integers(1, 32), dims | st.just(2100), st.sampled_from([-25, 0, 25]))
def test_many_queries_among_few_symbols(rng, size, dim, exponent):
    left, right = rng.normal(size=(131, dim)).astype(np.float32), rng.normal(size=(size, dim)) * 10.0**exponent
    left[5] = 0
    exact = cosines(left, right)
    index, score = kernels.cosine.nearest(left, right.astype(np.float32), dim)
    assert index[5] == -1 and (np.delete(index, 5) >= 0).all()
    assert np.allclose([score, exact[np.arange(131), index]], exact.max(axis=1), atol=2e-6, rtol=0)
    sums, book = signs(rng, 131, dim) * rng.integers(1, 9, (131, dim), np.int8), signs(rng, size, dim)
    assert np.array_equal(kernels.cosine.nearest(sums, packed(book), dim)[0], (sums.astype(int) @ book.T).argmax(1))
    right[-1, -1] = np.inf
    assert np.isnan(kernels.cosine.nearest(left, right.astype(np.float32), dim)[1]).all()


@pytest.mark.parametrize("dim", [1025, 5003])
def test_long_rows_are_screened_in_stretches(dim):
    rng = np.random.default_rng(dim)
    left, right = rng.normal(size=(150, dim)).astype(np.float32), rng.normal(size=(139, dim)).astype(np.float32)
    assert np.array_equal(kernels.cosine.nearest(left, right, dim)[0], cosines(left, right).argmax(axis=1))


@pytest.mark.parametrize(("size", "dim"), [(2003, 269), (3, 200_001), (130, 4096)])
@pytest.mark.parametrize("exponent", [-25, 0, 25])
def test_one_query_against_a_large_codebook(size, dim, exponent):
    rng = np.random.default_rng(size)
    query, rows = rng.normal(size=(1, dim)) * 10.0**exponent, rng.normal(size=(size, dim))
    rows[::2] *= 10.0 ** rng.integers(-25, 25, (len(rows[::2]), 1))
    rows[0], rows[-1] = 0, rows[1]
    scores = kernels.cosine.matrix(query.astype(np.float32), rows.astype(np.float32), dim)
    assert np.allclose(scores, cosines(query, rows), atol=2e-6, rtol=0)
    assert scores[0, 1] == scores[0, -1]


@pytest.mark.parametrize("shape", [(30_001, 77), (301, 7001), (9, 300_001)])
def test_long_sums_on_any_number_of_threads(shape):
    rows, sums = np.random.default_rng(0).normal(1, 1, shape).astype(np.float32), np.empty((2, 1, shape[1]), "f4")
    for threads, out in zip((1, 3), sums, strict=True):
        with kernels.threads.limit(threads):
            kernels.sums.plain(rows, np.array([len(rows)]), out)
    assert np.array_equal(*sums) and np.allclose(sums[0], rows.sum(axis=0, dtype=float), rtol=1e-6, atol=1e-5)


@given(rngs, counts, dims, st.booleans())
def test_paired_cosines(rng, rows, dim, one_row):
    left, right = signs(rng, 1 if one_row else rows, dim), rng.normal(size=(rows, dim)).astype(np.float32)
    expected = cosines(np.broadcast_to(left, right.shape), right).diagonal()
    assert np.allclose(kernels.cosine.paired(packed(left), right, dim), expected, atol=2e-6)


@given(rngs, st.integers(1, 4), dims)
def test_spectra_keep_lengths_and_convolve(rng, rows, dim):
    left, right = rng.normal(size=(2, rows, dim)).astype(np.float32)
    spectra = kernels.spectra.transform(left), kernels.spectra.transform(right)
    assert np.allclose(spectra[0] @ spectra[1].T, left @ right.T, atol=1e-3)
    convolved = sum(left[:, [shift]] * np.roll(right, shift, axis=1) for shift in range(dim))
    assert np.allclose(kernels.spectra.restore(kernels.spectra.multiply(*spectra)), convolved, atol=1e-3)


@given(rngs, st.integers(1, 9), st.integers(1, 200), st.integers(1, 200))
def test_top_scores(rng, rows, size, top):
    top, scores = min(top, size), rng.integers(0, 9, (rows, size)).astype(np.float32)
    index, score = np.full((rows, top), -1), np.full((rows, top), -np.inf, np.float32)
    for start in range(0, size, 50):
        kernels.ranking.admit(np.ascontiguousarray(scores[:, start : start + 50]), start, index, score)
    assert np.array_equal(kernels.ranking.best_first(index, score)[0], np.argsort(-scores, kind="stable")[:, :top])


@pytest.mark.parametrize(("bits", "error"), [(1, 0.3634), (2, 0.1188), (3, 0.03744), (4, 0.01154)])
def test_quantiser_reaches_the_least_error_for_a_gaussian(bits, error):
    values = Stream(bits).normal((1, 400_000))
    stored = kernels.quantize.quantize(values, bits, 0)
    assert len(np.unique(stored)) == 2**bits
    assert np.mean((stored - values) ** 2) == pytest.approx(error, rel=0.02)  # Max's table for uniform levels


@pytest.mark.parametrize("items", [6, 7])
def test_quantiser_keeps_sums_that_fit(items):
    sums = signs(np.random.default_rng(0), items, 5000).sum(axis=0, keepdims=True).astype(np.float32)
    assert np.allclose(kernels.quantize.quantize(sums, 3, 0), sums, atol=1e-5)


def test_draws_follow_their_distributions():
    rng, size = Stream(0), 400_001
    normal = rng.normal(size)
    assert stats.kstest(normal, "norm").pvalue > 0.001
    assert stats.binomtest(int((abs(normal) > 3.5).sum()), size, 2 * stats.norm.sf(3.5)).pvalue > 0.001
    assert abs(np.corrcoef(normal[:-1] ** 2, normal[1:] ** 2)[0, 1]) < 4 / size**0.5
    assert stats.kstest(rng.uniform(size, 2, 5), "uniform", (2, 3)).pvalue > 0.001
    phasors = rng.phasors(size)
    assert np.allclose(abs(phasors), 1, atol=1e-5)
    assert stats.kstest(np.angle(phasors), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.001
    assert stats.chisquare(np.bincount(rng.integers(7, size))).pvalue > 0.001
    orders = [tuple(rng.permutation(4)) for _ in range(4800)]
    assert stats.chisquare(np.unique(orders, axis=0, return_counts=True)[1], [200] * 24).pvalue > 0.001
    bits = rng.signs(300, 1001)
    assert stats.kstest((bits @ bits.T)[np.triu_indices(300, 1)] / 1001**0.5, "norm").statistic < 0.02


def test_threads_change_no_result():
    def results():
        rng = Stream(3)
        words, reals = rng.bits(3000, 20_001), rng.normal((900, 2001))
        searches = (
            kernels.cosine.nearest(words[:99], words[99:], 20_001),
            kernels.cosine.nearest(reals[:99], reals[99:], 2001),
        )
        kernels.sums.plain(rng.normal((3000, 2001)), np.array([7, 3000]), reals[:2])
        return words, reals, *searches[0], *searches[1]

    with kernels.threads.limit(1):
        alone = results()
    with kernels.threads.limit(5):
        assert all(map(np.array_equal, alone, results()))


def test_kernels_call_across_files_only_into_modules_that_name_the_cache():
    for path in Path(kernels.__file__).parent.glob("*.py"):
        tree = ast.parse(path.read_text())
        foreign = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("vsa_bench"):
                names = {name.asname or name.name: f"{node.module}.{name.name}".split(".")[2] for name in node.names}
                foreign |= {name for name, module in names.items() if module not in kernels.cache_folder.SHARED_MODULES}
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and {"kernel", "inline"} & set(map(ast.unparse, node.decorator_list)):
                used = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
                assert not used & foreign, f"{path.name}: {node.name}"


@pytest.mark.parametrize("features", ["", "+avx2,+fma"])
def test_search_is_right_on_narrower_processors_with_no_place_for_a_cache(features):
    if features and not kernels.simd.HAS_AVX2:
        pytest.skip("this processor lacks AVX2")
    script = """
import numpy as np
from vsa_bench import kernels
assert not kernels.simd.HAS_DOT4 and not kernels.cache_folder.folder().exists()
signs = np.random.default_rng(0).choice([-1, 1], (50, 777))
words = kernels.bits.pack(signs < 0)
assert np.array_equal(kernels.cosine.nearest(words[:20], words[20:], 777)[0], (signs[:20] @ signs[20:].T).argmax(1))
reals = np.random.default_rng(1).normal(size=(50, 99)).astype('f4')
reals[::3] = np.sign(reals[::3])  # every byte at its extreme, where a 16-bit sum could saturate
units = reals / np.linalg.norm(reals, axis=1, keepdims=True)
for queries in (reals, reals[:, ::-1].copy()):
    assert np.array_equal(kernels.cosine.nearest(queries, reals, 99)[0], (queries @ units.T).argmax(1))
"""
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": os.path.join(os.devnull, "cache"),
    }
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | generic, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_many_queries_are_searched_in_chunks():
    rng = np.random.default_rng(0)
    queries, codebook = rng.normal(size=(9001, 33)).astype(np.float32), rng.normal(size=(11, 33)).astype(np.float32)
    assert np.array_equal(kernels.cosine.nearest(queries, codebook, 33)[0], cosines(queries, codebook).argmax(axis=1))
