"""How a shortcut fits, and what it hands to a scorer in place of a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from protocol.core._metrics import Floats


@dataclass(frozen=True, eq=False)
class Fitter:
    """Called with `X, y, [fit_params], **changes`, it fits a copy of the estimator to `weights`."""

    fit: Callable[..., Any]
    weights: Floats | None

    def __call__(self, *data: Any, **changes: object) -> Any:
        return self.fit(*data, **changes)


class Answer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One candidate's predictions for the rows that the shortcut was given; `X` is not read.

    One that is dear to compute may be given as a function, to be called if the scorer asks.
    """

    def __init__(
        self, classes: Any, labels: Any, probabilities: Any = None, decisions: Any = None
    ) -> None:
        self.classes_ = self.classes = classes
        self.labels, self.probabilities, self.decisions = labels, probabilities, decisions

    @classmethod
    def most_likely(cls, classes: Any, probabilities: Any) -> "Answer":
        """Answer with the first class of the highest probability."""
        return cls(classes, classes[probabilities.argmax(axis=1)], probabilities)

    def predict(self, X: Any) -> Any:
        return _value(self.labels)

    @available_if(lambda self: self.probabilities is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return _value(self.probabilities)

    @available_if(lambda self: self.decisions is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return _value(self.decisions)


def _value(given: Any) -> Any:
    return given() if callable(given) else given


def valid(variants: list[dict[str, Any]], name: str, test: Callable[[Any], bool]) -> dict[int, Any]:
    """Return a parameter's values by position, leaving the doubtful ones to a fit of their own."""
    return {at: variant[name] for at, variant in enumerate(variants) if test(variant[name])}


def is_count(value: Any) -> bool:
    """Tell whether a value is a whole number from 1."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def is_amount(value: Any) -> bool:
    """Tell whether a value is a finite number from 0."""
    return isinstance(value, Real) and 0 <= float(value) < float("inf")
