"""Large batches: the answers of small ones, in memory that is in proportion to the job."""

import tracemalloc

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench import kernels


def peak_bytes(work):
    work()  # compiling takes memory too
    tracemalloc.start()
    try:
        with kernels.threads.limit(1):
            work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["bsc", "map", "hrr", "mcr", "bsdc-s"])
@pytest.mark.parametrize("top", [None, 3])
def test_cleanup_never_holds_every_similarity(name, top):
    s = vsa.scheme(name, 64)
    words = s.symbols(30_000)
    queries = words[:2000] + words[2000:4000]
    assert peak_bytes(lambda: s.cleanup(queries, words, top)) < 4 * 2000 * 30_000 / 8


@pytest.mark.parametrize("name", ["bsc:quotation=permutation", "bsdc-s"])
def test_packed_batches_are_never_unpacked_whole(name, monkeypatch):
    s = vsa.scheme(name, 4096)
    words = s.symbols(10_000)
    mixed = s.stack([words[:9_999], s.normalize(words[0] + words[1])])  # in a sparse code, of unequal weights
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", str(10_000 * 4096 * 0.9 / 2**30))
    assert s.unquote(s.quote(words)) == words != mixed
    assert s.quote(words, np.arange(10_000))[-1] == s.quote(words[-1], 9_999)
    assert s.cleanup(words[9_998], mixed).index == 9_998
    assert np.allclose(s.similarity(words[7], words, paired=True), s.similarity(words[7], words), atol=1e-5)


@pytest.mark.parametrize("name", ["hrr", "fhrr", "hlb", "map-c", "cgr"])
def test_a_large_batch_gives_the_rows_of_small_ones(name):
    s = vsa.scheme(name, 1001)
    a, b = s.symbols(701), s.symbols(701)
    for operation in (s.bind, s.unbind, s.add, lambda x, y: s.quote(x) * y):
        for left, pick in ((a, lambda rows: a[rows]), (a[3], lambda _: a[3])):
            whole = s.to_numpy(operation(left, b))
            for rows in (slice(0, 5), slice(348, 353), slice(-5, None)):
                assert np.allclose(whole[rows], s.to_numpy(operation(pick(rows), b[rows])), atol=1e-6)


def test_a_sum_that_widens_its_terms_is_refused_before_it_is_made(monkeypatch):
    words = vsa.scheme("map", 4096).symbols(1000)
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", "0.002")
    with pytest.raises(vsa.VsaError, match="limit"):
        words + words
