"""numba's cache of compiled kernels, made safe against upgrades, rival processes and a full disk."""

import hashlib
import logging
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs

# numba notices an edit to a kernel's own file, but not to a callee's. Kernels therefore call across files
# only into these modules, whose text names the cache folder.
SHARED_MODULES = ("jit", "simd", "batches", "draws", "bits", "dense", "states")


@cache
def folder() -> Path:
    sources = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in SHARED_MODULES)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("vsa-bench")
    return Path(root, hashlib.sha256(sources).hexdigest()[:16])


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
