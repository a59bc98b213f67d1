"""Which parts of some rows might not be stored exactly, so that a refusal can name the part."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._rows import is_plain, is_polars, is_sparse


def doubtful_parts(rows: Any) -> Iterator[tuple[str, Any, bool]]:
    """Yield the start of a sentence about a part, the part, and whether to try it out.

    Every part must convert. A type that other libraries convert is also written and read once.
    """
    if is_polars(rows):
        columns = [rows] if len(rows.shape) == 1 else rows.get_columns()
        for column in {str(each.dtype): each for each in reversed(columns)}.values():
            yield f'The column "{column.name}" of ', column, True
    elif isinstance(rows, pd.DataFrame | pd.Series):
        yield from _pandas_parts(rows.to_frame() if isinstance(rows, pd.Series) else rows)
    elif is_sparse(rows):
        yield "", rows, False
    elif not is_plain(getattr(rows, "dtype", None)):
        if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.hasobject:
            yield from ((f"Column {at} of ", column, False) for at, column in enumerate(rows.T))
        else:
            yield "", rows, False


def _pandas_parts(frame: pd.DataFrame) -> Iterator[tuple[str, Any, bool]]:
    tried = set()
    for position in (at for at, dtype in enumerate(frame.dtypes.tolist()) if not is_plain(dtype)):
        column = frame.iloc[:, position].reset_index(drop=True).rename(None)
        new = not isinstance(column.dtype, np.dtype) and column.dtype not in tried
        tried.add(column.dtype)
        yield f'The column "{frame.columns[position]}" of ', column, new
    for axis, what in ((frame.index, "The index of "), (frame.columns, "A column name of ")):
        for level in map(axis.get_level_values, range(axis.nlevels)):
            labels = pd.Series(level, dtype=level.dtype, name=level.name)
            yield what, labels, not isinstance(level.dtype, np.dtype)


def require_equal(back: Any, column: Any) -> None:
    """Raise `ValueError` unless a series came back with its type and values."""
    if back.dtype != column.dtype:
        raise ValueError(f"its type {column.dtype} would become {back.dtype}")
    if not (back.equals(column) or _spelled(back) == _spelled(column)):
        raise ValueError(f"values of the type {column.dtype} would change")


def _spelled(column: Any) -> list[str]:
    """Arrow holds NaN unequal to itself."""
    return [repr(cell) for cell in column.to_list()]
