"""What a fit and its scorer get besides features and labels: weights, and any other parameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn import config_context, get_config
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from protocol.core._metrics import Floats
from protocol.core._rows import WEIGHT, Index, take


@dataclass(frozen=True, eq=False)
class FitParams:
    """Parameters that are cut with the rows, if they have a value for each, as in `GridSearchCV`.

    `fit` goes to the whole estimator's `fit` as it is written, and `score` to the scorer. A
    dataset's `weights` go to the scorer too, and to the classifier if it can take them. `labels`
    are the labels as a series, if they came so, for a `fit` that finds an array wanting.
    """

    weights: Floats | None = None
    fit: Mapping[str, Any] = field(default_factory=dict)
    score: Mapping[str, Any] = field(default_factory=dict)
    labels: Any = None

    @property
    def may_reach_any_step(self) -> bool:
        """Whether a pipeline must be fitted whole."""
        return bool(self.fit) or (self.weights is not None and _is_routing())

    def for_fit(self, rows: Index, among: int) -> Self:
        """Return what a fit on some of `among` rows gets."""
        weights = None if self.weights is None else self.weights[rows]
        labels = None if self.labels is None else take(self.labels, rows)
        return type(self)(
            weights, _cut(self.fit, rows, among), _cut(self.score, rows, among), labels
        )

    def for_score(self, rows: Index, among: int) -> dict[str, Any]:
        """Return the scorer's keywords for some of `among` rows."""
        weights = {} if self.weights is None else {WEIGHT: self.weights}
        return _cut({**weights, **self.score}, rows, among)

    def fitted(self, estimator: Any, X: Any, y: Any, **further: Any) -> Any:
        """Fit an estimator in place, and return it."""
        keywords, routed = {**self.fit, **further}, _is_routing()
        if self.weights is not None and (key := weight_parameter(estimator)):
            keywords[key], routed = self.weights.copy(), _requests_weights(estimator)
        with config_context(enable_metadata_routing=routed):
            try:
                estimator.fit(X, y, **keywords)
            except (AssertionError, AttributeError, TypeError, ValueError) as error:
                if self.labels is None or not np.array_equal(self.labels, y):
                    raise
                try:
                    estimator.fit(X, self.labels, **keywords)
                except Exception:
                    raise error from None
        return estimator


NO_PARAMS = FitParams()


def weight_parameter(estimator: Any) -> str | None:
    """Name the keyword of `fit` that brings weights to the classifier, if there is one.

    A `fit` that takes any keyword may well drop it, so only known wrappers are looked into.
    """
    if _requests_weights(estimator):
        return WEIGHT
    if isinstance(estimator, Pipeline):
        *first, (name, last) = estimator.steps
        resamples = any(hasattr(step, "fit_resample") for _, step in first)
        inner = None if resamples else weight_parameter(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        parts = [each for _, each in estimator.estimators]
        parts.append(getattr(estimator, "final_estimator", None))
        taken = {weight_parameter(each) for each in parts if hasattr(each, "fit")}
        return WEIGHT if taken == {WEIGHT} else None
    if hasattr(inner := getattr(estimator, "estimator", None), "fit"):
        if isinstance(estimator, RFE) or hasattr(estimator, "scoring"):  # a search
            return None if _needs_routing(estimator) else weight_parameter(inner)
        if type(estimator).__name__ == "CalibratedClassifierCV":  # would weigh only its own curve
            return WEIGHT if weight_parameter(inner) == WEIGHT else None
    return WEIGHT if has_fit_parameter(estimator, WEIGHT) else None


def _is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _needs_routing(estimator: Any) -> bool:
    return type(estimator).__name__ in ("RFECV", "TunedThresholdClassifierCV")


def _requests_weights(estimator: Any) -> bool:
    """Tell whether the user has said, by scikit-learn's metadata routing, where weights go."""
    if not _is_routing():
        return False
    routing = get_routing_for_object(estimator)
    return isinstance(routing, MetadataRouter) and bool(routing.consumes("fit", [WEIGHT]))


def _cut(params: Mapping[str, Any], rows: Index, among: int) -> dict[str, Any]:
    def is_per_row(value: Any) -> bool:
        if hasattr(value, "shape"):
            return tuple(value.shape[:1]) == (among,)
        return isinstance(value, list | tuple) and len(value) == among

    return {
        key: take(value, np.asarray(rows)) if is_per_row(value) else value
        for key, value in params.items()
    }
