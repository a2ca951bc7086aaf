"""The nearest symbol for each query. Peers get their codebook packed or normalised beforehand; we do not."""

from collections.abc import Iterator

import faiss
import numkong
import numpy as np

import vsa_bench as vsa
from benchmarks.harness import Case
from vsa_bench import kernels

# Queries, symbols and dim. The first is the size that the targets name.
SIZES = [
    (1000, 1000, 10_240),
    (1, 10, 104),
    (1, 1000, 10_240),
    (300, 700, 100_000),
    (100_000, 10, 104),
    (2000, 10, 10_240),
    (50, 10**6, 520),
]


def _binary(queries: int, symbols: int, dim: int, work: str, named: bool) -> Iterator[Case]:
    s = vsa.scheme("bsc", dim)
    asked, book = s.symbols(queries), s.symbols(symbols)
    left, right = (np.ascontiguousarray(x.rows.values.view(np.uint8)[:, : dim // 8]) for x in (asked, book))
    index, packed = faiss.IndexBinaryFlat(dim), numkong.hammings_pack(right)
    index.add(right)

    def by_numkong() -> np.ndarray:
        def share(rows: tuple[int, int]) -> np.ndarray:
            return np.asarray(numkong.hammings_packed(left[slice(*rows)], packed)).argmin(axis=1)

        return np.concatenate(
            kernels.threads.gather(share, kernels.threads.ranges(queries, left.size * symbols * 0.005))
        )

    assert np.array_equal(by_numkong(), s.cleanup(asked, book).index)
    counts = queries > 1 and kernels.simd.HAS_POPCOUNT
    steps = ("popcounts", queries * symbols * dim / 512) if counts else _limit(queries, book)
    for peer, theirs, target in (("faiss", lambda: index.search(left, 1), 3), ("numkong", by_numkong, 1.25)):
        yield Case(
            f"bsc, {work}", lambda: s.cleanup(asked, book), peer, theirs, target if named else None, bound_by=steps
        )


def _limit(queries: int, book: vsa.Vector) -> tuple[str, float] | None:
    products = queries * len(book) * book.scheme.dim
    if queries == 1:
        return ("bytes read", book.rows.values.nbytes) if len(book) > 100 else None
    if not kernels.simd.HAS_DOT4:
        return None
    short = len(book) <= kernels.short_codebook.MOST_ROWS
    return ("multiply-adds", products / 16) if short else ("byte dots", products / 64)


def _dense(name: str, queries: int, symbols: int, dim: int, work: str, named: bool) -> Case:
    s = vsa.scheme(name, dim)
    book, roles = s.symbols(symbols), s.roles(queries)
    # What unbinding leaves of a trace of up to 200 pairs: a few symbols in heavy crosstalk, and the rest noise.
    asked = s.unbind(roles, s.superpose(roles[:200] * book[np.arange(min(queries, 200)) % symbols]))
    left, right = s.to_numpy(asked), s.to_numpy(book)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    scores, ours = left @ right.T, s.cleanup(asked, book).index
    assert np.allclose(scores[np.arange(queries), ours], scores.max(axis=1), rtol=1e-5, atol=1e-5)
    return Case(
        f"{name}, {work}",
        lambda: s.cleanup(asked, book),
        "float32 BLAS",
        lambda: (left @ right.T).argmax(axis=1),
        2 if named else None,
        bound_by=_limit(queries, book),
    )


def cases() -> Iterator[Case]:
    if not kernels.simd.HAS_DOT4:  # numba was told to leave AVX-512 out, or it is absent
        for capability in ("skylake", "icelake", "genoa", "turin", "sapphire"):
            numkong.disable_capability(capability)
    for size in SIZES:
        work = "{:,} among {:,} at dim {:,}".format(*size)
        yield from _binary(*size, work, size == SIZES[0])
        for name in ("map", "hrr"):
            yield _dense(name, *size, work, size == SIZES[0])
