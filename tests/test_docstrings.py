"""Runs the `>>>` examples in every docstring of the host and the bundled plugins."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

from vsa_bench.host.registry import registry

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {"vsa_bench": "vsa_bench", "plugins": "vsa_bench_plugins"}
SOURCES = {path: path.read_text("utf-8") for folder in PACKAGES for path in sorted((ROOT / folder).rglob("*.py"))}


def module_name(path):
    folder, *rest = path.relative_to(ROOT).with_suffix("").parts
    return ".".join([PACKAGES[folder], *rest]).removesuffix(".__init__")


def docstrings(source):
    """From the text, since doctest's own search passes over those of attributes and of some decorated functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            yield node.lineno, node.value.value


@pytest.mark.parametrize("path", [path for path, source in SOURCES.items() if ">>> " in source], ids=module_name)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    module, report = importlib.import_module(module_name(path)), []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)  # as `pytest --doctest-modules` has
    for line, text in docstrings(SOURCES[path]):
        examples = doctest.DocTestParser().get_doctest(text, dict(vars(module)), module.__name__, str(path), line - 1)
        runner.run(examples, out=report.append)
    assert runner.tries and not runner.failures, "".join(report)
