"""Count, pick and join rows of any container that a user may seal."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def is_sparse(rows: Any) -> bool:
    return hasattr(rows, "tocsr") and hasattr(rows, "nnz")


def is_polars(rows: Any) -> bool:
    return type(rows).__module__.partition(".")[0] == "polars"


def plain_labels(y: Any) -> NDArray[Any]:
    """Return checked labels as an array that sorts quickly, which one of objects does not."""
    labels = np.asarray(y)
    return labels.astype(str) if labels.dtype.kind == "O" else labels


def row_count(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def take(rows: Any, positions: NDArray[np.intp]) -> Any:
    """Return a copy of some rows, in the same kind of container."""
    if isinstance(rows, pd.DataFrame | pd.Series):
        return rows.take(positions)
    if is_sparse(rows):
        return rows.tocsr()[positions].asformat(rows.format)
    if isinstance(rows, list | tuple):
        return [rows[position] for position in positions]
    return rows[positions]


def join(first: Any, second: Any) -> Any:
    """Return the rows of two frames, arrays or sparse matrices, one after the other."""
    if isinstance(first, pd.DataFrame):
        return pd.concat([first, second], ignore_index=True)
    if is_sparse(first):
        from scipy.sparse import vstack

        return vstack([first, second], format="csr")
    return np.concatenate([first, second])


def like(rows: Any, model: Any) -> Any:
    """Return rows of the same values in the container, names and types of `model`."""
    if _form(rows) == _form(model):
        return rows
    rows = rows.to_pandas() if is_polars(rows) else rows
    if is_polars(model):
        plain = like(rows, model.to_pandas())
        return type(model)(plain)
    if is_sparse(model):
        return type(model)(rows if is_sparse(rows) else np.asarray(rows), dtype=model.dtype)
    rows = rows.toarray() if is_sparse(rows) else rows
    if isinstance(model, pd.DataFrame):
        frame = pd.DataFrame(rows).set_axis(range(model.shape[1]), axis=1)
        return frame.astype(dict(enumerate(model.dtypes))).set_axis(model.columns, axis=1)
    if isinstance(model, pd.Series):
        return pd.Series(np.ravel(rows), getattr(rows, "axes", [None])[0], model.dtype, model.name)
    if isinstance(model, list):
        return np.asarray(rows).reshape(-1, *np.shape(model[0])).tolist()
    dtype = model.dtype if model.dtype.kind != "U" else str
    return np.asarray(rows).astype(dtype).reshape(-1, *model.shape[1:])


def _form(rows: Any) -> Any:
    types: Any = getattr(rows, "dtypes", getattr(rows, "dtype", None))
    names = list(getattr(rows, "columns", [getattr(rows, "name", None)]))
    kinds = list(map(str, types)) if hasattr(rows, "columns") else str(types)
    return type(rows), names, kinds, getattr(rows, "shape", ())[1:]
