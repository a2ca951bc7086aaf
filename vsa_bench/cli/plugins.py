"""List plugins, start a new one, or check a scheme against the laws."""

import argparse
import sys
from contextlib import redirect_stdout

from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, print_json, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="show each plugin's version, what it provides, and any failure")
    listing.set_defaults(action=_list)
    add_common(listing, seed=False)
    new = actions.add_parser("new", help="write an installable package that provides a scheme")
    new.add_argument("name", help="the scheme's name")
    new.add_argument("--out", metavar="DIR", help="the package's folder (default: ./NAME)")
    new.set_defaults(action=_new)
    add_common(new, seed=False, plugin=False)
    check = actions.add_parser("check", help="test a scheme against every law; exit status 1 if one fails")
    check.add_argument("scheme")
    check.add_argument("--dim", type=int, default=4096, help="the size to test at (default 4096)")
    check.set_defaults(action=_check)
    add_common(check)


def run(args: argparse.Namespace) -> int | None:
    return args.action(args)


def _list(args: argparse.Namespace) -> None:
    from vsa_bench.host.registry import registry

    with redirect_stdout(sys.stderr):
        plugins = [plugin.describe() for plugin in registry().plugins.values()]
    if args.json:
        print_json(plugins)
        return
    lines = [["plugin", "version", "status", "provides"]]
    for plugin in plugins:
        provides = "\n".join(f"{kind}: {', '.join(names)}" for kind, names in plugin["provides"].items())
        lines.append([plugin["name"], plugin["version"] or "", plugin["status"], plugin["error"] or provides])
    print_table(lines)


def _new(args: argparse.Namespace) -> None:
    import shlex

    from vsa_bench.host.scaffold import write_package

    paths = write_package(args.name, args.out or args.name)
    if args.json:
        print_json([str(path) for path in paths])
    else:
        folder = shlex.quote(str(paths[0].parent.resolve()))
        print(*(f"Wrote {path}" for path in paths), sep="\n")
        print(f"Next: pip install -e {folder} && vsa-bench plugins check {args.name.lower()}")


def _check(args: argparse.Namespace) -> int:
    from vsa_bench.host.conformance import check

    with progress_bar("check", args.scheme):
        results = check(args.scheme, args.dim, args.seed)
    if args.json:
        print_json(results)
    else:
        for result in results:
            detail = f": {result['detail']}".replace("\n", "\n      ") if result["detail"] else ""
            print(f"{result['status'].replace('fail', 'FAIL')}  {result['law']}{detail}")
    return int(any(result["status"] == "fail" for result in results))
