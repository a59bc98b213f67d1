"""DeLong's interval and paired test for the area under the ROC curve."""

import math

import numpy as np
from numpy.typing import ArrayLike

from protocol.core._metrics import Flags, Floats, divide
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._jackknife import ordered_pairs
from protocol.stats._means import Estimate, denoised
from protocol.stats._results import Difference, Interval


def auc_interval(y: ArrayLike, score: ArrayLike, alpha: float = 0.05) -> Interval:
    """Give DeLong's interval for an AUC. `y` is 1 for a positive row and 0 for a negative one.

    Like every normal interval, it is too narrow near 1 and with few rows of one class.

    Examples
    --------
    >>> from protocol import stats
    >>> stats.auc_interval([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).estimate
    0.75
    """
    positive = _positives(y)
    result = _mean(positive, _placements(positive, "score", score)).test(alpha=alpha)
    return Interval(result.estimate, max(result.low, 0.0), min(result.high, 1.0))


def delong(y: ArrayLike, score_a: ArrayLike, score_b: ArrayLike, alpha: float = 0.05) -> Difference:
    """Test the AUC of `score_a` less that of `score_b` on the same independent rows.

    Examples
    --------
    >>> from protocol import stats
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(stats.delong(y, [1, 2, 4, 3, 5, 6], [1, 5, 4, 3, 2, 6]).estimate, 3)
    0.333
    """
    positive = _positives(y)
    gaps = _placements(positive, "score_a", score_a) - _placements(positive, "score_b", score_b)
    return _mean(positive, gaps).test(alpha=alpha)


def _positives(y: ArrayLike) -> Flags:
    positive = check.flags("y", y, 1).astype(bool)
    if min(positive.sum(), (~positive).sum()) < 2:
        raise InputError("y needs at least two rows of each class for the variance of an AUC.")
    return positive


def _placements(positive: Flags, name: str, score: ArrayLike) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    values = check.array(name, score, 1)
    check.same_length(**{"y": len(positive), name: len(values)})
    pairs = ordered_pairs(positive, values, np.zeros(len(values), dtype=np.intp))
    return divide(pairs, np.where(positive, (~positive).sum(), positive.sum()))


def _mean(positive: Flags, placements: Floats) -> Estimate:
    classes = placements[positive], placements[~positive]
    se = math.sqrt(sum(each.var(ddof=1) / len(each) for each in classes))
    fewest = min(len(each) for each in classes)
    return Estimate(denoised(classes[0].mean(), 1), denoised(se, 1), math.inf, fewest)
