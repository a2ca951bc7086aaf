"""Optimisation problems as Harmonic Grammars: readers for the public files, and fresh instances of their families."""

import itertools
from pathlib import Path

import numpy as np
import scipy

from vsa_bench.harmony import HarmonicGrammar

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "optimisation"


def _grammar(sizes: np.ndarray, bias: np.ndarray | None, weights: object) -> HarmonicGrammar:
    fillers = np.concatenate([np.arange(size) for size in sizes])
    names = map(str, range(max(sizes))), map(str, range(len(sizes)))
    return HarmonicGrammar.from_arrays(*names, fillers, np.arange(len(sizes)).repeat(sizes), bias, weights)


def _graph(nodes: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> scipy.sparse.csr_array:
    upper = scipy.sparse.csr_array((weights.astype(float), (first, second)), (nodes, nodes))
    return upper + upper.T


def read_gset(name: str) -> scipy.sparse.csr_array:
    """The weighted adjacency matrix of a Gset graph."""
    head, *lines = (DATA / f"{name}.txt").read_text().splitlines()
    first, second, weights = np.loadtxt(lines, int).T
    return _graph(int(head.split()[0]), first - 1, second - 1, weights)


def read_dimacs(name: str) -> scipy.sparse.csr_array:
    """The adjacency matrix of a DIMACS graph. Some files list each edge twice."""
    lines = (DATA / f"{name}.col").read_text().splitlines()
    first, second = np.array([line.split()[1:] for line in lines if line.startswith("e")], int).T
    return _graph(max(first.max(), second.max()), first - 1, second - 1, np.ones(len(first))).sign()


def read_sudokus() -> list[str]:
    return (DATA / "sudoku-top95.txt").read_text().split()


def read_wcsp(name: str) -> HarmonicGrammar:
    """A weighted constraint problem of toulbar2's, with Harmony minus its cost."""
    words = iter((DATA / f"{name}.wcsp").read_text().split()[1:])

    def take(count: int) -> np.ndarray:
        return np.array(list(itertools.islice(words, count)), int)

    variables, _, functions, _ = take(4)
    sizes = take(variables)
    starts, weights = np.cumsum([0, *sizes]), np.zeros((sizes.sum(),) * 2)
    for _ in range(functions):
        _, first, second, default, listed = take(5)
        costs, rows = np.full((sizes[first], sizes[second]), default), take(3 * listed).reshape(-1, 3)
        costs[rows[:, 0], rows[:, 1]] = rows[:, 2]
        weights[starts[first] : starts[first + 1], starts[second] : starts[second + 1]] -= costs
    return _grammar(sizes, None, weights + weights.T)


def max_cut(graph: scipy.sparse.csr_array) -> HarmonicGrammar:
    """Harmony is the weight of the cut."""
    return _grammar(np.full(graph.shape[0], 2), None, scipy.sparse.kron(graph, [[0, 1], [1, 0]]))


def colouring(graph: scipy.sparse.csr_array, colours: int) -> HarmonicGrammar:
    """Harmony is minus the number of edges whose ends share a colour."""
    return _grammar(np.full(graph.shape[0], colours), None, -scipy.sparse.kron(graph, scipy.sparse.eye_array(colours)))


def sudoku_graph() -> scipy.sparse.csr_array:
    row, column = np.divmod(np.arange(81), 9)
    share = [unit[:, None] == unit for unit in (row, column, row // 3 * 3 + column // 3)]
    return scipy.sparse.csr_array((np.any(share, axis=0) & ~np.eye(81, dtype=bool)).astype(float))


def sudoku(puzzle: str) -> HarmonicGrammar:
    """A colouring of the cells, with the clues clamped."""
    clues = {str(cell): str(int(digit) - 1) for cell, digit in enumerate(puzzle) if digit in "123456789"}
    return colouring(sudoku_graph(), 9).clamped(clues)


def random_graph(nodes: int, edges: int, rng: np.random.Generator, signed: bool = False) -> scipy.sparse.csr_array:
    first, second = rng.choice(np.transpose(np.triu_indices(nodes, 1)), edges, replace=False).T
    return _graph(nodes, first, second, rng.choice([-1, 1], edges) if signed else np.ones(edges))


def spin_glass_torus(height: int, width: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """A grid that wraps around, with weights of -1 and 1, as in G11."""
    nodes = np.arange(height * width).reshape(height, width)
    neighbours = np.concatenate([np.roll(nodes, 1, axis).ravel() for axis in (0, 1)])
    return _graph(nodes.size, np.tile(nodes.ravel(), 2), neighbours, rng.choice([-1, 1], 2 * nodes.size))


def colourable_graph(nodes: int, edges: int, colours: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """Random edges between the classes of a hidden colouring."""
    pairs = np.transpose(np.triu_indices(nodes, 1))
    first, second = rng.choice(pairs[(pairs[:, 0] - pairs[:, 1]) % colours != 0], edges, replace=False).T
    return _graph(nodes, first, second, np.ones(edges))
