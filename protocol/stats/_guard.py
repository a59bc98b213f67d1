"""The small-sample guard, which keeps a t honest when errors or disagreements are few.

A standard error from few errors is too small just when the estimate is too good. So a value that
lies w from the estimate is tested with the variance that the missing errors would add: w / h
errors that cost h each add h·w.
"""

import math

import numpy as np
from scipy import special

from protocol.core._metrics import Codes, Counts, Metric, divide
from protocol.stats._means import Estimate, t_quantile
from protocol.stats._results import Interval

_UNSEEN_ROWS = 2.0  # every difference is tested as if so many more rows disagreed
_TRUSTED_ERRORS = 3.0  # a variance from so many errors is trusted by half


def row_cost(metric: Metric, y: Codes, predicted: Codes, n_classes: int, positive: int) -> float:
    """Return h: what one wrong row of the rarest class costs a perfect model.

    `predicted` is seeds x rows.
    """
    sizes = np.bincount(y, minlength=n_classes).astype(float)
    present = np.flatnonzero(sizes)
    rarest, commonest = present[np.argsort(sizes[present], kind="stable")[[0, -1]]]
    rows = {
        "accuracy": len(y),
        "brier": len(y) / metric.bounds(n_classes)[1],
        "log_loss": len(y) / math.log(100),
        "roc_auc": 2 * sizes[rarest] * (len(present) if n_classes > 2 else 1),
        "average_precision": sizes[positive],
        "sensitivity": sizes[positive],
        "specificity": len(y) - sizes[positive],
        # Precision rests on the rows that the model calls positive, however few.
        "precision": (predicted == positive).sum() / len(predicted),
    }
    if metric.name in rows:
        return 1 / max(float(rows[metric.name]), 1.0)
    assert metric.of_counts
    right, said = sizes.copy(), sizes.copy()
    right[rarest] -= 1
    said[rarest] -= 1
    said[commonest] += 1
    return 1 - float(metric.of_counts(Counts(right, sizes, said), positive))


def row_gain(metric: Metric, y: Codes, predicted: Codes, n_classes: int, positive: int) -> float:
    """Return what one more right row of the rarest class would add to one fit's label metric.

    For a model that seldom predicts that class, it is far more than `row_cost`.
    """
    sizes = np.bincount(y)
    missed = np.flatnonzero((sizes[y] == sizes[y].min()) & (predicted != y))
    if not metric.of_counts or len(missed) == 0:
        return 0.0
    mended = predicted.copy()
    mended[missed[0]] = y[missed[0]]
    after, before = (
        metric.score(y, each, None, n_classes, positive) for each in (mended, predicted)
    )
    return after - before


def score_interval(
    estimate: Estimate, cost: float, gain: float, alpha: float, metric: Metric, n_classes: int
) -> Interval:
    """Give the scores that a t does not reject, when its variance changes with the score.

    With many errors the variance follows score · (1 - score), as in Wilson's interval. The fewer
    errors the standard error rests on, the more it grows by h·w instead.
    """
    t, variance = t_quantile(alpha / 2, estimate.df), estimate.se**2
    low, high = metric.bounds(n_classes)
    value = min(max(estimate.value, low), high)
    shortfall = high - value if metric.greater_is_better else value - low
    share = shortfall / (high - low)
    slope = float(divide(variance * (1 - 2 * share), shortfall * (1 - share), 0))

    def reach(step: float, weight: float, slope: float) -> float:
        doubt = weight * _TRUSTED_ERRORS * step**2 / (variance + _TRUSTED_ERRORS * step**2)
        guard = doubt * step
        return _reach(variance, guard + (1 - doubt) * slope, t, bend=guard / (high - low))

    # A shortfall that adds no variance, such as a rare class that is always missed, may as well
    # be luck. For a loss it is the rule: even a perfect model's rows each lose something.
    unexplained = max(1 - float(divide(variance, cost * shortfall, 1)), 0.0)
    worse, better = (
        reach(cost, 1.0, slope),
        reach(max(cost, gain), 0.0 if metric.of_rows else unexplained, -slope),
    )
    down, up = (worse, better) if metric.greater_is_better else (better, worse)
    return Interval(estimate.value, max(value - down, low), min(value + up, high))


def difference_variance(estimate: Estimate, cost: float) -> float:
    """Return the variance with which a difference is tested against zero."""
    return estimate.se**2 + _UNSEEN_ROWS * cost**2


def difference_tails(estimate: Estimate, cost: float, against: float) -> tuple[float, float]:
    """Return the p-values for a true difference above `against`, and for one below it."""
    seen = max(0.0, estimate.value * math.copysign(1, against))
    variance = difference_variance(estimate, cost) + cost * max(0.0, abs(against) - seen)
    statistic = (estimate.value - against) / math.sqrt(variance)
    greater, less = special.stdtr(estimate.df, [-statistic, statistic])
    return float(greater), float(less)


def guarded_interval(estimate: Estimate, cost: float, alpha: float, span: float) -> Interval:
    """Give the differences that `difference_tails` does not reject, at most `span` from zero."""
    t, variance = t_quantile(alpha / 2, estimate.df), difference_variance(estimate, cost)

    def upper(value: float) -> float:
        if (plain := value + t * math.sqrt(variance)) <= 0:
            return plain
        return min(value + _reach(variance + cost * min(value, 0.0), cost, t), span)

    return Interval(estimate.value, -upper(-estimate.value), upper(estimate.value))


def _reach(variance: float, slope: float, t: float, bend: float = 0.0) -> float:
    """Solve w² = t²(variance + slope·w - bend·w²) for its larger root."""
    shift, scale = t**2 * slope / 2, 1 + t**2 * bend
    return (shift + math.sqrt(max(shift**2 + scale * t**2 * variance, 0.0))) / scale
