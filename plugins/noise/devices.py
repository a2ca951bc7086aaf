"""The faults of real memories: wrong and stuck bits, uneven cells, and a coarse converter."""

import math

import numpy as np

from vsa_bench.plugin import Noise, Stream, option, shortcut


class BitFlip(Noise):
    """Each stored bit flips with probability P."""

    spaces = None
    level_name = "share of stored bits flipped"

    def corrupt_bits(self, numbers: np.ndarray, bits: int, rng: Stream) -> np.ndarray:
        for bit in range(bits):
            numbers = numbers ^ (rng.uniform(numbers.shape) < self.level) * np.uint32(1 << bit)
        return numbers

    def bit_errors(self) -> float:
        return self.level


class Stuck(Noise):
    """A share P of the stored bits is stuck, half at each value, at the same places in every vector."""

    spaces = None
    level_name = "share of stored bits stuck"
    fixed = True

    def corrupt_bits(self, numbers: np.ndarray, bits: int, rng: Stream) -> np.ndarray:
        stuck, high = np.zeros((2, numbers.shape[1]), np.uint32)
        for bit in range(bits):
            draws = rng.uniform(len(stuck))
            stuck |= (draws < self.level) * np.uint32(1 << bit)
            high |= (draws < self.level / 2) * np.uint32(1 << bit)
        return numbers & ~stuck | high

    def bit_errors(self) -> float:
        return self.level / 2


class Variation(Noise):
    """Each cell has a fixed gain, drawn from N(1, S^2). Each vector of a batch has cells of its own."""

    spaces = ("real", "complex", "binary", "tensor", "dense")
    levels = option(0.0, minimum=0, maximum=100)
    level_name = "standard deviation of a cell's gain"
    fixed = analogue = True

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array * (1 + rng.normal(array.shape, self.level))

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        return 1 / math.hypot(1, self.level)

    @shortcut("corrupt", "apply")
    def cell_capacity(self, bits: float, reals: int) -> float:
        return bits  # a reader that has measured the gains loses nothing


class Adc(Noise):
    """Similarities are read as the middle of one of ``2 ** BITS`` equal steps, from ``-range`` to ``range``."""

    spaces = None
    levels = option(8, minimum=1, maximum=24)
    level_name = "bits of the converter"
    options = {"range": option(1.0, minimum=1e-6, maximum=1e6)}
    range: float

    def convert(self, similarities: np.ndarray) -> np.ndarray:
        half = 2 ** (self.level - 1)
        steps = np.clip(np.floor(similarities * (half / self.range)), -half, half - 1)
        return (steps + 0.5) * (self.range / half)
