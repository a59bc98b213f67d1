"""Turn a fitted model's answers into a fold's score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names, make_scorer

from protocol.core._asking import ask, ask_labels, ask_scores
from protocol.core._classes import Classes
from protocol.core._metrics import METRICS, Floats, Metric
from protocol.core._rows import Index
from protocol.errors import InputError, suggestion
from protocol.search._scoresheet import Scoresheet

_OF_ONE_CLASS = {
    name: getattr(metrics, f"{name}_score")
    for name in ("average_precision", "f1", "jaccard", "precision", "recall")
}


@dataclass(frozen=True, eq=False)
class MetricScorer:
    """A scikit-learn scorer for one of the study's metrics. Larger is better: a loss is negated."""

    metric: str | Metric
    classes: Any
    positive: Any = None
    threshold: float | None = None  # a probability, from which a row is called positive

    @cached_property
    def _classes(self) -> Classes:
        return Classes(np.asarray(self.classes).tolist(), self.positive)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        return self.with_labels(estimator, X, y, sample_weight)[0]

    def with_labels(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[float, Index | None]:
        """Return the score, and for a metric of labels their numbers, if all are classes."""
        classes = self._classes
        metric = METRICS[self.metric] if isinstance(self.metric, str) else self.metric
        metric = metric.on(classes.labels)
        weights: Floats | None = None if sample_weight is None else np.asarray(sample_weight, float)
        if self.threshold is not None:
            predicted = ask_scores(estimator, X, classes, "probabilities", lambda rows: rows)
            predicted = predicted.require("probabilities").at_threshold(self.threshold, classes)
        elif metric.needs == "labels":
            predicted = ask_labels(estimator, X, classes)
        elif not metric.kind:  # a scorer may ask for the labels too
            predicted = ask(estimator, X, classes, metric.needs)
        else:
            predicted = ask_scores(estimator, X, classes, metric.needs, lambda rows: rows)
        scores = predicted.require(metric.needs).scores
        truth, labels = classes.codes(y), classes.codes(predicted.labels[0])
        scores = None if scores is None else scores[0]
        arguments = (truth, labels, scores, len(classes), classes.positive, weights)
        if np.isnan(value := metric.score(*arguments)):
            if failure := metric.failure(*arguments):
                raise ValueError(f"the scorer of {metric.name} raised {failure}")
            raise ValueError(
                f"{metric.name} is undefined on this fold, which holds {len(set(truth))} of "
                f"{len(classes)} classes; use fewer folds or another metric"
            )
        tells_all = metric.needs == "labels" and self.threshold is None and labels.min() >= 0
        codes = labels.astype(np.min_scalar_type(len(classes))) if tells_all else None
        return float(metric.sign * value), codes


def scorer_for(scoring: Any, estimator: Any, classes: Any, last_positive: bool = False) -> Any:
    """Make the scorer for a scikit-learn name, a metric of the study, a callable or None.

    The positive class is the last. Unless that is asked for, it is 1 where scikit-learn has it so.
    """
    if scoring is None or callable(scoring):
        return check_scoring(estimator, scoring)
    names = get_scorer_names()
    if not isinstance(scoring, str) or scoring not in (*METRICS, *names):
        hint = suggestion(scoring, dict.fromkeys([*METRICS, *names]))
        raise InputError(
            f"scoring must be a name, a callable, or several of them, not {scoring!r}. {hint}"
        )
    if (
        scoring in _OF_ONE_CLASS
        and len(classes) == 2
        and classes[-1] != 1
        and (last_positive or 1 not in list(classes))
    ):
        method = ("decision_function", "predict_proba") if "average" in scoring else "predict"
        return make_scorer(_OF_ONE_CLASS[scoring], response_method=method, pos_label=classes[-1])
    # Both accuracies agree to the last bit, and scikit-learn's checks cost more than many a fit.
    if scoring in names and scoring != "accuracy":
        return get_scorer(scoring)
    if METRICS[scoring].binary and len(classes) != 2:
        raise InputError(
            f'scoring="{scoring}" needs two classes, and y has {len(classes)}. Choose another.'
        )
    return MetricScorer(scoring, classes)


def sees_only_predictions(scorer: Any) -> bool:
    """Tell the scorers that never look into a model or its rows, so that work can be shared."""
    if isinstance(scorer, Scoresheet):
        return not scorer.on_train and all(map(sees_only_predictions, scorer.scorers.values()))
    return type(scorer) in (MetricScorer, type(get_scorer("accuracy")))
