"""The decorators that compile kernels, and their cache on disk."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event

# numba notices an edit to a kernel's own file, but not to a callee's. Kernels therefore call across files
# only into these modules, whose text names the cache folder.
SHARED_MODULES = ("jit", "simd", "batches", "draws", "bits", "dense")

# Sums may be reordered and fused, but NaN and infinity must survive to be reported.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


@cache
def cache_folder() -> Path | None:
    """Where compiled kernels are kept, or None if that place cannot be written."""
    sources = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in SHARED_MODULES)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("vsa-bench")
    folder = Path(root, hashlib.sha256(sources).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    if folder := cache_folder():
        # numba reads this setting once, as caching is enabled; other packages keep their own place.
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Within the block, call ``announce`` as the first kernel that is not in the cache starts to compile."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
