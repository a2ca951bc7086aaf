"""Whole commands, from the start of the process to its exit, with kernels already compiled."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Case

COMMANDS = """
--help
plugins list
plugins check hrr
plugins new my-scheme --out FOLDER
measure pairs --scheme map --dim 1024 --items 20
measure pairs --scheme hrr --dim 1024 --items 20
measure pairs --scheme bsc --dim 10000 --items 200 --trials 2000
measure pairs --scheme bsc --dim 100000 --items 30 --vocab 100000 --trials 5
measure factor --scheme map --dim 1500 --items 3 --vocab 216
size pairs --items 40 --vocab 1000 --noise flip:0.1 --target 0.99
run --out STORED
report STORED
transform 'cons(ex1(s), ex0(s))' '[a [b c]]' --scheme hrr
anneal examples/agreement.json --scheme hrr
parse examples/english.cfg 'she saw the man with a telescope' --scheme map
ot winners examples/syllables.txt
ot rank examples/syllables.txt
ot typology examples/syllables.txt
ot weights examples/syllables.txt
ot fit examples/syllables.txt
ot anneal examples/syllables.txt
error-rate --underlying 3 --unique-target 2 --unique-error 1 --common 2 --advantage 2 --sigma 0.4 --samples 100000000
"""


def _run(line: str, stored: Path) -> None:
    if line.startswith("run "):  # or it would resume
        shutil.rmtree(stored, ignore_errors=True)
    elif "STORED" in line and not stored.exists():
        _run("run --out STORED", stored)
    with tempfile.TemporaryDirectory() as folder:
        words = [{"FOLDER": folder, "STORED": str(stored)}.get(word, word) for word in shlex.split(line)]
        subprocess.run(
            [sys.executable, "-m", "vsa_bench", *words], cwd=Path(__file__).parents[1], capture_output=True, check=True
        )


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        for line in COMMANDS.strip().splitlines():
            yield Case(f"`{line}`", partial(_run, line, Path(folder, "stored")))
