"""Give rows to data where it enters the program, and the same rows when it enters again."""

import copy
import io
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from protocol.audit._events import Alias, Column, Rows, Step
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._keys import notice_keys
from protocol.audit.tracing.engine._lineage import Lineage, named_columns
from protocol.audit.tracing.engine._lookup import adopt, is_data_sized, lineage_of
from protocol.audit.tracing.engine._marks import show
from protocol.audit.tracing.engine._matching import match, row_hashes
from protocol.audit.tracing.engine._rows import pair
from protocol.audit.tracing.engine._tracer import MOST_COLUMNS, Tracer, extended
from protocol.audit.tracing.engine._values import (
    codes_of,
    is_array,
    is_frame,
    is_pandas,
    is_polars,
    length_of,
    shape_of,
)

CONSTANTS = {
    "zeros", "ones", "empty", "full", "arange", "linspace", "logspace", "geomspace", "eye",
    "zeros_like", "ones_like", "empty_like", "full_like", "date_range",
}  # fmt: skip
SAVERS = {
    "to_csv",
    "to_parquet",
    "to_pickle",
    "to_excel",
    "to_feather",
    "write_csv",
    "write_parquet",
    "save",
    "savetxt",
    "dump",
}
_MOST_HASHED_ROWS = 200_000
_FEWEST_COLUMNS, _MANY_COPIES = 4, 0.3


@dataclass
class LoadedData:
    """Data that was loaded, by its content; columns by their name; and what was saved, by file."""

    tables: dict[object, list[Lineage]] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)
    hashes: list[tuple[frozenset[str], Rows, Any]] = field(default_factory=list)
    files: dict[Path, Any] = field(default_factory=dict)


def follow_constant(tracer: Tracer, call: Call) -> None:
    if is_data_sized(call.result):
        fresh = adopt(tracer, call.result, "constant", call.place, call.name)
        filler = lineage_of(tracer, call.argument(1, "fill_value")) if "full" in call.name else None
        tracer.tag(call.result, fresh.taught(filler.lessons) if filler else fresh)


def follow_loader(tracer: Tracer, call: Call) -> None:
    """Follow a data set's loader. Its features, labels and frame are the same rows."""
    result = call.result
    saved = tracer.memory(LoadedData).files.get(_path(call.inputs[0]) if call.inputs else None)
    if _restored(tracer, call, result, saved):
        return
    if call.name == "load_data" and isinstance(result, tuple) and isinstance(result[0], tuple):
        for part in result:  # Keras gives a training and a test pair
            call = copy.copy(call)
            call.result = part
            follow_loader(tracer, call)
        return
    named = isinstance(result, dict)
    given = [result.get(key) for key in ("data", "target")] if named else result
    given = list(given[:2]) if isinstance(given, list | tuple) else [given]
    if not given or not length_of(given[0]) or not (named or is_array(given[0])):
        return
    parts = [each for each in given if length_of(each) == length_of(given[0])]
    entered: LoadedData = tracer.memory(LoadedData)
    content = tuple(map(_fingerprint, parts))
    if content not in entered.tables:
        rows = tracer.new_rows(length_of(parts[0]), "loaded", call.place, call.name)
        if call.library != "sklearn" and len(parts) == 1:
            rows = _with_copies_joined(tracer, parts[0], rows)
        entered.tables[content] = [
            Lineage(rows, _columns(tracer, call, each, entered)) for each in parts
        ]
        if isinstance(saved, Lineage) and saved.rows:
            pair(tracer, saved.rows, rows)
        if call.library != "sklearn":
            _find_repeated_rows(tracer, entered, parts[0], rows)
            notice_keys(tracer, call.place, parts[0], entered.tables[content][0])
    lineages = entered.tables[content]
    for value, lineage in zip(parts, lineages, strict=True):
        tracer.tag(value, lineage)
    if named:
        columns = tuple(column for lineage in lineages for column in lineage.columns)
        if is_frame(result.get("frame")):
            tracer.tag(result["frame"], Lineage(lineages[0].rows, columns))
        if length_of(result.get("images")) == length_of(parts[0]):
            tracer.tag(result["images"], Lineage(lineages[0].rows, (Column(),)))


def _columns(tracer: Tracer, call: Call, table: Any, entered: LoadedData) -> tuple[Column, ...]:
    """A test file's column is the training file's column of that name."""
    columns = tracer.new_columns(table, "loaded", call.place)
    if call.library == "sklearn" or not is_frame(table):
        return columns
    return tuple(
        entered.columns.setdefault(name, column) if isinstance(name, str) else column
        for name, column in zip(table.columns, columns, strict=True)
    )


def _fingerprint(table: Any) -> tuple[object, ...]:
    step = max(1, length_of(table) // 500)
    sample = table.iloc[::step] if is_pandas(table) else table[::step]
    names = tuple(table.columns) if is_frame(table) else ()
    return type(table), shape_of(table), names, row_hashes(sample).tobytes()


def _with_copies_joined(tracer: Tracer, table: Any, rows: Rows) -> Rows:
    """Equal rows of one file are one row, if they are many and chance cannot explain them.

    Chance is what is left when each column is shuffled on its own. A row number does not count.
    """
    shape = shape_of(table)
    if (
        len(shape) != 2
        or not _FEWEST_COLUMNS <= shape[1] <= MOST_COLUMNS
        or shape[0] > _MOST_HASHED_ROWS
    ):
        return rows
    table = table.to_numpy() if is_polars(table) else table
    if not (is_frame(table) or isinstance(table, np.ndarray)):
        return rows
    cells = table.iloc if is_frame(table) else table
    first = cells[:, 0]
    numbered = first.dtype.kind in "iu" and len(np.unique(first)) == len(rows)
    _, firsts, inverse, counts = np.unique(
        row_hashes(cells[:, int(numbered) :]),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    copies = len(rows) - len(firsts)
    if copies < _MANY_COPIES * len(rows):
        return rows
    generator = np.random.default_rng(0)
    shuffled = [generator.permutation(codes_of(cells[:, at])) for at in range(numbered, shape[1])]
    by_chance = len(rows) - len(np.unique(row_hashes(np.column_stack(shuffled))))
    if by_chance > copies * (0.1 if (counts > 1).mean() > 0.5 else 0.01):
        return rows
    tracer.emit(Alias(tracer.space.source_of(int(rows.ids[0])), rows.ids[firsts[inverse]]))
    return Rows(rows.ids, (replace(rows.path[0], repeats=True),))


def _find_repeated_rows(tracer: Tracer, entered: LoadedData, table: Any, rows: Rows) -> None:
    """Rows of two files are the same if they are equal, and equal rows do not occur by chance."""
    if not is_frame(table) or len(table) > _MOST_HASHED_ROWS or table.shape[1] < 3:
        return
    names, hashes = frozenset(map(str, table.columns)), row_hashes(table)
    if len(np.unique(hashes)) < 0.99 * len(hashes):
        return
    for other_names, other_rows, other_hashes in entered.hashes:
        if other_names == names and (shared := (found := match(other_hashes, hashes)) >= 0).any():
            twins = len(other_hashes) - len(np.unique(other_hashes)) + 1
            by_chance = 2 * twins * len(hashes) / len(other_hashes)
            if shared.sum() > 3 * by_chance + 1:
                same = np.where(shared, other_rows.ids[found], rows.ids)
                tracer.emit(Alias(tracer.space.source_of(int(rows.ids[0])), same))
                break
    entered.hashes.append((names, rows, hashes))


def _path(value: Any) -> Path | None:
    name = getattr(value, "name", None) if isinstance(value, io.IOBase) else value
    if not isinstance(name, str | os.PathLike):
        return None
    return Path(os.fsdecode(name).removesuffix(".npy")).absolute()  # `np.save` adds this ending


def follow_saver(tracer: Tracer, call: Call) -> None:
    path = next((found for each in call.inputs if (found := _path(each))), None)
    saved = next((each for each in call.inputs if _path(each) is None), None)
    show(tracer, saved)
    if path:
        tracer.memory(LoadedData).files[path] = _described(tracer, saved)


def _described(tracer: Tracer, value: Any) -> Any:
    if (lineage := tracer.known(value)) or not isinstance(value, tuple | list | dict):
        return lineage
    keys = value if isinstance(value, dict) else range(min(len(value), 20))
    return {key: _described(tracer, value[key]) for key in keys}


def _restored(tracer: Tracer, call: Call, value: Any, saved: Any) -> bool:
    """Give what is read back the lineage that it had when this run saved it."""
    if isinstance(saved, dict) and isinstance(value, tuple | list | dict):
        return sum(_restored(tracer, call, value[key], each) for key, each in saved.items()) > 0
    if not isinstance(saved, Lineage):
        return False
    if saved.rows is None:
        tracer.tag(value, replace(saved, by_name=None))
        return True
    if len(saved.rows) != length_of(value) or (len(saved.rows.path) == 1 and not saved.lessons):
        return False  # data that was only made and written enters here, like any file
    step = Step(call.place, call.name, len(saved.rows))
    saved = replace(saved, rows=Rows(saved.rows.ids, extended(saved.rows.path, step)))
    if is_frame(value) and saved.names is not None:
        saved = replace(saved, columns=named_columns(saved, value.columns))
    tracer.tag(value, saved)
    notice_keys(tracer, call.place, value, saved)
    return True
