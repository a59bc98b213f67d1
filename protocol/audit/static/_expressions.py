"""Evaluate expressions to what can be known of them without running anything."""

import ast
import builtins
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from protocol.audit._catalogue import AXES, DRAWINGS, PLOTTING
from protocol.audit._place import Place
from protocol.audit.static._containers import passes
from protocol.audit.static._indexing import (
    append,
    attribute,
    is_of_names,
    note_collected,
    store,
    subscript,
)
from protocol.audit.static._library import follow_call
from protocol.audit.static._models import compared, is_network, rescored, scored, subtracted
from protocol.audit.static._outline import ORDERS
from protocol.audit.static._rankings import keep_best
from protocol.audit.static._record import Call, Record
from protocol.audit.static._rows import RowSet
from protocol.audit.static._splitting import join
from protocol.audit.static._values import (
    UNKNOWN,
    Definition,
    Scope,
    Value,
    combined,
    constant,
    either,
    element,
    sequence,
    summary,
)

_FOLDED = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Div: operator.truediv}
_DECIDED = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
}
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(ast.NodeVisitor, ABC):
    """Each `visit` returns a `Value`. Statements and calls are left to a subclass."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.cell: int | None = None
        self.record = Record(lambda function, args, place: self.call(function, args, {}, place))
        self.steps = 0
        self.starred = ""  # the first library that `import *` took names from

    @abstractmethod
    def call(
        self, function: Value, args: list[Value], kwargs: dict[str, Value], place: Place
    ) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def each(self, iterable: Value) -> Iterator[Value]: ...

    def place(self, line: int) -> Place:
        return Place(self.scope.file, line, self.cell, self.scope.function)

    def value(self, node: ast.expr | None) -> Value:
        self.steps += 1
        result: Value = constant(None) if node is None else self.visit(node)
        return result

    def generic_visit(self, node: ast.AST) -> Value:
        parts = [
            self.value(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
        ]
        return parts[0] if isinstance(node, ast.Await | ast.Starred) else Value()

    def visit_Constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def visit_Name(self, node: ast.Name) -> Value:
        self.record.rankings += self.record.unread.get(node.id, ())
        scope = self.scope
        while node.id not in scope.names and scope.parent:
            scope = scope.parent
        if node.id not in scope.names:  # a builtin, a name from `import *`, or data from elsewhere
            library = "" if node.id in vars(builtins) else self.starred
            scope.names[node.id] = Value(rows=RowSet(), name=library + node.id)
        return scope.names[node.id]

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.value(node.value))
        return value

    def visit_Lambda(self, node: ast.Lambda) -> Value:
        return Value(definition=Definition(node, self.scope, self.cell))

    def visit_Yield(self, node: ast.Yield) -> Value:
        self.scope.returned.append(sequence([self.value(node.value)], exact=False))
        return Value()

    def items(self, nodes: list[ast.expr]) -> Value:
        items, exact = [], True
        for node in nodes:
            value = self.value(node)
            spread = isinstance(node, ast.Starred)
            items += [value] if not spread else value.items if value.exact else [element(value)]
            exact = exact and (value.exact or not spread)
        return sequence(items, exact=exact)

    def visit_List(self, node: ast.List | ast.Set) -> Value:
        return self.items(node.elts)

    visit_Set = visit_List

    def visit_Tuple(self, node: ast.Tuple) -> Value:
        return replace(self.items(node.elts), detail="tuple")

    def visit_Dict(self, node: ast.Dict) -> Value:
        result = Value("dict", exact=True)
        for key, entry_node in zip(node.keys, node.values, strict=True):
            value = self.value(entry_node)
            if key is None:
                result.fields |= value.fields
                result.exact = result.exact and value.exact
            elif (name := self.value(key)).constant is UNKNOWN:
                result.fields[name], result.exact = value, False
            else:
                result.fields[name.constant] = value
        return result

    def visit_Slice(self, node: ast.Slice) -> Value:
        return Value(
            "slice", items=[self.value(each) for each in (node.lower, node.upper, node.step)]
        )

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = [
            self.value(each.value if isinstance(each, ast.FormattedValue) else each)
            for each in node.values
        ]
        known = all(isinstance(part.constant, str | int) for part in parts)
        return (
            constant("".join(str(part.constant) for part in parts)[:200])
            if known
            else Value("names").teach(summary(e for e in parts if e.rows is None).lessons)
        )

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        owner = self.value(node.value)
        return method_of(owner, node.attr) or attribute(owner, node.attr)

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        whole, key, place = self.value(node.value), self.value(node.slice), self.place(node.lineno)
        if whole.name in ("numpy.c_", "numpy.r_"):
            path = "numpy.hstack" if whole.name == "numpy.c_" else "numpy.vstack"
            return join(self.record, Call(place, path, None, [key], {}))
        if getter := method_of(whole, "__getitem__"):
            return self.call(getter, [key], {}, place)
        result = subscript(self.record, whole, key, place)
        if is_network(result):  # perhaps one for each fold
            self.record.restart()
        return result

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.value(node.left), self.value(node.right)
        if isinstance(node.op, ast.Sub):
            subtracted(self.record, self.place(node.lineno), left, right)
        return self.operate(node.op, left, right)

    def operate(self, op: ast.operator, left: Value, right: Value) -> Value:
        kinds = {type(left.constant), type(right.constant)}
        if isinstance(op, ast.Add) and kinds == {str}:
            return constant((left.constant + right.constant)[:200])
        if kinds <= {int, float} and type(op) in _FOLDED and right.constant:
            return constant(_FOLDED[type(op)](float(left.constant), float(right.constant)))
        if left.role == "list" and right.role == "list" and isinstance(op, ast.Add):
            note_collected(self.record, right)
            return sequence([*left.items, *right.items], exact=left.exact and right.exact)
        if isinstance(op, ast.Mult) and left.exact and any(e.role == "frame" for e in left.items):
            return sequence(left.items * 2)
        if str in kinds:
            return Value("names")
        if isinstance(op, ast.Add) and (cells := left.scores & right.scores):
            return rescored(self.record, cells, "table") or combined([left, right])
        result = combined([left, right])
        if result.rows is None and is_of_names(left) and is_of_names(right):
            result.role = "names"
        if isinstance(op, ast.Sub):
            _lose_direction(right)
        if left.role == right.role == "mask":
            result.role, result.detail = "mask", left.detail if left.detail == right.detail else ""
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not) and value.constant is not UNKNOWN:
            return constant(not value.constant)
        if isinstance(node.op, ast.USub) and isinstance(value.constant, int | float):
            return constant(-value.constant)
        if isinstance(node.op, ast.USub):
            _lose_direction(value)
        return value.like(role=value.role if value.role != "list" else "", detail=value.detail)

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        open_ended = []
        for each in node.values:
            value = self.value(each)
            if value.constant is UNKNOWN:
                open_ended.append(value)
            elif bool(value.constant) == isinstance(node.op, ast.Or):
                return either([value, *open_ended]) if isinstance(node.op, ast.Or) else value
        return either(open_ended[::-1]) if open_ended else value

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        test = self.value(node.test)
        if test.constant is not UNKNOWN:
            return self.value(node.body if test.constant else node.orelse)
        result = either([self.value(node.orelse), self.value(node.body)])
        result = Value() if result.constant is not UNKNOWN else result
        return combined([result, test]) if test.role == "row" and test.learned else result

    def visit_Compare(self, node: ast.Compare) -> Value:
        left, *rest = (self.value(each) for each in (node.left, *node.comparators))
        right, op, place = rest[0], type(node.ops[0]), self.place(node.lineno)
        if len(rest) == 1 and op in _DECIDED:
            if left.constant is not UNKNOWN and right.constant is not UNKNOWN:
                return constant(_DECIDED[op](left.constant, right.constant))
            if right.constant is None and (
                left.role or left.learned or left.rows and left.rows.parent
            ):
                return constant(op in (ast.IsNot, ast.NotEq))
        if op in (ast.Eq, ast.NotEq) and (guesses := compared(self.record, left, right)):
            return scored(self.record, place, guesses, "by-hand")
        if op in ORDERS and left.scores and right.scores:
            self.record.rank(place, "duel", left.scores | right.scores)
        elif op in ORDERS and self.record.loops and "carried" in (left.detail, right.detail):
            keep_best(self.record, place, left if left.scores else right)
        result = combined([left, *rest])
        if result.role not in ("row", "batch", "gaps"):
            result.role, result.detail = "mask", "compare"
            result.owner = left.owner if left.role == "column" else None
        return result

    def visit_ListComp(self, node: Comprehension) -> Value:
        result = Value("dict", exact=True) if isinstance(node, ast.DictComp) else sequence([])
        outer, self.scope = self.scope, Scope(self.scope.file, self.scope, self.scope.function)
        try:
            self._collect(node, node.generators, result)
        finally:
            self.scope = outer
        return result

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def _collect(
        self, node: Comprehension, clauses: list[ast.comprehension], result: Value
    ) -> None:
        if not clauses:
            if isinstance(node, ast.DictComp):
                store(self.record, result, self.value(node.key), self.value(node.value))
            else:
                exact = result.exact
                append(self.record, result, self.value(node.elt), self.place(node.lineno))
                result.exact = exact
            return
        iterable = self.value(clauses[0].iter)
        result.exact = result.exact and passes(iterable) is not None and not clauses[0].ifs
        if iterable.role == "row" and len(node.generators) == 1:
            result.owner = (iterable, Value())
        for item in self.each(iterable):
            self.assign(clauses[0].target, item)
            depth = len(self.record.conditions)
            self.record.conditions += map(self.value, clauses[0].ifs)
            self._collect(node, clauses[1:], result)
            del self.record.conditions[depth:]

    def visit_Call(self, node: ast.Call) -> Value:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        receiver = self.value(method.value) if method else None
        if method and method.attr in AXES:
            return Value()
        since = len(self.record.rankings)
        args = self.items(node.args).items
        kwargs: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            named = {keyword.arg: value} if keyword.arg else value.fields
            kwargs |= {name: each for name, each in named.items() if isinstance(name, str)}
        place = self.place(method.end_lineno or node.lineno if method else node.lineno)
        if not (method and receiver):
            return self.call(self.value(node.func), args, kwargs, place)
        own = method_of(receiver, method.attr)
        if not own and method.attr == "query" and args and isinstance(args[0].constant, str):
            args += [self.value(ast.Name(name)) for name in re.findall(r"@(\w+)", args[0].constant)]
        if not own and (receiver.library in PLOTTING or method.attr in DRAWINGS):
            self.record.withdraw_extremes(since, place)
        if not own and method.attr == "fit_transform" and (fit := method_of(receiver, "fit")):
            self.call(fit, args, kwargs, place)  # as scikit-learn's mixin does
            own, args, kwargs = method_of(receiver, "transform"), args[:1], {}
        if (
            own
            or receiver.role == "library"
            or (method.attr in receiver.fields and receiver.role != "dict")
        ):
            return self.call(own or attribute(receiver, method.attr), args, kwargs, place)
        if receiver.name.startswith("matplotlib"):
            return receiver
        return follow_call(self.record, Call(place, method.attr, receiver, args, kwargs))


def _lose_direction(value: Value) -> None:
    for score in value.scores:
        score.greater_is_better = None


def method_of(owner: Value, name: str) -> Value | None:
    """Return what a class of the program defines under `name`, bound to `owner`."""
    if name in owner.fields:
        return None
    found = next((each.fields[name] for each in owner.classes if name in each.fields), None)
    if found is None or found.definition is None:
        return found
    decorators = [
        getattr(each, "id", "") for each in getattr(found.definition.node, "decorator_list", ())
    ]
    if "staticmethod" in decorators:
        return found
    return Value(
        definition=replace(
            found.definition, receiver=owner.classes[0] if "classmethod" in decorators else owner
        )
    )
