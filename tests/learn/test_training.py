"""Encoders and learners, against plain NumPy and the schemes' own operations."""

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench import learn
from vsa_bench.algebra.stream import Stream
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.learn import samples as samples_module
from vsa_bench.learn.parts import find_part
from vsa_bench.learn.scaling import Scaling
from vsa_bench.structures import powers
from vsa_bench.structures.counted_sums import RecordSums

RNG = np.random.default_rng(0)
X, LABELS = RNG.normal(size=(60, 4)).astype(np.float32), np.arange(60) % 3


def prepared(spec, scheme, x=X):
    _, part, given = find_part("encoder", spec)
    encoder = part(scheme, **given)
    encoder.state = encoder.prepare(x, LABELS, Stream(0))
    return encoder


def test_scaling_follows_its_formula_in_any_units():
    raw = np.column_stack([RNG.lognormal(size=201), np.full(201, 3.0), np.arange(201) % 2])
    deviations = np.abs(raw[:, 0] - np.median(raw[:, 0]))
    squashed = np.arcsinh((raw[:, 0] - np.median(raw[:, 0])) / (4 * np.sort(deviations)[101]))
    expected = np.clip((squashed - squashed.clip(-2, 2).mean()) / squashed.clip(-2, 2).std(), -4, 4)
    for gain, offset in ((1, 0), (1e-40, 0), (1e40, 0), (1, 1e9)):
        values = raw * [gain, 1, 1] + [offset, 0, 0]
        features = Scaling.of(values, [2]).features(np.vstack([values, [np.nan, 9, 7]]))
        np.testing.assert_allclose(features[:, 0], [*expected, 0], atol=1e-3)
        assert not features[:, 1].any() and (features[-1, 2:] < 0).all() and features.shape[1] == 4


def test_medians_pass_over_gaps_and_the_spread_over_ties():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((9, 200)) < rng.random(200), np.nan, rng.normal(size=(9, 200)).round())
    scaling = Scaling.of(values, [])
    for column, centre, spread in zip(values.T, scaling.centre, scaling.spread, strict=True):
        present = sorted(column[column == column]) or [0]
        distances = sorted(abs(each - centre) for each in present if each != centre) or [0.25]
        assert (centre, spread) == (present[len(present) // 2], 4 * distances[len(distances) // 2])


@pytest.mark.parametrize(
    ("spec", "fields"), [("bsc", 3), ("map", 16), ("map", 700), ("hrr", 5), ("mcr", 5), ("tpr", 5)]
)
def test_records_equal_the_schemes_own_operations(spec, fields):
    s = vsa.scheme(spec, 600)
    roles, codes = s.roles(fields), s.symbols(4)
    places = np.vstack([RNG.integers(-1, 4, (3, fields)), np.zeros(fields, int)])
    places[:, 0] = 1
    for record, row in zip(RecordSums(roles, codes).encode(places), places, strict=True):
        by_hand = s.superpose(roles[row >= 0] * codes[row[row >= 0]])
        np.testing.assert_allclose(s.to_numpy(record), s.to_numpy(by_hand), atol=1e-5)


@pytest.mark.parametrize("spec", ["hrr", "fhrr"])
def test_powers_are_the_binding_of_each_features_power(spec):
    encoder = prepared("powers", s := vsa.scheme(spec, 255))
    rates, role = encoder.state["rates"] * encoder.state["steps"], encoder.state["phases"] * (2 * np.pi / 256)
    factors = [powers.powers(s, X[:, [feature]] * rates[feature]) for feature in range(4)]
    assert s.similarity(s.bind(powers.powers(s, role[None]), *factors), encoder.vectors(X), paired=True).min() > 0.999


@pytest.mark.parametrize(("name", "spec"), [("powers", "hrr"), ("projection", "map")])
def test_waves_give_the_gaussian_kernel(name, spec):
    vectors = prepared(f"{name}:focus=0:bandwidth=0.7", s := vsa.scheme(spec, 8192)).vectors(X)
    squares = ((X[:, None] - X) ** 2).sum(axis=2) / X.var(axis=0).sum()
    assert np.abs(s.similarity(vectors, vectors) - np.exp(-squares / (2 * 0.7**2))).max() < 5 / np.sqrt(8192)


@pytest.mark.parametrize(("name", "far"), [("levels", 0), ("thermometer", -1)])
def test_similarity_falls_in_a_line_along_a_code(name, far):
    x = np.linspace(-2.5, 2.5, 5, dtype=np.float32)[:, None]
    vectors = prepared(f"{name}:levels=5", s := vsa.scheme("bsc", 8192), x).vectors(x)
    np.testing.assert_allclose(s.similarity(vectors[0], vectors), np.linspace(1, far, 5), atol=4 / np.sqrt(8192))


def test_ngrams_see_order_and_not_place():
    rising = np.tile([-2.0, 0, 2], 8)
    x = np.stack([np.roll(each, shift) for shift in range(30) for each in (rising, rising[::-1])])[:, None]
    x, y = x + RNG.normal(0, 0.2, x.shape), np.arange(60) % 2
    scores = [
        learn.Classifier("map", 256, encoder=encoder, learner="centroid").fit(x[:20], y[:20]).score(x[20:], y[20:])
        for encoder in ("ngrams:n=1", "ngrams")
    ]
    assert scores[0] < 0.75 and scores[1] == 1


@pytest.mark.parametrize("dim", [16, 256])
def test_ridge_ranks_classes_as_least_squares_does(dim):
    s, labels = vsa.scheme("hrr", dim), np.minimum(np.arange(60) % 7, 3)
    samples = learn.Samples(s.symbols(60).__getitem__, labels)
    points, queries = samples.points(slice(None)).astype(float), s.symbols(200)
    weights = np.linalg.solve(points.T @ points + 0.3 * np.eye(dim), points.T @ np.eye(4)[samples.labels])
    classes = samples.learnt(learn.find_learner("ridge:penalty=0.3"), Stream(0))
    assert (s.cleanup(queries, classes).index == (s.embed(queries) @ weights).argmax(axis=1)).all()


@pytest.mark.parametrize("spec", ["bsc", "map"])
def test_a_centroid_is_the_superposition_of_its_class(spec):
    vectors = (s := vsa.scheme(spec, 100)).symbols(60)
    classes = learn.Samples(vectors.__getitem__, LABELS).learnt(learn.find_learner("centroid"), Stream(0))
    assert list(classes) == [s.superpose(vectors[label::3]) for label in range(3)]


def test_training_for_one_bit_beats_rounding_afterwards():
    table, s = learn.example_table("digits"), vsa.scheme("hrr", 128)
    (train, test), noise = table.split(0), parse_noise("quantize:1", s)

    def accuracy(learner, told):
        model = learn.Trainer(table, s, None, learner, noise if told else ()).fit(train, {}, 0)
        signs = s.from_numpy(np.sign(s.to_numpy(model.class_vectors)))
        return np.mean(
            model.answers(table.values, test, lambda each: s.cleanup(each, signs).index) == table.labels[test]
        )

    assert accuracy("softmax", True) > max(accuracy("softmax", False), accuracy("ridge", True))
    assert accuracy("perceptron", True) > accuracy("centroid", True)


@pytest.mark.parametrize("learner", ["centroid", "perceptron", "ridge", "softmax"])
def test_rows_too_many_to_hold_give_the_same_model(learner, monkeypatch):
    def classes():
        model = learn.Classifier("hrr", 32, encoder="powers:bandwidth=1", learner=learner).fit(X, X[:, 0] > 0)
        return np.asarray(model.class_vectors_)

    held = classes()
    monkeypatch.setattr(samples_module, "MOST_HELD_BYTES", 0)
    monkeypatch.setattr(samples_module, "_BLOCK_NUMBERS", 32 * 16)
    np.testing.assert_allclose(classes(), held, atol=1e-3)


def test_the_bandwidth_follows_the_data():
    turns, arm = RNG.uniform(1, 14, 500), np.arange(500) % 2
    x = np.column_stack([turns * np.cos(turns + np.pi * arm), turns * np.sin(turns + np.pi * arm)])
    tuned, fixed = (
        learn.Classifier("hrr", 128, encoder=each).fit(x[:400], arm[:400]) for each in (None, "powers:bandwidth=2")
    )
    assert tuned.encoder_settings_["bandwidth"] < 1
    assert tuned.score(x[400:], arm[400:]) > 0.95 > fixed.score(x[400:], arm[400:])
