"""The metrics, on integer class codes, with scikit-learn's values. NaN means undefined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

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
    def of(cls, y: Codes, predicted: Codes, n_classes: int, weights: Floats | None = None) -> Self:
        """Count one set of predictions; labels outside the classes share one more slot."""
        slots = n_classes + 1
        y, predicted = y % slots, predicted % slots
        right = ((y == predicted) & (y < n_classes)) * (1.0 if weights is None else weights)
        tallies = (y, right), (y, weights), (predicted, weights)
        return cls(*(np.bincount(x, each, slots).astype(float) for x, each in tallies))


@dataclass(frozen=True)
class Metric:
    """A metric, defined in one of three ways, each with its own quick jackknife.

    `of_counts` is a function of the class counts, `of_rows` gives losses to average, and
    `of_ranking` scores how one class is ranked against the rest. `kind` says which of the built-in
    metrics it is, under whatever `name`; an `OwnMetric` has none.
    """

    name: str
    greater_is_better: bool = True
    needs: Needs = "labels"
    binary: bool = False
    of_counts: Callable[[Counts, int], Floats] | None = None
    of_rows: Callable[[Codes, Floats, int], Floats] | None = None
    of_ranking: Callable[[Flags, Floats, Floats | None], float] | None = None
    kind: str = ""
    total: bool = False  # whether it grows with the number of rows

    @property
    def counts_hits(self) -> bool:
        """Whether it is the share of the rows that are right, or wrong."""
        return self.kind in ("accuracy", "error_rate")

    @property
    def ranks(self) -> bool:
        """Whether only the order of the scores matters."""
        return self.of_ranking is not None

    def on(self, labels: Sequence[Any]) -> Self:
        """Return the metric for codes that stand for these labels."""
        return self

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
        weights: Floats | None = None,
    ) -> float:
        """Score codes into the sorted classes (-1: another label) and (n, n_classes) scores."""
        truth = np.asarray(y, dtype=np.intp)
        positive = n_classes - 1 if positive is None else positive
        if len(truth) == 0 or (self.binary and n_classes != 2):
            return np.nan
        if self.of_counts:
            counts = Counts.of(truth, np.asarray(predicted, dtype=np.intp), n_classes, weights)
            return float(self.of_counts(counts, positive))
        if scores is None or np.isnan(values := np.asarray(scores, dtype=float)).any():
            return np.nan
        if self.of_rows:
            losses = self.of_rows(truth, values, positive)
            return float(
                losses.mean() if weights is None else divide(losses @ weights, weights.sum())
            )
        assert self.of_ranking
        ranked = ranked_classes(
            truth if weights is None else truth[weights > 0], n_classes, positive
        )
        each = [self.of_ranking(truth == code, values[:, code], weights) for code in ranked]
        return float(np.mean(each)) if each else np.nan

    def failure(self, *arguments: Any) -> str | None:
        """Say what is raised for these arguments of `score`, where that is why it gives NaN."""
        return None

    def bounds(self, n_classes: int) -> tuple[float, float]:
        """Return the smallest and the largest value that the metric can take."""
        other = {
            "mcc": (-1, 1),
            "kappa": (-1, 1),
            "log_loss": (0, np.inf),
            "brier": (0, 1 + (n_classes > 2)),
        }
        low, high = other.get(self.kind, (0, 1))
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


def _error_rate(counts: Counts, positive: int) -> Floats:
    return divide((counts.true - counts.right).sum(-1), counts.true.sum(-1))


def _balanced_accuracy(counts: Counts, positive: int) -> Floats:
    return divide(divide(counts.right, counts.true, 0).sum(-1), (counts.true > 0).sum(-1))


def _f1_macro(counts: Counts, positive: int) -> Floats:
    seen = counts.true + counts.predicted
    return divide(divide(2 * counts.right, seen, 0).sum(-1), (seen > 0).sum(-1))


def _f1(counts: Counts, positive: int) -> Floats:
    right, true, said = (
        each[..., positive] for each in (counts.right, counts.true, counts.predicted)
    )
    return divide(2 * right, (true + said) * (true > 0))


def _f1_weighted(counts: Counts, positive: int) -> Floats:
    each = divide(2 * counts.right, counts.true + counts.predicted, 0)
    return divide((each * counts.true).sum(-1), counts.true.sum(-1))


def _unlike_pairs(first: Floats, second: Floats) -> Floats:
    """Count the pairs of unlike labels, so that one class of any weight gives exactly 0."""
    return np.asarray((first * (second.sum(-1, keepdims=True) - second)).sum(-1))


def _kappa(counts: Counts, positive: int) -> Floats:
    wrong, n = (counts.true - counts.right).sum(-1), counts.true.sum(-1)
    return 1 - divide(wrong * n, _unlike_pairs(counts.true, counts.predicted))


def _mcc(counts: Counts, positive: int) -> Floats:
    n = counts.true.sum(-1)
    covariance = counts.right.sum(-1) * n - (counts.true * counts.predicted).sum(-1)
    variances = _unlike_pairs(counts.true, counts.true) * _unlike_pairs(
        counts.predicted, counts.predicted
    )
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


def counts_by_level(
    is_positive: Flags, scores: Floats, weights: Floats | None = None
) -> tuple[Codes, Floats, Floats]:
    """Return each row's level (0 is the highest score) and each level's positives and negatives."""
    levels, level = np.unique(-scores, return_inverse=True)
    positives, negatives = (
        np.bincount(level, rows if weights is None else rows * weights, len(levels)).astype(float)
        for rows in (is_positive, ~is_positive)
    )
    return level, positives, negatives


def _roc_auc(is_positive: Flags, scores: Floats, weights: Floats | None) -> float:
    _, positives, negatives = counts_by_level(is_positive, scores, weights)
    ordered_pairs = (negatives * (positives.cumsum() - positives / 2)).sum()
    return float(divide(ordered_pairs, positives.sum() * negatives.sum()))


def _average_precision(is_positive: Flags, scores: Floats, weights: Floats | None) -> float:
    _, positives, negatives = counts_by_level(is_positive, scores, weights)
    precision = divide(positives.cumsum(), (positives + negatives).cumsum(), 0)
    return float(divide((positives * precision).sum(), positives.sum()))


METRICS = {
    metric.name: replace(metric, kind=metric.kind or metric.name)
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
        Metric("f1", binary=True, of_counts=_f1),
        Metric("recall", binary=True, of_counts=_sensitivity, kind="sensitivity"),
        Metric("f1_weighted", of_counts=_f1_weighted),
        Metric("kappa", of_counts=_kappa),
        Metric("error_rate", greater_is_better=False, of_counts=_error_rate),
    )
}
FIRST_METRICS = tuple(METRICS)[: tuple(METRICS).index("f1")]  # those of the first release
