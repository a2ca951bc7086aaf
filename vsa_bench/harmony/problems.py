"""Random grammars, and their true optima by a symbolic method. These check the engine, which never calls them."""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.checks import checked_seed, expected, one_of, whole_number
from vsa_bench.errors import check_memory
from vsa_bench.harmony.bindings import check_count
from vsa_bench.harmony.grammar import HarmonicGrammar

GRAPHS = ("chain", "ring", "tree", "dense")
_WAY_OUT = "use fewer roles or fillers"


def random_grammar(graph: str, fillers: int, roles: int, seed: int | np.random.Generator = 0) -> HarmonicGrammar:
    """Weights drawn from -1, 0, 0 and 1 between the fillers of neighbouring roles, and biases from N(0, 0.25).

    Args:
        graph: Which roles are neighbours: ``chain``, ``ring``, ``tree`` or ``dense``.
        fillers, roles: How many.
        seed: Fixes the draws.

    >>> len(random_grammar("chain", 4, 3))
    12
    """
    one_of(graph, "graph", GRAPHS)
    fillers, roles = whole_number(fillers, "fillers", 1), whole_number(roles, "roles", 1)
    check_count(fillers * roles)
    links = roles * (roles - 1) // 2 if graph == "dense" else roles
    check_memory(100 * links * (fillers**2 + 1), "a random grammar of this size", _WAY_OUT)
    rng = seed if isinstance(seed, np.random.Generator) else np.random.default_rng(checked_seed(seed))
    if graph == "dense":
        edges = list(itertools.combinations(range(roles), 2))
    else:
        edges = [(int(rng.integers(role)) if graph == "tree" else role - 1, role) for role in range(1, roles)]
        edges += [(0, roles - 1)] * (graph == "ring" and roles > 2)
    first, second = np.array(edges, np.int64).reshape(-1, 2).T * fillers
    blocks = rng.choice([-1.0, 0.0, 0.0, 1.0], (len(edges), fillers, fillers))
    edge, row, column = np.nonzero(blocks)
    size = fillers * roles
    upper = scipy.sparse.csr_array(
        (blocks[edge, row, column], (first[edge] + row, second[edge] + column)), (size, size)
    )
    names = [f"f{number}" for number in range(fillers)], [f"r{number}" for number in range(roles)]
    return HarmonicGrammar(*names, rng.normal(0, 0.5, size), upper + upper.T)


def optimum(grammar: HarmonicGrammar) -> float:
    """The highest Harmony of any state of the ``grammar``, by eliminating one role at a time.

    >>> optimum(HarmonicGrammar(["a", "b"], ["x", "y"], {"a/x": 1}, [("a/x", "b/y", 2)]))
    3.0
    """
    expected(grammar, HarmonicGrammar, "a HarmonicGrammar")
    # A role with one filler would only widen the tables, so it is clamped too.
    whole = grammar.clamped(grammar.state_of(grammar.starts[:-1][np.diff(grammar.starts) == 1]))
    free, kept = whole.free()
    sizes, spans = np.diff(free.starts).tolist(), [slice(*ends) for ends in itertools.pairwise(free.starts.tolist())]
    pairs = free.weights.tocoo()
    links = scipy.sparse.csr_array(
        (np.ones(pairs.nnz, bool), (free.role_index[pairs.row], free.role_index[pairs.col])), (len(sizes),) * 2
    )
    linked = [set(row.tolist()) - {role} for role, row in enumerate(np.split(links.indices, links.indptr[1:-1]))]
    order = []
    for role, others in _fewest_neighbours_first(linked):
        check_memory(16 * math.prod(sizes[axis] for axis in (role, *others)), "finding the true optimum", _WAY_OUT)
        order.append((role, others))
    turn = {role: place for place, (role, _) in enumerate(order)}

    bias, best = free.bias + free.input + free.weights.diagonal() / 2, 0.0
    # For each role, the tables in which it is the first to go, with their axes.
    waiting: dict[int, list[tuple[list[int], np.ndarray]]] = defaultdict(list)
    for role, others in order:
        axes = [role, *sorted(others, key=turn.__getitem__)]
        tables = [([role], bias[spans[role]]), *waiting.pop(role, [])]
        tables += [
            ([role, other], free.weights[spans[role], spans[other]].toarray()) for other in linked[role] & others
        ]
        total = np.zeros([sizes[axis] for axis in axes])
        for own, table in tables:
            total += table.reshape([sizes[axis] if axis in own else 1 for axis in axes])
        if others:
            waiting[axes[1]].append((axes[1:], total.max(axis=0)))
        else:
            best += total.max()
    return float(best + whole.clamped_harmony(kept))


def _fewest_neighbours_first(linked: list[set[int]]) -> Iterator[tuple[int, set[int]]]:
    """Each role, with the neighbours that it has when its turn comes. Its going makes them neighbours."""
    neighbours = dict(enumerate(map(set, linked)))
    queue = sorted((len(others), role) for role, others in neighbours.items())
    while queue:
        count, role = heapq.heappop(queue)
        if role in neighbours and count == len(neighbours[role]):
            yield role, (others := neighbours.pop(role))
            for other in others:
                neighbours[other] |= others
                neighbours[other] -= {other, role}
                heapq.heappush(queue, (len(neighbours[other]), other))
