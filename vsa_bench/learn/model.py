"""A trained model: the scaling, the encoder and the class vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vsa_bench.algebra.vector import Vector
from vsa_bench.learn.parts import Encoder
from vsa_bench.learn.samples import block_rows
from vsa_bench.learn.scaling import Scaling


@dataclass
class Encoded:
    """The way from a table's rows to vectors."""

    scaling: Scaling
    encoder: Encoder

    def features(self, values: np.ndarray) -> np.ndarray:
        x = self.scaling.features(values)
        return x if self.encoder.takes_series else x.reshape(len(x), -1)

    def blocks(self, values: np.ndarray, rows: np.ndarray) -> Iterator[Vector]:
        step = block_rows(max(self.encoder.width, values[0].size + len(self.scaling.flagged)))
        for first in range(0, len(rows), step):
            yield self.encoder.vectors(self.features(values[rows[first : first + step]]))

    def vectors(self, values: np.ndarray, rows: np.ndarray) -> Vector:
        parts = list(self.blocks(values, rows))
        return parts[0] if len(parts) == 1 else self.encoder.scheme.stack(parts)


@dataclass
class TrainedModel:
    """What `Trainer.fit` gives.

    Args:
        encoded: The scaling and the encoder.
        class_vectors: A batch with one vector for each class, before any quantisation.

    >>> import vsa_bench as vsa
    >>> table, s = vsa.learn.example_table("iris"), vsa.scheme("bsc", 256)
    >>> model = vsa.learn.Trainer(table, s, learner="centroid").fit(np.arange(150), {"bandwidth": 1.0}, seed=0)
    >>> model.answers(table.values, np.array([0, 120]), lambda samples: s.cleanup(samples, model.class_vectors).index)
    array([0, 2])
    >>> model.encoder_bytes()
    1360.0
    """

    encoded: Encoded
    class_vectors: Vector

    def encoder_bytes(self) -> float:
        """The bytes that the encoder and the scaling take."""
        return self.encoded.encoder.stored_bytes() + self.encoded.scaling.stored_bytes()

    def answers(self, values: np.ndarray, rows: np.ndarray, ask: Callable[[Vector], np.ndarray]) -> np.ndarray:
        """What ``ask`` says of the encoded samples, a block at a time.

        Args:
            values: As `Table.values`, of shape (all rows, columns).
            rows: Which of them to encode, of shape (rows,).
            ask: From a batch of samples to an array with an entry for each.
        """
        return np.concatenate([ask(samples) for samples in self.encoded.blocks(values, rows)])
