"""Hooks, discovery and assembly, proved with small plugins in plain NumPy."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.registry import Registry, registry
from vsa_bench.plugin import Binding, Cleanup, Noise, Quotation, Recipe, Space, Superposition, Task, hookimpl, option

ROOT = Path(__file__).resolve().parents[2]


class Phasors(Space):
    kind, dtype, unit_components = "complex", np.complex64, True

    def draw(self, count, rng):
        return np.exp(2j * np.pi * rng.uniform((count, self.dim)))


class FewOnes(Space):
    kind, isotropic = "few-ones", False

    def draw(self, count, rng):
        return rng.uniform((count, self.dim)) < 0.03

    def embed(self, rows, like=None):
        return rows.array() - rows.array().mean(axis=1, keepdims=True)


class ShiftByRole(Binding):
    exact = True

    def bind(self, role, filler, direction=1):
        places = (role > 0) @ np.arange(self.space.dim)
        return np.take_along_axis(filler, (np.arange(self.space.dim) - direction * places[:, None]) % self.space.dim, 1)

    def unbind(self, role, trace):
        return self.bind(role, trace, -1)


class Either(Superposition):
    def settle(self, total):
        return total > 0


class Mirrored(Binding):
    exact = True

    def bind(self, role, filler):
        return role * filler[:, ::-1]

    def unbind(self, role, trace):
        return (role * trace)[:, ::-1]


class RollSeven(Quotation):
    def quote(self, vectors, times):
        return np.roll(vectors, 7 * times, axis=1)


class Farthest(Cleanup):
    def decode(self, trace, encoding):
        scores = encoding.adjoint(encoding.embed(trace))
        return vsa.Found(scores.argmin(axis=1), scores.min(axis=1))


class Jammed(Noise):
    def corrupt(self, array, rng):
        return np.where(np.arange(array.shape[1]) < self.level * array.shape[1], 1, array)


class Coin(Task):
    def run(self, trial):
        return float(trial.rng.uniform(1)[0] < 0.25)

    def probes(self, measure):
        return 1


def plugin(**hooks):
    return type("Plugin", (), {name: hookimpl(lambda self, r=result: r) for name, result in hooks.items()})


@pytest.fixture
def toys(register):
    schemes = {
        "toy-complex": Recipe(base="map", space=Phasors),
        "toy-sparse": Recipe(base="hrr", space=FewOnes, binding=ShiftByRole, superposition=Either),
        "toy-ordered": Recipe(base="map", binding="toy-mirrored", quotation="toy-roll"),
    }
    parts = {"vsa_bindings": {"toy-mirrored": Mirrored}, "vsa_quotations": {"toy-roll": RollSeven}}
    parts |= {"vsa_cleanups": {"toy-farthest": Farthest}, "vsa_noise_models": {"jammed": Jammed}}
    register(plugin(vsa_schemes=schemes, vsa_tasks={"coin": Coin}, **parts))


@pytest.mark.parametrize("name", ["toy-complex", "toy-sparse", "toy-ordered"])
def test_plain_numpy_schemes_run_every_task(toys, name):
    for task in ("bundle", "pairs", "sequence", "chain"):
        (row,) = vsa.measure(task, name, dim=1001, items=4, vocab=50, trials=5)
        assert row["value"] > 0.99


def test_sizes_follow_the_space(toys):
    (row,) = vsa.measure("pairs", "toy-complex", dim=100, items=20, trials=300)
    assert (row["real_dim"], row["bytes"]) == (200, 800)
    assert row["value"] == pytest.approx(row["theory"], abs=0.02)


def test_a_binding_need_not_commute(toys):
    s = vsa.scheme("toy-ordered")
    a, b = s.symbols(2)
    assert abs(s.similarity(a * b, b * a)) < 0.2
    with pytest.raises(vsa.VsaError, match="no unbinding by the filler"):
        s.unbind(b, a * b, side="filler")


def test_noise_tasks_and_joint_decoders_plug_in(toys):
    clean, jammed = vsa.measure("pairs", "bsc", items=5, noise=["none", "jammed:0.9"], trials=20)
    assert clean["value"] == 1 and jammed["value"] < 0.2
    (row,) = vsa.measure("coin", "map", trials=1000)
    assert row["value"] == pytest.approx(0.25, abs=0.05)
    assert vsa.measure("pairs", "map:cleanup=toy-farthest", items=5, trials=5)[0]["value"] == 0
    s = vsa.scheme("map:cleanup=toy-farthest")
    with pytest.raises(vsa.VsaError, match="recall"):
        s.cleanup(s.symbols(1), s.symbols(2))
    with pytest.raises(vsa.Unsupported, match="no meaning in a few-ones space"):
        vsa.measure("pairs", "toy-sparse", noise="gauss:3")


def test_one_operation_can_be_replaced():
    s = vsa.scheme("MAP: Superposition = sign", 500)
    words = s.symbols(3)
    assert np.array_equal(s.superpose(words), np.sign(s.to_numpy(words).sum(axis=0)))
    assert vsa.scheme("hrr").keeps_order and not vsa.scheme("hrr:quotation=shift").keeps_order


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("hrrr", "did you mean 'hrr'"),
        ("hrr:binding=xor", "needs a binary space"),
        ("bsc:superposition=sum", "cannot hold a plain sum"),
        ("map:binding=outer", "needs a tensor space"),
        ("tpr:roledim=4", "did you mean 'role_dim'"),
        ("tpr:role_dim=0", "at least 1"),
        ("tpr:role_dim=5000", "dim must be at least role_dim"),
        ("hrr:roles=unit", "did you mean 'unitary'"),
        ("map:sign", "option=value"),
    ],
)
def test_a_scheme_that_cannot_work_is_refused_with_the_reason(spec, reason):
    with pytest.raises(vsa.VsaError, match=reason):
        vsa.scheme(spec)


HEAD = "from vsa_bench.plugin import *\n"
HOOK = "@hookimpl\ndef vsa_schemes():\n    return {'mine': Recipe(base='map')}\n"
BROKEN = {
    "imports": ("import not_installed_anywhere", "ModuleNotFoundError"),
    "exits": ("raise SystemExit(3)", "SystemExit"),
    "misspells": (HEAD + HOOK.replace("vsa_schemes", "vsa_scheme"), "did you mean 'vsa_schemes'"),
    "forgets": (HEAD + HOOK.replace("@hookimpl", ""), "lacks the @hookimpl"),
    "clashes": (HEAD + HOOK.replace("mine", "hrr"), "already provided by the plugin 'hrr'"),
    "is_newer": (HEAD + "VSA_API_VERSION = 99\n" + HOOK, "API version 99"),
    "returns_junk": (HEAD + HOOK.replace("Recipe(base='map')", "3"), "must be a Recipe"),
}


def test_broken_packages_are_named_and_harm_nothing(tmp_path, monkeypatch, cli):
    (info := tmp_path / "broken-2.5.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 2.5\n")
    (info / "entry_points.txt").write_text("[vsa_bench]\n" + "".join(f"{name} = bad_{name}\n" for name in BROKEN))
    for name, (source, _) in BROKEN.items():
        (tmp_path / f"bad_{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys.modules[Registry.__module__], "_registry", None)
    listed = {entry["name"]: entry for entry in cli.json("plugins", "list")}
    for name, (_, message) in BROKEN.items():
        assert (listed[name]["status"], listed[name]["version"]) == ("failed", "2.5")
        assert message in listed[name]["error"]
    assert listed["hrr"]["status"] == "ok" and listed["hrr"]["provides"]["scheme"] == ["hrr"]
    assert cli.json("measure", "pairs", "--scheme", "hrr", "--items", 3, "--trials", 2)[0]["value"] == 1
    assert "'misspells' failed to load" in cli.error("measure", "pairs", "--scheme", "mine")


@pytest.mark.parametrize("name", BROKEN)
def test_a_run_that_asks_for_a_broken_file_fails(tmp_path, cli, name):
    (tmp_path / f"{name}.py").write_text(BROKEN[name][0])
    error = cli.error("measure", "pairs", "--plugin", tmp_path / f"{name}.py")
    assert name in error and BROKEN[name][1] in error


def test_registering_again_replaces(register):
    for base in ("map", "hrr"):
        register(plugin(vsa_schemes={"mine": Recipe(base=base)}))
        assert type(vsa.scheme("mine").binding) is type(vsa.scheme(base).binding)


def test_every_bundled_plugin_loads():
    assert {p.name: p.error for p in registry().plugins.values() if p.bundled and p.error} == {}


def test_every_hook_is_documented():
    reference = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*hooks.md"))
    assert [hook for hook, _ in KINDS.values() if f"`{hook}`" not in reference] == []


@pytest.mark.parametrize(("words", "heavy"), [("--help", "numpy"), ("plugins list", "numba")])
def test_help_and_listing_import_nothing_heavy(words, heavy):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "vsa_bench", *words.split()], capture_output=True)
    imported = {line.rpartition(b"|")[2].strip().decode() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "vsa_bench.cli" in imported
    assert not imported & {
        heavy,
        "nltk",
        "altair",
        "pandas",
        "sklearn",
        "scipy.special",
        "scipy.sparse",
        "scipy.linalg",
    }


def test_a_fault_in_a_users_method_is_one_line(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    faulty = "class Typo(Binding):\n    def bind(self, role, filler):\n        return rol * filler\n"
    (tmp_path / "typo.py").write_text(HEAD + faulty + HOOK.replace("'map'", "'map', binding=Typo"))
    error = cli.error("measure", "pairs", "--scheme", "mine", "--plugin", tmp_path / "typo.py")
    assert "the plugin 'typo' failed: NameError" in error and "typo.py, line 4" in error


@pytest.mark.parametrize(
    ("hook", "thing", "message"),
    [
        ("vsa_tasks", type("Idle", (Task,), {}), "must define run"),
        ("vsa_tasks", type("Own", (Task,), {"run": print, "items": option(3)}), "an option 'items'"),
        ("vsa_noise_models", type("Idle", (Noise,), {}), "must define corrupt"),
        ("vsa_schemes", Recipe(base="tpr", options={"role_dims": 4}), "did you mean 'role_dim'"),
        ("vsa_schemes", Recipe(base="map", options=["a"]), "options a dict"),
    ],
)
def test_an_unfinished_plugin_is_told_what_it_lacks(register, hook, thing, message):
    with pytest.raises(vsa.VsaError, match=message):
        register(type("Plugin", (), {hook: hookimpl(lambda self: {"mine": thing})}))
        vsa.measure("pairs", **{"scheme": "mine"} if hook == "vsa_schemes" else {"noise": "mine:0"})


def test_a_failure_inside_numpy_is_placed_in_the_plugin(tmp_path):
    (tmp_path / "stacked.py").write_text("""import numpy as np
from vsa_bench.plugin import Binding, Recipe, hookimpl
class Stacked(Binding):
    def bind(self, role, filler):
        return np.stack([role, filler[:, 1:]])
@hookimpl
def vsa_schemes():
    return {"stacked": Recipe(base="map", binding=Stacked)}
""")
    for words in (["measure", "pairs", "--scheme"], ["plugins", "check"]):
        command = [sys.executable, "-m", "vsa_bench", *words, "stacked", "--plugin", tmp_path / "stacked.py"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "(stacked.py, line 5)" in done.stdout + done.stderr
