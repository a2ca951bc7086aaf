"""Where two batches meet row by row, one of a single row is repeated."""

from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from vsa_bench.errors import check_memory
from vsa_bench.kernels.jit import inline
from vsa_bench.kernels.threads import checkpoint, gather, ranges

_WORTH_SHARING = 1 << 20


def paired_length(left: Sized, right: Sized) -> int:
    return len(right) if len(left) == 1 else len(left)


def paired_result(left: Sized, right: Sized, width: int, dtype: Any) -> np.ndarray:
    """Room for a row from each pair, within the memory limit."""
    length = paired_length(left, right)
    if length > 1:
        check_memory(length * width * np.dtype(dtype).itemsize, "the result")
    return np.empty((length, width), dtype)


@inline
def paired_row(batch: Any, index: Any) -> Any:
    return batch[min(index, len(batch) - 1)]


def in_blocks(
    function: Callable[..., object], out: np.ndarray, *batches: np.ndarray, block_bytes: int = 1 << 22
) -> np.ndarray:
    """Fill ``out`` by ``function(*rows, out=rows)``, on all threads, in blocks that keep its scratch small.

    With much smaller blocks, the allocator would hand back and fetch again the scratch's pages for each.
    """
    if out.nbytes <= min(block_bytes, _WORTH_SHARING):
        function(*batches, out=out)
        return out
    step = max(4, block_bytes // out.strides[0] // 4 * 4)  # FFTs take four rows at a time

    def fill(share: tuple[int, int]) -> None:
        for start in range(*share, step):
            checkpoint()
            block = slice(start, min(start + step, share[1]))
            function(*(rows if len(rows) == 1 else rows[block] for rows in batches), out=out[block])

    gather(fill, ranges(len(out), out.nbytes * 0.1))
    return out


def elementwise(function: Callable[..., np.ndarray], left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A ufunc of two batches, or a function that takes ``out=`` as one does."""
    if left.nbytes + right.nbytes <= 2 * _WORTH_SHARING:
        return function(left, right)
    return in_blocks(function, paired_result(left, right, left.shape[1], np.result_type(left, right)), left, right)
