"""A network that weighs a tableau's violations itself: no candidate's Harmony is written into it.

One role holds the candidate, and has no biases. Each constraint has a role whose fillers are its numbers of violations,
biased by its weight. Linear constraints, made from the marks alone, tie each number to the candidates that have it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy

from vsa_bench.harmony.constraints import ConstrainedGrammar
from vsa_bench.harmony.outcomes import Annealed

ONE_ROLE = "output"
_NEAR = 1e-6
"""As a share of all the Harmony at stake: a run cannot tell candidates apart that are nearer than this."""


def weighing_grammar(marks: np.ndarray, weights: Sequence[float]) -> ConstrainedGrammar:
    """For violations of shape (candidates, constraints). Binding i is candidate i, whose filler is named by i."""
    count = len(marks)
    scores, sizes, blocks = [np.zeros(count)], [count], []
    for column, weight in zip(marks.T.astype(float), weights, strict=True):
        levels, held, shared = np.unique(column, return_inverse=True, return_counts=True)
        if weight and len(levels) > 1:
            # One filler in each role is the rest, so the commonest number needs no tie.
            has = scipy.sparse.csr_array((np.ones(count), (held, np.arange(count))))
            tied = np.arange(len(levels)) != shared.argmax()
            blocks.append((has[tied], -scipy.sparse.eye_array(len(levels), format="csr")[tied]))
            scores.append(-weight * (levels - levels[0]))
            sizes.append(len(levels))
    matrix: Any = np.zeros((1, count))
    if blocks:
        candidates, numbers = zip(*blocks, strict=True)
        matrix = scipy.sparse.hstack([scipy.sparse.vstack(candidates), scipy.sparse.block_diag(numbers)])
    roles = [ONE_ROLE, *(f"constraint {number}" for number in range(1, len(sizes)))]
    indices = np.concatenate(list(map(np.arange, sizes))), np.arange(len(sizes)).repeat(sizes)
    fillers = list(map(str, range(max(sizes))))
    return ConstrainedGrammar(fillers, roles, *indices, np.concatenate(scores), matrix, np.zeros(matrix.shape[0]))


def weigh(
    grammar: ConstrainedGrammar, out: np.ndarray, search: Callable[[ConstrainedGrammar], Annealed], ties: bool
) -> tuple[Counter[int], int, int]:
    """Search, with the candidates barred that ``out`` marks.

    With ``ties``, bar what was found and search again, until the rest is worse.
    Returns how many runs gave each candidate, how many runs those searches made, and the neurons' ``dim``.
    """
    barred, counts = np.pad(out, (0, len(grammar) - len(out))), Counter[int]()
    runs, best, near = 0, -np.inf, _NEAR * (grammar.constraints.penalty - 1)
    while True:
        found = search(variant := grammar.barring(barred.copy()))
        legal = [each for each in found.outcomes if not variant.faults(variant.indices(each.state)[None])[0]]
        if not legal or legal[0].harmony < best - near:
            return counts, runs or found.runs, found.dim
        runs, best = runs + found.runs, max(best, legal[0].harmony)
        counts.update({int(state[ONE_ROLE]): count for state, _, count in legal})
        barred[list(counts)] = True
        if not ties or barred[: len(out)].all():
            return counts, runs, found.dim
