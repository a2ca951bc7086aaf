"""Ridge regression from samples to their classes, with the penalty chosen by generalised cross-validation."""

import math
from functools import cache

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels, learn
from vsa_bench.plugin import Learner, Stream, check_memory, hookimpl, option

_PENALTIES = 0.1 * 3.0 ** np.arange(-6, 10)  # for samples of length 1
_ROUNDING = 3e-7  # of the trace; below it, float32 would decide the result
_BLOCK_ROWS = 4096
_QUICK_SIDE = 2304


class Regression:
    """The normal equations of the first ``count`` samples, over components or over samples, whichever are fewer."""

    def __init__(self, samples: "learn.Samples", count: int) -> None:
        self.count, side = count, min(count, samples.width)
        check_memory(4 * side * (2 * side + samples.width), "ridge regression", "use learner=softmax or a smaller dim")
        targets = np.eye(samples.classes, dtype=np.float32) - np.float32(1 / samples.classes)
        self.points = samples.points(slice(count)) if count <= samples.width else None
        if self.points is not None:
            self.gram, self.right = kernels.products.matmul(self.points, self.points.T), targets[samples.labels[:count]]
            return
        self.gram, self.right = np.zeros((side, side), np.float32), np.zeros((side, samples.classes), np.float32)
        for first in range(0, count, _BLOCK_ROWS):
            points = samples.points(some := slice(first, min(first + _BLOCK_ROWS, count)))
            self.gram += points.T @ points
            self.right += points.T @ targets[samples.labels[some]]

    def solved(self, penalty: float) -> tuple[float, np.ndarray | None]:
        """The error that leaving one sample out would show, as a share of the targets' power; and the solution."""
        matrix = self.gram.copy().T  # in LAPACK's order
        matrix[np.diag_indices_from(matrix)] += penalty
        lower, failed = scipy.linalg.lapack.spotrf(matrix, lower=True, overwrite_a=True)
        if failed:
            return math.inf, None
        solution = scipy.linalg.lapack.spotrs(lower, self.right, lower=True)[0]
        inverse = scipy.linalg.lapack.strtri(lower, lower=True, overwrite_c=True)[0]
        freedom = self.count - len(matrix) + penalty * float(np.einsum("ij,ij->j", inverse, inverse).sum(dtype=float))
        power, size = self.count * (1 - 1 / self.right.shape[1]), float(np.square(solution, dtype=float).sum())
        if self.points is None:
            residual = max(power - float((solution * self.right).sum(dtype=float)) - penalty * size, 0)
        else:
            residual = penalty**2 * size
        return residual / power * (self.count / freedom) ** 2, solution

    def weights(self, penalty: float | None = None) -> np.ndarray:
        """Of shape (classes, width)."""
        solved = cache(self.solved)
        if penalty is None:
            allowed = [each for each in _PENALTIES.tolist() if each >= _ROUNDING * self.count]
            penalty = learn.climb(lambda each: solved(each)[0], allowed, max(0.1, allowed[0]), smooth=True)
        while (solution := solved(penalty)[1]) is None:  # too small to outweigh rounding
            penalty *= 4
        return solution.T if self.points is None else solution.T @ self.points


def of_one_length(weights: np.ndarray) -> np.ndarray:
    """Rows less the centre of the sphere through them. Cosines with these rank as dot products with the rows do."""
    rows = (weights - weights.mean(axis=0)).astype(np.float64)
    gram = rows @ rows.T
    return (rows - np.linalg.lstsq(gram, gram.diagonal() / 2, rcond=1e-6)[0] @ rows).astype(np.float32)


def quick_weights(samples: "learn.Samples", penalty: float | None = None) -> np.ndarray:
    """From as many samples as take about a second."""
    count = max(samples.classes, 16_384 if samples.width <= _QUICK_SIDE else _QUICK_SIDE)
    return of_one_length(Regression(samples, min(len(samples), count)).weights(penalty))


class Ridge(Learner):
    """The least-squares fit. It takes no account of precision, so it suits class vectors of many bits."""

    penalty: float | None = option(None, float, minimum=1e-6, maximum=1e9)

    def fit(self, samples: "learn.Samples", rng: Stream) -> np.ndarray:
        return of_one_length(Regression(samples, len(samples)).weights(self.penalty))

    def sketch(self, samples: "learn.Samples", rng: Stream) -> np.ndarray:
        return quick_weights(samples, self.penalty)


@hookimpl
def vsa_learners() -> dict[str, type]:
    return {"ridge": Ridge}
