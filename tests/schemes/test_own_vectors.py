"""The user's own rows as symbols of every scheme."""

import numpy as np
import pytest
from scipy import stats

import vsa_bench as vsa
from vsa_bench import kernels
from vsa_bench.experiments.cell import Cell
from vsa_bench.plugin import Trial

SCHEMES = "tpr map map-b map-c bsc hrr fhrr vtb tvtb mbat hlb mcr cgr bsdc-s bsdc-seg bsdc-cdt".split()
COUNT, WIDTH = 40, 256


def sparse_rows(shared, own, count=COUNT, width=WIDTH):
    rng = np.random.default_rng(0)
    rows = np.zeros((count, width))
    rows[:, :shared] = 1
    for row in rows:
        row[shared + rng.choice(width - shared, own, replace=False)] = 1
    return rows[:, rng.permutation(width)]


def families():
    rng, shape = np.random.default_rng(1), (COUNT, WIDTH)
    return {
        "sparse": sparse_rows(10, 6),
        "one-hot": np.eye(WIDTH)[:COUNT],
        "bits": np.where(rng.random(shape) < 0.7, rng.random(WIDTH) < 0.5, rng.random(shape) < 0.5),
        "non-negative": rng.random(shape),
        "signed": rng.normal(size=shape),
        "uneven columns": rng.normal(size=shape) * 10.0 ** rng.uniform(-6, 6, WIDTH),
    }


@pytest.fixture
def saved(tmp_path):
    def save(rows):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", rows)
        return str(path)

    return save


def sizes_round(name):
    """The size whose symbols have the rows' width, between its neighbours."""
    if name in ("vtb", "tvtb", "bsdc-seg"):
        return [225, 256, 289]
    middle = {"fhrr": 128, "mcr": 32, "cgr": 32}.get(name, 256)
    return [middle - 1, middle, middle + 1]


def converted(name, dim, path, number=0):
    task, s = Cell("bundle", name, dim, items=1, codebook=path).prepare()
    trial = Trial(task, s, 0, number)
    return trial.symbols(task.vocab), task.conversion(s).how


def mean_similarity(words):
    return words.scheme.similarity(words, words)[np.triu_indices(len(words), 1)].mean()


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.parametrize("family", families())
def test_similarities_are_kept_with_no_cliff_at_the_matching_width(name, family, saved):
    rows = families()[family]
    path, read = saved(rows), (1 - 2 * rows if family == "bits" else rows)
    units = read / np.linalg.norm(read, axis=1, keepdims=True)
    cosine = (units @ units.T)[np.triu_indices(COUNT, 1)].mean()
    found = [
        np.mean([mean_similarity(converted(name, dim, path, n)[0]) for n in range(32)]) for dim in sizes_round(name)
    ]
    assert np.ptp(found) < 0.06
    if name in ("tpr", "map-c", "hrr", "vtb", "tvtb", "mbat"):
        assert found == pytest.approx([cosine] * 3, abs=0.03)
    elif name in ("map", "map-b", "bsc", "hlb"):  # the signs of a random projection agree by the angle
        assert found == pytest.approx([cosine if family == "bits" else np.arcsin(cosine) * 2 / np.pi] * 3, abs=0.03)
    else:
        assert all(0.3 * cosine - 0.02 < each < cosine + 0.03 for each in found)


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.parametrize("family", ["sparse", "one-hot", "bits", "signed"])
def test_the_scale_of_a_row_changes_nothing(name, family, saved):
    rows, dim = families()[family], sizes_round(name)[1]
    scales = 2.0 ** np.random.default_rng(0).integers(-900, 900, (COUNT, 1))
    first, *others = (converted(name, dim, saved(each)) for each in (rows, 2 * rows, scales * rows))
    assert others == [first, first]


@pytest.mark.parametrize(
    ("name", "rows", "task", "items"),
    [
        ("bsc", np.random.default_rng(0).random((100, 256)), "pairs", 6),
        ("hrr", np.random.default_rng(0).random((100, 256)), "pairs", 10),
        ("hrr", np.random.default_rng(0).normal(size=(200, 256)), "bundle", 40),
        ("bsc", families()["bits"], "pairs", 12),
        ("mbat", np.eye(256), "pairs", 12),
        ("map-c", sparse_rows(0, 3), "pairs", 12),
        ("bsdc-s", sparse_rows(12, 4), "pairs", 6),
    ],
)
def test_recall_has_no_cliff(name, rows, task, items, saved):
    values = [row["value"] for row in vsa.measure(task, name, [255, 256, 257], items, codebook=saved(rows), trials=400)]
    assert np.ptp(values) < 0.05 and 0.3 < values[1] < 0.98


@pytest.mark.parametrize(
    ("name", "rows", "items", "about"),
    [("bsdc-s", sparse_rows(28, 4, 200, 1024), 10, 0.7), ("vtb", np.eye(1024), 20, 0.82)],
)
def test_sparse_rows_do_as_they_do_by_hand(name, rows, items, about, saved):
    rng, shares = np.random.default_rng(0), []
    for seed in range(200):
        s, picks = vsa.scheme(name, 1024, seed), rng.integers(len(rows), size=items)
        words, roles = s.from_numpy(rows), s.roles(items)
        shares.append(np.mean(s.recall(s.record(roles, words[picks]), words, roles=roles).index == picks))
    (row,) = vsa.measure("pairs", name, 1024, items, codebook=saved(rows))
    assert row["value"] == pytest.approx(np.mean(shares), abs=0.05)
    assert row["value"] == pytest.approx(about, abs=0.1)


@pytest.mark.parametrize("name", ["bsc", "fhrr", "mcr", "bsdc-s", "bsdc-s:ones=128", "bsdc-seg"])
def test_a_schemes_own_symbols_are_taken_as_given(name, saved):
    s = vsa.scheme(name, 256)
    words = s.symbols(9)
    for rows in [s.embed(words), *[np.asarray(words)] * name.startswith("bsdc")]:
        found, how = converted(name, 256, saved(rows))
        assert how == "as given"
        assert s.similarity(words, s.from_numpy(np.asarray(found))).max(axis=1) == pytest.approx(np.ones(9))


@pytest.mark.parametrize("dim", [64, 1000, 10_000])
def test_overlap_is_kept_at_any_size(dim, saved):
    path, ones = saved(sparse_rows(12, 4)), round(dim**0.5)
    words = np.array([converted("bsdc-s", dim, path, n)[0] for n in range(50)])
    assert (words.sum(axis=2) == ones).all()
    assert np.vecdot(words[:, 1:], words[:, :-1]).mean() / ones == pytest.approx(12 / 16, abs=0.05)


def test_rows_that_mean_nothing_are_named(saved):
    rows = sparse_rows(2, 2)
    for value, message in ((0, "row 7 .* all zeros"), (np.nan, "row 7 .* NaN"), (np.inf, "row 7 .* infinity")):
        rows[7] = value
        with pytest.raises(vsa.VsaError, match=message):
            vsa.measure("pairs", "map", codebook=saved(rows))
    assert vsa.measure("pairs", "bsc", 64, 1, codebook=saved([[0, 0], [1, 1]]), trials=3)[0]["value"] == 1


@pytest.mark.parametrize(("width", "wanted"), [(1, 1), (2, 3), (64, 64), (65, 65), (30, 127), (100, 1000)])
def test_a_rotation_keeps_every_dot_product(width, wanted):
    rows = np.random.default_rng(0).normal(size=(37, width)).astype(np.float32)
    turned = kernels.rotations.rotated(rows, wanted, 5)
    np.testing.assert_allclose(turned @ turned.T, rows @ rows.T, atol=1e-3)


@pytest.mark.parametrize("size", [256, 257, 384, 511])
def test_a_rotation_makes_single_ones_as_random_as_a_uniform_one_does(size):
    turned = kernels.rotations.rotated(np.eye(size, dtype=np.float32), size, 5) * size**0.5
    assert stats.kstest(turned.ravel(), "norm").statistic < 0.01
    uniform = stats.ortho_group.rvs(size, random_state=0)
    ours, theirs = ((np.sign(x) @ np.sign(x).T)[np.triu_indices(size, 1)].std() for x in (turned, uniform))
    assert ours == pytest.approx(theirs, rel=0.03)


def test_the_row_says_how_the_vectors_became_symbols(saved, cli):
    words = ("measure", "pairs", "--scheme", "bsc", "--dim", "255,256", "--trials", 2, "--codebook")
    assert [row["conversion"] for row in cli.json(*words, saved(families()["non-negative"]))] == [
        "rotated from 256 to 255 components, then the nearest symbol",
        "rotated, then the nearest symbol",
    ]
    assert "bits as signs, as given" in " ".join(cli(*words, saved(families()["bits"]))[1].split())


def test_arrays_give_what_their_files_do(saved):
    rows = families()["signed"]

    def row(codebook):
        return vsa.measure("pairs", "bsc", 256, 12, codebook=codebook, trials=20)[0]

    found = [row(each) for each in (saved(rows), rows, rows.tolist(), np.asfortranarray(rows))]
    assert len({each["value"] for each in found}) == 1 and found[0]["value"] < 1
    assert found[1]["codebook"] == found[3]["codebook"] != row(rows[::-1])["codebook"]
    assert row(vsa.scheme("map", 64).codebook(list("abcde")))["vocab"] == 5
    sizes = [vsa.size("pairs", "bsc", items=2, target=0.8, codebook=each)[0]["dim"] for each in (rows, saved(rows))]
    assert sizes[0] == sizes[1]


def test_an_experiment_takes_arrays_and_keeps_them(saved, tmp_path):
    rows, asked = families()["signed"], {"task": "pairs", "scheme": "bsc", "dim": 256, "items": 12, "trials": 20}
    (expected,) = vsa.run(asked | {"codebook": saved(rows)})
    (shared,) = vsa.run(asked | {"codebook": rows})
    (own,) = vsa.run(asked | {"section": [{"codebook": rows}]}, tmp_path / "out")
    assert expected["value"] == shared["value"] == own["value"] < 1
    assert np.load(tmp_path / "out" / own["codebook"]).shape == rows.shape


def test_every_row_of_a_grid_of_correlations_names_its_own():
    rows = vsa.measure("pairs", "bsc", 64, items=2, vocab=5, trials=2, correlation=[0, 0.3])
    assert [row["correlation"] for row in rows] == [0, 0.3]


def test_tensors_are_read_without_importing_torch():
    class Tensor:
        """As torch's: no array while it has gradients, or is in bfloat16."""

        def __init__(self, *steps):
            self.steps = steps

        def __getattr__(self, name):
            if name not in ("detach", "cpu", "to_dense", "resolve_conj", "float", "is_floating_point"):
                raise AttributeError(name)
            return lambda: Tensor(*self.steps, name)

        def element_size(self):
            return 2

        def __array__(self, dtype=None, copy=None):
            if not {"detach", "cpu", "float"} <= set(self.steps):
                raise RuntimeError("not yet")
            return families()["signed"]

    assert vsa.measure("pairs", "bsc", 256, 2, codebook=Tensor(), trials=2)[0]["vocab"] == COUNT


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [3]], "rows of one length"),
        (np.ones(5), "real rows"),
        (["a.npy", "b.npy"], "real rows"),
        ([[1, 2], [np.nan, 1]], "row 1 of the codebook holds NaN"),
    ],
)
def test_bad_arrays_are_refused(rows, message):
    with pytest.raises(vsa.VsaError, match=message):
        vsa.measure("pairs", "bsc", codebook=rows)


def test_a_codebook_takes_an_array():
    s, rows = vsa.scheme("hrr", 16), np.random.default_rng(0).standard_normal((2, 16), np.float32)
    np.testing.assert_allclose(s.to_numpy(s.codebook(["a", "b"], rows)["b"]), rows[1], atol=1e-6)
