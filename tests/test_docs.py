"""Runs the examples in the manual: every Python block, and shell blocks marked `test`. Titled blocks are files."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from vsa_bench.host.registry import registry

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, info, text) for kind, info, text in blocks if kind == "python" or info.strip()]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace = {"__name__": "__main__"}
    for kind, info, text in examples(page):
        if title := re.search(r'title="(.+)"', info):
            Path(title[1]).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), namespace)
        else:
            for line in text.replace("\\\n", "").splitlines():
                status, _, error = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, f"{line}\n{error}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_new_package_and_the_example_pass_their_own_tests(tmp_path, cli):
    """Each is found through the entry point that its pyproject.toml declares."""
    assert cli("plugins", "new", "fresh-one", "--out", tmp_path / "fresh")[0] == 0
    assert "overwritten" in cli.error("plugins", "new", "fresh-one", "--out", tmp_path / "fresh")
    packages = [tmp_path / "fresh", ROOT / "examples" / "vsa-scheme-walsh"]
    for package in packages:
        project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
        (info := tmp_path / f"{project['name'].replace('-', '_')}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
        entries = "".join(f"{name} = {module}\n" for name, module in project["entry-points"]["vsa_bench"].items())
        (info / "entry_points.txt").write_text(f"[vsa_bench]\n{entries}")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--rootdir", tmp_path, *packages]
    paths = {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, *packages])), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, env=os.environ | paths, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
