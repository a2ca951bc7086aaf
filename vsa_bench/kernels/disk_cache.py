"""numba's cache of compiled kernels, made safe against upgrades, rival processes and a full disk."""

from functools import cache
from typing import Any

import numba

from vsa_bench.errors import note


@cache
def _warn() -> None:
    note(f"the cache of numba {numba.__version__} has changed, so kernels compile at every start; upgrade vsa-bench")


def enable(compiled: Any) -> None:
    """Keep a kernel's compiled forms on disk, where that can be done."""
    try:
        from vsa_bench.kernels.numba_cache import Cache

        compiled._cache = Cache(compiled.py_func)
    except RuntimeError:  # the folder cannot be written, or the function has no file
        pass
    except (ImportError, AttributeError, TypeError):
        _warn()
