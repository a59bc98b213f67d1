"""Follow `groupby` and windows."""

from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._catalogue import WINDOWS
from protocol.audit._events import Column, Lesson
from protocol.audit.tracing.engine._call import Call, Callbacks
from protocol.audit.tracing.engine._compute import follow_function
from protocol.audit.tracing.engine._lineage import Lineage, View, by_label, named_columns, summary
from protocol.audit.tracing.engine._lookup import adopt, data_of, lineage_of
from protocol.audit.tracing.engine._matching import locate
from protocol.audit.tracing.engine._rows import unrelated
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import is_frame, is_pandas, length_of
from protocol.audit.tracing.libraries._pandas import CALLING, across_rows, columns_by_name

_SELECTIONS = {"sample", "head", "tail", "filter", "get_group", "nth"}
_ALONG = {"shift", "diff", "pct_change", "cumsum", "cummax", "cummin", "cumprod", "ffill", "bfill"}
_COUNTS = {"size", "count", "nunique", "ngroup", "cumcount"}


def follow_grouping(tracer: Tracer, call: Call) -> None:
    table = call.receiver
    lineage = data_of(tracer, table, call.place)
    if lineage is None or lineage.rows is None:
        tracer.tag(call.result, lineage)
        return
    by = call.argument(0, "by")
    keys = [
        Lineage(lineage.rows, named_columns(lineage, [key]))
        if isinstance(key, str | int) and is_frame(table)
        else lineage_of(tracer, key)
        for key in (by if isinstance(by, list) and len(by) != len(table) else [by])
    ]
    columns = tuple(column for key in keys if key for column in key.columns)
    codes = call.result.ngroup().fillna(-1).to_numpy(dtype=np.int64)
    view = View("groups", table, codes, Lineage(columns=columns or (Column(),)))
    tracer.tag(call.result, replace(lineage, view=view))


def prepare_grouped(tracer: Tracer, call: Call) -> None:
    if call.name in CALLING:
        call.callbacks = Callbacks()


def follow_grouped(tracer: Tracer, call: Call) -> None:
    lineage, result = tracer.known(call.receiver), call.result
    if lineage is None or lineage.rows is None or lineage.view is None:
        follow_function(tracer, call)
        return
    view, table = lineage.view, replace(lineage, view=None)
    if call.name in WINDOWS:
        tracer.tag(result, replace(lineage, view=replace(view, kind="window")))
    elif not is_pandas(result):
        return
    elif view.kind == "window" or call.name in _ALONG:
        along = across_rows(tracer, call, replace(table, columns=_columns(table, result)))
        tracer.tag(result, _in_order_of(along, view.base, result))
    elif call.name in _SELECTIONS or (call.name == "apply" and _took_rows(call, view)):
        found = locate(view.base, _without_keys(view.base, result))
        rows = moved(lineage.rows, lineage.rows.ids[found], call.place, call.name, may_repeat=True)
        kept = Lineage(rows, _columns(table, result))
        tracer.tag(result, kept if found.min(initial=0) >= 0 else Lineage(lost=call.place))
    elif call.name in ("transform", "rank", "apply", *_COUNTS) and len(result) == len(view.base):
        plain = replace(table, columns=_columns(table, result))
        if not call.callbacks or not any(map(callable, call.inputs[1:])) or _lags(call):
            plain = unrelated(tracer, plain, call.place)
        plain = plain.taught(_lessons(tracer, call, lineage))
        tracer.tag(result, _in_order_of(plain, view.base, result))
    elif length_of(result):
        learned = summary([table], _lessons(tracer, call, lineage)).lessons
        fresh = adopt(tracer, result, "derived", call.place, "one row for each group")
        tracer.tag(result, fresh.taught(learned))


def _columns(table: Lineage, result: Any) -> tuple[Column, ...]:
    return table.columns if table.names is None else columns_by_name(table, result)


def _lags(call: Call) -> bool:
    return call.callbacks is not None and "shift" in call.callbacks.methods


def _took_rows(call: Call, view: View) -> bool:
    seen = call.callbacks
    return bool(seen and seen.methods & {"sample", "head", "tail", "iloc", "resample"}) and (
        is_frame(call.result)
        and len(call.result) != (view.codes.max() + 1 if view.codes is not None else 0)
    )


def _without_keys(base: Any, result: Any) -> Any:
    extra = result.index.nlevels - base.index.nlevels
    return result.droplevel(list(range(extra))) if extra > 0 else result


def _in_order_of(lineage: Lineage, base: Any, result: Any) -> Lineage:
    ordered = by_label(lineage, base.index, _without_keys(base, result).index)
    return ordered or (lineage if len(result) == len(base) else summary([lineage]))


def _lessons(tracer: Tracer, call: Call, lineage: Lineage) -> frozenset[Lesson]:
    """Return what was learned in each group. A count, or a look back in time, learns nothing."""
    seen, how = call.callbacks, call.argument(0, "func")
    used = frozenset(seen.lessons if seen else ())
    own_function = getattr(getattr(how, "__code__", None), "co_filename", "") in tracer.files
    backward = seen and (not seen.reduced or seen.methods & WINDOWS)
    if call.name in _COUNTS or (isinstance(how, str) and how in _COUNTS | _ALONG):
        return used
    if own_function and backward:
        return used
    view = lineage.view
    assert lineage.rows is not None and view is not None
    reads = lineage.ancestry if len(lineage.columns) == 1 or call.kwargs else frozenset()
    reads |= view.keys.ancestry if view.keys else frozenset()
    what = f"{how if isinstance(how, str) else call.name} by group"
    return used | {tracer.lesson("statistic", what, call.place, lineage.rows, reads, view.codes)}
