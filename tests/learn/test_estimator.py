import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import vsa_bench as vsa
from vsa_bench.host.registry import registry
from vsa_bench.learn import Classifier

X, Y = load_iris(return_X_y=True)


@parametrize_with_checks([Classifier(dim=32, encoder="powers:bandwidth=1", learner="ridge")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("Classifier", Classifier(dim=32, encoder="levels", learner="centroid"))


@pytest.mark.parametrize("spec", registry().names("scheme"))
def test_every_scheme_learns_and_saves(spec, tmp_path):
    model = Classifier(spec, 144, encoder="projection:bandwidth=1", learner="softmax:epochs=20").fit(X[::2], Y[::2])
    model.save(tmp_path / "model.vsa")
    assert model.score(X[1::2], Y[1::2]) > 0.8
    assert (vsa.load(tmp_path / "model.vsa").similarities(X) == model.similarities(X)).all()


def mixed_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shape": rng.choice(["round", "flat"], 200), "size": rng.normal(size=200), "same": 1})
    labels = np.where((frame["shape"] == "round") == (frame["size"] > 0), "keep", "drop")
    frame.loc[::20, "size"] = np.nan
    return frame, labels


@pytest.mark.parametrize("encoder", [None, "levels"])
def test_a_frame_of_categories_and_gaps_survives_saving(encoder, tmp_path):
    frame, labels = mixed_frame()
    model = Classifier("bsc", 256, encoder=encoder).fit(frame[:150], labels[:150])
    model.save(tmp_path / "model.vsa")
    loaded, new = vsa.load(tmp_path / "model.vsa"), frame[150:].replace({"shape": {"flat": "never seen"}})
    assert loaded.get_params() == model.get_params() and loaded.encode(new) == model.encode(new)
    assert encoder or loaded.score(frame[150:], labels[150:]) > 0.85
    with pytest.raises(ValueError, match="'size' holds numbers"):
        loaded.predict(frame.assign(size="large"))


def test_level_codes_take_a_span_that_suits_the_rows():
    """The classes differ only near the mean, where four levels over the widest span have a single edge."""
    x = np.random.default_rng(0).normal(size=(400, 1))
    model = Classifier("map", 64, encoder="levels:levels=4", learner="ridge").fit(x, y := abs(x[:, 0]) < 0.4)
    assert model.encoder_settings_["span"] < 1 and model.score(x, y) > 0.9


def test_bits_set_the_stored_precision():
    classes = np.asarray(Classifier("hrr", 64, bits=2).fit(X, Y).class_vectors_)
    assert [len(np.unique(row.round(6))) <= 4 for row in classes] == [True] * 3


def test_a_file_of_version_1_still_opens():
    assert vsa.load(Path(__file__).with_name("model-1.vsa")).score(X, Y) > 0.9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, arrays: header.update(version=2), "upgrade"),
        (lambda header, arrays: header["encoder"].update(name="os.system"), "unknown encoder"),
        (lambda header, arrays: header["about"]["classes"].pop(), "damaged"),
        (lambda header, arrays: arrays.update(scaling_gain=np.ones(1)), "damaged"),
        (lambda header, arrays: arrays.update(state0=arrays["state0"][:, :5]), "damaged"),
        (lambda header, arrays: arrays.update(state0=arrays["state0"].astype(object)), "damaged"),
    ],
)
def test_a_changed_file_is_refused(change, cause, tmp_path):
    arrays = dict(np.load(Path(__file__).with_name("model-1.vsa")))
    change(header := json.loads(arrays["header"].tobytes()), arrays)
    np.savez(tmp_path / "bad.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(vsa.VsaError, match=cause):
        vsa.load(tmp_path / "bad.npz")


def test_a_frame_with_decimal_commas_gives_the_model_of_its_numbers(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=60)
    numbers = pd.DataFrame({"mass": (y + rng.normal(size=60)).round(3), "kind": rng.choice(["a", "b"], 60)})
    texts = numbers.assign(mass=[f"{mass:.3f}".replace(".", ",") for mass in numbers["mass"]])
    expected, model = (Classifier("hrr", 64, learner="centroid").fit(x, y) for x in (numbers, texts))
    model.save(tmp_path / "model.vsa")
    unclear = pd.DataFrame({"mass": ["1,234"], "kind": ["a"]})  # which alone could be thousands
    found = vsa.load(tmp_path / "model.vsa").similarities(unclear)
    np.testing.assert_allclose(found, expected.similarities(unclear.assign(mass=1.234)), atol=1e-6)


def test_a_file_read_as_the_command_reads_it_trains_a_classifier(tmp_path):
    (path := tmp_path / "fruit.csv").write_text(
        "Fruit\n\ngrams;skin;class\n4,5;soft;fig\n5;;fig\n90;hard;pear\n;hard;pear\n"
    )
    x, y = vsa.learn.read_table(path).as_xy()
    assert x["grams"].tolist()[:3] == [4.5, 5, 90] and x["skin"].isna().tolist() == [False, True, False, False]
    model = Classifier("hrr", 64, learner="centroid").fit(x, y)
    assert model.predict(pd.DataFrame({"grams": [4, 95], "skin": ["soft", "hard"]})).tolist() == ["fig", "pear"]
