"""Parse a sentence with a neural network: the most probable parse first, then the others.

The grammar is context-free, in NLTK's text format, with or without probabilities. If no tree is found, a chart parser
then says whether the sentence is ungrammatical or the search failed.
"""

from __future__ import annotations

import argparse
import os

from vsa_bench import grammar
from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, print_json
from vsa_bench.errors import VsaError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grammar", metavar="GRAMMAR.cfg", help="rules such as: NP -> Det N | 'she'")
    parser.add_argument("sentence", nargs="+", help="words separated by spaces")
    parser.add_argument("--scheme", default="hrr", help="default hrr")
    parser.add_argument("--dim", type=int, help="default: a neuron for each binding, under the exact read-out")
    parser.add_argument("--readout", choices=["exact", "cleanup"], help="default: exact, where dim allows")
    parser.add_argument("--runs", type=int, help="the most runs to make (default: a fixed amount of work)")
    parser.add_argument("--dynamics", default="multipliers", help="default multipliers, which alone gives proofs")
    parser.add_argument("--first", action="store_true", help="stop at the best parse")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    if os.path.isfile(args.sentence[-1]) and not os.path.exists(args.grammar):
        raise VsaError(f"the grammar comes before the sentence: parse {args.sentence[-1]} 'WORDS'")
    rules = grammar.read_grammar(args.grammar)
    settings = {name: getattr(args, name) for name in ("scheme", "dim", "readout", "dynamics", "runs", "seed")}
    with progress_bar("parse") as progress:
        result = grammar.parse(rules, args.sentence, every=not args.first, progress=progress, **settings)
    scores = result.log_probabilities
    if args.json:
        parses = [{"tree": tree, "count": n, "log_probability": scores.get(tree)} for tree, n in result.parses.items()]
        print_json({key: value for key, value in vars(result).items() if value is not scores} | {"parses": parses})
        return
    for tree in result.parses:
        print(f"{tree}  log p = {scores[tree]:.4f}" if scores else tree)
    if not result.found:
        print(f"{'The search failed' if result.grammatical else 'No parse'}: {result.reason}.")
    neurons = f"on {args.scheme} at dim {result.dim:,}, cleanup read-out"
    print(
        f"\n{_counted(len(result.parses), 'parse')} found{_standing(result)}. "
        f"{_counted(result.runs, 'run')} of {_counted(result.bindings, 'binding')}, "
        f"{neurons if result.readout == 'cleanup' else 'exact read-out'}"
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _standing(result: grammar.Parse) -> str:
    if result.complete:
        return ", and the network proves that there is no other" if result.found else ""
    if not result.found:
        return ""
    if result.log_probability is None:
        return "; there may be more"
    return f"; there may be more, {'but the first is proven best' if result.optimal else 'and better ones'}"
