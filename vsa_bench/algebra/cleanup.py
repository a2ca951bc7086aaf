"""Cleanup: from noisy vectors back to symbols."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsa_bench.algebra.operations import Operation
from vsa_bench.errors import Unsupported

if TYPE_CHECKING:
    from vsa_bench.algebra.scheme import Scheme
    from vsa_bench.algebra.trace_map import Encoding
    from vsa_bench.algebra.vector import Vector


class Found(NamedTuple):
    """Places in the codebook and their scores. The index -1 means that nothing matched."""

    index: np.ndarray  # type: ignore[assignment]
    score: np.ndarray


class Cleanup(Operation):
    """Define `clean` to treat each query alone, or `decode` to treat a whole trace jointly."""

    plain_nearest: bool = False
    """Whether the answer is always the most similar symbol, as capacity theory assumes."""

    _shortcuts = {"plain_nearest": ("clean", "decode")}

    def check_scheme(self, scheme: Scheme) -> None:
        """Raise `VsaError` with the reason if this cannot work with the scheme's other operations."""

    def clean(self, queries: Vector, codebook: Vector, top: int | None) -> Found:
        """Arrays with an entry for each of a batch of queries, or with ``top`` columns, best first."""
        raise Unsupported(
            f"{type(self).__name__} decodes a whole trace jointly, so it cannot clean up single vectors; "
            "call recall(trace, codebook, roles=...) instead"
        )

    def decode(self, trace: Vector, encoding: Encoding) -> Found:
        """The symbol in each slot of a trace or, in a bundle, its ``encoding.members`` members."""
        found = self.clean(encoding.queries(trace), encoding.codebook, encoding.members)
        return found if encoding.members is None else Found(found.index[0], found.score[0])
