"""Follow early stopping in XGBoost and LightGBM, and optimisers such as Optuna."""

from dataclasses import replace
from functools import wraps
from typing import Any

from protocol.audit._events import Choice, Column, models_in
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._lineage import Lineage, View, summary
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._scores import emit_score, score_result
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.libraries._estimators import follow_fit, predicted, state_of, train

OPTIMISERS = {
    "optimize", "minimize", "minimize_scalar", "differential_evolution", "brute", "fmin",
    "gp_minimize", "forest_minimize", "fminbound", "dual_annealing",
}  # fmt: skip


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
    _watch(tracer, call, model, [each[0] for each in watched], bool(stopped))


def _stopped(call: Call, model: Any) -> bool:
    callbacks = [*(call.kwargs.get("callbacks") or ()), *(getattr(model, "callbacks", None) or ())]
    return bool(
        call.kwargs.get("early_stopping_rounds")
        or any("EarlyStopping" in type(each).__name__ for each in callbacks)
        or (call.library == "lightgbm" and getattr(model, "best_iteration", 0))
        or (call.library == "lightgbm" and getattr(model, "best_iteration_", 0))
    )


def _watch(tracer: Tracer, call: Call, model: Any, watched: list[Any], stopped: bool) -> None:
    """Score each watched set. XGBoost stops on the last, LightGBM on any but the training set."""
    state = state_of(tracer, model)
    label = next((each.label for each in models_in(state.lessons)), None)
    scores = [
        emit_score(tracer, call.place, "score", guess, label, kind="search", candidates=2)
        for features in watched
        if (guess := predicted(tracer, call.place, model, features))
    ]
    if stopped:
        for score in scores if call.library == "lightgbm" else scores[-1:]:
            tracer.emit(Choice(tracer.tick(), call.place, "stopping", frozenset([score])))
    tracer.tag(model, replace(state, marks=frozenset(scores[-1:])))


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
