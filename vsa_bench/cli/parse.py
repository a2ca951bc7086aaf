"""Parse a sentence by lambda-diffusion on a scheme's vectors.

The grammar is context-free, in NLTK's text format. If no tree is found, a chart parser then says whether the
sentence is ungrammatical or the search failed.
"""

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
    parser.add_argument("--dim", type=int, help="default: from the size of the network")
    parser.add_argument("--readout", choices=["exact", "cleanup"], help="default: exact, where dim allows")
    parser.add_argument("--runs", type=int, help="in rounds of 16 (default: until new parses stop coming)")
    parser.add_argument("--first", action="store_true", help="stop at the first round that finds a parse")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    if os.path.isfile(args.sentence[-1]) and not os.path.exists(args.grammar):
        raise VsaError(f"the grammar comes before the sentence: parse {args.sentence[-1]} 'WORDS'")
    rules = grammar.read_grammar(args.grammar)
    settings = {name: getattr(args, name) for name in ("scheme", "dim", "readout", "runs", "seed")}
    with progress_bar("parse") as progress:
        result = grammar.parse(rules, args.sentence, every=not args.first, progress=progress, **settings)
    if args.json:
        print_json(vars(result) | {"parses": [{"tree": tree, "count": n} for tree, n in result.parses.items()]})
        return
    for tree in result.parses:
        print(tree)
    if not result.found:
        print(f"{'The search failed' if result.grammatical else 'No parse'}: {result.reason}.")
    finds = f"{len(result.parses)} parse{'s' * (len(result.parses) != 1)} found"
    print(
        f"\n{finds}, by {sum(result.parses.values())} of {result.runs} runs; "
        f"{'a sample of ' * result.sampled}{result.bindings:,} binding{'s' * (result.bindings != 1)} "
        f"on {args.scheme} at dim {result.dim:,}, {result.readout} read-out"
    )
