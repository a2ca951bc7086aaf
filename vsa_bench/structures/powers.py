"""Fractional powers: vectors made from angles, in the form in which a scheme's binding adds those angles."""

import math
from collections.abc import Callable

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported, VsaError
from vsa_bench.structures.products import asked_once

PowerForm = Callable[[Scheme, np.ndarray], np.ndarray]


def _phasors(scheme: Scheme, angles: np.ndarray) -> np.ndarray:
    phasors = np.empty(angles.shape, np.result_type(angles, np.complex64))
    phasors.real, phasors.imag = np.cos(angles), np.sin(angles)
    return phasors


def _spectra(scheme: Scheme, angles: np.ndarray) -> np.ndarray:
    spectrum = _phasors(scheme, angles[:, : scheme.dim // 2 + 1])
    spectrum[:, 0] = spectrum[:, (scheme.dim + 1) // 2 :] = 1  # the real frequencies cannot turn
    spectrum *= scheme.space.symbol_length
    return scipy.fft.irfft(spectrum, scheme.dim)


def _residues(scheme: Scheme, angles: np.ndarray) -> np.ndarray:
    modulus = getattr(scheme.space, "modulus", 1)
    return np.rint(angles * (modulus / (2 * math.pi))).astype(np.int64) % modulus


def _in_form(form: PowerForm, scheme: Scheme, angles: np.ndarray) -> Vector:
    return Vector(scheme, scheme.space.wrap(form(scheme, angles)))


@asked_once
def _form(scheme: Scheme) -> PowerForm | None:
    """The form in which binding adds exponents, and different exponents give different vectors."""
    rates = scheme.space.rng("powers").normal(scheme.dim)
    left, right = np.outer([0.7, -12.3, 31.4], rates), np.outer([9.1, 2.6, -7.9], rates)
    for form in (_phasors, _spectra, _residues):
        try:
            first, second, total = (_in_form(form, scheme, angles) for angles in (left, right, left + right))
            added = scheme.similarity(first * second, total, paired=True)
        except VsaError:  # the space does not hold this form
            continue
        if added.min() > 0.85 > scheme.similarity(first, total, paired=True).min():
            return form
    return None


def has_powers(scheme: Scheme) -> bool:
    """Whether a scheme's binding adds angles: of components, of frequencies, or of residues.

    >>> import vsa_bench as vsa
    >>> [has_powers(vsa.scheme(name, 256)) for name in ("hrr", "bsc")]
    [True, False]
    """
    return _form(scheme) is not None


def count_angles(scheme: Scheme) -> int:
    """How many angles fix one of a scheme's powers.

    >>> import vsa_bench as vsa
    >>> [count_angles(vsa.scheme(name, 256)) for name in ("hrr", "fhrr")]
    [129, 256]
    """
    return scheme.dim // 2 + 1 if _form(scheme) is _spectra else scheme.dim


def powers(scheme: Scheme, angles: np.ndarray) -> Vector:
    """A batch from angles in radians, of shape (count, `count_angles`). Binding two such vectors adds their angles.

    >>> import vsa_bench as vsa
    >>> s = vsa.scheme("fhrr", 256)
    >>> base = np.linspace(0, 6, 256)[None]
    >>> round(s.similarity((powers(s, base) * powers(s, 0.5 * base))[0], powers(s, 1.5 * base)[0]), 3)
    1.0
    """
    if (form := _form(scheme)) is None:
        raise Unsupported(f"{scheme.name!r} has no fractional powers, since its binding does not add angles")
    return _in_form(form, scheme, angles)
