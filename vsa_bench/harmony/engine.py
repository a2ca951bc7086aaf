"""`anneal`: many runs of lambda-diffusion, and the states that they settle on."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.errors import VsaError, check_memory, checked_seed, expected, whole_number
from vsa_bench.files import FilePath
from vsa_bench.harmony import schedules
from vsa_bench.harmony.checks import real_array
from vsa_bench.harmony.dynamics import find_dynamics
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.harmony.landscape import Landscape
from vsa_bench.harmony.media import medium_for
from vsa_bench.harmony.outcomes import Annealed, Outcome
from vsa_bench.harmony.realization import Realization, realize
from vsa_bench.harmony.simulation import TRACE_POINTS, Progress, Simulation

SETTLED_WITHIN = 0.1
"""A run has settled if every activation is this near to its value in one discrete state."""
MAX_RUNS = 10**8
MAX_STEPS = 10**9


def settled_states(landscape: Landscape, activations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are near a discrete state, and the numbers of those states' bindings."""
    present = activations > 0.5
    near = (np.abs(activations - present) < SETTLED_WITHIN) & (landscape.by_role(np.add, present.astype(np.int32)) == 1)
    rows = np.flatnonzero(near.all(axis=1))
    return rows, np.nonzero(present[rows])[1].reshape(len(rows), len(landscape.sizes))


def anneal(
    grammar: HarmonicGrammar | Realization | FilePath,
    scheme: str | Scheme = "hrr",
    dim: int | None = None,
    *,
    runs: int | None = None,
    steps: int | None = None,
    dynamics: str = "mean-field",
    readout: str | None = None,
    threshold: bool = False,
    lam: schedules.Schedule | None = None,
    temperature: schedules.Schedule | None = None,
    start: Any = None,
    seed: int = 0,
    trace: bool = False,
    progress: Progress | None = None,
) -> Annealed:
    """Look for a grammar's best state by lambda-diffusion on a scheme's vectors.

    Whatever is left as None is set from the problem. ``dynamics`` may carry options, as in
    ``lotka-volterra:bowl=6``. With ``threshold``, the read-out sees the state through the scheme's own threshold.
    ``start`` is a first state of the neurons. ``trace`` records a run that reached the best state.
    A `Realization` brings its own scheme, dim and read-out.
    """
    kind, settings = find_dynamics(dynamics)
    steps = None if steps is None else whole_number(steps, "steps", 1, MAX_STEPS)
    runs = None if runs is None else whole_number(runs, "runs", 1, MAX_RUNS)
    seed = checked_seed(seed)
    if isinstance(grammar, str | os.PathLike):
        grammar = HarmonicGrammar.load(grammar)
    if not isinstance(grammar, HarmonicGrammar | Realization):
        raise VsaError(f"expected a HarmonicGrammar or the path of a problem file, not {type(grammar).__name__}")
    whole = grammar.grammar if isinstance(grammar, Realization) else grammar
    free, kept = whole.free()
    if trace:
        check_memory(16 * TRACE_POINTS * len(free), f"a trace of {len(free):,} bindings", "leave it out")
    if not isinstance(grammar, Realization):
        network = realize(free, scheme, dim, readout="cleanup" if threshold and readout is None else readout, seed=seed)
    elif readout in (None, grammar.readout):
        network = grammar.of_free_roles()
    else:
        raise VsaError(f"this network has the {grammar.readout} read-out already; give readout to realize")
    if start is not None:
        start = real_array(start, "the start", network.neurons, (1,))
        if isinstance(grammar, Realization) and whole.clamp and network.readout == "exact":
            start = grammar.activations(start)[kept] @ network.vectors  # or the clamped roles would be crosstalk

    counts: Counter[tuple[int, ...]] = Counter()
    first_seen: dict[tuple[int, ...], tuple[range, int]] = {}
    with kernels.blas.one_thread():
        chosen = kind(network.landscape, medium_for(network, threshold), settings)
        simulation = Simulation(chosen, steps, seed, lam, temperature, start)
        runs = runs or simulation.default_runs()
        for batch in simulation.finished(runs, progress):
            rows, states = settled_states(network.landscape, batch.activations())
            for row, state in zip(rows.tolist(), map(tuple, kept[states].tolist()), strict=True):
                counts[state] += 1
                first_seen.setdefault(state, (batch.runs, batch.runs[row]))
        found, outcomes = _ranked(whole, counts)
        traced = None
        if trace:
            first_run = range(min(runs, simulation.batch_size())), 0
            traced = simulation.trace(*(first_seen[found[0]] if found else first_run))
            traced = replace(traced, harmony=traced.harmony + whole.clamped_harmony(kept))
    made, note = network.scheme, describe_threshold(network.scheme, threshold)
    ran = (runs, simulation.steps, made.name, made.dim, network.readout, dynamics)
    return Annealed(outcomes, runs - counts.total(), *ran, note, traced)


def quantize(network: Realization, state: Any, dynamics: str = "lotka-volterra") -> dict[str, str] | None:
    """The discrete state that attracts a state of the neurons under quantisation alone (Theorem 6.1.1), if any."""
    expected(network, Realization, "a network, as realize gives")
    best = anneal(network, runs=1, steps=2000, dynamics=dynamics, lam=0, start=state).best
    return best.state if best else None


def _with_clamps(grammar: HarmonicGrammar, states: np.ndarray) -> np.ndarray:
    """Rows of the free roles' bindings, as rows of every role's."""
    held = grammar.some_indices(grammar.clamp)
    full = np.empty((len(states), len(grammar.roles)), np.int64)
    full[:, grammar.role_index[held]] = held
    full[:, grammar.role_index[states[0]]] = states
    return full


def _ranked(grammar: HarmonicGrammar, counts: Counter[tuple[int, ...]]) -> tuple[list[tuple[int, ...]], list[Outcome]]:
    if not counts:
        return [], []
    found = [state for state, _ in counts.most_common()]
    full = _with_clamps(grammar, np.array(found))
    harmonies = grammar.harmonies(full)
    order = np.argsort(-harmonies, kind="stable")
    outcomes = [Outcome(grammar.state_of(full[i]), float(harmonies[i]), counts[found[i]]) for i in order]
    return [found[i] for i in order], outcomes


def describe_threshold(scheme: Scheme, threshold: bool) -> str | None:
    """What a reader must know to compare this scheme's results with another's."""
    if threshold:
        return "the state was thresholded at each step"
    if scheme.superposition.linear:
        return None
    return "ran on the sum before the threshold: the same network as any scheme with these vectors and a plain sum"
