"""Take in what `compare` is given: files, frames, fitted searches, or several of them."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protocol.analysis import Request, ResultTable, names_an_id, search_table
from protocol.core._notes import Note
from protocol.data import read_table, source_name
from protocol.errors import InputError


def result_tables(given: Any, request: Request, **dialect: Any) -> list[ResultTable]:
    """Return each table under its name, which is that of its file unless a dict gives one."""
    given = list(given) if isinstance(given, Iterator) else given
    if isinstance(given, Mapping) and given and all(map(_is_source, given.values())):
        named = [(str(name), each) for name, each in given.items()]
        return [_table(each, name, request, dialect) for name, each in named]
    several = isinstance(given, list | tuple) and given and all(map(_is_source, given))
    sources = list(given) if several else [given]
    pairs = zip(sources, _file_names(sources), strict=True)
    return [_table(each, name, request, dialect) for each, name in pairs]


def _is_source(each: Any) -> bool:
    is_table = hasattr(type(each), "columns") or _is_search(each)
    return is_table or isinstance(each, str | os.PathLike)


def _is_search(each: Any) -> bool:
    return hasattr(each, "cv_results_") or (hasattr(type(each), "fit") and hasattr(each, "cv"))


def _file_names(sources: list[Any]) -> list[str | None]:
    """Return the files' stems, after their folders if that is what tells them apart."""
    paths = [Path(each) if isinstance(each, str | os.PathLike) else None for each in sources]
    stems = [None if path is None else source_name(path) for path in paths]
    if None in paths or len(set(stems)) == len(stems):
        return stems
    whole = [Path(os.path.abspath(each)) for each in sources]  # noqa: PTH100 (keeps links' names)
    if len(set(whole)) < len(whole):
        raise InputError(f"{max(whole, key=whole.count)} is given twice. Name each file once.")
    shared = len(os.path.commonprefix([path.parent.parts for path in whole]))
    return ["/".join([*path.parent.parts[shared:], source_name(path)]) for path in whole]


def _table(source: Any, name: str | None, request: Request, dialect: dict[str, Any]) -> ResultTable:
    if _is_search(source):
        return search_table(source, name)
    if not isinstance(source, str | os.PathLike):
        return ResultTable(_as_frame(source), name)
    ids = {each.lower() for role, each in request.columns.items() if role != "score"}
    notes: list[Note] = []
    read = partial(read_table, source, is_id=lambda each: each.lower() in ids or names_an_id(each))
    dialect = {**dialect, "joins_headers": True}
    frame = read(notes=notes, **dialect)
    if any(note.code == "no-header" for note in notes) and _could_be_names(frame.iloc[0]):
        notes = []
        frame = read(notes=notes, **{**dialect, "header": True})
    if _could_be_names(pd.Series(frame.columns)):  # cells such as 86.9 (1.4) are words to a reader
        notes = [note for note in notes if note.code != "header-guessed"]
    return ResultTable(frame, name, notes=notes)


def _could_be_names(cells: pd.Series) -> bool:
    """Tell whether a first line that reads like data has only words, or counts the folds."""
    numbers = pd.to_numeric(cells, errors="coerce").dropna().tolist()
    counts = len(numbers) > 2 and numbers[0] in (0, 1) and set(np.diff(numbers)) == {1}
    return counts or not any(str(cell)[:1].isdigit() for cell in cells)


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    try:
        if hasattr(table, "columns"):  # another library's frame, such as Polars'
            table = {name: table[name].to_numpy() for name in table.columns}
        if isinstance(table, Mapping) or all(isinstance(line, Mapping) for line in table):
            return pd.DataFrame(table)
        cause = f"{type(table).__name__} has no named columns"
    except (TypeError, ValueError, AttributeError) as error:
        cause = str(error)
    raise InputError(
        f"Cannot read the predictions as a table: {cause}. Give a data frame, a dict of columns of "
        "one length, a fitted search, or the path of a file."
    )
