"""Follow Polars. An expression holds no rows; it learns from those of the table that it meets."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from protocol.audit._catalogue import POOLING, STATISTICS
from protocol.audit._events import Column, Ids, Provenance
from protocol.audit._place import Place
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import blended, part_of
from protocol.audit.tracing.engine._compute import REDUCTIONS, follow_function, statistic
from protocol.audit.tracing.engine._lineage import Lineage, View, lost_at, summary, taught
from protocol.audit.tracing.engine._lookup import adopt, data_of, lineage_of
from protocol.audit.tracing.engine._matching import match
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import is_a, is_polars, length_of, library, shape_of
from protocol.audit.tracing.python._subscripts import is_everything

_REORDERING = {
    "sort",
    "sample",
    "reverse",
    "shuffle",
    "unique",
    "join",
    "gather",
    "top_k",
    "bottom_k",
}
_EVALUATING = {"select", "with_columns"}
_POOLED_FILLS = ("mean", "min", "max")

Pools = frozenset[tuple[str, Place]]


def is_expression(value: Any) -> bool:
    return (
        library(value) == "polars"
        and not is_polars(value)
        and not is_a(value, "polars", "LazyFrame")
    )


def _arguments(call: Call) -> list[Any]:
    return [
        each
        for value in call.inputs
        for each in (value if type(value) in (list, tuple) else [value])
    ]


def _pools(tracer: Tracer, values: Iterable[Any]) -> Pools:
    """Return the statistics that expressions will take, each by its name and its place."""
    found = ((tracer.known(value) or Lineage()).base_of("expression") for value in values)
    return frozenset().union(*filter(None, found))


def _is_pooling(call: Call) -> bool:
    return call.name in STATISTICS | POOLING or call.kwargs.get("strategy") in _POOLED_FILLS


def follow_expression(tracer: Tracer, call: Call) -> None:
    """Follow a step of an expression, of a lazy query or of a grouping."""
    given = _arguments(call)
    pools = _pools(tracer, given) | ({(call.name, call.place)} if _is_pooling(call) else set())
    parts = [part for value in given if (part := lineage_of(tracer, value, depth=0))]
    lineage = summary(parts)
    if any(part.is_table for part in parts) or (pools and is_polars(call.result)):
        lineage = lineage.taught(frozenset([tracer.unknown(call.name, call.place)]))
    if not is_polars(call.result):
        tracer.tag(call.result, replace(lineage, view=View("expression", pools)))
    elif length_of(call.result):
        kind: Provenance = "built" if lineage.lessons else "loaded"
        fresh = adopt(tracer, call.result, kind, call.place, call.name)
        tracer.tag(call.result, fresh.taught(lineage.lessons))


def _named(tracer: Tracer, place: Place, table: Any, lineage: Lineage) -> dict[str, Column]:
    names = table.columns if len(shape_of(table)) == 2 else [table.name]
    if len(lineage.columns) == len(names):
        return {name: replace(c, name=name) for name, c in zip(names, lineage.columns, strict=True)}
    return {name: part_of(tracer, lineage, place) for name in names}


def follow_table(tracer: Tracer, call: Call) -> None:
    """Follow a method or a subscript of a table. Rows that moved are found by their content."""
    table, result = call.inputs[0], call.result
    lineage = data_of(tracer, table, call.place)
    if library(result) == "polars" and not is_polars(result):
        follow_expression(tracer, call)
        return
    if lineage is None or lineage.rows is None or not is_polars(result) or call.name in REDUCTIONS:
        follow_function(tracer, call)
        return
    columns, rows = _named(tracer, call.place, table, lineage), lineage.rows
    if call.name in _EVALUATING:
        columns |= _evaluated(tracer, call, lineage, columns)
        if len(result) != len(table):
            tracer.tag(result, summary([Lineage(columns=tuple(columns.values()))]))
            return
    elif len(result) != len(table) or call.name in _REORDERING or _takes_rows(call):
        found = _positions(table, result)
        if found is None:
            tracer.tag(result, lost_at(call.place, [lineage]))
            return
        rows = moved(rows, rows.ids[found], call.place, call.name, may_repeat=True)
    elif len(shape_of(table)) == 1 or call.name == "rename":
        follow_function(tracer, call)
        return
    names = result.columns if len(shape_of(result)) == 2 else [result.name]
    others = summary(
        p for value in _arguments(call)[1:] if (p := lineage_of(tracer, value, depth=0))
    )
    kept = Lineage(
        rows,
        tuple(
            columns.get(name) or part_of(tracer, summary([lineage, others]), call.place)
            for name in names
        ),
    )
    if _is_pooling(call):
        kept = kept.taught(frozenset([statistic(tracer, call, lineage, columnwise=True)]))
    if call.name not in (*_EVALUATING, "filter", "getitem", "join"):
        pooled = [
            tracer.lesson("statistic", what, place, lineage.rows, frozenset())
            for what, place in _pools(tracer, _arguments(call))
        ]
        kept = kept.taught(others.lessons.union(pooled))
    tracer.tag(result, kept)


def _takes_rows(call: Call) -> bool:
    if call.name != "getitem":
        return False
    key = call.args[1][0] if isinstance(call.args[1], tuple) else call.args[1]
    return not (
        isinstance(key, str)
        or is_everything(key)
        or (type(key) is list and isinstance(key[0], str))
    )


def _positions(table: Any, result: Any) -> Ids | None:
    frames = [each.to_frame() if len(shape_of(each)) == 1 else each for each in (table, result)]
    shared = [name for name in frames[1].columns if name in frames[0].columns]
    if not shared or not len(result):
        return None
    found = match(*(frame.select(shared).hash_rows().to_numpy() for frame in frames))
    return found if found.min() >= 0 else None


def _evaluated(
    tracer: Tracer, call: Call, lineage: Lineage, old: dict[str, Column]
) -> dict[str, Column]:
    """Return the columns that the expressions of `select` or `with_columns` make."""
    table, made = call.receiver, {}
    assert lineage.rows is not None
    positional = [
        each for value in call.args for each in (value if type(value) in (list, tuple) else [value])
    ]
    for alias, given in [*((None, each) for each in positional), *call.kwargs.items()]:
        own = lineage_of(tracer, given) or Lineage()
        if is_polars(given):
            made[alias or given.name] = replace(own.columns[0], name=alias or given.name)
        elif is_a(given, "polars", "Expr"):
            roots = [old[name] for name in given.meta.root_names() if name in old]
            reads = Lineage(columns=tuple(roots)).ancestry if len(set(roots)) == 1 else frozenset()
            learned = own.lessons | {
                tracer.lesson("statistic", what, place, lineage.rows, reads)
                for what, place in _pools(tracer, [given])
            }
            for name in [alias] if alias else table.lazy().select(given).collect_schema().names():
                column = blended(tracer, roots or [old.get(name, Column())], call.place)
                made[name] = taught(
                    replace(column, name=name, made=column.made or call.place), learned
                )
    if len(call.result) != len(table):  # only statistics are left
        return {name: made.get(name, Column()) for name in (*old, *made)}
    return made
