"""Choosing how a scheme holds trees, and running a PC function on one from end to end."""

from typing import Any, NamedTuple

from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import one_of
from vsa_bench.errors import MAX_DIM, TooLarge, Unsupported
from vsa_bench.host import assembly
from vsa_bench.structures.brackets import as_tree
from vsa_bench.structures.codec import TreeCodec, grows, named
from vsa_bench.structures.expressions import as_function
from vsa_bench.structures.functions import TreeFunction
from vsa_bench.structures.marked_trees import PathTrees
from vsa_bench.structures.nested_trees import ComposedTrees, NestedTrees, NormalizedTrees
from vsa_bench.structures.tensor_trees import TensorTrees
from vsa_bench.structures.trees import Tree

ENCODINGS = {"paths": PathTrees, "composed": ComposedTrees, "cons": NestedTrees, "normalized": NormalizedTrees}
DEFAULT_CHILDREN = 16

_REHEARSALS = 3
_MOST_COMPONENTS = 1 << 27  # over all of a tree's nodes; it bounds the time that a hopeless search takes


def tree_codec(codebook: Codebook, encoding: str = "paths", children: int | None = None) -> TreeCodec:
    """A `TreeCodec`. The same three arguments decode what it encodes.

    Args:
        codebook: Holds every symbol of the trees.
        encoding: ``paths``, ``composed``, ``cons`` or ``normalized``. Whichever it is, a tensor product holds trees
            in one way, which is at once canonical and recursive.
        children: The most under a node: by default 16, or a tensor product's role_dim.

    >>> import vsa_bench as vsa
    >>> book = vsa.scheme("bsc", 2048).codebook(["S", "a", "b"])
    >>> tree_codec(book).decode(tree_codec(book).encode("(S a b)"))
    read_tree('[_S a b]')
    """
    one_of(encoding, "encoding", ENCODINGS)
    if grows(named(codebook).scheme):
        return TensorTrees(codebook, children)
    return ENCODINGS[encoding](codebook, DEFAULT_CHILDREN if children is None else children)


class Transformed(NamedTuple):
    """What `transform` gives.

    >>> transform("ex0(s)", "[a b]", "map", dim=2048)
    Transformed(tree=read_tree('a'), dim=2048, correct=True)
    """

    tree: Tree
    """What was decoded from the output vector."""
    dim: int
    correct: bool
    """Whether symbolic evaluation gives the same tree."""


def transform(
    function: TreeFunction | str,
    tree: Any,
    scheme: str = "tpr",
    dim: int | None = None,
    seed: int = 0,
    encoding: str = "composed",
) -> Transformed:
    """Encode a tree, compute a PC function on the vector, and decode the output.

    Args:
        function: A `TreeFunction` or its text.
        tree: A `Tree`, its text or an ``nltk.Tree``.
        scheme: A scheme string.
        dim: Without it, the size doubles until this seed and three others all give the right tree.
        seed: Fixes every draw.
        encoding: As in `tree_codec`, but not ``paths``.

    Returns:
        A `Transformed`, with the decoded ``tree``, the ``dim`` used, and whether it is ``correct``.

    >>> transform("cons(ex1(s), ex0(s))", "[a [b c]]").tree
    read_tree('[[b c] a]')
    """
    function, tree = as_function(function), as_tree(tree)
    expected, children = function(tree), max(2, tree.width)
    names = sorted({*tree.symbols, *function.new_symbols()}) or ["unused"]

    def run(size: int, key: int) -> Transformed:
        made = assembly.fitted_scheme(scheme, size, key, roles=children)
        codec = tree_codec(made.codebook(names), encoding, children)
        found = codec.decode(codec.apply(function, codec.encode(tree)))
        return Transformed(found, made.dim, found == expected)

    if dim is not None:
        return run(dim, seed)
    probe, nodes = assembly.fitted_scheme(scheme, max(assembly.DEFAULT_DIM, children), seed, children), len(tree.shape)
    most = min(MAX_DIM, _MOST_COMPONENTS >> max(31, nodes + len(expected.shape) - 1).bit_length())
    if grows(probe):  # exact, once fillers have room to differ or, for a matrix to map them, to be independent
        independent = any(term.symbols.pairs or not term.symbols.keeps_others for term in function.terms)
        size = TensorTrees(probe.codebook(["probe"])).role_dim * max(8, 2 * len(names) * independent)
        most = max(most, size)
    else:
        size = 1 << max(8, (16 * nodes).bit_length())
    while size <= most:
        try:
            result = run(size, seed)
            if result.correct and all(run(size, derive(seed, again)).correct for again in range(_REHEARSALS)):
                return result
        except TooLarge:
            raise
        except Unsupported:
            if not grows(probe) or size > 4 * len(names) * children:  # orthonormal fillers need room
                raise
        size *= 2
    raise Unsupported(
        f"{scheme} does not compute this reliably at any dim up to {most:,}, the most that is tried for a tree of "
        "this size; give a larger dim yourself, or try another scheme"
    )
