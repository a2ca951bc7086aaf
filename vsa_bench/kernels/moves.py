"""Moving subtrees within flat tensor products, whose outer axes are roles."""

import numpy as np

from vsa_bench.kernels.jit import kernel

_STRIPE = 2048
MOVE = np.dtype([(name, np.int64) for name in ("dual", "role", "end", "source", "target", "rest")])
"""A line of a plan. Its dual is ``weights[dual:role]``, and its role ``weights[role:end]``."""


@kernel
def moved(rows: np.ndarray, weights: np.ndarray, plan: np.ndarray, width: int) -> np.ndarray:
    """For each row, the sum over the plan of ``kron(outer(role, dual), eye(rest)) @ row[source:]``, at ``target``."""
    out, stripe = np.zeros((len(rows), width), np.float32), np.empty(_STRIPE, np.float32)
    for row in range(len(rows)):
        for line in plan:
            dual, role = weights[line.dual : line.role], weights[line.role : line.end]
            source, target, rest = line.source, line.target, line.rest
            for first in range(0, rest, _STRIPE):
                subtree = stripe[: min(_STRIPE, rest - first)]
                subtree[:] = 0
                for j in range(len(dual)):
                    read, weight = rows[row, source + j * rest + first :], dual[j]
                    for i in range(len(subtree)):
                        subtree[i] += weight * read[i]
                for j in range(len(role)):
                    written, weight = out[row, target + j * rest + first :], role[j]
                    for i in range(len(subtree)):
                        written[i] += weight * subtree[i]
    return out
