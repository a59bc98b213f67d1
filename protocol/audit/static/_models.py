"""Estimators and networks: what they learn from, and where they are scored."""

from dataclasses import replace
from typing import Any

from protocol.audit._catalogue import HARMLESS, PREDICTIONS
from protocol.audit._place import Place
from protocol.audit.static._record import Call, Record
from protocol.audit.static._values import (
    UNKNOWN,
    Fitting,
    Guess,
    Scoring,
    Value,
    as_data,
    constant,
    contents,
    summary,
    unknown,
)

_UNSURE = {"transform", "inverse_transform", "texts_to_sequences", "texts_to_matrix"}
_TRAININGS = {"fit", "partial_fit", "fit_generator", "train_on_batch", "search"}
_FITS = _TRAININGS | {"fit_transform", "fit_predict", "fit_on_texts", "adapt"}
_READ_LABELS = (
    "SelectKBest", "SelectPercentile", "SelectFromModel", "SelectFpr", "SelectFdr", "RFE", "RFECV",
    "SequentialFeatureSelector", "TargetEncoder", "WOEEncoder", "CatBoostEncoder", "BorutaPy",
    "LeaveOneOutEncoder", "LinearDiscriminantAnalysis", "NeighborhoodComponentsAnalysis",
)  # fmt: skip
_LEARNERS = (
    "Scaler", "Imputer", "PCA", "SVD", "Vectorizer", "Tokenizer", "Normalization", "UMAP",
    "TextVectorization", "KMeans", *_READ_LABELS,
)  # fmt: skip
_EMBEDDINGS = {"Word2Vec", "FastText", "Doc2Vec"}  # trained as they are made
_COMPOSITES = ("Pipeline", "ColumnTransformer", "FeatureUnion")
_MAKERS = {
    "make_pipeline": "Pipeline",
    "make_column_transformer": "ColumnTransformer",
    "make_union": "FeatureUnion",
}
VALIDATIONS = {
    "cross_val_score", "cross_validate", "cross_val_predict", "validation_curve", "learning_curve",
}  # fmt: skip
METHODS = _UNSURE | _FITS | PREDICTIONS | {"score", "evaluate", "evaluate_generator"}


def make_object(call: Call) -> Value | None:
    """Follow the call of a library's class."""
    if not (call.name[:1].isupper() or call.name in _MAKERS):
        return None
    path = f"{call.library}.{_MAKERS[call.name]}" if call.name in _MAKERS else call.path
    made = Value("object", name=path, settings=call.settings)
    if call.option(None, "prefit") is True and call.name == "SelectFromModel" and call.args:
        made.fits = tuple(replace(fit, kind="transform") for fit in call.args[0].fits)
    if call.name in _EMBEDDINGS and (texts := call.argument(0, "sentences", "documents")):
        rows = as_data(texts).rows
        made.fits = (Fitting("transform", call.name, call.place, rows),) if rows else ()
    return made


def steps_of(estimator: Value) -> list[Value]:
    """Return the estimators in a pipeline or a union, or else the estimator itself."""
    if not estimator.short_name.endswith(_COMPOSITES):
        return [estimator]
    parts = [each for given in estimator.settings.values() for each in contents(given)]
    objects = dict.fromkeys(part for part in parts if part.role == "object")
    return [step for part in objects for step in steps_of(part)]


def _learns(step: Value) -> bool:
    name, options = step.short_name, {k: v.constant for k, v in step.settings.items()}
    if name in HARMLESS or options.get("strategy") == "constant" or "vocabulary" in options:
        return False
    return step.name.startswith("sklearn.") or name.endswith(_LEARNERS)


def _is_search(estimator: Value) -> bool:
    return any(step.short_name.endswith("SearchCV") for step in steps_of(estimator))


def _has_no_choice(search: Value) -> bool:
    grid = search.settings.get(1) or search.settings.get("param_grid") or Value()
    return (
        grid.role == "dict"
        and grid.exact
        and all(each.exact and len(each.items) == 1 for each in grid.fields.values())
    )


def follow_method(record: Record, call: Call) -> Value:
    estimator = call.receiver
    assert estimator is not None
    given = call.argument(0, "X", "x", "raw_documents", "data", "generator")
    if given is None:
        return estimator if call.name == "fit" else unknown()
    table = as_data(
        given.items[0] if given.exact and given.items and given.items[0].rows else given
    )
    if call.name in _FITS:
        fitted = _fit(record, call, estimator, table)
        if estimator.library == "lazypredict" and (tested := call.argument(1, "X_test")):
            guesses = predict(record, call.place, estimator, as_data(tested)).guesses
            return scored(record, call.place, guesses, "metric", many=True)
        if call.name not in ("fit_transform", "fit_predict"):
            return fitted
    if call.name in ("score", "evaluate", "evaluate_generator"):
        outcome = predict(record, call.place, estimator, table)
        labels = call.argument(1, "y")
        guess = (labels and compared(record, outcome, labels)) or outcome.guesses
        greater = True if call.name == "score" else None
        return scored(record, call.place, guess, "metric", greater_is_better=greater)
    if call.name in PREDICTIONS and not estimator.fits and (layers := _input_of(estimator).fits):
        return table.like(role="").teach(layers)
    if call.name in PREDICTIONS and not any(fit.kind != "model" for fit in estimator.fits):
        return predict(record, call.place, estimator, table)
    role = "" if table.role == "frame" else table.role
    return table.like(role=role).teach(estimator.fits if call.name != "inverse_transform" else ())


def _input_of(network: Value) -> Value:
    """Return the first layer of a Keras `Model`."""
    given = network.settings.get("inputs") or network.settings.get(0)
    return given if given and given.short_name == "Input" else Value()


def _fit(record: Record, call: Call, estimator: Value, table: Value) -> Value:
    assert table.rows is not None
    labels = call.argument(1, "y")
    network = estimator.detail == "network" or "epochs" in call.kwargs
    steps = steps_of(estimator)
    learners = [step for step in steps if _learns(step)]
    transforms = call.name not in _TRAININGS or (
        bool(steps)
        and steps[-1].short_name.endswith((*_LEARNERS, *HARMLESS, "Transformer"))
        and not steps[-1].short_name.startswith("LinearDiscriminant")
    )
    before = estimator.fits[-8:] if network or call.name == "partial_fit" else ()
    learns_labels = labels or network or _is_search(estimator) or estimator.library == "catboost"
    if transforms or not learns_labels or labels is table:
        estimator.fits = before
        if network and labels is table:  # its encoder is another network with the same input
            trained = Fitting("transform", "An autoencoder", call.place, table.rows)
            _input_of(estimator).fits = (trained,)
        for step in learners if labels is not table else ():
            supervised = labels is not None and step.short_name.endswith(_READ_LABELS)
            step.fits = (Fitting("transform", step.short_name, call.place, table.rows, supervised),)
        if learners and labels is not table:
            estimator.fits = (*before, max(learners, key=lambda s: s.fits[0].supervised).fits[0])
        return estimator
    what = estimator.short_name or "A model"
    rows, held = table.rows, []
    if call.option(None, "validation_split"):
        rows, part = (table.rows.take(split="validation_split", side=side) for side in (0, 1))
        held = [table.like(rows=part)]
    fit = Fitting("model", what, call.place, rows, True, table.lessons, features=table)
    fit.folds = record.folds if estimator.detail == "network" else None
    estimator.fits = (*before, fit)
    if _is_search(estimator) and not _has_no_choice(estimator):
        score = record.score(call.place, _out_of_fold(estimator, table), "search", many=True)
        estimator.scores = frozenset([score])
        record.rank(call.place, "search", [score])
    _watch(record, call, estimator, [*held, *_watched_sets(call)])
    return estimator


def _watched_sets(call: Call) -> list[Value]:
    given = call.argument(None, "validation_data", "eval_set", "evals", "valid_sets")
    if given is None:
        return []
    listed = given.role == "list" and given.items
    several = listed and (given.items[0].role == "list" or "valid_sets" in call.kwargs)
    sets = given.items if several else [given]
    return [as_data(each.items[0] if each.exact and each.items else each) for each in sets]


def _watch(record: Record, call: Call, model: Value, tables: list[Value]) -> None:
    """Score the sets that training watches. It may stop on the last."""
    if not tables:
        return
    guess = next(iter(predict(record, call.place, model, tables[-1], possible=False).guesses))
    score = record.score(call.place, guess, "watched", many=True)
    model.scores = frozenset([score])
    options = {**model.settings, **call.kwargs}
    callbacks = contents(options.get("callbacks", Value()))
    watching = {each.short_name: each for each in callbacks if _watches_validation(each)}
    rounds = options.get("early_stopping_rounds", constant(None)).constant
    best = options.get("use_best_model", constant(model.library == "catboost")).constant is True
    best = best or call.name == "search"
    if best or rounds is not None or watching.keys() & {"EarlyStopping", "early_stopping"}:
        record.rank(call.place, "stopping", [score])
    saving = watching.get("ModelCheckpoint", Value()).settings.get("save_best_only", Value())
    record.checkpoint = score if saving.constant is True else None


def _watches_validation(callback: Value) -> bool:
    monitor = callback.settings.get("monitor", constant("val")).constant
    return isinstance(monitor, str) and monitor.startswith("val")


def train_booster(record: Record, call: Call) -> Value:
    """Follow `train` of XGBoost and LightGBM."""
    table = as_data(call.argument(1, "dtrain", "train_set") or Value())
    assert table.rows is not None
    fit = Fitting("model", call.library, call.place, table.rows, True, table.lessons)
    model = Value("object", name=call.library, fits=(fit,))
    if watched := call.argument(3):
        call.kwargs["evals" if call.library == "xgboost" else "valid_sets"] = watched
    _watch(record, call, model, _watched_sets(call))
    return model


def predict(
    record: Record, place: Place, model: Value, table: Value, *, possible: bool = True
) -> Value:
    """Return predictions. Those for a part of a table may be scored out of sight."""
    assert table.rows is not None
    fits = tuple(fit for fit in model.fits if fit.kind == "model")
    learned = table.lessons.union(*(fit.inputs for fit in fits))
    guess = Guess(model, fits, table.rows, learned, table)
    record.predicted += [] if _is_a_glimpse(table) else [table.rows]
    related = not fits or not table.rows.history.isdisjoint(fits[-1].rows.history)
    if possible and related and table.rows.parent and not _is_a_glimpse(table):
        record.score(place, guess, "possible")
    role = table.role if table.role in ("row", "batch") else ""
    return Value(role, table.rows, guesses=frozenset([guess]))


def _is_a_glimpse(table: Value) -> bool:
    """Tell one row or `X[:5]`, which shows a few predictions."""
    head = table.rows and table.rows.side == 0 and table.rows.split in [(n,) for n in range(21)]
    return table.role == "row" or bool(head)


def compared(record: Record, first: Value, second: Value) -> frozenset[Guess]:
    """Return the predictions, if one of the two holds some and the other may be their labels.

    Whatever is held against the labels of a split's second part comes from a model of its first.
    """
    sides = [summary([side]).guesses for side in (first, second)]
    if any(
        side.constant is not UNKNOWN or side.role in ("candidate", "names")
        for side in (first, second)
    ):
        return frozenset()
    if sides[0] and sides[1]:
        return frozenset()
    guesses = sides[0] | sides[1]
    parts = [
        record.test_parts[each.rows] for each in (first, second) if each.rows in record.test_parts
    ]
    columns = first.owner and second.owner and first.rows is second.rows
    if parts and not columns and not any(each.fits or is_network(each.model) for each in guesses):
        return frozenset(
            [replace(parts[0], learned=parts[0].learned.union(*(g.learned for g in guesses)))]
        )
    labels = second if sides[0] else first
    return guesses if labels.rows or labels.role == "list" else frozenset()


def subtracted(record: Record, place: Place, first: Value, second: Value) -> None:
    """Follow `guesses - labels` for a split's second part, which scores a model made by hand."""
    if all(side.rows and side.role != "row" and not side.guesses for side in (first, second)):
        scored(record, place, compared(record, first, second), "table")


def scored(
    record: Record, place: Place, guesses: frozenset[Guess], kind: str, **details: Any
) -> Value:
    ordered = sorted(guesses, key=lambda guess: [fit.place.line for fit in guess.fits])[-20:]
    return Value(scores=frozenset(record.score(place, each, kind, **details) for each in ordered))


def rescored(record: Record, scores: frozenset[Scoring], kind: str) -> Value | None:
    """Return the number that is computed from a "table" or a "curve", as a score at its place."""
    made = [
        replace(each, order=next(record.clock), kind="metric", many=False)
        for each in sorted(scores, key=lambda each: each.order)
        if each.kind == kind
    ]
    record.scores += made
    return Value(scores=frozenset(made)) if made else None


def _out_of_fold(estimator: Value, table: Value) -> Guess:
    assert table.rows is not None
    return Guess(estimator, (), table.rows, table.lessons)


def validate(record: Record, call: Call) -> Value:
    """Follow cross-validation, in which every row is scored by a model that did not see it."""
    estimator = call.argument(0, "estimator") or Value()
    table = as_data(call.argument(1, "X", "dtrain", "train_set") or Value())
    guess = _out_of_fold(estimator, table)
    kind = "nested" if _is_search(estimator) else "folds"
    score = record.score(call.place, guess, kind, many=call.name == "validation_curve")
    if call.name == "cross_val_predict":
        return Value(rows=guess.rows, guesses=frozenset([guess]))
    return Value(scores=frozenset([score]))


def is_network(value: Value) -> bool:
    names = [value.name, *(base.name for base in value.classes)]
    layers = ("Module", "Sequential", "Linear", "DataParallel", "LightningModule")
    return value.detail == "network" or any(name.endswith(layers) for name in names)


def descend(record: Record, call: Call) -> None:
    """Follow `backward`: each network behind the loss has learned from its rows."""
    assert call.receiver is not None
    for guess in call.receiver.guesses | {score.guess for score in call.receiver.scores}:
        guess.training = True
        model = guess.model
        if not any(fit.rows is guess.rows for fit in model.fits):
            what = model.short_name or "A network"
            fit = Fitting("model", what, call.place, guess.rows, True, guess.learned)
            fit.folds = record.folds
            model.fits = (*model.fits[-8:], fit)
