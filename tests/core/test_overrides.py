"""An override runs, however it is inherited and whatever fast path its parents have."""

import numpy as np
import pytest
from vsa_bench_plugins.schemes.map import Product
from vsa_bench_plugins.schemes.superpositions import Sum

import vsa_bench as vsa
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.plugin import Binding, Recipe, Stream, hookimpl, option
from vsa_bench.structures.ngrams import NgramSums

SCHEMES = "tpr map map-b map-c bsc hrr fhrr vtb tvtb mbat hlb mcr cgr bsdc-s bsdc-seg bsdc-cdt".split()
PARTS = {"space": "space", "binding": "binding", "superposition": "superposition", "quotation": "quotation"}


@pytest.fixture
def having(register):
    """A scheme with one part replaced by a class."""

    def make(base, dim=256, **part):
        register(type("Own", (), {"vsa_schemes": hookimpl(lambda self: {"own": Recipe(base=base, **part)})}))
        return vsa.scheme("own", dim)

    return make


@pytest.fixture
def mixed(having):
    """A bundled scheme, and the same with a mixin before one of its parts."""

    def make(base, slot, mixin):
        plain = vsa.scheme(base, 256)
        part = type(getattr(plain, PARTS.get(slot, "decoder")))
        return plain, having(base, **{slot: type("Mixed", (mixin, part), {})})

    return make


def reversing(name):
    """A mixin whose plain method gives what its parent's does, backwards."""

    def method(self, *arguments):
        return getattr(super(mixin, self), name)(*arguments)[:, ::-1]

    mixin = type("Mixin", (), {name: method})
    return mixin


CALLS = {
    "bind": ("binding", lambda s, a, b: s.bind(a, b)),
    "unbind": ("binding", lambda s, a, b: s.unbind(a, a * b)),
    "unbind_filler": ("binding", lambda s, a, b: s.unbind(b, a * b, side="filler")),
    "inverse": ("binding", lambda s, a, b: s.inverse(a)),
    "settle": ("superposition", lambda s, a, b: s.superpose(b)),
    "quote": ("quotation", lambda s, a, b: s.quote(b, [2, -1, 2])),
}


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.parametrize("method", CALLS)
def test_a_mixin_wraps_any_bundled_operation(mixed, name, method):
    slot, call = CALLS[method]
    plain, own = mixed(name, slot, reversing(method))
    try:
        expected = np.asarray(call(plain, plain.roles(3), plain.symbols(3)))[..., ::-1]
    except vsa.Unsupported:
        with pytest.raises(vsa.Unsupported):
            call(own, own.roles(3), own.symbols(3))
        return
    np.testing.assert_allclose(call(own, own.roles(3), own.symbols(3)), expected, atol=1e-4)


class Twist:
    def bind(self, role, filler):
        return role * np.roll(filler, 1, axis=1)


class FastTwist:
    def bind_rows(self, role, filler):
        return self.space.multiply(role, filler.rolled(np.array([1])))


class Direct(Product):
    bind = Twist.bind


class Other(Product):
    def inverse(self, role):
        return role


class HandsOver(Direct):
    def bind_rows(self, role, filler):
        return super().bind_rows(role, filler)


class Reversed:
    def bind(self, role, filler):
        return role * filler[:, ::-1]


class Slow(Reversed, Product):
    pass


class Quick(FastTwist, Reversed, Product):
    pass


class PassesOn(Quick):
    def bind(self, role, filler):
        return super().bind(role, filler)


@pytest.mark.parametrize(
    "bases",
    [
        (Twist, Product),
        (type("Deeper", (Twist,), {}), Product),
        (Other, Direct),
        (FastTwist, Slow),
        (Twist, Binding),
        (HandsOver,),
        (Slow, Quick),
        (PassesOn,),
    ],
)
def test_the_nearest_of_the_twins_runs(having, bases):
    s = having("map", binding=type("Own", bases, {}))
    a, b = s.symbols(2), s.symbols(2)
    np.testing.assert_array_equal(a * b, np.asarray(a) * np.roll(b, 1, axis=1))
    np.testing.assert_array_equal(s.binding.bind(np.asarray(a), np.asarray(b)), a * b)


def test_a_fast_twin_that_hands_over_to_nothing_says_so(having):
    class Lacking(Binding):
        def bind_rows(self, role, filler):
            return super().bind_rows(role, filler)

    s = having("map", binding=Lacking)
    with pytest.raises(vsa.Unsupported, match="no binding"):
        s.symbols(1) * s.symbols(1)


class Doubles:
    def add_up(self, rows, ends, weights):
        return super().add_up(rows, ends, np.full(len(rows), 2.0) * (1 if weights is None else weights))


class OwnOuter:
    def bind(self, role, filler):
        return 2 * np.einsum("ni,nj->nij", role, filler).reshape(len(role), -1)


class DoublesRows:
    def bind_rows(self, role, filler):
        return super().bind_rows(role, filler.like(2 * filler.values))


@pytest.mark.parametrize(
    ("slot", "mixin"), [("binding", OwnOuter), ("binding", DoublesRows), ("superposition", Doubles), ("space", Doubles)]
)
def test_a_record_is_not_fused_past_an_override(mixed, slot, mixin):
    plain, own = (np.asarray(s.record(s.roles(4), s.symbols(4))) for s in mixed("tpr", slot, mixin))
    np.testing.assert_allclose(own, 2 * plain, atol=1e-6)


def test_a_sum_with_its_own_settling_or_lifting_is_not_linear(having):
    s = having("map", superposition=type("Own", (Sum,), {"settle": lambda self, total: total.clip(-1, 1)}))
    words = s.symbols(5)
    np.testing.assert_array_equal(s.superpose(words), np.asarray(words).sum(axis=0).clip(-1, 1))
    s = having("map", superposition=type("Own", (Sum,), {"lift": lambda self, rows: rows.rolled(np.array([1]))}))
    words = s.symbols(5)
    np.testing.assert_array_equal(s.superpose(words), np.roll(np.asarray(words).sum(axis=0), 1))


class Negates:
    def similarities(self, left, right):
        return -super().similarities(left, right)


class Halves:
    def embed(self, rows, like=None):
        points = super().embed(rows, like)
        return np.ascontiguousarray(points[:, : points.shape[1] // 2])


@pytest.mark.parametrize("name", ["tpr", "map", "bsc", "hrr", "fhrr", "mcr", "bsdc-s"])
@pytest.mark.parametrize(("mixin", "sign"), [(Negates, -1), (Halves, 1)])
def test_every_comparison_follows_the_space(mixed, name, mixin, sign):
    _, s = mixed(name, "space", mixin)
    a, b = s.symbols(40), s.symbols(40)
    left, right = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (s.embed(a), s.embed(b)))
    expected = sign * left @ right.T
    np.testing.assert_allclose(s.similarity(a, b), expected, atol=1e-5)
    np.testing.assert_allclose(s.similarity(a, b, paired=True), expected.diagonal(), atol=1e-5)
    np.testing.assert_allclose(s.similarity(a, b[0], paired=True), expected[:, 0], atol=1e-5)
    np.testing.assert_allclose(s.cleanup(a, b).score, expected.max(axis=1), atol=1e-5)


@pytest.mark.parametrize("name", ["map", "bsc", "hrr", "fhrr", "mcr", "bsdc-s"])
@pytest.mark.parametrize("noise", ["flip:0.1", "erase:0.1", "gauss:3", "quantize:2"])
def test_a_mixin_replaces_any_noise(name, noise):
    class Mirror:
        def corrupt(self, array, rng):
            return array[:, ::-1]

    s = vsa.scheme(name, 256)
    words, model = s.symbols(2), parse_noise(noise, s)[0].model
    own = type("Own", (Mirror, type(model)), {})(model.level)
    np.testing.assert_allclose(own.apply(words, Stream(0)), np.asarray(words)[:, ::-1], atol=1e-6)
    assert own.similarity_kept(False, True) is None


class Last:
    offset: int = option(1)

    def clean(self, queries, codebook, top):
        return vsa.Found(np.full(len(queries), len(codebook) - self.offset), np.ones(len(queries)))


@pytest.mark.parametrize("cleanup", ["nearest", "hopfield", "sdm", "amp"])
def test_a_mixin_brings_its_cleanup_and_its_options(mixed, cleanup):
    _, default = mixed(f"map:cleanup={cleanup}", "cleanup", Last)
    for s, place in ((default, 8), (vsa.scheme("own:offset=3", 256), 6)):
        assert s.cleanup(s.symbols(1)[0], s.symbols(9)).index == place


@pytest.mark.parametrize(
    ("slot", "mixin"), [("binding", Twist), ("superposition", reversing("settle")), ("cleanup", Last)]
)
def test_a_parents_theory_is_not_claimed_for_an_override(mixed, slot, mixin):
    mixed("map", slot, mixin)
    plain, own = vsa.measure("pairs", ["map", "own"], 256, trials=2)
    assert plain["theory"] and own["theory"] is None


def test_bundled_parts_keep_their_fast_paths():
    for name in SCHEMES:
        s = vsa.scheme(name, 256)
        assert s.space.by_cosine and type(s.binding).bind_rows is not Binding.bind_rows
    tensors = vsa.scheme("tpr")
    assert tensors.binding.bind_and_add(tensors.roles(2).rows, tensors.symbols(2).rows) is not None


def test_a_resonator_unbinds_as_the_binding_does(mixed):
    calls = []

    class Counted:
        def unbind(self, role, trace):
            calls.append(len(role))
            return super().unbind(role, trace)

    for base in ("bsc", "fhrr"):
        _, s = mixed(base, "binding", Counted)
        resonator = vsa.Resonator(books := [s.symbols(9), s.symbols(9)])
        calls.clear()
        assert resonator.factor(books[0][1] * books[1][2]).index.tolist() == [1, 2] and calls


@pytest.mark.parametrize(
    ("slot", "mixin"), [("space", type("Nothing", (), {})), ("binding", Twist), ("space", Doubles)]
)
def test_ngrams_are_not_fused_past_an_override(mixed, slot, mixin):
    _, s = mixed("map", slot, mixin)
    words = s.symbols(3)
    (found,) = NgramSums(words, 2).batches(np.array([0, 1, 2]), np.array([0, 3]))
    assert found[0] == s.superpose(s.quote(words[:2]) * words[1:])


def test_tree_functions_are_not_compiled_for_another_binding(mixed):
    _, s = mixed("tpr", "binding", DoublesRows)
    with pytest.raises(vsa.Unsupported, match="fuses_as"):
        vsa.tree_codec(s.codebook(["a"])).compile("ex0(s)")
