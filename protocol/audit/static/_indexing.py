"""Subscripts and attributes: which rows and columns they take, and what is stored through them."""

from collections.abc import Hashable
from dataclasses import replace

from protocol.audit._catalogue import EXTREMES
from protocol.audit._place import Place
from protocol.audit.static._record import Record
from protocol.audit.static._rows import Copying, RowSet, Stride, covers
from protocol.audit.static._values import (
    EVERY_COLUMN,
    SOME_COLUMNS,
    UNKNOWN,
    Fitting,
    Value,
    as_data,
    constant,
    contents,
    either,
    element,
    sequence,
    summary,
    unknown,
)

_LAYOUT = {
    "shape",
    "size",
    "ndim",
    "dtype",
    "name",
    "device",
    "empty",
    "classes_",
    "n_features_in_",
}
_SAME_ROWS = {"values", "str", "dt", "cat", "codes", "T", "A", "data", "dataset", "tensors"}
_INDEXERS = {"loc", "iloc", "ix", "at", "iat"}
_RESULTS = {"best_score_", "cv_results_", "grid_scores_", "history"}
_COUNTS = {"value_counts", "most_common"}
_EVERYTHING = ((None,), (None,), (None,))


def attribute(owner: Value, name: str) -> Value:
    if name in owner.fields and owner.role != "dict":
        return owner.fields[name]
    if owner.role == "library":
        return Value("library", name=f"{owner.name}.{name}")
    if name in _LAYOUT:
        return Value("candidate", owner=(owner, constant(name)))
    if owner.fits or owner.role == "object":
        return _of_object(owner, name)
    if name in ("dt", "days"):  # the first or the last date is only where the days are counted from
        lessons = (each for each in owner.lessons if each.what.split()[0] not in EXTREMES)
        return owner.like(learned={}).teach(lessons)
    if name in _INDEXERS:
        owner.role = owner.role or ("frame" if owner.rows else "")
        return owner.like(detail="indexer", owner=(owner, constant(name)))
    if name == "columns" and {each.what for each in owner.lessons} == {"describe"}:
        return Value("names")  # those that hold numbers
    if owner.rows is None:
        return summary([owner]).like(role=owner.role if owner.role in ("ranked", "gaps") else "")
    if name in ("columns", "dtypes", "feature_names"):
        owner.role = owner.role or "frame"
        return Value("names")
    if owner.detail == "bunch":
        return owner.like(role="frame" if name == "frame" else "")
    if name == "index":
        return Value("positions", owner.rows)
    if name in _SAME_ROWS and (owner.role or name != "data"):
        return owner.like(role="" if owner.role == "frame" else owner.role)
    return _columns(owner, constant(name))


def _of_object(owner: Value, name: str) -> Value:
    """What a fitted object says of itself has learned from its rows."""
    if name in ("best_estimator_", "module"):
        return Value("object", name=owner.name, fits=owner.fits)
    if name in _RESULTS:
        for score in owner.scores:
            score.read = score.read or name != "history"
        of_training = {key: Value() for key in ("loss", "accuracy", "acc", "mean_train_score")}
        return Value(scores=owner.scores, fields=of_training)
    if not owner.fits:
        return owner.fields.setdefault(name, unknown())
    if name in ("labels_", "embedding_"):
        return Value(rows=owner.fits[-1].rows).teach(owner.fits)
    learned = name.endswith("_") and name != "best_params_" or owner.library == "gensim"
    return Value().teach(owner.fits if learned else ())


def subscript(record: Record, whole: Value, key: Value, place: Place) -> Value:
    if whole.role == "ranked" and _takes_an_end(key):
        record.rank(place, "pick", whole.scores)
        return summary([whole])
    if whole.role == "dict":
        return entry(whole, key)
    if whole.role == "list":
        item = _item(whole, key)
        if not whole.exact and type(key.constant) is int and key.constant >= 0:
            record.rank(place, "typed", item.scores)
        return item
    if whole.detail == "indexer" and whole.owner:
        row_key, column_key = _both_keys(key)
        table = whole.owner[0] if column_key is None else _columns(whole.owner[0], column_key)
        return _rows(table, row_key, indexer=True) if table.rows else summary([table])
    if whole.detail == "bunch" and isinstance(key.constant, str):
        return attribute(whole, key.constant)
    if key.constant in whole.fields:
        return whole.fields[key.constant]
    if whole.rows is None:
        result = summary([whole, key] if key.rows is None else [whole])
        result.role = whole.role if whole.role in ("names", "gaps", "ranked") else ""
        result.owner = whole.owner
        return result if key.role not in ("column", "row") else key.like().teach(result.lessons)
    if whole.role in ("row", "batch", "mask"):
        return whole.like()
    if key.role == "list" and key.detail == "tuple":
        row_key, column_key = _both_keys(key)
        return _rows(_columns(whole, column_key) if column_key else whole, row_key)
    return _columns(whole, key) if _picks_columns(whole, key) else _rows(whole, key)


def entry(mapping: Value, key: Value) -> Value:
    if key.constant in mapping.fields:
        return mapping.fields[key.constant]
    if key.role in ("row", "column"):
        keys = [each for each in mapping.fields if isinstance(each, Value) and not each.rows]
        return key.like().teach(summary([mapping, *keys]).lessons)
    found = list(mapping.fields.values())[-50:]
    return either(found) if found and (key.constant is UNKNOWN or not mapping.exact) else unknown()


def _item(whole: Value, key: Value) -> Value:
    if (
        whole.exact
        and type(key.constant) is int
        and -len(whole.items) <= key.constant < len(whole.items)
    ):
        return whole.items[key.constant]
    if key.role == "slice" and whole.exact:
        bounds = [each.constant for each in key.items]
        if all(each is None or type(each) is int for each in bounds) and bounds[2] != 0:
            return sequence(whole.items[slice(*bounds)])
    if key.role in ("slice", "positions") and not whole.exact:
        return _rows(as_data(whole), key)
    if whole.detail == "tuple" and len({bool(each.scores) for each in whole.items}) > 1:
        return Value()  # some field of a record, which may be a score or a time
    return element(whole) if key.role != "slice" else sequence(whole.items, exact=False)


def _takes_an_end(key: Value) -> bool:
    first = key.items[0] if key.detail == "tuple" and key.items else key
    if first.role == "slice":
        return [each.constant for each in first.items[:2]] in ([None, 1], [0, 1], [-1, None])
    return type(first.constant) is int and first.constant in (0, -1)


def _both_keys(key: Value) -> tuple[Value, Value | None]:
    if key.detail != "tuple" or not key.items:
        return key, None
    return key.items[0], key.items[1] if len(key.items) > 1 else None


def column_names(key: Value) -> list[Hashable] | None:
    """Return the names that `key` spells out."""
    parts = key.items if key.role == "list" and key.exact else [key]
    return (
        [part.constant for part in parts] if all(type(p.constant) is str for p in parts) else None
    )


def is_of_names(key: Value) -> bool:
    parts = key.items if key.role == "list" and key.items else [key]
    return all(each.role == "names" or type(each.constant) is str for each in parts)


def _picks_columns(table: Value, key: Value) -> bool:
    if is_of_names(key):
        return True
    chosen = bool(key.learned) and key.role != "mask"
    listed = key.role == "list" or key.constant is not UNKNOWN or chosen
    return listed and key.rows is None and table.role in ("frame", "groups")


def _columns(table: Value, key: Value) -> Value:
    if key.token == _EVERYTHING or table.rows is None:
        return table
    names = column_names(key)
    single = key.role not in ("list", "slice") and not (key.role == "names" and key.learned)
    result = table.like(owner=(table, key))
    if key.role == "slice":  # a column that was added comes last, and is often the label
        for name in table.rows.source.added:
            result.learned.pop(name, None)
    if names is not None:
        _keep_named(result, table, names, single=single)
        if table.role == "":  # perhaps an archive, whose arrays have different rows
            result.rows = table.rows.take(split=key.token)
    if single and key.constant is not UNKNOWN and table.role in ("frame", ""):
        result.role = "column" if table.role or names is None else ""
    elif key.detail == "single" and table.role == "frame":
        result.role = "column"
    return result.teach(summary([key]).lessons if key.rows is None else ())


def _keep_named(result: Value, table: Value, names: list[Hashable], *, single: bool) -> None:
    assert table.rows is not None
    table.rows.source.read.update(names)
    kept = [*names, EVERY_COLUMN, *([] if single else [SOME_COLUMNS])]
    result.learned = {name: table.learned[name] for name in kept if name in table.learned}
    predicted = {name: table.fields[name] for name in names if name in table.fields}
    if single:
        result.learned = {EVERY_COLUMN: result.lessons}
        result.guesses = predicted.get(names[0], table).guesses
    else:
        result.fields = predicted


def _rows(table: Value, key: Value, *, indexer: bool = False) -> Value:
    rows = table.rows
    if rows is None or key.token == _EVERYTHING or key.constant in (Ellipsis, None):
        return table.like(owner=table.owner)
    if key.role == "slice":
        return table.like(rows=_sliced(rows, key))
    if key.role == "gaps" and key.rows is rows:
        return table.like(rows=rows.take("value", key))
    if key.role == "mask":
        by_value = key.rows is rows and key.detail == "compare"
        taken = rows.take("value" if by_value else "some", key)
        taken.filters = frozenset(each for each in key.lessons if each.what not in _COUNTS)
        guesses = frozenset(replace(each, rows=each.rows.take(split=key)) for each in table.guesses)
        return table.like(rows=taken, guesses=guesses)
    one = key.detail == "counter" or key.role in ("row", "candidate") or type(key.constant) is int
    role = "row" if one else table.role
    if table.role == "frame" and not indexer:  # a plain subscript of a frame may well be columns
        role = "column" if one else ""
    if key.rows and key.role == "positions" and covers(rows, key.rows):
        return table.like(rows=key.rows, role=role)
    split = key.token if key.constant is UNKNOWN else ("at", key.constant)
    return table.like(rows=rows.take(split=split), role=role, owner=(table, key))


def _sliced(rows: RowSet, key: Value) -> RowSet:
    """`[:n]` and `[n:]` are the two sides of one split."""
    start, stop, step = key.items
    if step.constant is not None:
        return rows.take(split=Stride(key.token))
    if start.constant not in (None, 0):
        rows = rows.take(split=start.token, side=1)
    return rows if stop.constant is None else rows.take(split=stop.token)


def store(record: Record, target: Value, key: Value, value: Value) -> None:
    """Follow `target[key] = value`."""
    if target.role in ("dict", "list") or summary([value]).scores:
        _keep(record, target, key, value)
        return
    whole_columns = True
    if target.detail == "indexer" or key.detail == "tuple":
        row_key, column_key = _both_keys(key)
        target = _behind(target)
        whole_columns, key = row_key.token == _EVERYTHING, column_key or Value("slice")
    elif not _picks_columns(target, key) and not (
        target.role == "frame" and key.role in ("", "candidate", "row")
    ):
        whole_columns, key = False, Value("slice")
    if target.detail == "blank" and value.role in ("row", "list"):
        _fill(target, value)
    lessons = summary([value]).lessons
    names = column_names(key)
    if names is not None or target.role == "frame":
        _learned_from_columns(target, key, lessons)
    if names and target.rows:
        binned = any(each.what in ("cut", "qcut") for each in lessons)  # often into classes
        target.rows.source.added.update(set(names) - (set() if binned else target.rows.source.read))
    for name in names or [SOME_COLUMNS if key.role != "slice" else EVERY_COLUMN]:
        if whole_columns and names:
            target.learned.pop(name, None)
            target.fields.pop(name, None)
        if value.guesses and names:
            target.fields[name] = value
        target.teach(lessons, name)
    if not names:
        target.guesses |= value.guesses
    if target.role == "column" and target.owner:
        store(record, *target.owner, target)


def _fill(blank: Value, value: Value) -> None:
    """An array of zeros that is filled row by row holds some of those rows."""
    if rows := next((each.rows for each in contents(value) if each.role == "row"), None):
        blank.rows, blank.detail = rows.take(), ""


def _behind(target: Value) -> Value:
    return target.owner[0] if target.detail == "indexer" and target.owner else target


def _learned_from_columns(table: Value, key: Value, lessons: frozenset[Fitting]) -> None:
    """What is stored under the key that it was read by was a table's columns, not some rows."""
    for lesson in lessons:
        if table.rows and lesson.rows.parent is table.rows and lesson.rows.split == key.token:
            lesson.rows = table.rows


def _keep(record: Record, container: Value, key: Value, value: Value) -> None:
    container = _behind(container)
    if container.role == "dict":
        container.exact = container.exact and key.constant is not UNKNOWN
        container.fields[key.constant if key.constant is not UNKNOWN else key] = value
    elif container.role == "list":
        container.items, container.exact = [*container.items[-49:], value], False
    else:
        scores = summary([value]).scores
        container.scores |= scores
        if container.owner:
            container.owner[0].scores |= scores
        if isinstance(key.constant, str):
            container.fields[key.constant] = Value(scores=scores)
    note_collected(record, value)


def note_collected(record: Record, value: Value) -> None:
    """A score that is kept in each pass of a loop stands for all the candidates."""
    if record.trying_candidates:
        for score in summary([value]).scores:
            score.many = True


def append(record: Record, target: Value, value: Value, place: Place) -> None:
    """Add an item to a list. Under a condition in a loop, only some rows get there."""
    conditions = record.conditions[record.loops[-1].conditions :] if record.loops else []
    if conditions and value.role == "row" and value.rows:
        value = value.like(rows=value.rows.take())
    elif conditions and value.rows is None:
        target.teach(summary(each for each in conditions if each.rows is None).lessons)
    elif (
        value.role == "row" and value.rows and any(e.rows is value.rows for e in target.items[-1:])
    ):
        value = value.like(rows=value.rows.with_copies(Copying(place, "a loop")))
    target.items.append(value)
    target.exact = target.exact and not record.loops and not record.conditions
    target.rows = None
    note_collected(record, value)
