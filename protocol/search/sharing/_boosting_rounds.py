"""One longest run of XGBoost or LightGBM for all values of `n_estimators`.

It applies to plain gradient-boosted trees under the default objective. With dropout, later rounds
change earlier trees; early stopping and callbacks may depend on the number of rounds.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from protocol.search._model import library
from protocol.search._traits import is_plain_booster
from protocol.search.sharing._answer import Answer, is_count, valid

CLASSES: tuple[str, ...] = ("LGBMClassifier", "XGBClassifier")
PARAMETERS: tuple[str, ...] = ("n_estimators",)


def answer(
    estimator: Any,
    fit: Callable[..., Any],
    variants: list[dict[str, Any]],
    X: Any,
    y: Any,
    new: Any,
) -> Iterator[tuple[int, Answer]]:
    sizes = valid(variants, "n_estimators", is_count)
    if len(sizes) < 2 or not is_plain_booster(estimator):
        return
    classes, codes = np.unique(y, return_inverse=True)
    longest = max(sizes.values())
    if library(estimator) == "xgboost":
        estimator = fit(X, codes, n_estimators=longest)
        for at, size in sizes.items():
            probabilities = estimator.predict_proba(new, iteration_range=(0, size))
            yield at, Answer.most_likely(classes, probabilities)
        return
    # LightGBM keeps no tree for a round that finds no split, and with sampling a later one may.
    trees: list[int] = []
    counting = {"callbacks": [lambda state: trees.append(state.model.current_iteration())]}
    estimator = fit(X, y, counting, n_estimators=longest)
    for at, size in sizes.items():
        probabilities, decisions = estimator.predict_proba(new, num_iteration=trees[size - 1]), None
        if hasattr(estimator, "decision_function"):
            decisions = estimator.decision_function(new, num_iteration=trees[size - 1])
        yield at, Answer(classes, classes[probabilities.argmax(axis=1)], probabilities, decisions)
