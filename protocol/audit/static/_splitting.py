"""Calls that load, split, resample and join rows."""

from collections.abc import Hashable

from protocol.audit.static._indexing import note_collected
from protocol.audit.static._models import steps_of
from protocol.audit.static._record import Call, Record
from protocol.audit.static._rows import Copying, Cut, RowSet, joined
from protocol.audit.static._values import (
    UNKNOWN,
    Fitting,
    Guess,
    Value,
    as_data,
    combined,
    sequence,
    unknown,
)

_OVERSAMPLERS = ("SMOTE", "SMOTEN", "SMOTENC", "ADASYN", "OverSampler", "SMOTEENN", "SMOTETomek")
_OTHER_READERS = ("load", "loadarff", "loadmat", "fromfile", "load_npz", "load_data", "open")
_TABLE_READERS = ("read_", "loadtxt", "genfromtxt", "scan_")


def load(record: Record, call: Call) -> Value | None:
    """Follow a reader. The same file gives the same rows, or those that were saved to it."""
    toy = call.name.startswith(("load_", "fetch_", "make_")) and ".datasets." in call.path
    if call.name in _OTHER_READERS and not any(each.role == "row" for each in call.args):
        name = call.option(0, "file") if call.path == "open" else None
        if not isinstance(name, str) or call.option(1, "mode", default="r") not in ("r", "rt"):
            return unknown()
        return record.files.setdefault(("open", name), unknown()).like()
    if not (toy or call.name.startswith(_TABLE_READERS)):
        return None
    path = call.args[0] if call.args else Value()
    if saved := record.files.get(path.token):
        return saved.like(role="frame")
    given = [*call.args, *(v for k, v in call.kwargs.items() if k != "return_X_y")]
    known = not call.name.startswith("make_") and all(v.constant is not UNKNOWN for v in given)
    key = (call.name, *(each.token for each in given)) if known else object()
    table = record.files.setdefault(key, Value("frame", RowSet(loaded=True))).like()
    if call.name.startswith("make_") or call.option(None, "return_X_y"):
        return sequence([table.like(role=""), table.like(role="column")])
    return table.like(
        role="" if call.name.endswith("txt") else "frame", detail="bunch" if toy else ""
    )


def _seeded(call: Call, *sizes: Value) -> Hashable:
    """Return what is equal for two calls that split alike."""
    seed = call.argument(None, "random_state", "seed", "generator")
    if seed is None and call.option(None, "shuffle") is not False:
        return object()
    options = {k: v.token for k, v in call.kwargs.items() if k != "stratify"}
    stratified = call.argument(None, "stratify") is not None
    return frozenset(options.items()), stratified, *(each.token for each in sizes)


def _is_random(call: Call) -> bool:
    """Tell a split that surely differs from any other; two variables may hold one seed."""
    known = all(v.constant is not UNKNOWN for k, v in call.kwargs.items() if k != "stratify")
    unseeded = call.argument(None, "random_state") is None
    return call.option(None, "shuffle", default=True) is True and (known or unseeded)


def split_in_two(record: Record, call: Call) -> Value:
    split = _seeded(call)
    cut: Cut = "random" if _is_random(call) else "some"
    parts = []
    for table in map(as_data, call.args):
        assert table.rows is not None
        parts += [table.like(rows=table.rows.take(cut, split, side)) for side in (0, 1)]
    labels = parts[:4][-1].rows if parts else None
    if labels and parts[0].rows and parts[1].rows:
        fit = Fitting("model", "A model", call.place, parts[0].rows, True)
        record.test_parts[labels] = Guess(Value(), (fit,), parts[1].rows, parts[1].lessons)
    return sequence(parts)


def split_dataset(call: Call) -> Value:
    """Follow PyTorch's `random_split`."""
    table, sizes = as_data(call.argument(0, "dataset") or Value()), call.argument(1, "lengths")
    if not (table.rows and sizes and sizes.exact):
        return table.like(rows=table.rows and table.rows.take())
    split = object()
    cut: Cut = "some" if "generator" in call.kwargs else "random"
    sides = range(len(sizes.items))
    return sequence(table.like(rows=table.rows.take(cut, split, side)) for side in sides)


def folds_of(call: Call) -> Value:
    """Follow a splitter's `split`, which yields positions."""
    rows = as_data(call.argument(0, "X") or Value()).rows
    assert rows is not None and call.receiver is not None
    folds = Value("folds", settings={"splitter": call.receiver})
    sides = [Value("positions", rows.take("fold", folds, side)) for side in (0, 1)]
    folds.items = [sequence(sides)]
    return folds


def resample(call: Call) -> Value:
    """Follow a resampler of imbalanced-learn."""
    assert call.receiver is not None
    names = [step.short_name for step in steps_of(call.receiver)]
    what = next((name for name in names if name.endswith(_OVERSAMPLERS)), None)
    tables = [as_data(call.argument(at, name) or Value()) for at, name in enumerate("Xy")]
    rows = tables[0].rows
    assert rows is not None
    rows = rows.with_copies(Copying(call.place, what)) if what else rows.take()
    return sequence(table.like(rows=rows) for table in tables)


def copied(rows: RowSet, call: Call) -> RowSet:
    """Return some of `rows`, several times each."""
    among = rows.parent if rows.cut == "value" else rows
    return rows.take().with_copies(Copying(call.place, call.name, among))


def draw(call: Call) -> Value:
    """Follow `sample`, `resample` and `shuffle`."""
    tables = [as_data(each) for each in ([call.receiver] if call.receiver else call.args)]
    if not tables or (rows := tables[0].rows) is None:
        return unknown()
    if call.option(None, "replace", "with_replacement", default=call.name == "resample") is True:
        rows = copied(rows, call)
    elif call.name != "shuffle" and call.option(None, "frac", "fraction") != 1:
        rows = rows.take(
            "random" if call.name == "sample" and _is_random(call) else "some",
            _seeded(call, *call.args[1:]),
        )
    drawn = [table.like(rows=rows) for table in tables]
    return drawn[0] if len(drawn) == 1 else sequence(drawn)


def join(record: Record, call: Call) -> Value:
    """Follow values that are put side by side, or else one after another."""
    pair = call.name == "append"
    given = sequence(call.inputs[:2]) if pair else call.argument(0, "objs", "tensors") or Value()
    if pair and call.receiver and (more := given.items[-1]).exact and more.role == "list":
        given = sequence([call.receiver, *more.items])
    note_collected(record, given)
    if given.role != "list" or not given.exact or not given.items:
        drawn = (each for each in given.items if each.rows and each.rows.copying)
        return next(drawn, as_data(given)).like()
    axis = call.option(2 - bool(call.receiver) if pair else 1, "axis", "dim", default=0)
    parts = [each if each.role != "list" else as_data(each) for each in given.items]
    result = combined(parts)
    along = call.name not in ("hstack", "column_stack", "stack") and axis in (0, "index", "rows")
    if along and call.option(None, "how") != "horizontal" and result.rows and not result.scores:
        copying = all(part.role in ("", "frame") for part in parts) and not result.guesses
        rows = [part.rows or RowSet() for part in parts]
        result.rows = joined(rows, call.place if copying else None)
    elif along and result.scores:
        result.rows = None
    return result
