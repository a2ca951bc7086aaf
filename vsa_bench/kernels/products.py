"""Matrix products in pieces, since Ctrl-C waits for a call of BLAS to end."""

import numpy as np

from vsa_bench.kernels.batches import paired_length
from vsa_bench.kernels.threads import checkpoint

_MOST_PRODUCTS = 1 << 33  # about a fifth of a second on one core


def matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """``left @ right`` for two matrices, or two stacks of which one may hold a single matrix.

    The pieces depend on the shapes alone.
    """
    rows, columns = left.shape[-2], right.shape[-1]
    if left.size * columns <= _MOST_PRODUCTS and right.size * rows <= _MOST_PRODUCTS:
        return left @ right if out is None else np.matmul(left, right, out=out)
    stacked = (paired_length(left, right),) if left.ndim == 3 else ()
    if out is None:
        out = np.empty((*stacked, rows, columns), np.result_type(left, right))
    several = stacked > (1,)
    size = len(out) if several else max(rows, columns)
    for half in (slice(size // 2), slice(size // 2, None)):
        checkpoint()
        if several:
            matmul(left if len(left) == 1 else left[half], right if len(right) == 1 else right[half], out[half])
        elif rows >= columns:
            matmul(left[..., half, :], right, out[..., half, :])
        else:
            matmul(left, right[..., half], out[..., half])
    return out
