import contextlib
import itertools
import re
import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import vsa_bench as vsa
from vsa_bench.structures import counted_sums
from vsa_bench.structures.encoders import (
    CircularEncoder,
    FractionalPowerEncoder,
    LevelEncoder,
    NgramEncoder,
    RecordEncoder,
)

SCHEMES = ["map", "bsc", "hrr", "fhrr", "vtb", "map-c", "mcr", "bsdc-seg"]
ALL = [*SCHEMES, "tpr", "map-b", "tvtb", "mbat", "hlb", "cgr", "bsdc-s", "bsdc-cdt"]


@given(st.integers(1, 5), st.integers(3, 700), st.lists(st.integers(5, 800), min_size=1, max_size=3), st.integers(1, 4))
def test_packed_ngrams_equal_plain_numpy(n, dim, lengths, letters):
    s, rng = vsa.scheme("map", dim + 30), np.random.default_rng(dim)
    texts = ["".join(rng.choice(list("aé漢😀"[:letters]), length)) for length in lengths]
    encoder = NgramEncoder(s, n)
    for text, vector in zip(texts, encoder.encode(texts), strict=True):
        rows = s.to_numpy(encoder.symbols[list(text)])
        grams = np.prod([np.roll(rows[i : len(rows) - n + 1 + i], n - 1 - i, axis=1) for i in range(n)], axis=0)
        np.testing.assert_array_equal(s.to_numpy(vector), grams.sum(axis=0))


def test_counts_do_not_wrap():
    s = vsa.scheme("map", 70)
    assert np.abs(s.to_numpy(NgramEncoder(s, 2).encode("a" * 70_001))).tolist() == [70_000] * 70


@pytest.mark.parametrize("spec", [*SCHEMES, "tpr:role_dim=64", "map:quotation=permutation"])
def test_ngrams_equal_the_schemes_own_operations(spec, monkeypatch):
    for name in ("BATCH_BYTES", "BLOCK_BYTES"):
        monkeypatch.setattr(counted_sums, name, 3000)  # several batches and blocks
    s, texts = vsa.scheme(spec, 256), ["abracadabra", "cab", "barbara and a cab"]
    encoder = NgramEncoder(s, 3)
    for text, vector in zip(texts, encoder.encode(texts), strict=True):
        letters = encoder.symbols[list(text)]
        expected = s.superpose(s.bind(s.quote(letters[:-2], 2), s.quote(letters[1:-1]), letters[2:]))
        np.testing.assert_allclose(s.to_numpy(vector), s.to_numpy(expected), atol=2e-4)
        assert s.similarity(vector + vector + letters[0], expected + expected + letters[0]) > 0.999


def test_word_ngrams_keep_order():
    s = vsa.scheme("map", 2000)
    encoder = NgramEncoder(s, 2)
    forward, backward = encoder.encode([["dog", "bites", "man"], ["man", "bites", "dog"]])
    assert abs(s.similarity(forward, backward)) < 0.1
    assert encoder.encode(("dog", "bites", "man")) == forward


@pytest.mark.parametrize("spec", [*SCHEMES, "tpr:role_dim=1"])
def test_level_and_circular_similarity_fall_in_straight_lines(spec):
    s = vsa.scheme(spec, 4096)
    line, circle = LevelEncoder(s, -5, 5, 21), CircularEncoder(s, 24, 24)
    apart = np.abs(np.subtract.outer(line.values, line.values))
    np.testing.assert_allclose(s.similarity(line.vectors, line.vectors), 1 - apart / 10, atol=0.08)
    apart = np.abs(np.subtract.outer(circle.values, circle.values))
    expected = 1 - np.minimum(apart, 24 - apart) / 12
    np.testing.assert_allclose(s.similarity(circle.vectors, circle.vectors), expected, atol=0.08)
    assert line.decode(line.encode([-99, -1.1, 0.3, 99])).tolist() == [-5, -1, 0.5, 5]
    assert circle.decode(circle.encode([-1, 23.7, 49])).tolist() == [23, 0, 1]
    assert line.decode(line.encode(2)) == 2


@pytest.mark.parametrize("spec", ALL)
def test_a_hundred_levels_come_back(spec):
    s, values = vsa.scheme(spec, 4096), np.arange(100)
    circle = CircularEncoder(s, 100, levels=100)
    assert circle.decode(circle.encode(values)) == pytest.approx(values)
    if spec == "bsdc-seg":  # its 64 blocks make 64 steps at most
        with pytest.raises(vsa.Unsupported, match=r"cannot keep 100 levels apart.*use 6\d or fewer"):
            LevelEncoder(s, 0, 99, levels=100)
    else:
        line = LevelEncoder(s, 0, 99, levels=100)
        assert line.decode(line.encode(values)).tolist() == values.tolist()


@pytest.mark.parametrize("spec", ALL)
def test_any_number_of_levels_comes_back_or_is_refused(spec):
    made = []
    for dim, levels, kind in itertools.product([4, 64, 1024], [2, 3, 7, 33, 100, 501], [LevelEncoder, CircularEncoder]):
        with contextlib.suppress(vsa.Unsupported):
            encoder = kind(vsa.scheme(spec, dim, seed=levels), levels=levels)
            assert encoder.decode(encoder.encode(encoder.values)).tolist() == encoder.values.tolist()
            made.append((dim, levels))
    assert made.count((1024, 7)) == 2


@pytest.mark.parametrize("spec", ["bsc", "map", "bsdc-s", "bsdc-seg", "mcr"])
@pytest.mark.parametrize("kind", [LevelEncoder, CircularEncoder])
def test_the_number_of_levels_that_a_refusal_names_is_accepted(spec, kind):
    with pytest.raises(vsa.Unsupported) as refusal:
        kind(vsa.scheme(spec, 256), levels=1000)
    encoder = kind(vsa.scheme(spec, 256), levels=int(re.search(r"use (\d+) or fewer", str(refusal.value))[1]))
    assert encoder.decode(encoder.vectors).tolist() == encoder.values.tolist()


def test_levels_that_move_a_component_part_way_still_fall_in_a_straight_line():
    s = vsa.scheme("tpr", 4096)
    line = LevelEncoder(s, levels=200)
    distances = ((s.embed(line.vectors) - s.embed(line.vectors[0])) ** 2).sum(axis=1)
    np.testing.assert_allclose(distances / distances[-1], line.values, atol=0.05)


@pytest.mark.parametrize("spec", ["hrr", "fhrr", "mcr", "cgr"])
def test_close_powers_come_back_or_are_refused(spec):
    s, values = vsa.scheme(spec, 1024), np.arange(100.0)
    for scale in (1, 10) if spec in ("mcr", "cgr") else (1, 30, 1e3, 1e5):
        power = FractionalPowerEncoder(s, scale)
        assert power.decode(power.encode(values), [*values[::-1], 5]).tolist() == values.tolist()
    flat = FractionalPowerEncoder(s, 1e8)
    with pytest.raises(vsa.Unsupported, match="the same vector"):
        flat.decode(flat.encode(50), values)
    assert flat.decode(flat.encode(1e8), [*values, 1e8]) == 1e8


@pytest.mark.parametrize("spec", ["bsdc-s", "bsdc-seg", "bsdc-cdt"])
def test_a_superposition_of_all_ones_is_refused(spec):
    text, s = "".join(np.random.default_rng(0).choice(list(string.printable), 3000)), vsa.scheme(spec, 121)
    with pytest.raises(vsa.Unsupported, match="text 1 saturates"):
        NgramEncoder(s, 2).encode(["abc", text])
    fields = {str(number): s.codebook(["x"]) for number in range(300)}
    with pytest.raises(vsa.Unsupported, match="record 0 saturates"):
        RecordEncoder(s, fields).encode(dict.fromkeys(fields, "x"))
    thinned = vsa.scheme(f"{spec}:max_density=0.5", 121)
    assert 0 < thinned.to_numpy(NgramEncoder(thinned, 2).encode(text)).mean() <= 0.5


def test_two_level_codes_bind_to_the_product_of_their_similarities():
    s = vsa.scheme("map", 8192)
    x, y = LevelEncoder(s, levels=3), LevelEncoder(s, levels=3)
    assert s.similarity(x.encode(0) * y.encode(0), x.encode(0.5) * y.encode(0.5)) == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("spec", ["fhrr", "hrr"])
@pytest.mark.parametrize(("kernel", "shape"), [("sinc", np.sinc), ("gaussian", lambda x: np.exp(-(x**2) / 2))])
def test_fractional_powers_have_their_kernel_and_add(spec, kernel, shape):
    s, apart = vsa.scheme(spec, 8192), np.linspace(0, 8, 17)
    power = FractionalPowerEncoder(s, 2, kernel)
    np.testing.assert_allclose(s.similarity(power.encode(-3), power.encode(apart - 3)), shape(apart / 2), atol=0.05)
    np.testing.assert_allclose(s.embed(power.encode(1.25) * power.encode(-4)), s.embed(power.encode(-2.75)), atol=1e-4)


def test_fractional_powers_of_residues_add():
    power = FractionalPowerEncoder(vsa.scheme("mcr", 1024))
    assert power.decode(power.encode(1.5) * power.encode(2.25), np.arange(0, 10, 0.25)) == 3.75


@pytest.mark.parametrize("spec", ["map", "bsc", "tpr", "vtb", "mbat", "hlb", "bsdc-seg", "bsdc-cdt"])
def test_other_bindings_have_no_fractional_powers(spec):
    with pytest.raises(vsa.Unsupported, match="no fractional powers"):
        FractionalPowerEncoder(vsa.scheme(spec, 256))


@pytest.mark.parametrize("spec", ["map", "bsc", "hrr", "tpr", "vtb", "mcr"])
def test_records_round_trip(spec):
    s = vsa.scheme(spec, 4096)
    fields = {"colour": s.codebook(["red", "blue"]), "size": LevelEncoder(s, 0, 4, 5), "day": CircularEncoder(s, 7, 7)}
    encoder = RecordEncoder(s, fields)
    records = [{"colour": "blue", "size": 3, "day": 6}, {"day": 8, "colour": "red", "size": None}]
    vectors = encoder.encode(records)
    assert encoder.decode(vectors, "colour") == ["blue", "red"] and encoder.decode(vectors[0], "colour") == "blue"
    assert encoder.decode(vectors, "day").tolist() == [6, 1] and encoder.decode(vectors[0], "size") == 3
    by_hand = encoder.roles["colour"] * fields["colour"]["red"] + encoder.roles["day"] * fields["day"].encode(1)
    assert s.similarity(encoder.encode(records[1]), by_hand) > 0.999


def test_bad_input_names_the_cause():
    s = vsa.scheme("hrr", 64)
    record = RecordEncoder(s, {"size": LevelEncoder(s), "colour": s.codebook(["red"])})
    for call, cause in [
        (lambda: LevelEncoder(s, 1, 1), "low must be below"),
        (lambda: LevelEncoder(s, levels=1), "at least 2"),
        (lambda: LevelEncoder(s, levels=10**12), "memory"),
        (lambda: LevelEncoder(s).encode([0, np.nan]), "NaN"),
        (lambda: LevelEncoder(s).encode("3"), "expected a number"),
        (lambda: CircularEncoder(s, 0), "period"),
        (lambda: FractionalPowerEncoder(s).encode(1e300), "precision"),
        (lambda: NgramEncoder(s, 0), "at least 1"),
        (lambda: NgramEncoder(s, 3).encode("ab"), "too short"),
        (lambda: NgramEncoder(s, 1).encode([[1, 2]]), "must be a string"),
        (lambda: NgramEncoder(s, 1).encode(7), "expected a text"),
        (lambda: NgramEncoder(vsa.scheme("hrr:quotation=shift")), "does not keep order"),
        (lambda: NgramEncoder("hrr"), "expected a scheme"),
        (lambda: NgramEncoder(vsa.scheme("tpr"), 4), "tensor product"),
        (lambda: RecordEncoder(s, {"a": LevelEncoder(vsa.scheme("map"))}), "the field 'a'"),
        (lambda: record.encode({"sise": 1}), "did you mean 'size'"),
        (lambda: record.encode({"colour": "green"}), "in the field 'colour'"),
        (lambda: record.encode({"colour": ["red"]}), "in the field 'colour'"),
        (lambda: record.encode([{}]), "fills no field"),
    ]:
        with pytest.raises(vsa.VsaError, match=cause):
            call()


def test_an_ngram_never_loses_its_first_symbol():
    """An offset is the sum of 32 places, so two bindings multiply the first offset by 1,024."""
    with pytest.raises(vsa.Unsupported, match="does not depend on the first"):
        NgramEncoder(vsa.scheme("bsdc-s", 1024), 4)
    s = vsa.scheme("bsdc-s", 1021)
    assert s.similarity(*NgramEncoder(s, 4).encode(["able", "Able"])) < 0.3


@pytest.mark.parametrize("spec", ["bsc", "hrr"])
def test_records_are_the_same_from_dicts_frames_and_arrays(spec):
    s = vsa.scheme(spec, 256)
    level = LevelEncoder(s, 0, 4, 5)
    fields = {"rooms": s.codebook(["1", "2"]), "a": level, "b": level, "day": CircularEncoder(s, 7, 7)}
    encoder = RecordEncoder(s, fields | ({"b": FractionalPowerEncoder(s)} if spec == "hrr" else {}))
    dicts = [{"rooms": 2, "a": 1, "b": 4, "day": 9}, {"a": 0, "b": 3}, {"rooms": 1, "day": 1}]
    by_hand = s.stack(
        s.superpose([encoder.roles[key] * code_of(encoder.fields[key], value) for key, value in each.items()])
        for each in dicts
    )
    frame = pd.DataFrame(dicts)
    for records in (dicts, frame[["day", "b", "a", "rooms"]], frame.astype("Int64"), frame.to_numpy()):
        assert s.similarity(encoder.encode(records), by_hand, paired=True).min() > 0.9999


def code_of(coder, value):
    return coder[str(value)] if isinstance(coder, vsa.Codebook) else coder.encode(value)


def test_the_similarities_of_a_points_coordinates_multiply():
    plane = FractionalPowerEncoder(s := vsa.scheme("fhrr", 8192), dimensions=2)
    points = np.array([[0, 0], [0.5, 0], [0.5, 0.3], [1.5, 0.2]])
    found = s.similarity(plane.encode(points[0]), plane.encode(pd.DataFrame(points)))
    np.testing.assert_allclose(found, np.sinc(points).prod(axis=1), atol=4 / np.sqrt(2 * 8192))
