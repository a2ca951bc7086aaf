import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.structures.resonator import Resonator


def test_ten_million_products_are_searched(cli):
    (row,) = cli.json("measure", "factor", "--scheme", "map", "--dim", 1500, "--items", 3, "--vocab", 216)
    assert row["value"] >= 0.99 and row["search_space"] == 216**3
    assert row["mean_iterations"] * 3 * 216 < 216**3 / 10


def test_the_classical_network_stops_far_short():
    small, large = vsa.measure("factor", "map", 1500, 3, [40, 216], trials=12, variant="classical", iterations=1500)
    assert small["value"] == 1 and large["value"] < 0.5


@pytest.mark.parametrize("variant", ["stochastic", "classical"])
@pytest.mark.parametrize("spec", ["map", "bsc", "hrr", "fhrr", "vtb", "mbat", "mcr", "map-c"])
def test_codebooks_of_different_sizes(spec, variant):
    s = vsa.scheme(spec, 900)
    books = [s.symbols(size) for size in (5, 17, 9)]
    found = Resonator(books, variant).factor(s.bind(books[0][4], books[1][16], books[2][2]))
    assert found.index.tolist() == [4, 16, 2] and found.converged and found.similarity == pytest.approx(1, abs=1e-5)


def test_a_tensor_product_is_factored_while_it_is_small():
    s = vsa.scheme("tpr:role_dim=1", 24)
    books = [s.symbols(6) for _ in range(3)]
    assert Resonator(books).factor(s.bind(*(book[3] for book in books))).index.tolist() == [3, 3, 3]
    with pytest.raises(vsa.Unsupported, match=r"1500\^3 components"):
        vsa.measure("factor", "tpr", 1500)


def test_packed_and_unpacked_searches_take_about_as_long():
    s = vsa.scheme("map", 700)
    books, sweeps = [s.symbols(70) for _ in range(3)], []
    resonator = Resonator(books, iterations=3000)
    for i in range(25):
        product = s.bind(*(book[i] for book in books))
        both = [resonator.factor(vector, seed=i) for vector in (product, 0.5 * product)]
        assert [found.index.tolist() for found in both] == [[i] * 3] * 2
        sweeps.append([found.iterations for found in both])
    packed, unpacked = np.mean(sweeps, axis=0)
    assert 1 / 3 < packed / unpacked < 3


@pytest.mark.parametrize("spec", ["map", "hrr"])
def test_a_vector_that_is_no_product_is_not_accepted(spec):
    s = vsa.scheme(spec, 500)
    books, vector = [s.symbols(8) for _ in range(3)], s.symbols(1)[0]
    resonator = Resonator(books, iterations=50)
    found = resonator.factor(vector)
    assert not found.converged and found.iterations == 50
    product = s.bind(*(book[i] for book, i in zip(books, found.index, strict=True)))
    assert found.similarity == pytest.approx(s.similarity(vector, product), abs=1e-5)
    assert resonator.factor(vector).index.tolist() == found.index.tolist()


@pytest.mark.parametrize("asked", [{"noise": "flip:0.15"}, {"noise": "gauss:3@codebook"}, {"correlation": 0.9}])
def test_noise_and_similar_symbols(asked):
    rows = vsa.measure("factor", ["bsc", "fhrr"], 1024, 3, 20, trials=6, **asked)
    assert [row["value"] for row in rows] == [1, 1]


def test_bad_input_names_the_cause():
    s, other = vsa.scheme("map", 64), vsa.scheme("map", 128)
    book = s.symbols(4)
    for call, cause in [
        (lambda: Resonator(book), "list of codebooks"),
        (lambda: Resonator([]), "list of codebooks"),
        (lambda: Resonator([book, book[:0]]), "codebook 1 is empty"),
        (lambda: Resonator([book, other.symbols(4)]), "cannot be used"),
        (lambda: Resonator([book] * 1000), "at most 32"),
        (lambda: Resonator([book], "noisy"), "stochastic"),
        (lambda: Resonator([book], jitter=float("nan")), "jitter"),
        (lambda: Resonator([book], iterations=0), "iterations"),
        (lambda: Resonator([book]).factor(book), "one vector"),
        (lambda: vsa.measure("factor", "bsdc-s"), "unbind either factor"),
    ]:
        with pytest.raises(vsa.VsaError, match=cause):
            call()


def test_convolution_searches_ten_million_products():
    (row,) = vsa.measure("factor", "hrr", 1500, 3, 216, trials=12, iterations=2000)
    assert row["value"] == 1


@pytest.mark.parametrize("spec", ["hrr", "map-c"])
def test_a_wrong_product_of_many_factors_is_not_accepted(spec):
    """Few components of such a product are large, so products that share most factors are often similar."""
    s = vsa.scheme(spec, 512)
    for _ in range(10):
        books = [s.symbols(4) for _ in range(9)]
        product = s.bind(*(book[0] for book in books))
        assert not Resonator([books[0][1:], *books[1:]], iterations=40).factor(product).converged


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize(("spec", "dim"), [("hrr", 255), ("fhrr", 100), ("hlb", 300)])
def test_lengths_do_not_matter(spec, dim, scale):
    s = vsa.scheme(spec, dim)
    books = [s.symbols(6), s.stack([0 * s.symbols(1), s.symbols(4)]) if spec != "fhrr" else s.symbols(5)]
    found = Resonator([scale * books[0], books[1]]).factor(scale * (books[0][5] * books[1][3]))
    assert found.index.tolist() == [5, 3] and found.converged
