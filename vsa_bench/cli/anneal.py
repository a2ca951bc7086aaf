"""Find the best state of a Harmonic Grammar with a neural network.

Whatever is not given is set from the problem. The answer is the best state found, and no proof that none is better.
"""

import argparse
import sys
from typing import TYPE_CHECKING

from vsa_bench.cli._problem import add_problem, print_outcomes, read_problem
from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, comma_separated, print_json
from vsa_bench.errors import VsaError

if TYPE_CHECKING:
    from vsa_bench.harmony.outcomes import Annealed

_ENDINGS = {
    "optimum": "No state can have a higher Harmony.",
    "stop_at": "It stopped on reaching the Harmony asked for.",
    "effort": "For a longer search, give --time-limit.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_problem(parser)
    add("--time-limit", type=float, metavar="SECONDS", help="search for this long")
    add("--stop-at", type=float, metavar="HARMONY", help="stop early on reaching this Harmony")
    add("--scheme", default="hrr", help="the scheme whose vectors hold the state (default hrr)")
    add("--dim", type=int, help="components in one bound pair")
    add("--runs", type=int, help="independent runs")
    add("--steps", type=int, help="steps in each run; fewer are faster and make more errors")
    add(
        "--dynamics",
        default="harmonium",
        help="harmonium (default), projected, lotka-volterra, polynomial or mean-field, with any :options",
    )
    add(
        "--readout",
        choices=["exact", "cleanup"],
        help="exact is the same for every scheme; cleanup reads the scheme's neurons by its own unbinding",
    )
    add("--noise", help="what strikes the neurons whenever they are read, such as gauss:0 or quantize:2")
    add("--threshold", action="store_true", help="read the state through the scheme's threshold at each step")
    numbers = comma_separated(float)
    add("--temperature", type=numbers, metavar="T,...", help="values for T to pass through, first to last")
    add("--lambda", type=numbers, dest="lam", metavar="L,...", help="the same for lambda, such as 1,1,0,0")
    add("--activations", action="store_true", help="with --json, add every run's final activations")
    add("--plot", metavar="FILE", help="draw a best run over time, as .svg, .png, .pdf or .html")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    from vsa_bench.harmony.engine import anneal

    if args.activations and not args.json:
        raise VsaError("--activations needs --json")
    grammar = read_problem(args)
    if args.plot:
        from vsa_bench.report import trace

        trace.format_of(args.plot)  # refuse a bad name before the work
    names = "time_limit stop_at runs steps dynamics readout threshold noise lam temperature seed activations".split()
    settings = {name: getattr(args, name) for name in names}
    with progress_bar("anneal") as progress:
        result = anneal(grammar, args.scheme, args.dim, trace=bool(args.plot), progress=progress, **settings)
    if result.trace:
        trace.save(result.trace, args.plot, result)
    if args.json:
        print_json(result.to_json())
    else:
        _show(result)
    if args.stop_at is not None and result.ended != "stop_at":
        print(f"vsa-bench: note: Harmony {args.stop_at:g} was not reached", file=sys.stderr)


def _show(result: "Annealed") -> None:
    network = f"{result.scheme}, dim {result.dim:,}, " * result.scheme_matters + f"{result.readout} read-out"
    unsettled = f", {result.unsettled:,} unsettled" * bool(result.unsettled)
    print(f"{result.dynamics}, {network}: {result.runs:,} runs of up to {result.steps:,} steps{unsettled}")
    if result.note:
        print(f"Note: {result.note}.")
    if result.best is None:
        print("No run settled on a discrete state. Raise --dim or --steps.")
        return
    print_outcomes(result.outcomes, result.runs)
    if result.ended in _ENDINGS:
        print(_ENDINGS[result.ended])
