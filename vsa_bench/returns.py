"""Checks of what a plugin's method returned, whose errors name the plugin's module, class and method."""

from typing import Any

import numpy as np

from vsa_bench.errors import VsaError


def _described(result: Any) -> str:
    if isinstance(result, tuple):
        return f"({', '.join(map(_described, result[:3]))}{', ...' * (len(result) > 3)})"
    array = getattr(result, "values", result)  # of `Rows`
    return f"{array.dtype} of shape {array.shape}" if isinstance(array, np.ndarray) else f"{result!r:.80}"


def wrong_return(method: Any, result: object, wanted: str) -> VsaError:
    owner = getattr(method, "__self__", method)
    owner = owner if hasattr(owner, "__qualname__") else type(owner)
    name = f"{owner.__module__.rpartition('.')[2]}.{owner.__name__}.{getattr(method, '__name__', '')}"
    return VsaError(f"the plugin's method {name} returned {_described(result)}, but must return {wanted}")


def returned(method: Any, result: Any, kind: Any, wanted: str) -> Any:
    if not isinstance(result, kind):
        raise wrong_return(method, result, wanted)
    return result


def returned_numbers(method: Any, result: Any, shape: tuple[int, ...] = (), or_none: bool = False) -> Any:
    """One real number, or an array of them in that shape."""
    try:
        if (or_none and result is None) or (
            (array := np.asarray(result)).shape == shape and array.dtype.kind in "biuf"
        ):
            return result if result is None or not shape else array
    except ValueError:  # rows of several lengths
        pass
    raise wrong_return(method, result, (f"numbers of shape {shape}" if shape else "a number") + " or None" * or_none)
