"""Vectors as a digital memory holds them: a whole number in each cell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vsa_bench.algebra.rows import Rows
from vsa_bench.errors import Unsupported
from vsa_bench.returns import wrong_return

Cells = tuple[np.ndarray, int, Callable[[np.ndarray], Any]]
"""Whole numbers of shape (vectors, cells), the bits of each, and a function from any such numbers to vectors."""


class NoCells(Unsupported):
    """A fault of stored bits met vectors that are held in no code of bits. Another size would not help."""

    @classmethod
    def for_fault(cls, name: str, target: str) -> "NoCells":
        at = f"@{target}" * (target != "trace")
        return cls(
            f"{name} strikes stored bits, and here the {target} has no code in bits; "
            f"quantise it just before, as in quantize:4{at}+{name}:0.01{at}"
        )


def sign_cells(rows: Rows) -> Cells:
    """Cells of one bit for rows of -1 and +1."""
    return (rows.array() > 0).astype(np.uint32), 1, lambda numbers: 2 * numbers.astype(np.float32) - 1


def returned_cells(method: Any, result: Any, count: int) -> Cells | None:
    """What a plugin gave as the cells of ``count`` vectors, checked, with its numbers as uint32."""
    match result:
        case None:
            return None
        case (np.ndarray(ndim=2) as numbers, int(bits), read) if (
            len(numbers) == count and bits <= 32 and callable(read)
        ):
            return numbers.astype(np.uint32, copy=False), bits, read
    raise wrong_return(method, result, "whole numbers with a row for each vector, their bits, and a function; or None")
