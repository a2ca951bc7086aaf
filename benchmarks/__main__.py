"""Print the speed table: ``python -m benchmarks [TOPIC ...]``. Run it on an otherwise idle machine."""

import argparse
import importlib
import inspect
import platform
from collections.abc import Iterator
from importlib import metadata

import threadpoolctl
from llvmlite import binding

from benchmarks import limits
from benchmarks.harness import Case, seconds
from vsa_bench import kernels
from vsa_bench.experiments.results import duration
from vsa_bench.files import write_text

_TABLE = ["trials", "cleanup", "operations", "structures", "text", "grammar", "commands"]
_FURTHER = ["shapes", "tasks", "decoders", "classify", "parsing"]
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


def _table(topics: list[str], only: str, versions: str) -> Iterator[str]:
    blas = {library.get("architecture") for library in threadpoolctl.threadpool_info()} - {None}
    machine = f"{platform.system()} {platform.machine()}, {binding.get_host_cpu_name()}"
    machine += f" {'with' if kernels.simd.HAS_AVX512 else 'without'} AVX-512, threads: {kernels.threads.count()}"
    yield "# Speed table\n\nThe output of `python -m benchmarks`. [Speed](speed.md) gives the method.\n"
    yield f"{machine};\nPython {platform.python_version()}, {versions}; BLAS kernels for {', '.join(blas)}."
    missed = 0
    for topic in topics:
        module = importlib.import_module(f"benchmarks.{topic}")
        yield f"\n## {topic.capitalize()}\n\n{inspect.getdoc(module)}\n"
        yield "| Work | Ours | Peer | Ratio | Target | Machine's limit |\n|---|---|---|---|---|---|"
        for case in module.cases():
            if only in case.work:
                line, short = _line(case)
                missed += short
                yield line
    yield f"\nTargets missed: {missed}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"by default {', '.join(_TABLE)}; or {', '.join(_FURTHER)}")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the lines that contain this text")
    parser.add_argument("--out", metavar="FILE", help="also write the table there, once it is whole")
    args = parser.parse_args()
    if unknown := set(args.topics) - {*_TABLE, *_FURTHER}:
        parser.error(f"unknown topic {unknown.pop()}")
    try:
        versions = ", ".join(f"{name} {metadata.version(name)}" for name in _VERSIONS)
    except metadata.PackageNotFoundError as error:
        parser.error(f"{error.name} is not installed; run pip install '.[peers]'")
    lines = []
    for line in _table(args.topics or _TABLE, args.only, versions):
        print(line, flush=True)
        lines.append(f"{line}\n")
    if args.out:
        write_text(args.out, "".join(lines))


if __name__ == "__main__":
    main()
