"""`anneal`: many runs of a dynamics, and the states that they give."""

from dataclasses import replace
from typing import Any

import numpy as np
from numba.core import event

from vsa_bench import kernels
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import expected, positive, real, whole_number
from vsa_bench.errors import check_memory
from vsa_bench.harmony.annealing import TRACE_POINTS
from vsa_bench.harmony.dynamics import variants_of
from vsa_bench.harmony.outcomes import Annealed
from vsa_bench.harmony.preparation import Damage, Input, Preparation, Problem
from vsa_bench.harmony.realization import Realization
from vsa_bench.harmony.schedules import Schedule
from vsa_bench.harmony.search import MAX_RUNS, MAX_STEPS, Clock, Limits, Search, default_runs
from vsa_bench.progress import Progress

DEFAULT_DYNAMICS = "harmonium"


def anneal(
    grammar: Problem,
    scheme: str | Scheme = "hrr",
    dim: int | None = None,
    *,
    time_limit: float | None = None,
    stop_at: float | None = None,
    runs: int | None = None,
    steps: int | None = None,
    dynamics: str = DEFAULT_DYNAMICS,
    readout: str | None = None,
    threshold: bool = False,
    noise: Damage = None,
    lam: Schedule | None = None,
    temperature: Schedule | None = None,
    input: Input | None = None,
    start: Any = None,
    seed: int = 0,
    trace: bool = False,
    activations: bool = False,
    progress: Progress | None = None,
) -> Annealed:
    """Look for a grammar's best state with a neural network. Whatever is left as None is set from the problem.

    Args:
        grammar: A `HarmonicGrammar`, the path of a problem file, or a `Realization`, which brings its own scheme,
            dim and read-out.
        scheme, dim: The vectors that hold the state. They matter only under the ``cleanup`` read-out.
        time_limit: Search for this many seconds, set-up included and the compiling of kernels not.
        stop_at: Stop early on reaching this Harmony.
        runs, steps: How many runs to make, and how long each is.
        dynamics: A name with any options, as in ``lotka-volterra:bowl=6``.
        readout: ``exact`` or ``cleanup``.
        threshold: Read the neurons through the scheme's own threshold.
        noise: What strikes the neurons each time that they are read, such as ``gauss:0`` or ``quantize:2``.
        lam, temperature: A constant, values to pass through, or a function of progress from 0 to 1.
        input: More external input, by the names of bindings or of shape (bindings,); or a function of progress.
        start: The neurons' first state, of shape (neurons,).
        seed: Fixes every draw.
        trace: Record a run that reached the best state.
        activations: Keep every run's final activations.
        progress: Called now and then with the share of the work that is done.

    Returns:
        An `Annealed`, whose ``best`` has the ``state`` and its ``harmony``.

    >>> from vsa_bench.harmony import HarmonicGrammar
    >>> grammar = HarmonicGrammar(["a", "b"], ["x", "y"], {"a/x": 1}, [("a/x", "b/y", 2)])
    >>> anneal(grammar).best[:2]
    ({'x': 'a', 'y': 'b'}, 3.0)
    """
    limits = Limits(
        None if runs is None else whole_number(runs, "runs", 1, MAX_RUNS),
        None if steps is None else whole_number(steps, "steps", 1, MAX_STEPS),
        None if time_limit is None else positive(time_limit, "time_limit"),
        None if stop_at is None else real(stop_at, "stop_at"),
    )
    with event.install_listener("numba:compiler_lock", clock := Clock()), kernels.blas.one_thread():
        ready = Preparation(grammar, scheme, dim, dynamics, readout, threshold, noise, start, seed)
        first, tally = ready.scheduled(ready.annealing, lam, temperature, input), ready.tally
        if trace:
            size = len(tally.free)
            check_memory(16 * TRACE_POINTS * size, f"a trace of {size:,} bindings", "leave it out")
        if first.steer or activations:  # a model of behaviour, whose runs should all be alike
            runs, steps = limits.runs or default_runs(first), steps or first.dynamics.default_steps
            limits = limits._replace(runs=runs, steps=steps)
        if activations:
            check_memory(12 * (limits.runs or 0) * len(ready.grammar), "every run's activations", "ask for fewer runs")
        alike = first.steer or activations or first.temperature or start is not None
        variants = [
            replace(first, dynamics=variant, key=derive(first.key, number) if number else first.key)
            for number, variant in enumerate([first.dynamics] if alike else variants_of(first.dynamics))
        ]
        search = Search(tally, limits, clock, progress, activations)
        ended = search.run(variants)
        traced = None
        if trace:
            origin = tally.best_origin() if len(tally) else search.first
            traced = origin.annealing.trace(*origin[1:])
            traced = replace(traced, harmony=traced.harmony + tally.grammar.clamped_harmony(tally.kept))
    final = None if search.activations is None else ready.per_binding(np.concatenate(search.activations))
    counts = search.runs - len(tally), search.runs, search.longest
    found = Annealed(tally.ranking(), *counts, ended, **ready.description, trace=traced, activations=final)
    return replace(found, proof=search.proof, effort=search.spent / 1e9)


def quantize(network: Realization, state: Any, dynamics: str = "lotka-volterra") -> dict[str, str] | None:
    """The discrete state that attracts a state of the neurons under quantisation alone (Theorem 6.1.1), if any.

    Args:
        network: As `realize` gives.
        state: Of shape (neurons,).
        dynamics: Whose quantiser to use.

    >>> from vsa_bench.harmony import HarmonicGrammar, realize
    >>> network = realize(HarmonicGrammar(["a", "b"], ["x"]))
    >>> quantize(network, 0.6 * network.encode({"x": "b"}) + 0.4 * network.encode({"x": "a"}))
    {'x': 'b'}
    """
    expected(network, Realization, "a network, as realize gives")
    best = anneal(network, runs=1, steps=2000, dynamics=dynamics, lam=0, start=state).best
    return best.state if best else None
