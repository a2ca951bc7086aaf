"""Faults seen in other VSA libraries, each ruled out for all four core schemes."""

import copy
import pickle

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.algebra.stream import Stream
from vsa_bench.host.noise_strings import parse_noise


def wide(name, size=10_000, seed=0):
    """A scheme whose symbols have that many components."""
    return vsa.scheme("tpr:role_dim=1" if name == "tpr" else name, size, seed)


@pytest.mark.parametrize("copies", [200, 70_000])
def test_many_copies_do_not_wrap(core, copies):
    s = wide(core, 130)
    a = s.symbols(1)
    total = s.superpose(a[np.zeros(copies, int)])
    assert s.similarity(total, a[0]) == pytest.approx(1, abs=1e-5)
    assert s.similarity(total + total, a[0]) == pytest.approx(1, abs=1e-5)


def test_repeated_addition_and_products_of_sums_do_not_wrap(core):
    s = wide(core, 64)
    a, b = s.symbols(2)
    total = a
    for _ in range(40):
        total = total + total
        assert s.similarity(total * total * b, a * a * b) == pytest.approx(1, abs=1e-4)


def test_two_vectors_superpose_evenly_and_repeatably(core):
    s = wide(core)
    a, b = s.symbols(2)
    array = s.to_numpy(a + b)
    assert np.mean(array > 0) == pytest.approx(np.mean(array < 0), abs=0.04)
    assert s.similarity(a + b, a) == pytest.approx(s.similarity(a + b, b), abs=0.04)
    assert a + b == b + a == s.superpose([a, b])


def test_unrelated_sums_are_unrelated(core):
    s = wide(core)
    a, b, c, d = s.symbols(4)
    assert abs(s.similarity(a + b, c + d)) < 0.04


def test_five_terms_count_equally(core):
    s = wide(core)
    a, b, c, d, e = terms = s.symbols(5)
    expected = 2 * 11 / 16 - 1 if core == "bsc" else 5**-0.5  # a majority of five agrees in 11 of 16 bits
    assert s.similarity(a + b + c + d + e, terms) == pytest.approx([expected] * 5, abs=0.04)


def test_binding_three_goes_from_the_left(core):
    s = vsa.scheme(core, 256)
    a, b, c = s.symbols(3)
    assert s.bind(a, b, c) == s.bind(s.bind(a, b), c) == a * b * c


@pytest.mark.parametrize("dim", [1, 3, 63, 65, 101, 1001])
def test_odd_sizes_keep_every_component_and_count_no_padding(core, dim):
    s = wide(core, dim)
    words = s.symbols(9)
    array = s.to_numpy(words)
    assert array.shape == s.to_numpy(s.roles(9) * words).shape == (9, dim)
    units = array / np.linalg.norm(array, axis=1, keepdims=True)
    assert np.allclose(s.similarity(words, words), units @ units.T, atol=1e-5)
    assert np.allclose(s.similarity(words, s.from_numpy(-array), paired=True), -1, atol=1e-5)


def test_sizes_schemes_and_seeds_never_mix(core):
    s = vsa.scheme(core, 1024)
    ours = s.symbols(1)
    for other in (vsa.scheme(core, 1), vsa.scheme("bsc" if core == "map" else "map", 1024), vsa.scheme(core, 1024, 1)):
        theirs = other.symbols(1)
        for mix in (s.bind, s.unbind, s.add, s.similarity, s.cleanup, lambda a, b: s.superpose([a, b])):
            with pytest.raises(vsa.VsaError, match="cannot be used with"):
                mix(ours, theirs)
    with pytest.raises(vsa.VsaError, match="components"):
        s.from_numpy(np.ones(1))


def test_nothing_becomes_item_zero(core):
    s = vsa.scheme(core, 256)
    words = s.symbols(9)
    for bad in (np.nan, np.inf):
        array = s.to_numpy(words[0])
        array[3] = bad
        with pytest.raises(vsa.VsaError, match="NaN or infinity"):
            s.cleanup(s.from_numpy(array), words)
        with pytest.raises(vsa.VsaError, match="NaN or infinity"):
            s.superpose(words[:2], weights=[1, bad])
    for empty in (words[:0], []):
        with pytest.raises(vsa.VsaError, match="no vectors"):
            s.superpose(empty)
        with pytest.raises(vsa.VsaError, match="empty"):
            s.cleanup(words[0], empty)


@pytest.mark.parametrize("name", ["tpr", "map", "hrr"])
@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.filterwarnings("ignore:overflow|invalid:RuntimeWarning")
def test_zero_and_overflowed_queries_are_not_item_zero(name, count):
    s = vsa.scheme(name, 256)
    words = s.symbols(9)
    assert (s.cleanup(words[:count] - words[:count], words).index == -1).all()
    assert (s.cleanup(words[:count] - words[:count], words, top=2).index == -1).all()
    with pytest.raises(vsa.VsaError, match="overflowed"):
        s.cleanup(1e29 * (1e29 * words[:count]), words)


def test_neighbouring_seeds_share_no_vector(core):
    first, second = (wide(core, 256, seed) for seed in (0, 1))
    left, right = (np.vstack([s.to_numpy(s.symbols(n)) for n in (1, 1, 99)]) for s in (first, second))
    assert len(np.unique(np.vstack([left, right]), axis=0)) == 202


def test_flip_changes_a_tenth(core):
    s = wide(core)
    trace = s.superpose(s.symbols(5))
    (step,) = parse_noise("flip:0.1", s)
    before, after = s.to_numpy(trace), s.to_numpy(step.model.apply(trace, Stream(0)))
    assert np.array_equal(abs(before), abs(after))
    assert np.mean(before != after) == pytest.approx(0.1, abs=0.012)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_equal_and_of_the_same_scheme(core, duplicate):
    s = vsa.scheme(core, 200, seed=4)
    book = s.codebook(["a", "b", "c"])
    total = book["a"] + book["b"]
    assert duplicate(book) == book
    assert duplicate(total) == total and duplicate(total).scheme == s
    assert duplicate(total) + book["c"] == total + book["c"]
    assert duplicate(book).scheme.symbols(1) == s.symbols(1)


@pytest.mark.parametrize(
    "call",
    [
        lambda s, x: x * 10**400,
        lambda s, x: x / 10**400,
        lambda s, x: s.unquote(x, -(2**63)),
        lambda s, x: s.quote(x, np.array([1, 2**63], np.uint64)),
        lambda s, x: s.unbind(x, x, np.ones(2)),
        lambda s, x: s.similarity(x, x, np.ones(2)),
    ],
)
def test_odd_arguments_are_refused(call):
    s = vsa.scheme("map", 100)
    with pytest.raises(vsa.VsaError):
        call(s, s.symbols(2))
