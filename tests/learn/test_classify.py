"""The task `classify`."""

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.experiments.intervals import wilson
from vsa_bench.experiments.size_search import SizeSearch
from vsa_bench.host.registry import registry
from vsa_bench.learn import as_file
from vsa_bench.plugin import Binding, Encoder, Learner, Recipe, Space, Superposition, hookimpl

QUICK = {"encoder": "projection:bandwidth=1", "learner": "ridge"}
SEEN = []


class Spy(Encoder):
    """Notes each set of rows that it is prepared on."""

    def prepare(self, x, labels, rng):
        SEEN.append((len(x), x.sum(), labels.sum()))
        return {"normals": rng.normal((x.shape[1], self.width))}

    def encode(self, x):
        return x @ self.state["normals"]


class Short(Learner):
    def fit(self, samples, rng):
        return np.ones((1, samples.width))


class Ternary(Superposition):
    def settle(self, total):
        return np.sign(total) * (np.abs(total) > 0.5)


class Signs(Space):
    unit_components = True

    def draw(self, count, rng):
        return rng.signs(count, self.dim)


class Reversing(Binding):
    def bind(self, role, filler):
        return role * filler[:, ::-1]


class Theirs:
    vsa_encoders = hookimpl(lambda self: {"spy": Spy, "misfiled": Short})
    vsa_learners = hookimpl(lambda self: {"short": Short})
    vsa_schemes = hookimpl(lambda self: {"ternary": Recipe("map", Signs, Reversing, Ternary)})


def blobs(rows, seed, apart=1.0):
    labels = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(size=(rows, 2)) + apart * labels[:, None], labels


def test_rows_count_bytes_and_name_their_parts():
    bits, reals = vsa.measure("classify", ["bsc", "hrr"], 64, example="iris", learner="centroid", trials=2)
    assert (bits["bytes"], reals["bytes"]) == (3 * 64 / 8, 3 * 64 * 4)
    assert bits["encoder_bytes"] == 4 * 64 + 64 + 4 * (4 + 16) == bits["total_bytes"] - bits["bytes"]
    assert [(row["encoder"], row["uses_binding"]) for row in (bits, reals)] == [("projection", False), ("powers", True)]
    assert (bits["items"], bits["vocab"], bits["test_samples"]) == (4, 3, 60)
    assert bits["linear"] > 0.9 and bits["majority"] == pytest.approx(1 / 3)


def test_the_commonest_of_two_even_classes_scores_a_half():
    assert vsa.measure("classify", "bsc", 16, data=as_file(*blobs(14, 0)), **QUICK)[0]["majority"] == 0.5


def test_noise_strikes_class_vectors_or_samples():
    noises = ["none", "bitflip:1", "bitflip:1@cue", "bitflip:1+bitflip:1@cue"]
    rows = vsa.measure("classify", "bsc", 256, noise=noises, data=as_file(*blobs(40, 0, 9)), trials=3, **QUICK)
    assert [row["value"] for row in rows] == [1, 0, 0, 1]
    assert rows[0]["low"] == pytest.approx(wilson(1, 24).low)


def test_accuracy_nears_the_best_possible_and_its_interval_allows_for_the_test_rows():
    train, test = as_file(*blobs(600, 0)), as_file(*blobs(300, 1))
    (row,) = vsa.measure("classify", "hrr", 32, data=train, test=test, trials=20, **QUICK)
    rows = wilson(row["value"], 300)
    assert row["low"] <= rows.low < 0.7602 < rows.high <= row["high"]  # Phi(sqrt(2) / 2)


def test_labels_that_mean_nothing_score_as_chance_does():
    x = np.random.default_rng(0).normal(size=(120, 60))
    (row,) = vsa.measure("classify", "hrr", 64, data=as_file(x, np.arange(120) % 2), learner="ridge")
    assert row["low"] < 0.5 < row["high"]


def test_training_is_the_same_whatever_the_test_rows(register):
    register(Theirs)
    seen = []
    for test in (blobs(10, 1), blobs(30, 2, 1000)):
        SEEN.clear()
        vsa.measure("classify", "map", 16, data=as_file(*blobs(50, 0)), test=as_file(*test), encoder="spy", trials=1)
        seen.append(list(SEEN))
    assert seen[0] == seen[1] and seen[0][0][0] == 50


def test_a_precision_is_chosen_without_the_test_rows():
    (x, y), train = blobs(200, 1), as_file(*blobs(60, 0))
    right, wrong = (
        vsa.measure("classify", "hrr", bytes=16, data=train, test=as_file(x, labels), trials=1, **QUICK)[0]
        for labels in (y, 1 - y)
    )
    assert right["quantize"] == wrong["quantize"] and right["value"] + wrong["value"] == pytest.approx(1)


def test_a_search_for_a_size_ends_where_the_task_says():
    cheap = {"encoder": "projection:bandwidth=1", "learner": "centroid"}
    (row,) = vsa.size("classify", "bsc", target=0.8, data=as_file(*blobs(20, 0, 0)), **cheap)
    assert row["status"] == "not reached" and "at dim 8,192" in row["reason"]


@pytest.mark.parametrize("encoder", ["projection:bandwidth=1", "levels"])
def test_a_scheme_of_plain_numpy(register, encoder):
    register(Theirs)
    (row,) = vsa.measure("classify", "ternary", 128, example="iris", encoder=encoder, trials=2)
    assert row["value"] > 0.85


def test_mistakes_are_named(cli, register):
    register(Theirs)
    for settings, cause in [
        (["--set", "learner=short"], "Short.fit returned float64 of shape (1, 16)"),
        (["--set", "encoder=misfiled"], "subclass of Encoder"),
        (["--set", "encoder=level"], "did you mean 'levels'"),
        (["--set", "encoder=powers"], "no fractional powers"),
        (["--set", "encoder=ngrams"], "needs series"),
        (["--set", "label=kind"], "give --data"),
    ]:
        words = "measure", "classify", "--set", "example=iris", "--scheme", "bsc", "--dim", 16
        assert cause in cli.error(*words, *settings)


def test_the_pareto_front_holds_just_the_rows_that_none_beats():
    shared = {"status": "ok", "example": "iris", "noise": "none", "encoder": "e", "learner": "l", "dim": 1}
    shared |= dict.fromkeys(["linear", "linear_low", "linear_high", "majority"], 0.5)
    points = {"a": (10, 90, 0.7), "b": (20, 30, 0.6), "c": (20, 99, 0.9), "d": (40, 40, 0.9), "e": (99, 99, 0.905)}
    keys = "bytes", "total_bytes", "value"
    rows = [shared | dict(zip(keys, each, strict=True), scheme=name) for name, each in points.items()]
    fronts = registry().find("task", "classify").conclusions(rows)[1:3]
    assert [[name for name in points if f"by {name} " in line] for line in fronts] == [["a", "c"], ["b", "d"]]


def test_real_series_are_recognised(shared_data):
    (row,) = vsa.measure("classify", "hrr", 512, data=shared_data / "tables" / "japanese-vowels.npz", trials=2)
    assert row["value"] > 0.95 and row["test_samples"] == 370


def test_a_target_that_the_test_rows_cannot_confirm_is_given_up_without_confirming(monkeypatch):
    monkeypatch.setattr(SizeSearch, "confirm", None)
    cheap = {"encoder": "projection:bandwidth=1", "learner": "centroid", "max_dim": 512}
    (row,) = vsa.size(
        "classify", "bsc", target=0.9, data=as_file(np.arange(20)[:, None] // 10, [0] * 10 + [1] * 10), **cheap
    )
    assert row["status"] == "not reached" and "for want of test data" in row["reason"]
