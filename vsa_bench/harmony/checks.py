"""Checks of the numbers and arrays that users pass."""

import numbers
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from vsa_bench.algebra.rows import as_array
from vsa_bench.errors import VsaError

LARGEST = 1e100
"""The size of any weight or other number, so that sums and squares stay finite."""


def _in_range(value: Any) -> bool:
    return abs(value.item() if isinstance(value, np.generic) else value) <= LARGEST  # float32 cannot hold the bound


def real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real) or not _in_range(value):
        raise VsaError(f"{name} must be a finite number up to {LARGEST:g} in size, not {value!r}")
    return float(value)


def positive(value: Any, name: str, or_zero: bool = False) -> float:
    if (number := real(value, name)) < 0 or not (number or or_zero):
        raise VsaError(f"{name} must be {'at least' if or_zero else 'above'} 0, not {value!r}")
    return number


def check_finite(values: np.ndarray, what: str) -> None:
    if values.dtype.kind not in "biuf" or not float(np.abs(values).max(initial=0)) <= LARGEST:
        raise VsaError(f"{what} must hold finite real numbers up to {LARGEST:g} in size, with no NaN or infinity")


def real_array(values: Any, what: str, width: int | None = None, ndim: tuple[int, ...] = (1, 2)) -> np.ndarray:
    """A copy in float64, once known to be finite and of the right shape."""
    array = as_array(values, what)
    check_finite(array, what)
    if array.ndim not in ndim or not array.size or width not in (None, array.shape[-1]):
        wanted = "be a matrix" if width is None else f"hold {width} numbers"
        raise VsaError(f"{what} must {wanted}, not shape {array.shape}")
    return array.astype(np.float64)


def mapping(given: Any, what: str) -> Mapping[Any, Any]:
    """None is empty. ``what`` says how it should be, as in "clamp must map roles to fillers"."""
    if not isinstance(given, Mapping | None):
        raise VsaError(f"{what}, not be a {type(given).__name__}")
    return {} if given is None else given


def listed(given: Any) -> list[Any] | None:
    """The items of any iterable but a string; None for a single thing."""
    with suppress(TypeError):
        return None if isinstance(given, str) else list(given)
    return None


def check_bounded(state: np.ndarray, step: int) -> None:
    if not np.abs(state).max() < LARGEST:
        raise VsaError(f"the network diverged at step {step + 1:,}; lower dt, or scale the weights down")
