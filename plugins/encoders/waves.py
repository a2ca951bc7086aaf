"""Encoders whose components are waves across the features: random Fourier features (Rahimi and Recht 2007).

Two rows d apart have a similarity of about ``exp(-(d / bandwidth)^2 / 2)``. Distance is scaled to a mean square of 2
between rows, and the share ``focus`` of it lies along the directions that tell the classes' means apart.
"""

from functools import cached_property

import numpy as np

from vsa_bench.plugin import Encoder, Stream, Unsupported, Vector, check_memory, hookimpl, option
from vsa_bench.structures import powers

_BANDWIDTHS = (0.03, 0.045, 0.06, 0.09, 0.125, 0.18, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0)
_MOST_ORTHOGONAL = 256


def _discriminants(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fisher's directions, of shape (features, classes), with the scatter in a class shrunk half way to a sphere."""
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    means = members @ x / members.sum(axis=1, keepdims=True)
    within = x - members.T @ means
    sphere = max(float(np.vdot(within, within)) / x.shape[1], 1e-4 * len(x))
    means = (means - x.mean(axis=0)).T
    if x.shape[1] <= len(x):
        return np.linalg.solve(within.T @ within + sphere * np.eye(x.shape[1]), means).astype(np.float32)
    inner = np.linalg.solve(within @ within.T + sphere * np.eye(len(x)), within @ means)  # by Woodbury's identity
    return (means - within.T @ inner.astype(np.float32)) / np.float32(sphere)


def _normal_columns(rows: int, count: int, rng: Stream) -> np.ndarray:
    """Gaussian columns that are orthogonal in blocks, which lowers the error of the similarities (Yu et al. 2016)."""
    if rows > 4 * _MOST_ORTHOGONAL:  # so few of so many are all but orthogonal already
        return rng.normal((rows, count))
    side = min(rows, count, _MOST_ORTHOGONAL)
    blocks = rng.normal((-(-count // side), rows, side))
    bases, triangles = np.linalg.qr(blocks)
    lengths = np.copysign(np.linalg.norm(blocks, axis=1), triangles.diagonal(axis1=1, axis2=2))
    return (bases * lengths[:, None]).swapaxes(0, 1).reshape(rows, -1)[:, :count]


def _gain(projected: np.ndarray, share: float) -> float:
    """What gives these coordinates a total variance of ``share``."""
    variance = float(projected.var(axis=0, dtype=np.float64).sum())
    return (share / variance) ** 0.5 if variance > 1e-30 else 0.0


class Waves(Encoder):
    bandwidth: float = option(1.0, minimum=1e-3, maximum=1e3)
    focus: float = option(0.5, minimum=0, maximum=1)
    tuned = {"bandwidth": _BANDWIDTHS}

    def _drawn(self, x: np.ndarray, labels: np.ndarray, count: int, rng: Stream) -> dict:
        """The rate at which each feature turns each of ``count`` angles, in a byte, with a step for each feature."""
        check_memory(24 * x.shape[1] * count, "the encoder", "use fewer features or a smaller dim")
        directions, features = _discriminants(x, labels), x.shape[1]
        normal = _normal_columns(features + directions.shape[1], count, rng)
        rates = normal[:features] * _gain(x, 1 - self.focus)
        rates += directions * _gain(x @ directions, self.focus) @ normal[features:]
        steps = np.maximum(np.abs(rates).max(axis=1, keepdims=True), 1e-20) / 127
        return {"rates": np.rint(rates / steps).astype(np.int8), "steps": steps / np.float32(self.bandwidth)}

    @cached_property
    def _rates(self) -> np.ndarray:
        return self.state["rates"] * self.state["steps"]

    def _angles(self, x: np.ndarray) -> np.ndarray:
        angles = x @ self._rates
        if "phases" in self.state:
            angles += self.state["phases"] * np.float32(2 * np.pi / 256)
        return angles


class Powers(Waves):
    """The binding, over all features, of a base vector of each raised to the feature's value, and of one role.

    Binding adds angles, so one matrix product gives them. Without the role, they would all lie near 0.
    """

    uses_binding = True

    def check(self) -> None:
        if not powers.has_powers(self.scheme):
            raise Unsupported("its binding does not add angles, so it has no fractional powers; use encoder=projection")

    def prepare(self, x: np.ndarray, labels: np.ndarray, rng: Stream) -> dict:
        count = powers.count_angles(self.scheme)
        return self._drawn(x, labels, count, rng) | {"phases": rng.integers(256, count).astype(np.uint8)}

    def encode(self, x: np.ndarray) -> Vector:
        return powers.powers(self.scheme, self._angles(x))


class Projection(Waves):
    """The sines of a random projection, or what the scheme's superposition makes of them. It binds nothing."""

    def prepare(self, x: np.ndarray, labels: np.ndarray, rng: Stream) -> dict:
        if self.scheme.superposition.linear:  # a sine and a cosine can then share each angle
            return self._drawn(x, labels, (self.width + 1) // 2, rng)
        # A threshold that no row comes near would waste its bit, so phases keep within the spread of the angles.
        turns = rng.normal(self.width, 0.7 / self.bandwidth / (2 * np.pi))
        return self._drawn(x, labels, self.width, rng) | {"phases": (np.rint(turns * 256) % 256).astype(np.uint8)}

    def encode(self, x: np.ndarray) -> np.ndarray:
        angles = self._angles(x)
        if "phases" in self.state:
            return np.sin(angles, out=angles)
        waves, half = np.empty((len(x), self.width), np.float32), angles.shape[1]
        np.cos(angles, out=waves[:, :half])
        np.sin(angles[:, : self.width - half], out=waves[:, half:])
        return waves


@hookimpl
def vsa_encoders() -> dict[str, type]:
    return {"powers": Powers, "projection": Projection}
