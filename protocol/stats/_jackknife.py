"""A metric with each unit (a row, a group or a fold) left out in turn, without scoring again."""

import math
from functools import partial

import numpy as np

from protocol.core._metrics import (
    Codes,
    Counts,
    Flags,
    Floats,
    Metric,
    counts_by_level,
    divide,
    ranked_classes,
)
from protocol.stats._rescoring import needs_rescoring, rescored

_CHUNK = 2**20  # cells of a units x classes table held at once


def leave_out(
    metric: Metric,
    y: Codes,
    predicted: Codes,
    scores: Floats | None,
    n_classes: int,
    positive: int,
    weights: Floats | None,
    units: Codes,
    whole: float | None = None,
) -> Floats:
    """Return the metric without each unit. `units` numbers them from 0, with no gaps.

    Its value with all of them, if known, may save scoring those again.
    """
    if needs_rescoring(metric, weights is not None):
        return rescored(metric, (y, predicted, scores, n_classes, positive, weights), units, whole)
    if metric.counts_hits:
        return _mean_without((y == predicted) == metric.greater_is_better, weights, units)
    if metric.of_counts:
        return _without_counts(metric, y, predicted, n_classes, positive, weights, units)
    assert scores is not None
    if metric.of_rows:
        return _mean_without(metric.of_rows(y, scores, positive), weights, units)
    by_area = partial(_auc_without, weights=np.ones(len(y)) if weights is None else weights)
    without = by_area if metric.kind == "roc_auc" else _average_precision_without
    total, scored = np.zeros((2, units.max() + 1))
    for code in ranked_classes(y, n_classes, positive):
        each = without(y == code, scores[:, code], units)  # NaN if the class leaves with the unit
        total += np.nan_to_num(each)
        scored += np.isfinite(each)
    return divide(total, scored)


def ordered_pairs(
    is_positive: Flags, scores: Floats, units: Codes, weights: Floats | float = 1.0
) -> Floats:
    """For each row, count the rows of the other class in its unit that it is rightly ordered with.

    A tie counts half.
    """
    levels, level = np.unique(scores, return_inverse=True)
    _, first, cell = np.unique(units * len(levels) + level, return_index=True, return_inverse=True)
    sides = (is_positive * weights, ~is_positive * weights)
    positives, negatives = (np.bincount(cell, rows) for rows in sides)
    positives_to, negatives_to = (np.bincount(units, rows).cumsum() for rows in sides)
    unit = units[first]
    above = positives_to[unit] - positives.cumsum() + positives / 2
    below = negatives.cumsum() - np.append(0, negatives_to)[unit] - negatives / 2
    return np.asarray(np.where(is_positive, below[cell], above[cell]))


def _mean_without(values: Floats | Flags, weights: Floats | None, units: Codes) -> Floats:
    sums = np.bincount(units, values if weights is None else values * weights)
    sizes = np.bincount(units, weights)
    return divide(sums.sum() - sums, sizes.sum() - sizes)


def _rest(total: Floats, part: Floats) -> Floats:
    """Subtract, so that a class that leaves with its unit weighs exactly nothing."""
    return np.where(total - part > 1e-13 * total, total - part, 0.0)


def _without_counts(
    metric: Metric,
    y: Codes,
    predicted: Codes,
    n_classes: int,
    positive: int,
    weights: Floats | None,
    units: Codes,
) -> Floats:
    assert metric.of_counts
    total = Counts.of(y, predicted, n_classes, weights)
    slots = n_classes + 1
    y, predicted = y % slots, predicted % slots
    kind = np.arange(units.max() + 1)
    if len(kind) == len(y) and weights is None:  # rows with the same two labels leave the same
        cells, kind[units] = np.unique(y * slots + predicted, return_inverse=True)
        y, predicted, units = cells // slots, cells % slots, np.arange(len(cells))
    values = []
    n_units, step = units.max() + 1, max(1, _CHUNK // slots)
    for start in range(0, n_units, step):
        size = min(step, n_units - start)
        rows = (units >= start) & (units < start + size)
        right, true, said = (
            np.bincount(
                (units[chosen] - start) * slots + labels[chosen],
                None if weights is None else weights[chosen],
                size * slots,
            )
            .reshape(size, slots)
            .astype(float)
            for labels, chosen in ((y, rows & (y == predicted)), (y, rows), (predicted, rows))
        )
        rest = Counts(
            _rest(total.right, right), _rest(total.true, true), _rest(total.predicted, said)
        )
        values.append(metric.of_counts(rest, positive))
    return np.concatenate(values)[kind]


def _auc_without(is_positive: Flags, scores: Floats, units: Codes, weights: Floats) -> Floats:
    pairs = weights * ordered_pairs(is_positive, scores, np.zeros_like(units), weights)
    lost = np.bincount(units, pairs).astype(float)
    if len(lost) < len(units):  # a pair inside a unit was counted from both of its rows
        lost = (
            lost
            - np.bincount(units, weights * ordered_pairs(is_positive, scores, units, weights)) / 2
        )
    sides = (np.bincount(units, rows * weights) for rows in (is_positive, ~is_positive))
    positives, negatives = (each.sum() - each for each in sides)
    return divide(pairs.sum() / 2 - lost, positives * negatives)


def _average_precision_without(is_positive: Flags, scores: Floats, units: Codes) -> Floats:
    """Take one pass over the levels for each place in a small unit, and one for each large unit.

    Below a unit's b-th row, every precision has lost b rows, so those stretches share their sums.
    """
    level, positives, negatives = counts_by_level(is_positive, scores)
    # Only levels with a positive row add to the sum; any other row counts from the next one on.
    kept = np.flatnonzero(positives)
    hits, seen = positives.cumsum()[kept], (positives + negatives).cumsum()[kept]
    level, positives, end = np.searchsorted(kept, level), positives[kept], len(kept)

    order = np.lexsort((level, units))
    unit, level, is_positive = units[order], level[order], is_positive[order]
    sizes = np.bincount(unit)
    starts = sizes.cumsum() - sizes
    place = np.arange(len(unit)) - starts[unit] + 1
    lost = is_positive.cumsum() - (is_positive.cumsum() - is_positive)[starts][unit]
    following = np.where(place == sizes[unit], end, np.roll(level, -1))

    def running(terms: Floats) -> Floats:
        return np.append(0.0, terms.cumsum())

    total = running(positives * hits / seen)[level[starts]]
    small = min(sizes.max(), math.isqrt(len(unit)))
    for b in range(1, small + 1):
        rows = starts[(sizes >= b) & (sizes <= small)] + b - 1
        weights = divide(positives, np.maximum(seen - b, 0), 0)
        for sums, factor in ((running(weights * hits), 1), (running(weights), -lost[rows])):
            total[unit[rows]] += factor * (sums[following[rows]] - sums[level[rows]])
    key = unit * (end + 1) + level
    own = np.searchsorted(key, key[is_positive], side="right") - 1  # the last row of its tie
    precision = divide(hits[level[own]] - lost[own], seen[level[own]] - place[own], 0)
    total -= np.bincount(unit[own], precision, minlength=len(sizes))

    for large in np.flatnonzero(sizes > small):
        inside = slice(starts[large], starts[large] + sizes[large])
        rest = positives - np.bincount(level[inside], is_positive[inside], minlength=end + 1)[:end]
        gone = np.bincount(level[inside], minlength=end + 1)[:end].cumsum()
        total[large] = divide(rest * rest.cumsum(), seen - gone, 0).sum()
    return divide(total, is_positive.sum() - np.bincount(unit, is_positive))
