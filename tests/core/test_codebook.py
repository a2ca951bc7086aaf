import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import vsa_bench as vsa

NAMES = ["size", "grôß", "星", "", "a\0b", "\ud800"]


def test_a_saved_codebook_opens_whole(core, tmp_path):
    s = vsa.scheme(core, 300, seed=7)
    book = s.codebook(NAMES)
    book["sum"] = book["size"] * book["星"] + book["grôß"]
    book.save(tmp_path / "book")
    loaded = vsa.load(tmp_path / "book")
    assert loaded == book and loaded.names == [*NAMES, "sum"]
    assert loaded["sum"] + loaded[""] == book["sum"] + book[""]
    assert loaded.scheme.quote(loaded["size"]) == s.quote(book["size"])
    assert loaded.scheme.symbols(2) == s.symbols(2)  # not the saved symbols again
    assert [path.name for path in tmp_path.iterdir()] == ["book"]


def test_files_of_format_version_1_still_open(core):
    """Each holds a, b and c = bind(a, quote(b)) + a, with their arrays beside them."""
    folder = Path(__file__).with_name("version-1")
    book = vsa.load(folder / f"{core}.vsa")
    assert np.allclose(book.vectors, np.load(folder / f"{core}.npy"), atol=1e-6)
    assert book.scheme.similarity(book["a"] * book.scheme.quote(book["b"]) + book["a"], book["c"]) > 0.9999


def test_names(core):
    s = vsa.scheme(core, 400)
    book = s.codebook(["big", "star", "red"])
    assert book.names_at(s.cleanup(book[["red", "big"]], book).index) == ["red", "big"]
    assert book.names_at(s.cleanup(book["star"], book).index) == "star"
    assert book.names_at([-1]) == [None]
    book["star"] = book["red"]
    assert book["star"] == book["red"] != book["big"]
    with pytest.raises(vsa.VsaError, match="did you mean 'star'"):
        book["stra"]
    for names in (["a", "a"], "abc", [1]):
        with pytest.raises(vsa.VsaError):
            s.codebook(names)


def rewritten(path, header=(), **arrays):
    with np.load(path) as archive:
        contents = dict(archive)
    text = json.dumps(json.loads(contents["header"].tobytes()) | dict(header))
    with open(path, "wb") as file:
        np.savez(file, **contents | {"header": np.frombuffer(text.encode(), np.uint8)} | arrays)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "cannot read"),
        (lambda path: path.write_text("size,big"), "not a codebook"),
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "damaged"),
        (lambda path: rewritten(path, {"version": 2}), "format version 2"),
        (lambda path: rewritten(path, {"scheme": "gone"}), "unknown scheme 'gone'"),
        (lambda path: rewritten(path, {"dim": 4096}), "does not fit"),
        (lambda path: rewritten(path, {"settings": ["a"]}), "damaged"),
        (lambda path: rewritten(path, {"names": {"a": 0, "b": 1}}), "damaged"),
        (lambda path: rewritten(path, {"names": ["a"]}), "1 names for 2"),
        (lambda path: rewritten(path, **{"rows.values": np.array([print], object)}), "damaged"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, damage, message):
    path = tmp_path / "book"
    vsa.scheme("map", 100).codebook(["a", "b"]).save(path)
    damage(path)
    with pytest.raises(vsa.VsaError, match=message):
        vsa.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    s = vsa.scheme("map", 100)
    (old := s.codebook(["a"])).save(tmp_path / "book")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(vsa.VsaError, match="No space"):
        s.codebook(["b"]).save(tmp_path / "book")
    assert vsa.load(tmp_path / "book") == old and len(list(tmp_path.iterdir())) == 1


def test_a_file_with_any_byte_changed_opens_whole_or_is_refused(tmp_path):
    (book := vsa.scheme("bsc", 64).codebook(["a", "b"])).save(path := tmp_path / "book")
    whole, rng = path.read_bytes(), random.Random(0)
    for place in range(0, len(whole), 2):
        path.write_bytes(whole[:place] + rng.randbytes(1) + whole[place + 1 :])
        with suppress(vsa.VsaError):
            assert vsa.load(path) == book


def test_changing_a_name_at_a_time_copies_no_other_vector(core, monkeypatch):
    s, rng = vsa.scheme(core, 100), random.Random(0)
    book = s.codebook(f"w{i}" for i in range(30))
    plain, stack, stacked = {name: book[name] for name in book}, s.stack, []
    monkeypatch.setattr(s, "stack", lambda parts: stacked.append(len(whole := stack(parts))) or whole)
    for _ in range(40):
        (a, b), name = rng.sample(list(plain), 2), f"w{rng.randrange(50)}"
        book[name], plain[name] = s.superpose(book[[a, b]]), plain[a] + plain[b]
    assert max(stacked) == 2
    assert book.names == list(plain) and book.vectors == stack(plain.values())
    assert all(book[name] + book["w0"] == plain[name] + plain["w0"] for name in plain)


def test_symbols_stored_beside_tensor_products_are_still_symbols(tmp_path):
    """The file is from version 0.2.0."""
    s = vsa.scheme("tpr", 1024, seed=3)
    (a, b), (role,) = s.symbols(2), s.roles(1)
    made = {"a": a, "b": b, "pair": a * b, "role": role, "record": role * a + b}
    s.codebook(made, list(made.values())).save(tmp_path / "book")
    for path in (Path(__file__).with_name("version-1") / "tpr-mixed.vsa", tmp_path / "book"):
        book = vsa.load(path)
        np.testing.assert_allclose(book["a"] * book["b"], np.outer(a, b).ravel(), atol=1e-6)
        assert np.shape(book[["a", "b"]]) == (2, 32)
        for name, vector in made.items():
            np.testing.assert_allclose(book[name], vector, atol=1e-6)


@pytest.mark.parametrize("name", ["tpr:role_dim=4", "map", "map-b", "bsc", "hrr", "fhrr", "mcr", "bsdc-s", "bsdc-seg"])
def test_rows_of_a_mixed_batch_act_as_they_did_alone(name):
    s = vsa.scheme(name, 64)
    (a, b, c), (role,) = s.symbols(3), s.roles(1)
    parts = [a, role * b, role, s.quote(c), a + b + c, 0.5 * a, role * (role * a) + c]
    batch = s.stack(parts)
    for act in (lambda x: x, lambda x: role * x, lambda x: x * x, lambda x: x + b, s.quote, s.normalize):
        for place, part in enumerate(parts):
            expected = np.asarray(act(part))
            ways = [batch[place], batch[place : place + 1], batch[[place]], batch[np.arange(7) == place]]
            for found in (*map(act, ways), act(batch)[place]):
                np.testing.assert_allclose(np.ravel(found), expected, atol=1e-5)


def test_a_zero_in_a_mixed_batch_and_joint_decoding_from_one():
    s = vsa.scheme("tpr:role_dim=4:cleanup=cancellation", 256)
    words, roles = s.symbols(5), s.roles(6)
    book = s.stack([words, roles[0] * words[0], 0 * words[0]])
    assert np.array_equal(book[6], np.zeros(64))
    trace = s.superpose(roles * book[[5, 0, 1, 5, 3, 4]]) + 0.01 * (roles[0] * words[2])
    assert s.recall(trace, book[:6], roles=roles).index.tolist() == [5, 0, 1, 5, 3, 4]
