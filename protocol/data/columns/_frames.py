"""Take in what Python users hand over: frames, arrays, sparse matrices and lists."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from protocol.core._notes import Note
from protocol.core._rows import each_column, in_blocks, many_numbers
from protocol.data.columns._limits import COLUMNS
from protocol.data.columns._table import TEXT, Table, Values, unique_names
from protocol.errors import InputError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime", "datetime64", "date"}


def as_features(X: Any, what: str) -> Any:
    """Return features as a data frame, a 2-D numeric array or a CSR matrix."""
    if is_sparse(X):
        return _checked_matrix(X.tocsr() if X.ndim == 2 else X, what)
    X = _as_pandas(X)
    if isinstance(X, pd.DataFrame):
        return in_blocks(X)
    if isinstance(X, str | bytes) or not hasattr(X, "__len__"):
        raise InputError(
            f"{what} must be a data frame, an array, a sparse matrix or a list of texts, not "
            f"{type(X).__name__}. To read a file, use protocol.read_dataset."
        )
    try:
        if isinstance(X, Mapping) or (isinstance(X, list) and X and isinstance(X[0], Mapping)):
            return pd.DataFrame(X)
        array = _as_array(X)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} is not a table of rows and columns: {error}") from error
    if array.dtype.kind not in "OUST" or array.ndim > 2:
        return _checked_matrix(array, what)
    if array.ndim == 2:
        return pd.DataFrame(array)
    if pd.api.types.infer_dtype(array) != "string":
        raise InputError(f"{what} must hold rows of equal length, or one text for each row.")
    return pd.DataFrame({getattr(X, "name", None) or "text": array})


def is_sparse(X: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # slow to import, and loaded if X comes from it
    return sparse is not None and bool(sparse.issparse(X))


def frame_table(frame: Any, source: str) -> Table:
    """Return a frame's columns; plain numeric ones are not copied."""
    COLUMNS.check(frame.shape[1], source)
    notes: list[Note] = []
    names = unique_names([str(name) for name in frame.columns.tolist()], notes)
    table = Table(source, {}, notes=notes)
    for name, column in zip(names, each_column(frame), strict=True):
        table.columns[name] = values_of(column, f'Column "{name}" of {source}')
        if _is_categorical(column.dtype):
            table.nominal.add(name)
    for positions, matrix in many_numbers(frame):
        if matrix.dtype != bool:
            finite = np.compress(np.isfinite(matrix).all(axis=0), positions)
            table.finite.update(names[position] for position in finite.tolist())
    return table


def as_column(values: Any, what: str) -> Any:
    """Return one value for each row as a pandas Series."""
    values = _as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"has shape {array.shape}" if array.ndim else f"is a {type(values).__name__}"
        raise InputError(f"{what} must hold one value for each row, but {found}.")
    return pd.Series(array, dtype=object if array.dtype.kind in "OUST" else None)


def values_of(column: Any, what: str) -> Values:
    """Return a Series of any type as NumPy numbers or dates, or as Arrow text."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufM":
        return np.asarray(column)
    if dtype.kind == "c":
        raise InputError(f"{what} holds complex numbers. Split them into two real columns.")
    if dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind in "biuf" and not isinstance(dtype, pd.SparseDtype):
        if column.isna().any():
            return column.to_numpy(dtype=float, na_value=np.nan)
        return column.to_numpy(dtype=dtype.numpy_dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_timestamp().to_numpy()
    return _from_objects(column.to_numpy(dtype=object), what)


def _from_objects(cells: Any, what: str) -> Values:
    missing = pd.isna(cells)
    present = cells[~missing]
    kind = pd.api.types.infer_dtype(present)
    try:
        if kind in _DATES:
            return pd.to_datetime(cells, utc=True).tz_localize(None).to_numpy()
        if kind in ("integer", "boolean") and not missing.any():
            return cells.astype(np.int64 if kind == "integer" else bool)
        if kind in _NUMBERS:
            return np.where(missing, np.nan, cells).astype(float)
    except (OverflowError, ValueError):
        pass  # too large for 64 bits, which only a code is: text keeps all its digits
    if kind != "string":
        if any(isinstance(cell, list | tuple | dict | set | np.ndarray) for cell in present):
            raise InputError(
                f"{what} holds lists or other nested values. Give each value a column of its "
                "own, or leave the column out."
            )
        cells = [_spelled(cell) for cell in cells]
    try:
        return pa.array(cells, TEXT, mask=missing)
    except (UnicodeError, pa.ArrowException) as error:
        raise InputError(f"{what} holds text that is not valid Unicode: {error}") from error


def _spelled(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _is_categorical(dtype: Any) -> bool:
    if isinstance(dtype, pd.ArrowDtype):
        return bool(pa.types.is_dictionary(dtype.pyarrow_dtype))
    return isinstance(dtype, pd.CategoricalDtype)


def _as_pandas(data: Any) -> Any:
    """Convert Polars and Arrow objects; leave anything else as it is."""
    if type(data).__module__.startswith("polars") and hasattr(data, "collect"):
        data = data.collect()
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def _as_array(X: Any) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float), np.nan)
    if hasattr(X, "__array__"):
        return np.asarray(X)
    cells = np.asarray(X, dtype=object)  # a list of texts must not be padded to its longest
    numeric = pd.api.types.infer_dtype(cells.ravel(), skipna=False) in _NUMBERS - {"decimal"}
    return np.asarray(X) if numeric else cells


def _checked_matrix(matrix: Any, what: str) -> Any:
    if matrix.ndim != 2:
        raise InputError(
            f"{what} must have rows and columns, but has shape {matrix.shape}. "
            "Use reshape(len(X), -1) to give each row one line of features."
        )
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {matrix.dtype}.")
    return matrix
