"""Random trees and tree functions, for measuring."""

from collections.abc import Sequence
from functools import reduce

from vsa_bench.algebra.stream import Stream
from vsa_bench.checks import whole_number
from vsa_bench.errors import Unsupported
from vsa_bench.structures.functions import INPUT, TreeFunction, cons, ex0, ex1
from vsa_bench.structures.trees import MAX_DEPTH, MAX_NODES, Path, Tree


def depths_for(nodes: int, children: int) -> range:
    """The depths that a tree of that many ``nodes`` can have, with up to ``children`` under each.

    >>> depths_for(7, 2)
    range(2, 7)
    """
    shallowest, room = 0, 1
    while room < nodes:
        shallowest, room = shallowest + 1, room * children + 1
    return range(shallowest, min(nodes - 1, MAX_DEPTH) + 1)


def check_shape(nodes: int, depth: int, children: int) -> None:
    """Raise `Unsupported` unless a tree of that many ``nodes``, with up to ``children`` each, can have this ``depth``.

    >>> check_shape(7, 1, 2)
    Traceback (most recent call last):
    vsa_bench.errors.Unsupported: a tree of 7 nodes with up to 2 children to a node is 2 to 6 deep, not 1
    """
    possible = depths_for(whole_number(nodes, "nodes", 1, MAX_NODES), whole_number(children, "children", 1))
    if depth not in possible:
        span = f"is {possible[0]} to {possible[-1]} deep" if possible else f"is over {MAX_DEPTH} deep"
        raise Unsupported(f"a tree of {nodes:,} nodes with up to {children} children to a node {span}, not {depth}")


def random_tree(nodes: int, depth: int, children: int, symbols: Sequence[str], rng: Stream) -> Tree:
    """A random `Tree` with a symbol at every node.

    It grows from one path of full depth, by adding children to nodes picked at random among those with room.

    Args:
        nodes, depth: Its exact size and depth.
        children: The most under a node.
        symbols: The names to draw from, with replacement.
        rng: Fixes the draws.

    >>> tree = random_tree(9, 4, 2, ["a", "b"], Stream(0))
    >>> len(tree), tree.depth
    (9, 4)
    """
    check_shape(nodes, depth, children)
    below: list[list[int]] = [[node + 1] for node in range(depth)] + [[]]
    depths, roomy = list(range(depth + 1)), list(range(depth)) * (children > 1)
    draws = rng.uniform(2 * nodes).tolist()
    for node in range(depth + 1, nodes):
        pick = int(draws[node] * len(roomy))
        siblings = below[parent := roomy[pick]]
        siblings.insert(int(draws[nodes + node] * (len(siblings) + 1)), node)
        below.append([])
        depths.append(depths[parent] + 1)
        if len(siblings) == children:
            roomy[pick] = roomy[-1]
            roomy.pop()
        if depths[node] < depth:
            roomy.append(node)
    paths: list[Path] = [()] * nodes
    for node, own in enumerate(below):
        for place, child in enumerate(own):
            paths[child] = (*paths[node], place)
    return Tree.unchecked(dict(zip(paths, map(symbols.__getitem__, rng.integers(len(symbols), nodes)), strict=True)))


def random_function(tree: Tree, parts: int, reach: int, rng: Stream) -> TreeFunction:
    """A random `TreeFunction` that joins some subtrees.

    Args:
        tree: A binary tree that has them. One lies on a deepest path, so the output depends on its full depth.
        parts: How many are joined.
        reach: How far below the root each may start.
        rng: Fixes the draws.

    >>> str(random_function(Tree.from_string("abcd"), 3, 2, Stream(0))).count("cons")
    2
    """
    deepest = max(tree.bindings, key=len)
    near = [path for path in tree.shape if 0 < len(path) <= reach] or [()]
    sources = [deepest[: 1 + int(rng.integers(reach, 1)[0])], *(near[i] for i in rng.integers(len(near), parts - 1))]
    joined = [reduce(lambda inner, child: (ex0, ex1)[child](inner), sources[i], INPUT) for i in rng.permutation(parts)]
    while len(joined) > 1:
        at = int(rng.integers(len(joined) - 1, 1)[0])
        joined[at : at + 2] = [cons(*joined[at : at + 2])]
    return joined[0]
