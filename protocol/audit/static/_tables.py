"""The methods of tables, and the functions of NumPy and its like."""

import builtins

from protocol.audit._catalogue import GAPS, POOLING, POWERS, STATISTICS, UNDERSTOOD, WINDOWS
from protocol.audit.static._indexing import column_names, store, subscript
from protocol.audit.static._record import Call, Record
from protocol.audit.static._rows import RowSet
from protocol.audit.static._splitting import copied, draw, join
from protocol.audit.static._values import (
    SOME_COLUMNS,
    Fitting,
    Role,
    Value,
    as_data,
    combined,
    constant,
    contents,
    element,
    sequence,
    summary,
    unknown,
)

_SELECTIONS = {
    "head", "tail", "query", "take", "skip", "filter", "delete", "nlargest", "nsmallest", "choice",
    "drop_duplicates", "reindex", "get_group", "compress", "slice", "truncate", "xs", "explode",
    "pivot", "pivot_table", "melt", "resample", "flow", "split", "array_split", "select", "repeat",
    "tile", "index_select", "shard", "train_test_split", "first", "last", "nth", "between_time",
}  # fmt: skip
_STRUCTURE = {
    "len", "unique", "nunique", "count", "size", "info", "isinstance", "type", "set", "any", "all",
    "keys", "numel", "dim", "bincount", "compute_class_weight", "print", "str", "format",
}  # fmt: skip
# These put what a statistic has learned into a table. Any other call only looks at its arguments.
_FILLERS = {
    "fillna", "replace", "clip", "where", "mask", "map", "nan_to_num", "add", "sub", "mul", "div",
    "subtract", "divide", "multiply", "merge", "join", "dot", "matmul", "cut", "digitize", "drop",
    "minimum", "maximum", "fill_null", "fill_nan", "delete", "take", "filter", "select",
    "with_columns", "reindex", "between",
}  # fmt: skip
_ARRAYS = {
    "array",
    "asarray",
    "to_numpy",
    "tensor",
    "Tensor",
    "FloatTensor",
    "toarray",
    "as_matrix",
}
_PLAIN = {
    "astype", "reshape", "copy", "ravel", "flatten", "squeeze", "unsqueeze", "view", "float", "to",
    "long", "cuda", "cpu", "numpy", "detach", "tolist", "dropna", "reset_index", "groupby",
    "transpose", "permute", "rename", "round", "type", "argmax", "clone", "list", "select_dtypes",
    "todense",
}  # fmt: skip
_LEARNING = STATISTICS | POOLING | {"svd", "svds", "eig", "eigh"}
_APPLYING = {"apply", "map", "applymap", "transform", "pipe", "progress_apply"}
_ROLES: dict[str, Role] = {
    "groupby": "groups",
    "get_dummies": "frame",
    "isin": "mask",
    "between": "mask",
    **dict.fromkeys(GAPS, "gaps"),
    **dict.fromkeys(WINDOWS, "window"),
}
_CHANGES = {
    "fillna", "replace", "clip", "drop", "query", "drop_duplicates", "mask", "where", "rename",
}  # fmt: skip


def contained(record: Record, call: Call) -> Value:
    """Follow a class that only holds data."""
    given = call.argument(0, "data") or Value()
    if (results := summary([given])).scores:
        names = column_names(call.argument(2, "columns") or Value()) or ()
        records = [
            each.fields or dict(zip(names, each.items, strict=False))
            for each in given.items or [given]
        ]
        for name in {name for each in records for name in each}:
            results.fields[name] = summary(each[name] for each in records if name in each)
        return results
    columns = given.fields.items() if given.role == "dict" else ()
    if tables := [value for _, value in columns if value.rows and value.role != "list"]:
        frame = Value("frame", tables[0].rows)
        for name, value in columns:
            store(record, frame, constant(name), value)
        return frame
    if given.rows is None and (results.learned or given.role == "names") and given.role != "list":
        return results
    role = {"DataFrame": "frame", "Series": "column"}.get(call.name, "")
    table = as_data(given) if given.role != "dict" or not results.learned else results
    return table.like(role=table.role if table.role in ("row", "batch") or not table.rows else role)


def follow_data(record: Record, call: Call) -> Value | None:
    """Follow a method of data, or a function of a library whose ways are known."""
    if not call.inputs or not (
        call.receiver or call.library in UNDERSTOOD or call.name in vars(builtins)
    ):
        return None
    if call.receiver and call.receiver.role == "object":
        return None
    given = call.inputs[0]
    if given.role == "list" and given.owner and call.name in STATISTICS:  # the words of one text
        given = combined([given.owner[0], summary([given])])
    rowed = given.role == "list" and not given.exact and not summary([given]).scores
    table = as_data(given) if rowed and any(each.rows for each in contents(given)) else given
    if call.name in ("any", "all") and table.role == "mask":
        return table.like(role="mask")
    if call.name in ("where", "nonzero") and table.role == "mask" and len(call.inputs) == 1:
        picked = subscript(record, Value(rows=table.rows), table, call.place)
        return sequence([Value("positions", picked.rows)])
    if call.name in ("tolist", "to_list") and table.role == "column":
        return sequence([element(table)], exact=False)
    if call.name in ("any", "all") and table.rows is None:
        return summary([table])
    if call.name == "keys" and table.role == "frame":
        return Value("names")
    if call.name == "insert" and table.role == "frame" and len(call.args) == 3:
        store(record, table, *call.args[1:])
        return constant(None)
    if call.name == "pop" and table.role == "frame" and call.args:
        column = subscript(record, table, call.args[0], call.place)
        table.learned.pop(call.args[0].constant, None)
        return column.like()
    if call.name in _STRUCTURE:
        return Value("candidate", owner=(table, constant(call.name)))
    fills = call.name in _FILLERS and not (call.receiver and call.name in ("where", "mask"))
    if table.rows is None and not (fills and any(each.rows for each in call.args)):
        result = summary(call.inputs)
        if table.role in ("names", "gaps", "ranked", "mask"):
            result.role = table.role
        result.fields = table.fields if table.scores else {}
        made = call.library in UNDERSTOOD and not (
            result.learned or result.scores or result.guesses or result.role
        )
        if made and call.name in ("zeros", "empty", "full", "ones"):
            return Value(rows=RowSet(), detail="blank")
        return unknown() if made else result
    result = _transformed(record, call, table)
    if call.name in _CHANGES and call.option(None, "inplace") is True:
        table.rows, table.learned = result.rows, result.learned
        if table.owner and table.role == "column":
            store(record, *table.owner, table)
    return result


def _transformed(record: Record, call: Call, table: Value) -> Value:
    name, rest = call.name, [] if call.name.endswith("_as") else call.inputs[1:]
    by_column = name == "normalize" and call.option(None, "axis") == 0
    if name in _LEARNING or by_column:
        return _summed_up(call, table)
    if table.rows and table.role not in ("row", "batch") and (pooled := _pooled(call, table)):
        return pooled
    if name == "query" and table.role == "frame" and (limits := summary(rest).lessons):
        return subscript(record, table, Value("mask").teach(limits), call.place)
    if _repeats_rows(call, table):
        return table.like(rows=table.rows and copied(table.rows, call))
    calls_back = rest and (
        rest[0].definition or rest[0].role == "library" or table.role == "groups"
    )
    if name in _APPLYING and calls_back:
        return _applied(record, call, table)
    if name in ("sample", "append"):
        return draw(call) if name == "sample" else join(record, call)
    if name == "assign":
        return _assigned(record, call, table)
    if name in ("to_csv", "to_pickle", "to_parquet", "to_excel") and rest:
        record.files[rest[0].token] = table.like()
        for guess in summary([table, *table.fields.values()]).guesses:
            guess.saved = True
    result = combined([table, *(each for each in rest if name in _FILLERS or each.guesses)])
    if name == "drop":
        return _dropped(call, table, result)
    if name == "fillna" and rest and rest[0].role == "dict":
        result = table.like()
        for key, value in rest[0].fields.items():
            result.teach(value.lessons, key if isinstance(key, str) else SOME_COLUMNS)
    if name == "rename" and "columns" in call.kwargs:
        new = {old: each.constant for old, each in call.kwargs["columns"].fields.items()}
        result.learned = {new.get(old, old): lessons for old, lessons in result.learned.items()}
    if table.role != "row":
        result.role = _ROLES.get(
            name, "" if name in _ARRAYS and table.role == "frame" else result.role
        )
    if table.role == "positions" and name not in _ARRAYS | _PLAIN:
        return unknown()
    if result.rows and not _keeps_rows(call, table):
        result.rows = result.rows.take()
    return result


def _repeats_rows(call: Call, table: Value) -> bool:
    if call.name == "tile" and table.role in ("", "frame"):
        return [each.constant for each in (call.argument(1, "reps") or Value()).items[1:]] == [1]
    along = table.role == "positions" or call.option(2 - bool(call.receiver), "axis") == 0
    return call.name == "repeat" and along


def _pooled(call: Call, table: Value) -> Value | None:
    """Follow a function that takes its parameter from all rows, unless it is given one."""
    assert table.rows is not None
    lesson = Fitting("statistic", call.name, call.place, table.rows)
    if call.name == "cut" and type(call.option(1, "bins")) is int:
        bins, edges = table.like().teach([lesson]), Value().teach([lesson])
        return sequence([bins, edges]) if call.option(None, "retbins") else bins
    if call.name not in POWERS:
        return None
    if power := call.argument(1, "lmbda"):
        return table.like().teach(power.lessons)
    return sequence([table.like().teach([lesson]), Value().teach([lesson])])


def _assigned(record: Record, call: Call, table: Value) -> Value:
    result = table.like()
    for key, value in call.kwargs.items():
        made = record.invoke(value, [result], call.place) if value.definition else value
        store(record, result, constant(key), made)
    return result


def _keeps_rows(call: Call, table: Value) -> bool:
    """A method of an unknown object may return any part of its data."""
    if table.role in ("row", "batch") or table.role == "column" and call.name in ("split", "slice"):
        return True
    if call.name in _SELECTIONS:
        return False
    return bool(table.role or not call.receiver) or call.name in _ARRAYS | _FILLERS | _PLAIN | GAPS


def _dropped(call: Call, table: Value, result: Value) -> Value:
    columns = call.kwargs.get("columns")
    if columns is None and (
        call.option(1, "axis") in (1, "columns") or call.args and column_names(call.args[0])
    ):
        columns = call.argument(0, "labels")
    if columns is None:
        rows = table.rows and table.rows.take()
        for dropped in contents(call.argument(0, "labels", "index") or Value()):
            if rows and dropped.rows:
                rows.filters |= dropped.rows.filters
        return table.like(rows=rows)
    for name in column_names(columns) or (table.rows.source.added if table.rows else ()):
        result.learned.pop(name, None)
    result.role = "frame"
    return result


def _summed_up(call: Call, table: Value) -> Value:
    """Follow a statistic. Along a row, or over a window, it learns nothing from other rows."""
    if table.scores and not table.guesses:  # a table of results
        return Value(scores=table.scores, fields=dict(table.fields))
    takes_axis = not call.name.startswith(("cor", "cov", "agg", "q")) and "tile" not in call.name
    position = 1 - bool(call.receiver) if takes_axis else None
    axis = call.option(position, "axis", "dim", default=0)
    if table.role in ("row", "batch", "window") or axis not in (0, "index") or table.guesses:
        return combined([table, *call.args]).like(role=table.role if table.role != "window" else "")
    if table.role in ("gaps", "mask") or table.rows is None:
        return Value("gaps")
    grouped = table.role == "groups"
    what = f"{call.name} by group" if grouped else call.name
    lesson = Fitting(
        "statistic", what, call.place, table.rows, call.name.startswith("corr"), by_group=grouped
    )
    if call.name in POOLING:
        return table.like().teach([lesson])
    return Value().teach([lesson, *(table.lessons if table.role == "column" else ())])


def _applied(record: Record, call: Call, table: Value) -> Value:
    function = call.args[0] if call.args else call.inputs[1]
    if call.name == "pipe":
        return record.invoke(function, [table.like(), *call.args[1:]], call.place)
    by_row = call.option(1, "axis") in (1, "columns") or call.name in ("map", "applymap")
    whole = table.role in ("frame", "groups") and not by_row
    part = table.like(role="column" if whole else "row", learned={})
    if isinstance(function.constant, str):
        function = Value("library", name=f"numpy.{function.constant}")
    outcome = record.invoke(function, [part], call.place)
    learned = summary([outcome]).lessons
    if table.role != "groups":
        return table.like(role="column" if by_row and table.role == "frame" else table.role).teach(
            learned
        )
    if outcome.rows and outcome.rows.copying:
        return table.like(role="frame", rows=outcome.rows)
    for lesson in learned:
        lesson.by_group = lesson.by_group or lesson.rows is table.rows
    rows = table.rows if call.name == "transform" else table.rows and table.rows.take()
    return table.like(role="column" if call.name == "transform" else "frame", rows=rows).teach(
        learned
    )
