"""Follow arithmetic and any function that is known only by the shape of its result.

A result as long as the data has the data's rows. Any other result has learned from them.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from protocol.audit._catalogue import EXTREMES, GAPS, PICKS, POOLING, STATISTICS
from protocol.audit._events import Column, Lesson, Mark
from protocol.audit._place import Place
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import blended, derived, part_of, truth_among
from protocol.audit.tracing.engine._lineage import Lineage, by_label, summary, union
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._marks import note_use
from protocol.audit.tracing.engine._rows import side_by_side, source_of, unrelated
from protocol.audit.tracing.engine._scores import score_by_hand
from protocol.audit.tracing.engine._tracer import MOST_COLUMNS, Tracer
from protocol.audit.tracing.engine._values import (
    NUMBERS,
    is_array,
    is_frame,
    is_pandas,
    length_of,
    shape_of,
)

Operand = tuple[Any, Lineage]

REDUCTIONS = STATISTICS | PICKS | {"prod", "sem", "norm", "any", "all", "count_nonzero"}
# These say what the data is like, and learn nothing that a model could gain from.
STRUCTURAL = {
    "unique", "nunique", "count", "size", "shape", "ndim", "info", "memory_usage", "set", "keys",
    "frozenset", "array_equal", "allclose", "equals", "intersect1d", "union1d", "setdiff1d", "all",
    "any", "unique_labels", "compute_class_weight", "type_of_target", "issparse", "where",
    "nonzero", "flatnonzero", "argwhere", "argsort", "lexsort", "argpartition",
}  # fmt: skip
_ORDERINGS = {"lt", "le", "gt", "ge", "eq", "ne", "digitize", "sign", "where"}
_LAYOUT_KEYWORDS = {"index", "columns", "dtype", "name", "labels", "categories", "shape", "out"}
_MOST_MARKS = 256


def operands(tracer: Tracer, values: Sequence[Any], place: Place) -> list[Operand]:
    found = [
        (each, data_of(tracer, each, place) if is_array(each) else lineage_of(tracer, each))
        for each in values
    ]
    return [(value, lineage) for value, lineage in found if lineage]


def inputs_of(tracer: Tracer, call: Call) -> list[Operand]:
    given = [*call.args, *(v for k, v in call.kwargs.items() if k not in _LAYOUT_KEYWORDS)]
    return operands(tracer, [call.receiver, *given], call.place)


def follow_function(tracer: Tracer, call: Call) -> None:
    found = inputs_of(tracer, call)
    if not found:
        return
    note_use(tracer, call, [lineage for _, lineage in found])
    result = call.kwargs.get("out", call.result)
    if tracer.known(result) and "out" not in call.kwargs:
        return  # an input that came back, or what the user's code made inside the call
    if not isinstance(result, tuple):
        tracer.tag(result, computed(tracer, call, found, result))
        return
    parts = [computed(tracer, call, found, each) for each in tuple(result)[:8]]
    learned = summary(part for part in parts if part and not part.rows)
    for each, part in zip(result, parts, strict=False):
        plain = call.name in ("factorize", "unique", "align")
        if not tracer.known(each):
            tracer.tag(each, part.taught(learned.lessons) if part and not plain else part)


def follow_unknown(tracer: Tracer, call: Call) -> None:
    """A function of an unknown library is followed by its shapes, and may have learned anything."""
    follow_function(tracer, call)
    if not any(part.is_table for _, part in inputs_of(tracer, call)):
        return
    mark = frozenset(
        [
            tracer.unknown(
                call.name.strip("_") if call.receiver is None else type(call.receiver).__name__,
                call.place,
            )
        ]
    )
    for each in (
        call.result
        if isinstance(call.result, tuple | list) and len(call.result) <= 8
        else [call.result]
    ):
        if not any(each is given for given in call.inputs) and not isinstance(each, NUMBERS):
            tracer.tag(each, (tracer.known(each) or Lineage()).taught(mark))


def computed(tracer: Tracer, call: Call, found: Sequence[Operand], result: Any) -> Lineage | None:
    tables = [(value, lineage) for value, lineage in found if lineage.is_table]
    if not tables:
        return without_tables([lineage for _, lineage in found])
    axis = call.argument(None, "axis", "dim")
    axis = next((each for each in call.args if type(each) is int), None) if axis is None else axis
    size = length_of(result)
    kept = [each for each in tables if each[1].rows and len(each[1].rows) == size]
    across = axis in (1, -1, "columns") if isinstance(axis, int | str) else False
    if call.name in REDUCTIONS or call.name in STRUCTURAL - {"where"}:
        kept = [each for each in kept if across != (each[1].axis == 1)]
    sorts_rows = call.name in ("sort", "sorted") and (len(shape_of(result)) < 2 or axis == 0)
    if not kept or sorts_rows:
        return reduced(tracer, call, found, result)
    if call.name == "align":
        return kept[0][1]
    rest = [each for each in found if not any(each is other for other in kept)]
    lineage = row_by_row(tracer, call, kept, rest, result)
    by_range = call.name == "cut" and isinstance(call.argument(1, "bins"), int)
    by_column = call.name == "normalize" and call.kwargs.get("axis") == 0
    if (call.name in POOLING and not across) or by_range or by_column:
        return lineage.taught(frozenset([statistic(tracer, call, kept[0][1], columnwise=True)]))
    return lineage


def without_tables(parts: Sequence[Lineage]) -> Lineage:
    """Combine single rows, statistics and scores."""
    result = summary(parts)
    if len(result.marks) > _MOST_MARKS and len(parts) > 1:
        newest: list[Mark] = sorted(result.marks, key=lambda mark: -mark.order)[:_MOST_MARKS]
        result = replace(result, marks=frozenset(newest))
    single = next((part for part in parts if part.rows), None)
    if single is None:
        return replace(result, ranked=parts[0].ranked)
    if len(single.columns) == 1:
        return single.taught(result.lessons)
    return Lineage(single.rows, result.columns, axis=None)


def statistic(tracer: Tracer, call: Call, table: Lineage, *, columnwise: bool = False) -> Lesson:
    """Return the lesson of a statistic over `table`; a `columnwise` one relates no two columns."""
    assert table.rows is not None
    reads = frozenset() if columnwise and len(table.columns) > 1 else table.ancestry
    what = "a matrix product" if call.name.endswith("matmul") else call.name
    return tracer.lesson("statistic", what, call.place, table.rows, reads | table.rows.picked_by)


def reduced(tracer: Tracer, call: Call, found: Sequence[Operand], result: Any) -> Lineage | None:
    """Return the lineage of a result that sums up rows."""
    parts = [lineage for _, lineage in found]
    tables = [part for part in parts if part.is_table and part.rows]
    if call.name in EXTREMES and isinstance(result, date | np.datetime64):
        return None  # only where the days are counted from
    if call.name in STRUCTURAL and not (call.name.startswith("arg") and tables):
        return None if call.name in ("set", "unique", "keys") else summary(parts)
    columnwise = call.name in REDUCTIONS and not call.name.startswith(("cor", "cov"))
    reads = union(table.ancestry for table in tables) if len(tables) > 1 else frozenset()
    lessons = [
        replace(lesson, reads=lesson.reads | reads)
        for table in tables
        if not all(column.gaps for column in table.columns) and not call.name.startswith("args")
        for lesson in [statistic(tracer, call, table, columnwise=columnwise)]
    ]
    lineage = summary(parts, lessons)
    if len(tables) == 1 and length_of(result) >= 10 and call.name not in REDUCTIONS:
        lineage = replace(lineage, lost=call.place)
    columns = [column for table in tables for column in table.columns]
    if np.prod(shape_of(result)) <= 400 and (truth := truth_among(tracer, columns, "")):
        verdicts = max(tables, key=lambda table: len(table.lessons))
        if len(tables) == 1 or not shape_of(result) or call.name in ("crosstab", "corrcoef"):
            averaged = call.name == "mean" and found[0][1] is verdicts
            score = score_by_hand(tracer, call, verdicts, truth, found[0][0] if averaged else None)
            lineage = replace(lineage, marks=frozenset([score]))
    return lineage


def row_by_row(
    tracer: Tracer,
    call: Call,
    kept: Sequence[Operand],
    rest: Sequence[Operand],
    result: Any,
    axis: int = 0,
) -> Lineage:
    """Return the lineage of a result with the rows of `kept`, which may have looked at `rest`."""
    place = call.place
    rows, parts = side_by_side(tracer, [_as_ordered_in(result, *each) for each in kept], place)
    learned = union(lineage.lessons for _, lineage in rest) | {
        statistic(tracer, call, lineage)
        for _, lineage in rest
        if lineage.is_table and lineage.rows is not rows and call.name != "isin"
        if not _is_pattern(tracer, lineage)
    }
    shape = shape_of(result)
    width = shape[1 - axis] if len(shape) == 2 else 1
    if all(len(part.columns) in (1, width) for part in parts):
        count = max(len(part.columns) for part in parts)
        columns = tuple(
            blended(tracer, [p.columns[i % len(p.columns)] for p in parts], place, call.name)
            for i in range(count)
        )
    elif call.name in REDUCTIONS or call.name in ("matmul", "dot"):
        columns = (blended(tracer, [c for part in parts for c in part.columns], place),)
    else:
        columns = (part_of(tracer, summary(parts), place),)
    if len(parts) == 1 and len(columns) == 1:
        columns = (_function_of(tracer, call, kept[0][0], columns[0], bool(rest)),)
    if call.name in GAPS:
        columns = tuple(replace(column, gaps=True) for column in columns)
    lost = next((part.lost for part in parts if part.lost), None)
    lineage = Lineage(rows, columns, axis, lost=lost).taught(learned)
    if call.name == "exp":  # a softmax takes off the maximum first, which changes no result
        shifts = {each for each in lineage.lessons if each.what in ("max", "amax")}
        columns = tuple(replace(each, lessons=each.lessons - shifts) for each in lineage.columns)
        lineage = replace(lineage, columns=columns)
    return _without_statistics(lineage) if _simulates(tracer, parts) else lineage


def _is_pattern(tracer: Tracer, table: Lineage) -> bool:
    """Tell what began as zeros or the like, such as a vector of weights, from data."""
    source = source_of(tracer, table.rows) if table.rows else None
    return source is None or source.kind == "constant"


def _function_of(tracer: Tracer, call: Call, value: Any, column: Column, mixed: bool) -> Column:
    """A simulation makes a new column from a draw, and so does parsing a text."""
    if column.origin and column.origin.kind == "drawn" and call.name != "astype":
        decided = call.name in _ORDERINGS or mixed
        return derived(tracer, column, call.place, "derived" if decided else "drawn")
    if column.origin and column.origin.kind == "constant" and call.name != "astype":
        return replace(column, origin=tracer.origin(call.place, "constant"))
    if type(value).__name__ == "StringMethods" and call.name not in ("strip", "lower", "upper"):
        return derived(tracer, column, call.place)
    return column


def _simulates(tracer: Tracer, parts: Sequence[Lineage]) -> bool:
    """Tell whether fresh noise is being mixed into made-up data, which is not yet a data set."""
    sources = [source_of(tracer, part.rows) for part in parts if part.rows]
    return (
        len(parts) > 1
        and all(source and source.kind == "drawn" for source in sources)
        and any(
            part.rows and len(part.rows.path) == 1 and _is_noise(part.columns[0]) for part in parts
        )
        and len(set(sources)) > 1
    )


def _is_noise(column: Column) -> bool:
    return bool(column.origin and column.origin.kind == "drawn") and not (
        column.lessons or column.name
    )


def _without_statistics(lineage: Lineage) -> Lineage:
    if any(lesson.kind != "statistic" for lesson in lineage.lessons) or not lineage.lessons:
        return lineage
    return replace(lineage, columns=tuple(replace(c, lessons=frozenset()) for c in lineage.columns))


def _as_ordered_in(result: Any, value: Any, lineage: Lineage) -> Lineage:
    """Reorder an operand's rows and columns as pandas did when it aligned them by label."""
    if not (is_pandas(result) and is_pandas(value) and lineage.rows):
        return lineage
    if is_frame(value) and is_frame(result) and not value.columns.equals(result.columns):
        by_name = dict(zip(value.columns, lineage.columns, strict=False))
        if len(by_name) <= MOST_COLUMNS and all(name in by_name for name in result.columns):
            lineage = replace(lineage, columns=tuple(by_name[name] for name in result.columns))
    return by_label(lineage, value.index, result.index) or lineage


def follow_broadcast(tracer: Tracer, call: Call, found: Sequence[Operand]) -> None:
    """Follow an operator on arrays. Rows along another axis are rows that it looked at."""
    shape = shape_of(call.result)

    def axis_of(value: Any, lineage: Lineage) -> int | None:
        if lineage.rows is None or lineage.axis is None:
            return None
        axis = lineage.axis + len(shape) - len(shape_of(value))
        return axis if 0 <= axis < len(shape) and shape[axis] == len(lineage.rows) else None

    axes = [axis_of(*each) for each in found]
    if not any(axis is not None for axis in axes):
        tracer.tag(call.result, replace(summary(part for _, part in found), lost=call.place))
        return
    first = min(axis for axis in axes if axis is not None)
    kept = [each for each, axis in zip(found, axes, strict=True) if axis == first]
    rest = [each for each, axis in zip(found, axes, strict=True) if axis != first]
    if first and len(shape) == 2 and len(shape_of(kept[0][0])) == 1 and rest:
        tracer.tag(call.result, summary(part for _, part in found))  # one weight for each column
    else:
        tracer.tag(call.result, row_by_row(tracer, call, kept, rest, call.result, first))


def follow_product(tracer: Tracer, call: Call) -> None:
    """Follow a matrix product, which sums over the left's last axis and the right's first."""
    found = operands(tracer, call.inputs[:2], call.place)
    left = found[0] if found and found[0][0] is call.inputs[0] else None
    if left and left[1].is_table and left[1].axis == 0 and len(shape_of(left[0])) > 1:
        blend = blended(tracer, left[1].columns, call.place)
        kept = (left[0], replace(left[1], columns=(derived(tracer, blend, call.place),)))
        tracer.tag(call.result, row_by_row(tracer, call, [kept], found[1:], call.result))
    elif left and left[1].is_row:
        single = unrelated(tracer, replace(left[1], columns=left[1].columns[:1]), call.place)
        tracer.tag(call.result, single.taught(summary(part for _, part in found).lessons))
    elif any(lineage.is_table for _, lineage in found):
        lineage = reduced(tracer, call, found, call.result)
        tracer.tag(call.result, lineage and replace(lineage, lost=None))
    elif found:
        tracer.tag(call.result, without_tables([lineage for _, lineage in found]))
