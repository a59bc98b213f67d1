"""Go through a program's statements once, into its own functions and modules."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import decode_source
from pathlib import Path

from protocol.audit._catalogue import PREDICTIONS, UNDERSTOOD
from protocol.audit._place import Place
from protocol.audit.program._rewrite import unpacks_an_end
from protocol.audit.static._containers import looping, passes, total_of, unpacked
from protocol.audit.static._expressions import Expressions, method_of
from protocol.audit.static._indexing import store
from protocol.audit.static._library import follow_call
from protocol.audit.static._models import is_network
from protocol.audit.static._outline import challengers, names_read_in, own_module, targets_in
from protocol.audit.static._rankings import keep_best
from protocol.audit.static._record import Call
from protocol.audit.static._values import (
    UNKNOWN,
    Definition,
    Detail,
    Scope,
    Value,
    constant,
    contents,
    either,
    element,
    sequence,
    unknown,
)
from protocol.core._programs import parse_leniently

_DEEPEST_CALL = 12
_MODULE_BYTES = 200_000  # beyond that, the program's own modules count as unknown libraries
_STEPS_FOR_EACH_NODE, _FIRST_STEPS = 4, 30_000


class Interpreter(Expressions):
    """A `visit` of a statement returns True if the rest of its block is not reached.

    Both sides of a condition are taken, and a loop runs once, or once for each item that is
    spelled out. The steps are bounded by the program's size; `complete` is False once something
    was left out.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(Scope(str(path), names={"__name__": constant("__main__")}))
        self.complete = True
        self.skipped: list[tuple[Place, str]] = []
        self.called: set[ast.AST] = set()
        self._path = path
        self._budget, self._room = _FIRST_STEPS, _MODULE_BYTES
        self._stack: list[ast.AST] = []
        self._modules: dict[Path, Value] = {}

    def run(self, tree: ast.Module) -> None:
        self._budget += _STEPS_FOR_EACH_NODE * sum(1 for _ in ast.walk(tree))
        for statement in tree.body:
            with self.attempt(statement.lineno):
                self.block([statement])

    @contextmanager
    def attempt(self, line: int) -> Iterator[None]:
        """A commit must not fail on code that this pass did not foresee."""
        loops, conditions = self.record.loops[:], self.record.conditions[:]
        try:
            yield
        except Exception as error:
            self.record.loops, self.record.conditions, self.complete = loops, conditions, False
            cause = f"{type(error).__name__}: {error}"[:200]
            self.skipped.append((self.place(line), f"This could not be read to its end ({cause})."))

    def block(self, statements: list[ast.stmt]) -> bool:
        for statement in statements:
            outer = self.record.lines
            self.record.lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
            left = self.visit(statement) is True
            self.record.lines = outer
            if left:
                return True
        return False

    def _has_steps_left(self) -> bool:
        self.complete = self.complete and self.steps < self._budget
        return self.steps < self._budget

    def each(self, iterable: Value) -> Iterator[Value]:
        items = passes(iterable) if self._has_steps_left() else None
        with looping(self.record, iterable):
            for item in [element(iterable)] if items is None else items:
                item.detail = "counter" if iterable.detail == "counter" else item.detail
                yield item
                if not self._has_steps_left():
                    break

    def bind(self, name: str, value: Value) -> None:
        scope = self.scope
        if name in scope.outer:
            scope = scope.parent or scope
            while name not in scope.names and scope.parent:
                scope = scope.parent
        scope.names[name] = value

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value)
        elif isinstance(target, ast.Subscript):
            store(self.record, self.value(target.value), self.value(target.slice), value)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            if owner.role != "frame":
                owner.fields[target.attr] = value
            elif target.attr not in ("columns", "index"):
                store(self.record, owner, constant(target.attr), value)
        elif isinstance(target, ast.Tuple | ast.List):
            if value.role == "ranked" and unpacks_an_end(target):
                self.record.rank(self.place(target.lineno), "pick", value.scores)
            for each, part in zip(target.elts, unpacked(value, len(target.elts)), strict=True):
                self.assign(each, part)

    def visit_Assign(self, node: ast.Assign) -> None:
        record, since = self.record, len(self.record.rankings)
        value = self.value(node.value)
        for target in node.targets:
            if isinstance(target, ast.Name) and len(node.targets) == 1:
                extremes = record.withdraw_extremes(since, self.place(node.lineno))
                record.unread[target.id] = [*record.unread.get(target.id, ()), *extremes][-20:]
            self.assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        old, change = self.value(node.target), self.value(node.value)
        new = self.operate(node.op, old, change)
        if isinstance(node.op, ast.Add) and old.detail == "total":
            new = total_of(self.record, change, self.place(node.lineno)) or new
        if self.record.loops:
            new.constant, new.exact = UNKNOWN, False
        self.assign(node.target, new)

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                self.value(target.value).learned.pop(self.value(target.slice).constant, None)

    def visit_Return(self, node: ast.Return) -> bool:
        self.scope.returned.append(self.value(node.value))
        return True

    def visit_Raise(self, node: ast.stmt) -> bool:
        return True

    def visit_Break(self, node: ast.stmt) -> bool:
        if self.record.loops and self.record.loops[-1].over.is_crossing:
            self.record.restart()  # one fold may be all that runs
        return True

    visit_Continue = visit_Break

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.scope.outer.update(node.names)

    visit_Nonlocal = visit_Global

    def visit_If(self, node: ast.If) -> bool:
        test = self.value(node.test)
        if self.record.loops:
            self._note_best_so_far(node, test)
        if test.constant is not UNKNOWN:
            return self.block(node.body if test.constant else node.orelse)
        return self._branches(test, [node.orelse, node.body], node)

    def _note_best_so_far(self, node: ast.If, outcome: Value) -> None:
        """`if score > best: best = score` keeps the best of a loop's candidates.

        The first pass, which is the one that is read, may take a branch for `best is None`.
        """
        if not outcome.scores and outcome.constant is not True:
            return
        tests = [node.test, *(each.test for each in node.orelse if isinstance(each, ast.If))]
        for challenger in (each for test in tests for each in challengers(test, node)):
            if outcome.scores or not any(isinstance(e, ast.Call) for e in ast.walk(challenger)):
                keep_best(self.record, self.place(challenger.lineno), self.value(challenger))

    def _branches(self, test: Value, blocks: list[list[ast.stmt]], node: ast.stmt) -> bool:
        """Run each block from the same start; a name then holds whatever any of them left in it."""
        names = self.scope.names
        changed = {each.id for each in targets_in(node) if isinstance(each, ast.Name)}
        before = {name: names[name] for name in changed if name in names}
        outcomes = []
        self.record.conditions.append(test)
        for block in blocks:
            names.update(before)
            if not self.block(block):
                outcomes.append({name: names[name] for name in changed if name in names})
        self.record.conditions.pop()
        for name in changed:
            if found := [outcome[name] for outcome in outcomes if name in outcome]:
                merged = either(found)
                doubtful = merged.constant is not UNKNOWN and len(set(found)) > 1
                names[name] = Value() if doubtful else merged
        return not outcomes

    def visit_Match(self, node: ast.Match) -> bool:
        return self._branches(self.value(node.subject), [[], *(c.body for c in node.cases)], node)

    def visit_For(self, node: ast.For) -> None:
        iterable = self.value(node.iter)
        self._forget_constants(node)
        for item in self.each(iterable):
            self.assign(node.target, item)
            self.block(node.body)

    def visit_While(self, node: ast.While) -> None:
        self._forget_constants(node)
        with looping(self.record):
            self.value(node.test)
            self.block(node.body)

    def _forget_constants(self, loop: ast.stmt) -> None:
        """What a loop changes is not known in its later passes."""
        for each in targets_in(loop):
            if (
                isinstance(each, ast.Name)
                and self.scope.names.get(each.id, Value()).constant is not UNKNOWN
            ):
                detail: Detail = "carried" if each.id in names_read_in(loop) else "total"
                self.scope.names[each.id] = Value("candidate", detail=detail)

    def visit_With(self, node: ast.With) -> bool:
        for item in node.items:
            value = self.value(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        return self.block(node.body)

    def visit_Try(self, node: ast.Try) -> bool:
        left = self.block(node.body) or self.block(node.orelse)
        return self.block(node.finalbody) or left

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.bind(node.name, Value(definition=Definition(node, self.scope, self.cell)))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        bases = [self.value(each) for each in node.bases]
        outer, self.scope = self.scope, Scope(self.scope.file, self.scope, self.scope.function)
        try:
            self.block(node.body)
            fields = dict(self.scope.names.items())
        finally:
            self.scope = outer
        made = Value(name=node.name, fields=fields, definition=Definition(node, outer, self.cell))
        ancestors = (each for base in bases for each in base.classes or [base])
        made.classes = (made, *dict.fromkeys(ancestors))
        self.bind(node.name, made)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            path = alias.name if alias.asname else alias.name.partition(".")[0]
            self.bind(alias.asname or path, self._module(path, 0))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self._module(node.module or "", node.level)
        for alias in node.names:
            if alias.name == "*":
                if module.library in UNDERSTOOD:
                    self.starred = self.starred or f"{module.name}."
                self.scope.names |= {k: v for k, v in module.fields.items() if k != "__name__"}
            else:
                inner = f"{node.module}.{alias.name}" if node.module else alias.name
                self.bind(
                    alias.asname or alias.name,
                    module.fields.get(alias.name) or self._module(inner, node.level),
                )

    def _module(self, name: str, level: int) -> Value:
        file = own_module(name, level, Path(self.scope.file), self._path)
        if file and file not in self._modules:
            file = file if file.stat().st_size <= self._room else None
        if file is None:
            return Value("library", name=name)
        if file not in self._modules:
            self._room -= file.stat().st_size
            scope = Scope(str(file), names={"__name__": constant(name)})
            self._modules[file] = Value("library", name=name, fields=scope.names)
            with suppress(OSError, ValueError, SyntaxError), self._inside(scope, None):
                self.run(parse_leniently(decode_source(file.read_bytes())))
        return self._modules[file]

    @contextmanager
    def _inside(self, scope: Scope, cell: int | None) -> Iterator[None]:
        outer, self.scope, self.cell = (self.scope, self.cell), scope, cell
        try:
            yield
        finally:
            self.scope, self.cell = outer

    def call(
        self, function: Value, args: list[Value], kwargs: dict[str, Value], place: Place
    ) -> Value:
        definition = function.definition
        if definition is None:
            return self._call_object(function, args, kwargs, place)
        if isinstance(definition.node, ast.ClassDef):
            made = Value("object", name=function.name, classes=function.classes)
            made.settings = Call(place, "", None, args, kwargs).settings
            if start := method_of(made, "__init__"):
                self.call(start, args, kwargs, place)
            elif not is_network(made):  # a record, such as a dataclass
                names = [
                    each.target.id
                    for each in definition.node.body
                    if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
                ]
                made.fields = {**dict(zip(names, args, strict=False)), **kwargs}
            return made
        receiver, name = definition.receiver, getattr(definition.node, "name", "")
        call = Call(place, name, receiver, args, kwargs)
        if receiver and (
            name in PREDICTIONS and receiver.fits or name == "forward" and is_network(receiver)
        ):
            return follow_call(self.record, call)
        result = self._enter(definition, args, kwargs)
        if receiver and name == "fit" and _is_a_model_by_hand(receiver, call):
            follow_call(self.record, call)
        return result

    def _call_object(
        self, function: Value, args: list[Value], kwargs: dict[str, Value], place: Place
    ) -> Value:
        if own := method_of(function, "__call__"):
            return self.call(own, args, kwargs, place)
        if function.name == "super":
            return _parent_of(self.scope)
        is_function = (
            function.role == "library"
            or function.name
            and function.role != "object"
            and not function.fits
        )
        if is_function and function.detail != "network":
            return follow_call(self.record, Call(place, function.name, None, args, kwargs))
        return follow_call(self.record, Call(place, "__call__", function, args, kwargs))

    def _enter(self, definition: Definition, args: list[Value], kwargs: dict[str, Value]) -> Value:
        node = definition.node
        assert not isinstance(node, ast.ClassDef)
        if node in self._stack or len(self._stack) >= _DEEPEST_CALL or not self._has_steps_left():
            return unknown()
        self.called.add(node)
        scope = Scope(
            definition.scope.file, definition.scope, getattr(node, "name", self.scope.function)
        )
        self._stack.append(node)
        try:
            with self._inside(scope, definition.cell):
                given = [definition.receiver, *args] if definition.receiver else args
                self._bind_arguments(node.args, given, dict(kwargs))
                if isinstance(node, ast.Lambda):
                    return self.value(node.body)
                self.block(node.body)
        finally:
            self._stack.pop()
        result = either(scope.returned)
        return Value() if len(scope.returned) > 1 and result.constant is not UNKNOWN else result

    def _bind_arguments(
        self, spec: ast.arguments, args: list[Value], kwargs: dict[str, Value]
    ) -> None:
        positional = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        defaults: dict[str, ast.expr | None] = dict(
            zip(positional[::-1], spec.defaults[::-1], strict=False)
        )
        defaults |= {
            each.arg: node for each, node in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        }
        bound = dict(zip(positional, args, strict=False))
        for name in [*positional[len(args) :], *(each.arg for each in spec.kwonlyargs)]:
            default = defaults.get(name)
            given = kwargs.pop(name) if name in kwargs else None
            bound[name] = given or (self.value(default) if default else unknown())
        if spec.vararg:
            bound[spec.vararg.arg] = sequence(args[len(positional) :])
        if spec.kwarg:
            bound[spec.kwarg.arg] = Value("dict", fields=dict(kwargs.items()), exact=True)
        self.scope.names |= bound


def _parent_of(scope: Scope) -> Value:
    """Return what `super()` gives: the same attributes, with the methods of the bases."""
    instance = next(iter(scope.names.values()), Value())
    return Value("object", fields=instance.fields, classes=instance.classes[1:])


def _is_a_model_by_hand(receiver: Value, call: Call) -> bool:
    """A class with `fit` and `predict` is a model, unless it has trained another inside."""
    inner = [each for value in receiver.fields.values() for each in contents(value, 1)]
    wraps = receiver.fits and is_network(receiver) or any(each.fits for each in inner)
    return bool(method_of(receiver, "predict") and call.argument(1, "y") and not wraps)
