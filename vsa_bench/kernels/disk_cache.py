"""numba's cache of compiled kernels, made safe against upgrades, rival processes and a full disk."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching

# numba notices an edit to a kernel's own file, but not to a callee's. Kernels therefore call across files
# only into these modules, whose text names the cache folder.
SHARED_MODULES = ("jit", "simd", "batches", "draws", "bits", "dense")


@cache
def folder() -> Path:
    sources = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in SHARED_MODULES)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("vsa-bench")
    return Path(root, hashlib.sha256(sources).hexdigest()[:16])


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(folder())


class _Results(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class _Entries(caching.IndexDataCacheFile):
    """One file for each compiled form, named by all that it depends on.

    numba numbers the files and lists them in an index, so after a race or a failed write a number can stand for
    another signature, or for an older release's code.
    """

    def _name(self, key: Any) -> str:
        digest = hashlib.sha256(repr((key, self._source_stamp, folder().name, numba.__version__)).encode()).digest()
        return self._data_name(int.from_bytes(digest[:12]))

    def load(self, key: Any) -> Any:
        return self._load_data(self._name(key))

    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name(key), data)


class _Cache(caching.FunctionCache):
    _impl_class = _Results

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Entries(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # absent or damaged, so it is compiled again
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


def enable(compiled: Any) -> None:
    with suppress(RuntimeError):  # the folder cannot be written, or the function has no file
        compiled._cache = _Cache(compiled.py_func)
