"""The conformance kit: every law, run on any scheme, as a function or as pytest cases."""

from collections.abc import Callable
from typing import Any

from vsa_bench.errors import TooLarge, describe_failure
from vsa_bench.host import assembly
from vsa_bench.host.laws import LAWS, NotClaimed, Violation

DEFAULT_DIM = 4096  # large enough that chance similarities are far from every threshold
_SMALL_DIMS = (4, 8, 16, 64)


def _smallest_counterexample(law: str, spec: str, seed: int, violation: Violation) -> str:
    claim = str(violation).partition("\n")[0]
    for dim in _SMALL_DIMS if violation.exact else ():
        try:
            LAWS[law](small := assembly.fitted_scheme(spec, dim, seed))
        except Violation as smaller:
            if str(smaller).partition("\n")[0] == claim:
                return f"at dim {small.dim}, {smaller}"
        except Exception:  # a scheme need not work at such a size
            continue
    return str(violation)


def check_law(law: str, spec: str, dim: int = DEFAULT_DIM, seed: int = 0) -> dict[str, Any]:
    scheme = assembly.fitted_scheme(spec, dim, seed)
    try:
        LAWS[law](scheme)
        status, detail = "pass", None
    except Violation as violation:
        status, detail = "fail", _smallest_counterexample(law, spec, seed, violation)
    except (TooLarge, MemoryError):  # the size asked for is at fault, not the scheme
        raise
    except NotClaimed as reason:
        status, detail = "skip", str(reason)
    except Exception as error:
        status, detail = "fail", describe_failure(error)
    return {"law": law, "status": status, "detail": detail}


def check(spec: str, dim: int = DEFAULT_DIM, seed: int = 0) -> list[dict[str, Any]]:
    """Run every law of the conformance kit on a scheme.

    Args:
        spec: A scheme string.
        dim: The largest valid size up to this one is used.
        seed: Fixes every draw.

    Returns:
        A dict for each ``law``, with its ``status`` ("pass", "fail" or "skip") and, in ``detail``, a counterexample
        or reason.

    >>> [row["law"] for row in check("hrr") if row["status"] == "fail"]
    []
    """
    return [check_law(law, spec, dim, seed) for law in LAWS]


def parametrize_with_laws(*specs: str, dim: int = DEFAULT_DIM) -> Any:
    """A pytest mark with a case for each scheme and law.

    Args:
        specs: Scheme strings.
        dim: As in `check`.

    >>> @parametrize_with_laws("map", "hrr")
    ... def test_laws(law):
    ...     law()
    """
    import pytest

    def case(law: str, spec: str) -> Callable[[], None]:
        def run() -> None:
            result = check_law(law, spec, dim)
            if result["status"] != "pass":
                (pytest.skip if result["status"] == "skip" else pytest.fail)(result["detail"])

        return run

    return pytest.mark.parametrize("law", [pytest.param(case(n, s), id=f"{s}: {n}") for s in specs for n in LAWS])
