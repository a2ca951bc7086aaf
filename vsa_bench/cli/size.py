"""Find the smallest size that meets a target, or the most items that a size holds.

Give --items to find each scheme's dim and its cheapest quantisation; give --dim or --bytes to find the load.
"""

import argparse

from vsa_bench.cli._grid import add_grid, run_grid


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_grid(
        parser,
        dim_help="in place of --items: find the most items that this dim holds",
        bytes_help="in place of --items: find the most items that this many bytes hold",
        trials_help="fresh trials that confirm an answer; raised if too few to show the target",
    )
    parser.add_argument("--target", type=float, default=0.99, help="the value to reach (default 0.99)")
    parser.add_argument("--max-dim", type=int, help="the largest dim to try (default 131072; 8192 for classify)")
    parser.add_argument("--no-quantize", action="store_true", help="skip the search for the fewest bytes")
    parser.add_argument(
        "--rank",
        default="trace",
        help="what should be least: trace (its bytes; the default), total (with codebook and roles) or operations",
    )


def run(args: argparse.Namespace) -> None:
    from vsa_bench.experiments.advice import advice
    from vsa_bench.experiments.grid import size

    run_grid(
        size, args, advice, target=args.target, max_dim=args.max_dim, quantize=not args.no_quantize, rank=args.rank
    )
