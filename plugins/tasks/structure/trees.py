"""How well a scheme holds trees, and computes functions on them."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from vsa_bench import structures
from vsa_bench.plugin import Result, Scheme, Task, TooLarge, Trial, VsaError, check_memory, describe_bytes, option

from .growth import growth_verdicts

_USUAL_DEPTH = 6
_TREES_IN_A_SHARE = 96  # of a treebank: enough to pay for drawing its codebook afresh


@lru_cache(maxsize=2)
def _treebank(path: str, labelled: bool, _stamp: object) -> list[structures.Tree]:
    return sorted(structures.read_treebank(path, labelled), key=lambda tree: -len(tree.shape))


class _TreeTask(Task):
    items_name = "nodes"
    noise_targets = ("trace", "codebook")
    columns = ("nodes",)
    depth: int = option(None, int, minimum=0)
    """Of generated trees: by default 6, or the nearest that their size allows."""
    children: int = 2
    encoding: str

    def __init__(self, *load: Any, **settings: Any) -> None:
        super().__init__(*load, **settings)
        self.names = self._prepare()

    def _prepare(self) -> list[str]:
        """Settle the load, and name the symbols."""
        if self.depth is None:
            possible = structures.depths_for(min(self.items, structures.MAX_NODES), self.children)
            self.depth = min(possible, key=lambda depth: abs(depth - _USUAL_DEPTH), default=0)
        check_memory(200 * self.vocab, "the names of the symbols", "lower vocab")
        return [str(number) for number in range(self.vocab)]

    def roles_needed(self) -> int:
        return self.children

    def _codec(self, scheme: Scheme) -> structures.TreeCodec:
        """A codec for asking what fits."""
        return structures.tree_codec(scheme.reseeded(0).codebook(["probe"]), self.encoding, self.children)

    def check(self, scheme: Scheme) -> None:
        structures.check_shape(self.items, self.depth, self.children)
        self._codec(scheme).check(structures.Tree.from_bindings({(0,) * self.depth: "probe"}))

    def _codecs(self, trial: Trial) -> tuple[structures.TreeCodec, structures.TreeCodec]:
        """One to write with, and one to read with, whose codebook may be damaged."""
        book = trial.scheme.codebook(self.names, trial.symbols(len(self.names)))
        writer, seen = structures.tree_codec(book, self.encoding, self.children), trial.codebook(book.vectors)
        if seen is book.vectors:
            return writer, writer
        return writer, structures.tree_codec(trial.scheme.codebook(self.names, seen), self.encoding, self.children)


def _scores(expected: list[structures.Tree], found: list[structures.Tree]) -> dict[str, float]:
    """Whole trees, and the bindings that are right out of those stored or, if more, those found."""
    pairs = list(zip(expected, found, strict=True))
    right = sum(len(one.bindings.items() & other.bindings.items()) for one, other in pairs)
    total = sum(max(len(one), len(other)) for one, other in pairs)
    return {"value": sum(one == other for one, other in pairs) / len(pairs), "nodes": right / total if total else 1.0}


class Trees(_TreeTask):
    """Encode trees of k nodes over M symbols, one to a vector, and decode them; the share recovered whole.

    With a treebank, each trial takes the next share of its trees, and the default trials take each tree once.
    """

    value_name = "share of whole trees recovered"
    default_items = 31
    default_trials = 50
    input_options = ("data",)
    children: int = option(2, minimum=1, maximum=1000)
    encoding: str = option("paths", choices=["paths", "composed", "cons", "normalized"])
    trees: int = option(8, minimum=1, maximum=10_000)
    """How many generated trees share a trial's codebook."""
    data: str = option(None, str)
    """A treebank, which sets items, vocab and children. ``depth`` and the next two pick among its trees."""
    labelled: bool = option(False)
    """Whether the first symbol in each square bracket of the treebank is its label."""
    min_nodes: int = option(1, minimum=1)
    max_nodes: int = option(None, int, minimum=1)
    tensor_mib: float = option(32.0, minimum=0)
    """A treebank's tree fits a tensor product if its vector takes at most this. The others count as lost."""

    def _prepare(self) -> list[str]:
        if self.data is None:
            return super()._prepare()
        status = os.stat(self.data) if os.path.exists(self.data) else None
        every = _treebank(self.data, self.labelled, status and (status.st_mtime_ns, status.st_size))
        self.bank = [tree for tree in every if self.depth in (None, tree.depth)]
        self.bank = [tree for tree in self.bank if self.min_nodes <= len(tree.shape) <= (self.max_nodes or math.inf)]
        if not self.bank:
            raise VsaError(f"no tree in the treebank {self.data} has that depth and number of nodes")
        names = sorted({symbol for tree in every for symbol in tree.bindings.values()}) or ["unused"]
        self.items, self.vocab = len(self.bank[0].shape), len(names)
        self.children = max(1, *(tree.width for tree in self.bank))
        # Dealt out by size, the shares are alike, and the first has the largest tree, which sets a row's bytes.
        count = math.ceil(len(self.bank) / _TREES_IN_A_SHARE)
        self.shares = [self.bank[first::count] for first in range(count)]
        self.trees = len(self.shares[0])
        vars(self)["default_trials"] = count
        return names

    def check(self, scheme: Scheme) -> None:
        if self.data is None:
            return super().check(scheme)
        codec, self.deepest = self._codec(scheme), structures.MAX_DEPTH
        self.tensor_columns: dict[str, object] = {}
        if not isinstance(codec, structures.TensorTrees):
            return codec.check(self.bank[0])
        needs = {depth: codec.bytes_for(depth) for depth in sorted({tree.depth for tree in self.bank})}
        self.deepest = max((depth for depth in needs if needs[depth] <= self.tensor_mib * 2**20), default=-1)
        left_out = [needs[tree.depth] for tree in self.bank if tree.depth > self.deepest]
        self.tensor_columns = {"trees_that_fit": len(self.bank) - len(left_out)}
        if left_out:
            sizes = " to ".join(map(describe_bytes, sorted({min(left_out), max(left_out)})))
            self.tensor_columns["too_large"] = f"{len(left_out):,} trees would need {sizes} each"
        if self.deepest < 0:
            raise TooLarge(f"{self.tensor_columns['too_large']}, and tensor_mib is {self.tensor_mib:g}")
        return None

    def run(self, trial: Trial) -> dict[str, float]:
        writer, reader = self._codecs(trial)
        if self.data is None:
            shape = (self.items, self.depth, self.children)
            trees = fitting = [structures.random_tree(*shape, self.names, trial.rng) for _ in range(self.trees)]
        else:
            trees = self.shares[trial.number % len(self.shares)]
            fitting = [tree for tree in trees if tree.depth <= self.deepest]
        if isinstance(writer, structures.TensorTrees):  # one at a time, since a batch takes the size of its deepest
            found = [reader.decode(trial.stored(writer.encode(tree))) for tree in fitting]
            if trial.sizes is not None and self.data is not None:  # a row's bytes are those of the deepest that fits
                trial.stored(writer.encode(structures.Tree.from_bindings({(0,) * self.deepest: self.names[0]})))
        else:
            found = reader.decode(trial.stored(writer.encode(trees)))
        lost = [] if self.data is None else [tree for tree in trees if tree.depth > self.deepest]
        return _scores(fitting + lost, found + [structures.Tree()] * len(lost))

    def probes(self, measure: str) -> int:
        if measure == "value":
            return self.trees
        return self.trees * self.items if self.data is None else max(1, sum(map(len, self.shares[0])))

    def extras(self, row: Result) -> Result:
        return {"depth": self.depth} if self.data is None else {"treebank_trees": len(self.bank), **self.tensor_columns}

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        return growth_verdicts(rows)


class Transform(_TreeTask):
    """Compute a PC function on the vector of a binary tree of k nodes; the share of outputs that are wholly right."""

    value_name = "share of outputs wholly right"
    default_items = 15
    default_vocab = 20
    encoding: str = option("composed", choices=["composed", "cons", "normalized"])
    function: str = option(None, str)
    """An expression in s. By default each trial draws one, which joins ``parts`` subtrees from up to ``reach`` deep."""
    parts: int = option(3, minimum=1, maximum=64)
    reach: int = option(3, minimum=1, maximum=32)
    rename: bool = option(False)
    """Also replace every symbol by the next."""

    def _prepare(self) -> list[str]:
        self.given = None if self.function is None else structures.read_function(self.function)
        names = super()._prepare()
        self.renaming = dict(zip(names, names[1:] + names[:1], strict=True)) if self.rename else None
        return list(dict.fromkeys(names + (self.given.new_symbols() if self.given else [])))

    def run(self, trial: Trial) -> dict[str, float]:
        writer, reader = self._codecs(trial)
        tree = structures.random_tree(self.items, self.depth, 2, self.names, trial.rng)
        function = self.given or structures.random_function(tree, self.parts, self.reach, trial.rng)
        if self.renaming:
            function = structures.map_symbols(function, self.renaming, keep_others=True)
        output = reader.apply(function, trial.stored(writer.encode(tree)))
        return _scores([function(tree)], [reader.decode(output)])

    def probes(self, measure: str) -> int | None:
        return 1 if measure == "value" else None

    def extras(self, row: Result) -> Result:
        return {"depth": self.depth}
