"""Read the layouts that only the first release wrote."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def first_release_rows(table: pa.Table, layout: dict[str, Any]) -> Any:
    """Return the frame, series, array of objects or list that the table stands for."""
    kind = layout["kind"]
    frame = _frame_from_arrow(table, layout)
    if kind == "series":
        return frame.iloc[:, 0] if layout["named"] else frame.iloc[:, 0].rename(None)
    if kind == "cells":
        return frame.to_numpy(object).astype(layout["dtype"]).reshape(layout["shape"])
    return frame.iloc[:, 0].tolist() if kind == "list" else frame


def _frame_from_arrow(table: pa.Table, layout: dict[str, Any]) -> pd.DataFrame:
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


def _load(text: str) -> Any:
    def special(item: dict[str, Any]) -> Any:
        return np.array(item["__array__"], item["dtype"]) if "__array__" in item else item

    return json.loads(text, object_hook=special)
