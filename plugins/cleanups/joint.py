"""What the joint decoders share: the first guess, the test of an answer, and the scores."""

from functools import cached_property

import numpy as np

from vsa_bench.plugin import Cleanup, Encoding, Found, Scheme, Unsupported, Vector

from .model import EXACT, f32, slot_weights, unexplained, unit


class Question:
    """A trace, how symbols make one, and the nearest neighbours."""

    def __init__(self, trace: Vector, encoding: Encoding) -> None:
        self.trace, self.encoding, self.point = trace, encoding, unit(encoding.embed(trace))

    @cached_property
    def nearest(self) -> np.ndarray:
        encoding = self.encoding
        return self.trace.scheme.nearest(
            encoding.queries(self.trace), encoding.codebook, encoding.members
        ).index.ravel()

    def left_by(self, index: np.ndarray) -> float:
        """The share of the trace's power that storing these symbols does not give, at any length."""
        encoding = self.encoding
        stored = self.trace.scheme.superpose(encoding.place(encoding.codebook[index]), encoding.weights)
        return unexplained(self.point, encoding.embed(stored))

    def is_explained(self, index: np.ndarray) -> bool:
        return self.left_by(index) <= EXACT

    @cached_property
    def left_by_nearest(self) -> float:
        return self.left_by(self.nearest)


class JointDecoder(Cleanup):
    """Decodes all of a trace at once. A score is the similarity that is left when the others are cancelled."""

    def check_scheme(self, scheme: Scheme) -> None:
        # A threshold on dense components leaves the sum plus noise. OR and modular modes leave no sum at all.
        if not (scheme.superposition.linear or scheme.space.isotropic):
            raise Unsupported(
                "a joint decoder subtracts symbols from the trace, so it needs a linear superposition or a "
                f"thresholded sum of dense vectors, and {type(scheme.superposition).__name__} in a "
                f"{scheme.space.kind} space is neither; choose another cleanup"
            )

    def solve(self, question: Question) -> np.ndarray:
        """The answer, where the nearest neighbours do not explain the trace."""
        raise NotImplementedError

    def decode(self, trace: Vector, encoding: Encoding) -> Found:
        question = Question(trace, encoding)
        index = question.nearest
        if not (question.point.any() and len(index)):
            return Found(index, np.zeros(len(index), f32))
        if len(encoding.codebook) > (encoding.members or 1) and question.left_by_nearest > EXACT:
            index = self.solve(question)
        placed = encoding.embed(encoding.place(encoding.codebook[index]))
        if encoding.weights is not None:
            placed = placed * slot_weights(encoding)[:, None]
        score = _similarities_alone(question.point, placed)
        order = np.argsort(-score, kind="stable") if encoding.members else slice(None)
        return Found(index[order], score[order])


def _similarities_alone(point: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """The cosine of each row with ``residual + gain * row``."""
    total = placed.sum(axis=0)
    gain = max(float(point @ total), 0) / max(float(total @ total), 1e-30)
    residual = point - f32(gain) * total
    lengths = np.sqrt(np.vecdot(placed, placed)).astype(np.float64)
    along = placed @ residual / np.maximum(lengths, 1e-30)
    across = np.sqrt(np.maximum(residual @ residual - along**2, 0))
    return np.sin(np.arctan2(along + gain * lengths, across)).astype(f32)
