"""The user's own vectors, from a ``.npy`` file."""

import os
from functools import lru_cache
from tokenize import TokenError

import numpy as np

from vsa_bench.algebra.conversion import is_dense_bits
from vsa_bench.errors import VsaError, check_memory

_BLOCK_NUMBERS = 1 << 20


@lru_cache(maxsize=2)
def _read_vectors(path: str, _stamp: tuple[int, int]) -> np.ndarray:
    stored = np.lib.format.open_memmap(path, "r")
    if stored.ndim != 2 or stored.dtype.kind not in "biuf" or not stored.size:
        raise VsaError(
            f"the codebook {path} must hold real rows of vectors, not {stored.dtype} of shape {stored.shape}"
        )
    check_memory(4 * stored.size, f"the codebook {path}")
    vectors, step = np.empty(stored.shape, np.float32), max(1, _BLOCK_NUMBERS // stored.shape[1])
    for start in range(0, len(stored), step):
        block = stored[start : start + step].astype(np.result_type(stored.dtype, np.float64))
        peaks = np.abs(block).max(axis=1, keepdims=True)
        if not (finite := np.isfinite(peaks)).all():
            raise VsaError(f"row {start + finite.argmin()} of the codebook {path} holds NaN or infinity")
        vectors[start : start + step] = block / np.where(peaks, peaks, 1)
    if not (filled := vectors.any(axis=1)).all() and not is_dense_bits(vectors):
        raise VsaError(f"row {filled.argmin()} of the codebook {path} is all zeros")
    return vectors


def read_vectors(path: str) -> np.ndarray:
    """The user's own symbols, from a ``.npy`` file of one vector a row, each scaled to a peak of 1."""
    try:
        status = os.stat(path)
        return _read_vectors(path, (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise VsaError(f"cannot read the codebook {path}: {error.strerror}") from None
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError):  # the header is Python text
        raise VsaError(f"the codebook {path} is not a whole .npy file of numbers; write one with numpy.save") from None
