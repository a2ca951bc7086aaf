"""The decorators that compile kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from vsa_bench.kernels import disk_cache, interrupts, threads

# Sums may be reordered and fused, but NaN and infinity must survive to be reported.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_DISABLED = numba.config.DISABLE_JIT


@contextmanager
def _enabled() -> Iterator[None]:
    """Kernels hold LLVM code that has no Python form, so NUMBA_DISABLE_JIT is left to the user's own functions."""
    if not _DISABLED:
        yield
        return
    with global_compiler_lock:
        before, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = before


class _BetweenPasses(event.Listener):
    """Ctrl-C reaches only the main thread, which would otherwise wait seconds for another to finish compiling."""

    def on_start(self, _: Any) -> None:
        threads.checkpoint()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:run_pass", _BetweenPasses())


def _is_plain(kind: Any) -> bool:
    """Whether numba returns this type without calling Python."""
    if isinstance(kind, types.Tuple | types.UniTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, types.Number | types.Boolean | types.NoneType)


class _Kernel(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        with interrupts.heard(), _enabled():
            entry = super().compile(signature)
            if not all(_is_plain(each.return_type) for each in self.nopython_signatures):
                self.__class__ = _ArrayKernel
        return entry


class _ArrayKernel(_Kernel):
    """numba calls Python to return an array, and reports a Ctrl-C that lands there as a `SystemError`.

    Other kernels are spared the cost of this further call.
    """

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return _call(self, *arguments, **keywords)
        except SystemError as error:
            cause: BaseException = error
        while isinstance(cause, SystemError) and cause.__cause__:
            cause = cause.__cause__
        raise cause


_call = CPUDispatcher.__call__


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls. It releases the GIL and is cached on disk.

    Ctrl-C waits for a call to end, so run a long loop in pieces, as `threads.over_rows` does.
    """
    with _enabled():
        compiled = numba.njit(**_OPTIONS)(function)
    compiled.__class__ = _Kernel
    disk_cache.enable(compiled)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call."""
    with _enabled():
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
