"""What a program's text and files say, before any value is known."""

import ast
import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from protocol.audit._catalogue import UNDERSTOOD

ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


@lru_cache(maxsize=4096)
def targets_in(node: ast.AST) -> list[ast.AST]:
    """Return all that is assigned to inside `node`."""
    return [each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store)]


@lru_cache(maxsize=4096)
def names_read_in(node: ast.AST) -> set[str]:
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Load)}


def challengers(test: ast.expr, statement: ast.If) -> Iterator[ast.expr]:
    """Yield what `test` ranks against something that `statement` then replaces."""
    updated = [
        each.value
        for each in ast.walk(statement)
        if isinstance(each, ast.Attribute) and each.attr == "update"
    ]
    assigned = {ast.unparse(each) for each in (*targets_in(statement), *updated)}
    for node in ast.walk(test):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ORDERS):
            for best, challenger in itertools.permutations([node.left, node.comparators[0]]):
                parts = (each for each in ast.walk(best) if isinstance(each, ast.expr))
                if not assigned.isdisjoint(map(ast.unparse, parts)):
                    yield challenger


def own_module(name: str, level: int, importer: Path, program: Path) -> Path | None:
    """Return the file of a module that lies beside the program or one folder above it."""
    if name.partition(".")[0] in UNDERSTOOD:
        return None
    for folder in importer.parents[level - 1 : level] if level else program.parents[:2]:
        stem = folder.joinpath(*name.split("."))
        for file in (Path(f"{stem}.py"), stem / "__init__.py"):
            with suppress(OSError):
                if file.is_file() and file != importer:
                    return file
    return None
