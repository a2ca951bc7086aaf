"""Triangular factors of the binding vectors' Gram matrix, the same on any number of threads."""

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels

_BAND = 256


def gram_factor(vectors: np.ndarray, length: float) -> np.ndarray | None:
    """The upper triangular U for which ``U.T @ U`` is ``vectors @ vectors.T / length ** 2``, if there is one."""
    cholesky = scipy.linalg.lapack.spotrf  # loaded first, so that SciPy's own BLAS is held too
    gram = np.zeros((len(vectors), len(vectors)), np.float32)

    def fill(start: int) -> None:
        stop = start + _BAND
        gram[start:stop, :stop] = vectors[start:stop] @ vectors[:stop].T / np.float32(length**2)

    bands = range(0, len(vectors), _BAND)[::-1]
    with kernels.blas.one_thread():
        kernels.threads.spread(fill, bands, min(len(bands), kernels.threads.count()))
        upper, failed = cholesky(gram.T, overwrite_a=True)
    return None if failed else upper


def inverted(upper: np.ndarray) -> np.ndarray:
    with kernels.blas.one_thread():
        return scipy.linalg.lapack.strtri(upper, overwrite_c=True)[0]
