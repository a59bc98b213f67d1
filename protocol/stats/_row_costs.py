"""What one row is worth to a metric: the h of the small-sample guard."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from protocol.core._metrics import Codes, Counts, Floats, Metric, divide
from protocol.stats._rescoring import Arguments, affordable, some_rows

_DOUBT = 0.01  # the probability that a confident model leaves to the other classes
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 5000, 100
_FROM_COUNTS = ("balanced_accuracy", "f1_macro", "mcc")  # others are tried on the rows themselves


def row_cost(
    metric: Metric, arguments: Arguments, called: float, lone: Sequence[int] = ()
) -> float:
    """Return h: what one wrong row of the rarest class costs a perfect model.

    With weights it is one of the heavier rows. `called` is the weight, or the number, of the rows
    that the model calls positive. The `lone` classes do not count as the rarest.
    """
    y, _, _, n_classes, positive, weights = arguments
    masses, heavy = np.bincount(y, weights, n_classes).astype(float), _heavy(y, weights, n_classes)
    sizes, n = divide(masses, heavy, 0), masses.sum() / heavy.max()
    present = np.flatnonzero(sizes)
    counted = np.setdiff1d(present, lone).astype(int)
    rarest, commonest = counted[np.argsort(sizes[counted], kind="stable")[[0, -1]]]
    rows = {
        "accuracy": n,
        "error_rate": n,
        "brier": n / (1 + (n_classes > 2)),
        "log_loss": n / math.log(100),
        "roc_auc": 2 * sizes[rarest] * (len(present) if n_classes > 2 else 1),
        "average_precision": sizes[positive] if weights is None else masses[positive] / heavy.max(),
        "sensitivity": sizes[positive],
        "specificity": sizes.sum() - sizes[positive],
        # Precision rests on the rows that the model calls positive, however few.
        "precision": called / heavy.max(),
    }
    if metric.kind in rows:
        return 1 / max(float(rows[metric.kind]), 1.0)
    if metric.kind not in _FROM_COUNTS or weights is not None:
        ends = [(rarest, commonest), (commonest, rarest)]
        few = len(counted) ** 2 * 8 <= affordable(len(y)) or len(counted) == 1
        slips = [(a, b) for a, b in permutations(range(n_classes), 2) if a in counted]
        # Many scores are dear to score, and a row's part in a mean shrinks with their number.
        step = min(len(y) // _ENOUGH_ROWS, int(sizes[rarest]) // _ENOUGH_OF_A_CLASS)
        if step > 1 and metric.needs != "labels" and not lone:
            arguments = some_rows(arguments, np.argsort(y, kind="stable")[::step])
        cost = _dearest_slip(metric, arguments, heavy, slips if few else ends, ends)
        return cost if metric.total else cost * len(arguments[0]) / len(y)
    assert metric.of_counts
    right, said = sizes.copy(), sizes.copy()
    right[rarest] -= 1
    said[rarest] -= 1
    said[commonest] += 1
    return 1 - float(metric.of_counts(Counts(right, sizes, said), positive))


def row_gain(metric: Metric, arguments: Arguments, lone: Sequence[int] = ()) -> float:
    """Return what one more right row of the rarest class would add to one fit's label metric.

    For a model that seldom predicts that class, it is far more than `row_cost`.
    """
    y, predicted, _, n_classes, positive, weights = arguments
    sizes = np.where(np.isin(y, lone), np.inf, np.bincount(y)[y])
    missed = np.flatnonzero((sizes == sizes.min()) & (predicted != y))
    if metric.needs != "labels" or len(missed) == 0:
        return 0.0
    row, mended = (
        _typical(missed, weights, _heavy(y, weights, n_classes)[y[missed[0]]]),
        predicted.copy(),
    )
    mended[row] = y[row]
    after, before = (
        metric.score(y, each, None, n_classes, positive, weights) for each in (mended, predicted)
    )
    return float(np.nan_to_num(metric.sign * (after - before)))


def _heavy(y: Codes, weights: Floats | None, n_classes: int) -> Floats:
    """Return for each class the weight of the rows that its variance comes from."""
    if weights is None:
        return np.ones(n_classes)
    squares = weights * weights
    return divide(
        np.bincount(y, squares * weights, n_classes), np.bincount(y, squares, n_classes), 0
    )


def _typical(rows: Codes, weights: Floats | None, heavy: float) -> int:
    return int(rows[0 if weights is None else np.abs(weights[rows] - heavy).argmin()])


def _dearest_slip(
    metric: Metric,
    arguments: Arguments,
    heavy: Floats,
    slips: list[tuple[int, int]],
    own_slips: list[tuple[int, int]],
) -> float:
    """Try what it costs to give a row of one class another: to a perfect model, and to this one."""
    y, predicted, scores, n_classes, positive, weights = arguments
    sure = np.where(np.eye(n_classes), 1 - _DOUBT, _DOUBT / max(n_classes - 1, 1))

    def value(said: Codes, given: Floats | None, true: int | None = None, other: int = 0) -> float:
        if true is not None:
            row, said = _typical(np.flatnonzero(y == true), weights, heavy[true]), said.copy()
            said[row] = other
            if given is not None:
                given = given.copy()
                given[row] = sure[other]
        return metric.score(y, said, given, n_classes, positive, weights)

    by_labels = metric.needs == "labels"
    perfect, scores = (None, None) if by_labels else (sure[y], scores)
    best = value(y, perfect)
    costs = [abs(best - value(y, perfect, *slip)) for slip in slips]
    if by_labels or not np.isfinite(costs).any():
        costs += [
            abs(value(predicted, scores, true, true) - value(predicted, scores, true, other))
            for true, other in own_slips
        ]
    return max([cost for cost in costs if math.isfinite(cost)] + [1e-12])
