"""Redraw a report from stored results, or merge several runs into one."""

import argparse

from vsa_bench.cli._report import print_report
from vsa_bench.cli._shared import add_common
from vsa_bench.errors import VsaError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="DIR", help="output folders of `vsa-bench run`")
    parser.add_argument("--out", metavar="DIR", help="where to write (default: the one folder given)")
    add_common(parser, seed=False, plugin=False)


def run(args: argparse.Namespace) -> None:
    from vsa_bench.running import redraw

    if args.out is None and len(args.folders) > 1:
        raise VsaError("to merge several runs, name a folder for the result with --out")
    out = args.out or args.folders[0]
    print_report(redraw(*args.folders, out=out), out, args.json)
