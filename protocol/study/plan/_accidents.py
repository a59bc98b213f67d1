"""Notebook habits that would spend a split's one look on a wrong number."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._predictions import Predictions
from protocol.core._rows import Container, Index, is_polars, is_sparse, row_count, take
from protocol.errors import SealedError
from protocol.study._guard import Guard
from protocol.study.plan._outer_splits import Data
from protocol.study.wrapping._transforms import Recipe, Transform

_PROBE_ROWS = 500
_KEPT_ROWS = ("_fit_X", "support_vectors_", "X_train_", "X_")
_ROW_COUNTS: tuple[Callable[[Any], Any], ...] = (
    lambda fitted: fitted.n_samples_fit_,
    lambda fitted: fitted.n_samples_,
    lambda fitted: np.max(fitted.n_samples_seen_),
    lambda fitted: fitted.shape_fit_[0],
    lambda fitted: fitted.class_count_.sum(),
    lambda fitted: fitted.tree_.n_node_samples[0],
    lambda fitted: len(fitted.estimators_samples_[0]),
    lambda fitted: fitted._predictors[0][0].nodes["count"][0],
    lambda fitted: fitted.booster_.dump_model(1)["tree_info"][0]["tree_structure"][
        "internal_count"
    ],
)


def probe_rows(count: int) -> Index:
    """Return the development rows that models answer for before an opening."""
    return np.unique(np.linspace(0, count - 1, min(count, _PROBE_ROWS)).astype(np.intp))


@dataclass(frozen=True, eq=False)
class HandedOut:
    """A split's `X_dev` as its user has left it, and the guard that knows it as it was sealed.

    The `transform`, which was fitted by the `recipe`, makes such rows from sealed ones.
    """

    X: Container
    guard: Guard
    recipe: Recipe = Recipe()
    transform: Transform = Transform()

    def refuse_edits(self, name: str, ask: Callable[[Container], Predictions], data: Data) -> None:
        """Refuse an estimator that answers for `X` otherwise than for those rows as sealed."""
        count = row_count(self.X)
        if not count:
            return
        rows = take(self.X, probe_rows(count))
        sealed_share = self.guard.development_share(rows)
        probe = self.transform(data.probe)
        if sealed_share == 1 and _names(rows) == _names(probe):
            return
        try:
            edited = ask(rows)
        except Exception:  # so it was not fitted on the edited rows
            return
        with suppress(Exception):
            sealed = ask(probe)
            if count == len(data.sealed.dev) and sealed_share < 1:
                if sealed.agrees(edited):
                    return
            elif sealed_share > 0.25:  # rows were dropped, moved or added, and keep their values
                return
        raise SealedError(
            f'split.X_dev was edited, and model "{name}" answers otherwise for it than for those '
            "rows as they were sealed. The test rows have no such edit, so the score would be "
            "wrong. Make the edit with wider = split.transform(step), which starts from the rows "
            "as they were sealed, then fit on wider.X_dev and call wider.unseal. Or put the edit "
            "into a Pipeline. Nothing was opened."
        )

    def refuse_test_fits(self, name: str, model: object, data: Data) -> None:
        """Refuse a model of which a part holds test rows, or has counted all the rows."""
        entry, classes = data.sealed.entry, np.unique(data.sealed.dev.y, return_counts=True)[1]
        # Resampling can bring the development rows to the same number.
        telling = entry.rows not in (len(classes) * classes.max(), 2 * entry.dev_rows)
        top = getattr(model, "best_estimator_", model)
        for kept in (getattr(top, attribute, None) for attribute in _KEPT_ROWS):
            if hasattr(kept, "shape") and (found := self.guard.count_sealed(kept)) > max(
                1, row_count(kept) / 20
            ):
                raise _fitted_on_test(name, f"it holds {found:,} of them")
        for part in _parts(model, depth=6) if telling else ():
            if entry.rows in _row_counts(part):
                seen = f"its {type(part).__name__} has seen {entry.rows:,} rows"
                raise _fitted_on_test(
                    name, f"{seen}, and only {entry.dev_rows:,} are for development"
                )


def recombined(X: Container) -> Container:
    """Return rows that no fit has seen: on its training rows a refitted model often agrees."""
    draw, count = np.random.RandomState(0), row_count(X)
    if is_polars(X):
        return type(X)(recombined(X.to_pandas()))
    if isinstance(X, pd.DataFrame):
        columns = [
            take(column, draw.permutation(count)).set_axis(X.index) for _, column in X.items()
        ]
        return pd.concat(columns, axis=1).set_axis(X.columns, axis=1)
    if is_sparse(X):
        return X.maximum(take(X, draw.permutation(count))).asformat(X.format)
    if isinstance(X, np.ndarray) and X.ndim > 1:
        return np.take_along_axis(X, draw.rand(*X.shape).argsort(axis=0), axis=0)
    return X


def _fitted_on_test(name: str, how: str) -> SealedError:
    return SealedError(
        f'Model "{name}" was fitted on test rows: {how}. Fit it on split.X_dev and split.y_dev '
        "alone. Nothing was opened."
    )


def _names(X: Container) -> list[object]:
    return list(getattr(X, "columns", ()))


def _parts(model: object, depth: int) -> Iterator[object]:
    """Yield a fitted model and those inside it, or the ones that a function calls."""
    inner: list[object] = []
    if isinstance(model, list | tuple):
        inner = list(model[:10])
    elif inspect.ismethod(model):
        inner = [model.__self__]
    elif inspect.isfunction(model):
        with suppress(ValueError):  # a name that is not assigned yet
            used = inspect.getclosurevars(model)
            inner = [*used.nonlocals.values(), *used.globals.values(), *(model.__defaults__ or ())]
    elif hasattr(model, "fit") and not isinstance(model, type):
        yield model
        inner = list(getattr(model, "__dict__", {}).values())
    for each in inner if depth else ():
        yield from _parts(each, depth - 1)


def _row_counts(fitted: object) -> Iterator[float]:
    for count in _ROW_COUNTS:
        with suppress(Exception):  # each is known to some kinds of model only
            yield float(count(fitted))
