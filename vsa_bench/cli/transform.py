"""Compute a tree function on vectors: encode a tree, apply the function, and decode the output.

The function is an expression in s built from cons(left, right), cons0, cons1, ex0, ex1, ex_root,
map(tree, a -> b, ...), which deletes the symbols that it does not list, and rename, which keeps them.
"""

import argparse
import os
import re
import sys

from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, print_json
from vsa_bench.errors import VsaError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("function", help="such as 'cons(ex1(s), ex0(s))'")
    add("tree", help="such as '[a [b c]]', '[_S a b]' or '(S a b)'")
    add("--file", action="store_true", help="the tree is the name of a file that holds it")
    add("--scheme", default="tpr", help="such as map or hrr:roles=unitary (default tpr)")
    add("--dim", type=int, help="components in one bound pair (default: enough for the right answer)")
    add("--encoding", default="composed", help="composed (the default), cons or normalized")
    add("--labelled", action="store_true", help="in square brackets, read each first symbol as a label: [S a b]")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    from vsa_bench.files import read_text
    from vsa_bench.structures import brackets, expressions

    if args.function.lstrip().startswith(("[", "(")):
        raise VsaError("the function comes before the tree, as in: transform 'ex1(s)' '[a [b c]]'")
    function = expressions.read_function(args.function)
    if not args.file and "." in args.tree and os.path.isfile(args.tree):
        raise VsaError(f"{args.tree} is a file; add --file to read the tree from it")
    if not args.file and args.tree.lstrip().startswith("[") and re.search(r"[^\s\[\\_],[\s\[]", args.tree):
        raise VsaError(r"spaces separate a tree's children, as in [a [b c]]; a symbol's own last comma is written \,")
    text = read_text(args.tree, "tree file") if args.file else args.tree
    tree = brackets.read_tree(text, args.labelled)

    from vsa_bench.structures.tree_codecs import transform

    with progress_bar("transform"):
        result = transform(function, tree, args.scheme, args.dim, args.seed, args.encoding)
    written = brackets.write_tree(result.tree, brackets.notation_of(text))
    if args.json:
        print_json({"tree": written, "dim": result.dim, "correct": result.correct})
    else:
        print(written)
    if not result.correct:
        print(f"vsa-bench: at dim {result.dim:,} this is not the right tree; raise --dim or omit it", file=sys.stderr)
    elif args.dim is None and not args.json:
        print(f"computed by {args.scheme} at dim {result.dim:,}", file=sys.stderr)
