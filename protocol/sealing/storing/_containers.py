"""Frames, series, arrays, sparse matrices and lists as one Arrow table each, and back."""

import json
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from protocol.core._rows import is_plain, is_polars, is_sparse, many_numbers
from protocol.sealing.storing._columns import Form, from_arrow, to_arrow, values_of
from protocol.sealing.storing._first_release import first_release_rows
from protocol.sealing.storing._values import from_json, index_of, objects, to_json

Layout = dict[str, Any]


def to_table(rows: Any) -> tuple[pa.Table, Layout]:
    """Return the table to write, and what it takes to read it. `width` is a row's cells."""
    if is_polars(rows):
        series = len(rows.shape) == 1
        frame = rows.to_frame() if series else rows
        if any(dtype.is_object() for dtype in frame.dtypes):
            raise TypeError("it has the type Object")
        return frame.to_arrow(), {"kind": "polars", "one": series, "width": frame.width}
    if isinstance(rows, pd.DataFrame | pd.Series):
        return _pandas_to_table(rows)
    if is_sparse(rows):
        entries = rows.tocoo()
        values, form = to_arrow(entries.data)
        layout = {"kind": "sparse", "shape": rows.shape, "type": type(rows).__name__, "form": form}
        return pa.table({"row": entries.row, "column": entries.col, "value": values}), layout
    if isinstance(rows, np.ndarray) and is_plain(rows.dtype):
        layout = {"kind": "array", "shape": rows.shape, "dtype": rows.dtype.name}
        return pa.table({"value": np.asarray(rows).ravel()}), layout
    is_array = isinstance(rows, np.ndarray)
    values, form = to_arrow(np.asarray(rows).ravel() if is_array else objects(rows))
    layout = {"kind": "values", "shape": rows.shape if is_array else None, "form": form}
    return pa.table({"value": values}), layout


def from_file(file: pq.ParquetFile, layout: Layout) -> Any:
    kind = layout["kind"]
    if kind == "array":
        return _read_array(file, layout)
    table = file.read(use_threads=False)
    if kind == "pandas":
        return _pandas_from_table(table, layout)
    if kind == "polars":
        frame = import_module("polars").from_arrow(table)
        return frame.to_series() if layout["one"] else frame
    if kind == "sparse":
        return _sparse_from_table(table, layout)
    if kind == "values":
        values = from_arrow(table["value"], layout["form"])
        return values.tolist() if layout["shape"] is None else values.reshape(layout["shape"])
    return first_release_rows(table, layout)


def _read_array(file: pq.ParquetFile, layout: Layout) -> Any:
    array = np.empty(layout["shape"], layout["dtype"])
    flat, start = array.reshape(-1), 0
    for group in range(file.num_row_groups):
        values = file.read_row_group(group, use_threads=False).column(0).to_numpy()
        flat[start : start + len(values)] = values
        start += len(values)
    return array


def _sparse_from_table(table: pa.Table, layout: Layout) -> Any:
    from scipy import sparse

    row, column, stored = table.columns
    values = from_arrow(stored, layout["form"]) if "form" in layout else stored.to_numpy()
    places = (row.to_numpy(), column.to_numpy())[-len(layout["shape"]) :]
    form, _, family = layout["type"].partition("_")
    make = sparse.coo_matrix if family == "matrix" else sparse.coo_array
    return make((values, places), shape=tuple(layout["shape"]), copy=True).asformat(form)


def _pandas_to_table(rows: pd.DataFrame | pd.Series) -> tuple[pa.Table, Layout]:
    frame = rows.to_frame(0) if isinstance(rows, pd.Series) else rows
    arrays: dict[str, pa.Array] = {}
    forms: dict[str, Form] = {}
    packed: list[list[int]] = []
    for positions, matrix in many_numbers(frame):  # as one column of lists, which is much faster
        cells = pa.array(matrix.ravel())
        arrays[f"packed {len(packed)}"] = pa.FixedSizeListArray.from_arrays(cells, len(positions))
        packed.append(positions)
    single = sorted(set(range(frame.shape[1])).difference(*packed))
    columns = {str(position): frame.iloc[:, position] for position in single}
    index = frame.index
    columns |= {f"index {level}": index.get_level_values(level) for level in range(index.nlevels)}
    for name, column in columns.items():
        arrays[name], forms[name] = to_arrow(values_of(column))
    is_range = isinstance(index, pd.RangeIndex)
    about: dict[str, Any] = {
        "names": [rows.name] if isinstance(rows, pd.Series) else rows.columns,
        "index": index if is_range else list(index.names),
        "levels": isinstance(index, pd.MultiIndex),
        "freq": None if isinstance(index, pd.PeriodIndex) else getattr(index, "freqstr", None),
        "attrs": {},
    }
    with suppress(TypeError):  # no part of the rows, so no reason to refuse them
        about["attrs"] = from_json(to_json(rows.attrs))
    # As a text, since the layout's own JSON has no NaN.
    described = json.dumps([forms, packed, to_json(about)])
    return pa.table(arrays), {"kind": "pandas", "width": frame.shape[1] + 1, "about": described}


def _pandas_from_table(table: pa.Table, layout: Layout) -> Any:
    forms, packed, about = json.loads(layout["about"])
    about, stored = from_json(about), dict(zip(table.column_names, table.columns, strict=True))
    values = {name: from_arrow(stored[name], form) for name, form in forms.items()}
    index = _index([values.pop(name) for name in forms if name.startswith("index")], about)
    series = {int(name): pd.Series(v, dtype=v.dtype, copy=False) for name, v in values.items()}
    pieces = [pd.DataFrame(series)] if series else []
    for number, positions in enumerate(packed):
        cells = stored[f"packed {number}"].combine_chunks().flatten().to_numpy(False)
        matrix = np.array(cells.reshape(-1, len(positions)), order="F")
        pieces.append(pd.DataFrame(matrix, columns=positions, copy=False))
    rows = pieces[0] if len(pieces) == 1 else pd.concat(pieces, axis=1).sort_index(axis=1)
    if isinstance(about["names"], list):
        rows = rows[0]
        rows.name = about["names"][0]
    else:
        rows.columns = about["names"]
    rows.index, rows.attrs = index, about["attrs"]
    return rows


def _index(levels: list[Any], about: dict[str, Any]) -> pd.Index:
    if isinstance(about["index"], pd.RangeIndex):
        return about["index"]
    parts = [index_of(v, v.dtype, name) for v, name in zip(levels, about["index"], strict=True)]
    if about["levels"]:
        return pd.MultiIndex.from_arrays(parts)
    with suppress(ValueError):  # a calendar with holidays of its own is more than its name says
        if about["freq"]:
            parts[0].freq = about["freq"]
    return parts[0]
