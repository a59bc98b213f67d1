"""`read_dataset` and `read_table`: one reader for every source."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from protocol.core._classes import fold
from protocol.core._notes import Note
from protocol.data._dataset import Dataset, Part
from protocol.data._features import as_frame, match_columns, match_matrices
from protocol.data._labels import is_sparse_in_classes
from protocol.data._roles import Roles
from protocol.data._splits import openml_splits
from protocol.data.columns._dialect import Dialect, as_names, checked_dialect
from protocol.data.columns._kinds import ColumnConverter, truth_values
from protocol.data.columns._numbers import merges_ids, read_numbers
from protocol.data.columns._table import (
    Array,
    Table,
    Values,
    flags,
    is_text,
    listed,
    to_objects,
    whole_as_int,
)
from protocol.data.readers._catalog import bundled
from protocol.data.readers._sources import Source, is_bundled, open_table, source_name
from protocol.errors import InputError

_TARGET_NAME = re.compile(r"(?i)y|(.*[-_. ])?(class(es)?|target|labels?|outcome|diagnosis)")


def read_dataset(
    source: Source,
    *,
    target: str | None = None,
    name: str | None = None,
    groups: Any = None,
    order: Any = None,
    test: Source | None = None,
    drop: Sequence[str] | str | None = None,
    positive: Any = None,
    text: Sequence[str] | str | None = None,
    categorical: Sequence[str] | str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str | float] | str | None = None,
    sheet: str | int | None = None,
    splits: Any = None,
    weights: Any = None,
) -> Dataset:
    """Read a bundled dataset, a file or an OpenML dataset.

    What is not stated is worked out from the content, and each guess that can change a result
    is in the dataset's `notes`. Columns may be named in any letter case.

    Parameters
    ----------
    source : str or path
        A bundled name, "openml:ID", or a file: CSV, TSV, text, ARFF, KEEL, Orange, LIBSVM, JSON
        Lines, Parquet, xlsx, MATLAB, npz or Stata, also packed.
    target : str, optional
        The column of labels; by default the last one.
    name : str, optional
        What tables call the dataset; by default the file's stem.
    groups, order : str, optional
        The column that says which rows belong together, or when each was observed.
    test : str or path, optional
        A file with the benchmark's own test rows.
    drop, text, categorical : list of str, optional
        Columns to leave out, to read as free text, and to read as categories.
    positive : label, optional
        The class that sensitivity, precision and thresholds are about.
    header : bool, optional
        Whether the table's first row names the columns.
    separator, decimal, encoding : str, optional
        The field separator (a character, "tab" or "spaces"), the decimal mark and the encoding.
    missing : list, optional
        Marks of a missing value, in place of words such as NA. An empty cell, ? and #N/A are
        always missing.
    sheet : str or int, optional
        The sheet of a workbook, by name or by number from 1; or the array of features.
    splits : str, path or list, optional
        A benchmark's own outer splits: a column of fold numbers, a file in OpenML's layout with
        the columns `type rowid repeat fold`, or (train, test) pairs of positions.
    weights : str, optional
        The column of what each row counts for, in every fit and every metric.

    Raises
    ------
    InputError
        If the source cannot be read, or only by a guess that may well be wrong.

    Examples
    --------
    >>> import protocol
    >>> protocol.read_dataset("sonar").X.shape
    (208, 60)
    """
    roles = Roles(
        None if target is None else str(target),
        groups,
        order,
        positive,
        as_names(text),
        as_names(categorical),
        as_names(drop),
    )
    written = {"header": header, "separator": separator, "decimal": decimal, "encoding": encoding}
    dialect = checked_dialect(missing, sheet=sheet, expected=as_names(roles.target), **written)
    ids = {fold(each) for each in (roles.target, groups, *roles.categorical) if type(each) is str}
    dialect = replace(dialect, is_id=lambda name: fold(name) in ids, labels_last=target is None)
    entry = bundled(str(source)) if is_bundled(source) else None
    if entry is None:
        table = open_table(source, dialect)
    else:
        table = open_table(entry.path, Dialect(header=True, separator=","))
        table = replace(table, source=f'"{source}"', nominal=entry.nominal, target=entry.target)
        if groups is None and entry.groups not in (target, *roles.drop):
            roles = replace(roles, groups=entry.groups)
    is_file = isinstance(splits, str) and table.match(splits) is None and Path(splits).suffix
    if is_file or isinstance(splits, os.PathLike):
        splits = openml_splits(read_table(splits), str(splits))
    roles = replace(roles, splits=splits, weights=weights)
    tables = [table] if table.test is None else [table, table.test]
    if test is not None:
        has_sheets = str(test).lower().endswith((".xlsx", ".mat", ".npz"))
        tables[1:] = [open_table(test, dialect if has_sheets else replace(dialect, sheet=None))]
    try:
        dataset = _assembled(source_name(source) if name is None else name, tables, roles, dialect)
    except InputError as error:
        causes = [note.message for note in table.notes if note.code == "unsaved-formulas"]
        raise InputError(" ".join([str(error), *causes])) from error.__cause__
    named = {key: each for key, each in vars(roles).items() if isinstance(each, str)}
    columns = {key: list(getattr(roles, key)) or None for key in ("text", "categorical", "drop")}
    dataset._keys = written | named | columns | {"missing": missing, "sheet": sheet}
    if entry is not None:
        dataset._citation = entry.citation
        if roles.target in (None, entry.target) and test is None:
            dataset.notes = []  # its columns and labels are known to be as their donors meant
    return dataset


def _assembled(name: str, tables: list[Table], roles: Roles, dialect: Dialect) -> Dataset:
    table = tables[0]
    for test in tables[1:]:
        match_columns(test, table, test.notes)
    match_matrices(tables)
    wanted = {table.match(each) for each in (*roles.text, *roles.categorical)}
    declared = [each for each in table.columns if each in table.ignored and each not in wanted]
    roles = _with_target(replace(roles, drop=[*roles.drop, *declared]), table, dialect)
    if roles.target in declared:
        roles = replace(roles, drop=[each for each in roles.drop if each != roles.target])
    parts = [_without_target(each, str(roles.target)) for each in tables]
    return Dataset._from_parts(name, parts, roles, dialect)


def read_table(
    path: Source,
    *,
    notes: list[Note] | None = None,
    is_id: Callable[[str], bool] | None = None,
    **options: Any,
) -> Any:
    """Return a file's columns as a frame: numbers where all cells are numbers, else text.

    Words such as NA stay text, because they may be labels. The reader's guesses are added to
    `notes`. The `options` are those of `read_dataset` that say how a file is written. Columns
    whose name `is_id` stay text where two cells would be one number, as 1.1 and 1.10 are.
    """
    dialect = checked_dialect(**{**options, "missing": options.get("missing") or ()})
    dialect = replace(dialect, is_id=is_id or dialect.is_id)
    table = open_table(path, dialect)
    if table.matrix is not None:
        raise InputError(f"{path} holds a sparse matrix of features, not a table of results.")
    converter = ColumnConverter(table, dialect)
    columns = {name: _as_written(name, values, converter) for name, values in table.columns.items()}
    if notes is not None:
        notes += table.notes + converter.notes
    return as_frame(columns, table, None)


def _as_written(name: str, values: Values, converter: ColumnConverter) -> Array:
    if not is_text(values):
        return whole_as_int(values) if converter.table.untyped else np.asarray(values)
    cells = converter.cells(values)
    codes = flags(pc.match_substring_regex(cells.dictionary, r"^0[0-9]+$|^[0-9]{16,}$")).any()
    if converter.table.untyped and not codes:
        if (numbers := converter.numbers(name, cells, strays=False)) is not None:
            is_id = converter.dialect.is_id(name)
            return (
                to_objects(cells) if is_id and merges_ids(cells, numbers) else whole_as_int(numbers)
            )
        if not cells.null_count and (truths := truth_values(cells.dictionary)) is not None:
            return np.asarray(truths[cells.indices])
    return to_objects(cells)


def _with_target(roles: Roles, table: Table, dialect: Dialect) -> Roles:
    """Return the roles with the target settled, and spelled as in the table."""
    if len(table.columns) < 2 and table.matrix is None:
        raise InputError(
            f"{table.source}, line 1: there is only one column, and a dataset needs features and "
            "a target. If the file has more, set `separator`."
        )
    target = roles.target or table.target or _guess_target(roles, table, dialect)
    found = table.match(target)
    if found is None:
        raise InputError(table.no_column(target, "target"))
    categorical = [found if table.match(each) == found else each for each in roles.categorical]
    return replace(roles, target=found, categorical=categorical)


def _guess_target(roles: Roles, table: Table, dialect: Dialect) -> str:
    apart = [*roles.drop, *roles.text, *roles.apart]
    taken = {fold(each) for each in apart if isinstance(each, str)}
    names = [name for name in table.columns if fold(name) not in taken] or list(table.columns)
    target = names[-1]
    converter = ColumnConverter(table, dialect)
    named = [name for name in names[:-1] if _TARGET_NAME.fullmatch(name)]
    likely = [name for name in named if _holds_classes(name, converter)]
    message = f'No target was named, so the last column, "{target}", was taken.'
    likely = [name for name in likely if name.isalpha()] or likely  # "class" before "age_class"
    declared = bool(likely) and likely[0] in table.nominal and not _TARGET_NAME.fullmatch(target)
    measured = declared and target not in table.nominal and not is_text(table.columns[target])
    stated = fold(target) in map(fold, roles.categorical)
    usable = stated or _holds_classes(target, converter)
    if len(likely) == 1 and (measured or not usable):
        message = (
            f'No target was named, and the last column, "{target}", holds no classes, so '
            f'"{likely[0]}" was taken.'
        )
        target = likely[0]
    elif not usable:
        others = [name for name in names[:100] if _holds_classes(name, converter)]
        raise InputError(
            f'No target was named, and the last column of {table.source}, "{target}", is '
            "continuous, free text, an id or nearly empty rather than a class. Set `target`"
            + (f", perhaps to one of {listed(others)}." if others else " to a column of classes.")
        )
    elif likely and not _TARGET_NAME.fullmatch(target):
        message += f" Was {listed(likely[:1])} meant?"
    table.notes.append(Note("target-guessed", f"{message} Set `target` to choose."))
    return target


def _holds_classes(name: str, converter: ColumnConverter) -> bool:
    if name in converter.table.nominal:
        return True
    values = converter.table.columns[name]
    if is_text(values):
        cells = converter.cells(values)
        levels, rows = cells.dictionary, len(cells) - cells.null_count
        numbers = read_numbers(levels[:1000])
        values = numbers.values(".") if numbers.valid.all() else np.zeros(0)
    else:
        values = values[values == values]
        levels, rows = pd.unique(values), len(values)
    if rows < converter.table.rows / 10:
        return False
    return whole_as_int(values).dtype.kind in "biu" and not is_sparse_in_classes(len(levels), rows)


def _without_target(table: Table, target: str) -> Part:
    if target not in table.columns:
        raise InputError(
            f'{table.source} lacks the target "{target}". A test file needs its labels, to be '
            "scored."
        )
    columns = dict(table.columns)
    labels = columns.pop(target)
    return Part(replace(table, columns=columns), labels, table.matrix)
