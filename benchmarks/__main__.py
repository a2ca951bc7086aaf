"""Print the speed table: ``python -m benchmarks [TOPIC ...]``. Run it on an otherwise idle machine."""

import argparse
import importlib
import pkgutil
import platform
from importlib import metadata
from pathlib import Path

import threadpoolctl
from llvmlite import binding

from benchmarks import limits
from benchmarks.harness import Case, seconds
from vsa_bench import kernels
from vsa_bench.experiments.results import duration

_NOT_TOPICS = {"__main__", "harness", "limits", "instances", "families", "optimisation", "dynamics"}
_VERSIONS = ("numpy", "numba", "torch", "torch-hd", "faiss-cpu", "numkong")


def _line(case: Case) -> tuple[str, bool]:
    times = seconds(case.ours, *([case.theirs] if case.theirs else []))
    ours, cells = times[0] / case.our_units, dict.fromkeys(("peer", "ratio", "target", "limit"), "")
    at_bandwidth = missed = False
    if case.bound_by:
        kind, amount = case.bound_by
        limit = limits.per_second(kind, amount)
        cells["limit"] = f"{amount / ours / limit:.0%} of {limit / 1e9:.3g} G {kind}/s"
        at_bandwidth = kind in limits.MEMORY and amount / ours >= limits.AT_BANDWIDTH * limit
    if case.theirs:
        theirs = times[1] / case.their_units
        ratio = theirs / ours
        missed = ratio < (case.target or 0) and not at_bandwidth
        cells["peer"], cells["ratio"] = f"{case.peer} {duration(theirs)}", f"{ratio:,.{2 if ratio < 10 else 0}f}x"
        cells["target"] = f"{case.target:g}x{' **missed**' * missed}" if case.target else ""
    return f"| {' | '.join([case.work, duration(ours), *cells.values()])} |", missed


def main() -> None:
    topics = [
        found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.name not in _NOT_TOPICS
    ]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of: {', '.join(topics)} (default: all)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the lines that contain this text")
    args = parser.parse_args()
    if unknown := set(args.topics) - set(topics):
        parser.error(f"unknown topic {unknown.pop()}")
    try:
        versions = ", ".join(f"{name} {metadata.version(name)}" for name in _VERSIONS)
    except metadata.PackageNotFoundError as error:
        parser.error(f"{error.name} is not installed; run pip install '.[peers]'")
    blas = {library.get("architecture") for library in threadpoolctl.threadpool_info()} - {None}
    print(
        f"{platform.system()} {platform.machine()}, {binding.get_host_cpu_name()}, {kernels.threads.count()} threads;"
    )
    print(f"Python {platform.python_version()}, {versions}; BLAS kernels for {', '.join(blas)}.")
    missed = 0
    for topic in args.topics or topics:
        module = importlib.import_module(f"benchmarks.{topic}")
        print(f"\n## {topic.capitalize()}\n\n{module.__doc__.strip()}\n")
        print("| Work | Ours | Peer | Ratio | Target | Machine's limit |\n|---|---|---|---|---|---|")
        for case in module.cases():
            if args.only in case.work:
                line, short = _line(case)
                missed += short
                print(line, flush=True)
    print(f"\nTargets missed: {missed}.")


if __name__ == "__main__":
    main()
