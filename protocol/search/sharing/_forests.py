"""One largest forest for all values of `n_estimators`, grown by `_trees` where that applies.

A forest draws its trees' seeds one after another, so a smaller forest is the start of a larger
one. It does not apply with out-of-bag scores, which can fail for a small forest alone.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from protocol.core._metrics import Floats
from protocol.search.sharing._answer import Answer, Fitter, is_count, valid
from protocol.search.sharing._trees import tree_answers

CLASSES: tuple[str, ...] = ("ExtraTreesClassifier", "RandomForestClassifier")
PARAMETERS: tuple[str, ...] = ("n_estimators",)

_FEWEST_TREES = 8  # With fewer, checking the loop costs more than the loop saves.
_CELLS = 4_000_000  # The most leaf numbers to hold at a time.


def answer(
    estimator: Any, fit: Fitter, variants: list[dict[str, Any]], X: Any, y: Any, new: Any
) -> Iterator[tuple[int, Answer]]:
    sizes = valid(variants, "n_estimators", is_count)
    if not sizes or estimator.oob_score or not hasattr(new, "shape"):
        return
    wanted, answers = set(sizes.values()), None
    if max(wanted) >= _FEWEST_TREES:
        estimator = fit(X, y, n_estimators=1)
        answers = tree_answers(estimator, X, y, fit.weights, new)
    if answers is not None:
        means = _means(answers, wanted)
    elif len(sizes) > 1:
        estimator = fit(X, y, n_estimators=max(wanted))
        means = _means_of_fitted(estimator, new, wanted)
    else:
        return
    for at, size in sizes.items():
        yield at, Answer.most_likely(estimator.classes_, means[size])


def _means(answers: Iterator[Floats], sizes: Collection[int]) -> dict[int, Floats]:
    """Average the first trees' probabilities, summed in the order in which a forest sums them."""
    total, means = np.zeros(()), {}
    for size in range(1, max(sizes) + 1):
        total = total + next(answers)
        if size in sizes:
            means[size] = total / size
    return means


def _means_of_fitted(forest: Any, new: Any, sizes: Collection[int]) -> dict[int, Floats]:
    n_rows, step, parts = new.shape[0], max(1, _CELLS // max(sizes)), []
    for start in range(0, n_rows, step):
        leaves = forest.apply(new if n_rows <= step else new[start : start + step])
        pairs = zip(forest.estimators_, leaves.T, strict=True)
        parts.append(_means((tree.tree_.value[own, 0, :] for tree, own in pairs), sizes))
    return {size: np.concatenate([part[size] for part in parts]) for size in sizes}
