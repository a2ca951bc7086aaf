"""Cosines and nearest rows between batches, each packed (uint64) or unpacked, by the fastest loop that fits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vsa_bench.kernels import bits, dense, hamming, nibbles, products, screen, short_codebook, simd, threads
from vsa_bench.kernels.batches import paired_length
from vsa_bench.kernels.bits import unpacked_row
from vsa_bench.kernels.dense import inverse_length, scaled_dot
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import load, splat, store

Matches = tuple[np.ndarray, np.ndarray]
Share = tuple[int, int]

_FEW_QUERIES, _FEW_COMPONENTS = 4, 1 << 18
_MANY_COMPONENTS, _LONG_ROW = 1 << 19, 256
_BLOCK_COMPONENTS = 1 << 23
_BRIEF_NS = 10_000
_PACKED = np.dtype(np.uint64)


@kernel
def _direct(few: np.ndarray, many: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    dim = few.shape[1]
    signs, scales = np.empty(dim + 64, np.int8), np.empty(len(few), np.float32)
    for query in range(len(few)):
        scales[query] = inverse_length(few[query])
    for row in range(start, stop):
        values = unpacked_row(many, row, signs, dim)
        scale = np.float32(1 / np.sqrt(dim)) if many.itemsize == 8 else inverse_length(values)
        for query in range(len(few)):
            out[query, row] = scaled_dot(few[query], scales[query], values) * scale


@inline
def _add_row(totals: Any, query: Any, rows: Any, at: Any) -> Any:
    (dot, square), lanes = totals, load(rows, at)
    return dot + lanes * query, square + lanes * lanes


@kernel
def _one_with_many(query: np.ndarray, rows: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    """`_direct` for float32, in one pass over four rows at a time, which keeps the memory busy."""
    dim, apart, scale = len(query), (stop - start + 3) // 4, inverse_length(query)
    whole, dots, squares = dim // 16 * 16, np.empty(16, np.float32), np.empty(16, np.float32)
    for first in range(start, start + apart):
        four = first, min(first + apart, stop - 1), min(first + 2 * apart, stop - 1), min(first + 3 * apart, stop - 1)
        a = b = c = d = (splat(np.float32(0)), splat(np.float32(0)))
        for i in range(0, whole, 16):
            part = load(query, i)
            a, b = _add_row(a, part, rows, four[0] * dim + i), _add_row(b, part, rows, four[1] * dim + i)
            c, d = _add_row(c, part, rows, four[2] * dim + i), _add_row(d, part, rows, four[3] * dim + i)
        for place, (dot_lanes, square_lanes) in enumerate((a, b, c, d)):
            store(dots, 0, dot_lanes)
            store(squares, 0, square_lanes)
            values, dot, square = rows[four[place]], np.float32(0), np.float32(0)
            for i in range(16):
                dot, square = dot + dots[i], square + squares[i]
            for i in range(whole, dim):
                dot, square = dot + values[i] * query[i], square + values[i] * values[i]
            if 1e-12 < square < 1e12 and 1e-6 < scale < 1e6:
                out[four[place]] = dot * scale / np.sqrt(square)
            else:  # products could have left the range of float32
                out[four[place]] = scaled_dot(query, scale, values) * inverse_length(values)


def _numbers(rows: np.ndarray, dim: int) -> np.ndarray:
    return bits.unpack(rows, dim, np.int8) if rows.dtype == _PACKED else rows


def matrix(left: np.ndarray, right: np.ndarray, dim: int) -> np.ndarray:
    """The cosine of every row of ``left`` with every row of ``right``: 0 for a zero row, NaN if not finite."""
    if len(right) < len(left) and len(right) < 8:
        return np.ascontiguousarray(matrix(right, left, dim).T)
    if left.dtype == right.dtype == _PACKED:
        return hamming.matrix(left, right, dim)
    out = np.empty((len(left), len(right)), np.float32)
    if len(left) == 1 and right.dtype == np.float32 and right.size >= _MANY_COMPONENTS and dim >= _LONG_ROW:
        query = _numbers(left, dim)[0].astype(np.float32, copy=False)
        threads.over_rows(_one_with_many, len(right), right.size * 0.06, query, right, out[0])
        return out
    if len(left) <= _FEW_QUERIES:
        threads.over_rows(_direct, len(right), (out.size + len(right)) * dim * 0.04, _numbers(left, dim), right, out)
        return out
    block = max(64, _BLOCK_COMPONENTS // dim)
    for top in range(0, len(left), block):
        units = dense.normalize(_numbers(left[top : top + block], dim))
        for start in range(0, len(right), block):
            others = dense.normalize(_numbers(right[start : start + block], dim))
            products.matmul(units, others.T, out[top : top + block, start : start + block])
    return out


@kernel
def _paired(left: np.ndarray, right: np.ndarray, dim: int, out: np.ndarray, start: int, stop: int) -> None:
    signs, other_signs = np.empty(dim + 64, np.int8), np.empty(dim + 64, np.int8)
    for row in range(start, stop):
        a = unpacked_row(left, min(row, len(left) - 1), signs, dim)
        b = unpacked_row(right, min(row, len(right) - 1), other_signs, dim)
        out[row] = scaled_dot(a, inverse_length(a), b) * inverse_length(b)


def paired(left: np.ndarray, right: np.ndarray, dim: int) -> np.ndarray:
    """The cosine of each row with the same row of the other batch."""
    if left.dtype == right.dtype == _PACKED:
        return (dim - 2 * np.bitwise_count(left ^ right).sum(axis=1, dtype=np.int64)).astype(np.float32) / dim
    out = np.empty(paired_length(left, right), np.float32)
    threads.over_rows(_paired, len(out), len(out) * dim * 0.2, left, right, dim, out)
    return out


def _first_best(parts: list[Matches], starts: list[int]) -> Matches:
    index, score = parts[0]
    for (other_index, other_score), start in zip(parts[1:], starts[1:], strict=True):
        index = np.where(other_score > score, other_index + start, index)
        score = np.maximum(score, other_score)
    return index, score


def _joined(parts: list[Matches]) -> Matches:
    return np.concatenate([index for index, _ in parts]), np.concatenate([score for _, score in parts])


def _divided(
    search: Callable[..., Matches], queries: np.ndarray, codebook: np.ndarray, shares: list[Share], each: Any
) -> Matches:
    """Search shares of the longer side, since each must prepare the whole of the other. ``each`` maps over them."""
    if len(queries) >= len(codebook):
        return _joined(list(each(lambda share: search(queries[slice(*share)], codebook), shares)))
    parts = each(lambda share: search(queries, codebook[slice(*share)]), shares)
    return _first_best(list(parts), [start for start, _ in shares])


def _on_threads(loop: Any, queries: np.ndarray, codebook: np.ndarray, dim: int, nanoseconds: float) -> Matches:
    if nanoseconds < _BRIEF_NS:
        return loop(queries, codebook, dim)
    shares = threads.ranges(max(len(queries), len(codebook)), nanoseconds)
    if len(shares) == 1 and nanoseconds < threads.PIECE_NS:
        return loop(queries, codebook, dim)
    most_pairs = max(1, threads.PIECE_NS / nanoseconds * len(queries) * len(codebook))

    def in_pieces(queries: np.ndarray, codebook: np.ndarray) -> Matches:
        if len(queries) * len(codebook) <= most_pairs:
            threads.checkpoint()
            return loop(queries, codebook, dim)
        size = max(len(queries), len(codebook))
        return _divided(in_pieces, queries, codebook, [(0, size // 2), (size // 2, size)], map)

    return _divided(in_pieces, queries, codebook, shares, threads.gather)


@kernel
def _row_maxima(cosines: np.ndarray, queries: np.ndarray) -> Matches:
    index, score = np.zeros(len(cosines), np.int64), np.empty(len(cosines), np.float32)
    for query in range(len(cosines)):
        row, best = cosines[query], cosines[query, 0]
        for column in range(1, len(row)):
            if row[column] > best or np.isnan(row[column]):
                index[query], best = column, row[column]
        score[query] = best
        if best == 0 and inverse_length(queries[query]) == 0:
            index[query] = -1
    return index, score


@kernel
def _nearest_directly(queries: np.ndarray, codebook: np.ndarray, index: np.ndarray, score: np.ndarray) -> None:
    """`_direct` and `_row_maxima` in one call, for searches so small that calls are most of their cost."""
    dim = queries.shape[1]
    signs = np.empty(dim + 64, np.int8)
    for query in range(len(queries)):
        own, place, best = inverse_length(queries[query]), 0, np.float32(-np.inf)
        for row in range(len(codebook)):
            values = unpacked_row(codebook, row, signs, dim)
            scale = np.float32(1 / np.sqrt(dim)) if codebook.itemsize == 8 else inverse_length(values)
            cosine = scaled_dot(queries[query], own, values) * scale
            if cosine > best or np.isnan(cosine):
                place, best = row, cosine
        index[query], score[query] = place if own else -1, best


def _by_matrix(queries: np.ndarray, codebook: np.ndarray, dim: int) -> Matches:
    block = _BLOCK_COMPONENTS // 4 // len(queries)
    if len(codebook) <= block:
        return _row_maxima(matrix(queries, codebook, dim), queries)
    starts = list(range(0, len(codebook), block))
    return _first_best([_row_maxima(matrix(queries, codebook[at : at + block], dim), queries) for at in starts], starts)


def _by_screen(queries: np.ndarray, codebook: np.ndarray, dim: int) -> Matches:
    if codebook.dtype == _PACKED and not simd.HAS_DOT4:  # `nibbles` leaves too few integers to compile this for
        queries = queries.astype(np.float32, copy=False)
    cost = (len(queries) + 32) * len(codebook) * (dim + 100) * screen.NANOSECONDS_PER_COMPONENT
    return _on_threads(screen.nearest, queries, codebook, dim, cost)


def nearest(queries: np.ndarray, codebook: np.ndarray, dim: int) -> Matches:
    """For each query, the first row of highest cosine and that cosine. A zero query gets the index -1."""
    count = len(queries)
    if queries.dtype == codebook.dtype == _PACKED:
        cost = (count + 4) * (codebook.size + len(codebook)) * hamming.NANOSECONDS_PER_WORD
        return _on_threads(hamming.nearest, queries, codebook, dim, cost)
    if count <= _FEW_QUERIES and count * len(codebook) * dim <= _FEW_COMPONENTS:
        index, score = np.empty(count, np.int64), np.empty(count, np.float32)
        _nearest_directly(_numbers(queries, dim), codebook, index, score)
        return index, score
    if codebook.dtype == _PACKED and nibbles.suits(queries, codebook):
        cost = (count + 8) * codebook.size * nibbles.NANOSECONDS_PER_WORD
        return _on_threads(nibbles.nearest, queries, codebook, dim, cost)
    if len(codebook) <= short_codebook.MOST_ROWS and len(queries) >= 4 * len(codebook) and dim <= screen.LARGEST_DIM:
        cost = len(queries) * dim * short_codebook.NANOSECONDS_PER_COMPONENT
        return _on_threads(short_codebook.nearest, queries, codebook, dim, cost)
    search: Callable[..., Matches] = _by_matrix
    if simd.HAS_AVX2 and len(queries) > _FEW_QUERIES and dim <= screen.LARGEST_DIM:
        search = _by_screen
    if len(queries) <= screen.MOST_QUERIES:
        return search(_numbers(queries, dim), codebook, dim)
    starts = range(0, len(queries), screen.MOST_QUERIES)
    # A chunk is too short to share out if the codebook is small, so threads take whole chunks. BLAS has its own.
    workers = min(threads.count(), len(starts) // 4) if search is _by_screen else 1

    def chunk(start: int) -> Matches:
        return search(_numbers(queries[start : start + screen.MOST_QUERIES], dim), codebook, dim)

    return _joined(threads.spread(chunk, starts, max(1, workers)))
