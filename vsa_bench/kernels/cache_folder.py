"""Where compiled kernels are kept."""

import hashlib
from functools import cache
from pathlib import Path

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
