"""Belief propagation for a trace that is the OR of sparse symbols.

A few ones meet in each component, so their sum is far from Gaussian, and each message is worked out exactly. A one
reaches the trace with some chance; storage may then clear the component or set it. Those three rates are fitted.
"""

from collections.abc import Callable

import numpy as np

from vsa_bench.plugin import Encoding

from .channels import LUCK, RARE, likelier
from .messages import PATIENCE
from .model import Model, f32

_DAMPING = f32(0.6)
_FIRST_ODDS = 0.01


class _SlotEdges:
    """Messages pass along *edges*, here one from each slot to each component."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding

    def covering(self, posterior: np.ndarray) -> np.ndarray:
        """For each edge, the chance that it brings a one."""
        return self.encoding.forward_each(posterior)

    def by_component(self, values: np.ndarray) -> np.ndarray:
        return values.sum(axis=0, dtype=np.float64)

    def by_edge(self, values: np.ndarray) -> np.ndarray:
        return values.astype(f32)

    def evidence(self, messages: np.ndarray) -> np.ndarray:
        return self.encoding.adjoint_each(messages, rough=True)


class _MemberEdges(_SlotEdges):
    """In a bundle, there is an edge for each one of each symbol."""

    def __init__(self, encoding: Encoding) -> None:
        self.shape, (self.symbol, self.component) = encoding.symbols.shape, np.nonzero(encoding.symbols)

    def covering(self, posterior: np.ndarray) -> np.ndarray:
        return posterior[0, self.symbol]

    def by_component(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.component, values, self.shape[1])

    def by_edge(self, values: np.ndarray) -> np.ndarray:
        return values.astype(f32)[self.component]

    def evidence(self, messages: np.ndarray) -> np.ndarray:
        return np.bincount(self.symbol, messages, self.shape[0]).astype(f32)[None]


class _Union:
    def __init__(self, edges: _SlotEdges, ones: np.ndarray) -> None:
        self.edges, self.ones = edges, ones
        self.odds = np.full(3, _FIRST_ODDS)
        """That a one is lost on its way, that a covered component is cleared, and that a bare one is set."""
        self.log_likelihood = -np.inf

    def messages(self, covering: np.ndarray, rounds: int = 2) -> np.ndarray:
        """For each edge, the log of how much likelier its component is if it brings a one."""
        for rounds_left in range(rounds, -1, -1):
            lost, cleared, raised = self.odds / (1 + self.odds)
            missing = 1 - f32(1 - lost) * covering
            bare = np.exp(self.edges.by_component(np.log(missing)))
            if_covered, if_bare = np.where(self.ones, [[1 - cleared], [raised]], [[cleared], [1 - raised]])
            chance, sign = if_covered + (if_bare - if_covered) * bare, np.where(self.ones, 1, -1)
            if rounds_left:
                by_lost = (if_bare - if_covered) * bare * self.edges.by_component(covering / missing)
                scores = np.stack([by_lost, -sign * (1 - bare), sign * bare]) / chance
                scores *= (self.odds / (1 + self.odds) ** 2)[:, None]
                self.odds = likelier(self.odds, scores, np.full(3, RARE), np.array([1e3, 1e2, 1e2]))
        self.log_likelihood = float(np.log(chance).sum())
        others = np.minimum(self.edges.by_edge(bare) / missing, 1)
        covered, uncovered = self.edges.by_edge(if_covered), self.edges.by_edge(if_bare)
        without = covered * (1 - others) + uncovered * others
        return np.log(f32(1 - lost) * covered / without + f32(lost))


def propagated(model: Model, steps: int, explains: Callable[[np.ndarray], bool]) -> tuple[np.ndarray | None, float]:
    """The answer from the step that best predicted the trace, and the log-likelihood of that prediction.

    There is no answer if no step predicted more than luck could. The model's coordinates are the bits themselves.
    """
    encoding = model.encoding
    edges = (_MemberEdges if encoding.members else _SlotEdges)(encoding)
    union = _Union(edges, model.point > 0)
    messages = union.messages(edges.covering(np.full((encoding.slots, model.size), model.prior)).clip(0, 1), rounds=10)
    answer, last, stuck = None, np.empty(0), 0
    first = best = union.log_likelihood
    for _ in range(steps):
        evidence = edges.evidence(messages)
        index, posterior = model.best(evidence), model.posterior(evidence, 0.0, np.ones(len(evidence), f32))
        if explains(index):
            return index, 0.0
        stuck = 0 if union.log_likelihood > best + 0.5 else stuck + 1
        if union.log_likelihood > best:
            answer, best = index, union.log_likelihood
        if stuck >= PATIENCE or (np.array_equal(index, last) and np.vdot(posterior, 1 - posterior) < 0.01):
            break
        covering, last = edges.covering(posterior).clip(0, 1), index
        covering /= covering + (1 - covering) * np.exp(messages)  # without what that component told the slot
        messages += _DAMPING * (union.messages(covering) - messages)
    return answer if best > first + LUCK else None, best
