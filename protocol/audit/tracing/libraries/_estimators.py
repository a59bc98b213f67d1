"""Follow estimators: what they learn from, and what their predictions carry."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Lesson, Rows, Training, TrainingSample
from protocol.audit._place import Place
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import blended, part_of
from protocol.audit.tracing.engine._compute import follow_function
from protocol.audit.tracing.engine._lineage import (
    Lineage,
    View,
    absorbed,
    filled,
    named_columns,
    summary,
    union,
)
from protocol.audit.tracing.engine._lookup import data_of
from protocol.audit.tracing.engine._rows import pair
from protocol.audit.tracing.engine._scores import mark, measured, on_rows_of, score_result
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import (
    codes_of,
    gaps_in,
    is_a,
    is_frame,
    is_polars,
    length_of,
    library,
    shape_of,
)
from protocol.audit.tracing.libraries._anatomy import (
    columns_used,
    default_metric,
    is_baseline,
    is_estimator,
    is_supervised,
    learns,
    needs_labels,
    parts_of,
)

FITS = {"fit", "partial_fit", "fit_transform", "fit_predict"}
TRANSFORMS = {"transform", "inverse_transform", "apply", "kneighbors"}
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _SAMPLES_FOR_EACH_LINE = 10_000, 40, 2
_SETTINGS = {"classes_", "n_features_in_", "feature_names_in_", "best_params_", "n_iter_", "cv"}


class SampleCounts(Counter[Place]):
    """How many fits at each line have left a sample."""


def features_and_labels(call: Call, first: int = 0) -> tuple[Any, Any]:
    return call.argument(first, "X", "raw_documents", "x", "data"), call.argument(first + 1, "y")


def state_of(tracer: Tracer, estimator: Any) -> Lineage:
    """Return what an estimator has learned, also if only its steps were fitted."""
    own = tracer.known(estimator)
    return own or summary(state_of(tracer, part) for part in parts_of(estimator))


def train(
    tracer: Tracer, place: Place, estimator: Any, features: Any, labels: Any, what: str = ""
) -> tuple[Lesson, frozenset[Lesson]] | None:
    """Report that a model was trained; return its lesson, and those in its features."""
    table = data_of(tracer, features, place, surely=True)
    target = data_of(tracer, labels, place, surely=True)
    if table is None or table.rows is None:
        tracer.untraced(place, "A model was trained on data whose rows could not be followed.")
        return None
    if table.lost:
        tracer.untraced(table.lost, "Rows that were trained on could not be followed from here.")
    label = blended(tracer, target.columns, place) if target else Column()
    paired = bool(target and target.rows and pair(tracer, table.rows, target.rows))
    reads = frozenset([label.origin] if label.origin else [])
    tracer.labels |= reads
    rows = table.rows
    if type(estimator).__module__.startswith("sklearn.semi_supervised"):  # -1 hides a label
        rows = moved(rows, rows.ids[np.asarray(labels) != -1], place, "labelled")
    lesson = tracer.lesson("model", what or type(estimator).__name__, place, rows, reads)
    used = columns_used(estimator, features, table)
    sample = _sample(tracer, place, table.rows, features, labels)
    fit = Training(
        lesson.order, place, table.rows, used, label, paired, sample, is_baseline(estimator)
    )
    tracer.emit(fit)
    return lesson, absorbed(union(column.lessons for column in used or table.columns))


def _sample(
    tracer: Tracer, place: Place, rows: Rows, features: Any, labels: Any
) -> TrainingSample | None:
    taken = tracer.memory(SampleCounts)
    taken[place] += 1
    if taken[place] > _SAMPLES_FOR_EACH_LINE or np.size(labels) != len(rows):
        return None
    at = np.sort(np.argsort(rows.ids)[:_SAMPLE_ROWS])  # neighbours in the source, who may be kin
    features = features.to_numpy() if is_polars(features) else features
    if is_frame(features):
        numbers = features.iloc[at].select_dtypes(["number", "bool"]).iloc[:, :_SAMPLE_COLUMNS]
        numbers = numbers.to_numpy(dtype=float, na_value=np.nan)
    elif isinstance(features, np.ndarray) and features.dtype.kind in "biuf":
        numbers = features[at].reshape(len(at), -1)
        numbers = numbers[:, :: max(1, numbers.shape[1] // _SAMPLE_COLUMNS)].astype(float)
    else:
        numbers = np.empty((len(at), 0))
    values = np.asarray(labels).ravel()[at]
    values = values if values.dtype.kind == "f" else codes_of(values)
    return TrainingSample(rows.ids[at], np.asarray(numbers), values.astype(float))


def follow_fit(tracer: Tracer, call: Call) -> None:
    estimator = call.receiver
    features, labels = features_and_labels(call)
    continues = call.name == "partial_fit" or getattr(estimator, "warm_start", False) is True
    continues = continues or is_a(estimator, "keras", "Model")
    inner = getattr(estimator, "__dict__", {}).get("estimator")
    frozen = type(inner).__name__ == "FrozenEstimator" or getattr(estimator, "prefit", False)
    kept = [state_of(tracer, estimator)] if continues else []
    kept += [state_of(tracer, inner)] if frozen else []
    lessons: frozenset[Lesson] = frozenset()
    if is_a(estimator, "keras", "Model") and not length_of(features):
        tracer.untraced(call.place, "A model was trained on data whose rows could not be followed.")
    elif labels is not None and is_supervised(estimator):
        if trained := train(tracer, call.place, estimator, features, labels):
            lessons = trained[1] | {trained[0]}
    elif (table := data_of(tracer, features, call.place, surely=True)) and table.rows:
        target = data_of(tracer, labels, call.place) if needs_labels(estimator) else None
        if target and target.rows:
            pair(tracer, table.rows, target.rows)
        if learns(estimator):
            reads = target.origins if target else frozenset()
            what = type(_learner(estimator)).__name__
            lessons = frozenset([tracer.lesson("transform", what, call.place, table.rows, reads)])
    remember(tracer, estimator, summary(kept, lessons))
    if call.name in ("fit_transform", "fit_predict"):
        follow_transform(tracer, call)


def _learner(estimator: Any) -> Any:
    parts = [part for part in parts_of(estimator) if learns(part)]
    return _learner(max(parts, key=needs_labels)) if parts else estimator


def remember(tracer: Tracer, estimator: Any, state: Lineage) -> None:
    """Give an estimator its state. A pipeline fits its steps in place, so they share it."""
    tracer.tag(estimator, state)
    for part in parts_of(estimator):
        own = summary([], state.lessons if is_supervised(part) else absorbed(state.lessons))
        remember(tracer, part, own if learns(part) or is_supervised(part) else Lineage())


def predicted(tracer: Tracer, place: Place, estimator: Any, features: Any) -> Lineage | None:
    table = data_of(tracer, features, place, surely=True) if length_of(features) else None
    table = table or tracer.known(features)
    if table is None or table.rows is None:
        return None
    used = columns_used(estimator, features, table) or table.columns
    lessons = absorbed(union(column.lessons for column in used))
    column = Column(tracer.origin(place), lessons=lessons | state_of(tracer, estimator).lessons)
    return Lineage(table.rows, (column,), lost=table.lost)


def follow_prediction(tracer: Tracer, call: Call) -> None:
    lineage = predicted(tracer, call.place, call.receiver, features_and_labels(call)[0])
    if lineage and call.name.startswith("staged"):
        lineage = replace(lineage, view=View("stages", lineage))
    tracer.tag(call.result, lineage)


def follow_transform(tracer: Tracer, call: Call) -> None:
    estimator, result = call.receiver, call.result
    given = call.argument(0, "X", "raw_documents", "y")
    table = data_of(tracer, given, call.place, surely=True)
    if table is None or table.rows is None:
        return
    state = state_of(tracer, estimator).lessons
    lessons = state if call.name == "inverse_transform" else absorbed(state)
    for each in result if isinstance(result, tuple) else [result]:
        if length_of(each) == len(table.rows):
            columns = _transformed(tracer, call, table, given, each)
            transformed = replace(table, columns=columns, axis=0)
            imputes = (
                type(estimator).__name__.endswith("Imputer") and library(estimator) == "sklearn"
            )
            marker = getattr(estimator, "missing_values", None)
            if imputes and marker != marker:
                gaps = gaps_in(given)
                tracer.filling(lessons, found=bool(gaps.any()))
                tracer.tag(each, filled(transformed, gaps, lessons))
            else:
                tracer.tag(each, transformed.taught(lessons))


def _transformed(
    tracer: Tracer, call: Call, table: Lineage, given: Any, result: Any
) -> tuple[Column, ...]:
    width = (*shape_of(result), 1)[1]
    used = columns_used(call.receiver, given, table)
    if not used:
        return (part_of(tracer, table, call.place),)
    if is_frame(given) and is_frame(result) and set(result.columns) <= set(given.columns):
        return named_columns(table, result.columns)
    if hasattr(call.receiver, "get_support") and call.name != "inverse_transform":
        support = call.receiver.get_support(indices=True)
        if len(used) == len(call.receiver.get_support()):
            return tuple(used[each] for each in support)
    if len(used) == width and used is table.columns and not parts_of(call.receiver):
        return used
    return (blended(tracer, used, call.place),)


def score_estimator(
    tracer: Tracer, call: Call, estimator: Any, metric: str, first: int = 0
) -> None:
    features, labels = features_and_labels(call, first)
    guess = predicted(tracer, call.place, estimator, features)
    target = data_of(tracer, labels, call.place, surely=True)
    if not (guess and guess.rows and target and target.rows):
        return
    guess = on_rows_of(tracer, guess, target)
    details = measured(tracer, metric, call.result, labels)
    score_result(tracer, call, metric, guess, target.columns[0].origin, **details)


def follow_score(tracer: Tracer, call: Call) -> None:
    score_estimator(tracer, call, call.receiver, default_metric(call.receiver))


def follow_scorer(tracer: Tracer, call: Call) -> None:
    """Follow a function of an estimator, features and labels, such as a scorer or a display."""
    score_estimator(tracer, call, call.argument(0, "estimator"), "score", first=1)


def follow_importance(tracer: Tracer, call: Call) -> None:
    """Permutation importances have learned from the rows and labels that they were taken on."""
    table, target = (data_of(tracer, each, call.place) for each in features_and_labels(call, 1))
    if table and table.rows and target:
        lesson = tracer.lesson("statistic", call.name, call.place, table.rows, target.ancestry)
        state = absorbed(state_of(tracer, call.argument(0, "estimator")).lessons)
        tracer.tag(call.result, summary([], state | {lesson}))


def follow_estimator_attribute(tracer: Tracer, call: Call, state: Lineage) -> None:
    name, result = call.args[1], call.result
    if name in ("best_score_", "cv_results_", "evals_result_", "best_score"):
        for score in state.scores:
            held = result.items() if name == "cv_results_" else [("test", result)]
            mark(tracer, [value for key, value in held if "test" in key], score)
    elif name.startswith("oob_") or name == "labels_":
        _follow_own_rows(tracer, call, state)
    elif is_estimator(result) and name.endswith("_"):
        remember(tracer, result, summary([], state.lessons))
    elif name.endswith("_") and name not in _SETTINGS and not tracer.known(result):
        tracer.tag(result, summary([], absorbed(state.lessons)))


def _follow_own_rows(tracer: Tracer, call: Call, state: Lineage) -> None:
    """Cluster labels belong to the training rows; out-of-bag results are held out from them."""
    lesson = max(state.lessons, key=lambda each: each.order, default=None)
    if lesson is None:
        return
    lessons = state.lessons
    if lesson.kind == "model":
        lessons = lessons - {lesson} | {lesson.out_of_bag}
    guess = Lineage(lesson.rows, (Column(tracer.origin(call.place), lessons=lessons),))
    if call.args[1] == "oob_score_":
        details = measured(tracer, "score", call.result, None)
        score_result(tracer, call, "score", guess, lesson.label, **details)
    else:
        tracer.tag(call.result, guess)


def follow_estimator_method(tracer: Tracer, call: Call) -> None:
    """Any other result of a fitted estimator, such as a selector's mask, has its lessons."""
    state = state_of(tracer, call.receiver)
    if is_estimator(call.result):
        if call.result is not call.receiver and not tracer.known(call.result):
            tracer.tag(call.result, state)
    elif call.name == "evals_result":
        for score in state.scores:
            mark(tracer, call.result, score)
    elif state.lessons and call.name != "get_params":
        tracer.tag(call.result, summary([], absorbed(state.lessons)))


def follow_statsmodels(tracer: Tracer, call: Call) -> None:
    """A model gets its data when it is made, and its results wrap the object that predicts."""
    follow_function(tracer, call)
    if call.name.startswith("fit") and hasattr(call.result, "predict"):
        tracer.tag(getattr(call.result.predict, "__self__", None), tracer.known(call.result))
