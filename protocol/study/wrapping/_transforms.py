"""The steps of `SealedSplit.transform`, which learn from the development rows alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.preprocessing import FunctionTransformer

from protocol.core._rows import Container, copied, is_polars, is_sparse, row_count, take
from protocol.errors import InputError, ProtocolError, SealedError
from protocol.search import cloned, error_text, seed_filled

_EXAMPLE_ROWS = 100

Step: TypeAlias = Any  # a function of rows, or anything with `fit` and `transform`


@dataclass(frozen=True, eq=False)
class Recipe:
    """Steps as the user gave them, unfitted."""

    steps: tuple[Step, ...] = ()

    def then(self, step: Step, seed: int) -> Self:
        is_transformer = hasattr(step, "fit") and hasattr(step, "transform")
        if isinstance(step, type) or not (is_transformer or callable(step)):
            given = f"the class {step.__name__}" if isinstance(step, type) else type(step).__name__
            raise InputError(
                "transform takes a function from rows to rows, or a transformer with fit and "
                f"transform, such as StandardScaler(), not {given}."
            )
        if is_transformer:
            step = seed_filled(cloned(step), seed) if hasattr(step, "get_params") else cloned(step)
        return type(self)((*self.steps, step))

    def __reduce__(self) -> tuple[object, ...]:
        """A search is pickled with its split, and a step is often a lambda."""
        return _unpickled, (cloudpickle.dumps(self.steps),)

    def transformers(self) -> list[BaseEstimator]:
        """Return the steps for a pipeline."""
        return [cloned(it) if hasattr(it, "fit") else FunctionTransformer(it) for it in self.steps]

    def fit(self, X: Container, y: Container) -> tuple["Transform", Container]:
        """Return the fitted steps, and what they make of the rows."""
        calls, example = [], take(X, np.arange(0, row_count(X), 1 + row_count(X) // _EXAMPLE_ROWS))
        for step in self.steps:
            try:
                call, X = _fit(step, X, y)
            except ProtocolError:
                raise
            except Exception as error:
                raise InputError(
                    f"The step fails on development rows: {error_text(error)}"
                ) from error
            calls.append(call)
        return Transform(calls, (example, Transform(calls)(example))), X


@dataclass(frozen=True, eq=False)
class Transform:
    """Fitted steps, and an `example` of rows with what they made of those at the time."""

    calls: Sequence[Callable[[Container], Container]] = ()
    example: tuple[Container, Container] | None = None

    def __call__(self, X: Container) -> Container:
        for call in self.calls:
            X = call(X)
        return X

    def require_unchanged(self, model: str) -> None:
        """Refuse steps that read a variable which has changed, as that of a loop does."""
        with suppress(Exception):
            if self.example is None or _alike(self(self.example[0]), self.example[1]):
                return
        raise SealedError(
            f'The step of split.transform for model "{model}" now makes other rows than its X_dev '
            "has, so a value that it reads has changed. Bind that value to the step, as in "
            "`lambda rows, power=power: rows**power`, and fit again. Nothing was opened."
        )


def _unpickled(steps: bytes) -> Recipe:
    return Recipe(cloudpickle.loads(steps))


def _fit(
    step: Step, X: Container, y: Container
) -> tuple[Callable[[Container], Container], Container]:
    function, learnt = step, None
    if hasattr(step, "fit"):
        fitted = cloned(step)
        if hasattr(fitted, "fit_transform"):  # A target encoder answers otherwise for its own rows.
            learnt = fitted.fit_transform(copied(X), copied(y))
        else:
            fitted.fit(copied(X), copied(y))
        function = fitted.transform
    whole = _applied(function, None, X)
    call = partial(_applied, function, take(whole, np.arange(0)))
    _require_row_wise(call, X, whole)
    return call, whole if learnt is None else learnt


def _applied(function: Step, form: Container, X: Container) -> Container:
    """Call a step on a copy, which it may edit, and give its result the columns of `form`."""
    made = function(copied(X))
    if not (hasattr(made, "shape") or isinstance(made, list)) or not getattr(made, "shape", (1,)):
        raise InputError(f"The step must return the new rows, and returns {type(made).__name__}.")
    if row_count(made) != row_count(X):
        raise InputError(
            f"The step turns {row_count(X):,} rows into {row_count(made):,}. Every test row is "
            "scored, so it must keep them all. Drop or resample rows inside your model."
        )
    if form is None:
        return made
    if _columns(made) != _columns(form):
        raise InputError(
            "The step makes other columns from other rows, as pd.get_dummies does. Use a "
            "transformer that learns them, such as OneHotEncoder."
        )
    # A model may read only the codes of categories.
    for name, dtype in form.dtypes.items() if isinstance(form, pd.DataFrame) else ():
        if isinstance(dtype, pd.CategoricalDtype):
            made[name] = made[name].astype("category").cat.set_categories(dtype.categories)
    return made


def _columns(X: Container) -> tuple[object, ...]:
    return list(getattr(X, "columns", ())), getattr(X, "shape", ())[1:]


def _require_row_wise(
    call: Callable[[Container], Container], X: Container, whole: Container
) -> None:
    """Refuse a step that would learn from the test rows, as one that subtracts a mean does."""
    order = np.random.RandomState(0).permutation(row_count(X))
    for rows in (order[:2], *np.array_split(order, 2)):
        if not _alike(call(take(X, rows)), take(whole, rows)):
            raise InputError(
                "What the step makes of a row depends on the other rows, or on chance, as with a "
                "mean, a rank or a shift. It would treat the test rows otherwise. Use a "
                "transformer, which learns such values from the development rows in its fit."
            )


def _alike(first: Container, second: Container) -> bool:
    """Compare values, apart from the last bits, which depend on how many rows are multiplied."""
    if is_sparse(first):
        return bool(abs(first * 1.0 - second * 1.0).max() <= 1e-4 * abs(second * 1.0).max())
    one, other = (_table(each) for each in (first, second))
    for (_, left), (_, right) in zip(one.items(), other.items(), strict=True):
        if left.reset_index(drop=True).equals(right.reset_index(drop=True)):
            continue
        try:
            ours, theirs = (each.to_numpy(float, na_value=np.nan) for each in (left, right))
        except (TypeError, ValueError):
            if list(map(str, left.dropna())) != list(map(str, right.dropna())):
                return False
        else:
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            if not np.allclose(ours, theirs, rtol=1e-5, atol=1e-5 * scale + 1e-9, equal_nan=True):
                return False
    return True


def _table(X: Container) -> pd.DataFrame:
    if is_polars(X):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame | pd.Series | list):
        return pd.DataFrame(pd.Series(X, dtype=object) if isinstance(X, list) else X)
    return pd.DataFrame({"cells": np.asarray(X).ravel()})
