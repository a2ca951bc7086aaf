"""The lines under the tables of `measure` and `size`."""

import argparse
import functools
import textwrap
from collections.abc import Callable
from typing import Any

from vsa_bench.cli._grid import run_grid


def run_with_footer(
    call: Callable[..., Any], args: argparse.Namespace, ending: Callable[[Any], str] | None = None, **more: Any
) -> None:
    """`run_grid`, then the settings that all rows share, then any ``ending`` drawn from the rows."""
    found = []

    @functools.wraps(call)
    def keep(*arguments: Any, **keywords: Any) -> Any:
        found.append(call(*arguments, **keywords))
        return found[0]

    run_grid(keep, args, **more)
    if not args.json:
        caption = found[0].caption()
        for text in filter(None, [caption and f"All rows: {caption}.", ending and ending(found[0])]):
            print("", *textwrap.wrap("".join(filter(str.isprintable, text)), 80, break_on_hyphens=False), sep="\n")
