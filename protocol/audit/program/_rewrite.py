"""Rewrite a syntax tree so that probes see each operation, its operands and its result.

`f(x)` becomes `probe.done(probe.call(f, x)())`. The inner call returns a `functools.partial`, so
the operation still runs in the user's own frame: tracebacks, warnings, `super()`, `locals()` and
`DataFrame.query("@name")` see no difference.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from protocol.audit._catalogue import AXES
from protocol.audit._place import Place
from protocol.audit.program._probes import Probe, Switchboard

_ARITHMETIC = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod",
    ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and",
    ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift",
}  # fmt: skip
_OTHER = {
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Eq: "eq", ast.NotEq: "ne",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip
# These read the bytecode of the functions that they decorate.
_COMPILERS = {"numba", "jax", "torch", "tensorflow", "triton", "cython", "taichi"}

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Rewriter(ast.NodeTransformer):
    def __init__(
        self,
        board: Switchboard,
        stand_in: Callable[[Probe], ast.expr],
        file: str,
        cell: int | None,
        offset: int,
    ) -> None:
        self._board, self._stand_in = board, stand_in
        self._file, self._cell, self._offset = file, cell, offset
        self._compilers: set[str] = set()
        self._scope = ""
        self._repeated = False
        self._guarded = False
        self._loop: Probe | None = None
        self._gate: Probe | None = None

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.pattern):
            return node
        if self._repeated and self._gate is None and _needs_gate(node):
            return self._gated(node)
        return super().visit(node)

    def _gated(self, node: Any) -> ast.AST:
        """Keep the plain code beside the probed, for when a hot loop is no longer followed."""
        plain, gate = deepcopy(node), self._probe(node, "gate")
        with self._within(_gate=gate):
            probed = super().visit(node)
        resting = self._member(gate, "resting", node)
        if isinstance(node, ast.expr):
            return ast.copy_location(ast.IfExp(resting, plain, probed), node)
        return ast.copy_location(ast.If(resting, [plain], [probed]), node)

    @contextmanager
    def _within(self, **state: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        yield
        vars(self).update(before)

    def _probe(self, node: Any, name: str, function: Any = None) -> Probe:
        place = Place(self._file, node.lineno + self._offset, self._cell, self._scope)
        probe = Probe(place, name, self._gate, self._loop, self._guarded)
        probe.board, probe.function = self._board, function
        probe.lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        return probe

    def _hook(self, probe: Probe, hook: str, node: ast.AST, *args: ast.expr) -> ast.Call:
        return ast.copy_location(ast.Call(self._member(probe, hook, node), list(args), []), node)

    def _member(self, probe: Probe, name: str, node: Any) -> ast.expr:
        """Give it no columns, so that a reader of bytecode does not take it for the user's."""
        member = ast.Attribute(self._stand_in(probe), name, ast.Load())
        member.lineno = member.end_lineno = node.lineno
        member.col_offset = member.end_col_offset = 0
        return member

    def _run(self, probe: Probe, node: ast.AST, prepared: ast.Call) -> ast.expr:
        return self._hook(probe, "done", node, ast.copy_location(ast.Call(prepared, [], []), node))

    def _operation(self, node: ast.AST, name: str, *operands: ast.expr) -> ast.expr:
        function = getattr if name == "getattr" else getattr(operator, f"__{name}__")
        probe = self._probe(node, name, function)
        probe.literal = name == "getitem" and _is_literal(operands[1])
        return self._run(probe, node, self._hook(probe, "operate", node, *operands))

    def _all(self, nodes: list[Any]) -> list[Any]:
        return [self.visit(node) for node in nodes]

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        for alias in node.names:
            module = getattr(node, "module", None) or alias.name
            if module.partition(".")[0] in _COMPILERS:
                self._compilers.add(alias.asname or alias.name.partition(".")[0])
        return node

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        used = (each for decorator in node.decorator_list for each in ast.walk(decorator))
        if not any(isinstance(each, ast.Name) and each.id in self._compilers for each in used):
            with self._within(_scope=node.name, _repeated=True, _loop=None, _guarded=False):
                node.body = self._all(node.body)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = self._all(node.body)
        return node

    def visit_TypeAlias(self, node: ast.AST) -> ast.AST:
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        with self._within(_repeated=True, _gate=None, _loop=None):
            node.body = self.visit(node.body)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        node.test = self.visit(node.test)
        with self._within(_guarded=True):
            node.body, node.orelse = self._all(node.body), self._all(node.orelse)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        with self._within(_repeated=True, _guarded=False):
            return self.generic_visit(node)

    def visit_For(self, node: ast.For) -> ast.AST:
        loop = self._probe(node, "loop")
        loop.may_break = any(isinstance(each, ast.Break | ast.Return) for each in ast.walk(node))
        node.iter = self._hook(loop, "each", node.iter, self.visit(node.iter))
        with self._within(_repeated=True, _loop=loop, _guarded=False):
            node.body = self._all(node.body)
        node.orelse = self._all(node.orelse)
        return node

    def visit_ListComp(self, node: Comprehension) -> ast.AST:
        clauses = node.generators
        if any(clause.is_async for clause in clauses):
            return node
        whole = self._probe(node, "nested" if len(clauses) > 1 else "comprehension")
        whole.guarded = any(clause.ifs for clause in clauses)
        clauses[0].iter = self._hook(whole, "each", node, self.visit(clauses[0].iter))
        with self._within(_repeated=True, _gate=None, _loop=whole):
            clauses[0].ifs = self._all(clauses[0].ifs)
            for clause in clauses[1:]:
                inner = self._probe(node, "loop")
                clause.iter = self._hook(inner, "each", node, self.visit(clause.iter))
                clause.ifs = self._all(clause.ifs)
            if isinstance(node, ast.DictComp):
                node.key = self.visit(node.key)
                node.value = self._hook(whole, "item", node, self.visit(node.value))
            else:
                node.elt = self._hook(whole, "item", node, self.visit(node.elt))
        return self._hook(whole, "collected", node, node)

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Call(self, node: ast.Call) -> ast.AST:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        chained = method is not None and isinstance(method.value, ast.Subscript | ast.Attribute)
        if method is None:
            node.func = self.visit(node.func)
        elif method.attr in AXES:
            return node
        else:
            method.value = self.visit(method.value)
            if method.attr == "resize":  # NumPy refuses it while anything refers to the array
                method.value = self._hook(self._probe(node, "call"), "release", node, method.value)
                return node
            if method.end_lineno and method.end_col_offset and method.end_lineno != node.lineno:
                # In a chain of methods, Python too places each call at the method's own name.
                node.lineno = method.end_lineno
                node.col_offset = max(method.end_col_offset - len(method.attr), 0)
        probe = self._probe(node, "call")
        given = [*node.args, *(each.value for each in node.keywords if each.arg == "value")]
        probe.chained = chained
        probe.literal = bool(given) and _is_literal(given[-1])
        prepared = self._hook(probe, "call", node, node.func, *self._all(node.args))
        prepared.keywords = self._all(node.keywords)
        return self._run(probe, node, prepared)

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = self._hook(self._probe(node, "spread"), "each", node, node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.value = self.visit(node.value)
        if not isinstance(node.ctx, ast.Load) or node.attr.startswith("__"):
            return node
        return self._operation(node, "getattr", node.value, ast.Constant(node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        return self._operation(node, "getitem", node.value, node.slice)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.left, ast.Constant) and isinstance(node.right, ast.Constant):
            return node
        return self._operation(node, _ARITHMETIC[type(node.op)], node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in _OTHER or isinstance(node.operand, ast.Constant):
            return node
        return self._operation(node, _OTHER[type(node.op)], node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1 or type(node.ops[0]) not in _OTHER:
            return node
        return self._operation(node, _OTHER[type(node.ops[0])], node.left, *node.comparators)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = self._hook(self._probe(node, "format"), "show", node, self.visit(node.value))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        first = node.targets[0]
        unpacks = isinstance(first, ast.Tuple | ast.List)
        if unpacks and len(node.targets) == 1 and not isinstance(node.value, ast.Tuple):
            probe = self._probe(node, "unpack")
            probe.literal = unpacks_an_end(first)
            node.value = self._hook(probe, "each", node, node.value)
        targets = first.elts if isinstance(first, ast.Tuple | ast.List) else [first]
        if not any(isinstance(each, ast.Subscript | ast.Attribute) for each in targets):
            return node
        return self._store(node, self._probe(node, "unpack" if unpacks else "store"), targets)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        name = "i" + _ARITHMETIC[type(node.op)]
        if not isinstance(node.target, ast.Name):
            return self._store(node, self._probe(node, name), [node.target])
        old = ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target)
        value = self._operation(node, name, old, node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def _store(
        self, node: ast.Assign | ast.AugAssign, probe: Probe, targets: list[ast.expr]
    ) -> ast.stmt:
        """Leave the assignment to Python, and let the probe see its parts go by."""
        probe.literal = _is_literal(node.value)
        node.value = self._hook(probe, "note", node, ast.Constant("value"), node.value)
        for index, target in enumerate(targets):
            if isinstance(target, ast.Subscript):
                target.value = self._hook(probe, "note", node, ast.Constant(index), target.value)
                target.slice = self._hook(probe, "note", node, ast.Constant("key"), target.slice)
            elif isinstance(target, ast.Attribute):
                slot = ast.Tuple([ast.Constant(index), ast.Constant(target.attr)], ast.Load())
                target.value = self._hook(probe, "note", node, slot, target.value)
        # One statement, since IPython runs each in a frame of its own, and notes are kept by frame.
        stored = ast.copy_location(ast.Expr(self._hook(probe, "stored", node)), node)
        return ast.copy_location(ast.If(ast.Constant(True), [node, stored], []), node)

    def forgiving(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Let a script go on after a statement that fails, at its top level or under an `if`."""
        result: list[ast.stmt] = []
        for node in statements:
            text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if text or getattr(node, "module", "") == "__future__":  # these have to come first
                result.append(node)
                continue
            if isinstance(node, ast.If) and not isinstance(node.test, ast.Constant):
                node.body = self.forgiving(node.body)
            failed = ast.Expr(self._hook(self._probe(node, "statement"), "failed", node))
            handler = ast.ExceptHandler(ast.Name("Exception", ast.Load()), None, [failed])
            result.append(ast.copy_location(ast.Try([node], [handler], [], []), node))
        return result


def unpacks_an_end(target: ast.expr) -> bool:
    """Tell `first, *rest` and `*rest, last`."""
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    return len(parts) == 2 and any(isinstance(each, ast.Starred) for each in parts)


def _is_literal(node: ast.AST) -> bool:
    parts = ast.Constant | ast.UnaryOp | ast.Slice | ast.Tuple | ast.unaryop | ast.Load
    return isinstance(node, parts) and all(map(_is_literal, ast.iter_child_nodes(node)))


def _needs_gate(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign | ast.AugAssign):
        return True
    probed = ast.Call | ast.BinOp | ast.Compare | ast.UnaryOp | ast.Subscript | ast.Attribute
    return isinstance(node, probed) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
