"""Fit an estimator in the way of its library, also at the end of a pipeline."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from protocol.search._fit_params import FitParams, weight_parameter
from protocol.search.libraries._library import EvalSet, Params
from protocol.search.libraries._parts import (
    final_step,
    library_of,
    library_parts,
    native_categories,
)


def fit_in_place(
    estimator: Any, given: FitParams, X: Any, y: Any, held: EvalSet | None, more: Params
) -> Any:
    """Return the fitted estimator, or a wrapper that gives it rows and labels in its own form."""
    adapts = library_of(final_step(estimator)).adapts and not given.may_reach_any_step
    if isinstance(estimator, Pipeline) and (held is not None or adapts):
        return _fit_in_two(estimator, given, X, y, held, more)
    is_declared = any(key.endswith(("cat_features", "text_features")) for key in given.fit)
    if isinstance(X, pd.DataFrame) and not is_declared:
        known = list(library_parts(estimator))
        for _, part, library in known if known and native_categories(estimator) else ():
            library.declare_categories(part, X)
    return library_of(estimator).fit(estimator, given, X, y, held, more)


class _Tap(BaseEstimator):  # type: ignore[misc]
    """Stands in for a pipeline's last step, and shows what reaches it."""

    def fit(self, X: Any, y: Any) -> Self:
        self.rows_ = X, np.asarray(y)
        return self

    def predict(self, X: Any) -> Any:
        return X


def _fit_in_two(
    pipeline: Any, given: FitParams, X: Any, y: Any, held: EvalSet | None, more: Params
) -> Any:
    """Held rows pass the earlier steps as new rows do: none learns from them or resamples them."""
    weights = given.weights if given.weights is None or weight_parameter(pipeline) else None
    (name, last), tap = pipeline.steps[-1], _Tap()
    pipeline.steps[-1] = (name, tap)
    FitParams(labels=given.labels).fitted(pipeline, X, y)
    held = held and replace(held, X=pipeline.predict(held.X))
    pipeline.steps[-1] = (name, fit_in_place(last, FitParams(weights), *tap.rows_, held, more))
    return pipeline
