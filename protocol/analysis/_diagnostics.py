"""Confusion counts, ROC curves and calibration curves of each cell's first seed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from protocol.analysis._fits import Fits
from protocol.analysis._inputs import Cell
from protocol.analysis._tables import Row, table
from protocol.core._metrics import counts_by_level

_BINS = 10
_ROC_STEP = 1 / 250  # a curve keeps a point about this often along fpr + tpr


def diagnostics(cells: Sequence[Cell]) -> dict[str, pd.DataFrame]:
    """Return the tables "confusion", "roc" and "calibration".

    ROC curves are for two classes. With more, calibration is that of the likeliest class. Counts
    are of weights, if there are any, scaled to a mean of 1.
    """
    makers = {"confusion": _confusion, "roc": _roc, "calibration": _calibration}
    rows: dict[str, list[Row]] = {name: [] for name in makers}
    for cell in cells:
        if (frame := cell.predictions) is None or frame.empty:
            continue
        fits = Fits.of(cell, frame).once
        for name, make in makers.items():
            rows[name] += [{"dataset": cell.dataset, "model": cell.model} | r for r in make(fits)]
    return {name: table(name, rows[name]) for name in makers}


def _confusion(fits: Fits) -> Iterator[Row]:
    cells, cell_of = np.unique(fits.y * len(fits.classes) + fits.predicted[0], return_inverse=True)
    counts = np.bincount(
        cell_of, None if fits.weights is None else fits.weights / fits.weights.mean()
    )
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        true, said = divmod(cell, len(fits.classes))
        yield {"y_true": fits.classes[true], "y_pred": fits.classes[said], "count": count}


def _roc(fits: Fits) -> Iterator[Row]:
    if fits.scores is None or len(fits.classes) != 2 or not np.ptp(fits.y):
        return
    _, *counts = counts_by_level(
        fits.y == fits.positive, fits.scores[0, :, fits.positive], fits.weights
    )
    tpr, fpr = (np.append(0.0, each.cumsum() / each.sum()) for each in counts)
    # Both ends of a step that crosses a mark are kept, so a jump over ties keeps its corners.
    crosses = np.diff(np.floor((fpr + tpr) / _ROC_STEP)) > 0
    keep = np.append(True, crosses) | np.append(crosses, True)
    for x, y in zip(fpr[keep].tolist(), tpr[keep].tolist(), strict=True):
        yield {"fpr": x, "tpr": y}


def _calibration(fits: Fits) -> Iterator[Row]:
    if fits.scores is None or not fits.probabilities:
        return
    scores = fits.scores[0]
    about = np.full_like(fits.y, fits.positive) if len(fits.classes) == 2 else scores.argmax(axis=1)
    given, happened = scores[np.arange(len(about)), about], fits.y == about
    bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], given)
    for index in np.unique(bins):
        rows = bins == index
        weights = None if fits.weights is None else fits.weights[rows]
        predicted, observed = (
            float(np.average(it[rows], weights=weights)) for it in (given, happened)
        )
        yield {"predicted": predicted, "observed": observed, "count": int(rows.sum())}
