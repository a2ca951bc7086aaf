"""What is built on the private parts of numba's cache. `disk_cache` does without it if they change."""

import hashlib
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching

from vsa_bench.kernels import interrupts
from vsa_bench.kernels.cache_folder import folder


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(folder())


class _Compiled(caching.CompileResultCacheImpl):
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


class Cache(caching.FunctionCache):
    _impl_class = _Compiled

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Entries(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        # An entry that is absent or damaged is compiled again. The first load also fills numba's own tables.
        with interrupts.deferred(), suppress(Exception):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # a full disk, or a change in numba
            super().save_overload(signature, result)
