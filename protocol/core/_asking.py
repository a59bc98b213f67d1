"""Ask a fitted model, or a function, for labels and scores."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._classes import AnswerError, Classes
from protocol.core._metrics import Floats, Needs
from protocol.core._predictions import Predictions
from protocol.core._rows import copied, row_count

_ROUNDING = 1e-6


def ask(
    model: Any,
    X: Any,
    classes: Classes,
    needs: Needs = "labels",
    copy: Callable[[Any], Any] = copied,
) -> Predictions:
    """Return labels, and the best scores that the model has. Each call gets a `copy` of the rows.

    Scores that nothing `needs` may fail without failing the model.
    """
    predicted = ask_labels(model, copy(X), classes, needs)
    if predicted.scores is not None and not hasattr(model, "classes_"):
        return predicted
    scored = ask_scores(model, X, classes, needs, copy)
    if scored.scores is None:
        return replace(predicted, lacking=scored.lacking)
    return replace(scored, labels=predicted.labels)


def ask_labels(model: Any, X: Any, classes: Classes, needs: Needs = "labels") -> Predictions:
    """Take labels, the positive class's probabilities, or a column of scores for each class."""
    count, output = row_count(X), getattr(model, "predict", model)(X)
    if isinstance(output, pd.DataFrame):
        named = {classes.find(name): name for name in output.columns}
        if set(named) == set(classes.labels) and not isinstance(output.columns, pd.RangeIndex):
            output = output[[named[label] for label in classes.labels]]
    values = _array(output)
    if values.shape in ((count,), (count, 1)):
        values = values.ravel()
        if values.dtype.kind != "f" or len(classes) != 2 or not _within_0_and_1(values):
            return Predictions(classes.match(values)[None])
        are_labels = all(classes.find(each) is not None for each in np.unique(values)[:3])
        if are_labels and needs == "labels":
            return Predictions(classes.match(values)[None])
        last = are_labels or classes.positive
        values = np.column_stack([1 - values, values] if last else [values, 1 - values])
    if values.shape != (count, len(classes)) or values.dtype.kind not in "biuf":
        raise AnswerError(
            f"it returns the shape {values.shape} for {count} rows; return one label for each row, "
            f"or a column for each of the {len(classes)} classes in sorted order"
        )
    scores = values.astype(float)
    if not np.isfinite(scores).all():
        raise AnswerError("some of its scores are NaN or infinite")
    probabilities = _within_0_and_1(scores) and np.allclose(scores.sum(axis=1), 1, atol=1e-3)
    return _most_likely(scores, classes, probabilities)


def ask_scores(
    model: Any, X: Any, classes: Classes, needs: Needs, copy: Callable[[Any], Any]
) -> Predictions:
    """Return probabilities, or else decision values, with the class of the highest as label."""
    count, lacking = row_count(X), None
    for method in ("predict_proba", "decision_function"):
        probabilities = method == "predict_proba"
        if not hasattr(model, method) or not (probabilities or _scores_classes(model, classes)):
            continue
        try:
            values = _array(getattr(model, method)(copy(X))).astype(float)
        except Exception as error:
            if needs != "labels" or isinstance(error, MemoryError):
                raise
            lacking = f"its {method} raised {type(error).__name__}: {error}"
            continue
        if values.shape in ((count,), (count, 1)) and len(getattr(model, "classes_", classes)) > 1:
            values = np.column_stack([1 - values if probabilities else -values, values])
        columns = classes.codes(classes.match(getattr(model, "classes_", classes.labels)))
        if values.shape != (count, len(columns)) or not np.isfinite(values).all():
            lacking = f"its {method} gives no finite number for each row and class"
            continue
        if probabilities and not _within_0_and_1(values):
            probabilities = False
            lacking = f"its {method} gives {values.min():g} to {values.max():g}, outside 0 to 1"
        scores = np.full((count, len(classes)), 0.0 if probabilities else values.min() - 1)
        scores[:, columns[columns >= 0]] = values[:, columns >= 0]
        return replace(_most_likely(scores, classes, probabilities), lacking=lacking)
    return Predictions(np.empty((1, 0)), lacking=lacking)


def _array(output: Any) -> Any:
    try:
        return np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
    except ValueError:  # rows of unequal length
        return np.empty(0)


def _within_0_and_1(values: Floats) -> bool:
    return bool(((values >= -_ROUNDING) & (values <= 1 + _ROUNDING)).all())


def _most_likely(scores: Floats, classes: Classes, probabilities: bool) -> Predictions:
    labels = np.array(classes.labels)[scores.argmax(axis=1)]
    return Predictions(labels[None], scores[None], probabilities)


def _scores_classes(model: Any, classes: Classes) -> bool:
    """Tell decision values for classes from those for pairs, of which three classes have three."""
    params = (
        model.get_params(deep=True) if len(classes) > 2 and hasattr(model, "get_params") else {}
    )
    return not any(k.endswith("decision_function_shape") and v == "ovo" for k, v in params.items())
