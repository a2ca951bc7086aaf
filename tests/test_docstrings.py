"""Every public call has a docstring with its arguments and an example, and every `>>>` example runs."""

import ast
import doctest
import importlib
import importlib.util
import inspect
import re
from pathlib import Path

import pytest

from vsa_bench.host.registry import registry

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {"vsa_bench": "vsa_bench", "plugins": "vsa_bench_plugins"}
SOURCES = {path: path.read_text("utf-8") for folder in PACKAGES for path in sorted((ROOT / folder).rglob("*.py"))}
PUBLIC = ["vsa_bench", *(f"vsa_bench.{name}" for name in ("structures", "harmony", "grammar", "learn", "plugin"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
MANUAL_CODE = "\n".join(re.findall(r"```python.*?```|(?<!`)`[^`\n]+`", MANUAL, re.DOTALL))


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
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    module, report = importlib.import_module(module_name(path)), []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)  # as `pytest --doctest-modules` has
    for line, text in docstrings(SOURCES[path]):
        examples = doctest.DocTestParser().get_doctest(text, dict(vars(module)), module.__name__, str(path), line - 1)
        runner.run(examples, out=report.append)
    assert runner.tries and not runner.failures, "".join(report)


def prose_and_example(thing):
    parts = doctest.DocTestParser().parse(inspect.cleandoc(thing.__doc__ or ""))
    return "".join(p for p in parts if isinstance(p, str)), "".join(p.source for p in parts if not isinstance(p, str))


def words(text):
    return set(re.findall(r"\w+", text))


def lacks(call, owners=(), code=MANUAL_CODE):
    """What a docstring lacks. A method may rely on its classes' examples."""
    prose, example = prose_and_example(call)
    if not prose.strip() or prose.startswith(f"{call.__name__}("):  # which Python writes for a record that has none
        return ["a docstring"]
    if inspect.isclass(call) and issubclass(call, Exception):
        return []
    # Classes that only the host makes, such as results, take no arguments from a user.
    is_called = not inspect.isclass(call) or re.search(rf"(?<!class )\b{call.__name__}\(", code + example)
    arguments = set(inspect.signature(call).parameters) - {"self", "cls"} if is_called else set()
    shown = example or any(call.__name__ in words(prose_and_example(owner)[1]) for owner in owners)
    return sorted(arguments - words(prose)) + ["an example"] * (not shown)


def public_calls():
    """What the packages export, and the methods of those classes that the manual names, each with its classes."""
    calls, documented = {}, words(MANUAL_CODE)
    for package in map(importlib.import_module, filter(importlib.util.find_spec, PUBLIC)):
        for thing in (getattr(package, name) for name in dir(package) if not name.startswith("_")):
            if (inspect.isfunction(inspect.unwrap(thing)) or inspect.isclass(thing)) and is_ours(thing):
                calls.setdefault(thing, [])
                bases = list(filter(is_ours, getattr(thing, "__mro__", ())))
                # An override keeps the meaning of the first definition, which is the one to describe.
                for name, member in {name: member for base in bases for name, member in vars(base).items()}.items():
                    method = getattr(member, "__func__", member)
                    if inspect.isfunction(method) and name in documented and not name.startswith("_"):
                        calls.setdefault(method, []).extend(bases)
    return calls


def is_ours(thing):
    return thing.__module__.startswith("vsa_bench")


def test_every_public_call_names_its_arguments_and_has_an_example():
    calls = public_calls()
    assert {"anneal", "Codebook", "Codebook.save", "Binding.bind"} <= {call.__qualname__ for call in calls}
    assert {call.__qualname__: found for call, owners in calls.items() if (found := lacks(call, owners))} == {}


def test_a_docstring_that_falls_short_is_noticed():
    class Box:
        """Holds things.

        >>> Box(3).put(1, 2)
        """

        def __init__(self, size): ...

        def put(self, item, place):
            """Add an item."""

        def take(self):
            """Remove the last."""

        def count(self): ...

    found = [lacks(call, [Box], "") for call in (Box, Box.put, Box.take, Box.count)]
    assert found == [["size"], ["place"], ["an example"], ["a docstring"]]
