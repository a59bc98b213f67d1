"""Follow early stopping in boosters and Keras, and optimisers such as Optuna."""

from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from protocol.audit._events import Choice, Column, Printout, Score, models_in
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._lineage import Lineage, View, summary
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._scores import emit_score, mark, score_result
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import is_a
from protocol.audit.tracing.libraries._estimators import (
    features_and_labels,
    follow_fit,
    predicted,
    state_of,
    train,
)


class Checkpoint(list[tuple[Score, Lineage]]):
    """The score by which Keras last saved its best weights, and the state of that model."""


def follow_bundle(tracer: Tracer, call: Call) -> None:
    features = call.argument(0, "data")
    if lineage := data_of(tracer, features, call.place, surely=True):
        view = View("bundle", (features, call.argument(1, "label")))
        tracer.tag(call.result, replace(lineage, view=view))


def _unbundled(tracer: Tracer, data: Any) -> tuple[Any, Any]:
    """Return the features and labels inside a booster's own data object."""
    return (tracer.known(data) or Lineage()).base_of("bundle") or (None, None)


def follow_boosted_fit(tracer: Tracer, call: Call) -> None:
    follow_fit(tracer, call)
    model = call.receiver
    watched = call.kwargs.get("eval_set") or call.kwargs.get("validation_data") or []
    watched = [watched] if isinstance(watched, tuple) else list(watched)
    if (given := call.kwargs.get("eval_X")) is not None:
        watched += [(each, None) for each in (given if isinstance(given, tuple) else [given])]
    stopped = _stopped(call, model) or getattr(model, "early_stopping_rounds", None)
    sets = [each[0] for each in watched if isinstance(each, tuple | list)]
    if is_a(model, "keras", "Model"):
        _watch_network(tracer, call, watched, bool(stopped))
    else:
        _watch(tracer, call, model, sets, bool(stopped))


def _watch_network(tracer: Tracer, call: Call, watched: list[Any], stopped: bool) -> None:
    """Keras prints the scores of its validation rows, and returns them in a history."""
    model, features = call.receiver, features_and_labels(call)[0]
    sets = [each[0] if isinstance(each, tuple) else each for each in watched[:1]]
    share, state = call.kwargs.get("validation_split"), state_of(tracer, model)
    table = data_of(tracer, features, call.place)
    if share and not sets and table and table.rows:  # the last rows are held out
        rows, cut = table.rows, int(len(table.rows) * (1 - share))
        parts = [
            moved(rows, ids, call.place, "validation_split") for ids in np.split(rows.ids, [cut])
        ]
        own = {each for each in models_in(state.lessons) if each.rows is rows}
        tracer.tag(
            model, summary([], state.lessons - own | {replace(each, rows=parts[0]) for each in own})
        )
        tracer.tag(held := np.empty(len(parts[1])), replace(table, rows=parts[1]))
        sets = [held]
    scores = _watch(tracer, call, model, sets, stopped, printed=True)
    callbacks = filter(_watches_validation, call.kwargs.get("callbacks") or ())
    saves = any(getattr(each, "save_best_only", False) for each in callbacks)
    tracer.memory(Checkpoint)[:] = [(score, state_of(tracer, model)) for score in scores if saves]
    history = getattr(call.result, "history", {})
    for score in scores:
        mark(tracer, [values for name, values in history.items() if name.startswith("val_")], score)


def follow_restoring(tracer: Tracer, call: Call) -> None:
    """Going back to the best checkpoint chooses a round on the rows that were watched."""
    model = call.result if call.receiver is None else call.receiver
    for score, state in tracer.memory(Checkpoint):
        tracer.emit(Choice(tracer.tick(), score.place, "stopping", frozenset([score])))
        tracer.tag(model, state)


def _stopped(call: Call, model: Any) -> bool:
    callbacks = [*(call.kwargs.get("callbacks") or ()), *(getattr(model, "callbacks", None) or ())]
    return bool(
        call.kwargs.get("early_stopping_rounds")
        or (call.library == "catboost" and model.get_all_params().get("use_best_model"))
        or any(
            "EarlyStopping" in type(each).__name__ and _watches_validation(each)
            for each in callbacks
        )
        or (call.library == "lightgbm" and getattr(model, "best_iteration", 0))
        or (call.library == "lightgbm" and getattr(model, "best_iteration_", 0))
    )


def _watches_validation(callback: Any) -> bool:
    return str(getattr(callback, "monitor", "val")).startswith("val")


def _watch(
    tracer: Tracer,
    call: Call,
    model: Any,
    watched: list[Any],
    stopped: bool,
    *,
    printed: bool = False,
) -> list[Score]:
    """Score each watched set. XGBoost stops on the last, LightGBM on any but the training set."""
    state = state_of(tracer, model)
    label = next((each.label for each in models_in(state.lessons)), None)
    scores = [
        emit_score(tracer, call.place, "score", guess, label, kind="search", candidates=2)
        for features in watched
        if (guess := predicted(tracer, call.place, model, features))
    ]
    if printed:
        tracer.emit(Printout(tracer.tick(), frozenset(scores)))
    if stopped:
        for score in scores if call.library == "lightgbm" else scores[-1:]:
            tracer.emit(Choice(tracer.tick(), call.place, "stopping", frozenset([score])))
    tracer.tag(model, replace(state, marks=frozenset(scores[-1:])))
    return scores


def follow_boosting(tracer: Tracer, call: Call) -> None:
    """Follow `train` and `cv` of XGBoost and LightGBM."""
    features, labels = _unbundled(tracer, call.argument(1, "dtrain", "train_set"))
    model = call.result if call.name == "train" else None
    if not (trained := train(tracer, call.place, model, features, labels, call.library)):
        return
    lesson, lessons = trained
    if call.name == "cv":
        guess = Lineage(lesson.rows, (Column(lessons=lessons | {lesson.out_of_bag}),))
        score_result(tracer, call, "score", guess, lesson.label, kind="folds")
        return
    tracer.tag(model, summary([], lessons | {lesson}))
    watched = call.argument(3, "evals", "valid_sets") or []
    watched = watched if isinstance(watched, list | tuple) else [watched]
    sets = [_unbundled(tracer, each[0] if isinstance(each, tuple) else each)[0] for each in watched]
    _watch(tracer, call, model, sets, _stopped(call, model))


def prepare_optimiser(tracer: Tracer, call: Call) -> None:
    """Watch what the objective returns."""
    names = [name for name in ("func", "fun", "fn") if name in call.kwargs]
    objective = call.argument(0, *names)
    call.state = returned = []
    if not callable(objective):
        return

    @wraps(objective)
    def watched(*args: Any, **kwargs: Any) -> Any:
        value = objective(*args, **kwargs)
        if lineage := lineage_of(tracer, value):
            returned.append(lineage)
        return value

    if call.args:
        call.args = (watched, *call.args[1:])
    else:
        call.kwargs = {**call.kwargs, names[0]: watched}


def follow_optimiser(tracer: Tracer, call: Call) -> None:
    outcome = summary(call.state)
    if len(outcome.scores) > 1:
        tracer.emit(Choice(tracer.tick(), call.place, "optimizer", outcome.scores))
    if call.receiver is None:
        tracer.tag(call.result, summary([], outcome.lessons))
    else:
        tracer.tag(call.receiver, Lineage(marks=outcome.marks))
