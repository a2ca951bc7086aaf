"""Laying out matrices for the products in `vsa_bench.kernels.diffusion`."""

from typing import Any

import numpy as np

from vsa_bench.kernels.diffusion import LANES, LEVELS, TILE, Mixer, Tiles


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


def mixer(matrix: np.ndarray) -> Mixer:
    size = len(matrix)
    rest = np.zeros((size, -(-size // 4) * 4), np.float32)
    rest[:, :size] = matrix
    np.fill_diagonal(rest, 0)
    steps = np.maximum(np.abs(rest).max(axis=1), 1e-3 * np.abs(matrix.diagonal())) / 127
    rest /= steps[:, None]
    small = np.rint(rest, out=rest).astype(np.int8)
    offsets = -128 * small.sum(axis=1, dtype=np.int32)
    return Mixer(
        _strips(small.view(np.int32)),
        matrix.diagonal().astype(np.float32),
        (steps / LEVELS).astype(np.float32),
        offsets,
    )


def of_sparse(matrix: Any) -> Tiles:
    """From SciPy's compressed rows. Strips are used only where rows share enough columns to pay."""
    padded = matrix.copy()
    padded.resize(-(-matrix.shape[0] // TILE) * TILE, matrix.shape[1])
    strips = padded.tobsr((TILE, 1))
    if len(strips.indices) * 3 < matrix.nnz:
        return _tiles(TILE, strips.indptr, strips.indices, strips.data)
    return _tiles(1, matrix.indptr, matrix.indices, matrix.data)
