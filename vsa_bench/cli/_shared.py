"""Flags and output that commands share."""

import argparse
import json
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from itertools import chain, zip_longest
from typing import Any

_WIDEST_COLUMN = 60


def add_common(parser: argparse.ArgumentParser, seed: bool = True, plugin: bool = True) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    if seed:
        parser.add_argument("--seed", type=int, default=0, help="seed of all random draws (default 0)")
    if plugin:
        parser.add_argument("--plugin", action="append", metavar="FILE.py", help="load a plugin file; may repeat")


def listed(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    """An argument type for values separated by commas."""

    def parse(text: str) -> list[Any]:
        pieces = [piece.strip() for piece in text.split(",") if piece.strip()]
        if kind is not str and any(len(piece) == 3 and piece.isdecimal() and piece[0] == "0" for piece in pieces[1:]):
            raise argparse.ArgumentTypeError(f"commas separate values, so write {text} without them")
        try:
            return [kind(piece) for piece in pieces]
        except ValueError:
            wanted = "whole numbers" if kind is int else "numbers"
            raise argparse.ArgumentTypeError(f"expected {wanted} separated by commas, not {text!r}") from None

    return parse


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _folded(text: str) -> list[str]:
    lines = re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", " ", text).split("\n")  # names must not steer the terminal
    wrap = partial(textwrap.wrap, width=_WIDEST_COLUMN, break_on_hyphens=False)
    return [piece for line in lines for piece in (wrap(line) if len(line) > _WIDEST_COLUMN else [line])]


def print_table(lines: Sequence[Sequence[str]], title: str | None = None) -> None:
    """A header and rows of text, with nothing cut to fit. rich's own tables take a millisecond a row."""
    from rich.cells import cell_len

    header, *body = (list(zip_longest(*map(_folded, line), fillvalue="")) for line in lines)
    rows = [*header, *chain.from_iterable(body)]
    widths = [max(map(cell_len, column)) + 2 for column in zip_longest(*rows, fillvalue="")]
    shown = [
        "".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=False)).rstrip()
        for row in rows
    ]
    shown.insert(len(header), ("─" if "utf" in str(sys.stdout.encoding).lower() else "-") * (sum(widths) - 2))
    print(*[title] * bool(title), *shown, sep="\n")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. Progress, and whatever plugins print, goes to standard error."""
    from vsa_bench.kernels import jit

    def announce() -> None:
        print("Compiling kernels for this machine. Each is compiled once, at its first use.", file=sys.stderr)

    display = _bar if sys.stderr.isatty() else _lines
    with redirect_stdout(sys.stderr), display(label) as report, jit.on_first_compile(announce):
        yield report


@contextmanager
def _bar(label: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(escape(label), total=1)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def _lines(label: str) -> Iterator[Callable[[float], None]]:
    start = last = time.monotonic()

    def report(share: float) -> None:
        nonlocal last
        if share > 0 and (now := time.monotonic()) - last > max(2, min(60, (last - start) / 4)):
            last = now
            print(
                f"{label}: {share:.0%} done, about {(now - start) * (1 / share - 1):.0f} s remaining",
                file=sys.stderr,
            )

    yield report
