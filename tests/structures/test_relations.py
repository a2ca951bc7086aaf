import numpy as np
import pytest
from hypothesis import given, strategies as st

import vsa_bench as vsa
from vsa_bench.structures import FROM_LEFT, FROM_RIGHT, OCCURS, Format, FormatCodec, Relation

BEFORE = Relation("before", lambda string: zip(string, string[1:], strict=False))
strings = st.text("ABCDEF", max_size=6)
weights = st.floats(0.1, 10)
formats = st.tuples(
    *(st.builds(relation.weighted, weights, weights) for relation in (OCCURS, FROM_LEFT, FROM_RIGHT, BEFORE))
).map(Format)


def orthonormal(form):
    return FormatCodec(vsa.scheme("tpr:fillers=orthonormal:role_dim=4", 48), form)


def test_example_3_1_2():
    assert set(FROM_LEFT("CAB")) == {(2, "A"), (1, "C"), (3, "B")}
    expected = {(("A",), "occurs"), (("B",), "occurs"), ((1, "B"), "from-left"), ((2, "A"), "from-left")}
    assert set(Format([OCCURS, FROM_LEFT]).bindings("BA")) == expected


def test_example_3_1_3():
    form = Format([OCCURS, FROM_LEFT])
    assert form.violations("CAB", "AB") == {"occurs": (1, 0), "from-left": (3, 2)}
    assert form.violations("CAB", "CA")["from-left"].deleted == 1
    assert form.violations("CABS", "CAB") == {"occurs": (1, 0), "from-left": (1, 0)}  # Figure 1


def test_harmony_weighs_deletion_and_insertion_apart():
    form = Format([OCCURS.weighted(5, 1), FROM_LEFT.weighted(2, 0.5)])
    assert form.harmony("CAB", "AB") == -(5 + 3 * 2 + 2 * 0.5)
    assert form.harmony("AB", "CAB") == -(1 + 2 * 2 + 3 * 0.5)
    assert form.harmony("CAB", "CAB") == 0


@given(formats, strings, strings)
def test_theorem_3_2_3(form, target, output):
    assert orthonormal(form).harmony_by_distance(target, output) == pytest.approx(
        form.harmony(target, output), abs=2e-3
    )


@given(formats, strings, strings)
def test_theorem_5_3_3(form, target, output):
    harmony = form.harmony(target, output)
    assert orthonormal(form).harmony_by_network(target, output) == pytest.approx(harmony, abs=2e-4)
    assert form.rewards(target, form.bindings(output)).sum() - form.network_offset(target) == pytest.approx(harmony)


def test_the_induced_realisation_is_orthonormal():
    codec = orthonormal([OCCURS, FROM_LEFT, BEFORE])
    rows = codec.scheme.embed([codec.constituent(*each) for each in codec.format.bindings("ABAC")])
    np.testing.assert_allclose(rows @ rows.T, np.eye(10), atol=1e-6)
    assert codec.scheme.similarity(codec.encode("AB"), codec.encode("BA")) == pytest.approx(2 / 5, abs=1e-6)


@pytest.mark.parametrize("name", ["map", "hrr", "bsc"])
def test_compressed_schemes_approach_the_theorems(name):
    form = Format([OCCURS.weighted(3, 1), BEFORE.weighted(1, 2)])

    def error(dim):
        found = [FormatCodec(vsa.scheme(name, dim, seed), form).harmony_by_network("CABS", "BAC") for seed in range(8)]
        return np.abs(np.array(found) - form.harmony("CABS", "BAC")).mean()

    assert error(16384) < min(0.3, error(64) / 4)


@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf"), "2"])
def test_weights_must_be_positive(weight):
    with pytest.raises(vsa.VsaError, match="positive and finite"):
        OCCURS.weighted(1, weight)


def test_bad_formats_are_refused():
    for relations, message in [([], "at least one"), ([OCCURS, OCCURS], "two relations"), (["x"], "a Relation")]:
        with pytest.raises(vsa.VsaError, match=message):
            Format(relations)


def test_a_scheme_that_confuses_arguments_is_refused():
    with pytest.raises(vsa.Unsupported, match="does not keep order"):
        FormatCodec(vsa.scheme("hrr:quotation=shift"), [Relation("before", list)]).encode([("a", "b")])
    with pytest.raises(vsa.Unsupported, match="does not depend on the first"):
        FormatCodec(vsa.scheme("bsdc-s"), [Relation("between", list)]).encode([("a", "b", "c")])
