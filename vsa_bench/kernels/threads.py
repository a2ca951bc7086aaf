"""One thread pool for kernels that release the GIL. Unlike OpenMP, it survives a fork."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from vsa_bench.errors import VsaError
from vsa_bench.kernels import blas

Item = TypeVar("Item")
Output = TypeVar("Output")

# Waking another thread costs tens of microseconds, so each must get more work than this.
_SMALLEST_SHARE_NS = 80_000
PIECE_NS = 100_000_000
"""The longest that one call of a kernel should take, by its estimate, since Ctrl-C waits for it."""
_ROWS_PIECE_NS = PIECE_NS // 10  # estimates for loops over rows leave out the first touch of fresh memory


class _Stopped(BaseException):
    """Like `KeyboardInterrupt`, this must pass code that catches `Exception`."""


class _Budget(threading.local):
    threads: int | None = None
    failures: Sequence[BaseException] = ()  # of the threads that share a job with this one


_budget = _Budget()


def _setting(name: str) -> int | None:
    text = os.environ.get(name, "").partition(",")[0].strip()  # OpenMP lists a number for each level of nesting
    return max(1, int(text)) if text.isdecimal() else None


def _usable_cores() -> int:
    import joblib  # slow to import; it heeds the affinity mask and cgroup quotas

    return joblib.cpu_count()


@cache
def _default_count() -> int:
    if own := _setting("VSA_BENCH_THREADS"):
        return own
    if text := os.environ.get("VSA_BENCH_THREADS"):
        raise VsaError(f"VSA_BENCH_THREADS must be a whole number above 0, not {text!r}")
    threads = _setting("NUMBA_NUM_THREADS") or _setting("OMP_NUM_THREADS") or _usable_cores()
    return min(threads, _setting("SLURM_CPUS_PER_TASK") or threads)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_default_count(), 8), thread_name_prefix="vsa-bench")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def count() -> int:
    """How many threads the caller may use."""
    return _budget.threads or _default_count()


@contextmanager
def limit(threads: int) -> Iterator[None]:
    """Within the block, this thread's work is spread over at most ``threads`` threads."""
    previous, _budget.threads = _budget.threads, threads
    try:
        yield
    finally:
        _budget.threads = previous


def ranges(size: int, nanoseconds: float) -> list[tuple[int, int]]:
    """Cut ``range(size)`` into one share for each thread that a job of about that length can use."""
    if nanoseconds < 2 * _SMALLEST_SHARE_NS:
        return [(0, size)]
    shares = max(1, min(count(), size, int(nanoseconds / _SMALLEST_SHARE_NS)))
    return list(pairwise(size * share // shares for share in range(shares + 1)))


def checkpoint() -> None:
    """Stop here if a thread that shares this job has met an error or Ctrl-C. Call it between pieces of long work."""
    if _budget.failures:
        raise _Stopped


def in_pieces(loop: Callable[..., Any], rows: int, nanoseconds: float, *arguments: Any, first: int = 0) -> None:
    """Run ``loop(*arguments, start, stop)`` on this thread, over rows from ``first``, in calls of bounded length."""
    if nanoseconds < _ROWS_PIECE_NS:
        loop(*arguments, first, first + rows)
        return
    number = min(rows, math.ceil(nanoseconds / _ROWS_PIECE_NS))
    for piece in range(number):
        checkpoint()
        loop(*arguments, first + rows * piece // number, first + rows * (piece + 1) // number)


def gather(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Call ``function`` on each item at once, one thread to an item. Work nested inside stays serial.

    After an error or Ctrl-C the other threads stop at their next `checkpoint`, and the first error is raised.
    """
    if len(items) == 1:
        return [function(items[0])]
    failures: list[BaseException] = []
    hold_blas = blas.one_thread if blas.is_held() else nullcontext

    def alone(item: Item) -> Output:
        previous = _budget.threads, _budget.failures
        try:
            _budget.threads, _budget.failures = 1, failures
            return function(item)
        finally:
            _budget.threads, _budget.failures = previous

    def elsewhere(item: Item) -> Output:
        try:
            with hold_blas():
                return alone(item)
        except BaseException as error:
            failures.append(error)
            raise

    others = []
    try:
        for item in items[1:]:
            others.append(_pool().submit(elsewhere, item))
        return [alone(items[0]), *(future.result() for future in others)]
    except BaseException as error:
        failures.append(error)
        wait(others)
        if isinstance(error, _Stopped):
            raise failures[0] from None
        raise


def spread(function: Callable[[Item], Output], items: Sequence[Item], threads: int) -> list[Output]:
    """``map`` over that many threads, each taking the next item when it is free."""
    results: dict[int, Output] = {}
    waiting = deque(range(len(items)))

    def work(_: int) -> None:
        while True:
            checkpoint()
            try:
                place = waiting.popleft()
            except IndexError:
                return
            results[place] = function(items[place])

    gather(work, range(threads))
    return [results[place] for place in range(len(items))]


def over_rows(loop: Callable[..., Any], rows: int, nanoseconds: float, *arguments: Any) -> None:
    """Run ``loop(*arguments, start, stop)`` over all rows, on as many threads as pay off, and `in_pieces`."""
    if nanoseconds < 2 * _SMALLEST_SHARE_NS:
        loop(*arguments, 0, rows)
        return
    checkpoint()
    shares = ranges(rows, nanoseconds)
    gather(lambda s: in_pieces(loop, s[1] - s[0], nanoseconds / len(shares), *arguments, first=s[0]), shares)
