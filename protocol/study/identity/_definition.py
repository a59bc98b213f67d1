"""Put on record how a model's code is written, so that it can be checked without being run."""

import ast
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FunctionType

from protocol.sealing import digest
from protocol.sealing._events import Definition, Script
from protocol.study.identity._live_code import definition, source_tree
from protocol.study.identity._outline import LAMBDA, Outline, node_digest
from protocol.study.identity._reader import Source
from protocol.study.identity._recipe import Recipe
from protocol.study.identity._syntax import parsed, reads_docstrings


def definition_of(source: Source, parts: Mapping[str, object] | None) -> Definition:
    """Describe a model's code, and the `parts` from which it can be built again."""
    modules = defaultdict(list)
    for code in source.fileless:
        modules[code.__module__].append(code)
    return Definition(
        files={name: name_digests(content) for name, content in source.files.items()},
        scripts={name: _script(name, code) for name, code in modules.items() if name},
        recipe={key: Recipe().describe(each) for key, each in parts.items()} if parts else None,
    )


@lru_cache(maxsize=1024)
def name_digests(source: bytes) -> dict[str, str]:
    """Digest each name in a file. The file's own digest tells if it differs, and these where."""
    outline = Outline([parsed(source) or ast.Pass()])
    return {name: digest(outline.digests(name))[:8] for name in outline.names()}


def _script(module: str, code: Sequence[type | FunctionType]) -> Script:
    members = (it for each in code for it in (each, *vars(each).values()))
    functions = [it for it in members if isinstance(it, FunctionType) and it.__module__ == module]
    # A dataclass's generated methods stand in no file.
    functions = [it for it in functions if it.__code__.co_filename != "<string>"]
    names = (
        functions[0].__globals__ if functions else getattr(sys.modules.get(module), "__dict__", {})
    )
    file, trees = names.get("__file__"), [source_tree(each) for each in functions]
    if isinstance(cells := names.get("_ih"), list) and any(cells):  # IPython's history
        file, trees = None, [parsed(each) or ast.Pass() for each in cells]
    elif file and not functions:
        with suppress(OSError):
            trees = [parsed(Path(file).read_bytes()) or ast.Pass()]
    outline = Outline(trees[:1] if file else dict.fromkeys(trees), latest=not file)

    named = [each.__qualname__ for each in code if not each.__qualname__.endswith(LAMBDA)]
    nodes: list[tuple[str, ast.AST]] = [(n, it) for n in named for it in outline.statements(n)]
    unnamed = [it for it in code if isinstance(it, FunctionType) and it.__qualname__ not in named]
    lambdas = [(each.__qualname__, tree) for each in unnamed if (tree := definition(each))]
    needed = outline.with_methods([*named, *outline.needed([*nodes, *lambdas])])
    docstrings = any(reads_docstrings(it) for name in needed for it in outline.statements(name))
    found = {name: outline.digests(name, docstrings) for name in needed}
    if unnamed:
        digests = sorted({node_digest(tree) for _, tree in lambdas})
        found[LAMBDA] = digests if len(lambdas) == len(unnamed) else []
    return Script(place=Path(file).name if file else None, names=found)
