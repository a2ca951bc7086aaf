"""Comparing batches a block at a time, so that neither every similarity nor every unpacked row is held at once."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.space import Space, compared
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.returns import returned_numbers, wrong_return

_BLOCK_SCORES = 1 << 21
_BLOCK_COMPONENTS = 1 << 23
_BLOCK_QUERIES = 512
_BLOCK_DIAGONAL = 16


class Found(NamedTuple):
    """What a cleanup finds. Both arrays have the shape (queries,), or (queries, top); one vector has no first axis.

    Args:
        index: Places in the codebook. -1 means that nothing matched.
        score: The similarity of each.

    >>> import vsa_bench as vsa
    >>> s = vsa.scheme("bsc", 256)
    >>> book = s.symbols(10)
    >>> found = s.cleanup(book[[7, 2]], book)
    >>> found.index.tolist(), found.score.tolist()
    ([7, 2], [1.0, 1.0])
    """

    index: np.ndarray  # type: ignore[assignment]
    score: np.ndarray


def returned_found(method: Any, result: Any, shape: tuple[int, ...]) -> Found:
    if isinstance(result, tuple) and len(result) == 2:
        index, score = result
        if type(result) is not Found or not getattr(index, "shape", 0) == getattr(score, "shape", 0) == shape:
            result = Found(index := returned_numbers(method, index, shape), returned_numbers(method, score, shape))
        if index.dtype.kind in "iu":
            return result
    raise wrong_return(method, result, f"Found(index, score): integers and numbers, each of shape {shape}")


def similarities(space: Space, left: Rows, right: Rows) -> np.ndarray:
    """`Space.similarities`, checked."""
    scores = space.similarities(left, right)
    return finite(scores if space.by_cosine else returned_numbers(space.similarities, scores, (len(left), len(right))))


def finite(scores: np.ndarray) -> np.ndarray:
    """Python adds a few scores faster than NumPy starts to."""
    size = scores.size
    if math.isnan(scores.item() if size == 1 else sum(scores.ravel().tolist()) if size <= 32 else scores.sum()):
        raise VsaError("a vector holds NaN or has overflowed; normalize between long runs of bindings")
    return scores


def _block_rows(space: Space) -> int:
    return max(16, _BLOCK_COMPONENTS // space.dim)


def _block_pairs(space: Space, left: Rows, right: Rows) -> Iterator[tuple[Rows, Rows]]:
    length, total = _block_rows(space) // 4, kernels.batches.paired_length(left, right)
    return zip(left.in_parts(length, total), right.in_parts(length, total), strict=True)


def paired_similarities(space: Space, left: Rows, right: Rows) -> np.ndarray:
    if space.by_cosine:
        parts = [kernels.cosine.paired(*compared(space, *pair)) for pair in _block_pairs(space, left, right)]
    elif len(left) == 1 or len(right) == 1:
        parts = [similarities(space, left, right).ravel()]
    else:
        pairs = zip(left.in_parts(_BLOCK_DIAGONAL), right.in_parts(_BLOCK_DIAGONAL), strict=True)
        parts = [similarities(space, *pair).diagonal() for pair in pairs]
    return finite(np.concatenate(parts))


def equal(space: Space, left: Rows, right: Rows) -> bool:
    """Whether two batches of one length have the same array form."""

    def halves_match(both: np.ndarray) -> bool:
        return np.array_equal(both[: len(both) // 2], both[len(both) // 2 :])

    joined = (space.join(list(pair)) for pair in _block_pairs(space, left, right))
    return all(halves_match(both.values) or halves_match(both.array()) for both in joined)


def nearest(space: Space, queries: Rows, codebook: Rows, top: int | None) -> Found:
    """Best first, with ties to the earlier row. A query of zeros matches nothing."""
    if not len(queries.values):
        shape = (0,) if top is None else (0, top)
        return Found(np.empty(shape, np.int64), np.empty(shape, np.float32))
    if top is None:
        if (found := space.nearest(queries, codebook)) is not None:
            if type(space).nearest is not Space.nearest:
                found = returned_found(space.nearest, found, (len(queries),))
            finite(found[1])
            return tuple.__new__(Found, found)  # `Found(...)` would take a tenth of a small search
        return Found(*(array[:, 0] for array in nearest(space, queries, codebook, 1)))
    check_memory(12 * len(queries) * top, "the symbols found", "ask for fewer")
    parts = [_leaders(space, block, codebook, top) for block in queries.in_parts(_BLOCK_QUERIES)]
    index, score = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if len(unlike := np.flatnonzero(score[:, 0] == 0)):
        index[unlike[~space.embed(queries.take(unlike), codebook).any(axis=1)]] = -1
    return Found(index, score)


def _leaders(space: Space, queries: Rows, codebook: Rows, top: int) -> Found:
    index = np.full((len(queries), top), -1)
    score = np.full((len(queries), top), -np.inf, np.float32)
    block = min(_BLOCK_SCORES // len(queries), _block_rows(space))
    for number, part in enumerate(codebook.in_parts(block)):
        kernels.ranking.admit(similarities(space, queries, part), number * block, index, score)
    return Found(*kernels.ranking.best_first(index, score))
