"""Follow assignments into arrays, tables and records."""

from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Rows
from protocol.audit._place import Place, Site
from protocol.audit.tracing.engine._columns import blended, part_of
from protocol.audit.tracing.engine._compute import without_tables
from protocol.audit.tracing.engine._keys import notice_key
from protocol.audit.tracing.engine._lineage import Lineage, by_label, scoped, summary, taught
from protocol.audit.tracing.engine._lookup import data_of, lineage_of, recalled
from protocol.audit.tracing.engine._rows import rank, side_by_side
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import is_array, is_frame, is_pandas, length_of, shape_of
from protocol.audit.tracing.python._subscripts import (
    ArrayViews,
    is_everything,
    positions,
    split_key,
)


def follow_assignment(tracer: Tracer, site: Site, notes: list[tuple[Any, Any]]) -> None:
    """Follow an assignment from its parts in the order that Python evaluated them."""
    merges = site.name not in ("store", "unpack")
    at = max(index for index, (slot, _) in enumerate(notes) if slot == "value")
    whole = notes[at][1]
    parts = notes[max(at - 2, 0) : at] if merges else notes[at + 1 :]
    for (slot, target), (_, keyed) in zip(parts, [*parts[1:], (None, None)], strict=True):
        attribute = isinstance(slot, tuple)
        if attribute:
            (index, key), (target, old) = slot, target
        elif isinstance(slot, int) and keyed is not None:
            index, (key, old) = slot, keyed
        else:
            continue
        if site.name == "unpack" and not isinstance(whole, tuple | list):
            continue
        value = whole[index] if site.name == "unpack" else whole
        if merges and old is not None:
            _follow_update(tracer, site.place, old, value, peek(target, key, attribute=attribute))
        elif not attribute or (is_frame(target) and key in target.columns):
            follow_store(tracer, site, target, key, value, merges=merges)


def follow_store(
    tracer: Tracer, site: Site, target: Any, key: Any, value: Any, *, merges: bool = False
) -> None:
    """Follow `target[key] = value`; it `merges` if the old content stays in the new, as in `+=`."""
    lineage, kind, place = tracer.table.get(target), "", site.place
    if lineage and lineage.view:
        kind, target = lineage.view.kind, lineage.view.base
    if not is_array(target):
        if isinstance(target, list) and lineage and (given := lineage_of(tracer, value)):
            tracer.tag(target, summary([lineage, given]) if given.marks else lineage)
        return
    given = data_of(tracer, value, place) if is_array(value) else lineage_of(tracer, value)
    if given and given.marks:
        old = tracer.known(target)
        results = summary([given, old] if old and not old.rows else [given])
        by_name = dict(old.by_name or {}) if old else {}
        if is_frame(target) and isinstance(name := split_key(target, key, kind)[1], str):
            by_name[name] = by_name.get(name, frozenset()) | given.marks
        tracer.tag(target, replace(results, by_name=by_name))
        if isinstance(target, np.ndarray) and target.base is not None:  # `grid[i][j] = score`
            tracer.tag(target.base, summary([results, tracer.known(target.base) or results]))
        return
    lineage = data_of(tracer, target, place)
    if lineage is None or lineage.rows is None or lineage.axis != 0:
        if given and given.is_table and is_frame(target) and len(given.rows or ()) == len(target):
            lineage = Lineage(given.rows, (Column(),) * target.shape[1], names=target.columns)
        else:
            if given:
                tracer.tag(target, summary([given, lineage] if lineage else [given]))
            return
    row_key, column_key = split_key(target, key, kind)
    if callable(row_key) or len(shape_of(row_key)) > 1:
        tracer.tag(target, lineage.taught(given.lessons) if given else lineage)
        return
    places = _column_places(target, lineage, column_key, kind)
    if is_everything(row_key):
        lineage = _store_columns(tracer, place, target, lineage, places, value, given, merges)
    else:
        found = positions(target, row_key, kind, 0).ravel()
        if given is None and (learned := recalled(tracer, site, value, lineage)):
            given = summary([], learned)
        lineage = _store_cells(tracer, place, lineage, found, places, given, row_key)
    tracer.tag(target, lineage)
    if is_frame(target) and isinstance(column_key, str) and is_everything(row_key):
        notice_key(tracer, place, column_key, target[column_key], lineage, places[0])
    write_through(tracer, target)


def _column_places(target: Any, lineage: Lineage, key: Any, kind: str) -> list[int]:
    shape = shape_of(target)
    if len(shape) != 2 or shape[1] != len(lineage.columns) or is_everything(key):
        return list(range(len(lineage.columns)))
    return list(dict.fromkeys(positions(target, key, kind or "loc", 1).ravel().tolist()))


def _store_columns(
    tracer: Tracer,
    place: Place,
    target: Any,
    lineage: Lineage,
    places: list[int],
    value: Any,
    given: Lineage | None,
    merges: bool,
) -> Lineage:
    columns, rows = list(lineage.columns), lineage.rows
    if given is None and length_of(value) == length_of(target):
        given = data_of(tracer, value, place)
    if given and is_pandas(value) and is_pandas(target):
        given = by_label(given, value.index, target.index) or summary([given])
    if given and given.is_table and len(given.rows or ()) == length_of(target):
        rows, (_, given) = side_by_side(tracer, [lineage, given], place)
        new = list(given.columns)
        if len(new) != len(places):
            new = [part_of(tracer, given, place) for _ in places]
    else:
        lessons = given.lessons if given else frozenset()
        new = [Column(tracer.origin(place, "constant"), lessons=lessons) for _ in places]
    partly = len(columns) == 1 and len(shape_of(target)) > 1 and shape_of(target)[1] > 1
    for position, column in zip(places, new, strict=True):
        if merges or partly:
            column = blended(tracer, [columns[position], column], place)
        name = str(target.columns[position]) if is_frame(target) else None
        again = column.origin is columns[position].origin
        columns[position] = replace(column, name=name, made=column.made if again else place)
    return replace(lineage, rows=rows, columns=tuple(columns))


def _store_cells(
    tracer: Tracer,
    place: Place,
    lineage: Lineage,
    found: Any,
    places: list[int],
    given: Lineage | None,
    row_key: Any,
) -> Lineage:
    """Store into some rows. What the value learned reaches only those, as out of fold."""
    assert lineage.rows is not None
    columns, rows = list(lineage.columns), lineage.rows
    aligned = given is not None and given.rows is not None and len(given.rows) == len(found)
    if given and given.rows and aligned:
        here = replace(lineage, rows=Rows(rows.ids[found]))
        if rank(tracer, here)[0] < rank(tracer, given)[0]:
            rows = Rows(rows.ids.copy(), given.rows.path[:-1] or given.rows.path)
            rows.ids[found] = given.rows.ids
    mask = lineage_of(tracer, row_key) if is_array(row_key) else None
    for index, position in enumerate(places):
        old = columns[position]
        if given and given.rows and aligned:
            fits = len(given.columns) == len(places)
            new = given.columns[index] if fits else Column(lessons=given.lessons)
            new = replace(new, lessons=scoped(new.lessons - old.lessons, given.rows))
            columns[position] = blended(tracer, [old, new], place)
        elif given:
            columns[position] = taught(old, given.lessons)
        elif mask and mask.is_table and (old.origin is None or old.origin.kind == "constant"):
            columns[position] = replace(blended(tracer, mask.columns, place), made=place)
    return replace(lineage, rows=rows, columns=tuple(columns))


def write_through(tracer: Tracer, view: Any) -> None:
    """Pass what a NumPy view learned in place on to the array that it shows."""
    seen, base, key = tracer.memory(ArrayViews).latest.get(id(view), (None, None, None))
    if seen is None or seen() is not view or (whole := base()) is None:
        return
    lineage, changed = tracer.known(whole), tracer.known(view)
    if lineage and changed and changed.rows and np.may_share_memory(view, whole):
        partial = not is_everything(split_key(whole, key, "")[0])
        lessons = changed.lessons - lineage.lessons
        tracer.tag(whole, lineage.taught(scoped(lessons, changed.rows) if partial else lessons))


def peek(target: Any, key: Any, *, attribute: bool) -> Any:
    """Read a slot of a plain record, dictionary or list without running any of the user's code."""
    holder = getattr(target, "__dict__", None) if attribute else target
    if isinstance(holder, dict):
        return dict.get(holder, key) if type(key) in (str, int) else None
    if type(holder) is list and isinstance(key, int | np.integer):
        return holder[key] if -len(holder) <= key < len(holder) else None
    return None


def _follow_update(tracer: Tracer, place: Place, old: Any, value: Any, new: Any) -> None:
    """Follow `record.slot += value`, given the slot's content before and after."""
    parts = [part for each in (old, value) if (part := lineage_of(tracer, each))]
    tables = [part for part in parts if part.is_table and len(part.rows or ()) == length_of(new)]
    if tables:
        rows, tables = side_by_side(tracer, tables, place)
        widest = max(tables, key=lambda table: len(table.columns))
        tracer.tag(new, replace(widest, rows=rows).taught(summary(parts).lessons))
    elif parts:
        tracer.tag(new, without_tables([summary([part]) for part in parts]))
