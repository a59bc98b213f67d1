"""What a scikit-learn style estimator is made of, and whether it learns anything."""

from typing import Any

import numpy as np

from protocol.audit._catalogue import HARMLESS
from protocol.audit._events import Column
from protocol.audit.tracing.engine._lineage import Lineage
from protocol.audit.tracing.engine._values import is_a, is_frame, library


def is_estimator(value: Any) -> bool:
    kind = type(value)
    if library(value) in ("xgboost", "lightgbm") and kind.__name__ == "Booster":
        return True
    uses = ("predict", "transform", "fit_transform", "fit_resample", "fit_predict", "kneighbors")
    return hasattr(kind, "fit") and any(hasattr(kind, name) for name in uses)


def parts_of(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline or a union, and nothing for any other estimator."""
    if is_a(estimator, "sklearn.pipeline", "Pipeline"):
        steps = estimator.steps
    elif is_a(estimator, "sklearn.pipeline", "FeatureUnion"):
        steps = estimator.transformer_list
    elif is_a(estimator, "sklearn.compose", "ColumnTransformer"):
        steps = getattr(estimator, "transformers_", estimator.transformers)
    else:
        return []
    return [step[1] for step in steps if is_estimator(step[1])]


def learns(estimator: Any) -> bool:
    if parts := parts_of(estimator):
        return any(map(learns, parts))
    state = getattr(estimator, "__dict__", {})
    if library(estimator) != "sklearn":
        settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else ()
        return any(name not in settings and "feature" not in name for name in state)
    if type(estimator).__name__ in HARMLESS:
        return bool(state.get("min_frequency") or state.get("max_categories"))
    if type(estimator).__name__ == "SimpleImputer":
        return bool(estimator.strategy != "constant")
    if type(estimator).__name__ == "CountVectorizer":
        return estimator.vocabulary is None
    return True


def needs_labels(estimator: Any) -> bool:
    """Tell whether a transformer that was given labels can have used them."""
    if parts := parts_of(estimator):
        return any(map(needs_labels, parts))
    if library(estimator) != "sklearn" or hasattr(estimator, "estimator"):
        return learns(estimator)
    return bool(estimator.__sklearn_tags__().target_tags.required) or hasattr(estimator, "scores_")


def is_supervised(estimator: Any) -> bool:
    """Tell a model of labels from a clustering or an outlier detector."""
    if parts := parts_of(estimator):
        return is_supervised(parts[-1])
    if library(estimator) != "sklearn":
        return hasattr(estimator, "predict")
    return _task(estimator) in ("classifier", "regressor")


def _task(estimator: Any) -> str | None:
    known = is_a(estimator, "sklearn.base", "BaseEstimator")
    return estimator.__sklearn_tags__().estimator_type if known else None


def is_classifier(estimator: Any) -> bool:
    return _task(estimator) == "classifier"


def default_metric(estimator: Any) -> str:
    """Return the metric of an estimator's `score` method, or "score" if it is not known."""
    if is_search(estimator) and (scoring := getattr(estimator, "scoring", None)):
        return scoring if isinstance(scoring, str) else "score"
    return {"classifier": "accuracy", "regressor": "r2"}.get(_task(estimator) or "", "score")


def is_search(estimator: Any) -> bool:
    if is_a(estimator, "sklearn.pipeline", "Pipeline"):
        return False
    spaces = ("param_grid", "param_distributions", "search_spaces")
    state = getattr(estimator, "__dict__", {})
    return any(name in state for name in spaces) or type(estimator).__name__ == "SealedClassifier"


def is_baseline(estimator: Any) -> bool:
    parts = parts_of(estimator)
    return is_baseline(parts[-1]) if parts else type(estimator).__module__ == "sklearn.dummy"


def columns_used(estimator: Any, table: Any, lineage: Lineage) -> tuple[Column, ...]:
    """Return the columns that reach the model; none for sure if the user's own step comes first."""
    if is_search(estimator):
        return columns_used(estimator.estimator, table, lineage)
    if is_a(estimator, "sklearn.pipeline", "Pipeline") and (parts := parts_of(estimator)):
        return columns_used(parts[0], table, lineage)
    if is_a(estimator, "sklearn.compose", "ColumnTransformer"):
        return _selected(estimator, table, lineage)
    own = library(estimator) != "sklearn" and not hasattr(estimator, "predict")
    if own or type(estimator).__name__ in ("FunctionTransformer", "FeatureUnion"):
        return () if not hasattr(estimator, "fit_resample") else lineage.columns
    return lineage.columns


def _selected(transformer: Any, table: Any, lineage: Lineage) -> tuple[Column, ...]:
    everything = np.arange(len(lineage.columns))
    if len(everything) != np.shape(table)[1]:
        return ()
    used = np.full(len(everything), transformer.remainder != "drop")
    for _, step, chosen in transformer.transformers:
        chosen = chosen(table) if library(chosen) == "sklearn" else chosen
        if callable(chosen):
            return ()
        if isinstance(chosen, slice) and isinstance(chosen.start or chosen.stop, str):
            chosen = table.columns.slice_indexer(chosen.start, chosen.stop)
        elif not isinstance(chosen, slice):
            chosen = list(np.atleast_1d(chosen))
            if is_frame(table) and chosen and isinstance(chosen[0], str):
                chosen = table.columns.get_indexer(chosen)
        used[everything[chosen]] = step != "drop"
    return tuple(lineage.columns[each] for each in everything[used])
