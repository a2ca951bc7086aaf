"""Which vectors of a batch are superposed together."""

from typing import Any

import numpy as np

from vsa_bench.algebra.rows import plain_array
from vsa_bench.checks import finite_numbers
from vsa_bench.errors import VsaError


def ends_of_runs(groups: Any, count: int) -> np.ndarray:
    sizes = finite_numbers(groups, "groups", "iu")
    if sizes.ndim != 1 or sizes.sum() != count or (sizes < 1).any():
        hint = "; for a label on each vector, use labels=" if sizes.shape == (count,) else ""
        raise VsaError(f"groups must be positive sizes that add up to the batch's length, {count}{hint}")
    return np.cumsum(sizes, dtype=np.int64)


def runs_by_label(labels: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts a batch by its labels, and where each label's run then ends."""
    given = plain_array(labels, "labels")
    if given.shape != (count,):
        raise VsaError(f"expected {count} labels, one for each vector, not shape {given.shape}")
    if given.dtype.kind not in "biuf":  # NumPy would turn a missing label among strings into "nan"
        given = np.asarray(labels, object)
        if not all(isinstance(label, str) for label in given):
            given = plain_array(given.tolist(), "labels")
            if given.dtype.kind not in "biuf" or given.ndim != 1:
                raise VsaError("labels must be all strings or all whole numbers, with none missing")
    distinct, places, sizes = np.unique(given, return_inverse=True, return_counts=True)
    if given.dtype.kind != "O" and (misplaced := distinct != np.arange(len(distinct))).any():
        first = int(misplaced.argmax())
        raise VsaError(
            f"vector i of the result is that of label i, so labels must run from 0 with no gap, but {distinct[first]} "
            f"comes in place of {first}; number them with classes, labels = np.unique(labels, return_inverse=True)"
        )
    return np.argsort(places, kind="stable"), np.cumsum(sizes, dtype=np.int64)
