"""Follow Python's operators and attributes."""

from dataclasses import replace
from typing import Any

from protocol.audit._events import Column
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import blended
from protocol.audit.tracing.engine._compute import (
    follow_broadcast,
    follow_product,
    operands,
    without_tables,
)
from protocol.audit.tracing.engine._lineage import Lineage, View, lost_at, union
from protocol.audit.tracing.engine._lookup import data_of, lineage_of, recent
from protocol.audit.tracing.engine._marks import follow_contest, follow_judgement, narrowed, show
from protocol.audit.tracing.engine._scores import count_verdict, remember_truth, settle_tally
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import is_array, is_frame, is_pandas, shape_of
from protocol.audit.tracing.python._assignments import write_through
from protocol.audit.tracing.python._lists import Conditions, follow_list_operator, guess_for_row

_ORDERS = {"lt", "le", "gt", "ge"}
_SAME_ROWS = {"values", "array", "A", "A1", "real", "str", "dt", "cat", "codes", "sparse", "data"}
_LAYOUT = {"shape", "size", "ndim", "dtype", "dtypes", "name", "nnz", "nbytes", "empty", "plot"}


def follow_operator(tracer: Tracer, call: Call) -> None:
    left = call.args[0]
    if isinstance(left, str) and call.name in ("mod", "imod"):
        show(tracer, call.args[1])
    elif call.name.endswith("matmul"):
        follow_product(tracer, call)
    elif isinstance(call.result, list):
        follow_list_operator(tracer, call)
    elif is_array(call.result):
        _follow_arrays(tracer, call)
    elif call.name not in ("truediv", "itruediv") or not settle_tally(tracer, call):
        _follow_scalars(tracer, call)


def _follow_arrays(tracer: Tracer, call: Call) -> None:
    found = operands(tracer, call.args, call.place)
    if any(lineage.is_table for _, lineage in found):
        follow_broadcast(tracer, call, found)
        remember_truth(tracer, call)
        if call.result is call.args[0]:
            write_through(tracer, call.result)
    elif found:
        tracer.tag(call.result, without_tables([lineage for _, lineage in found]))
        if call.name in _ORDERS:
            follow_judgement(tracer, call)


def _follow_scalars(tracer: Tracer, call: Call) -> None:
    sides = [lineage_of(tracer, each, depth=1) for each in call.args]
    if call.name in ("eq", "ne", "sub"):
        sides = _just_read(tracer, call.args, sides)
    if call.name in ("eq", "ne"):
        guesses = [guess_for_row(tracer, call.site.loop, side) for side in sides]
        sides = (
            [guess or side for guess, side in zip(guesses, sides, strict=True)]
            if guesses.count(None) == 1
            else sides
        )
    if call.name in _ORDERS:
        follow_judgement(tracer, call)
    parts = [side for side in sides if side]
    if not parts:
        return
    # A running total belongs to the row that was added last.
    lineage = without_tables(parts[::-1] if call.name in ("add", "iadd") else parts)
    if call.name in ("eq", "ne") and lineage.rows:  # a guess that was voted on has no row
        parts = [
            part if part.rows else replace(part, rows=lineage.rows, axis=None) for part in parts
        ]
    singles = [part for part in parts if part.is_row and len(part.columns) == 1]
    if len(singles) == 2 and any(part.lessons for part in singles):
        column = blended(tracer, [part.columns[0] for part in singles], call.place, call.name)
        guess = max(singles, key=lambda part: len(part.lessons))
        if column.truth and not any(part.columns[0].truth for part in singles):
            lineage = replace(guess, columns=(column,))
            count_verdict(tracer, call, lineage)
            tracer.recent.append((call.result, lineage))
    if call.name in _ORDERS:
        if lineage.marks:
            follow_contest(tracer, call, sides[0], sides[1])
        if not lineage.rows and not lineage.scores:
            tracer.memory(Conditions).note(call.site.loop, lineage.lessons)
    if not any(call.result is each for each in call.args):
        tracer.tag(call.result, lineage)


def _just_read(
    tracer: Tracer, values: tuple[Any, ...], known: list[Lineage | None]
) -> list[Lineage | None]:
    """Find both sides among the latest items, also when they are one object such as 1."""
    if values[0] is values[1]:
        both = [lineage for item, lineage in tracer.recent if item is values[0]][-2:]
        return list(both) if len(both) == 2 else known
    return [side or recent(tracer, value) for value, side in zip(values, known, strict=True)]


def follow_attribute(tracer: Tracer, call: Call) -> None:
    owner, name = call.args
    if name in _LAYOUT:
        return
    lineage = data_of(tracer, owner, call.place) if is_array(owner) else tracer.known(owner)
    if name in ("loc", "iloc", "at", "iat") and is_pandas(owner):
        tracer.tag(call.result, replace(lineage or Lineage(), view=View(name, owner)))
    elif lineage is None or (
        lineage.view and lineage.view.kind in ("network", "batches", "dataset")
    ):
        return
    elif lineage.rows is None:
        if not tracer.known(call.result):
            tracer.tag(call.result, narrowed(tracer, lineage, owner, call.result))
    elif lineage.names is not None and name not in _SAME_ROWS and name in lineage.names:
        column = lineage.columns[list(lineage.names).index(name)]
        tracer.tag(call.result, replace(lineage, columns=(column,), names=None))
    elif name == "T" and lineage.axis is not None and len(shape_of(owner)) == 2:
        if is_frame(owner):
            tracer.tag(call.result, lost_at(call.place, [lineage]))
        else:
            tracer.tag(call.result, replace(lineage, axis=1 - lineage.axis))
    elif name == "index":
        filters = union(step.lessons for step in lineage.rows.path[-1:])
        tracer.tag(call.result, Lineage(columns=(Column(lessons=lineage.lessons | filters),)))
    elif name in _SAME_ROWS or name == "T" or not shape_of(owner):
        tracer.tag(call.result, lineage)
