"""Checks of the arguments that users pass. Each gives the value, or raises `VsaError`."""

import math
import numbers
import operator
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from vsa_bench.errors import VsaError, unknown_name

Value = TypeVar("Value")

LARGEST = 1e100
"""The size of any weight or other number, so that sums and squares stay finite."""


def whole_number(value: Any, name: str, minimum: int = 0, maximum: int = (1 << 63) - 1) -> int:
    """An integer of Python's or NumPy's as an int. Anything else, True and 2.0 too, raises `VsaError`.

    Args:
        value: What the user gave.
        name: Stands for it in messages.
        minimum, maximum: Its range, with both ends.

    >>> whole_number(np.int8(3), "items", minimum=1)
    3
    """
    if type(value) is not int:
        with suppress(TypeError):
            value = value if isinstance(value, bool) else operator.index(value)
        if type(value) is not int:
            raise VsaError(f"{name} must be a whole number, not {value!r:.80}")
    if not minimum <= value <= maximum:
        bound = f"at least {minimum:,}" if value < minimum else f"at most {maximum:,}"
        raise VsaError(f"{name} must be {bound}, not {value:,}")
    return value


def checked_seed(seed: Any) -> int:
    return whole_number(seed, "seed", 0, 1 << 128)


def expected(value: Value, kind: Any, what: str) -> Value:
    if not isinstance(value, kind):
        raise VsaError(f"expected {what}, not {type(value).__name__}")
    return value


def one_of(name: Any, kind: str, names: Collection[str]) -> str:
    if not isinstance(name, str) or name not in names:
        raise VsaError(unknown_name(kind, name, names))
    return name


def flag(value: Any, name: str) -> bool:
    """``value`` as true or false, which an array of several is not."""
    try:
        return bool(value)
    except ValueError:
        raise VsaError(f"{name} must be True or False, not {value!r:.80}") from None


def as_array(values: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError:
        raise VsaError(f"{what} must have rows of one length") from None


def finite_numbers(values: Any, what: str, kinds: str) -> np.ndarray:
    array = as_array(values, what)
    if array.dtype.kind not in kinds:
        raise VsaError(f"{what} cannot be of type {array.dtype}")
    if array.dtype.kind in "fc" and not (largest := float(np.abs(array).max(initial=0))) < 1e30:
        raise VsaError(f"{what} holds " + ("numbers of 1e30 or more" if math.isfinite(largest) else "NaN or infinity"))
    return array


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


def list_of(values: Any, kind: type, what: str) -> list[Any]:
    """Values of one kind, in an order that the caller chose."""
    ordered = isinstance(values, Iterable) and not isinstance(values, set | frozenset)
    found = list(values) if ordered else []
    if not (ordered and all(isinstance(each, kind) for each in found)):
        raise VsaError(f"{what} must be a list of {kind.__name__}, not {values!r:.80}")
    return found
