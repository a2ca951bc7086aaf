"""From a table's columns, in any units and with gaps, to features of one scale."""

from typing import NamedTuple

import numpy as np

from vsa_bench import kernels

MAX_CATEGORIES = 100
"""The commonest of a column that become features. A rarer one counts as a missing cell does."""
_KNEE = 4.0  # in typical deviations; further out, numbers grow as their logarithm
_OUTLIER = 2.0  # once squashed; further out, a number adds no more to the variance
_LIMIT = 4.0  # in standard deviations
_FLAG = np.float32(2**0.5)  # gives a column of two even categories a variance of 1


class Scaling(NamedTuple):
    """Numbers are centred, tamed in their tails and standardised. Categories and gaps become flags."""

    numeric: np.ndarray
    """The places of the columns of numbers. The next four have an entry for each."""
    centre: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    gain: np.ndarray
    flagged: np.ndarray
    """The column behind each flag. The next two have an entry for each."""
    code: np.ndarray
    """The category that raises the flag, or NaN for a missing number."""
    share: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, categorical: list[int]) -> "Scaling":
        """From training rows of shape (rows, columns), or (rows, channels, steps), with NaN for missing cells."""
        series, table = values.ndim == 3, _by_channel(values)
        numeric = np.setdiff1d(np.arange(table.shape[1]), categorical)
        numbers = _picked(table, numeric)
        counts, centre, deviation = kernels.squashing.middles(numbers)
        spread = np.where(deviation > 1e-300, deviation * _KNEE, 1)
        unscaled = kernels.squashing.Squash(centre, spread, np.zeros(len(numeric)), np.ones(len(numeric)))
        squashed, present = kernels.squashing.squashed(numbers, unscaled, _OUTLIER), np.maximum(counts, 1)
        mean = squashed.sum(axis=0) / present
        variance = np.einsum("ij,ij->j", squashed, squashed) / present - mean**2
        gain = np.divide(1, np.sqrt(np.abs(variance)), out=np.zeros_like(variance), where=variance > 0)
        gaps = [] if series else np.flatnonzero((counts > 0) & (counts < len(table))).tolist()
        flags = [(numeric[place], np.nan, 1 - counts[place] / len(table)) for place in gaps]
        flags += [(column, *each) for column in categorical for each in _common(table[:, column])]
        flagged, code, share = np.array(flags, np.float32).reshape(-1, 3).T
        return cls(numeric, centre, spread, mean, gain, flagged.astype(int), code, share)

    def features(self, values: np.ndarray) -> np.ndarray:
        """float32 of shape (rows, features), or (rows, channels, steps) for series."""
        table = _by_channel(values)
        by = kernels.squashing.Squash(self.centre, self.spread, self.mean, self.gain)
        scaled = kernels.squashing.squashed(_picked(table, self.numeric), by, _LIMIT)
        if values.ndim == 3:
            return np.ascontiguousarray(scaled.reshape(len(values), values.shape[2], -1).swapaxes(1, 2))
        if not len(self.flagged):
            return scaled if scaled.size else np.zeros((len(values), 1), np.float32)
        cells = table[:, self.flagged]
        raised = (cells == self.code) | (np.isnan(cells) & np.isnan(self.code))
        return np.hstack([scaled, (raised - self.share) * _FLAG])

    def stored_bytes(self) -> int:
        """Four numbers for each column of numbers, and three for each flag, as float32."""
        return 16 * len(self.numeric) + 12 * len(self.flagged)


def _picked(table: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return table if len(columns) == table.shape[1] else table[:, columns]


def _by_channel(values: np.ndarray) -> np.ndarray:
    return values.swapaxes(1, 2).reshape(-1, values.shape[1]) if values.ndim == 3 else values


def _common(codes: np.ndarray) -> list[tuple[float, float]]:
    """The commonest categories that occur twice or more, each with its share of the rows."""
    found, counts = np.unique(codes[codes == codes], return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
    return [(found[place], counts[place] / len(codes)) for place in kept if counts[place] > 1]
