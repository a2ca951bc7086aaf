"""Small problems of many kinds, as a bias and a dense matrix, with their optima by brute force."""

import itertools

import numpy as np

from vsa_bench.harmony import HarmonicGrammar

FAMILIES = {}


def family(function):
    FAMILIES[function.__name__] = function
    return function


def upper(values):
    return np.triu(values, 1) + np.triu(values, 1).T


def shape(rng):
    """Roles and fillers, with 4,000 to 300,000 states."""
    return [(16, 2), (18, 2), (10, 3), (8, 4), (7, 6), (5, 10), (4, 20)][rng.integers(7)]


def scale(rng):
    return 10 ** rng.uniform(0.5, 14)


SAME = np.array([[1, -1], [-1, 1]])


@family
def spin_glass(rng):
    return 2, 0, np.kron(upper(rng.choice([-1.0, 1], (17, 17))), SAME)


@family
def gaussian(rng):
    roles, fillers = shape(rng)
    return fillers, rng.normal(size=roles * fillers), upper(rng.normal(size=(roles * fillers,) * 2))


@family
def all_negative(rng):
    roles, fillers = shape(rng)
    return fillers, 0, upper(-rng.exponential(size=(roles * fillers,) * 2))


@family
def symmetric(rng):
    roles, fillers = shape(rng)
    return fillers, 0, np.kron(upper(np.ones((roles, roles))), np.eye(fillers)) * rng.choice([-1, 1])


@family
def colouring(rng):
    roles, fillers = shape(rng)
    return fillers, 0, -np.kron(upper(rng.random((roles, roles)) < 0.7), np.eye(fillers))


@family
def number_partition(rng):
    numbers = rng.integers(1, 10 ** rng.integers(1, 7), rng.integers(8, 17)).astype(float)
    return 2, 0, -np.kron(upper(np.outer(numbers, numbers)), SAME)


@family
def balanced_cut(rng):
    edges = upper(rng.random((16, 16)) * (rng.random((16, 16)) < 0.4))
    return 2, 0, np.kron(edges - scale(rng) ** 0.5 * upper(np.ones((16, 16))), SAME)


@family
def bin_packing(rng):
    sizes = rng.integers(1, 100, 10).astype(float)
    return 3, 0, -np.kron(upper(np.outer(sizes, sizes)), np.eye(3))


def tour(rng, cities, penalty):
    places = rng.random((cities, 2)) * 10
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    next_stop = np.roll(np.eye(cities), 1, axis=1)
    return (
        cities,
        0,
        -np.kron(next_stop + next_stop.T, distances) - penalty * np.kron(1 - np.eye(cities), np.eye(cities)),
    )


@family
def tours(rng):
    return tour(rng, 6, 10 * scale(rng))


@family
def assignment(rng):
    flows, distances = upper(rng.integers(0, 5, (6, 6))), upper(rng.integers(1, 9, (6, 6)))
    return 6, rng.normal(size=36), -np.kron(flows, distances) - 50 * scale(rng) * np.kron(1 - np.eye(6), np.eye(6))


@family
def independent_set(rng):
    edges = upper(rng.random((18, 18)) < 0.25)
    return 2, np.kron(rng.random(18), [0, 1]), -scale(rng) * np.kron(edges, [[0, 0], [0, 1]])


@family
def knapsack(rng):
    """An exact fill, by a squared penalty whose weights also carry the values."""
    sizes, values, penalty = rng.integers(1, 30, 15).astype(float), rng.random(15), scale(rng) ** 0.5
    room = sizes[rng.random(15) < 0.5].sum()
    bias = np.kron(values + penalty * sizes * (2 * room - sizes), [0, 1])
    return 2, bias, -2 * penalty * np.kron(upper(np.outer(sizes, sizes)), [[0, 0], [0, 1]])


@family
def hard_and_soft(rng):
    roles, fillers = shape(rng)
    weights = rng.normal(size=(roles * fillers,) * 2)
    weights[rng.random(weights.shape) < 0.3 * fillers**0.5 / roles] = -scale(rng)
    return fillers, rng.normal(size=len(weights)), upper(weights)


@family
def large_rewards(rng):
    roles, fillers = shape(rng)
    weights = rng.normal(size=(roles * fillers,) * 2)
    weights[rng.random(weights.shape) < 0.1] = scale(rng) ** 0.7
    return fillers, 0, upper(weights)


@family
def every_scale(rng):
    roles, fillers = shape(rng)
    size = (roles * fillers,) * 2
    return fillers, 0, upper(rng.choice([-1, 0, 1], size) * 10 ** rng.uniform(-4, 4, size))


@family
def strict_ranking(rng):
    roles, fillers = shape(rng)
    size = (roles * fillers,) * 2
    return fillers, 0, upper(-(30.0 ** rng.integers(0, 6, size)) * (rng.random(size) < 0.5))


@family
def tied_clusters(rng):
    """Groups that must move as one, for the sake of small weights."""
    roles, fillers = shape(rng)
    groups = rng.integers(max(2, roles // 3), size=roles)
    ties = np.kron(upper(groups[:, None] == groups), 1 - np.eye(fillers))
    return fillers, 0, upper(rng.normal(size=ties.shape)) - scale(rng) * ties


@family
def deceptive(rng):
    """Every bias points away from the one state that collects all the rewards."""
    roles, fillers = shape(rng)
    hidden = np.eye(fillers)[rng.integers(fillers, size=roles)].ravel()
    return fillers, -hidden * (roles - 1) / 2 * rng.uniform(0.8, 0.99), upper(np.outer(hidden, hidden))


def grammar_of(fillers, bias, weights):
    roles = len(weights) // fillers
    names = map(str, range(fillers)), map(str, range(roles))
    return HarmonicGrammar(*names, bias + np.zeros(len(weights)), np.array(weights, float))


def every_harmony(fillers, bias, weights):
    """With one axis for each role, in extended precision."""
    roles = len(weights) // fillers
    blocks = np.reshape(weights, (roles, fillers) * 2).astype(np.longdouble)
    biases, total = np.reshape(bias + np.zeros(len(weights)), (roles, fillers)), np.zeros((), np.longdouble)
    for role in range(roles):
        total = total[..., None] + biases[role]
        for other in range(role):
            total += blocks[other, :, role].reshape(fillers, *[1] * (role - other - 1), fillers)
    return total


def solves(state, problem):
    """Whether no state is better by more than float64 can tell in this one's sum."""
    fillers, bias, weights = problem
    harmonies, chosen = every_harmony(*problem), tuple(map(int, state.values()))
    held = np.eye(fillers)[list(chosen)].ravel()
    return harmonies[chosen] >= harmonies.max() - 1e-14 * (held @ np.abs(weights) @ held + np.abs(held * bias).sum())


def drawn(count, seed):
    """That many problems from each family."""
    for (place, (name, draw)), number in itertools.product(enumerate(FAMILIES.items()), range(count)):
        yield name, draw(np.random.default_rng([seed, place, number]))
