"""Tell from a program's text alone which statements define a name, and which names they need."""

import ast
import copy
import dis
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from protocol.sealing import digest
from protocol.study.identity._live_code import MUTATORS
from protocol.study.identity._syntax import nested, syntax_text

LAMBDA, ADDED, LOCALS = "<lambda>", "<added>", ".<locals>"

Named = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_CHANGING = MUTATORS | {"add_argument", "fit", "remove", "set_defaults", "set_params", "sort"}
_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


class Outline:
    """A program by its qualified names, such as `WIDTH`, `Net.fit` and `main.<locals>.Net`.

    With `latest`, a name's statements begin where it was last set anew, as a notebook's cells are
    run again after an edit.
    """

    def __init__(self, trees: Iterable[ast.AST], latest: bool = False) -> None:
        self.body = [it for tree in trees for it in _unguarded(getattr(tree, "body", []))]
        self._latest = latest
        self._scopes: dict[str, dict[str, list[ast.stmt]]] = {}

    def names(self) -> list[str]:
        """Return the global names, and those of the methods."""
        return [it for name in self._scope("") for it in (name, *self._methods(name))]

    def statements(self, name: str) -> list[ast.stmt]:
        """Return the statements that set or change a name, without their parts that do not."""
        owner, _, last = name.rpartition(".")
        found = pruned(self._scope(owner.removesuffix(LOCALS)).get(last, []), {last})
        anew = (at for at, it in enumerate(found) if self._latest and _sets_anew(it, last))
        return found[max(anew, default=0) :]

    def definitions(self, name: str) -> list[Named]:
        """Return the functions or classes of that name."""
        return [it for top in self.statements(name) for it in _flat(top) if isinstance(it, Named)]

    def lambdas(self) -> list[ast.Lambda]:
        return [it for top in self.body for it in ast.walk(top) if isinstance(it, ast.Lambda)]

    def digests(self, name: str, docstrings: bool = False) -> list[str]:
        """Digest a name's statements; or all lambdas, or what is given to any call of `add`."""
        nodes: Sequence[ast.AST] = self.lambdas() if name == LAMBDA else self.statements(name)
        if name == ADDED:
            nodes = [arguments for top in self.body for arguments in added_in(top).values()]
        return list(dict.fromkeys(node_digest(each, docstrings) for each in nodes))

    def needed(self, code: Iterable[tuple[str, ast.AST]]) -> list[str]:
        """Return the names that some named pieces of code read, and all that those read."""
        found = dict.fromkeys(self._scope("").keys() & {"*"})
        waiting = list(code)
        for reader, node in waiting:  # grows as it is read
            for name in (self._meaning(word, reader) for word in sorted(_read_by(node))):
                if name and name not in found:
                    found[name] = None
                    waiting += [(name, each) for each in self.statements(name)]
        return list(found)

    def with_methods(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(it for name in names for it in (name, *self._methods(name))))

    def _methods(self, name: str) -> Iterator[str]:
        for owner in (it for it in self.definitions(name) if isinstance(it, ast.ClassDef)):
            yield from (f"{name}.{it.name}" for it in owner.body if isinstance(it, Named))

    def _meaning(self, word: str, reader: str) -> str | None:
        """Look a word up in the functions around its reader, and then among the globals."""
        while LOCALS in reader:
            reader = reader.rpartition(LOCALS)[0]
            if word in self._scope(reader):
                return f"{reader}{LOCALS}.{word}"
            taken = (ast.walk(it.args) for it in self.definitions(reader) if hasattr(it, "args"))
            if any(getattr(node, "arg", None) == word for nodes in taken for node in nodes):
                return None
        return word if word in self._scope("") else None

    def _scope(self, owner: str) -> dict[str, list[ast.stmt]]:
        if owner not in self._scopes:
            body = (
                [it for top in self.definitions(owner) for it in top.body] if owner else self.body
            )
            scope = self._scopes[owner] = defaultdict(list)
            for statement in body:
                for name in sorted({name for it in _flat(statement) for name in _set_by(it)}):
                    scope[name].append(statement)
        return self._scopes[owner]


def added_in(tree: ast.AST) -> dict[tuple[int | None, int | None], ast.AST]:
    """Return each call of a method `add` without its owner, by the line and column of its end."""
    found: dict[tuple[int | None, int | None], ast.AST] = {}
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and getattr(call.func, "attr", None) == "add":
            bare = found[call.end_lineno, call.end_col_offset] = copy.copy(call)
            bare.func = ast.copy_location(ast.Constant("add"), call.func)
    return found


def node_digest(node: ast.AST, docstrings: bool = False) -> str:
    return digest(syntax_text(node, docstrings))[:32]


def pruned(body: Sequence[ast.stmt], names: Collection[str]) -> list[ast.stmt]:
    """Keep of some statements what sets or changes these names, with any `if` or `for` around."""
    kept = []
    for node in body:
        if any(name in names for it in _flat(node) for name in _set_by(it)):
            kept.append(_pruned(node, names))
    return kept


def _pruned(node: ast.stmt, names: Collection[str]) -> ast.stmt:
    part = copy.copy(node)
    if isinstance(part, ast.Import | ast.ImportFrom):
        part.names = [each for each in part.names if _alias(each) in names]
    for field, block in _blocks(node):
        if field in ("handlers", "cases"):
            setattr(part, field, [_pruned(each, names) for each in block])
        elif block:
            setattr(part, field, pruned(block, names) or [ast.copy_location(ast.Pass(), block[0])])
    return part


def _blocks(node: ast.AST) -> Iterator[tuple[str, list[ast.stmt]]]:
    for field in () if isinstance(node, Named) else _BLOCKS:
        if isinstance(block := getattr(node, field, None), list):
            yield field, block


def _flat(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a statement, and those inside it that run in its scope."""
    yield node
    yield from (it for _, block in _blocks(node) for inner in block for it in _flat(inner))


def _unguarded(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        is_guard = isinstance(node, ast.If) and ast.unparse(node.test) in _GUARDS
        yield from getattr(node, "body", ()) if is_guard else [node]


def _alias(imported: ast.alias) -> str:
    return imported.asname or imported.name.partition(".")[0]


def _set_by(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement itself sets or changes, apart from those inside it."""
    targets = [*getattr(node, "targets", ()), getattr(node, "target", None)]
    if isinstance(node, Named):
        yield node.name
    elif isinstance(node, ast.Import | ast.ImportFrom):
        yield from map(_alias, node.names)
    elif isinstance(node, ast.With):
        targets += [each.optional_vars for each in node.items]
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        in_place = any(each.arg == "inplace" for each in call.keywords)
        targets += [call.func] if in_place or getattr(call.func, "attr", "") in _CHANGING else []
    for target in targets:  # grows as it is read
        if isinstance(target, ast.Name):
            yield target.id
        elif target is not None:
            targets += getattr(target, "elts", None) or [getattr(target, "value", None)]


def _sets_anew(node: ast.stmt, name: str) -> bool:
    if isinstance(node, Named | ast.ImportFrom):
        return True
    return isinstance(node, ast.Assign | ast.AnnAssign) and name not in _read_by(node)


def _read_by(node: ast.AST) -> set[str]:
    """Return the outer names that code reads. The compiler knows which are a function's own."""
    statement = ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.expr) else node
    try:
        with warnings.catch_warnings(action="ignore"):
            assert isinstance(statement, ast.stmt)
            code = compile(ast.Module([statement], []), "", "exec", dont_inherit=True)
    except SyntaxError:  # it only stands inside a function, as `return` does
        return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    steps = (step for each in nested(code) for step in dis.get_instructions(each))
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
    return {step.argval for step in steps if step.opname in loads}
