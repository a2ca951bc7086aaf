"""Draw states of a Harmonic Grammar in proportion to exp(H / T).

The exit status is 1 if the check of mixing fails, and the counts should then not be trusted.
"""

import argparse

from vsa_bench.cli._problem import add_problem, print_outcomes, read_problem
from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_problem(parser)
    parser.add_argument(
        "--temperature", type=float, default=1.0, metavar="T", help="in the grammar's units (default 1)"
    )
    parser.add_argument("--runs", type=int, default=10_000, help="how many states to draw (default 10000)")
    add_common(parser, plugin=False)


def run(args: argparse.Namespace) -> int:
    from vsa_bench.harmony.sampling import sample

    grammar = read_problem(args)
    with progress_bar("sample") as progress:
        result = sample(grammar, temperature=args.temperature, runs=args.runs, seed=args.seed, progress=progress)
    if args.json:
        print_json(result.to_json())
    else:
        worth = f"worth about {result.effective_runs:,} independent ones" if result.mixed else "which did not mix"
        print(f"{result.runs:,} samples at temperature {result.temperature:g}, {worth}")
        print_outcomes(result.outcomes, result.runs, result.probability)
    return int(not result.mixed)
