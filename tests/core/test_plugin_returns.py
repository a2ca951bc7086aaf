"""A cleanup on plain arrays, and the error for a plugin of any kind that returns the wrong type or shape."""

import numpy as np
import pytest
from vsa_bench_plugins.cleanups.hopfield import ModernHopfield
from vsa_bench_plugins.cleanups.nearest import Nearest

import vsa_bench as vsa
from vsa_bench.harmony import Dynamics
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Binding, Cleanup, Dense, Found, Noise, Quotation, Space, Superposition, Task, hookimpl


@pytest.fixture
def provide(register):
    """Registers a class of some kind under the name "mine"."""
    return lambda kind, thing: register(type("Plugin", (), {KINDS[kind][0]: hookimpl(lambda self: {"mine": thing})}))


class Cosines(Cleanup):
    def clean(self, queries, codebook, top):
        assert type(queries) is type(codebook) is np.ndarray and not (
            queries.flags.writeable or codebook.flags.writeable
        )
        scores = (queries @ codebook.conj().T).real
        scores = scores / np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(codebook, axis=1))
        best = np.argsort(-scores, axis=1, kind="stable")[:, : top or 1]
        index, score = best, np.take_along_axis(scores, best, 1)
        return (index, score) if top else (index[:, 0], score[:, 0])


@pytest.mark.parametrize("name", ["map", "hrr", "bsc", "tpr", "fhrr", "vtb"])
def test_a_cleanup_on_plain_arrays_agrees_with_the_kernels(provide, name):
    provide("cleanup", Cosines)
    s = vsa.scheme(f"{name}:cleanup=mine", 1024)
    words, roles = s.symbols(30), s.roles(3)
    trace = s.record(roles, words[[7, 2, 11]])
    queries = s.unbind(roles, trace)
    assert s.recall(trace, words, roles=roles).index.tolist() == [7, 2, 11]
    assert s.cleanup(queries[1], words).index == 2
    assert s.cleanup(queries, words, top=4).score == pytest.approx(s.nearest(queries, words, 4).score, abs=1e-4)
    assert sorted(s.recall(s.superpose(words[4:6]), words, members=2).index) == [4, 5]
    assert s.cleanup(queries[:0], words).index.shape == (0,)


def test_tensors_of_different_orders_come_in_one_layout(provide):
    provide("cleanup", Cosines)
    s = vsa.scheme("tpr:cleanup=mine", 256)
    words, role = s.symbols(3), s.roles(1)[0]
    assert s.cleanup(words, s.stack([role * words, words])).index.tolist() == [3, 4, 5]


@pytest.mark.parametrize("parent", [Nearest, ModernHopfield])
def test_a_plain_cleanup_reaches_a_fast_parent_by_super(provide, core, parent):
    class Backwards(parent):
        def clean(self, queries, codebook, top):
            index, score = super().clean(queries, codebook[::-1], top=top)
            return Found(index, score)

    provide("cleanup", Backwards)
    s = vsa.scheme(f"{core}:cleanup=mine", 1024)
    words = s.symbols(9)
    assert s.cleanup(words[:3], words).index.tolist() == [8, 7, 6]
    assert s.cleanup(words[:3], words, top=2).index[:, 0].tolist() == [8, 7, 6]


class Gaussian(Space):
    def draw(self, count, rng):
        return rng.normal((count, self.dim))


class Times(Binding):
    def bind(self, role, filler):
        return role * filler

    unbind = bind


class Unchanged(Superposition):
    def settle(self, total):
        return total


class Harmless(Noise):
    def corrupt(self, array, rng):
        return array


class Half(Task):
    def run(self, trial):
        return 0.5


class Still(Dynamics):
    def forces(self, activations, lam, temperature):
        return None, 0 * activations


def pairs(scheme="map", task="pairs", **more):
    return lambda: vsa.measure(task, scheme, 64, 3, 10, trials=2, **more)


def on_symbols(scheme, call):
    return lambda: call(s := vsa.scheme(scheme, 64), s.symbols(3))


def with_own_vectors():
    np.save("own.npy", np.random.default_rng(0).normal(size=(10, 7)))
    pairs(SPACE, codebook="own.npy")()


def anneal():
    vsa.anneal(vsa.HarmonicGrammar(["a", "b", "c"], ["x", "y"]), dynamics="mine", runs=4, steps=5)


SPACE, BINDING = "vtb:space=mine", "map:binding=mine"
SUPERPOSITION, QUOTATION, CLEANUP = (f"map:{kind}=mine" for kind in ("superposition", "quotation", "cleanup"))
USES = [
    ("space", Gaussian, "draw hold embed comparable similarities nearest stored_bits defaults_for", pairs(SPACE)),
    ("space", Gaussian, "add_up", pairs(SPACE, "bundle")),
    ("space", Gaussian, "add", on_symbols(SPACE, lambda s, x: x + x)),
    ("space", Gaussian, "normalize", on_symbols(SPACE, lambda s, x: s.normalize(x))),
    ("space", Gaussian, "draw_correlated", pairs(SPACE, correlation=0.1)),
    ("space", Gaussian, "symbols_near", with_own_vectors),
    ("binding", Times, "bind bind_rows unbind unbind_rows draw_roles bind_and_add bytes_at_depth", pairs(BINDING)),
    ("binding", Times, "inverse inverse_rows", on_symbols(BINDING, lambda s, x: s.inverse(x))),
    ("binding", Times, "unbind_filler unbind_filler_rows", on_symbols(BINDING, lambda s, x: s.unbind(x, x, "filler"))),
    (
        "superposition",
        Unchanged,
        "settle settle_rows lift add_up member_similarity for_long_sums",
        pairs(SUPERPOSITION),
    ),
    ("superposition", Unchanged, "add", on_symbols(SUPERPOSITION, lambda s, x: x + x)),
    ("quotation", Quotation, "quote quote_rows", pairs(QUOTATION, "sequence")),
    ("cleanup", Cleanup, "clean clean_rows decode", pairs(CLEANUP)),
    ("noise", Harmless, "corrupt apply similarity_kept stored_bits", pairs(noise="mine:0.1")),
    ("task", Half, "run probes theory extras widened roles_needed", pairs(task="mine")),
    ("task", Half, "probes theory", lambda: vsa.size("mine", "map", target=0.3, trials=4)),
    ("task", Half, "conclusions", lambda: vsa.run({"task": "mine", "scheme": "map", "trials": 2})),
    ("dynamics", Still, "forces update start lam temperature step_size noise relaxation noise_factors", anneal),
    ("dynamics", Still, "kernel variants", anneal),
]
WRONG = {
    "nothing": None,
    "text": "done",
    "ragged": [[1.0], [1.0, 2.0], []],
    "misshapen": np.ones((7, 5), np.float32),
    "misshapen pair": (np.ones((7, 5), int), np.ones((7, 5))),
    "misshapen rows": Dense(np.ones((3, 5), np.float32)),
}
MAY_GIVE_NONE = "nearest bind_and_add member_similarity similarity_kept probes theory update kernel".split()
# Some are right after all: a superposition may hold its totals at any width, and any items can be shown as sentences.
RIGHT = {(method, "nothing") for method in MAY_GIVE_NONE} | {(m, "misshapen rows") for m in ("lift", "add", "hold")}
RIGHT |= {("conclusions", wrong) for wrong in ("ragged", "misshapen", "misshapen pair")}


@pytest.mark.parametrize(
    ("kind", "base", "method", "use"),
    [pytest.param(kind, base, m, use, id=f"{kind}.{m}") for kind, base, methods, use in USES for m in methods.split()],
)
def test_a_wrong_return_names_the_method(provide, tmp_path, monkeypatch, kind, base, method, use):
    monkeypatch.chdir(tmp_path)
    for wrong in (wrong for wrong in WRONG if (method, wrong) not in RIGHT):

        def faulty(self, *arguments, result=WRONG[wrong]):
            return result

        faulty.__name__ = method
        provide(kind, type("Faulty", (base,), {method: classmethod(faulty) if method == "defaults_for" else faulty}))
        with pytest.raises(vsa.VsaError, match=rf"test_plugin_returns\.Faulty\.{method} returned .* must return"):
            use()


def test_an_index_outside_the_codebook_is_refused(provide):
    class Past(Cleanup):
        def clean(self, queries, codebook, top):
            return np.full(len(queries), len(codebook)), np.ones(len(queries))

    provide("cleanup", Past)
    with pytest.raises(vsa.VsaError, match="Past.clean .* indices from -1 to 9"):
        pairs(CLEANUP)()


def test_the_command_gives_one_line_with_the_plugins_name(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    (tmp_path / "argmax.py").write_text("""
from vsa_bench.plugin import Cleanup, hookimpl

class Best(Cleanup):
    def clean(self, queries, codebook, top):
        return (queries @ codebook.T).argmax(axis=1)

@hookimpl
def vsa_cleanups():
    return {"best": Best}
""")
    error = cli.error("measure", "pairs", "--scheme", "map:cleanup=best", "--plugin", tmp_path / "argmax.py")
    assert "argmax.Best.clean returned int64 of shape (20,), but must return Found(index, score)" in error
    assert "Traceback" not in error
