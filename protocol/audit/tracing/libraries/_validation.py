"""Follow cross-validation and searches from outside, so that their workers need no tracing."""

import copy
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Choice, Column, Lesson, Rows, Score, Step
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._keys import declare_groups
from protocol.audit.tracing.engine._lineage import Lineage, summary
from protocol.audit.tracing.engine._lookup import data_of
from protocol.audit.tracing.engine._scores import emit_score, mark, measured
from protocol.audit.tracing.engine._tracer import Tracer, extended
from protocol.audit.tracing.engine._values import is_a, length_of, library
from protocol.audit.tracing.libraries._anatomy import (
    default_metric,
    is_classifier,
    is_search,
    parts_of,
)
from protocol.audit.tracing.libraries._estimators import features_and_labels, remember, train
from protocol.audit.tracing.libraries._splits import note_splitter

VALIDATIONS = {
    "cross_val_score", "cross_validate", "cross_val_predict", "learning_curve", "validation_curve",
    "permutation_test_score",
}  # fmt: skip
_MOST_FOLDS = 12
_MOST_IDS = 2_000_000


class Folds:
    """The first folds as positions, and every position that any fold tests."""

    def __init__(self, count: int, *, ordered: bool) -> None:
        self.first: list[tuple[Any, Any]] = []
        self.tested = np.zeros(count, dtype=bool)
        self.ordered = ordered

    def watching(self, folds: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        for fold in folds:
            with suppress(ValueError, TypeError, IndexError):  # the library will say so
                trained, held = fold
                self.tested[held] = True
                if len(self.first) < min(_MOST_FOLDS, max(2, _MOST_IDS // len(self.tested))):
                    self.first.append((trained, held))
            yield fold


def prepare_validation(tracer: Tracer, call: Call) -> None:
    searching = call.receiver is not None
    estimator = call.receiver if searching else call.argument(0, "estimator")
    features, labels = features_and_labels(call, 0 if searching else 1)
    cv = getattr(estimator, "cv", None) if searching else call.kwargs.get("cv")
    ordered = is_a(cv, "sklearn.model_selection", "TimeSeriesSplit")
    folds = Folds(length_of(features), ordered=ordered)
    call.state = estimator, folds
    note_splitter(tracer, call.place, cv)
    if isinstance(cv, Iterator) and searching:
        estimator.cv = folds.watching(cv)
    elif isinstance(cv, Iterator):
        call.kwargs = {**call.kwargs, "cv": folds.watching(cv)}
    # Running the user's own splitter once more could change the program.
    elif not hasattr(cv, "split") or library(cv) in ("sklearn", "protocol"):
        _rehearse(folds, estimator, cv, (features, labels, _groups(call)))


def _groups(call: Call) -> Any:
    return call.kwargs.get("groups", (call.kwargs.get("params") or {}).get("groups"))


def _rehearse(folds: Folds, estimator: Any, cv: Any, data: tuple[Any, Any, Any]) -> None:
    """Split as the library is about to, leaving every random stream as it is."""
    classifier = is_classifier(estimator)
    stream = np.random.get_state()
    try:
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, TypeError):
            own = copy.deepcopy(cv) if hasattr(cv, "split") else cv
            check_cv = sys.modules["sklearn.model_selection"].check_cv
            splitter = check_cv(own, data[1], classifier=classifier)
            for _ in folds.watching(splitter.split(*data)):
                pass
    finally:
        np.random.set_state(stream)


def _out_of_fold(
    tracer: Tracer, call: Call, first: int
) -> tuple[Lineage, Lesson, frozenset[Lesson]] | None:
    """Return predictions made by one model for each fold, and the lessons of a fit on all rows."""
    estimator, folds = call.state
    features, labels = features_and_labels(call, first)
    if labels is None or not (trained := train(tracer, call.place, estimator, features, labels)):
        return None
    model, lessons = trained
    rows = model.rows
    declare_groups(tracer, call.place, _groups(call), rows)
    if not folds.first:
        tracer.untraced(call.place, "The folds of this splitter were not checked.")
        folds.tested[:] = True

    def part(at: Any) -> Rows:
        ids = rows.ids[at]
        step = Step(call.place, call.name, len(ids), ordered=folds.ordered)
        return Rows(ids, extended(rows.path, step))

    models = {replace(model, rows=part(fit), scope=part(held)) for fit, held in folds.first}
    models = models or {model.out_of_bag}
    column = Column(tracer.origin(call.place), lessons=lessons | models)
    table = data_of(tracer, features, call.place)
    guess = Lineage(part(folds.tested), (column,), lost=table.lost if table else None)
    return guess, model, lessons


def _emit(
    tracer: Tracer, call: Call, guess: Lineage, model: Lesson, value: Any, **details: Any
) -> Score:
    estimator = call.state[0]
    scoring = call.kwargs.get("scoring")
    metric = (
        scoring if isinstance(scoring, str) else "score" if scoring else default_metric(estimator)
    )
    labels = features_and_labels(call, 0 if call.receiver is not None else 1)[1]
    details |= measured(tracer, metric, value, labels)
    return emit_score(tracer, call.place, metric, guess, model.label, **details)


def follow_validation(tracer: Tracer, call: Call) -> None:
    if not (found := _out_of_fold(tracer, call, first=1)):
        return
    guess, model, lessons = found
    result, estimator = call.result, call.state[0]
    if call.name == "cross_val_predict":
        tracer.tag(result, guess)
        return
    if call.name == "cross_validate":
        held = [value for key, value in result.items() if key.startswith("test_")]
        folds = call.state[1].first
        for fitted, (at, _) in zip(result.get("estimator", ()), folds, strict=False):
            own = replace(model, rows=replace(model.rows, ids=model.rows.ids[at]))
            remember(tracer, fitted, summary([], lessons | {own}))
    else:
        place = {"learning_curve": 2, "validation_curve": 1, "permutation_test_score": 0}
        held = [result[place[call.name]] if call.name in place else result]
    nested = is_search(estimator) or any(map(is_search, parts_of(estimator)))
    candidates = len(held[0]) if call.name == "validation_curve" else 1
    kind = "nested" if nested else "folds"
    mean = float(np.mean(held[0]))
    mark(tracer, held, _emit(tracer, call, guess, model, mean, kind=kind, candidates=candidates))


def follow_search(tracer: Tracer, call: Call) -> None:
    if not (found := _out_of_fold(tracer, call, first=0)):
        return
    guess, model, lessons = found
    search = call.receiver
    count = len(getattr(search, "cv_results_", {}).get("params", ()))
    best = getattr(search, "best_score_", None)
    score = _emit(tracer, call, guess, model, best, kind="search", candidates=count)
    if count > 1:
        tracer.emit(Choice(tracer.tick(), call.place, "search", frozenset([score])))
    tracer.tag(search, replace(summary([], lessons | {model}), marks=frozenset([score])))
