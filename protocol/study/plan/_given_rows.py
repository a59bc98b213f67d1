"""Check what a caller hands to `seal` as a `Dataset`, and keep it in its own containers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._metrics import Floats
from protocol.core._rows import Container, Sample, in_blocks, plain_labels, row_count, take
from protocol.data import Dataset
from protocol.errors import InputError, suggestion
from protocol.sealing import Source, require_storable

_TEST_NAMES = ("X of `test`", "y of `test`")


def given_source(
    X: Container, y: Container, groups: Any, order: Any, test: Any, weights: Any, name: str
) -> tuple[Source, Any]:
    """Return the rows to seal, and `y` in a container from which rows can be taken."""
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("`test` must be a pair, (X_test, y_test).")
    X, y = _container(X, "X"), _container(y, "y")
    apart = [each for each in (groups, order, weights) if isinstance(each, str)]
    features, test_groups = _without(X, apart), None
    column = weights if isinstance(weights, str) else None
    weights = weights if column is None else _role(column, X, "weights")
    if test is not None:
        X_test = _container(test[0], "X of `test`")
        if isinstance(groups, str) and groups in getattr(X_test, "columns", ()):
            test_groups = _role(groups, X_test, "groups")
        weights = weights if column is None else (weights, _role(column, X_test, "weights"))
        test = _like(_without(X_test, apart), features), _container(test[1], "y of `test`")
    for what, part in (("X", features), ("y", y), *zip(_TEST_NAMES, test or (), strict=False)):
        require_storable(part, what)
    groups, order = _role(groups, X, "groups"), _role(order, X, "order")
    dataset = Dataset._as_given(features, y, name, order, test, groups is not None, weights)
    rows, official = _sample(features, dataset.y, dataset._rows, groups, dataset.weights), None
    if dataset.test is not None:
        official = _sample(
            test[0], dataset.test[1], dataset._test_rows, test_groups, dataset._test_weights
        )
    notes, given_y = tuple(dataset.notes), y if test is None else test[1]
    return Source(name, rows, dataset.order, official, notes=notes, given_y=given_y), y


def _sample(X: Container, y: pd.Series, rows: Any, groups: Any, weights: Floats | None) -> Sample:
    X = X if len(rows) == row_count(X) else take(X, rows)
    return Sample(
        plain_labels(y), rows, None if groups is None else groups[rows], X, weights=weights
    )


def _container(rows: Any, name: str) -> Container:
    library = type(rows).__module__.partition(".")[0]
    if isinstance(rows, pd.DataFrame):
        return in_blocks(rows)
    if library == "polars" and hasattr(rows, "collect"):
        return rows.collect()
    if isinstance(rows, list | pd.Series) or library in ("scipy", "polars"):
        return rows
    if isinstance(rows, tuple | range):
        return list(rows)
    if isinstance(rows, pd.Categorical | pd.Index):
        return pd.Series(rows)
    if library == "pyarrow":
        return rows.to_pandas()
    if np.ma.is_masked(rows):
        raise InputError(f"{name} has masked values. Fill them in, as with .filled(np.nan).")
    if isinstance(rows, Mapping) or np.ndim(rows) == 0:
        raise InputError(
            f"{name} must be an array, a data frame, a sparse matrix or a list, not a "
            f"{type(rows).__name__}."
        )
    return np.asarray(rows)


def _without(X: Container, names: list[str]) -> Container:
    """Drop the columns that give groups, order or weights, which are never features."""
    present = [name for name in names if name in getattr(X, "columns", ())]
    if not present:
        return X
    return X.drop(columns=present) if isinstance(X, pd.DataFrame) else X.drop(present)


def _like(X_test: Container, X: Container) -> Container:
    if all(hasattr(it, "columns") and it.shape[1:] for it in (X, X_test)):
        names, own = list(X.columns), set(X_test.columns)
        if lacking := [str(name) for name in names if name not in own]:
            raise InputError(f"The test set lacks the columns {', '.join(lacking)}. Add them.")
        return X_test if names == list(X_test.columns) else X_test[names]
    shapes = [getattr(each, "shape", None) for each in (X, X_test)]
    if shapes[0] and shapes[1] and shapes[0][1:] != shapes[1][1:]:
        raise InputError(
            f"X has the shape {shapes[0]}, and the test set {shapes[1]}. Make the columns match."
        )
    return X_test


def _role(given: Any, X: Container, name: str) -> Any:
    if given is None:
        return None
    if isinstance(given, str):
        if given not in (columns := list(getattr(X, "columns", ()))):
            raise InputError(f'`{name}`: X has no column "{given}". {suggestion(given, columns)}')
        given = X[given]
    values = np.asarray(given)
    if values.shape not in ((row_count(X),), (row_count(X), 1)):
        raise InputError(
            f"`{name}` has the shape {values.shape} for {row_count(X):,} rows. Give one value for "
            "each row: the lengths must be the same."
        )
    if missing := int(pd.isna(values).sum()):
        raise InputError(
            f"`{name}` is missing in {missing:,} rows. Fill it in, or drop those rows."
        )
    return values.ravel()
