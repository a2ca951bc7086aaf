"""How the user's own vectors become a scheme's symbols, with their similarities kept as far as it can hold them.

The way depends on the kind of rows and the kind of space, and is chosen so that results do not jump at the one
size where the two widths happen to match. Spaces are probed, so a plugin's is treated as a bundled one is.
"""

from collections.abc import Callable

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported, check_memory

Points = Callable[[np.ndarray, Stream], np.ndarray]

_DENSE = 0.25  # at this share of ones, unrelated rows are as alike when read as signs as when read as numbers
_SAME = 0.999
_PROBED_ROWS, _PROBED_NUMBERS = 64, 1 << 20
_SPARE_ONES = 3  # for each that a symbol needs, since some land on one place, or in one block


def _is_bits(rows: np.ndarray) -> bool:
    return np.count_nonzero(rows) == np.count_nonzero(rows == 1)


def is_dense_bits(rows: np.ndarray) -> bool:
    """Whether rows hold 0 and 1 that stand for two signs, and not for features that are absent and present."""
    return _is_bits(rows) and int(np.count_nonzero(rows)) >= _DENSE * rows.size


def _cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return kernels.cosine.paired(np.ascontiguousarray(left), np.ascontiguousarray(right), left.shape[1])


def _near(points: np.ndarray, like: Vector) -> Vector:
    space = like.scheme.space
    return Vector(like.scheme, space.held(space.symbols_near, space.symbols_near(points, like.rows), len(points)))


class Conversion:
    """The way from ``rows``, each with a peak of 1, to the symbols of a scheme at any seed. ``how`` tells it."""

    def __init__(self, rows: np.ndarray, scheme: Scheme) -> None:
        self._probe, self._rng = scheme.reseeded(0), Stream(0)
        self._symbol = self._probe.symbols(1)
        point = self._probe.embed(self._symbol)
        self._width, self._ones = point.size, int(np.count_nonzero(point > 0))
        count = min(len(rows), _PROBED_ROWS, max(2, _PROBED_NUMBERS // self._width))
        sample = rows[np.linspace(0, len(rows) - 1, count).astype(np.intp)]
        self._as_signs = is_dense_bits(rows) and not self._are_sparse_symbols(sample)
        signs = self._as_signs or bool((np.abs(rows) == 1).all())
        self._points, how = self._chosen(self._read(sample), signs, _is_bits(rows) and not signs)
        self.how = f"bits as signs, {how}" if self._as_signs else how

    def symbols(self, rows: np.ndarray, scheme: Scheme, rng: Stream) -> Vector:
        """Some of the rows as symbols. Each call draws its own map, so convert together what will be compared."""
        return _near(self._points(self._read(rows), rng), scheme.symbols(1))

    def _read(self, rows: np.ndarray) -> np.ndarray:
        return 1 - 2 * rows if self._as_signs else rows

    def _chosen(self, sample: np.ndarray, signs: bool, sparse: bool) -> tuple[Points, str]:
        matching = sample.shape[1] == self._width
        widths = "" if matching else f" from {sample.shape[1]:,} to {self._width:,} components"
        given = (lambda rows, rng: rows), "as given"
        if self._holds(self._rng.normal((4, self._width))):
            # A rotation loses nothing here, and breaks up any pattern across components, such as a common offset.
            # Sparse bits of the right width are a code that the user chose, so they stay if they can work at all.
            if sparse and matching and self._crosstalk_spreads(sample):
                return given
            return self._rotated, f"rotated{widths}"
        if matching and (self._holds(sample) or self._are_sparse_symbols(sample)):
            return given
        if signs and self._holds(self._resampled(sample, self._rng)):
            return self._resampled, f"resampled{widths}"
        if sparse and self._ones < _DENSE * self._width:
            return self._sampled_ones, f"ones resampled to {self._ones:,} of {self._width:,}"
        return self._rotated, f"rotated{widths}, then the nearest symbol"

    # Probes

    def _holds(self, points: np.ndarray) -> bool:
        """Whether there are symbols in just these directions."""
        return bool(_cosines(self._probe.embed(_near(points, self._symbol)), points).min() > _SAME)

    def _are_sparse_symbols(self, sample: np.ndarray) -> bool:
        """Whether these are symbols of a space of zeros and ones."""
        if sample.shape[1] != self._width or not _is_bits(self._symbol.rows.array()):
            return False
        return np.array_equal(_near(sample, self._symbol).rows.array(), sample)

    def _crosstalk_spreads(self, sparse: np.ndarray) -> bool:
        """Whether a sparse filler, read by the wrong role, leaves its own components. If not, it passes for stored."""
        right, wrong = self._probe.roles(2)
        try:
            heard = self._probe.unbind(wrong, right * _near(sparse, self._symbol))
        except Unsupported:
            return False
        power = np.square(self._probe.space.embed(heard.rows, self._symbol.rows))
        return bool(power[sparse != 0].sum() < power.sum() / 2)

    # Maps from rows to points of the embedding

    def _rotated(self, rows: np.ndarray, rng: Stream) -> np.ndarray:
        return kernels.rotations.rotated(rows, self._width, rng.key())

    def _resampled(self, rows: np.ndarray, rng: Stream) -> np.ndarray:
        """Columns dropped or repeated at random, which keeps the share in which two rows agree."""
        copies, rest = divmod(self._width, width := rows.shape[1])
        columns = np.concatenate([np.tile(np.arange(width), copies), np.sort(rng.distinct(width, rest))])
        if copies > 1:  # or a shift by the width would change nothing
            columns = columns[rng.permutation(self._width)]
        return rows.take(columns, axis=1)

    def _sampled_ones(self, rows: np.ndarray, rng: Stream) -> np.ndarray:
        """Points whose largest components sample each row's ones, by ranks that all rows share, so overlap is kept.

        A column stands for a series of places. A row with few ones goes further along the series of each.
        """
        row, column = np.nonzero(rows)
        lengths = -(-_SPARE_ONES * self._ones // np.bincount(row)[row])
        check_memory(48 * int(lengths.sum()), "sampling the ones of the codebook")
        steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        row, column, width = np.repeat(row, lengths), np.repeat(column, lengths), rows.shape[1]
        starts, strides = rng.permutation(width), 1 + rng.integers(self._width - 1, width)
        places = rng.permutation(self._width)[(starts[column] + steps * strides[column]) % self._width]
        ranks = _SPARE_ONES * self._ones + 1 - steps + rng.uniform(width)[column]
        points = np.zeros((len(rows), self._width), np.float32)
        np.maximum.at(points.reshape(-1), row * self._width + places, ranks.astype(np.float32))
        return points
