"""How many threads run, and the user's BLAS setting before, during and after."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import threadpoolctl

import vsa_bench as vsa
from vsa_bench.kernels import blas, threads
from vsa_bench.plugin import Task, hookimpl

SETTINGS = ("VSA_BENCH_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")


@pytest.fixture
def count_under(monkeypatch):
    def count(*values):
        for name, value in zip(SETTINGS, values, strict=True):
            monkeypatch.setenv(name, value)
        return threads._default_count.__wrapped__()

    return count


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (("", "", "", ""), 6),
        (("", "", "3", ""), 3),
        (("", "", " 4,2", ""), 4),
        (("", "", "many", ""), 6),
        (("", "", "", "2"), 2),
        (("", "", "", "64"), 6),
        (("", "", "8", "2"), 2),
        (("", "5", "1", ""), 5),
        (("9", "5", "1", "2"), 9),
    ],
)
def test_settings_give_the_count(count_under, monkeypatch, values, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)  # the cores that affinity and quotas leave
    assert count_under(*values) == expected


def test_a_mistyped_count_is_refused(count_under):
    with pytest.raises(vsa.VsaError, match="VSA_BENCH_THREADS"):
        count_under("two", "", "", "")


def settings():
    return [library.num_threads for library in blas._libraries()]


@pytest.fixture
def three_blas_threads():
    before = threadpoolctl.threadpool_limits(3, "blas")
    threadpoolctl.OpenBLASController.clear_controlling_thread()
    yield settings()
    before.restore_original_limits()
    threadpoolctl.OpenBLASController.clear_controlling_thread()


def test_blas_comes_back_when_the_first_to_enter_is_not_the_last_to_leave(register, three_blas_threads):
    entered, left, seen = [threading.Event(), threading.Event()], threading.Event(), []

    class Waits(Task):
        def run(self, trial):
            entered[self.items - 1].set()
            assert (entered[1] if self.items == 1 else left).wait(30)
            seen.extend(settings())
            return 1.0

    register(type("Plugin", (), {"vsa_tasks": hookimpl(lambda self: {"waits": Waits})}))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(vsa.measure, "waits", "map", items=1, trials=1)
        assert entered[0].wait(30)
        second = pool.submit(vsa.measure, "waits", "map", items=2, trials=1)
        first.result()
        left.set()
        second.result()
        assert settings() == three_blas_threads
    assert set(seen) == {1}
    with threadpoolctl.threadpool_limits(2, "blas"):  # and the user can still set it
        assert set(settings()) == {2}


def test_blas_comes_back_after_an_error(three_blas_threads):
    with pytest.raises(KeyboardInterrupt), blas.one_thread(), blas.one_thread():
        raise KeyboardInterrupt
    assert settings() == three_blas_threads and not blas.is_held()


def test_a_limit_for_each_thread_reaches_the_pool_and_comes_back(monkeypatch):
    class LikeMkl(threading.local):
        filepath, num_threads = "like-mkl", 4

        def set_num_threads(self, threads):
            self.num_threads = threads

        def info(self, debugging_info):
            return {"thread_limit_scope": "current_thread"}

    library = LikeMkl()
    controller = SimpleNamespace(select=lambda user_api: SimpleNamespace(lib_controllers=[library]))
    monkeypatch.setattr(threadpoolctl, "get_cached_controller", lambda: controller)
    with blas.one_thread():
        assert threads.gather(lambda _: library.num_threads, range(3)) == [1, 1, 1]
    assert threads.gather(lambda _: library.num_threads, range(3)) == [4, 4, 4]
