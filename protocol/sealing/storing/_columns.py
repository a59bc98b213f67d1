"""One column of any NumPy or pandas type as an Arrow array, and back."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from protocol.core._rows import is_plain
from protocol.sealing.storing._values import from_json, objects, to_json

# A column's type, and whatever else it takes to read it, as JSON.
Form = dict[str, Any]


def values_of(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def to_arrow(values: Any) -> tuple[pa.Array, Form]:
    """Convert a flat NumPy array or an extension array."""
    dtype = values.dtype
    more: Form = {}
    form = {"dtype": to_json(dtype)}
    if is_plain(dtype):
        array = pa.array(values)
    elif isinstance(dtype, np.dtype) and dtype.hasobject:
        array, more = _cells_to_arrow(values.tolist())
    elif isinstance(dtype, np.dtype):
        raw = pa.py_buffer(values.tobytes())
        array = pa.Array.from_buffers(pa.binary(dtype.itemsize), len(values), [None, raw])
    elif isinstance(dtype, pd.CategoricalDtype):
        array = pa.array(values.codes)
    elif isinstance(dtype, pd.SparseDtype):
        array, dense = to_arrow(values.to_dense())
        more = {"dense": dense, "kind": values.kind}
    elif _is_dictionary(dtype):  # Parquet would sort out the values that do not occur
        whole = pa.chunked_array(pa.array(values)).combine_chunks()
        array, more = whole.indices, {"levels": to_json(whole.dictionary.to_pylist())}
    else:
        array = pa.array(values)
    return array, form | more


def from_arrow(array: pa.ChunkedArray, form: Form) -> Any:
    dtype = from_json(form["dtype"])
    if is_plain(dtype):
        return np.require(array.to_numpy(), dtype, "W")
    if isinstance(dtype, np.dtype) and dtype.hasobject:
        cells = _cells_from_arrow(array, form)
        return cells if dtype.kind == "O" else np.array(cells.tolist(), dtype)
    if isinstance(dtype, np.dtype):
        whole = array.combine_chunks()
        return np.frombuffer(whole.buffers()[1], dtype, len(whole)).copy()
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical.from_codes(array.to_numpy().copy(), dtype=dtype)
    if isinstance(dtype, pd.SparseDtype):
        dense = from_arrow(array, form["dense"])
        return pd.arrays.SparseArray(dense, kind=form["kind"], dtype=dtype)
    if _is_dictionary(dtype):
        kind = dtype.pyarrow_dtype
        levels = pa.array(from_json(form["levels"]), kind.value_type)
        array = pa.DictionaryArray.from_arrays(array.combine_chunks(), levels, ordered=kind.ordered)
    return dtype.__from_arrow__(array).copy()


def _is_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)


def _cells_to_arrow(cells: list[Any]) -> tuple[pa.Array, Form]:
    """Keep texts as they are, if one value stands for the missing ones; all else is JSON."""
    others = [cell for cell in cells if type(cell) is not str]
    if len(set(map(type, others))) <= 1 and all(map(_is_missing, others)):
        try:
            texts = pa.array(cells, pa.large_string(), from_pandas=True)
        except UnicodeError:
            pass  # half of a surrogate pair, as in a file name, which JSON can spell
        else:
            return texts, {"missing": to_json(next(iter(others), None))}
    return pa.array([json.dumps(to_json(cell)) for cell in cells], pa.large_string()), {}


def _is_missing(cell: Any) -> bool:
    return cell is None or (type(cell) is float and cell != cell)


def _cells_from_arrow(array: pa.ChunkedArray, form: Form) -> NDArray[Any]:
    if "missing" not in form:
        return objects([from_json(json.loads(text)) for text in array.to_pylist()])
    texts: NDArray[Any] = np.require(array.to_numpy(), object, "W")
    texts[array.is_null().to_numpy()] = None if form["missing"] is None else np.nan
    return texts
