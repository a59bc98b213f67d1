"""Put on record how a model's code is written, so that it can be checked without being run."""

import ast
import inspect
import linecache
import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FrameType, FunctionType

from protocol.sealing import digest
from protocol.sealing._events import Definition, Json, Making, Script
from protocol.study.identity._blueprint import Blueprint
from protocol.study.identity._live_code import definition, source_tree
from protocol.study.identity._outline import ADDED, LAMBDA, LOCALS, Outline, added_in, node_digest
from protocol.study.identity._reader import Source, describe
from protocol.study.identity._syntax import parsed, reads_docstrings


def definition_of(source: Source, parts: Mapping[str, object] | None, making: Making) -> Definition:
    """Describe a model's code, and the `parts` from which it can be built again."""
    modules = defaultdict(list)
    for code in source.fileless:
        modules[code.__module__].append(code)
    return Definition(
        files={name: name_digests(content) for name, content in source.files.items()},
        scripts={name: _script(name, code) for name, code in modules.items() if name},
        blueprint={key: Blueprint().describe(each) for key, each in parts.items()}
        if parts
        else None,
        making=making,
    )


@lru_cache(maxsize=1024)
def name_digests(source: bytes) -> dict[str, str]:
    """Digest each name in a file. The file's own digest tells if it differs, and these where."""
    outline = Outline([parsed(source) or ast.Pass()])
    return {name: digest(outline.digests(name))[:8] for name in outline.names()}


def planned_by(keys: Json, place: tuple[Path, str] | None) -> Making:
    """Describe a model's table in a plan, and the local factory that it may name."""
    if place is None:
        return Making(table=table_digests(keys))
    file, name = place
    outline = Outline([parsed(file.read_bytes()) or ast.Pass()])
    names = _digests(outline, [name.partition(".")[0]], [])
    return Making(table=table_digests(keys), script=Script(place=file.name, names=names))


def table_digests(keys: Json) -> dict[str, str]:
    """Digest each key of a model's table, without the folder of a file that it names."""
    plain = {k: re.split(r"[/\\]", it)[-1] if isinstance(it, str) else it for k, it in keys.items()}
    return {key: digest(describe(each))[:32] for key, each in plain.items()}


def added_by(frame: FrameType | None) -> Making | None:
    """Describe the arguments with which the function of this frame was called, as written."""
    if (caller := frame and frame.f_back) is None:
        return None
    code, end = caller.f_code, inspect.getframeinfo(caller, 0).positions
    linecache.checkcache(code.co_filename)
    tree = parsed("".join(linecache.getlines(code.co_filename))) or ast.Pass()
    if end is None or (call := added_in(tree).get((end.end_lineno, end.end_col_offset))) is None:
        return None
    place, outline = _program(caller.f_globals, [tree])
    reader = ADDED if code.co_name == "<module>" else f"{code.co_qualname}{LOCALS}.{ADDED}"
    names = _digests(outline, [], [(reader, call)]) | {ADDED: [node_digest(call)]}
    return Making(script=Script(place=place, names=names))


def _script(module: str, code: Sequence[type | FunctionType]) -> Script:
    members = (it for each in code for it in (each, *vars(each).values()))
    functions = [it for it in members if isinstance(it, FunctionType) and it.__module__ == module]
    # A dataclass's generated methods stand in no file.
    functions = [it for it in functions if it.__code__.co_filename != "<string>"]
    loaded = getattr(sys.modules.get(module), "__dict__", {})
    place, outline = _program(
        functions[0].__globals__ if functions else loaded, list(map(source_tree, functions))
    )
    named = [each.__qualname__ for each in code if not each.__qualname__.endswith(LAMBDA)]
    unnamed = [it for it in code if isinstance(it, FunctionType) and it.__qualname__ not in named]
    lambdas = [(each.__qualname__, tree) for each in unnamed if (tree := definition(each))]
    found = _digests(outline, named, lambdas)
    if unnamed:
        digests = sorted({node_digest(tree) for _, tree in lambdas})
        found[LAMBDA] = digests if len(lambdas) == len(unnamed) else []
    return Script(place=place, names=found)


def _program(names: Mapping[str, object], trees: list[ast.AST]) -> tuple[str | None, Outline]:
    """Return the script or notebook that has these globals, and in which the `trees` stand."""
    if isinstance(cells := names.get("_ih"), list) and any(cells):  # IPython's history
        return None, Outline([parsed(each) or ast.Pass() for each in cells], latest=True)
    if not isinstance(file := names.get("__file__"), str):
        return None, Outline(dict.fromkeys(trees), latest=True)
    with suppress(OSError):
        trees = trees or [parsed(Path(file).read_bytes()) or ast.Pass()]
    return Path(file).name, Outline(trees[:1])


def _digests(
    outline: Outline, named: list[str], unnamed: Sequence[tuple[str, ast.AST]]
) -> dict[str, list[str]]:
    """Digest the statements of some names, and of all that these and some further code read."""
    nodes = [(name, it) for name in named for it in outline.statements(name)]
    needed = outline.with_methods([*named, *outline.needed([*nodes, *unnamed])])
    docstrings = any(reads_docstrings(it) for name in needed for it in outline.statements(name))
    return {name: outline.digests(name, docstrings) for name in needed}
