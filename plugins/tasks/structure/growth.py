"""Gayler's claim that fixed-size schemes escape the exponential growth of tensor products, judged from rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vsa_bench import structures
from vsa_bench.plugin import Result, example_scheme

_EXPONENTIAL = 1.5  # bytes for each further level; a tensor product of binary trees doubles


def _verdict(rows: list[Result]) -> tuple[bool, str]:
    """Whether one scheme's bytes stay clear of exponential growth, and the evidence."""
    sized = [row for row in rows if row["status"] == "ok"]
    missed = [row["depth"] for row in rows if row["status"] != "ok"]
    evidence, factor = [], 1.0
    if len(sized) > 1:
        first, last = sized[0], sized[-1]
        factor = (last["bytes"] / first["bytes"]) ** (1 / (last["depth"] - first["depth"]))
        evidence.append(f"{factor:.2f} times the bytes for each level from {first['depth']} to {last['depth']}")
    if missed:
        evidence.append(f"no size in range suffices at depth {missed[0]}")
    return factor < _EXPONENTIAL and not missed, f"{rows[0]['scheme']} ({'; '.join(evidence)})"


def growth_verdicts(rows: Sequence[Result]) -> list[str]:
    """A sentence for each encoding and load among rows that give the bytes for a target at several depths."""
    curves: dict[tuple[Any, ...], dict[str, dict[int, Result]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row.get("target") and row.get("depth") is not None and row["items"] and "data" not in row:
            others = map(row.get, ("vocab", "noise", "target", "children", "correlation", "codebook"))
            load = row.get("encoding", "paths"), row["items"], *others
            if row["status"] in ("ok", "not reached"):
                curves[load][row["scheme"]][row["depth"]] = row
    sentences = []
    for (encoding, nodes, *_), schemes in curves.items():
        sides: dict[str, list[str]] = {"For the claim": [], "Against it": [], "The tensor product": []}
        for name, by_depth in schemes.items():
            if len(by_depth) > 1 and by_depth[min(by_depth)]["status"] == "ok":  # or else depth is not the cause
                escapes, evidence = _verdict([by_depth[depth] for depth in sorted(by_depth)])
                tensor = structures.grows(example_scheme(name))
                sides["The tensor product" if tensor else "For the claim" if escapes else "Against it"].append(evidence)
        if any(sides.values()):
            said = " ".join(f"{side}: {', '.join(each)}." for side, each in sides.items() if each)
            sentences.append(f"Do fixed sizes escape exponential growth, for {nodes} nodes as {encoding!r}? {said}")
    return sentences
