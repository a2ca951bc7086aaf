"""Powers of a permutation that has one cycle."""

from functools import cached_property

import numpy as np

from vsa_bench.kernels.batches import paired_result, paired_row
from vsa_bench.kernels.jit import kernel
from vsa_bench.kernels.threads import over_rows


@kernel
def _move(rows: np.ndarray, order: np.ndarray, steps: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    dim = len(order)
    for row in range(start, stop):
        source, target, step = paired_row(rows, row), out[row], paired_row(steps, row) % dim
        ahead, wrapped = order[step:], order[dim - step :]
        for i in range(len(ahead)):
            target[ahead[i]] = source[order[i]]
        for i in range(len(wrapped)):
            target[order[i]] = source[wrapped[i]]


@kernel
def _gather(rows: np.ndarray, origins: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for row in range(start, stop):
        source, target = rows[row], out[row]
        for i in range(len(target)):
            target[i] = source[origins[i]]


class Cycle:
    """One step takes component ``order[i]`` to ``order[i + 1]``, and the last of them to the first."""

    def __init__(self, order: np.ndarray) -> None:
        self.order = order.astype(np.uint32)
        self._origins: dict[int, np.ndarray] = {}

    @cached_property
    def places(self) -> np.ndarray:
        """Where each component stands in ``order``."""
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places

    def move(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Each row, moved by its own number of steps."""
        out = paired_result(rows, steps, rows.shape[1], rows.dtype)
        if len(steps) == 1 and (len(rows) > 1 or steps[0] in (1, -1)):
            over_rows(_gather, len(out), out.size * 0.3, rows, self._origins_after(int(steps[0])), out)
        else:
            over_rows(_move, len(out), out.size * 0.6, rows, self.order, steps, out)
        return out

    def _origins_after(self, step: int) -> np.ndarray:
        origins = self._origins.get(step)
        if origins is None:
            origins = np.empty_like(self.order)
            origins[np.roll(self.order, -step)] = self.order
            if step in (1, -1):  # the usual ones; keeping all could take dim times the memory
                self._origins[step] = origins
        return origins
