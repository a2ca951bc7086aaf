"""Estimate how often disrupted weights turn a target into a speech error.

Goldrick and Daland's Monte Carlo procedure, with a 95% interval and the closed form where there is one.
"""

import argparse
import io
import math
from array import array
from decimal import Decimal

from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, print_json, print_table
from vsa_bench.errors import VsaError
from vsa_bench.files import read_text


def count(text: str) -> int:
    """A whole number, which may be written as 1e9."""
    if not float(text).is_integer():
        raise ValueError(text)
    return int(Decimal(text))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, about in (
        ("--underlying", "active elements of the input"),
        ("--unique-target", "active elements of the target that the error lacks"),
        ("--unique-error", "active elements of the error that the target lacks"),
        ("--common", "active elements that the target and the error share"),
    ):
        parser.add_argument(flag, type=int, required=True, metavar="N", help=about)
    parser.add_argument("--advantage", type=float, required=True, help="the target's Harmony less the error's, intact")
    parser.add_argument("--sigma", type=float, help="standard deviation of each disruption; with --draws, a multiplier")
    parser.add_argument("--samples", type=count, default=1_000_000, metavar="N", help="default 1e6")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--distribution", default="gaussian", help="gaussian (the default), uniform or laplace")
    source.add_argument("--draws", metavar="FILE", help="your own distribution: numbers to resample, one a line")
    add_common(parser, plugin=False)


def _own_draws(path: str) -> "array[float]":
    draws = array("d")
    for line, text in enumerate(io.StringIO(read_text(path, "file of draws")), 1):
        if text := text.strip():
            try:
                draws.append(float(text))
            except ValueError:
                raise VsaError(f"{path}, line {line}: {text[:40]!r} is not one number, such as -0.25") from None
            if not math.isfinite(draws[-1]):
                raise VsaError(f"{path}, line {line}: {text[:40]!r} is not a finite number")
    if not draws:
        raise VsaError(f"the file of draws {path} holds no numbers")
    return draws


def run(args: argparse.Namespace) -> None:
    from vsa_bench.harmony.error_rate import Overlap, error_rate

    if args.sigma is None and args.draws is None:
        raise VsaError("give --sigma, the standard deviation of the disruption of each weight")
    overlap = Overlap(args.underlying, args.unique_target, args.unique_error, args.common)
    distribution = args.distribution if args.draws is None else _own_draws(args.draws)
    with progress_bar("error-rate") as progress:
        sigma = 1.0 if args.sigma is None else args.sigma
        rate = error_rate(overlap, args.advantage, sigma, args.samples, distribution, args.seed, progress)
    if args.json:
        print_json(rate._asdict())
        return
    exact = "none" if rate.exact is None else f"{rate.exact:.5g}"
    estimate = [f"{rate.estimate:.5g}", f"{rate.low:.5g} to {rate.high:.5g}"]
    line = [*estimate, exact, f"{rate.errors:,}", f"{rate.samples:,}"]
    print_table([["error rate", "95% interval", "closed form", "errors", "samples"], line])
