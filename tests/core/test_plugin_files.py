"""Plugin files, the modules that they import, and optional hooks."""

import pickle
import subprocess
import sys

import pytest

import vsa_bench as vsa
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Recipe, hookimpl

PLUGIN = """
from vsa_bench.plugin import Task, hookimpl
{top}

class Constant(Task):
    def run(self, trial):
        {inside}
        return {value}

@hookimpl
def vsa_tasks():
    return {{"{name}": Constant}}
"""
# What the plugin says at its top, within a method, and for its value; then the files on the way to that value.
IMPORTS = {
    "module": ("import helper", "", "helper.VALUE", {"helper.py": None}),
    "from": ("from helper import VALUE", "", "VALUE", {"helper.py": None}),
    "lazy": ("", "import helper", "helper.VALUE", {"helper.py": None}),
    "relative": ("from . import helper", "", "helper.VALUE", {"helper.py": None}),
    "indirect": ("import near", "", "near.VALUE", {"near.py": "from far import VALUE", "far.py": None}),
    "package": ("import kit", "", "kit.VALUE", {"kit/__init__.py": "from .deep import VALUE", "kit/deep.py": None}),
    "folder": ("import kit.deep", "", "kit.deep.VALUE", {"kit/deep.py": None}),
}


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    monkeypatch.setattr("vsa_bench.report.output.write", lambda report, folder: None)


def write(folder, way, value, name="constant"):
    top, inside, result, files = IMPORTS[way]
    for path, text in (files | {f"{name}.py": PLUGIN.format(top=top, inside=inside, value=result, name=name)}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text or f"VALUE = {value}")
    return {"plugins": [str(folder / f"{name}.py")], "task": name, "scheme": "bsc", "trials": 1}


@pytest.mark.parametrize("on_path", [False, True])
@pytest.mark.parametrize("way", IMPORTS)
def test_editing_a_neighbour_recomputes(tmp_path, way, on_path, monkeypatch):
    if on_path:
        monkeypatch.syspath_prepend(tmp_path / "code")
    for value, computed in ((0.25, 1), (0.25, 0), (0.75, 1)):
        report = vsa.run(write(tmp_path / "code", way, value), tmp_path / "out")
        assert (report[0]["value"], report.runs[0]["computed"]) == (value, computed)
        (tmp_path / "code" / "unrelated.py").write_text(f"{computed} / 0")


def test_editing_a_module_from_elsewhere_recomputes(tmp_path):
    asked = write(tmp_path, "indirect", 0.25)
    (lib := tmp_path / "lib").mkdir()
    for name in ("near.py", "far.py"):
        (tmp_path / name).rename(lib / name)
    script = f"""
import sys, vsa_bench as vsa
from vsa_bench.report import output
sys.path.append({str(lib)!r})
output.write = lambda report, folder: None
print(vsa.run({asked!r}, {str(tmp_path / "out")!r})[0]["value"])"""
    for value in (0.25, 0.125):
        (lib / "far.py").write_text(f"VALUE = {value}")
        assert float(subprocess.check_output([sys.executable, "-c", script])) == value


def test_each_plugin_has_its_own_neighbours_and_none_hides_a_library(tmp_path):
    for name, value in (("one", 0.25), ("two", 0.5)):
        vsa.register(write(tmp_path / name, "lazy", value, name)["plugins"][0])
    assert [vsa.measure(name, "bsc", trials=1)[0]["value"] for name in ("one", "two")] == [0.25, 0.5]
    assert "helper" not in sys.modules and pickle.loads(pickle.dumps(task := registry().find("task", "one"))) is task
    asked = write(tmp_path, "module", 0)
    (tmp_path / "helper.py").write_text("import colorsys\nVALUE = colorsys.rgb_to_hsv(0.5, 0, 0)[2]")
    (tmp_path / "colorsys.py").write_text("1 / 0")
    assert vsa.run(asked)[0]["value"] == 0.5


@pytest.mark.parametrize(("text", "message"), [("\n1 / 0", "(helper.py, line 2)"), ("def (", "helper.py, line 1")])
def test_a_fault_in_a_neighbour_is_placed_there(tmp_path, cli, text, message):
    (path,) = write(tmp_path, "module", 0)["plugins"]
    (tmp_path / "helper.py").write_text(text)
    assert message in cli.error("measure", "constant", "--plugin", path)


def test_workers_get_the_neighbours_and_locate_crossings(tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        for way, value in (("package", 0.25), ("package", 0.5), ("lazy", 0.75), ("folder", 0.125)):
            asked = write(tmp_path / way, way, value)
            vsa.register(asked.pop("plugins")[0])
            (tmp_path / way).rename(tmp_path / str(value))  # a worker has no such files
            assert vsa.run(asked, scheduler=cluster.scheduler_address)[0]["value"] == value
        sweep = {"task": "pairs", "scheme": "bsc", "dim": [64, 4096], "vocab": 20, "trials": 30}
        expected = vsa.run(sweep).crossings
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("vsa_bench.experiments.trials.Sample.__init__", lambda *_: pytest.fail("it ran here"))
            assert vsa.run(sweep, scheduler=cluster.scheduler_address).crossings == expected
        assert expected[0]["located"]


def test_an_optional_hook_that_this_release_lacks_is_passed_over():
    class Forward:
        vsa_holograms = hookimpl(optionalhook=True)(lambda self, argument: 1 / 0)

    class Both(Forward):
        vsa_schemes = hookimpl(optionalhook=True)(lambda self: {"forward": Recipe(base="map")})

    assert registry().plugins[vsa.register(Forward)].provides == {}
    vsa.register(Both)
    assert vsa.scheme("forward").dim == 1024
    with pytest.raises(vsa.VsaError, match="unknown hook 'vsa_holograms'"):
        vsa.register(type("Strict", (), {"vsa_holograms": hookimpl(lambda self: {})}))
