"""numba's cache of compiled kernels, made safe against upgrades, rival processes and a full disk."""

import logging
from functools import cache
from typing import Any

import numba


@cache
def _warn() -> None:
    logging.getLogger("vsa_bench").warning(
        "vsa-bench: note: the cache of numba %s has changed, so kernels compile at every start; upgrade vsa-bench",
        numba.__version__,
    )


def enable(compiled: Any) -> None:
    """Keep a kernel's compiled forms on disk, where that can be done."""
    try:
        from vsa_bench.kernels.numba_cache import Cache

        compiled._cache = Cache(compiled.py_func)
    except RuntimeError:  # the folder cannot be written, or the function has no file
        pass
    except (ImportError, AttributeError, TypeError):
        _warn()
