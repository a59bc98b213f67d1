"""One neighbour query for all `n_neighbors` and `weights`.

It applies to Euclidean and Manhattan distances. The first k neighbours of a wider query are the k
nearest, unless the next is as near as the last: then the choice depends on k, so that k gets a
query of its own.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.utils.extmath import weighted_mode

from protocol.search.sharing._answer import Answer, is_count, valid

CLASSES: tuple[str, ...] = ("KNeighborsClassifier",)
PARAMETERS: tuple[str, ...] = ("n_neighbors", "weights")

_CLOSE = 1e-5  # Wide enough for rounding in single precision.


def answer(
    estimator: Any,
    fit: Callable[..., Any],
    variants: list[dict[str, Any]],
    X: Any,
    y: Any,
    new: Any,
) -> Iterator[tuple[int, Answer]]:
    metric = estimator.metric
    is_plain = metric in ("euclidean", "manhattan") or (metric, estimator.p) in (
        ("minkowski", 1),
        ("minkowski", 2),
    )
    # From half of the rows on, scikit-learn changes to another algorithm.
    sizes = valid(variants, "n_neighbors", lambda k: is_count(k) and k < len(y) // 2)
    sizes = {at: k for at, k in sizes.items() if variants[at]["weights"] in ("uniform", "distance")}
    if not is_plain or estimator.metric_params or len(sizes) < 2:
        return
    estimator = fit(X, y, n_neighbors=min(sizes.values()), weights="distance")
    classes, codes = np.unique(y, return_inverse=True)
    wide_distances, wide_rows = estimator.kneighbors(new, max(sizes.values()) + 1)
    for k in dict.fromkeys(sizes.values()):
        distances, labels = wide_distances[:, :k], codes[wide_rows[:, :k]]
        asked = _tie_matters(wide_distances, codes[wide_rows], k)
        if asked:
            distances, rows = estimator.kneighbors(new, k)
            labels = codes[rows]
        for at in (at for at, size in sizes.items() if size == k):
            if variants[at]["weights"] == "uniform":
                votes = _votes(labels, np.ones(labels.shape), len(classes))
                yield at, Answer.most_likely(classes, votes / k)
                continue
            weights = _inverse(distances)
            votes = _votes(labels, weights, len(classes))
            winners = votes.argmax(axis=1)
            close = (votes >= votes.max(axis=1, keepdims=True) * (1 - _CLOSE)).sum(axis=1) > 1
            if close.any():  # Rounding decides, so sum the same terms in the same order.
                exact = labels if asked else codes[estimator.kneighbors(new, k)[1]]
                winners[close] = weighted_mode(exact[close], weights[close], axis=1)[0].ravel()
            yield at, Answer(classes, classes[winners], votes / votes.sum(axis=1, keepdims=True))


def _tie_matters(distances: Any, labels: Any, k: int) -> bool:
    """Tell whether any row's k-th neighbour could be swapped for one with another label."""
    edge = distances[:, k - 1 : k]
    rows = distances[:, k] <= edge[:, 0]
    tied = distances[rows] == edge[rows]
    may_go_on = tied[:, -1].any()
    return bool(may_go_on or (tied & (labels[rows] != labels[rows, k - 1 : k])).any())


def _inverse(distances: Any) -> Any:
    """Weigh by one over the distance; where some distances are zero, only those count."""
    with np.errstate(divide="ignore"):
        weights = 1.0 / distances
    infinite = np.isinf(weights)
    rows = infinite.any(axis=1)
    weights[rows] = infinite[rows]
    return weights


def _votes(labels: Any, weights: Any, n_classes: int) -> Any:
    """Add up the weights of each class, nearest neighbour first."""
    n_rows = len(labels)
    cells = labels + n_classes * np.arange(n_rows)[:, np.newaxis]
    return np.bincount(cells.ravel(), weights.ravel(), n_rows * n_classes).reshape(n_rows, -1)
