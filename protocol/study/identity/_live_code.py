"""Read a function that has no importable file: what it says, and which names it relies on."""

import ast
import dis
import linecache
import marshal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import psutil

from protocol.study.identity._syntax import bytecode_text, nested, parsed

MUTATORS = {"append", "add", "extend", "update", "setdefault", "insert", "pop", "clear", "put"}
_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR")

# A function's source as it was first seen, so that editing a running script changes nothing.
_sources: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class Uses:
    """The outer values that a function reads, the modules it imports, and the names it changes.

    `names` are all the globals and attributes that it mentions.
    A changed name, such as a counter or a log, is state and no part of a model's definition.
    It reads `name` when assigned, `.name` on a class and `name[]` when changed in place.
    """

    values: dict[str, Any]
    imports: set[str]
    names: set[str]
    changed: set[str]


def definition(function: FunctionType) -> ast.AST | None:
    """Return the function's syntax tree, if its source can be found."""
    code = function.__code__
    spans = set(code.co_positions())
    for node in ast.walk(source_tree(function)):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            if first == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            body = node.body  # one line may hold several lambdas
            if (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset) in spans:
                return node
    return None


def is_outdated(code: CodeType) -> bool:
    """Tell whether the file was edited while Python ran, and no longer says what is loaded."""
    with suppress(OSError, SyntaxError, ValueError):
        path = Path(code.co_filename)
        if path.stat().st_mtime > psutil.Process().create_time():
            marshal.dumps(code)  # refuses code into which a tracer has put its own objects
            return bytecode_text(code) not in _compiled(path.read_bytes())
    return False


def uses(function: FunctionType) -> Uses:
    values: dict[str, Any] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    imports, changed = set(), set()
    # The steps of `log["a"].append(x)` all start where `log` does, and those of `x` do not.
    chains: dict[Any, set[str]] = defaultdict(set)
    last = None
    for step in _instructions(function.__code__):
        name, at = step.argval, step.positions
        chain = chains[at and (at.lineno, at.col_offset)]
        if last == "cls" and step.opname in ("LOAD_ATTR", "STORE_ATTR"):
            chain.add("cls")
        # From Python 3.13 on, one step may load two locals.
        last = (
            (name[-1] if isinstance(name, tuple) else name) if "LOAD_FAST" in step.opname else None
        )
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            values[name] = function.__globals__[name]
        if step.opname == "IMPORT_NAME":
            imports.add(name)
        elif step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            changed.add(name)
        elif step.opname == "STORE_ATTR" and chain - {name}:  # on no plain local such as `self`
            changed |= {f".{name}", *(f"{each}[]" for each in chain)}
        elif step.opname in ("STORE_SUBSCR", "STORE_SLICE") or (
            step.opname in ("LOAD_ATTR", "LOAD_METHOD") and name in MUTATORS
        ):
            changed |= {f"{each}[]" for each in chain}
        if step.opname in _READS:
            chain.add(name)
    names = {name for code in nested(function.__code__) for name in code.co_names}
    return Uses(values, imports, names, changed)


def assignments(function: FunctionType) -> dict[str, list[ast.AST]]:
    """Return the statements with which the function's script sets each of its global names."""
    if "__file__" not in function.__globals__ or not Path(function.__code__.co_filename).is_file():
        return {}
    found: dict[str, list[ast.AST]] = defaultdict(list)
    waiting: list[ast.AST] = [source_tree(function)]
    for node in waiting:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in (each for each in ast.walk(target) if isinstance(each, ast.Name)):
                    found[name.id].append(node)
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            waiting += ast.iter_child_nodes(node)
    return dict(found)


def source_tree(function: FunctionType) -> ast.AST:
    """Return the script or the cell that a function stands in."""
    if function not in _sources:
        file = function.__code__.co_filename
        linecache.checkcache(file)
        known = not is_outdated(function.__code__) and file not in ("<string>", "<stdin>")
        _sources[function] = "".join(linecache.getlines(file)) if known else ""
    return parsed(_sources[function]) or ast.Pass()


@lru_cache(maxsize=64)
def _compiled(source: bytes) -> frozenset[str]:
    return frozenset(map(bytecode_text, nested(compile(source, "", "exec", dont_inherit=True))))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    return (step for each in nested(code) for step in dis.get_instructions(each))
