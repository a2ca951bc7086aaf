from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from structures.forests import ALPHABET, PASSIVE, symbols, trees

import vsa_bench as vsa
from vsa_bench.structures import RecordCodec, StringCodec, Tree, read_tree, tree_codec


def book(name, dim=8192, names=ALPHABET):
    return vsa.scheme(*(("tpr:role_dim=4", 32) if name == "tpr" else (name, dim))).codebook(names)


@pytest.mark.parametrize("encoding", ["paths", "composed"])
@given(forest=st.lists(trees(children=3, depth=3), min_size=1, max_size=3))
@settings(max_examples=12)
def test_decoding_finds_the_shape(core, encoding, forest):
    vectors = tree_codec(book(core), encoding).encode(forest)
    assert tree_codec(book(core), encoding).decode(vectors) == forest


@pytest.mark.parametrize("encoding", ["paths", "composed", "cons", "normalized"])
def test_paths_stay_apart(core, encoding):
    codec = tree_codec(book(core), encoding)
    forest = [Tree.from_bindings({path: "a"}) for path in [(0, 1), (1, 0), (0, 0), (1, 1), ()]]
    assert [codec.decode(codec.encode(tree)) for tree in forest] == forest


def test_a_quotation_that_loses_order_is_refused():
    with pytest.raises(vsa.Unsupported, match="01 from 10"):
        tree_codec(book("hrr:quotation=shift"), "cons")
    codec = tree_codec(book("hrr:quotation=shift"))
    assert str(codec.decode(codec.encode("[[a b] [c d]]"))) == "[[a b] [c d]]"


def test_a_saved_vector_and_codebook_are_enough(core, tmp_path):
    words = book(core, names=read_tree(PASSIVE).symbols)
    words.scheme.codebook(["tree"], tree_codec(words).encode(PASSIVE)).save(tmp_path / "vector")
    words.save(tmp_path / "words")
    assert str(tree_codec(vsa.load(tmp_path / "words")).decode(vsa.load(tmp_path / "vector")["tree"])) == PASSIVE


def test_any_number_of_children_and_any_depth():
    wide, deep = Tree("a", ALPHABET * 8), Tree.from_bindings({(0,) * 500: "b"})
    with pytest.raises(vsa.VsaError, match="40 children"):
        tree_codec(book("bsc")).encode(wide)
    codec = tree_codec(book("bsc", 1 << 17), children=40)
    assert codec.decode(codec.encode([wide, deep])) == [wide, deep]


def test_deep_convolutions_stay_in_range():
    """A role's sum exceeds 1 at a third of all seeds, and its power at this depth would drown every symbol."""
    tree = Tree.from_bindings({(0,) * 16: "a"})
    for seed in range(8):
        codec = tree_codec(vsa.scheme("hrr", 16384, seed).codebook(ALPHABET), "cons", 2)
        assert codec.decode(codec.encode(tree)) == tree


def test_noise_decodes_to_something_small(core):
    words = book(core, 2048)
    assert max(map(len, tree_codec(words).decode(words.scheme.symbols(8)))) < 400


def test_cons_keeps_the_narrowest_sums():
    words, tree = book("map", 64), Tree.from_string("ab" * 12)
    for encoding in ("paths", "cons"):
        vector = tree_codec(words, encoding).encode(tree)
        assert words.scheme.space.stored_bits(vector.rows) == 64 * (len(tree.shape) + len(tree)).bit_length()


def test_cons_is_one_superposition_of_composed_roles():
    """In a linear scheme, nesting gives the very sum that a thresholding scheme makes in one step."""
    nested, flat = (tree_codec(book(name, 256), "composed") for name in ("map", "map:superposition=sign"))
    text = "[_a [b [c d]] e]"
    np.testing.assert_array_equal(nested.scheme.to_numpy(nested.encode(text)), flat.encode(text).totals.array()[0])


@given(trees(children=3, depth=3))
def test_the_tensor_is_the_sum_of_its_bindings(tree):
    words = book("tpr")
    codec, roles = tree_codec(words), words.scheme.to_numpy(words.scheme.roles(3))
    blocks = [np.zeros(8 * 4**depth) for depth in range(4)]
    for path, symbol in tree.bindings.items():
        blocks[len(path)] += reduce(np.kron, [*roles[list(path)], words.scheme.to_numpy(words[symbol])])
    np.testing.assert_allclose(codec.activations(codec.encode(tree), 3), np.concatenate(blocks), atol=1e-6)


@pytest.mark.parametrize("roles", ["orthonormal", "oblique"])
@given(left=trees(), right=trees(), label=symbols)
@settings(max_examples=15)
def test_theorem_2_2_5(roles, left, right, label):
    codec = tree_codec(vsa.scheme(f"tpr:role_dim=2:roles={roles}", 16).codebook(ALPHABET))
    p, q, root = codec.encode(left), codec.encode(right), codec.codebook[label]
    s = codec.encode(Tree(label, [left, right]))
    pairs = [
        (codec.cons0(p) + codec.cons1(q) + root, s),
        (codec.ex0(s), p),
        (codec.ex1(s), q),
        (codec.ex_root(s), root),
    ]
    for linear in (codec.cons0, codec.cons1, codec.ex0, codec.ex1, codec.ex_root):
        pairs.append((linear(2 * p - q), 2 * linear(p) - linear(q)))
    for found, expected in pairs:
        np.testing.assert_allclose(codec.activations(found, 5), codec.activations(expected, 5), atol=1e-5)


def test_inner_products_factor():
    s = vsa.scheme("tpr:role_dim=3:roles=oblique", 15)
    roles, fillers = s.roles(3), s.symbols(3)
    pairs, r, f = (s.embed(each) for each in (s.bind(roles, fillers), roles, fillers))
    np.testing.assert_allclose(pairs @ pairs.T, (r @ r.T) * (f @ f.T), atol=1e-6)


@given(st.dictionaries(st.sampled_from(["is-a", "size", "colour"]), symbols), st.text("abcde", max_size=4))
@settings(max_examples=12)
def test_records_and_strings(core, record, string):
    vector = RecordCodec(book(core, 1024), ["is-a", "size", "colour"]).encode(record)
    assert RecordCodec(book(core, 1024), ["is-a", "size", "colour"]).decode(vector) == record
    assert StringCodec(book(core, 1024), 4).decode(StringCodec(book(core, 1024), 4).encode(string)) == list(string)


def test_a_strings_activations_are_sums_of_products():
    words = book("tpr")
    codec, s = StringCodec(words, 4), words.scheme
    expected = s.to_numpy(codec.roles[:3]).T @ s.to_numpy(words[list("cab")])
    np.testing.assert_allclose(s.to_numpy(codec.encode("cab")), expected.ravel(), atol=1e-6)


def test_bad_input_is_refused():
    words = book("map", 64)
    for call, message in [
        (lambda: tree_codec(words).encode("[a z]"), "unknown symbol 'z'"),
        (lambda: tree_codec(words).encode(7), "expected a tree"),
        (lambda: tree_codec(words).decode(book("bsc", 64)["a"]), "cannot be used"),
        (lambda: tree_codec(words).apply("s", words["a"]), "cannot move a subtree"),
        (lambda: tree_codec(book("map:cleanup=amp"), "cons"), "joint decoder"),
        (lambda: tree_codec(words, "flat"), "unknown encoding"),
        (lambda: tree_codec(words.vectors), "named symbols"),
        (lambda: tree_codec(book("tpr"), children=5), "set role_dim"),
        (lambda: RecordCodec(words, ["size"]).encode({"sise": "a"}), "did you mean 'size'"),
        (lambda: StringCodec(words, 2).encode("abc"), "raise length"),
    ]:
        with pytest.raises(vsa.VsaError, match=message):
            call()


def test_fields_in_any_set_get_the_same_roles_in_every_run():
    fields = [f"field {number}" for number in range(10)]
    assert RecordCodec(book("map", 64), frozenset(fields)).roles.names == fields


def test_a_forest_past_the_memory_limit_is_refused_before_it_is_encoded():
    with pytest.raises(vsa.TooLarge, match="1,000 trees"):
        tree_codec(book("hrr", 1 << 20)).encode([Tree("a")] * 1000)
