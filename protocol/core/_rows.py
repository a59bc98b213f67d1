"""Count, pick and join rows of any container that a user may seal."""

import pickle
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._weights import relabelled_weights

Index = NDArray[np.intp]

MANY_COLUMNS = 200
WEIGHT = "sample_weight"  # the keyword of fits and scorers, and the column of predictions
# A frame, a series, an array, a sparse matrix or a list: their libraries share no static type.
Container: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class Sample:
    """Labels with their source positions, and any groups, features and weights, cut together.

    `times` are the ranks of ordered rows.
    """

    y: NDArray[Any]
    positions: Index
    groups: NDArray[Any] | None = None
    X: Any = None
    times: Index | None = None
    weights: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Index) -> Self:
        others = (self.groups, self.X, self.times, self.weights)
        groups, X, times, weights = (None if each is None else take(each, rows) for each in others)
        return type(self)(self.y[rows], self.positions[rows], groups, X, times, weights)

    def relabelled(self, y: NDArray[Any]) -> Self:
        """Return the rows with a shuffle of their labels."""
        return replace(self, y=y, weights=relabelled_weights(self.weights, self.y, y))

    def numbered(self) -> Self:
        """Number the groups, whose names may identify people."""
        return self if self.groups is None else replace(self, groups=pd.factorize(self.groups)[0])

    def truth(self) -> pd.DataFrame:
        """Return the columns of a table of predictions that do not come from a model."""
        others = {"group": self.groups, "time": self.times, WEIGHT: self.weights}
        known = {name: values for name, values in others.items() if values is not None}
        return pd.DataFrame({"row": self.positions, "y_true": self.y, **known})


def is_sparse(rows: Any) -> bool:
    return hasattr(rows, "tocsr") and hasattr(rows, "nnz")


def is_plain(dtype: Any) -> bool:
    """Tell whether this is one of NumPy's usual real or boolean types, which Arrow has too."""
    return isinstance(dtype, np.dtype) and dtype.char in "?bBhHiIlLqQefd" and dtype.isnative


def is_polars(rows: Any) -> bool:
    return type(rows).__module__.partition(".")[0] == "polars"


def in_blocks(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy a wide frame that holds each column apart, as `read_csv` leaves it, into few blocks."""
    if frame.shape[1] <= MANY_COLUMNS:
        return frame
    pair = frame.iloc[:, MANY_COLUMNS - 2 : MANY_COLUMNS]
    return frame if np.may_share_memory(pair.to_numpy(), pair.to_numpy()) else frame.copy()


def many_numbers(frame: pd.DataFrame) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """Yield the positions and the matrix of each numeric type that has many columns.

    pandas takes longer to hand out one column than NumPy takes to work through it.
    """
    by_type: dict[Any, list[int]] = {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        by_type.setdefault(type(dtype), []).append(position)
    for positions in by_type.values():
        if len(positions) > MANY_COLUMNS and all(map(is_plain, set(frame.dtypes.iloc[positions]))):
            whole = len(positions) == frame.shape[1]
            yield positions, (frame if whole else frame.iloc[:, positions]).to_numpy()


def each_column(frame: pd.DataFrame) -> Iterator[Any]:
    """Yield a frame's columns: as arrays where it has many numbers, and otherwise as series."""
    arrays = {
        at: it
        for where, matrix in many_numbers(frame)
        for at, it in zip(where, matrix.T, strict=True)
    }
    return (arrays[at] if at in arrays else frame.iloc[:, at] for at in range(frame.shape[1]))


def plain_labels(y: Any) -> NDArray[Any]:
    """Return checked labels as an array that sorts quickly, which one of objects does not."""
    labels = np.asarray(y)
    return labels.astype(str) if labels.dtype.kind == "O" else labels


def row_count(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def take(rows: Any, positions: Index) -> Any:
    """Return a copy of some rows, in the same kind of container."""
    if isinstance(rows, pd.DataFrame | pd.Series):
        # Asked for all rows, pandas returns a view, and scikit-learn would write through it.
        picked = rows.take(positions)
        return copied(picked) if len(picked) == len(rows) else picked
    if is_sparse(rows):
        return rows.tocsr()[positions].asformat(rows.format)
    if isinstance(rows, list | tuple):
        return [rows[position] for position in positions]
    if type(rows).__module__.startswith("pyarrow"):
        return rows.take(positions)
    picked = rows[positions]
    return np.asarray(picked) if isinstance(picked, np.memmap) else picked


def take_columns(matrix: Any, positions: Index) -> Any:
    """Cut a precomputed kernel, or distances, to the rows that a model is fitted on."""
    return (matrix.tocsr() if is_sparse(matrix) else np.asarray(matrix))[:, positions]


def copied(rows: Any) -> Any:
    """Copy rows and keep their order in memory, which decides the order of sums."""
    if isinstance(rows, np.ndarray) and rows.dtype != object:
        return rows.copy(order="K")
    if isinstance(rows, pd.DataFrame | pd.Series):
        return pickle.loads(pickle.dumps(rows, protocol=4))  # pandas' own copy changes the order
    return deepcopy(rows)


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
        plain = type(model)(like(rows, model.to_pandas()))
        return plain.cast(model.schema if hasattr(model, "schema") else model.dtype)
    if is_sparse(model):
        return type(model)(rows if is_sparse(rows) else np.asarray(rows), dtype=model.dtype)
    rows = rows.toarray() if is_sparse(rows) else rows
    if isinstance(model, pd.DataFrame):
        return _frame_like(pd.DataFrame(rows), model)
    if isinstance(model, pd.Series):
        return _frame_like(pd.DataFrame(rows), model.to_frame()).iloc[:, 0].rename(model.name)
    if isinstance(model, list):
        return np.asarray(rows).tolist()
    dtype = model.dtype if model.dtype.kind != "U" else str
    return np.asarray(rows).astype(dtype).reshape(-1, *model.shape[1:])


def _frame_like(frame: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    frame, types = frame.set_axis(range(model.shape[1]), axis=1), model.dtypes.tolist()
    if len(set(types)) == 1 and isinstance(types[0], np.dtype):
        return frame.astype(types[0]).set_axis(model.columns, axis=1)
    # Without the step through objects, categories would keep their old order.
    columns = {
        at: (column.astype(object) if column.dtype == "category" else column).astype(types[at])
        for at, column in frame.items()
    }
    return pd.DataFrame(columns).set_axis(model.columns, axis=1)


def _form(rows: Any) -> Any:
    """Return what rows have besides their values and index, in terms that can be compared."""
    if hasattr(rows, "columns"):
        names = [*np.asarray(rows.columns, object), getattr(rows.columns, "names", ())]
        types = list(rows.dtypes)
    else:
        names, types = [getattr(rows, "name", None)], [getattr(rows, "dtype", None)]
    # pandas holds unordered categories equal in any order, although their codes differ.
    orders = [list(each.categories) for each in types if type(each) is pd.CategoricalDtype]
    return type(rows), list(map(repr, names)), types, orders, getattr(rows, "shape", ())[1:]
