"""Follow the functions that convert, join and rearrange arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Key, Provenance
from protocol.audit._place import Place
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import blended
from protocol.audit.tracing.engine._compute import follow_function
from protocol.audit.tracing.engine._keys import notice_keys
from protocol.audit.tracing.engine._lineage import (
    Lineage,
    by_label,
    lost_at,
    named_columns,
    renamed,
    summary,
)
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._marks import marks_by_name
from protocol.audit.tracing.engine._rows import side_by_side, stacked
from protocol.audit.tracing.engine._tracer import MOST_COLUMNS, Tracer, moved
from protocol.audit.tracing.engine._values import is_array, is_frame, is_pandas, length_of, shape_of

CONVERSIONS = {
    "array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "astype", "copy",
    "deepcopy", "to_numpy", "tolist", "to_list", "list", "tuple", "Series", "DataFrame", "to_frame",
    "toarray", "todense", "tocsr", "tocsc", "tocoo", "csr_matrix", "csc_matrix", "csr_array",
    "reshape", "ravel", "flatten", "squeeze", "atleast_2d", "expand_dims", "fromiter", "matrix",
    "from_records", "tensor", "from_numpy", "as_tensor", "Categorical", "to_dict",
    "to_pandas", "from_pandas", "convert_to_tensor",
}  # fmt: skip
JOINS = {"concatenate", "concat", "vstack", "hstack", "column_stack", "stack", "append", "cat"}
REARRANGEMENTS = {"take", "delete", "repeat", "tile", "flip", "flipud", "compress", "roll"}
_FEWEST_WINDOWS, _FEWEST_BLOCKS = 10, 15
SPLITS = {"split", "array_split", "vsplit"}


def follow_conversion(tracer: Tracer, call: Call) -> None:
    given = call.argument(0, "data", "object") if call.receiver is None else call.receiver
    result = call.result
    records = is_frame(result) and isinstance(given, dict | list)
    if records and (results := lineage_of(tracer, given)) and results.marks:
        by_name = marks_by_name(tracer, given, result)
        tracer.tag(result, Lineage(marks=results.marks, by_name=by_name))
        return
    if isinstance(given, dict) and is_frame(result):
        _follow_dictionary(tracer, call, given)
        return
    converts = is_array(result) or isinstance(result, list)
    lineage = data_of(tracer, given, call.place) if converts else lineage_of(tracer, given)
    if lineage is None or result is given:
        return
    shape = shape_of(result)
    if lineage.view and lineage.rows and not lineage.base_of("stages"):
        lineage = replace(lineage, view=None)
    if lineage.is_table and lineage.rows and shape:
        count = len(lineage.rows)
        if shape[lineage.axis or 0 :][:1] != (count,):
            axis = shape.index(count) if count in shape else None
            lost = lost_at(call.place, [lineage])
            lineage = lost if axis is None else replace(lineage, axis=axis)
        lineage = _reshaped(tracer, call, lineage, given, shape)
    elif lineage.is_table and call.name == "to_dict":
        lineage = summary([lineage])
    elif lineage.is_row and len(shape) == 2 and shape[0] == 1:
        lineage = replace(lineage, axis=0)
    elif isinstance(given, list) and is_array(result) and not lineage.rows:
        lineage = _from_list_of_arrays(tracer, call, given) or lineage
    tracer.tag(result, lineage)
    if is_frame(result) and not is_frame(given) and (table := tracer.known(result)) and table.rows:
        table = replace(table, columns=renamed(table.columns, result.columns))
        tracer.tag(result, table)
        notice_keys(tracer, call.place, result, table)


def _from_list_of_arrays(tracer: Tracer, call: Call, given: list[Any]) -> Lineage | None:
    """`np.array([a, b])` has the rows of `a` and `b` along its second axis."""
    parts = [tracer.known(each) for each in given]
    tables = [part for part in parts if part and part.is_table and part.axis == 0]
    if not given or len(tables) != len(given) or is_frame(call.result):
        return None
    if len(given) >= _FEWEST_WINDOWS and any(t.rows is not tables[0].rows for t in tables):
        return _windows(tracer, call, tables)
    rows, tables = side_by_side(tracer, tables, call.place)
    return Lineage(rows, tuple(blended(tracer, t.columns, call.place) for t in tables), axis=1)


def _windows(tracer: Tracer, call: Call, tables: list[Lineage]) -> Lineage:
    """Each array becomes one row. A window over a series stands for the row that follows it."""
    pieces = [table.rows for table in tables if table.rows]
    following = np.array([piece.ids[-1] + 1 for piece in pieces])
    source = tracer.space.source_of(int(pieces[0].ids[0]))
    inside = (following > source.start) & (following <= source.start + source.size)
    if len(pieces) == len(tables) and inside.all() and (np.diff(following) > 0).all():
        ids = np.minimum(following, source.start + source.size - 1)
        rows = moved(pieces[0], ids, call.place, "cut into windows")
    else:
        kind: Provenance = "drawn" if source.kind == "drawn" else "built"
        rows = tracer.new_rows(len(tables), kind, call.place, "collected")
    columns = tracer.new_columns(call.result, "built", call.place)
    return Lineage(rows, columns).taught(summary(tables).lessons)


def _reshaped(
    tracer: Tracer, call: Call, lineage: Lineage, given: Any, shape: tuple[int, ...]
) -> Lineage:
    if not lineage.is_table or isinstance(call.result, list | tuple):
        return lineage
    width = shape[1 - (lineage.axis or 0)] if len(shape) == 2 else 1
    if is_frame(given) and is_frame(call.result):
        return replace(lineage, columns=named_columns(lineage, call.result.columns))
    if isinstance(given, list) and len(lineage.columns) == 1 < width:
        fresh = tracer.new_columns(call.result, "built", call.place)
        return replace(lineage, columns=fresh).taught(lineage.lessons)
    if len(lineage.columns) in (1, width):
        return lineage
    return replace(lineage, columns=(blended(tracer, lineage.columns, call.place),))


def _follow_dictionary(tracer: Tracer, call: Call, given: dict[Any, Any]) -> None:
    frame = call.result
    everything = lineage_of(tracer, given)
    parts = {name: _column_for(tracer, call.place, value, frame) for name, value in given.items()}
    tables = {name: part for name, part in parts.items() if part and part.is_table}
    if not tables or _sums_up(parts):
        tracer.tag(frame, everything)
        return
    rows, aligned = side_by_side(tracer, list(tables.values()), call.place)
    parts |= zip(tables, aligned, strict=True)
    columns = tuple(
        replace(part.columns[0], name=str(name), made=call.place)
        if (part := parts.get(name))
        else Column(tracer.origin(call.place, "constant"), name=str(name))
        for name in frame.columns
    )
    tracer.tag(frame, lineage := Lineage(rows, columns))
    notice_keys(tracer, call.place, frame, lineage)


def _sums_up(parts: dict[Any, Lineage | None]) -> bool:
    return any(part and not part.rows and part.lessons for part in parts.values()) and not any(
        part and part.rows and len(part.rows.path) > 1 for part in parts.values()
    )


def _column_for(tracer: Tracer, place: Place, value: Any, frame: Any) -> Lineage | None:
    lineage = data_of(tracer, value, place)
    if lineage and lineage.rows and is_pandas(value):
        return by_label(lineage, value.index, frame.index) or summary([lineage])
    return lineage


def follow_join(tracer: Tracer, call: Call) -> None:
    given = call.args[:2] if call.name == "append" else call.argument(0, "objs", "tup", "blocks")
    if not isinstance(given, list | tuple):
        follow_function(tracer, call)
        return
    axis = call.argument(2 if call.name == "append" else 1, "axis", "dim")
    across = call.name in ("hstack", "column_stack") or axis in (1, -1, "columns")
    across = across or call.kwargs.get("how") == "horizontal"
    join(tracer, call, list(given), across=across and len(shape_of(call.result)) > 1)


def join(tracer: Tracer, call: Call, given: list[Any], *, across: bool) -> None:
    """Follow values that are put side by side, or else one after another."""
    result, place = call.result, call.place
    found = [
        data_of(tracer, each, place) if is_array(each) else lineage_of(tracer, each)
        for each in given
    ]
    known = [part for part in found if part]
    if not known and len(given) < _FEWEST_BLOCKS:
        return
    if any(part.marks for part in known) or (known and not any(part.rows for part in known)):
        tracer.tag(result, summary(known))
    elif known and all(part.is_row for part in known):
        tracer.tag(result, lineage_of(tracer, given) if len(known) == len(given) else None)
    elif call.name in ("stack", "vstack") and not across and len(shape_of(given[0])) == 1:
        tracer.tag(result, _from_list_of_arrays(tracer, call, given) or summary(known))
    elif across:
        tracer.tag(result, _widened(tracer, call, given))
    else:
        pieces = [(each, data_of(tracer, each, place, surely=True)) for each in given]
        parts = [_in_columns_of(result, each, part) for each, part in pieces if part and part.rows]
        whole = stacked(tracer, parts, place, "joined")
        sizes = [len(p.rows) for p in parts if p.rows and len(p.rows.path) == 1]
        if whole.rows and len(sizes) == len(parts) >= _FEWEST_BLOCKS:  # perhaps one for each entity
            blocks = np.repeat(np.arange(len(sizes)), sizes)
            tracer.emit(Key(place, "", whole.rows, blocks, None, certain=False))
        fits = len(whole.rows or ()) == length_of(result)
        tracer.tag(result, whole if fits else lost_at(place, known))


def _in_columns_of(result: Any, value: Any, lineage: Lineage) -> Lineage:
    if is_frame(result) and is_frame(value):
        return replace(lineage, columns=named_columns(lineage, result.columns))
    return lineage


def _widened(tracer: Tracer, call: Call, given: list[Any]) -> Lineage:
    result, place = call.result, call.place
    parts = [
        _column_for(tracer, place, each, result)
        if is_pandas(result)
        else data_of(tracer, each, place, surely=True)
        for each in given
    ]
    tables = [part for part in parts if part and len(part.rows or ()) == length_of(result)]
    if len(tables) < len(given):
        return lost_at(place, parts)
    rows, tables = side_by_side(tracer, tables, place)
    columns: list[Column] = []
    for value, table in zip(given, tables, strict=True):
        width = (*shape_of(value), 1, 1)[1]
        columns += table.columns if len(table.columns) == width else table.columns[:1] * width
    if len(columns) > MOST_COLUMNS and not is_frame(result):
        return Lineage(rows, (blended(tracer, list(dict.fromkeys(columns)), place),))
    return Lineage(rows, tuple(columns))


def follow_rearrangement(tracer: Tracer, call: Call) -> None:
    """Replay `np.repeat`, `np.delete`, `np.split` and their like on the positions."""
    whole, *rest = call.inputs[: len(call.args) + (call.receiver is not None)]
    lineage = data_of(tracer, whole, call.place)
    if not (lineage and lineage.rows and lineage.axis == 0 and is_array(whole)):
        follow_function(tracer, call)
        return
    options = {name: value for name, value in call.kwargs.items() if name != "axis"}
    axis = call.kwargs.get("axis", rest[1] if len(rest) > 1 else None)
    if call.name == "tile":
        rest = [np.ravel(rest[0])[0] if np.size(rest[0]) >= len(shape_of(whole)) else 1]
    function = getattr(np, "split" if call.name == "vsplit" else call.name)
    if axis in (1, -1) and len(shape_of(whole)) == 2:
        found = function(np.arange(shape_of(whole)[1]), *rest[:1], **options)
    elif axis == 0 or len(shape_of(whole)) == 1 or call.name in (*SPLITS, "tile", "flipud"):
        found, axis = function(lineage.rows.ids, *rest[:1], **options), 0
    else:
        tracer.tag(call.result, lost_at(call.place, [lineage]))
        return
    chooser = summary(part for each in rest[:1] if (part := lineage_of(tracer, each)))
    many = call.name in SPLITS
    for result, own in zip(call.result, found, strict=True) if many else [(call.result, found)]:
        if axis == 0:
            rows = moved(lineage.rows, own.ravel(), call.place, call.name, may_repeat=True)
            tracer.tag(result, replace(lineage, rows=rows) if own.ndim == 1 else None)
        elif len(lineage.columns) == shape_of(whole)[1]:
            columns = tuple(lineage.columns[each] for each in np.ravel(own))
            tracer.tag(result, replace(lineage, columns=columns).taught(chooser.lessons))
        else:
            column = Column(tracer.origin(call.place), lessons=lineage.lessons | chooser.lessons)
            tracer.tag(result, replace(lineage, columns=(column,)))
