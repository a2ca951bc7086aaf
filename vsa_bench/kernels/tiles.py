"""Laying out matrices for the kernels that hold one run in each lane of a vector."""

from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.kernels.diffusion import LANES, TILE, Tiles
from vsa_bench.kernels.states import Wiring


def _tiles(height: int, ends: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Tiles:
    return Tiles(height, ends.astype(np.int64), columns.astype(np.int32) * LANES, values.ravel())


def _strips(matrix: np.ndarray) -> Tiles:
    """Triangular and block-diagonal matrices cost only what they hold."""
    strips = np.zeros((-(-len(matrix) // TILE), TILE, matrix.shape[1]), matrix.dtype)
    strips.reshape(-1, matrix.shape[1])[: len(matrix)] = matrix
    kept = strips.any(axis=1)
    ends = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])
    return _tiles(TILE, ends, np.nonzero(kept)[1], strips.transpose(0, 2, 1)[kept])


def of_dense(matrix: np.ndarray) -> Tiles:
    """Rounding errors count as zero."""
    sizes = np.abs(matrix)
    return _strips(np.where(sizes > 1e-6 * sizes.max(), matrix, 0).astype(np.float32, copy=False))


def of_sparse(matrix: Any) -> Tiles:
    """From SciPy's compressed rows. Strips are used only where rows share enough columns to pay."""
    padded = matrix.copy()
    padded.resize(-(-matrix.shape[0] // TILE) * TILE, matrix.shape[1])
    strips = padded.tobsr((TILE, 1))
    if len(strips.indices) * 3 < matrix.nnz:
        return _tiles(TILE, strips.indptr, strips.indices, strips.data)
    return _tiles(1, matrix.indptr, matrix.indices, matrix.data)


def in_lanes(wiring: Wiring, lanes: int, dtype: Any) -> Wiring:
    """With ``others`` as offsets among that many lanes, and each unit's weights padded to an even number."""
    odd = wiring.ends[1:][np.diff(wiring.ends) % 2 == 1]
    ends = wiring.ends + np.concatenate([[0], np.cumsum(np.diff(wiring.ends) % 2)])
    others, weights = (
        np.insert(wiring.others * np.uint32(lanes), odd, 0),
        np.insert(wiring.weights.astype(dtype), odd, 0),
    )
    return Wiring(wiring.starts, wiring.bias.astype(dtype), ends, others, weights)


def matrix_of(wiring: Wiring) -> Any:
    return scipy.sparse.csr_array((wiring.weights, wiring.others.view(np.int32), wiring.ends), (len(wiring.bias),) * 2)


def wiring_of(starts: np.ndarray, bias: np.ndarray, matrix: Any) -> Wiring:
    """Weights within a role are left out, but for a unit's with itself, which joins its bias."""
    roles = np.arange(len(starts) - 1).repeat(np.diff(starts))
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    others, ends, weights = matrix.indices.astype(np.uint32), matrix.indptr.astype(np.int64), matrix.data
    if (within := roles.repeat(np.diff(ends)) == roles[others]).any():
        bias, ends = bias + matrix.diagonal() / 2, ends - np.concatenate([[0], within.cumsum()])[ends]
        others, weights = others[~within], weights[~within]
    return Wiring(starts, bias, ends, others, weights)
