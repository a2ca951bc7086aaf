"""Holding BLAS to one thread, since its own threads would change rounding and fight ours."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

_lock = threading.Lock()
_callers: set[object] = set()
_before: dict[Any, int] = {}  # of the libraries whose setting belongs to the whole process
_per_thread: dict[str, bool] = {}


class _Here(threading.local):
    held = False


_here = _Here()


def _libraries() -> list[Any]:
    import threadpoolctl

    return threadpoolctl.get_cached_controller().select(user_api="blas").lib_controllers


def _is_per_thread(library: Any) -> bool:
    """True of MKL, and of OpenBLAS on OpenMP. threadpoolctl finds out by trying."""
    if library.filepath not in _per_thread:
        _per_thread[library.filepath] = library.info(debugging_info=True)["thread_limit_scope"] == "current_thread"
    return _per_thread[library.filepath]


def _set_for_process(library: Any, threads: int) -> None:
    """threadpoolctl heeds only the first thread that set OpenBLAS, and here another may be the last to leave."""
    import threadpoolctl

    release = partial(threadpoolctl.OpenBLASController.clear_controlling_thread, force=True)
    release()
    library.set_num_threads(threads)
    release()


def is_held() -> bool:
    """Whether this thread is within `one_thread`."""
    return _here.held


@contextmanager
def one_thread() -> Iterator[None]:
    """Within the block, BLAS runs on one thread, here and in work that is shared out from here.

    A library's setting comes back as this thread leaves or, if it is the whole process's, as the last one does.
    """
    caller, was_held, own = object(), _here.held, {}
    try:
        libraries, _here.held = _libraries(), True
        with _lock:
            _callers.add(caller)
            for library in libraries:
                if (threads := library.num_threads) in (1, None):
                    continue
                if _is_per_thread(library):
                    own[library] = threads
                    library.set_num_threads(1)
                else:
                    _before[library] = threads
                    _set_for_process(library, 1)
        yield
    finally:
        _here.held = was_held
        with _lock:
            _callers.discard(caller)
            for library, threads in own.items():
                library.set_num_threads(threads)
            while _before and not _callers:
                library, threads = _before.popitem()
                if library.num_threads == 1:  # or the user has set it since
                    _set_for_process(library, threads)
