"""The ``vsa-bench`` command.

Each public module here is one command: its docstring is the help, ``add_arguments(parser)`` declares its
flags and ``run(args)`` does the work. They import NumPy only inside ``run``, which keeps ``--help`` fast.
"""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress

from vsa_bench import __version__
from vsa_bench.errors import VsaError, describe_failure


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vsa-bench", description="Which Vector Symbolic Architecture to use, at what size and under what noise."
    )
    parser.add_argument(
        "--version", action="version", version=f"vsa-bench {__version__}", help="show the version and exit"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            about = module.__doc__ or ""
            summary = about.partition("\n")[0].replace("%", "%%")
            command = commands.add_parser(found.name.replace("_", "-"), help=summary, description=about)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _discard_output() -> None:
    """Python would fail again as it flushes at exit."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # names may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        if getattr(args, "plugin", None):
            from vsa_bench.host.registry import register_files

            with redirect_stdout(sys.stderr):
                register_files(args.plugin)
        status = args.run(args) or 0
        sys.stdout.flush()
        return status
    except VsaError as error:
        print(f"vsa-bench: error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("vsa-bench: error: out of memory; use fewer or shorter vectors", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("vsa-bench: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as after `| head`
        _discard_output()
        return 141
    except Exception as error:
        from vsa_bench.host.registry import registry

        if name := registry().blame(error):
            print(f"vsa-bench: error: the plugin {name!r} failed: {describe_failure(error)}", file=sys.stderr)
        elif isinstance(error, OSError):  # such as output sent to a full disk
            print(f"vsa-bench: error: {error}", file=sys.stderr)
            _discard_output()
        else:
            raise
        return 2
