"""Follow the methods of pandas tables."""

import copy
import re
from collections import ChainMap
from dataclasses import replace
from traceback import walk_stack
from typing import Any

import numpy as np

from protocol.audit._catalogue import WINDOWS
from protocol.audit._events import Column
from protocol.audit.tracing.engine._call import Call, Callbacks
from protocol.audit.tracing.engine._columns import blended, derived, part_of
from protocol.audit.tracing.engine._compute import follow_function, inputs_of, statistic
from protocol.audit.tracing.engine._keys import notice_keys
from protocol.audit.tracing.engine._lineage import (
    Lineage,
    View,
    lost_at,
    named_columns,
    renamed,
    summary,
    taught,
)
from protocol.audit.tracing.engine._lookup import data_of, lineage_of, recalled
from protocol.audit.tracing.engine._marks import choose, narrowed, note_use
from protocol.audit.tracing.engine._matching import locate
from protocol.audit.tracing.engine._rows import unrelated
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import gaps_in, is_frame, is_pandas
from protocol.audit.tracing.libraries._splits import note_seed
from protocol.audit.tracing.python._assignments import follow_store

_SELECTIONS = {
    "sample", "head", "tail", "drop", "dropna", "drop_duplicates", "query", "sort_values", "take",
    "sort_index", "nlargest", "nsmallest", "reindex", "filter", "truncate", "explode", "repeat",
}  # fmt: skip
_RELABELLINGS = {"rename", "set_axis", "add_prefix", "add_suffix", "rename_axis"}
_LAYOUTS = {"reset_index", "set_index", "select_dtypes", "pop", "get", "convert_dtypes"}
_NEIGHBOURS = {"diff", "pct_change", "cumsum", "cummax", "cummin", "cumprod"}
_MOST_LABELS = 50
_ON_A_COPY = "This goes into a column with inplace=True, which since pandas 3 changes only a copy."
CALLING = {"apply", "map", "applymap", "transform", "agg", "aggregate", "filter"}


def prepare_method(tracer: Tracer, call: Call) -> None:
    table = call.receiver
    lineage = data_of(tracer, table, call.place)
    call.state = lineage, table.copy(deep=False) if call.kwargs.get("inplace") else table, {}
    call.before = gaps_in(table) if call.name == "fillna" else None
    if lineage and lineage.rows and call.name in CALLING:
        call.callbacks = Callbacks()
    elif lineage and lineage.rows and call.name == "assign":
        call.kwargs = {
            name: _watched(tracer, call, name, value) for name, value in call.kwargs.items()
        }


def prepare_pipe(tracer: Tracer, call: Call) -> None:
    """`pipe` hands its function a copy of the table."""
    lineage, function = data_of(tracer, call.receiver, call.place), call.argument(0)
    if not callable(function):
        return

    def watched(table: Any, /, *args: Any, **kwargs: Any) -> Any:
        tracer.tag(table, lineage)
        return function(table, *args, **kwargs)

    call.args = (watched, *call.args[1:])


def _watched(tracer: Tracer, call: Call, name: str, value: Any) -> Any:
    """Wrap a function that `assign` calls, so that it gets a table with its lineage."""
    lineage, _, made = call.state
    if not callable(value):
        made[name] = value
        return value

    def watched(frame: Any) -> Any:
        _assign(tracer, call, frame, lineage, made)
        made[name] = value(frame)
        return made[name]

    return watched


def _assign(tracer: Tracer, call: Call, frame: Any, lineage: Lineage, made: dict[str, Any]) -> None:
    tracer.tag(frame, replace(lineage, columns=named_columns(lineage, frame.columns)))
    for name, value in made.items():
        if name in frame.columns:
            follow_store(tracer, call.site, frame, name, value)


def follow_method(tracer: Tracer, call: Call) -> None:
    lineage, before, made = call.state
    if call.kwargs.get("inplace"):
        tracer.tag(before, lineage)
        tracer.table.forget(call.receiver)
        call = copy.copy(call)  # as if it had returned a new table
        call.receiver, call.result = before, call.receiver
    name, result = call.name, call.result
    if lineage is None or lineage.rows is None:
        _follow_summary(tracer, call, lineage)
    elif name == "insert":
        key, value = call.argument(1, "column"), call.argument(2, "value")
        follow_store(tracer, call.site, before, key, value)
    elif name == "assign":
        _assign(tracer, call, result, lineage, made)
    elif name in WINDOWS:
        tracer.tag(result, replace(lineage, view=View("window", before)))
    elif not is_pandas(result):
        follow_function(tracer, call)
    elif name in _SELECTIONS:
        _follow_selection(tracer, call, lineage, before)
    elif name in _RELABELLINGS:
        columns = renamed(lineage.columns, result.columns) if is_frame(result) else lineage.columns
        tracer.tag(result, replace(lineage, columns=columns))
    elif name in _LAYOUTS:
        tracer.tag(result, replace(lineage, columns=columns_by_name(lineage, result)))
    elif name == "shift" or name in _NEIGHBOURS:
        tracer.tag(result, across_rows(tracer, call, lineage))
    elif call.callbacks and any(map(callable, call.inputs[1:])):
        _follow_applied(tracer, call, lineage)
    elif name == "fillna" and len(call.before) == len(lineage.columns):
        _follow_filling(tracer, call, lineage)
    elif name == "eval":
        _follow_expression(tracer, call, lineage)
    else:
        follow_function(tracer, call)
        if name == "replace" and (replaced := tracer.known(result)):
            learned = recalled(tracer, call.site, call.argument(1, "value"), lineage)
            tracer.tag(result, replaced.taught(learned))
    if call.kwargs.get("inplace") and call.site.chained and lineage and not is_frame(result):
        for lesson in (tracer.known(result) or lineage).lessons - lineage.lessons:
            tracer.untraced(lesson.place, _ON_A_COPY)


def columns_by_name(lineage: Lineage, result: Any) -> tuple[Column, ...]:
    if is_frame(result) and lineage.names is None:  # a series, and its index as new columns
        return (*(Column() for _ in result.columns[1:]), lineage.columns[0])
    return named_columns(lineage, result.columns if is_frame(result) else [result.name])


def _follow_summary(tracer: Tracer, call: Call, lineage: Lineage | None) -> None:
    """Follow a method of a table of results or statistics."""
    found = [part for _, part in inputs_of(tracer, call)]
    if lineage is None or len(found) > 1:
        follow_function(tracer, call)
        return
    note_use(tracer, call, found)
    if call.name in ("head", "tail") and call.argument(0, "n") == 1:
        choose(tracer, call, lineage.ranked)
    if call.name in _SELECTIONS:
        lineage = narrowed(tracer, lineage, call.receiver, call.result)
    tracer.tag(call.result, lineage)


def _variables_in(tracer: Tracer, call: Call) -> list[Any]:
    """Return the values that a query names with `@`."""
    frames = (frame for frame, _ in walk_stack(None) if frame.f_code.co_filename in tracer.files)
    scope = next((ChainMap(frame.f_locals, frame.f_globals) for frame in frames), ChainMap())
    return [scope.get(name) for name in re.findall(r"@(\w+)", call.argument(0, "expr"))]


def _follow_selection(tracer: Tracer, call: Call, lineage: Lineage, before: Any) -> None:
    assert lineage.rows is not None
    result, rows = call.result, lineage.rows
    labelled = not call.kwargs.get("ignore_index")
    same = len(result) == len(before) and call.name in ("drop", "dropna", "filter", "query")
    if not same:
        found = locate(before, result, labelled=labelled)
        if (found < 0).any():
            tracer.tag(result, lost_at(call.place, [lineage]))
            return
        rows = moved(rows, rows.ids[found], call.place, call.name, may_repeat=True)
        given = _variables_in(tracer, call) if call.name == "query" else call.inputs[1:]
        if call.name in ("drop", "query") and (labels := lineage_of(tracer, given)):
            filters = frozenset(each for each in labels.lessons if each.kind == "statistic")
            step = replace(rows.path[-1], lessons=filters - lineage.lessons)
            rows = replace(rows, path=(*rows.path[:-1], step))
        if call.name == "query":
            rows = replace(rows, path=(*rows.path[:-1], replace(rows.path[-1], ordered=True)))
    if call.name == "sample":
        note_seed(tracer, call.place, "sample", call.kwargs.get("random_state"))
    kept = replace(lineage, rows=rows, columns=columns_by_name(lineage, result))
    if len(kept.columns) < len(lineage.columns) and (
        chooser := lineage_of(tracer, call.inputs[1:])
    ):
        kept = kept.taught(chooser.lessons)
    elif call.name in ("nlargest", "nsmallest", "sort_values") and lineage.lessons:
        kept = kept.taught(lineage.lessons if len(rows) < 100 else frozenset())
    tracer.tag(result, kept)


def across_rows(tracer: Tracer, call: Call, lineage: Lineage) -> Lineage:
    """A lag holds another row's value; a difference or a window holds the row's own as well."""
    lineage = replace(lineage, view=None)
    if call.name == "shift":
        return unrelated(tracer, lineage, call.place)
    return replace(lineage, columns=tuple(derived(tracer, c, call.place) for c in lineage.columns))


def _follow_filling(tracer: Tracer, call: Call, lineage: Lineage) -> None:
    """A column without a gap learns nothing from what would have filled one."""
    filler = call.argument(0, "value")
    if isinstance(filler, dict) and is_frame(call.result):
        fillers = [filler.get(name) for name in call.result.columns]
        parts = [lineage_of(tracer, each) or Lineage() for each in fillers]
        new = [taught(old, part.lessons) for old, part in zip(lineage.columns, parts, strict=True)]
    else:
        follow_function(tracer, call)
        new = list((tracer.known(call.result) or lineage).columns)
        fillers = [filler] * len(new)
    columns = []
    for old, filled, value, gap in zip(lineage.columns, new, fillers, call.before, strict=False):
        column = taught(filled, recalled(tracer, call.site, value, lineage))
        tracer.filling(column.lessons - old.lessons, found=bool(gap))
        columns.append(column if gap else old)
    tracer.tag(call.result, replace(lineage, columns=tuple(columns)))


def _follow_applied(tracer: Tracer, call: Call, lineage: Lineage) -> None:
    """Follow `apply` and `map` from what the function did while pandas called it."""
    seen, result = call.callbacks, call.result
    assert seen is not None and lineage.rows is not None
    across = call.kwargs.get("axis", call.argument(1)) in (1, "columns")
    if len(result) != len(lineage.rows):
        learned = statistic(tracer, call, lineage, columnwise=True)
        tracer.tag(result, summary([lineage], [learned, *seen.lessons]))
        return
    columns = lineage.columns
    if across:
        used = named_columns(lineage, [name for name in lineage.names if name in seen.keys])
        part = part_of(tracer, lineage, call.place)
        columns = (blended(tracer, used, call.place) if used and not is_frame(result) else part,)
    elif _is_text(call.receiver):
        columns = (derived(tracer, columns[0], call.place),)
    if seen.drew and not any(origin.kind == "loaded" for origin in lineage.ancestry):
        columns = unrelated(tracer, replace(lineage, columns=columns), call.place).columns
    lessons = set(seen.lessons)
    library_function = any(getattr(f, "__name__", "") in ("zscore", "scale") for f in call.args)
    if (seen.reduced or library_function) and not across and is_frame(call.receiver):
        lessons.add(statistic(tracer, call, lineage, columnwise=True))
    tracer.tag(result, replace(lineage, columns=columns).taught(frozenset(lessons)))


def _is_text(table: Any) -> bool:
    """Tell texts from labels; what is parsed from a text is a column of its own."""
    if is_frame(table) or table.dtype.kind != "O":
        return False
    return bool(table.iloc[:1000].astype(str).nunique() > _MOST_LABELS)


def _follow_expression(tracer: Tracer, call: Call, lineage: Lineage) -> None:
    words = set(re.findall(r"\w+", str(call.argument(0, "expr"))))
    used = named_columns(lineage, [name for name in lineage.names if name in words])
    column = replace(blended(tracer, used or [Column()], call.place), made=call.place)
    columns: tuple[Column, ...] = (column,)
    if is_frame(call.result):
        old = zip(call.result.columns, named_columns(lineage, call.result.columns), strict=True)
        columns = tuple(each if name in lineage.names else column for name, each in old)
    tracer.tag(call.result, replace(lineage, columns=columns))


def follow_dummies(tracer: Tracer, call: Call) -> None:
    """One-hot columns come from the column whose name they begin with."""
    given = call.argument(0, "data")
    lineage = data_of(tracer, given, call.place)
    if lineage is None or lineage.rows is None:
        return
    columns = lineage.columns[:1] * call.result.shape[1]
    if is_frame(given):
        own = dict(zip(given.columns, lineage.columns, strict=True))
        gone = sorted((str(n) for n in own if n not in call.result.columns), key=len, reverse=True)
        columns = tuple(
            own.get(name)
            or own.get(next((n for n in gone if str(name).startswith(n)), ""), Column())
            for name in call.result.columns
        )
    tracer.tag(call.result, replace(lineage, columns=columns))


def follow_merge(tracer: Tracer, call: Call) -> None:
    """Replay a merge with each side's positions as an extra column."""
    sides = [*call.inputs[: len(call.args) + (call.receiver is not None)]]
    options = dict(call.kwargs)
    left = sides.pop(0) if sides else options.pop("left")
    right = sides.pop(0) if sides else options.pop("right", None)
    right = options.pop("other") if right is None else right
    parts = [
        data_of(tracer, each, call.place) if is_pandas(each) else None for each in (left, right)
    ]
    if not is_pandas(right) or not any(part and part.rows for part in parts):
        follow_function(tracer, call)
        return
    tables = [each if is_frame(each) else each.to_frame() for each in (left, right)]
    marked = [table.assign(**{f" {i}": np.arange(len(table))}) for i, table in enumerate(tables)]
    replay = getattr(marked[0], call.name)(marked[1], *sides, **options)
    whole = [
        (part.rows, replay[f" {i}"].to_numpy(dtype=np.int64))
        for i, part in enumerate(parts)
        if part and part.rows and not replay[f" {i}"].isna().any()
    ]
    if not whole:
        tracer.tag(call.result, lost_at(call.place, parts))
        return
    taken = [
        moved(rows, rows.ids[at], call.place, call.name, may_repeat=True) for rows, at in whole
    ]
    rows = min(taken, key=lambda each: each.path[-1].repeats)
    columns = tuple(
        _merged_column(name, tables, parts, options, call) for name in call.result.columns
    )
    tracer.tag(call.result, lineage := Lineage(rows, columns))
    notice_keys(tracer, call.place, call.result, lineage)


def _merged_column(
    name: Any, tables: list[Any], parts: list[Lineage | None], options: dict[str, Any], call: Call
) -> Column:
    suffixes = options.get("suffixes", ("_x", "_y"))
    if call.name == "join":
        suffixes = options.get("lsuffix"), options.get("rsuffix")
    for table, part, suffix in zip(tables, parts, suffixes, strict=True):
        own = name if name in table.columns else str(name).removesuffix(suffix or "")
        if own in table.columns and part:
            column = named_columns(part, [own])[0]
            return replace(column, name=str(name), made=column.made or call.place)
    return Column()
