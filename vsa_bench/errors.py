"""The errors that users can cause, and the limits that raise them."""

import difflib
import math
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

MAX_DIM = 1 << 26
DEFAULT_MAX_GIB = 4.0
LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "vsa_bench", "vsa_bench_plugins"}
"""The top-level modules that hold none of a user's code."""


class VsaError(Exception):
    """Bad input, or an operation that a scheme lacks. The message names the cause."""


class Unsupported(VsaError):
    """A scheme cannot do what was asked. In a grid this marks one cell, and the others still run."""


class TooLarge(Unsupported):
    """A result would pass the memory limit."""


def note(text: str) -> None:
    """Tell the user of something that is no error, through the logger "vsa_bench"."""
    import logging  # which `--help` need not wait for

    logging.getLogger("vsa_bench").warning("vsa-bench: note: %s", text)


def describe_failure(error: BaseException) -> str:
    """One line for an error, with its last place outside the libraries, unless it is a `VsaError`."""
    import traceback

    if isinstance(error, VsaError):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    theirs = [each for each in frames if each[0].f_globals.get("__name__", "").partition(".")[0] not in LIBRARIES]
    frame, line = (theirs or frames)[-1]
    where = "" if isinstance(error, SyntaxError) else f" ({os.path.basename(frame.f_code.co_filename)}, line {line})"
    return f"{type(error).__name__}: {error}{where}"


def _max_bytes() -> float:
    with suppress(ValueError):
        if (limit := float(os.environ.get("VSA_BENCH_MAX_GIB") or DEFAULT_MAX_GIB)) > 0:
            return limit * 2**30
    raise VsaError("VSA_BENCH_MAX_GIB must be a number of gibibytes above 0")


def describe_bytes(count: float) -> str:
    """A ``count`` of bytes as text, for a message.

    >>> describe_bytes(1536)
    '1.5 KiB'
    """
    if count >= 1e18:
        return f"about 10^{round(math.log10(count))} bytes"
    power = min(int(math.log2(max(count, 1)) // 10), 5)
    return f"{count / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"


def check_memory(size: float, what: str, way_out: str = "use fewer or shorter vectors") -> None:
    """Raise `TooLarge` before an array is made, if it would pass the memory limit.

    Args:
        size: Its bytes.
        what: Names it in the message.
        way_out: What the user can do instead.

    >>> check_memory(2**50, "the weights")
    Traceback (most recent call last):
    vsa_bench.errors.TooLarge: the weights would need 1 PiB of memory, ...
    """
    if size > 1 << 20 and size > _max_bytes():
        raise TooLarge(
            f"{what} would need {describe_bytes(size)} of memory, and the limit is "
            f"{describe_bytes(_max_bytes())}; {way_out}, or raise the limit with VSA_BENCH_MAX_GIB"
        )


def unknown_name(kind: str, name: object, available: Iterable[str]) -> str:
    """The message for a ``name`` that is not among those ``available``. ``kind`` says what it should name.

    >>> unknown_name("scheme", "hr", ["map", "hrr"])
    "unknown scheme 'hr' (did you mean 'hrr'?); available: hrr, map"
    """
    names = sorted(available)
    close = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return f"unknown {kind} {name!r}{hint}; available: {listed or 'none'}"
