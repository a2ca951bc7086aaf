"""First runs, and the kernel cache after upgrades, damage and rivals."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vsa_bench

CALL = """
import sys
import numpy as np
from vsa_bench import kernels
from vsa_bench.kernels.jit import on_first_compile
import mine
with on_first_compile(lambda: print("compiled")):
    print(*(mine.total(np.ones(3, name)) for name in sys.argv[1:]))
"""
MINE = """
from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import kernel

@kernel
def total(values):
    return int(values[0] * 10) + int(word(1, 2) % 7)
"""


class Install:
    """A copy of the package, with a kernel of a plugin's own and an empty cache."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(Path(vsa_bench.__file__).parent, folder / "vsa_bench")
        (folder / "mine.py").write_text(MINE)

    def start(self, *types, script=CALL):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(self.folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", script, *types]
        return subprocess.Popen(command, cwd=self.folder, env=settings, stdout=subprocess.PIPE, text=True)

    def run(self, *types, **more):
        return self.start(*types, **more).communicate()[0].split()

    def edit(self, name, old, new):
        path = self.folder / name
        path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_an_upgrade_never_runs_the_old_code(install):
    note, first = install.run("f4")
    assert note == "compiled" and install.run("f4") == [first]
    install.edit("mine.py", "* 10", "* 200")
    if os.name == "posix":  # a disk with room for a list of kernels, but not for one of them
        full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))" + CALL
        assert install.run("f4", script=full) == ["compiled", str(int(first) + 190)]
    assert install.run("f4") == ["compiled", str(int(first) + 190)]
    install.edit("vsa_bench/kernels/draws.py", "return z ^ (z >> u64(31))", "return u64(0)")
    assert install.run("f4") == ["compiled", "200"]


def test_rivals_fill_one_cache_and_damage_is_mended(install):
    rivals = [install.start(name) for name in ("f4", "i4", "u4")]
    (answer,) = {rival.communicate()[0].split()[-1] for rival in rivals}
    assert install.run("u4", "i4", "f4") == [answer] * 3
    for path in (install.folder / "cache").rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:100])
    assert install.run("i4") == ["compiled", answer]
    assert install.run("i4") == [answer]


def test_first_use_from_many_threads_and_from_spawned_processes(tmp_path):
    (tmp_path / "many.py").write_text("""
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

def value(name):
    import vsa_bench as vsa
    return vsa.measure("pairs", name, 256, 20, 100, trials=20)[0]["value"]

if __name__ == "__main__":
    names = ["map", "hrr", "bsc", "tpr"] * 2
    with ThreadPoolExecutor(8) as threads, multiprocessing.get_context("spawn").Pool(2) as processes:
        assert list(threads.map(value, names)) == processes.map(value, names) == list(map(value, names))
""")
    done = subprocess.run([sys.executable, tmp_path / "many.py"], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr


def test_kernels_run_where_numba_is_switched_off(install):
    switched_off = "import os; os.environ['NUMBA_DISABLE_JIT'] = '1'" + CALL
    switched_off += "import numba; print(numba.njit(own := lambda: 0) is own)\n"
    switched_off += "print(kernels.bits.unpack(np.ones((1, 1), 'u8'), 3).sum())"
    note, answer, *rest = install.run("f4", script=switched_off)
    assert note == "compiled" and rest == ["True", "1.0"] and install.run("f4") == [answer]


@pytest.mark.parametrize("change", ["del caching.InTreeCacheLocator", "del caching.IndexDataCacheFile._save_data"])
def test_kernels_run_if_the_private_parts_of_numbas_cache_change(install, change):
    note, answer = install.run("f4", script=f"from numba.core import caching; {change}" + CALL)
    assert note == "compiled" and 10 <= int(answer) < 17
