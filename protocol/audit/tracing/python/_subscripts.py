"""Follow `value[key]`: which rows and columns it takes, and what chose them."""

import sys
import weakref
from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Origin, Rows, Step, models_in
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import derived, part_of
from protocol.audit.tracing.engine._compute import statistic
from protocol.audit.tracing.engine._lineage import Lineage, lost_at, named_columns, summary
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._marks import choose, narrowed
from protocol.audit.tracing.engine._scores import Tally
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import (
    is_a,
    is_array,
    is_frame,
    is_pandas,
    length_of,
    shape_of,
)
from protocol.audit.tracing.python._lists import read_item

ALL = slice(None)


def follow_subscript(tracer: Tracer, call: Call) -> None:
    whole, key = call.args
    if type(key) is int and tracer.bags.get(whole) and tracer.known(call.result):
        return  # the item has its own lineage, and the list may still be growing
    sequence = is_array(whole) or isinstance(whole, list | tuple)
    lineage = data_of(tracer, whole, call.place) if sequence else tracer.known(whole)
    if lineage is None or lineage.rows is None:
        _follow_lookup(tracer, call, lineage)
    elif lineage.axis is None:
        _follow_cell(tracer, call, lineage)
    elif lineage.view is not None and lineage.view.kind == "groups":
        columns = named_columns(lineage, key if isinstance(key, list) else [key])
        names = key if isinstance(key, list) else None
        tracer.tag(call.result, replace(lineage, columns=columns, names=names))
    elif not shape_of(whole) and lineage.view is None:  # an accessor such as `.str`
        tracer.tag(call.result, replace(lineage, columns=(part_of(tracer, lineage, call.place),)))
    else:
        _follow_table(tracer, call, lineage)


def _follow_lookup(tracer: Tracer, call: Call, lineage: Lineage | None) -> None:
    """Follow a subscript of something that has no rows: a table of results, a map, a statistic."""
    whole, key = call.args
    chooser = lineage_of(tracer, key)
    if lineage and lineage.ranked and call.site.literal and _takes_an_end(key):
        choose(tracer, call, lineage.ranked)
        lineage = replace(lineage, ranked=frozenset())
    if not is_array(whole) and not (lineage and lineage.view):
        if lineage_of(tracer, call.result):
            return
        lineage = tracer.known(whole) if isinstance(whole, dict) else lineage
    if chooser and chooser.is_table and 0 < length_of(call.result) == len(chooser.rows or ()):
        column = derived(tracer, chooser.columns[0], call.place)
        looked_up = Lineage(chooser.rows, (column,))
        tracer.tag(call.result, looked_up.taught(lineage.lessons) if lineage else looked_up)
        return
    parts = [summary([chooser])] if chooser and chooser.lessons else []
    if lineage:
        source = lineage.view.base if lineage.view else whole
        parts.insert(0, narrowed(tracer, lineage, source, call.result))
    if parts:
        result = replace(parts[0], columns=summary(parts).columns, view=None)
        tracer.tag(call.result, result)
        tracer.recent.append((call.result, result))


def _takes_an_end(key: Any) -> bool:
    first = key[0] if isinstance(key, tuple) and key else key
    if isinstance(first, slice):
        return (first.start or 0, first.stop) in ((0, 1), (-1, None))
    return isinstance(first, int) and first in (0, -1)


def _follow_cell(tracer: Tracer, call: Call, row: Lineage) -> None:
    whole, key = call.args
    columns: tuple[Column, ...] = (Column(lessons=row.lessons),)
    if isinstance(whole, np.ndarray) and whole.shape == (len(row.columns),):
        positions = np.arange(len(whole))[key].ravel()
        columns = tuple(row.columns[each] for each in positions) or columns
    elif row.names is not None and isinstance(key, str):
        columns = named_columns(row, [key])
    elif isinstance(key, int | str):
        fields = tracer.memory(Fields)
        if (call.site, key) not in fields:
            fields[call.site, key] = tracer.origin(call.place)
        columns = (Column(fields[call.site, key], lessons=row.lessons),)
    cell = Lineage(row.rows, columns, axis=None)
    tracer.tag(call.result, cell)
    tracer.recent.append((call.result, cell))


def split_key(whole: Any, key: Any, kind: str) -> tuple[Any, Any]:
    """Return the parts of `key` that pick rows and columns."""
    if is_frame(whole) and not kind:
        masks = isinstance(key, slice) or callable(key) or _is_mask(key)
        return (key, ALL) if masks else (ALL, key)
    if not isinstance(key, tuple) or (is_pandas(whole) and not is_frame(whole)):
        return (ALL if key is Ellipsis else key), ALL
    parts = [part for part in key if part is not None]
    if parts and parts[0] is Ellipsis:
        return (ALL, parts[-1]) if len(shape_of(whole)) > len(parts) - 1 else (parts[1], ALL)
    parts = [ALL if part is Ellipsis else part for part in parts]
    return (*parts, ALL, ALL)[0], (*parts, ALL, ALL)[1]


def _is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and isinstance(key[0], bool | np.bool_)
    dtype = getattr(key, "dtype", None)
    return getattr(dtype, "kind", "") == "b" or is_frame(key) or str(dtype) == "torch.bool"


def is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key == ALL


def positions(whole: Any, key: Any, kind: str, axis: int) -> Any:
    """Apply one axis of a key to that axis's positions, by the library's own rules."""
    count = shape_of(whole)[axis]
    if not is_pandas(whole) or kind in ("iloc", "iat"):
        found = np.arange(count)[np.asarray(key) if is_array(key) else key]
    else:
        numbered = sys.modules["pandas"].Series(np.arange(count), index=whole.axes[axis])
        key = np.asarray(key) if axis and _is_mask(key) else key
        found = numbered.loc[key] if kind else numbered[key]
    return np.asarray(found)


def _follow_table(tracer: Tracer, call: Call, lineage: Lineage) -> None:
    whole, key = call.args
    kind = ""
    if lineage.view:
        kind, whole = lineage.view.kind, lineage.view.base
        lineage = replace(lineage, view=None)
    like_numpy = isinstance(whole, np.ndarray | list | tuple) or is_a(whole, "torch", "Tensor")
    if not (is_pandas(whole) or like_numpy or hasattr(whole, "tocsr")):
        tracer.tag(call.result, _foreign_part(tracer, call, lineage))
        return
    row_key, column_key = split_key(whole, key, kind)
    if lineage.axis == 1:
        row_key, column_key = column_key, row_key
    rows, axis = lineage.rows, lineage.axis
    assert rows is not None and axis is not None
    lineage = _with_columns(tracer, call, lineage, whole, column_key, kind)
    chooser = None if isinstance(row_key, slice | int) else lineage_of(tracer, row_key)
    if is_everything(row_key) or is_frame(row_key):
        ahead = key is None or (isinstance(key, tuple) and key[0] is None)
        axis = min(axis + ahead, len(shape_of(call.result)) - 1)
        tracer.tag(call.result, replace(lineage, axis=axis))
    elif row_key is None:
        tracer.tag(call.result, replace(lineage, axis=1))
    elif callable(row_key):
        found = whole.index.get_indexer(call.result.index)
        tracer.tag(call.result, replace(lineage, rows=picked(call, rows, found, None)))
    elif isinstance(row_key, int | np.integer) and (kind == "iloc" or not is_pandas(whole)):
        _follow_row(tracer, call, lineage, int(row_key), chooser)
    else:
        found = positions(whole, row_key, kind, axis)
        sliced = call.site.loop and isinstance(whole, np.ndarray) and isinstance(row_key, slice)
        if found.ndim == 0 or (sliced and found.size == 1):
            _follow_row(tracer, call, lineage, int(found.item()), chooser)
        else:
            _follow_rows(tracer, call, lineage, found, row_key, chooser)
    if isinstance(call.result, np.ndarray) and call.result.base is not None and not kind:
        tracer.memory(ArrayViews).note(call.result, whole, key)


def _follow_row(
    tracer: Tracer, call: Call, table: Lineage, position: int, chooser: Lineage | None
) -> None:
    item = read_item(tracer, call.site.loop, table, position, call.result)
    if chooser and chooser.lessons and not chooser.rows:  # such as the nearest neighbour's label
        tracer.tag(call.result, learned := summary([chooser], [statistic(tracer, call, item)]))
        tracer.recent.append((call.result, learned))


def _follow_rows(
    tracer: Tracer, call: Call, table: Lineage, found: Any, key: Any, chooser: Lineage | None
) -> None:
    assert table.rows is not None
    searched = chooser and chooser.is_table and chooser.lessons and not _is_mask(key)
    if chooser and searched and chooser.rows and len(chooser.rows) == length_of(call.result):
        lessons = chooser.lessons | table.lessons | {statistic(tracer, call, table)}
        column = Column(tracer.origin(call.place), lessons=lessons)
        tracer.tag(call.result, Lineage(chooser.rows, (column,)))
    elif found.size == shape_of(call.result)[table.axis or 0] and np.ndim(key) <= 2:
        split = tracer.memory(Splitters).get(len(table.rows))
        rows = picked(call, table.rows, found.ravel(), chooser if _is_mask(key) else None, key)
        if chooser and _is_mask(key) and len(table.columns) == len(chooser.columns) == 1:
            table = _judged_by(table, chooser)
        if chooser and _is_mask(key) and chooser.columns[0].truth:
            tracer.memory(Tally).mask = chooser
        if split and rows.path[-1].what == "indexed" and not rows.path[-1].repeats:
            rows = replace(rows, path=(*rows.path[:-1], replace(split, count=len(rows))))
        result = replace(table, rows=rows)
        if chooser and not chooser.rows and chooser.lessons and len(rows) < 10:
            result = result.taught(chooser.lessons)
        tracer.tag(call.result, result)
    else:
        tracer.tag(call.result, lost_at(call.place, [table]))


def _judged_by(values: Lineage, mask: Lineage) -> Lineage:
    """`predicted[labels == 1]` compares the two, as a recall does."""
    guess, truth = values.columns[0], mask.columns[0]
    labels = [each.label for each in models_in(guess.lessons) if each.label in truth.ancestry]
    return replace(values, columns=(replace(guess, truth=labels[0]),)) if labels else values


def picked(call: Call, rows: Rows, found: Any, mask: Lineage | None, key: Any = None) -> Rows:
    """Return the rows at the positions `found`."""
    what = "sliced" if isinstance(key, slice) else "filtered" if _is_mask(key) else "indexed"
    result = moved(rows, rows.ids[found], call.place, what, may_repeat=what == "indexed")
    if mask is None:
        return result
    by_value = any(column.name for column in mask.columns)
    statistics = [
        each for each in mask.lessons if each.kind != "model" and each.what != "value_counts"
    ]
    step = replace(result.path[-1], ordered=by_value, lessons=frozenset(statistics))
    return Rows(result.ids, (*result.path[:-1], step), mask.ancestry)


def _with_columns(
    tracer: Tracer, call: Call, lineage: Lineage, whole: Any, key: Any, kind: str
) -> Lineage:
    shape = shape_of(whole)
    if is_everything(key) or len(shape) < 2:
        return lineage
    across = 1 - (lineage.axis or 0)
    if len(lineage.columns) != shape[across] or callable(key):
        columns: tuple[Column, ...] = (part_of(tracer, lineage, call.place),)
    elif isinstance(key, str) and is_frame(whole) and whole.columns.is_unique:
        columns = (lineage.columns[whole.columns.get_loc(key)],)
    else:
        found = positions(whole, key, kind or "loc", across).ravel()
        if len(shape_of(call.result)) == 1 and len(found) == length_of(call.result) > shape[across]:
            return replace(lineage, columns=(part_of(tracer, lineage, call.place),))
        columns = tuple(lineage.columns[each] for each in found) or (Column(),)
    lineage = replace(lineage, columns=columns)
    chooser = lineage_of(tracer, key)
    if chooser and chooser.lessons and np.prod(shape_of(call.result)[1:]) < shape[1]:
        return lineage.taught(chooser.lessons)
    return lineage


def _foreign_part(tracer: Tracer, call: Call, lineage: Lineage) -> Lineage:
    assert lineage.rows is not None
    key = call.args[1]
    column = part_of(tracer, lineage, call.place)
    first = key[0] if isinstance(key, tuple) else key
    if isinstance(first, slice):
        rows = picked(call, lineage.rows, first, None, first)
        return Lineage(rows, (column,))
    if isinstance(key, str) or (isinstance(key, list) and key and isinstance(key[0], str)):
        return Lineage(lineage.rows, (column,))
    return lost_at(call.place, [lineage])


class Fields(dict[object, Origin]):
    """The column that each `record[key]` in the source reads."""


class Splitters(dict[int, Step]):
    """The latest splitter of each number of rows: positions into that many are taken for its."""


class ArrayViews:
    """The latest NumPy views, whose changes in place also change the array that they show."""

    def __init__(self) -> None:
        self.latest: dict[int, tuple[Any, Any, Any]] = {}

    def note(self, view: Any, whole: Any, key: Any) -> None:
        if isinstance(whole, np.ndarray):
            if len(self.latest) > 16:
                del self.latest[next(iter(self.latest))]
            self.latest[id(view)] = (weakref.ref(view), weakref.ref(whole), key)
