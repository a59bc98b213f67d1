"""The metrics, on integer class codes, with scikit-learn's values. NaN means undefined."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Flags = NDArray[np.bool_]
Needs = Literal["labels", "scores", "probabilities"]

NEEDS: tuple[Needs, ...] = get_args(Needs)  # each serves for those before it
SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Counts:
    """For each class (the last axis): rows that are right, that have it, and that predict it."""

    right: Floats
    true: Floats
    predicted: Floats

    @classmethod
    def of(cls, y: Codes, predicted: Codes, n_classes: int) -> "Counts":
        """Count one set of predictions; labels outside the classes share one more slot."""
        slots = n_classes + 1
        y, predicted = y % slots, predicted % slots
        right = y[(y == predicted) & (y < n_classes)]
        return cls(*(np.bincount(x, minlength=slots).astype(float) for x in (right, y, predicted)))


@dataclass(frozen=True)
class Metric:
    """A metric, defined in one of three ways, each with its own quick jackknife.

    `of_counts` is a function of the class counts, `of_rows` gives losses to average, and
    `of_ranking` scores how one class is ranked against the rest.
    """

    name: str
    greater_is_better: bool = True
    needs: Needs = "labels"
    binary: bool = False
    of_counts: Callable[[Counts, int], Floats] | None = None
    of_rows: Callable[[Codes, Floats, int], Floats] | None = None
    of_ranking: Callable[[Flags, Floats], float] | None = None

    @property
    def sign(self) -> int:
        """The factor that makes a greater value the better one."""
        return 1 if self.greater_is_better else -1

    def score(
        self,
        y: ArrayLike,
        predicted: ArrayLike | None,
        scores: ArrayLike | None,
        n_classes: int,
        positive: int | None = None,
    ) -> float:
        """Score codes into the sorted classes (-1: another label) and (n, n_classes) scores."""
        truth = np.asarray(y, dtype=np.intp)
        positive = n_classes - 1 if positive is None else positive
        if len(truth) == 0 or (self.binary and n_classes != 2):
            return np.nan
        if self.of_counts:
            counts = Counts.of(truth, np.asarray(predicted, dtype=np.intp), n_classes)
            return float(self.of_counts(counts, positive))
        if scores is None or np.isnan(values := np.asarray(scores, dtype=float)).any():
            return np.nan
        if self.of_rows:
            return float(self.of_rows(truth, values, positive).mean())
        assert self.of_ranking
        ranked = ranked_classes(truth, n_classes, positive)
        each = [self.of_ranking(truth == code, values[:, code]) for code in ranked]
        return float(np.mean(each)) if each else np.nan

    def bounds(self, n_classes: int) -> tuple[float, float]:
        """Return the smallest and the largest value that the metric can take."""
        other = {"mcc": (-1, 1), "log_loss": (0, np.inf), "brier": (0, 1 + (n_classes > 2))}
        low, high = other.get(self.name, (0, 1))
        return float(low), float(high)


def ranked_classes(y: Codes, n_classes: int, positive: int) -> list[int]:
    """Return the classes that a ranking metric averages over, each against the rest."""
    return [positive] if n_classes == 2 else [int(code) for code in np.unique(y[y >= 0])]


def divide(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    """Divide, giving `otherwise` where the denominator is zero."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise, dtype=float)
    np.divide(top, bottom, out=out, where=np.asarray(bottom) != 0)
    return out


def _accuracy(counts: Counts, positive: int) -> Floats:
    return divide(counts.right.sum(-1), counts.true.sum(-1))


def _balanced_accuracy(counts: Counts, positive: int) -> Floats:
    return divide(divide(counts.right, counts.true, 0).sum(-1), (counts.true > 0).sum(-1))


def _f1_macro(counts: Counts, positive: int) -> Floats:
    seen = counts.true + counts.predicted
    return divide(divide(2 * counts.right, seen, 0).sum(-1), (seen > 0).sum(-1))


def _mcc(counts: Counts, positive: int) -> Floats:
    n = counts.true.sum(-1)
    covariance = counts.right.sum(-1) * n - (counts.true * counts.predicted).sum(-1)
    variances = (n**2 - (counts.true**2).sum(-1)) * (n**2 - (counts.predicted**2).sum(-1))
    return divide(covariance, np.sqrt(variances), 0)


def _sensitivity(counts: Counts, positive: int) -> Floats:
    return divide(counts.right[..., positive], counts.true[..., positive])


def _specificity(counts: Counts, positive: int) -> Floats:
    return _sensitivity(counts, 1 - positive)


def _precision(counts: Counts, positive: int) -> Floats:
    return divide(counts.right[..., positive], counts.predicted[..., positive], 0)


def probability_of_truth(y: Codes, probabilities: Floats) -> Floats:
    """Return the probability that each row's own label was given."""
    return np.asarray(np.where(y >= 0, probabilities[np.arange(len(y)), y], 0.0))


def _log_losses(y: Codes, probabilities: Floats, positive: int) -> Floats:
    given = probability_of_truth(y, probabilities)
    losses: Floats = -np.log(given.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
    return losses


def _squared_errors(y: Codes, probabilities: Floats, positive: int) -> Floats:
    if probabilities.shape[1] == 2:
        return np.asarray((probabilities[:, positive] - (y == positive)) ** 2)
    given = probability_of_truth(y, probabilities)
    return np.asarray((probabilities**2).sum(axis=1) - given**2 + (1 - given) ** 2)


def counts_by_level(is_positive: Flags, scores: Floats) -> tuple[Codes, Floats, Floats]:
    """Return each row's level (0 is the highest score) and each level's positives and negatives."""
    levels, level = np.unique(-scores, return_inverse=True)
    positives = np.bincount(level[is_positive], minlength=len(levels)).astype(float)
    negatives = np.bincount(level[~is_positive], minlength=len(levels)).astype(float)
    return level, positives, negatives


def _roc_auc(is_positive: Flags, scores: Floats) -> float:
    _, positives, negatives = counts_by_level(is_positive, scores)
    ordered_pairs = (negatives * (positives.cumsum() - positives / 2)).sum()
    return float(divide(ordered_pairs, positives.sum() * negatives.sum()))


def _average_precision(is_positive: Flags, scores: Floats) -> float:
    _, positives, negatives = counts_by_level(is_positive, scores)
    precision = positives.cumsum() / (positives + negatives).cumsum()
    return float(divide((positives * precision).sum(), positives.sum()))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", of_counts=_accuracy),
        Metric("balanced_accuracy", of_counts=_balanced_accuracy),
        Metric("f1_macro", of_counts=_f1_macro),
        Metric("mcc", of_counts=_mcc),
        Metric("roc_auc", needs="scores", of_ranking=_roc_auc),
        Metric("log_loss", greater_is_better=False, needs="probabilities", of_rows=_log_losses),
        Metric("brier", greater_is_better=False, needs="probabilities", of_rows=_squared_errors),
        Metric("sensitivity", binary=True, of_counts=_sensitivity),
        Metric("specificity", binary=True, of_counts=_specificity),
        Metric("precision", binary=True, of_counts=_precision),
        Metric("average_precision", needs="scores", binary=True, of_ranking=_average_precision),
    )
}
