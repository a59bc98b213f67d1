"""One longest run of a scikit-learn booster for all its numbers of rounds.

A shorter run is the start of a longer one, and early stopping ends both at the same round.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from protocol.search.sharing._answer import is_count, valid

CLASSES: tuple[str, ...] = ("GradientBoostingClassifier", "HistGradientBoostingClassifier")
PARAMETERS: tuple[str, ...] = ("max_iter", "n_estimators")


def answer(
    estimator: Any, variants: list[dict[str, Any]], X: Any, y: Any, new: Any
) -> Iterator[tuple[int, Any]]:
    name = "max_iter" if hasattr(estimator, "max_iter") else "n_estimators"
    sizes = valid(variants, name, is_count)
    if len(sizes) < 2:
        return
    estimator.set_params(**{name: max(sizes.values())}).fit(X, y)

    @cache
    def stages(method: str) -> dict[int, Any]:
        kept, wanted = {}, set(sizes.values())
        for size, stage in enumerate(getattr(estimator, f"staged_{method}")(new), start=1):
            if size in wanted:
                kept[size] = stage.copy()
        return dict.fromkeys(wanted, stage) | kept

    def output(size: int, method: str) -> Any:
        return stages(method)[size]

    for at, size in sizes.items():
        yield at, _Stage(estimator.classes_, partial(output, size))


class _Stage(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Like `Answer`, but it computes only what the scorer asks for: each costs a full pass."""

    def __init__(self, classes: Any, output: Any) -> None:
        self.classes_ = self.classes = classes
        self.output = output

    def predict(self, X: Any) -> Any:
        return self.output("predict")

    def predict_proba(self, X: Any) -> Any:
        return self.output("predict_proba")

    def decision_function(self, X: Any) -> Any:
        values = self.output("decision_function")
        return values.ravel() if len(self.classes_) == 2 else values
