"""The hooks in which a library may differ. As they stand, they serve any other estimator."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from protocol.search._fit_params import FitParams

Params = dict[str, Any]

# A categorical column as a pandas category, or as strings of which none is missing.
Categories = Literal["categories", "filled"]

_SEED_LIKE = ("seed", "random_seed", "manual_seed", "rng")


@dataclass(frozen=True, eq=False)
class EvalSet:
    """Training rows that are held out of a fit, for it to decide when to stop."""

    X: Any
    y: Any
    weights: Any = None

    @classmethod
    def at(cls, rows: Any, y: Any, given: FitParams, X: Any = None) -> Self | None:
        """Return the set at some positions, if there are any; `X` holds only those rows."""
        return None if rows is None else cls(X, y[rows], given.for_fit(rows, len(y)).weights)


class Library:
    """Each hook is given an estimator of the library, never a pipeline around one."""

    # Whether `fit` must see the rows as they leave a pipeline's earlier steps.
    adapts: ClassVar[bool] = False

    def seeds(self, estimator: Any) -> Params:
        """Return the parameters that seed it beside `random_state`, with their values."""
        return {}

    def unseeded(self, estimator: Any) -> str | None:
        """Say what of its randomness no seed reaches, and how to mend that."""
        params = estimator.get_params(deep=False)
        names = [name for name in _SEED_LIKE if name in params]
        if not names or "random_state" in params or self.seeds(estimator):
            return None
        return (
            f'{type(estimator).__name__} has "{names[0]}", which the study leaves as it is. Name '
            "that parameter random_state."
        )

    def threads(self, estimator: Any) -> Params:
        """Return the parameters with which it starts threads, whatever limit the process has."""
        return {}

    def steady(self, estimator: Any) -> Params:
        """Return the parameters that make it fit for a worker."""
        return dict.fromkeys(self.threads(estimator), 1)

    def unlisted(self, estimator: Any, key: str) -> Collection[str]:
        """Name the parameters that it takes and `get_params` leaves out; `key` is the one asked."""
        declared = keywords_of(type(estimator))
        if declared is None:  # any name gets through, so only a near miss can be told
            listed = estimator.get_params(deep=False)
            plausible = not get_close_matches(key, listed, cutoff=0.8)
        else:
            plausible = key in declared or hasattr(estimator, key)
        with suppress(Exception):
            if plausible and clone(estimator).set_params(**{key: None}) is not None:
                return [key]
        return ()

    def overruled(self, estimator: Any, key: str) -> str | None:
        """Name the parameter that is read in place of `key`, if both are names for one thing."""
        return None

    def categories(self, estimator: Any) -> Categories | None:
        """Name the form in which it learns from categorical columns by itself, if it does."""
        native = isinstance(estimator, HistGradientBoostingClassifier)
        return "categories" if native and estimator.categorical_features is not None else None

    def declare_categories(self, estimator: Any, frame: Any) -> None:
        """Tell it of the categorical columns, unless its user has."""

    def takes_eval_set(self, estimator: Any) -> bool:
        return any(has_fit_parameter(estimator, name) for name in ("eval_set", "X_val"))

    def stops_early(self, estimator: Any) -> bool:
        """Tell whether an evaluation set may make a difference to it."""
        return True

    def eval_keywords(self, estimator: Any, held: EvalSet) -> Params:
        """Return the keywords by which `fit` takes an evaluation set."""
        if has_fit_parameter(estimator, "eval_set"):
            keywords: Params = {"eval_set": [(held.X, held.y)]}
            weights = dict.fromkeys(
                ("sample_weight_eval_set", "eval_sample_weight"), [held.weights]
            )
        else:
            keywords = {"X_val": held.X, "y_val": held.y}
            weights = {"sample_weight_val": held.weights}
        for name, value in weights.items():
            if held.weights is not None and has_fit_parameter(estimator, name):
                keywords[name] = value
        return keywords

    def fit(
        self, estimator: Any, given: FitParams, X: Any, y: Any, held: EvalSet | None, more: Params
    ) -> Any:
        """Fit it in place, with `more` keywords, and return what predicts the labels of `y`."""
        keywords = {} if held is None else self.eval_keywords(estimator, held)
        return given.fitted(estimator, X, y, **keywords | more)


def keywords_of(function: Callable[..., Any]) -> list[str] | None:
    """Return the keywords that a callable takes, or None if it takes any."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return None
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return None if takes_any else list(parameters)


def are_codes(y: Any) -> bool:
    """Tell whether the labels are 0, 1, 2 and so on."""
    classes = np.unique(y)
    return classes.dtype.kind in "iu" and classes.tolist() == list(range(len(classes)))


def as_codes(y: Any, held: EvalSet | None, dtype: Any) -> tuple[Any, EvalSet | None]:
    """Number the labels in sorted order."""
    classes, codes = np.unique(y, return_inverse=True)
    if held is not None:
        held = replace(held, y=np.searchsorted(classes, held.y).astype(dtype))
    return codes.astype(dtype), held


def decoding(name: str, fitted: Any, X: Any, y: Any) -> Any:
    """Let a model that was fitted on codes answer with the labels of `y`.

    A vote of one member does that, and keeps the fitted model free of this package.
    """
    vote = VotingClassifier([(name, FrozenEstimator(fitted))], voting="soft").fit(X, y)
    # Left frozen, the member of a clone would never be fitted again.
    vote.estimators, vote.estimators_ = [(name, fitted)], [fitted]
    vote.named_estimators_[name] = fitted
    return vote
