"""Ctrl-C comes out soon, and as itself; and long work that is cut into pieces gives the same results."""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench import kernels
from vsa_bench.kernels import interrupts, threads
from vsa_bench.plugin import Task, hookimpl


@contextmanager
def interrupted(after):
    """Press Ctrl-C within the block. A second of CPU time for each thread may follow, however busy the machine."""
    pressed = []
    timer = threading.Timer(after, lambda: (pressed.append(time.process_time()), _thread.interrupt_main()))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.process_time() - pressed[0] < threads.count()


@pytest.fixture(params=[1, 2])
def thread_count(request):
    with threads.limit(request.param), kernels.blas.one_thread():
        yield


@pytest.mark.parametrize(
    ("name", "dim", "size", "top"),
    [("bsc", 1024, 400_000, None), ("hrr", 64, 300_000, None), ("map", 512, 200_000, 2), ("mcr", 128, 400_000, None)],
)
def test_a_long_cleanup_stops(name, dim, size, top, thread_count):
    s = vsa.scheme(name, dim)
    words = s.symbols(size)
    s.cleanup(words[:99], words[:99], top)
    with interrupted(0.1):
        s.cleanup(words, words, top)
    assert s.cleanup(words[5], words[:99]).index == 5


@pytest.mark.parametrize("name", ["bsc", "fhrr"])
def test_a_long_search_for_factors_stops(name):
    s = vsa.scheme(name, 4096)
    books = [s.symbols(500) for _ in range(4)]
    vsa.Resonator(books, iterations=1).factor(s.symbols(1))
    with interrupted(0.1):
        vsa.Resonator(books, "classical", iterations=10**6).factor(s.symbols(1))


def test_a_kernel_that_returns_arrays_raises_no_system_error():
    cosines = np.ones((4000, 1000), np.float32)
    kernels.cosine._row_maxima(cosines, cosines)
    with interrupted(0.01):
        while True:
            kernels.cosine._row_maxima(cosines, cosines)


@pytest.mark.parametrize("after", [0.02, 0.05, 0.11])
def test_measure_stops(after, thread_count):
    vsa.measure("pairs", "bsc", 4096, 400, 4000, trials=2)
    with interrupted(after):
        vsa.measure("pairs", "bsc", 4096, 400, 4000, trials=10**6)


def test_an_interrupt_that_is_dropped_or_disguised_still_ends_the_block():
    class Finalised:
        def __del__(self):
            time.sleep(0.2)

    with interrupted(0.01), interrupts.heard():
        Finalised()
        for _ in range(5000):
            time.sleep(0.001)
        raise SystemExit("it carried on")
    with interrupted(0.01), interrupts.heard():
        try:
            time.sleep(0.2)
        except KeyboardInterrupt:
            raise ImportError from None


def test_the_first_error_stops_the_other_threads_and_is_the_one_raised():
    def work(fails):
        deadline = time.monotonic() + 20
        while not fails and time.monotonic() < deadline:
            threads.checkpoint()
        raise ZeroDivisionError if fails else TimeoutError

    for items in ([True, False, False], [False, False, True]):
        start = time.monotonic()
        with pytest.raises(ZeroDivisionError):
            threads.gather(work, items)
        assert time.monotonic() - start < 10
    threads.checkpoint()


def test_a_thread_that_is_compiling_stops_too():
    doubled, started = kernels.jit.inline(lambda x: 2 * x), threading.Event()  # which has no cache

    def work(compiles):
        if compiles:
            started.set()
            while not threads._budget.failures:
                time.sleep(0.001)
            return doubled.compile("int64(int64)")
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        threads.gather(work, [False, True])
    assert not doubled.signatures


def test_pieces_change_no_result(monkeypatch, thread_count):
    def results():
        found, rng = [], np.random.default_rng(0)
        for name in ("bsc", "fhrr"):
            s = vsa.scheme(name, 512)
            words, books = s.symbols(900), [s.symbols(30) for _ in range(3)]
            queries = s.superpose(words, rng.normal(size=900), groups=[1, 99, 300] + [2] * 250)
            found += [queries, *s.cleanup(queries, words), *s.cleanup(words, words[[*range(150)] * 2])]
            found += [s.similarity(words, queries)]
            found += vsa.Resonator(books, iterations=90).factor(books[0][1] * books[1][2] * books[2][3])
        return found

    whole = results()
    monkeypatch.setattr(threads, "PIECE_NS", 20_000)
    monkeypatch.setattr(threads, "_ROWS_PIECE_NS", 2_000)
    monkeypatch.setattr(kernels.resonance, "PIECE_NS", 1)
    monkeypatch.setattr(kernels.hamming, "_TALLEST_WORDS", 1)
    for expected, found in zip(whole, results(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("stacks", [((), ()), ((5,), (5,)), ((1,), (3,)), ((3,), (1,)), ((1,), (1,))])
def test_products_in_pieces(stacks, monkeypatch):
    monkeypatch.setattr(kernels.products, "_MOST_PRODUCTS", 50)
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(*stacks[0], 13, 7)), rng.normal(size=(*stacks[1], 7, 9))
    np.testing.assert_allclose(kernels.products.matmul(left, right), left @ right)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_an_interrupt_while_compiling_leaves_numba_working(tmp_path):
    script = """
import os, signal, threading, numpy as np
from vsa_bench.kernels import hamming, jit
signal.signal(signal.SIGINT, signal.default_int_handler)
words = np.arange(20, dtype=np.uint64)[:, None]
try:
    with jit.on_first_compile(threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start):
        while True:
            hamming.matrix(words, words, 64)
except KeyboardInterrupt:
    print(hamming.matrix(words, words, 64).trace())
"""
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True, timeout=100)
    assert done.stdout.split() == ["20.0"], done.stderr


def test_a_run_makes_no_failed_cell_of_a_disguised_interrupt(register, request):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))

    class Disguises(Task):
        def run(self, trial):
            try:
                signal.raise_signal(signal.SIGINT)  # a timer could fire before any trial had begun
            except KeyboardInterrupt:
                raise SystemError from None
            return 1.0

    register(type("Plugin", (), {"vsa_tasks": hookimpl(lambda self: {"disguises": Disguises})}))
    with pytest.raises(KeyboardInterrupt):
        vsa.run({"task": "disguises", "scheme": "map", "items": [1, 2, 3], "trials": 1})
