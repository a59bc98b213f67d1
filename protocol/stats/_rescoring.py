"""The jackknife and the chance level of a metric that has no formula for them: by scoring again.

The work is bounded. Many units are dealt into sets that are left out together, which is the
delete-a-group jackknife (Kott, 2001), with the sets' degrees of freedom.
"""

import numpy as np

from protocol.core._metrics import Codes, Floats, Metric
from protocol.core._weights import relabelled_weights

_ROWS_SCORED = 2_000_000  # for one jackknife, as far as the fewest sets allow
_FEWEST_SETS, _MOST_SETS = 50, 400
_MOST_SHUFFLES = 64
_LINEAR = 0.5  # the sets' mean may lie so many of their standard deviations from the whole

Arguments = tuple[Codes, Codes, Floats | None, int, int, Floats | None]  # of `Metric.score`


def affordable(n_rows: int) -> int:
    """Return how often so many rows may be scored again."""
    return min(max(_ROWS_SCORED // n_rows, _FEWEST_SETS), _MOST_SETS)


def needs_rescoring(metric: Metric, weighted: bool) -> bool:
    return not metric.kind or (weighted and metric.kind == "average_precision")


def sets_of(metric: Metric, units: Codes, n_classes: int, weighted: bool) -> Codes:
    """Return what is left out together. It is the same for all models, so that they pair."""
    count, most = int(units.max()) + 1, affordable(len(units))
    if count <= most or not needs_rescoring(metric, weighted):
        return units
    if _rows_are_alike(metric, units, weighted) and n_classes**2 <= most:
        return units
    return np.asarray(np.random.RandomState(0).permutation(count) % most)[units]


def rescored(metric: Metric, arguments: Arguments, units: Codes, whole: float | None) -> Floats:
    """Return the metric without each unit."""
    y, predicted, _, n_classes, _, weights = arguments
    if metric.needs == "labels":
        arguments = (y, predicted, None, *arguments[3:])
    kinds = np.arange(units.max() + 1)
    left_out, dear = kinds, len(y) * len(kinds) > _ROWS_SCORED and len(kinds) >= _FEWEST_SETS
    if _rows_are_alike(metric, units, weights is not None):
        cells = (y * n_classes + predicted)[np.argsort(units, kind="stable")]
        _, left_out, kinds = np.unique(cells, return_index=True, return_inverse=True)
    elif dear and (without := _from_sections(metric, arguments, units, whole)) is not None:
        return without
    rests = (np.flatnonzero(units != unit) for unit in left_out)
    return np.array([metric.score(*some_rows(arguments, rest)) for rest in rests])[kinds]


def shuffled_mean(metric: Metric, arguments: Arguments, blocks: Codes) -> float:
    """Estimate the metric's mean over shuffles of the labels within each block.

    The sorted labels are laid on the rows in a random order, and turned round in even steps. Each
    turn is a fair shuffle, and together they give each row each label in its due share.
    """
    y, predicted, scores, n_classes, positive, weights = arguments
    draw, sizes = np.random.RandomState(0), np.bincount(blocks)
    labels, place = y[np.argsort(blocks * n_classes + y, kind="stable")], np.empty_like(y)
    order = draw.permutation(len(y))
    place[order[np.argsort(blocks[order], kind="stable")]] = np.arange(len(y))
    start, size = (sizes.cumsum() - sizes)[blocks], sizes[blocks]
    turns, values = min(max(_ROWS_SCORED // 8 // len(y), 1), _MOST_SHUFFLES, sizes.max()), []
    for turn in range(turns):
        dealt = labels[start + (place - start + turn * size // turns) % size]
        moved = relabelled_weights(weights, y, dealt)
        values.append(metric.score(dealt, predicted, scores, n_classes, positive, moved))
    finite = [value for value in values if np.isfinite(value)]
    return float(np.mean(finite)) if finite else np.nan


def _rows_are_alike(metric: Metric, units: Codes, weighted: bool) -> bool:
    """Tell whether the units are single rows, which leave the same if their labels are."""
    return metric.needs == "labels" and not weighted and units.max() + 1 == len(units)


def _from_sections(
    metric: Metric, arguments: Arguments, units: Codes, whole: float | None
) -> Floats | None:
    """Score each large set alone, and work out the rest; None unless the metric is near linear."""
    whole, weights = metric.score(*arguments) if whole is None else whole, arguments[-1]
    members = np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])
    values = np.array([metric.score(*some_rows(arguments, rows)) for rows in members])
    if np.isclose(values.sum(), whole, rtol=1e-9, atol=0):
        return np.asarray(whole - values)
    shares = np.bincount(units, weights) / (len(units) if weights is None else weights.sum())
    if not abs(shares @ values - whole) <= _LINEAR * values.std() + 1e-12:
        return None
    return np.asarray(whole - shares / (1 - shares) * (values - shares @ values))


def some_rows(arguments: Arguments, rows: Codes) -> Arguments:
    y, predicted, scores, n_classes, positive, weights = arguments
    scores, weights = (None if each is None else each[rows] for each in (scores, weights))
    return y[rows], predicted[rows], scores, n_classes, positive, weights
