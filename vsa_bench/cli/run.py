"""Run an experiment and write its report.

Cells are stored in the output folder as they finish, so running again resumes. The exit status is 1 if a
cell failed.
"""

import argparse
import sys

from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._report import print_report
from vsa_bench.cli._shared import add_common, comma_separated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", nargs="?", help="a TOML file, or the name of a bundled experiment (default: default)")
    add("--out", default="report", metavar="DIR", help="where to write (default: report)")
    add("--scheme", action="extend", type=comma_separated(str), help="compare these schemes in every section")
    add("--trials", type=int, help="run this many trials in every cell")
    add("--seed", type=int, help="replace the experiment's seed")
    add("--scheduler", metavar="ADDRESS", help="send the cells to this Dask scheduler")
    add_common(parser, seed=False)


def run(args: argparse.Namespace) -> int:
    from vsa_bench.running import run

    given = {name: getattr(args, name) for name in ("scheme", "trials", "seed", "scheduler")}
    try:
        with progress_bar("run", args.experiment or "default") as progress:
            report = run(args.experiment, args.out, progress=progress, **given)
    except KeyboardInterrupt:
        print("vsa-bench: finished cells are stored, and the same command resumes", file=sys.stderr)
        raise
    if reused := report.runs[0]["reused"]:
        print(f"Reused {reused:,} stored cells, and computed {report.runs[0]['computed']:,}.", file=sys.stderr)
    print_report(report, args.out, args.json)
    return int(any(row["status"] == "failed" for row in report))
