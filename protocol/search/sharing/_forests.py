"""One largest forest for all values of `n_estimators`.

A forest draws its trees' seeds one after another, so a smaller forest is the start of a larger
one. It does not apply with out-of-bag scores, which can fail for a small forest alone.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from protocol.search.sharing._answer import Answer, is_count, valid

CLASSES: tuple[str, ...] = ("ExtraTreesClassifier", "RandomForestClassifier")
PARAMETERS: tuple[str, ...] = ("n_estimators",)

_CELLS = 4_000_000  # The most leaf numbers to hold at a time.


def answer(
    estimator: Any,
    fit: Callable[..., Any],
    variants: list[dict[str, Any]],
    X: Any,
    y: Any,
    new: Any,
) -> Iterator[tuple[int, Answer]]:
    sizes = valid(variants, "n_estimators", is_count)
    if len(sizes) < 2 or estimator.oob_score or not hasattr(new, "shape"):
        return
    estimator = fit(X, y, n_estimators=max(sizes.values()))
    trees = estimator.estimators_
    n_rows, step = new.shape[0], max(1, _CELLS // len(trees))
    means = {size: np.empty((n_rows, len(estimator.classes_))) for size in sizes.values()}
    for start in range(0, n_rows, step):
        leaves = estimator.apply(new if n_rows <= step else new[start : start + step])
        total = np.zeros((len(leaves), len(estimator.classes_)))
        for size, tree in enumerate(trees, start=1):
            total += tree.tree_.value[leaves[:, size - 1], 0, :]
            if size in means:
                means[size][start : start + step] = total / size
    for at, size in sizes.items():
        yield at, Answer.most_likely(estimator.classes_, means[size])
