"""Python's own lists, dictionaries and loops."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from protocol.audit._place import Place
from protocol.audit.static._indexing import append, entry, is_of_names, note_collected, store
from protocol.audit.static._record import Call, Loop, Record
from protocol.audit.static._values import (
    MOST_ITEMS,
    Fitting,
    Value,
    constant,
    contents,
    element,
    sequence,
    summary,
)

_MOST_PASSES = 16


@contextmanager
def looping(record: Record, over: Value | None = None) -> Iterator[None]:
    over = over or Value()
    data = next((each for each in contents(over) if each.role == "folds"), over)
    record.loops.append(Loop(not _is_over_data(over), len(record.conditions), data))
    try:
        yield
    finally:
        record.loops.pop()


def passes(value: Value) -> list[Value] | None:
    """Return the items of a short sequence that is spelled out, unless they are only numbers."""
    if value.role == "dict" and value.exact:
        return (
            [constant(key) for key in value.fields] if len(value.fields) <= _MOST_PASSES else None
        )
    if value.role == "zip":
        parts = [passes(each) for each in value.items]
        count = min((len(part) for part in parts if part is not None), default=None)
        if count is None:
            return None
        columns = [
            part or [element(each)] * count for part, each in zip(parts, value.items, strict=True)
        ]
        return [sequence(column[at] for column in columns) for at in range(count)]
    numbers = all(isinstance(item.constant, int | float | None) for item in value.items)
    short = value.role == "list" and value.exact and len(value.items) <= _MOST_PASSES
    return value.items[:] if short and not (numbers and value.items) else None


def _is_over_data(value: Value) -> bool:
    """Tell a loop over rows, batches or folds from one over candidates."""
    if value.role == "zip":
        return any(map(_is_over_data, value.items))
    return (
        value.role in ("folds", "batches", "groups")
        or (
            value.rows is not None
            and value.role in ("positions", "column")
            and value.detail != "counter"
        )
        or bool(value.guesses)
    )


def total_of(record: Record, term: Value, place: Place) -> Value | None:
    """Return the sum that `total += term` makes, if the one loop over rows adds up their values."""
    loops = [loop for loop in record.loops if loop.over.rows]
    if not (loops and loops[0] is record.loops[-1] and loops[0].over.role != "row"):
        return None
    rows = loops[0].over.rows
    if rows is None or term.rows is not rows or term.role != "row" or term.guesses or term.scores:
        return None
    return Value().teach([Fitting("statistic", "sum", place, rows)])


def follow_builtin(record: Record, call: Call) -> Value | None:
    name, first = call.name, call.args[0] if call.args else None
    if (
        call.library not in ("", "builtins", "tqdm", "itertools", "collections")
        and name != "arange"
    ):
        return None
    if name in ("range", "trange", "arange"):
        return _counter(call)
    if name in ("zip", "enumerate", "product") and first:
        if sum(each.role == "zip" for given in call.args for each in contents(given)) > 3:
            return Value()
        return Value("zip", items=[Value(), first] if name == "enumerate" else call.args)
    if name in ("dict", "OrderedDict", "defaultdict"):
        if first and name != "defaultdict":
            return first if first.role == "dict" else summary([first])
        return Value("dict", fields=dict(call.kwargs.items()), exact=first is None)
    if name == "Counter":
        return Value("dict", fields={element(first): Value()} if first else {})
    if name in ("list", "tuple", "set") and first is None:
        return sequence([])
    if name == "list" and first and first.role == "column":
        return sequence([element(first)], exact=False)
    if name == "set" and first and first.rows is None and first.role in ("list", "names", ""):
        return summary([first]).like(role="names" if is_of_names(first) else "candidate")
    if name in ("list", "tuple", "tqdm", "iter", "reversed", "sorted") and first:
        return replace(first, items=first.items[:]) if first.role == "list" else first
    if name == "next" and first:
        return element(first)
    if name == "map" and len(call.args) == 2 and first:
        if items := passes(call.args[1]):
            return sequence(record.invoke(first, [item], call.place) for item in items)
        return sequence([record.invoke(first, [element(call.args[1])], call.place)], exact=False)
    if name == "hasattr" and len(call.args) == 2 and first and first.classes:
        return constant(True) if call.args[1].constant in first.fields else Value()
    return None


def _counter(call: Call) -> Value:
    """`range(len(table))` holds the positions of all its rows."""
    whole = len(call.args) == 1 or len(call.args) == 2 and call.args[0].constant == 0
    owner = call.args[-1].owner if whole else None
    if owner and owner[1].constant in ("len", "shape") and owner[0].rows:
        return Value("positions", owner[0].rows, detail="" if call.name == "arange" else "counter")
    return Value("candidate")


def follow_container(record: Record, call: Call) -> Value | None:
    """Follow a method of a list or a dictionary."""
    whole, name, first = call.receiver, call.name, call.args[-1] if call.args else Value()
    assert whole is not None
    if whole.role == "dict":
        return _of_dictionary(record, whole, call)
    if name in ("append", "add", "insert"):
        append(record, whole, first, call.place)
    elif name == "extend":
        for item in first.items[-MOST_ITEMS:] if first.role == "list" else [first]:
            append(record, whole, item, call.place)
        whole.exact = whole.exact and first.exact and len(first.items) < MOST_ITEMS
    elif name in ("remove", "pop", "clear", "reverse"):
        whole.exact = False
        return element(whole)
    elif name == "copy":
        return replace(whole, items=whole.items[:])
    else:
        return Value("candidate")
    return constant(None)


def _of_dictionary(record: Record, whole: Value, call: Call) -> Value:
    keys = [key if isinstance(key, Value) else constant(key) for key in whole.fields]
    values = list(whole.fields.values())
    if call.name == "items":
        return sequence(map(sequence, zip(keys, values, strict=True)), exact=whole.exact)
    if call.name == "most_common":
        return sequence([sequence([_commonest(keys, call), Value()])], exact=False)
    if call.name in ("keys", "values"):
        return sequence(keys if call.name == "keys" else values, exact=whole.exact)
    if call.name in ("get", "pop", "setdefault") and call.args:
        if call.name == "setdefault" and len(call.args) == 2:
            store(record, whole, *call.args)
        return entry(whole, call.args[0])
    if call.name == "update":
        for other in call.args:
            counted = other.role in ("row", "list") and (word := element(other)).role == "row"
            whole.fields |= {word: Value()} if counted else other.fields
            whole.exact = whole.exact and other.exact
            note_collected(record, other)
    return whole


def _commonest(counted: list[Value], call: Call) -> Value:
    """Return one of the commonest words. Which make the cut is learned from all counted rows."""
    word = summary(counted[-50:])
    if call.option(0, "n") in (None, 1) or word.guesses:
        return word
    rows = {each.rows for each in counted[-50:] if each.rows and each.role == "row"}
    return word.teach(Fitting("statistic", call.name, call.place, each) for each in rows)


def unpacked(value: Value, count: int) -> list[Value]:
    if value.role == "list" and value.exact and len(value.items) == count:
        return value.items
    if value.role == "list" and not value.exact:
        value = element(value)
    if value.rows is None or value.role in ("row", "batch") or value.guesses:
        return [(value if value.role != "list" else summary([value])).like() for _ in range(count)]
    return [value.like(role="", rows=value.rows.take(split=("part", at))) for at in range(count)]
