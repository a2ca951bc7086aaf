"""The user's own vectors, from a ``.npy`` file."""

from __future__ import annotations

import os
from functools import lru_cache
from tokenize import TokenError

import numpy as np

from vsa_bench.errors import VsaError, check_memory


@lru_cache(maxsize=2)
def _read_vectors(path: str, _stamp: tuple[int, int]) -> np.ndarray:
    stored = np.lib.format.open_memmap(path, "r")
    if stored.ndim != 2 or stored.dtype.kind not in "biuf" or not stored.size:
        raise VsaError(
            f"the codebook {path} must hold real rows of vectors, not {stored.dtype} of shape {stored.shape}"
        )
    check_memory(4 * stored.size, f"the codebook {path}")
    with np.errstate(over="ignore"):
        vectors = np.array(stored, np.float32, order="C")
    if not max(vectors.max(), -vectors.min()) < 1e15:  # their squares are summed in float32
        raise VsaError(f"the codebook {path} holds NaN, infinity or numbers of 1e15 or more")
    if vectors.min() == 0 and np.isin(vectors, (0, 1)).all():  # bits, in the convention of to_numpy
        return 1 - 2 * vectors
    if not vectors.any(axis=1).all():
        raise VsaError(f"row {vectors.any(axis=1).argmin()} of the codebook {path} is all zeros")
    return vectors


def read_vectors(path: str) -> np.ndarray:
    """The user's own symbols, from a ``.npy`` file of one vector a row."""
    try:
        status = os.stat(path)
        return _read_vectors(path, (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise VsaError(f"cannot read the codebook {path}: {error.strerror}") from None
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError):  # the header is Python text
        raise VsaError(f"the codebook {path} is not a whole .npy file of numbers; write one with numpy.save") from None
