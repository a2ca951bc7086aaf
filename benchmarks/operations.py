"""Each operation through the Python API. An operation meets its target by its ratio, or by running at the
speed of memory. Both libraries quote with their own default: torchhd always shifts. Where our superposition
ends in a threshold, theirs is followed by `normalize`."""

import math
from collections.abc import Callable, Iterator

import torch
import torchhd

import vsa_bench as vsa
from benchmarks.harness import Case
from vsa_bench.host.assembly import fitted_scheme

MODELS = {
    "bsc": "BSC",
    "map": "MAP",
    "map-b": "MAP",
    "hrr": "HRR",
    "fhrr": "FHRR",
    "vtb": "VTB",
    "mcr": "MCR",
    "cgr": "CGR",
    "bsdc-seg:superposition=block-mode": "BSBC",
}
SIZES = [(1, 10_000), (1000, 10_000)]  # vectors and dim


def random_in_torchhd(model: str, count: int, dim: int) -> torchhd.VSATensor:
    if model == "BSBC":  # it counts blocks, where we count bits
        return torchhd.random(count, math.isqrt(dim), model, block_size=math.isqrt(dim), dtype=torch.int16)
    settings = {"block_size": 16, "dtype": torch.int16} if model in ("MCR", "CGR") else {}
    return torchhd.random(count, dim, model, **settings)


def _in_torchhd(model: str, count: int, dim: int, linear: bool) -> dict[str, Callable[[], object]]:
    x, y = random_in_torchhd(model, count, dim), random_in_torchhd(model, count, dim)
    settled = torchhd.normalize if model in ("MAP", "FHRR") and not linear else lambda total: total
    return {
        "draw": lambda: random_in_torchhd(model, count, dim),
        "bind": lambda: torchhd.bind(x, y),
        "unbind": lambda: torchhd.bind(y, torchhd.inverse(x)),
        "add": lambda: settled(torchhd.bundle(x, y)),
        "superpose": lambda: settled(torchhd.multiset(x)),
        "quote": lambda: torchhd.permute(x),
        "similarity": lambda: torchhd.cosine_similarity(x[0], y),
    }


def _held_bytes(vectors: object) -> int:
    if not isinstance(vectors, vsa.Vector):
        return 0
    return sum(rows.values.nbytes for rows in (vectors.rows, vectors.totals) if rows is not None)


def operations(name: str, count: int, dim: int) -> Iterator[Case]:
    s, model = fitted_scheme(name, dim), MODELS.get(name) or MODELS.get(name.partition(":")[0])
    a, b, c = s.roles(count), s.symbols(count), s.symbols(count)
    bound = a * b
    ours = {
        "draw": (lambda: s.symbols(count), []),
        "bind": (lambda: s.bind(a, b), [a, b]),
        "unbind": (lambda: s.unbind(a, bound), [a, bound]),
        "add": (lambda: b + c, [b, c]),
        "superpose": (lambda: s.superpose(bound), [bound]),
        "quote": (lambda: s.quote(b), [b]),
        "similarity": (lambda first=c[0]: s.similarity(first, b), [b]),
    }
    theirs = _in_torchhd(model, count, s.dim, s.superposition.linear) if model else {}
    for operation, (call, inputs) in ours.items():
        try:
            read, written = sum(map(_held_bytes, inputs)), _held_bytes(call())
        except vsa.VsaError:  # the scheme lacks the operation
            continue
        yield Case(
            f"{name} {operation}, {count:,} at dim {s.dim:,}",
            call,
            model and "torchhd",
            theirs.get(operation),
            2 if (count, dim) in SIZES else None,
            bound_by=("bytes read" if written < read / 10 else "bytes copied", read + written) if count > 1 else None,
        )


def cases() -> Iterator[Case]:
    with torch.inference_mode():
        for count, dim in SIZES:
            for name in MODELS:
                yield from operations(name, count, dim)
            yield from (
                case for case in operations("hrr:quotation=spectrum-shift", count, dim) if " quote" in case.work
            )
