"""Follows each page of docs/tutorials/ in an empty folder, as a reader would. CONTRIBUTING.md says how to write one.

A block with `title="NAME"` is saved as that file, a `python` block runs, and so does each `vsa-bench` line of an `sh`
block. A `text` block shows what the step before it prints, and each picture must be a file that the steps make.
With RENEW_TUTORIALS=1, the outputs and pictures are replaced with those of this run.
"""

import math
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from vsa_bench.host.registry import registry

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted((ROOT / "docs" / "tutorials").glob("*.md"))
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?"
RENEW = os.environ.get("RENEW_TUTORIALS") == "1"


def words(text):
    """Words and numbers, less what depends on the machine: times, and the widths of columns and lines."""
    text = re.sub(rf"{NUMBER} (?:ns|us|ms|s|min)\b", "TIME", text.replace("─", ""))
    return re.findall(rf"^\.\.\.$|{NUMBER}%?|[^\W\d]+|\S", text, re.MULTILINE)


def alike(shown, printed):
    """Another processor rounds differently, so a share may move by 0.01 and any other number by 3%."""
    if not all(re.fullmatch(f"{NUMBER}%?", word) for word in (shown, printed)):
        return shown == printed
    a, b = (float(word.replace(",", "").replace("%", "e-2")) for word in (shown, printed))
    return abs(a - b) <= 0.01 if abs(a) <= 1 else math.isclose(a, b, rel_tol=0.03)


def agrees(shown, printed):
    """A line of `...` in what is shown stands for any amount of output."""
    printed, places = words(printed), {0}
    for word in words(shown):
        if word == "...":
            places = set(range(min(places, default=len(printed) + 1), len(printed) + 1))
        else:
            places = {place + 1 for place in places if place < len(printed) and alike(word, printed[place])}
    return len(printed) in places


def run_commands(text, cli):
    printed = ""
    for line in text.replace("\\\n", "").splitlines():
        if line.startswith("vsa-bench "):
            status, output, error = cli(*shlex.split(line, comments=True)[1:])
            expected = re.search(r"# exits with status (\d+)$", line)
            assert status == (int(expected[1]) if expected else 0), f"{line}\n{output}{error}"
            printed += error if status == 2 else output
    return printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_tutorial_does_what_it_shows(page, tmp_path, monkeypatch, capsys, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    source, namespace, printed, outputs = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, "", []

    def follow(block):
        nonlocal printed
        kind, info, text = block.groups()
        if title := re.search(r'title="(.+)"', info):
            Path(title[1]).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
        elif kind == "sh":
            printed = run_commands(text, cli)
        elif kind == "text":
            outputs.append(text)
            if RENEW and "..." not in words(text):
                return "```text\n" + "".join(f"{line.rstrip()}\n" for line in printed.splitlines()) + "```"
            assert agrees(text, printed), f"{page.name} shows\n{text}\nbut the step prints\n{printed}"
        return block[0]

    renewed = BLOCK.sub(follow, source)
    pictures = [page.parent / target for target in re.findall(r"!\[[^\]]*\]\(([^)]+)\)", source)]
    assert outputs and pictures, "a tutorial shows its output and a figure"
    for picture in pictures:
        made = list(tmp_path.rglob(picture.name))
        assert len(made) == 1, f"the steps should make one file named {picture.name}"
        if RENEW:
            shutil.copyfile(made[0], picture)
        assert picture.exists()
    if RENEW:
        page.write_text(renewed, encoding="utf-8")


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("bsc  1,141  0.9919  84.0%  2.3 us\nDone", True),
        ("bsc 1,150 0.9890 84.6% 1 ms Done", True),
        ("bsc 1,141 0.9919 84.0% 2.3 us map 704 Done", True),
        ("map 1,141 0.9919 84.0% 2.3 us Done", False),
        ("bsc 1,200 0.9919 84.0% 2.3 us Done", False),
        ("bsc 1,141 0.9750 84.0% 2.3 us Done", False),
        ("bsc 1,141 0.9919 82.0% 2.3 us Done", False),
        ("bsc 1,141 0.9919 84.0% 2.3 us Done twice", False),
        ("", False),
    ],
)
def test_output_may_differ_only_as_machines_do(printed, expected):
    assert agrees("bsc  1,141  0.9919  84.0%  2.3 us\n...\nDone\n", printed) == expected
