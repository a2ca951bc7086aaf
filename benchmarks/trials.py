"""A whole `pairs` trial: draw the vectors, bind, superpose, unbind and clean up, among 1,000 symbols."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
import torchhd

import vsa_bench as vsa
from benchmarks.harness import Case
from benchmarks.operations import random_in_torchhd

VOCAB = 1000
SIZES = ((1024, 20, 200), (10_000, 200, 16))  # dim, items, and the trials in one call of ours
# Our scheme, torchhd's model and the ratio that we aim for.
PEERS = (
    ("bsc", "BSC", 300),
    ("map", "MAP", 100),
    ("hrr", "HRR", 15),
    ("map-b", "MAP", 3),
    ("fhrr", "FHRR", 3),
    ("vtb", "VTB", 3),
    ("mcr", "MCR", 3),
    ("cgr", "CGR", 3),
    ("bsdc-seg", "BSBC", 3),
    ("bsdc-seg:superposition=block-mode", "BSBC", 3),
)
# torchhd compares modular vectors through an array of queries x symbols x dim, which at the larger size
# would take gigabytes and many seconds. It is let off with a few queries, and ours still answers them all.
MOST_MODULAR_COMPONENTS = 25_000_000


def _modular_queries(dim: int, items: int) -> int:
    return min(items, MOST_MODULAR_COMPONENTS // (VOCAB * dim))


def torchhd_trial(scheme: str, model: str, dim: int, items: int) -> float:
    queries = _modular_queries(dim, items) if model in ("MCR", "CGR") else items
    words, roles = (random_in_torchhd(model, count, dim) for count in (VOCAB, items))
    picks = torch.randint(VOCAB, (items,))
    trace = torchhd.multiset(words[picks].bind(roles))
    if scheme == "map-b":
        trace = trace.normalize()
    unbound = (trace.expand(items, dim) if model == "VTB" else trace).bind(roles.inverse())  # VTB cannot broadcast
    found = torchhd.cosine_similarity(unbound[:queries], words).argmax(dim=1)
    return float((found == picks[:queries]).sum()) / queries


def numpy_tpr_trial(rng: np.random.Generator, dim: int, items: int) -> float:
    words = rng.standard_normal((VOCAB, dim // items), np.float32)
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    roles = np.linalg.qr(rng.standard_normal((items, items), np.float32))[0]
    picks = rng.integers(VOCAB, size=items)
    trace = roles.T @ words[picks]
    return float(np.mean((roles @ trace @ words.T).argmax(axis=1) == picks))


def _ours(scheme: str, dim: int, items: int, trials: int) -> Callable[[], object]:
    seeds = itertools.count()
    return lambda: vsa.measure("pairs", scheme, dim, items, VOCAB, trials=trials, seed=next(seeds))


def cases() -> Iterator[Case]:
    for dim, items, trials in SIZES:
        size = f"dim {dim:,}, {items} pairs"
        for scheme, model, target in PEERS:
            peer = f"torchhd {model}"
            if model in ("MCR", "CGR") and _modular_queries(dim, items) < items:
                peer += f", {_modular_queries(dim, items)} of the queries"
            theirs = partial(torchhd_trial, scheme, model, dim, items)
            yield Case(f"{scheme}, {size}", _ours(scheme, dim, items, trials), peer, theirs, target, our_units=trials)
        theirs = partial(numpy_tpr_trial, np.random.default_rng(0), dim, items)
        yield Case(f"tpr, {size}", _ours("tpr", dim, items, trials), "NumPy", theirs, 3, our_units=trials)
