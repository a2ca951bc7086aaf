"""Each scheme against its definition, written out in plain NumPy."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import vsa_bench as vsa


def drawn(name, dim, count=5):
    s = vsa.scheme(name, dim)
    roles, fillers = s.roles(count), s.symbols(count)
    return s, roles, fillers, s.to_numpy(roles), s.to_numpy(fillers)


def test_map_b_is_the_sign_of_the_sum():
    s, roles, fillers, r, f = drawn("map-b", 131)
    assert_array_equal(s.to_numpy(s.superpose(roles * fillers)), np.sign((r * f).sum(axis=0)))


def test_map_c_clips_the_whole_sum_once():
    s, roles, fillers, r, f = drawn("map-c", 4001)
    assert r.min() >= -1 and r.max() <= 1 and r.var() == pytest.approx(1 / 3, abs=0.01)
    assert_allclose(s.to_numpy(sum(fillers)), np.clip(f.sum(axis=0), -1, 1), atol=1e-6)
    assert_allclose(s.to_numpy(s.unbind(roles, roles * fillers)), r * r * f, atol=1e-6)


def test_fhrr_keeps_the_angles_of_the_sum():
    s, roles, fillers, r, f = drawn("fhrr", 131)
    assert_allclose(np.abs(r), 1, atol=1e-5)
    assert_allclose(s.to_numpy(s.superpose(roles * fillers)), np.exp(1j * np.angle((r * f).sum(axis=0))), atol=1e-4)
    assert_allclose(s.similarity(roles, fillers), (r @ f.conj().T).real / 131, atol=1e-5)


def test_fhrr_gives_a_sum_of_zero_unbiased_angles():
    s, a, _, _, _ = drawn("fhrr", 4096)
    nothing = s.to_numpy(a[0] - a[0])
    assert_allclose(np.abs(nothing), 1, atol=1e-5)
    assert abs(nothing.mean()) < 0.05


@pytest.mark.parametrize(("items", "mean_distance"), [(1, 1), (2, 4 / np.pi), (400, np.sqrt(np.pi * 400) / 2)])
def test_fhrr_knows_how_far_a_random_walk_goes(items, mean_distance):
    assert vsa.scheme("fhrr").superposition.member_similarity(items) == pytest.approx(mean_distance / items, rel=1e-3)


@pytest.mark.parametrize("name", ["vtb", "tvtb"])
def test_vtb_repeats_the_role_down_the_diagonal(name):
    s, roles, fillers, r, f = drawn(name, 49)
    for i, block in enumerate(r.reshape(-1, 7, 7)):
        matrix = 49**0.25 * scipy.linalg.block_diag(*[block if name == "vtb" else block.T] * 7)
        assert_allclose(s.to_numpy(roles * fillers)[i], matrix @ f[i], atol=1e-5)
        assert_allclose(s.to_numpy(s.unbind(roles[i], fillers)), f @ matrix, atol=1e-5)
        assert_allclose(s.to_numpy(s.unbind(roles, fillers[0]))[i], f[0] @ matrix, atol=1e-5)


def test_mbat_gives_each_role_an_orthogonal_matrix():
    s, roles, fillers, _, f = drawn("mbat", 101)
    first, second = (s.to_numpy(role * s.from_numpy(np.eye(101))).T for role in roles[:2])
    assert_allclose(first.T @ first, np.eye(101), atol=1e-5)
    assert_allclose(s.to_numpy(s.unbind(roles[0], fillers)), f @ first, atol=1e-5)
    assert np.linalg.norm(first @ second - second @ first) > 10
    with pytest.raises(vsa.VsaError, match="call unbind"):
        s.inverse(roles)


def test_mbat_keeps_vectors_bound_to_themselves_apart():
    s, a, b, _, _ = drawn("mbat", 4096)
    assert np.abs(s.similarity(a * a, b * b)).max() < 0.08


def test_hlb_divides_and_survives_a_zero():
    s, roles, fillers, r, f = drawn("hlb", 900)
    assert (np.abs(r) - 1).std() == pytest.approx(1 / 30, rel=0.05) and abs(r.mean()) < 0.06
    assert_allclose(s.to_numpy(s.unbind(roles, fillers)), f / r, rtol=1e-6)
    r[0, 3] = 0
    assert s.to_numpy(s.unbind(s.from_numpy(r), fillers))[0, 3] == 0


@pytest.mark.parametrize("modulus", [2, 6, 16, 200, 256])
def test_modular_arithmetic_and_distance(modulus):
    s, roles, fillers, r, f = drawn(f"mcr:modulus={modulus}", 131, 40)
    assert set(r.ravel()) == set(range(modulus))
    assert_array_equal(s.to_numpy(roles * fillers), (r + f) % modulus)
    assert_array_equal(s.to_numpy(s.unbind(roles, fillers[0])), (f[0] - r) % modulus)
    assert_array_equal(s.to_numpy(s.inverse(roles)), -r % modulus)
    distance = np.minimum((r[:, None] - f) % modulus, (f - r[:, None]) % modulus)
    assert_allclose(s.similarity(roles, fillers), 1 - 4 * distance.mean(axis=2) / modulus, atol=1e-6)


def test_mcr_takes_a_residue_nearest_to_the_weighted_phasors():
    s, _, fillers, _, f = drawn("mcr", 1001)
    weights = np.array([1, 2, 1, -1, 0.5])
    total = weights @ np.exp(2j * np.pi * f / 16)
    along = (total[:, None] * np.exp(-2j * np.pi * np.arange(16) / 16)).real
    assert_allclose(along[np.arange(1001), s.to_numpy(s.superpose(fillers, weights))], along.max(axis=1), atol=1e-6)


def test_cgr_takes_a_commonest_residue():
    s, _, fillers, _, f = drawn("cgr", 1001, 9)
    counts = (f[:, :, None] == np.arange(16)).sum(axis=0)
    assert_array_equal(counts[np.arange(1001), s.to_numpy(s.superpose(fillers))], counts.max(axis=1))


@pytest.mark.parametrize(
    ("name", "pair", "outcomes"), [("mcr", (2, 5), (3, 4)), ("mcr", (1, 9), range(16)), ("cgr", (2, 5), (2, 5))]
)
def test_modular_ties_fall_evenly(name, pair, outcomes):
    s = vsa.scheme(name, 8000)
    result = s.to_numpy(s.superpose(s.from_numpy(np.repeat(pair, 8000).reshape(2, -1))))
    assert_allclose(np.bincount(result, minlength=16)[list(outcomes)] / 8000, 1 / len(outcomes), atol=0.025)


@pytest.mark.parametrize("name", ["mcr", "bsdc-seg"])
def test_a_point_of_the_embedding_can_be_a_role(name):
    s, roles, fillers, _, _ = drawn(name, 81)
    soft = vsa.Vector(s, s.space.unembed(s.embed(roles), roles.rows))
    assert_allclose(s.embed(soft * fillers), s.embed(roles * fillers), atol=1e-5)
    assert_allclose(s.embed(s.unbind(soft, fillers)), s.embed(s.unbind(roles, fillers)), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "dim", "ones"), [("bsdc-s", 131, 11), ("bsdc-s:ones=50", 100, 50), ("bsdc-seg", 81, 9)]
)
def test_sparse_symbols_have_their_ones_in_even_places(name, dim, ones):
    *_, f = drawn(name, dim, 4000)
    assert set(f.ravel()) == {0, 1} and (f.sum(axis=1) == ones).all()
    assert_allclose(f.mean(axis=0), ones / dim, atol=0.035)


def test_sparse_vectors_superpose_by_or_and_compare_by_correlation():
    s, _, fillers, _, f = drawn("bsdc-s", 131)
    total = s.superpose(fillers[:4])
    assert_array_equal(s.to_numpy(total), f[:4].max(axis=0))
    assert_allclose(s.similarity(total, fillers), np.corrcoef(s.to_numpy(total), f)[0, 1:], atol=1e-6)


@pytest.mark.parametrize("bit", [0, 1])
def test_an_empty_or_saturated_sparse_vector_matches_nothing(bit):
    s, _, fillers, _, _ = drawn("bsdc-s", 131)
    blank = s.from_numpy(np.full(131, bit))
    assert s.cleanup(blank, fillers) == (-1, 0)
    assert s.cleanup(blank, fillers, top=2).index.tolist() == [-1, -1]


def test_max_density_keeps_the_largest_counts():
    s, _, fillers, _, f = drawn("bsdc-s:max_density=0.25", 400, 30)
    kept, counts = s.to_numpy(s.superpose(fillers)) == 1, f.sum(axis=0)
    assert kept.sum() == 100 and counts[kept].min() >= counts[~kept].max()
    assert s.superpose(fillers[:1]) == fillers[0]


def test_bsdc_s_rolls_by_the_sum_of_the_places():
    s, roles, fillers, r, f = drawn("bsdc-s", 131)
    assert_array_equal(s.to_numpy(roles * fillers), [np.roll(f[i], np.flatnonzero(r[i]).sum()) for i in range(5)])
    assert s.inverse(roles) * (roles * fillers) == fillers


def test_bsdc_s_loses_the_pairs_whose_offsets_coincide():
    row = vsa.measure("pairs", "bsdc-s", 784, 15, 100, trials=1500, distinct=True)[0]
    assert 1 - row["value"] == pytest.approx(14 / (2 * 784), abs=0.0025)  # four standard errors


@pytest.mark.parametrize(("blocks", "size"), [(9, 9), (3, 64), (2, 150)])
def test_bsdc_seg_convolves_each_block(blocks, size):
    s, roles, fillers, r, _ = drawn(f"bsdc-seg:blocks={blocks}", blocks * size)
    assert (r.reshape(-1, size).sum(axis=1) == 1).all()
    left, right = s.superpose(roles[:2]), s.superpose(fillers)
    a, b = (np.fft.fft(s.to_numpy(x).reshape(blocks, size)) for x in (left, right))
    assert_array_equal(s.to_numpy(left * right), np.fft.ifft(a * b).real.ravel() > 0.5)
    assert_array_equal(s.to_numpy(s.unbind(left, right)), np.fft.ifft(a.conj() * b).real.ravel() > 0.5)


def test_block_shift_keeps_blocks_and_does_not_repeat_early():
    s, _, fillers, _, _ = drawn("bsdc-seg", 64)
    quoted = s.to_numpy(s.quote(fillers[0], np.arange(64)))
    assert (quoted.reshape(-1, 8).sum(axis=1) == 1).all() and len(np.unique(quoted, axis=0)) == 64


def test_thinning_keeps_a_symbols_worth_of_both_operands():
    s, roles, fillers, r, f = drawn("bsdc-cdt", 2500, 200)
    bound = s.to_numpy(roles * fillers)
    assert (bound <= np.maximum(r, f)).all() and (bound.sum(axis=1) == 50).all()
    for part in (r, f, np.arange(2500) < 1250):
        assert (bound * part).sum() / bound.sum() == pytest.approx(0.5, abs=0.03)
    assert roles * roles == roles


def test_thinning_depends_on_the_context():
    s, roles, fillers, r, _ = drawn("bsdc-cdt", 2500, 200)
    here, there = (s.to_numpy(roles * other) * r for other in (fillers, fillers[::-1]))
    assert 0.5 < (here * there).sum() / here.sum() < 0.8  # 1 if a role always kept the same ones


@pytest.mark.parametrize(
    ("name", "dim", "message"),
    [
        ("vtb", 1000, "perfect square.*961 or 1024"),
        ("bsdc-seg", 1000, "perfect square.*961 or 1024"),
        ("bsdc-seg:blocks=7", 100, "98 or 105"),
        ("bsdc-s:ones=60", 100, "twice the ones.*120"),
        ("mcr:modulus=5", 100, "even"),
        ("mcr:modulus=512", 100, "at most 256"),
        ("mcr:superposition=sum", 100, "cannot hold a plain sum"),
    ],
)
def test_invalid_settings_name_the_cause(name, dim, message):
    with pytest.raises(vsa.VsaError, match=message):
        vsa.scheme(name, dim)


@pytest.mark.parametrize(("name", "value"), [("mcr", 16), ("mcr", -1), ("mcr", 0.5), ("bsdc-s", -1), ("bsdc-seg", 2)])
def test_arrays_outside_the_space_are_refused(name, value):
    with pytest.raises(vsa.VsaError, match="holds only"):
        vsa.scheme(name, 16).from_numpy(np.full(16, value))


@pytest.mark.parametrize(("name", "message"), [("mcr", "beyond the modulus"), ("bsdc-s", "past component")])
def test_a_damaged_codebook_is_refused(name, message, tmp_path):
    vsa.scheme(name, 50).codebook(["a"]).save(tmp_path / "book.npz")
    with np.load(tmp_path / "book.npz") as archive:
        arrays = dict(archive)
    np.savez(tmp_path / "book.npz", **arrays | {"rows.values": ~arrays["rows.values"]})
    with pytest.raises(vsa.VsaError, match=message):
        vsa.load(tmp_path / "book.npz")


def test_spectrum_shift_moves_each_frequency_to_the_next():
    s = vsa.scheme("hrr:quotation=spectrum-shift", 101)
    word = s.symbols(1)[0]
    before, after = (np.fft.rfft(s.to_numpy(x)) for x in (word, s.quote(word, 3)))
    assert np.allclose(after[4:], before[1:-3], atol=1e-5)
    assert s.keeps_order
