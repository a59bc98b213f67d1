"""Rows to Parquet and back, in the kind of container that they came in, without pickle."""

import io
import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from protocol.core._rows import is_polars, is_sparse
from protocol.errors import InputError
from protocol.sealing._format import parse_versioned, versioned

_KEY = b"protocol"
_GROUP_CELLS = 1 << 20

Layout = dict[str, Any]


def table_bytes(table: pd.DataFrame, **details: Any) -> bytes:
    """Return a plain table as Parquet that any reader opens, with `details` in its metadata."""
    stream = io.BytesIO()
    pq.write_table(
        _with_details(pa.Table.from_pandas(table, preserve_index=False), details), stream
    )
    return stream.getvalue()


def read_table(source: Path | bytes) -> pd.DataFrame:
    """Read what `table_bytes` wrote."""
    with _open(source) as file:
        _details(file, source)
        return file.read(use_threads=False).to_pandas(use_threads=False)


def table_details(source: Path | bytes) -> dict[str, Any]:
    """Read the `details` that `table_bytes` wrote."""
    with _open(source) as file:
        return _details(file, source)


def encode(rows: Any, stream: BinaryIO) -> None:
    """Write a frame, series, array, sparse matrix or list."""
    try:
        table, layout = _to_arrow(rows)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"These rows cannot be stored ({error}). Give numbers or text: a frame, an array, a "
            "sparse matrix or a list. For images and other objects, seal their file names."
        ) from error
    pq.write_table(
        _with_details(table, layout),
        stream,
        row_group_size=max(1024, _GROUP_CELLS // max(1, table.num_columns)),
        use_dictionary=False,
        write_statistics=False,
    )


def decode(source: Path | bytes) -> Any:
    """Read what `encode` wrote."""
    with _open(source) as file:
        layout = _details(file, source)
        if layout["kind"] == "array":
            return _read_array(file, layout)
        table = file.read(use_threads=False)
    rows = _from_arrow(table, layout)
    del table
    pa.default_memory_pool().release_unused()
    return rows


def _open(source: Path | bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source)


def _details(file: pq.ParquetFile, source: Path | bytes) -> dict[str, Any]:
    name = source if isinstance(source, Path) else "The vault"
    return parse_versioned((file.schema_arrow.metadata or {}).get(_KEY, b"{}"), name)


def _with_details(table: pa.Table, details: dict[str, Any]) -> pa.Table:
    return table.replace_schema_metadata(
        {**(table.schema.metadata or {}), _KEY: versioned(details)}
    )


def _to_arrow(rows: Any) -> tuple[pa.Table, Layout]:
    if is_polars(rows):
        series = len(rows.shape) == 1
        return (rows.to_frame() if series else rows).to_arrow(), {"kind": "polars", "one": series}
    if is_sparse(rows):
        entries = rows.tocoo()
        table = pa.table({"row": entries.row, "column": entries.col, "value": entries.data})
        return table, {"kind": "sparse", "shape": rows.shape, "type": type(rows).__name__}
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
        layout = {"kind": "array", "shape": rows.shape, "dtype": rows.dtype.name}
        return pa.table({"value": np.asarray(rows).ravel()}), layout
    if isinstance(rows, pd.DataFrame):
        return _frame_to_arrow(rows, {"kind": "frame"})
    if isinstance(rows, pd.Series):
        return _frame_to_arrow(rows.to_frame(), {"kind": "series", "named": rows.name is not None})
    if isinstance(rows, np.ndarray):
        cells = pd.DataFrame(rows.reshape(len(rows), -1).astype(object), dtype=object)
        layout = {"kind": "cells", "shape": rows.shape, "dtype": rows.dtype.str}
        return _frame_to_arrow(cells, layout)
    cells = pd.DataFrame(np.fromiter(rows, object, len(rows)), dtype=object)
    return _frame_to_arrow(cells, {"kind": "list"})


def _frame_to_arrow(frame: pd.DataFrame, layout: Layout) -> tuple[pa.Table, Layout]:
    """Number the columns, and keep object columns exact: Arrow takes None for NaN, 1 for 1.0."""
    stored = frame.set_axis([str(position) for position in range(frame.shape[1])], axis=1)
    objects = {}
    for name, dtype in stored.dtypes.items():
        if isinstance(dtype, pd.SparseDtype):
            stored[name] = stored[name].sparse.to_dense()
        elif isinstance(dtype, np.dtype) and dtype.kind == "O":
            objects[name], stored[name] = _store_objects(stored[name])
    categories = {
        name: _dump([dtype.categories.tolist(), bool(dtype.ordered)])
        for name, dtype in stored.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "biufO"
        if not isinstance(dtype.categories, pd.IntervalIndex)
    }
    for name in categories:
        stored[name] = stored[name].cat.codes
    if stored.index.dtype == object and stored.index.inferred_type.startswith("mixed"):
        stored = stored.reset_index(drop=True)
    stored = stored.rename_axis([None] * stored.index.nlevels)
    details = {"names": _dump(list(frame.columns)), "objects": objects, "categories": categories}
    return pa.Table.from_pandas(stored, nthreads=1), layout | details


def _store_objects(column: pd.Series) -> tuple[str, pd.Series]:
    if all(isinstance(cell, str) or (isinstance(cell, float) and cell != cell) for cell in column):
        return "text", column
    try:
        return "json", pd.Series([_dump(cell) for cell in column], column.index, object)
    except TypeError:
        return "arrow", column


def _dump(value: Any) -> str:
    def special(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return {"__array__": item.tolist(), "dtype": item.dtype.str}
        if isinstance(item, np.generic):
            return item.item()
        raise TypeError(f"a cell holds a {type(item).__name__}")

    return json.dumps(value, default=special)


def _load(text: str) -> Any:
    def special(item: dict[str, Any]) -> Any:
        return np.array(item["__array__"], item["dtype"]) if "__array__" in item else item

    return json.loads(text, object_hook=special)


def _read_array(file: pq.ParquetFile, layout: Layout) -> Any:
    array = np.empty(layout["shape"], layout["dtype"])
    flat, start = array.reshape(-1), 0
    for group in range(file.num_row_groups):
        values = file.read_row_group(group, use_threads=False).column(0).to_numpy()
        flat[start : start + len(values)] = values
        start += len(values)
    return array


def _from_arrow(table: pa.Table, layout: Layout) -> Any:
    kind = layout["kind"]
    if kind == "polars":
        from importlib import import_module

        frame = import_module("polars").from_arrow(table)
        return frame.to_series() if layout["one"] else frame
    if kind == "sparse":
        from scipy import sparse

        row, column, value = (part.to_numpy() for part in table.columns)
        form, _, family = layout["type"].partition("_")
        make = sparse.coo_matrix if family == "matrix" else sparse.coo_array
        return make((value, (row, column)), shape=layout["shape"], copy=True).asformat(form)
    frame = _frame_from_arrow(table, layout)
    if kind == "series":
        return frame.iloc[:, 0] if layout["named"] else frame.iloc[:, 0].rename(None)
    if kind == "cells":
        return frame.to_numpy(object).astype(layout["dtype"]).reshape(layout["shape"])
    return frame.iloc[:, 0].tolist() if kind == "list" else frame


def _frame_from_arrow(table: pa.Table, layout: Layout) -> pd.DataFrame:
    frame = table.to_pandas(use_threads=False)
    for name, how in layout["objects"].items():
        cells = table.column(name).to_pylist()
        if how == "json":
            cells = [_load(cell) for cell in cells]
        elif how == "text":
            cells = [np.nan if cell is None else cell for cell in cells]
        frame[name] = pd.Series(np.fromiter(cells, object, len(cells)), frame.index, object)
    for name, text in layout["categories"].items():
        frame[name] = pd.Categorical.from_codes(frame[name], *_load(text))
    names = [tuple(name) if isinstance(name, list) else name for name in _load(layout["names"])]
    frame.columns = pd.Index(names)
    return frame
