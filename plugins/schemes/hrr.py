"""Holographic reduced representations (Plate): Gaussian vectors bound by circular convolution.

Vectors stay in the frequency domain between operations. The basis there is orthonormal, so sums and
cosines need no transform, and white noise can be drawn in it directly.
"""

import math
from collections.abc import Callable

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Dense, Quotation, Recipe, Rows, Space, Stream, hookimpl, option, shortcut

from .map import principal_powers


class Spectra(Rows):
    """Coordinates in the real Fourier basis, as `kernels.spectra` lays them out."""

    __slots__ = ()

    @classmethod
    def of(cls, rows: Rows) -> "Spectra":
        return rows if isinstance(rows, Spectra) else cls(kernels.spectra.transform(rows.array()))

    def array(self) -> np.ndarray:
        return kernels.spectra.restore(self.values)

    def rearranged(self, move: Callable[[np.ndarray], np.ndarray]) -> Rows:
        return Dense(move(self.array()))


def _held(space: Space, spectra: Spectra) -> Rows:
    return spectra if Spectra in space.forms else space.wrap(spectra.array())


def unitary(count: int, dim: int, rng: Stream) -> Spectra:
    """Vectors whose every frequency has magnitude 1, so that convolving with one is a rotation."""
    spectrum = rng.phasors((count, dim // 2 + 1))
    for real_only in (spectrum[:, :1], spectrum[:, (dim + 1) // 2 :]):
        real_only[...] = np.copysign(1, real_only.real)
    spectrum *= np.float32(dim**-0.5)
    return Spectra(kernels.spectra.from_complex(spectrum, dim))


class GaussianSpace(Space):
    """Components drawn from N(0, 1 / dim)."""

    def draw(self, count: int, rng: Stream) -> Rows:
        return Dense(rng.normal((count, self.dim), self.dim**-0.5))


class FourierSpace(GaussianSpace):
    """The same distribution, held as spectra."""

    forms = (Spectra, Dense)

    def draw(self, count: int, rng: Stream) -> Rows:
        return Spectra(super().draw(count, rng).values)

    def _alike(self, left: Rows, right: Rows) -> tuple[Rows, Rows]:
        """Both in one form, transforming the shorter batch."""
        if type(left) is type(right):
            return left, right
        if isinstance(left if len(left) > len(right) else right, Spectra):
            return Spectra.of(left), Spectra.of(right)
        return Dense(left.array()), Dense(right.array())

    @shortcut("embed")
    def comparable(self, left: Rows, right: Rows) -> tuple[np.ndarray, np.ndarray, int]:
        left, right = self._alike(left, right)
        return left.values, right.values, self.dim

    def add(self, left: Rows, right: Rows) -> Rows:
        return super().add(*self._alike(left, right))


class Convolution(Binding):
    """Circular convolution.

    ``unbinding=involution`` unbinds by correlation, which is approximate but robust; ``unbinding=exact`` divides
    spectra, which amplifies crosstalk at weak frequencies. With ``roles=unitary`` the two are the same.
    """

    spaces = ("real",)
    commutative = associative = distributive = True
    fuses_as = "product"
    roles: str = option("gaussian", choices=["gaussian", "unitary"])
    unbinding: str = option("involution", choices=["involution", "exact"])

    @property
    def exact(self) -> bool:  # type: ignore[override]
        return self.roles == "unitary" or self.unbinding == "exact"

    @property
    def self_noise(self) -> float | None:  # type: ignore[override]
        return 0.0 if self.roles == "unitary" else 1.0 if self.unbinding == "involution" else None

    def _convolved(self, left: Rows, right: Rows, correlate: bool) -> Rows:
        values = kernels.spectra.multiply(Spectra.of(left).values, Spectra.of(right).values, correlate)
        return _held(self.space, Spectra(values))

    def draw_roles(self, count: int, rng: Stream) -> Rows | np.ndarray:
        if self.roles == "unitary":
            return _held(self.space, unitary(count, self.space.dim, rng))
        return self.space.draw(count, rng)

    def draw_keys(self, count: int, keys: int, rng: Stream) -> Rows | np.ndarray:
        return self.draw_roles(count, rng) if self.space.independent else super().draw_keys(count, keys, rng)

    def unbinding_operations(self) -> float:
        return self.space.dim * math.log2(2 * self.space.dim)

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        return self._convolved(role, filler, False)

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        if self.unbinding == "exact":
            return self._convolved(self.inverse_rows(role), trace, False)
        return self._convolved(role, trace, True)

    def raised(self, rows: Rows, exponents: np.ndarray) -> Rows:
        """The power of each frequency. The one or two that must be real keep the real part of theirs."""
        dim = self.space.dim
        spectrum = kernels.spectra.to_complex(Spectra.of(rows).values) * np.float32(dim**0.5)
        powers = principal_powers(spectrum, exponents) * np.float32(dim**-0.5)
        return _held(self.space, Spectra(kernels.spectra.from_complex(powers, dim)))

    def inverse_rows(self, role: Rows) -> Rows:
        values, dim = Spectra.of(role).values, self.space.dim
        if self.unbinding == "involution":
            conjugate, half = values.copy(), (dim - 1) // 2
            conjugate[:, half : 2 * half] *= -1
            return _held(self.space, Spectra(conjugate))
        spectrum = kernels.spectra.to_complex(values)
        # A frequency that the role lacks was erased by binding, and stays erased.
        present = np.abs(spectrum) > 1e-7 * np.abs(spectrum).max(axis=1, keepdims=True)
        inverse = np.divide(1 / dim, spectrum, out=np.zeros_like(spectrum), where=present)
        return _held(self.space, Spectra(kernels.spectra.from_complex(inverse, dim)))


class SpectrumShift(Quotation):
    """Each frequency moves to the next. It keeps order under convolution, and needs no Fourier transform."""

    spaces = ("real",)

    def quote_rows(self, rows: Rows, times: np.ndarray) -> Rows:
        return _held(self.space, Spectra(kernels.dense.rotate(Spectra.of(rows).values, times)))


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"gaussian": GaussianSpace, "fourier": FourierSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"convolution": Convolution}


@hookimpl
def vsa_quotations() -> dict[str, type]:
    return {"spectrum-shift": SpectrumShift}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    recipe = Recipe(
        space="fourier", binding="convolution", superposition="sum", quotation="permutation", cleanup="nearest"
    )
    return {"hrr": recipe}
