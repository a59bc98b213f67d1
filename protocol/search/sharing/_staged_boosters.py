"""One longest run of a scikit-learn booster for all its numbers of rounds.

A shorter run is the start of a longer one, and early stopping ends both at the same round.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from protocol.search.sharing._answer import Answer, is_count, valid
from protocol.search.sharing._bins import fewer_bins

CLASSES: tuple[str, ...] = ("GradientBoostingClassifier", "HistGradientBoostingClassifier")
PARAMETERS: tuple[str, ...] = ("max_iter", "n_estimators")


def answer(
    estimator: Any,
    fit: Callable[..., Any],
    variants: list[dict[str, Any]],
    X: Any,
    y: Any,
    new: Any,
) -> Iterator[tuple[int, Answer]]:
    name = "max_iter" if hasattr(estimator, "max_iter") else "n_estimators"
    sizes = valid(variants, name, is_count)
    bins = fewer_bins(estimator, X)
    if len(sizes) < (1 if bins else 2):
        return
    estimator = fit(X, y, **{name: max(sizes.values())}, **bins)
    if len(sizes) == 1:
        yield next(iter(sizes)), estimator
        return

    @cache
    def stages(method: str) -> dict[int, Any]:
        kept, wanted = {}, set(sizes.values())
        for size, stage in enumerate(getattr(estimator, f"staged_{method}")(new), start=1):
            if size in wanted:
                kept[size] = stage.copy()
        return dict.fromkeys(wanted, stage) | kept

    def output(size: int, method: str) -> Any:
        values = stages(method)[size]
        return values.ravel() if values.shape[1:] == (1,) else values

    methods = ("predict", "predict_proba", "decision_function")
    for at, size in sizes.items():
        yield at, Answer(estimator.classes_, *(partial(output, size, each) for each in methods))
