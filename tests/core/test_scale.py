"""Large batches: the answers of small ones, in memory that is in proportion to the job."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench import kernels
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.reach import refuse_if_hopeless
from vsa_bench.experiments.trials import Sample
from vsa_bench.host.registry import registry


def peak_bytes(work):
    work()  # compiling takes memory too
    tracemalloc.start()
    try:
        with kernels.threads.limit(1):
            work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["bsc", "map", "hrr", "mcr", "bsdc-s"])
@pytest.mark.parametrize("top", [None, 3])
def test_cleanup_never_holds_every_similarity(name, top):
    s = vsa.scheme(name, 64)
    words = s.symbols(30_000)
    queries = words[:2000] + words[2000:4000]
    assert peak_bytes(lambda: s.cleanup(queries, words, top)) < 4 * 2000 * 30_000 / 8


@pytest.mark.parametrize("name", ["bsc:quotation=permutation", "bsdc-s"])
def test_packed_batches_are_never_unpacked_whole(name, monkeypatch):
    s = vsa.scheme(name, 4096)
    words = s.symbols(10_000)
    mixed = s.stack([words[:9_999], s.normalize(words[0] + words[1])])  # in a sparse code, of unequal weights
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", str(10_000 * 4096 * 0.9 / 2**30))
    assert s.unquote(s.quote(words)) == words != mixed
    assert s.quote(words, np.arange(10_000))[-1] == s.quote(words[-1], 9_999)
    assert s.cleanup(words[9_998], mixed).index == 9_998
    assert np.allclose(s.similarity(words[7], words, paired=True), s.similarity(words[7], words), atol=1e-5)


@pytest.mark.parametrize("name", ["hrr", "fhrr", "hlb", "map-c", "cgr"])
def test_a_large_batch_gives_the_rows_of_small_ones(name):
    s = vsa.scheme(name, 1001)
    a, b = s.symbols(701), s.symbols(701)
    for operation in (s.bind, s.unbind, s.add, lambda x, y: s.quote(x) * y):
        for left, pick in ((a, lambda rows: a[rows]), (a[3], lambda _: a[3])):
            whole = s.to_numpy(operation(left, b))
            for rows in (slice(0, 5), slice(348, 353), slice(-5, None)):
                assert np.allclose(whole[rows], s.to_numpy(operation(pick(rows), b[rows])), atol=1e-6)


def test_a_sum_that_widens_its_terms_is_refused_before_it_is_made(monkeypatch):
    words = vsa.scheme("map", 4096).symbols(1000)
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", "0.002")
    with pytest.raises(vsa.VsaError, match="limit"):
        words + words


SCHEMES = registry().names("scheme")
CAPACITY_TASKS = ["bundle", "membership", "pairs", "sequence", "chain", "factor"]


def allow_only_small_trials(monkeypatch):
    start = Sample.__init__

    def checked(self, cell, purpose):
        task, scheme = cell.prepare()
        assert task.items <= 512 and scheme.dim < 4096, "a large trial ran"
        start(self, cell, purpose)

    monkeypatch.setattr(Sample, "__init__", checked)


@pytest.mark.parametrize("task", CAPACITY_TASKS)
def test_a_vast_trial_is_refused_on_every_scheme_before_it_starts(task):
    for name in SCHEMES:
        with pytest.raises(vsa.TooLarge, match="one trial would need"):
            Cell(task, name, 7744**2, items=30 if task == "factor" else 300, vocab=3000).prepare()


@pytest.mark.parametrize(
    "words",
    [
        "size pairs --scheme map --items 50000 --target 0.99",
        "size pairs --scheme hrr,mcr,map-c,map:cleanup=amp --items 50000",
        "size sequence --scheme tpr --items 50000",
        "size pairs --dim 60000000",
        "size bundle --scheme hrr,tpr --items 50000 --vocab 100000",
    ],
)
def test_a_search_that_must_pass_the_memory_limit_does_not_start(cli, words, monkeypatch):
    allow_only_small_trials(monkeypatch)
    assert "VSA_BENCH_MAX_GIB" in cli.error(*words.split())


def test_a_slow_search_far_past_max_dim_does_not_start(monkeypatch):
    allow_only_small_trials(monkeypatch)
    (row,) = vsa.size("pairs", "bsc", items=50_000)
    assert row["status"] == "not reached" and "near dim 2,600,000" in row["reason"]


@pytest.mark.parametrize(
    ("task", "name", "vocab"),
    [("pairs", "bsdc-s", 1000), ("bundle", "bsc", 100_000), ("membership", "bsdc-seg", 100_000)],
)
def test_nor_does_one_without_theory(monkeypatch, task, name, vocab):
    allow_only_small_trials(monkeypatch)
    (row,) = vsa.size(task, name, items=50_000, vocab=vocab)
    assert row["status"] == "not reached" and "even 64 items" in row["reason"]


def test_a_search_that_can_just_succeed_is_not_refused():
    """Each would end at about nine tenths of max_dim."""
    refuse_if_hopeless(Cell("bundle", "bsc", items=6000, vocab=12_000), 0.9, 70_000)
    refuse_if_hopeless(Cell("pairs", "tpr", items=5000), 0.99, 16_500)


def test_no_one_array_need_be_too_large_for_a_refusal(cli):
    """The tensor product's codebook takes 2.4 GB, and is copied to be searched."""
    assert "tpr: one trial would need" in cli.error(*"measure pairs --dim 60000000 --items 100".split())


TRIALS = [(task, name, {}) for task in CAPACITY_TASKS[:4] for name in ("bsc", "map", "hrr", "tpr", "fhrr", "mcr")]
TRIALS += [("chain", name, {}) for name in ("map", "hrr")] + [("pairs", "map:cleanup=amp", {})]
TRIALS += [("pairs", "hrr", {"noise": "quantize:1@codebook+stuck:0.1@codebook"})]
TRIALS += [("pairs", name, {}) for name in ("vtb", "mbat", "hlb", "bsdc-s")]
TRIALS += [
    ("pairs", name, harder)
    for name in ("bsc", "hrr")
    for harder in ({"noise": "flip:0.1@codebook"}, {"noise": "erase:0.1@cue"}, {"correlation": 0.2})
]


@pytest.mark.parametrize(("task", "name", "harder"), TRIALS, ids=str)
def test_the_estimate_of_a_trial_is_near_its_true_peak(task, name, harder, monkeypatch):
    """It runs under a limit of three times the peak, and is refused under half of it."""
    for items, vocab in ((100, 1000), (400, 410)):
        monkeypatch.delenv("VSA_BENCH_MAX_GIB", raising=False)
        cell = Cell(task, name, 1024, items, vocab, **harder)
        if "amp" not in name:  # large enough that vectors are most of the memory
            held = cell.prepare()[1].space.symbol_bytes if not harder else 4096
            cell = replace(cell, dim=min(400_000, int(1024 * 16_384 / held)))
        peak = peak_bytes(lambda cell=cell: Sample(cell))
        monkeypatch.setenv("VSA_BENCH_MAX_GIB", str(3 * peak / 2**30))
        cell.prepare()
        monkeypatch.setenv("VSA_BENCH_MAX_GIB", str(peak / 2 / 2**30))
        with pytest.raises(vsa.TooLarge):
            cell.prepare()
