"""The package stays in small folders, whose files import each other one way."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "protocol").rglob("*.py")
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_imports_run_in_a_circle():
    # The top of the package only names its public parts, and loads them on first use.
    inner = MODULES.keys() - {"protocol"}
    graph = {name: set(imported(MODULES[name])) & inner for name in inner}
    assert len(list(TopologicalSorter(graph).static_order())) == len(inner)


def test_no_folder_has_more_than_20_files():
    sizes = Counter(path.parent for path in MODULES.values())
    assert [folder for folder, size in sizes.items() if size > 20] == []
