"""Give the features of a dataset and of its test set the same columns and kinds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.core._rows import MANY_COLUMNS
from protocol.data.columns._frames import is_sparse
from protocol.data.columns._kinds import ColumnConverter
from protocol.data.columns._table import (
    Array,
    Table,
    blank,
    counted,
    is_text,
    joined,
    listed,
    to_objects,
    to_text,
)
from protocol.errors import InputError

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")


@dataclass(frozen=True)
class Features:
    """The columns of a dataset, those of its test set if it has one, and their kinds."""

    parts: list[dict[str, Array]]
    kinds: tuple[str, ...]


def saved_indexes(table: Table) -> list[str]:
    """Return the columns that only number or name the rows, as pandas and R write them."""
    return [
        name
        for name, values in table.columns.items()
        if (name == table.index or _SAVED_INDEX.fullmatch(name))
        and len(pd.unique(to_objects(values) if is_text(values) else values)) > table.rows / 4
        and (is_text(values) or values.dtype.kind in "iuM")
    ]


def match_columns(test: Table, table: Table, notes: list[Note]) -> None:
    """Give a test table's columns the names that they have in `table`."""
    if not (test.named and table.named):
        if len(test.columns) != len(table.columns):
            raise InputError(
                f"{table.source} has {counted(len(table.columns), 'column')} and {test.source} "
                f"has {len(test.columns):,}. Without a header in both, they must be the same."
            )
        if test.named or table.named:
            message = "Only one of the two files has a header, so columns were matched by position."
            notes.append(Note("test-columns", message))
        test.columns = dict(zip(table.columns, test.columns.values(), strict=True))
        test.finite = set()
        return
    new = {found: name for name in table.columns if (found := test.match(name))}
    new |= {name: name for name in test.columns if name in table.columns}
    if extra := [name for name in test.columns if name not in new]:
        message = f"Only the test set has the columns {listed(extra)}; they were left out."
        notes.append(Note("test-columns", message))
    test.columns = {name: test.columns[old] for old, name in new.items()}
    test.finite = {new[old] for old in test.finite if old in new}


def match_matrices(tables: list[Table]) -> None:
    """Give the sparse features of a dataset and of its test set the same columns."""
    matrices = [table.matrix for table in tables if table.matrix is not None]
    indexed = all(table.indexed for table in tables)
    widths = {matrix.shape[1] for matrix in matrices}
    if matrices and (len(matrices) < len(tables) or (len(widths) > 1 and not indexed)):
        raise InputError(
            f"{tables[0].source} and {tables[1].source} do not have the same columns. Give both "
            "in the same format."
        )
    if indexed:
        first = int(all(matrix.indices.all() for matrix in matrices) and max(widths) > 1)
        for table, matrix in zip(tables, matrices, strict=True):
            # Made anew, it also gets the 32-bit indices that scikit-learn's SVMs need.
            content = (matrix.data, matrix.indices - first, matrix.indptr)
            table.matrix = type(matrix)(content, shape=(matrix.shape[0], max(widths) - first))


def only_text_of(rows: Array, table: Table) -> Table:
    """Blank the text of all other rows, so that a dropped footnote decides no column's kind."""
    if len(rows) == table.rows:
        return table
    dropped = np.ones(table.rows, bool)
    dropped[rows] = False
    columns = {
        name: blank(to_text(values), dropped) if is_text(values) else values
        for name, values in table.columns.items()
    }
    return replace(table, columns=columns)


def type_features(
    tables: list[Table], names: list[str], stated: Mapping[str, str], converter: ColumnConverter
) -> Features:
    """Convert the named columns of all tables together; `stated` gives some their kind."""
    if lacking := [name for name in names if name not in tables[-1].columns]:
        raise InputError(
            f"{tables[-1].source} lacks the columns {listed(lacking)} of {tables[0].source}. "
            "Columns are matched by name; add them there, or list them in `drop`."
        )
    parts = [{name: table.columns[name] for name in names} for table in tables]
    kinds = dict.fromkeys(names, "numeric")
    ready = set.intersection(*(table.finite for table in tables)).difference(stated)
    for name in (name for name in names if name not in ready or converter.dialect.missing):
        pieces = [table.columns[name] for table in tables]
        nominal = any(name in table.nominal for table in tables)
        kind = stated.get(name, "categorical" if nominal else None)
        if any(map(is_text, pieces)):
            values, kind = converter.feature(name, joined(pieces), kind)
            typed = np.split(values, [tables[0].rows])
        else:  # numbers need no joint decision, and joining would copy them
            columns = [converter.feature(name, piece, kind) for piece in pieces]
            typed, kind = [column.values for column in columns], columns[0].kind
        for part, values in zip(parts, typed, strict=False):
            part[name] = values
        kinds[name] = kind
    return Features(parts, tuple(kinds.values()))


def as_frame(columns: dict[str, Array], table: Table, original: Any) -> Any:
    """Return typed columns as a frame that shares what it can with the caller's `original`."""
    if (
        original is not None
        and list(map(str, original.columns.tolist())) == list(columns)
        and all(values is table.columns[name] for name, values in columns.items())
        and all(isinstance(each, np.dtype) and each.kind != "O" for each in original.dtypes)
    ):
        frame = original.copy(deep=False)
        frame.index, frame.columns = pd.RangeIndex(len(frame)), list(columns)
        return frame
    # Without the stated type, pandas 3 would turn strings into a type of its own.
    series = {
        name: pd.Series(values, dtype=object, copy=False) if values.dtype == object else values
        for name, values in columns.items()
    }
    # pandas is slow on many separate columns, and some of Arrow's cannot be written to.
    shared = len(columns) < 100 and all(values.flags.writeable for values in columns.values())
    wide = len(columns) > MANY_COLUMNS
    return pd.DataFrame(series, copy=wide or (original is None and not shared))


def finite_matrix(matrix: Any, notes: list[Note]) -> Any:
    """Return an array or a sparse matrix with NaN in place of infinities."""
    values = matrix.data if is_sparse(matrix) else matrix
    if values.dtype.kind != "f":
        return matrix
    count = sum(int(np.isinf(block).sum()) for block in np.array_split(values, 64))
    if not count:
        return matrix
    matrix = matrix.copy()
    values = matrix.data if is_sparse(matrix) else matrix
    values[np.isinf(values)] = np.nan
    notes.append(
        Note("infinite-values", f"Infinities were read as missing ({counted(count, 'cell')}).")
    )
    return matrix
