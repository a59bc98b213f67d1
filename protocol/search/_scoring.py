"""Ask a fitted model for labels and scores, and turn them into a fold's score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names

from protocol.core._metrics import METRICS
from protocol.errors import InputError, suggestion


def label_codes(labels: Any, classes: Any) -> NDArray[np.intp]:
    """Give each label's position in `classes`, or -1. The label 1.0 is the class 1."""
    position = {label: code for code, label in enumerate(np.asarray(classes).tolist())}
    values = np.asarray(labels).tolist()
    return np.fromiter((position.get(label, -1) for label in values), np.intp, len(values))


def predicted_labels(model: Any, X: Any, n_rows: int, classes: Any) -> NDArray[Any]:
    """Predict, and refuse an answer that would silently count as all wrong."""
    labels = np.asarray(model.predict(X))
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"predict gave shape {labels.shape} for {n_rows} rows, not one label each")
    labels = labels.ravel()
    known = set(np.asarray(classes).tolist())
    if labels[0] not in known and known.isdisjoint(labels.tolist()):
        raise ValueError(
            f"predict gave {labels[:1].tolist()[0]!r}, but the labels are such as "
            f"{np.asarray(classes).tolist()[0]!r}; it must give the labels that fit was given"
        )
    return labels


def class_scores(model: Any, X: Any, n_rows: int, classes: Any) -> NDArray[np.float64] | None:
    """Give a column of probabilities, else of decision values, for each class; None if neither."""
    if hasattr(model, "predict_proba"):
        values, unseen = np.asarray(model.predict_proba(X), dtype=float), 0.0
    elif hasattr(model, "decision_function"):
        values = np.asarray(model.decision_function(X), dtype=float)
        if values.shape in ((n_rows,), (n_rows, 1)):
            values = np.column_stack([-values, values])
        elif scores_pairs(model):
            return None
        unseen = values.min() - 1
    else:
        return None
    columns = label_codes(getattr(model, "classes_", classes), classes)
    if values.shape != (n_rows, len(columns)) or (columns < 0).any():
        return None
    scores = np.full((n_rows, len(classes)), unseen)
    scores[:, columns] = values
    return scores


def scores_pairs(model: Any) -> bool:
    """Tell decision values for pairs of classes, of which three classes also have three."""
    return any(
        key.endswith("decision_function_shape") and value == "ovo"
        for key, value in model.get_params(deep=True).items()
    )


@dataclass(frozen=True, eq=False)
class MetricScorer:
    """A scikit-learn scorer for one of the study's metrics. Larger is better: a loss is negated."""

    metric: str
    classes: Any
    positive: Any = None

    @cached_property
    def _positive_code(self) -> int | None:
        return None if self.positive is None else int(label_codes([self.positive], self.classes)[0])

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        metric = METRICS[self.metric]
        scores = None
        if metric.needs == "labels":
            labels = predicted_labels(estimator, X, len(y), self.classes)
            predicted = label_codes(labels, self.classes)
        else:
            if metric.needs == "scores" or hasattr(estimator, "predict_proba"):
                scores = class_scores(estimator, X, len(y), self.classes)
            if scores is None or np.isnan(scores).any():
                raise ValueError(f"{self.metric} needs {metric.needs} for every row and class")
            predicted = scores.argmax(axis=1)
        truth = label_codes(y, self.classes)
        value = metric.score(truth, predicted, scores, len(self.classes), self._positive_code)
        if np.isnan(value):
            raise ValueError(
                f"{self.metric} is undefined on this fold, which holds {len(set(truth))} of "
                f"{len(self.classes)} classes; use fewer folds or another metric"
            )
        return float(value if metric.greater_is_better else -value)


def scorer_for(scoring: Any, estimator: Any, classes: Any) -> Any:
    """Make the scorer for a scikit-learn name, a metric of the study, a callable or None."""
    if scoring is None or callable(scoring):
        return check_scoring(estimator, scoring)
    names = get_scorer_names()
    if not isinstance(scoring, str) or scoring not in (*METRICS, *names):
        hint = suggestion(scoring, dict.fromkeys([*METRICS, *names]))
        raise InputError(f"scoring must be one name or a callable, not {scoring!r}. {hint}")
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
    return type(scorer) in (MetricScorer, type(get_scorer("accuracy")))
