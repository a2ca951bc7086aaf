import unicodedata

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.experiments.intervals import wilson


def write_corpus(folder, saved=str.encode):
    """Two languages with the same letters and different orders, so that only n-grams tell them apart."""
    rng = np.random.default_rng(0)
    for part, count in (("train", 60), ("test", 40)):
        (folder / part).mkdir(parents=True)
        for name, words in (("up", ["abé", "béd", "éda", "dab"]), ("down", ["éba", "déb", "adé", "bad"])):
            lines = [" ".join(rng.choice(words, 4)) for _ in range(count)]
            (folder / part / f"{name}.txt").write_bytes(saved("\n".join(lines) + "\n"))
    return folder


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "clean")


def test_languages_are_recognised(cli, shared_data):
    words = "measure", "text", "--data", shared_data / "languages", "--scheme", "map", "--dim", 10000, "--items", 4
    (row,) = cli.json(*words, "--trials", 1)
    assert row["value"] >= 0.97 and (row["classes"], row["test_samples"], row["vocab"]) == (21, 21000, 27)


@pytest.mark.parametrize("spec", ["map", "bsc", "hrr", "fhrr", "mcr"])
def test_order_tells_the_classes_apart(corpus, spec):
    letters, pairs = vsa.measure("text", spec, 512, [1, 2], data=corpus)
    assert letters["value"] < 0.7 and pairs["value"] > 0.97


def test_noise_strikes_the_class_vectors(corpus):
    clean, negated = vsa.measure("text", "bsc", 512, noise=["none", "flip:1"], data=corpus)
    assert (clean["value"], negated["value"], clean["bytes"]) == (1, 0, 64)


def test_more_trials_cannot_make_up_for_a_small_test_set(corpus):
    (row,) = vsa.measure("text", "map", 16, noise="flip:0.2", trials=300, data=corpus)
    lines = wilson(row["value"], 80)
    assert 0.5 < row["low"] <= lines.low and lines.high <= row["high"] < 1


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").rstrip().encode(),
        lambda text: text.replace("\n", " \t\n\n  ").replace("a ", "a\u00a0").encode(),
        lambda text: unicodedata.normalize("NFD", text).encode(),
    ],
)
def test_how_files_were_saved_does_not_matter(tmp_path, corpus, saved):
    other = write_corpus(tmp_path / "other", saved)
    (other / "train" / ".DS_Store").write_bytes(b"\0\xff")
    clean, same = vsa.measure("text", "map", 16, noise="flip:0.2", data=[corpus, other])
    assert clean["value"] < 1
    assert [clean[key] for key in ("value", "low", "vocab")] == [same[key] for key in ("value", "low", "vocab")]


def test_an_edited_file_is_read_again_and_short_lines_count(corpus):
    assert vsa.measure("text", "map", 256, 5, data=corpus)[0]["test_samples"] == 80
    (corpus / "test" / "up.txt").write_text("a\n")
    assert vsa.measure("text", "map", 256, 5, data=corpus)[0]["test_samples"] == 41


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("test/sideways.txt", b"abd", "train/ lacks"),
        ("train/up.txt", b" \n", "is empty"),
        ("train/up.md", b"abd", "two files"),
        ("test/up.txt", "abé".encode("cp1252"), "not UTF-8"),
        ("test/up.txt", "abd".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named(cli, corpus, name, content, cause):
    (corpus / name).write_bytes(content)
    assert cause in cli.error("measure", "text", "--data", corpus, "--scheme", "map")


def test_bad_questions_name_the_cause(cli, corpus):
    assert "--data" in cli.error("measure", "text")
    assert "not a folder" in cli.error("measure", "text", "--data", corpus / "missing")
    assert "train/ and test/" in cli.error("measure", "text", "--data", corpus / "train")
    assert "at most 32" in cli.error("measure", "text", "--data", corpus, "--items", 10**7)
    assert "no cue" in cli.error("measure", "text", "--data", corpus, "--noise", "flip:0.1@cue")


def test_an_or_is_thinned_unless_the_user_sets_its_density(corpus):
    rng = np.random.default_rng(1)
    for file in (corpus / "train").iterdir():
        file.write_text(file.read_text("utf-8") + "".join(rng.choice(list("fghijklmnopqrstuvw"), 600)), "utf-8")
    thinned, full = vsa.measure("text", ["bsdc-seg", "bsdc-seg:max_density=1"], 1024, data=corpus)
    assert (thinned["max_density"], "max_density" in full) == (0.5, False)
    assert thinned["value"] > 0.95 and full["value"] <= 0.5


@pytest.mark.parametrize("learner", ["perceptron", "ridge", "softmax"])
def test_other_learners_find_what_a_centroid_drowns(tmp_path, learner):
    """One class's rare lines share their commonest words with the other class."""
    for part, count in (("train", 6), ("test", 1)):
        (tmp_path / part).mkdir()
        (tmp_path / part / "a").write_text("\n".join(["cd cd cd " * 14] * 9 * count + ["ab ab ef " * 14] * 3 * count))
        (tmp_path / part / "b").write_text("\n".join(["ab ab ab " * 14] * 12 * count))
    plain, trained = vsa.measure("text", "map", 128, 2, data=tmp_path, learner=["centroid", learner], trials=1)
    assert plain["value"] < trained["value"] == 1
