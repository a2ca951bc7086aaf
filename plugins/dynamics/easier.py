"""Forms of a grammar's wiring in which single changes of a role get further."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels


def _octaves(values: np.ndarray) -> np.ndarray:
    return values.view(np.int64) >> 52 & 2047


class Scales:
    """The sizes of a wiring's weights and biases, by powers of two."""

    def __init__(self, wiring: Any) -> None:
        self.wiring, self.values = wiring, np.concatenate([wiring.bias, wiring.weights])
        self.counts = np.bincount(_octaves(self.values), minlength=2048)
        self.counts[0] = 0
        self.used = np.flatnonzero(self.counts)

    def squeezed(self, gap: int) -> Any:
        """The wiring with about that many empty octaves between its scales; None if it has no more than that."""
        values = None if not len(self.used) else self._with_a_smaller_unit(gap)
        values = self._with_narrower_gaps(gap) if values is None and len(self.used) else values
        size = len(self.wiring.bias)
        return None if values is None else self.wiring._replace(bias=values[:size], weights=values[size:])

    def _with_a_smaller_unit(self, gap: int) -> np.ndarray | None:
        """A penalty may share weights with the finer terms, as a squared constraint does. Those terms stay whole."""
        lowest = self.used[np.flatnonzero(np.diff(self.used, prepend=-9) > 3)[-1]]
        sizes = np.abs(self.values)
        unit = sizes[sizes >= 2.0 ** (lowest - 1023)].min()
        multiples = np.rint(self.values / unit)
        rest = self.values - unit * multiples
        finest = float(np.abs(rest).max())
        if not 1e-15 * sizes.max() < finest < unit / max(16, 2.0 ** (gap + 2)):
            return None
        return rest + multiples * finest * 2.0**gap

    def _with_narrower_gaps(self, gap: int) -> np.ndarray | None:
        lost = np.maximum(np.diff(self.used, prepend=self.used[0]) - 1 - gap, 0).cumsum()
        # The smallest tenth stay where they are, so that a stray tiny weight squeezes nothing.
        lost -= lost[np.searchsorted(self.counts[self.used].cumsum(), self.counts.sum() / 10)]
        if lost[-1] < 2 or (gap == 0 and lost[-1] < 3):
            return None
        factors = np.ones(2048)
        factors[self.used] = 0.5 ** lost.clip(0)
        return self.values * factors[_octaves(self.values)]


def merged(wiring: Any) -> tuple[Any, Callable[[np.ndarray], np.ndarray]] | None:
    """The wiring with each group of roles that are tied one-to-one as one role, if there are any.

    Also a function from rows of its units to the rows of the first wiring's that they stand for.
    """
    size, roles = len(wiring.bias), np.arange(len(wiring.starts) - 1).repeat(np.diff(wiring.starts))
    if not len(ties := kernels.states.ties(wiring, roles)):
        return None
    links = scipy.sparse.coo_array((np.ones(len(ties)), tuple(ties.T)), (size, size))
    labels = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    if len(np.unique(labels * len(roles) + roles)) < size:  # the ties round some loop contradict each other
        return None
    leaders, labels = np.unique(np.unique(labels, return_index=True)[1][labels], return_inverse=True)
    members = scipy.sparse.csr_array((np.ones(size), (labels, np.arange(size))))
    starts = np.flatnonzero(np.diff(roles[leaders], prepend=-1, append=-1))
    matrix = (members @ (members @ kernels.tiles.matrix_of(wiring)).T).tocsc().T
    firsts, by_label = wiring.starts[:-1], np.lexsort((labels, roles))
    groups = starts.searchsorted(labels[firsts], "right") - 1
    return kernels.tiles.wiring_of(starts, members @ wiring.bias, matrix), lambda held: by_label[
        firsts + (held - starts[:-1])[:, groups]
    ]


def unpenalised(wiring: Any) -> tuple[Any, Callable[[np.ndarray], np.ndarray]] | None:
    """Where all weights are penalties, the wiring without the units whose bias is as bad as the worst of them.

    A state that pays nothing has none of those. Also a function from the new units' numbers to the old.
    """
    worst = wiring.weights.min(initial=0)
    kept = np.flatnonzero(wiring.bias > worst * (1 - 1e-9))
    if wiring.weights.max(initial=0) > 0 or len(kept) > 0.9 * len(wiring.bias) or not worst:
        return None
    matrix = kernels.tiles.matrix_of(wiring)[kept][:, kept]
    return kernels.tiles.wiring_of(kept.searchsorted(wiring.starts), wiring.bias[kept], matrix), kept.take
