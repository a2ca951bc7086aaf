"""Places and totals of two terms give what bits and counts do."""

import numpy as np
import pytest
from vsa_bench_plugins.schemes.sparse import packed

import vsa_bench as vsa

MODE = "superposition=block-mode"
BLOCKS = [(f"bsdc-seg:{MODE}", 144), (f"bsdc-seg:blocks=3:{MODE}", 768), (f"bsdc-seg:blocks=2:{MODE}", 600)]


@pytest.mark.parametrize(("name", "dim"), [*BLOCKS, ("bsdc-seg", 144)])
def test_places_act_as_their_bits(name, dim):
    s = vsa.scheme(name, dim)

    def results(a, b):
        moved = [s.quote(a, times) for times in (1, -1, [0, 5, -700])]
        return [a * b, a[0] * b, s.unbind(a, b), ~a, a + b, s.superpose(a, [1, 2, -1]), s.superpose(a[:1]), *moved]

    a, b = s.symbols(3), s.symbols(3)
    as_bits = [vsa.Vector(s, packed(each.rows)) for each in (a, b)]
    assert type(as_bits[0].rows) is not type(a.rows)
    assert results(a, b) == results(*as_bits) == results(a, as_bits[1])
    assert np.array_equal(s.similarity(a + b, b), s.similarity(as_bits[0] + as_bits[1], as_bits[1]))


@pytest.mark.parametrize(("name", "dim"), [*BLOCKS, ("cgr", 77), ("cgr:modulus=256", 9)])
def test_two_terms_vote_and_add_on_as_counts_do(name, dim, tmp_path):
    s = vsa.scheme(name, dim)
    a, b, c = s.symbols(3)
    counted = s.superpose([a, b], weights=[1, 1])
    assert a + b == counted and a + b + c == counted + c and a + b - b == a
    assert s.superpose([a + b, b + c]) == s.superpose([a + b, b, c]) == s.superpose([a, b, c], weights=[1, 2, 1])
    s.codebook(["a + b"], a + b).save(tmp_path / "book")
    assert vsa.load(tmp_path / "book")["a + b"] + c == counted + c


@pytest.mark.parametrize("label", ["rows.values", "totals.values"])
def test_stored_places_past_their_block_are_refused(label, tmp_path):
    s = vsa.scheme(*BLOCKS[0])
    s.codebook(["sum"], s.symbols(1) + s.symbols(1)).save(path := tmp_path / "book.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays[label][0, -1] = 12
    np.savez(path, **arrays)
    with pytest.raises(vsa.VsaError, match="beyond"):
        vsa.load(path)
