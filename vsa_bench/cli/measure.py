"""Measure a task on a grid of schemes, sizes, loads and noise.

Commas in a flag's value make a grid. Every estimate has a 95% interval, and theory where a formula is known.
"""

import argparse

from vsa_bench.cli._grid import add_grid, run_grid


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_grid(
        parser,
        dim_help="components in one bound pair (default 1024)",
        bytes_help="in place of --dim: a budget for one trace, with each scheme at its best quantisation",
        trials_help="trials for each cell (default 200 for most tasks)",
    )
    parser.add_argument("--rare", action="store_true", help="estimate an error rate that is too low to count")


def run(args: argparse.Namespace) -> None:
    from vsa_bench.experiments.grid import measure

    run_grid(measure, args, rare=args.rare)
