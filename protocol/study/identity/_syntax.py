"""Write code as text that no comment, docstring, layout or version of Python changes."""

import ast
import copy
import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

_BOOKKEEPING = {"__doc__", "__firstlineno__"}


@lru_cache(maxsize=1024)
def parsed(source: str | bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def syntax_text(node: object, docstrings: bool = False) -> str:
    """Spell out a syntax tree. Empty fields are left out, as each new Python adds some."""
    if isinstance(node, list):
        kept = (each for each in node if not _is_idle(each, docstrings))
        return ",".join(syntax_text(each, docstrings) for each in kept)
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions put empty strings between the parts
        parts = [each for each in node.values if getattr(each, "value", None) != ""]
        return f"f({syntax_text(parts, docstrings)})"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = (
        (name, syntax_text(value, docstrings))
        for name, value in ast.iter_fields(node)
        if value is not None and name != "ctx" and (name, value) != ("is_lazy", 0)
    )
    return f"{type(node).__name__}({' '.join(f'{k}={v}' for k, v in sorted(fields) if v)})"


def source_text(tree: ast.AST, docstrings: bool) -> str:
    """Write a syntax tree as Python. Its quotes and brackets can differ between versions."""
    tree = copy.deepcopy(tree)
    for node in () if docstrings else ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def _is_idle(node: object, docstrings: bool) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass) or (is_text and not docstrings)


def reads_docstrings(tree: ast.AST) -> bool:
    """Tell code for which a docstring is data, such as a prompt or a grammar."""
    names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in ast.walk(tree)}
    return not names.isdisjoint(("__doc__", "getdoc"))


def bytecode_text(code: CodeType, first_release: bool = False) -> str:
    """Return the code that is really loaded. It does differ between versions of Python."""
    if first_release:
        constants = [_constant_text(each, first_release) for each in code.co_consts]
        return repr((code.co_code, code.co_names, constants))
    steps: list[tuple[str, str]] = []
    for step in dis.get_instructions(code):
        if step.opname == "STORE_NAME" and step.argval in _BOOKKEEPING:
            steps.pop()
        elif step.opname not in ("NOP", "EXTENDED_ARG"):
            steps.append((step.opname, _constant_text(step.argval, first_release)))
    return repr(steps)


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of every function and class inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _constant_text(constant: object, first_release: bool) -> str:
    if isinstance(constant, CodeType):
        return bytecode_text(constant, first_release)
    if isinstance(constant, frozenset):  # its order differs between processes
        return repr(sorted(map(repr, constant)))
    return repr(constant)
