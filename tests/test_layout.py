"""The rules of the source's layout: layers, no import circles, and one meaning for each name."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path

import pytest

import vsa_bench as vsa

ROOT = Path(__file__).resolve().parents[1]
LAYERS = """errors checks returns files progress kernels algebra host structures learn harmony grammar experiments
report loading running plugin cli __main__""".split()
PATHS = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(".__init__"): path
    for package, folder in (("vsa_bench", "vsa_bench"), ("vsa_bench_plugins", "plugins"))
    for path in sorted((ROOT / folder).rglob("*.py"))
}
TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in PATHS.items()}


def imported(module, node, annotations):
    """The project's modules that code imports, in functions too; with `annotations`, also under TYPE_CHECKING."""
    if isinstance(node, ast.Import):
        yield from PATHS.keys() & {alias.name for alias in node.names}
    elif isinstance(node, ast.ImportFrom):
        package = module if PATHS[module].stem == "__init__" else module.rpartition(".")[0]
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            yield from [name for name in (f"{source}.{alias.name}", source) if name in PATHS][:1]
    elif annotations or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(module, child, annotations)


def test_a_package_imports_only_those_above_it():
    def rank(module):
        return len(LAYERS) if module.startswith("vsa_bench_plugins") else LAYERS.index(module.split(".")[1])

    pairs = [(module, other) for module, tree in TREES.items() for other in imported(module, tree, True)]
    assert len(pairs) > 500
    assert [pair for pair in pairs if "vsa_bench" not in pair and rank(pair[1]) > rank(pair[0])] == []


@pytest.mark.parametrize(("one", "other"), [("rewriting", "optimality"), ("optimality", "rewriting")])
def test_the_two_kinds_of_grammar_stand_apart(one, other):
    used = {name for module, tree in TREES.items() if f".{one}." in module for name in imported(module, tree, True)}
    assert used and [name for name in used if f".{other}" in name] == []


def test_imports_form_no_circle():
    graph = {module: set(imported(module, tree, False)) for module, tree in TREES.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(PATHS)  # raises CycleError, with the circle


def test_no_two_classes_or_type_aliases_share_a_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        names = [node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        assigned = (ast.unparse(node.targets[0]) for node in tree.body if isinstance(node, ast.Assign))
        for name in [*names, *filter(re.compile(r"_?[A-Z][a-z]\w*").fullmatch, assigned)]:
            homes[name.lstrip("_")].append(module)
    assert len(homes) > 200
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_one_version(cli):
    assert vsa.__version__ == metadata.version("vsa-bench")
    assert cli("--version")[:2] == (0, f"vsa-bench {vsa.__version__}\n")
    assert f"\n## {vsa.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
