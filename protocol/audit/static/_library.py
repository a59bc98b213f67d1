"""Which call of a library does what. A library's own names count, and a variable's never do."""

from dataclasses import replace

from protocol.audit._catalogue import (
    CURVES,
    HARMLESS,
    OPTIMISERS,
    PLOTTING,
    greater_is_better,
    is_loss,
)
from protocol.audit.static._containers import follow_builtin, follow_container
from protocol.audit.static._indexing import subscript
from protocol.audit.static._models import (
    METHODS,
    VALIDATIONS,
    compared,
    descend,
    follow_method,
    is_network,
    make_object,
    predict,
    rescored,
    scored,
    train_booster,
    validate,
)
from protocol.audit.static._rankings import follow_ranking, optimise
from protocol.audit.static._record import Call, Record
from protocol.audit.static._splitting import (
    draw,
    folds_of,
    join,
    load,
    resample,
    split_dataset,
    split_in_two,
)
from protocol.audit.static._tables import contained, follow_data
from protocol.audit.static._values import (
    UNKNOWN,
    Fitting,
    Value,
    as_data,
    contents,
    sequence,
    summary,
    unknown,
)

_METRICS = (
    "_score", "_error", "_loss", "classification_report", "confusion_matrix", "matthews_corrcoef",
    "precision_recall_fscore_support", "from_predictions", *CURVES,
)  # fmt: skip
_TABLES = ("classification_report", "confusion_matrix", "from_predictions", "crosstab")
_JOINS = {"concat", "concatenate", "vstack", "hstack", "column_stack", "stack", "cat", "row_stack"}
_CONTAINERS = {
    "DataFrame", "Series", "Tensor", "FloatTensor", "LongTensor", "DoubleTensor", "Variable",
    "TensorDataset", "DMatrix", "Dataset", "Pool", "Categorical",
}  # fmt: skip
_RESETS = {
    "load_state_dict", "load_weights", "set_weights", "apply", "children", "modules",
    "named_children", "named_modules", "reset_parameters", "deepcopy",
}  # fmt: skip
_TESTS = {"chi2", "f_classif", "mutual_info_classif", "f_regression", "mutual_info_regression"}


def follow_call(record: Record, call: Call) -> Value:
    if call.name in _RESETS or ".init." in call.path:
        record.restart()
    if call.name in ("load_weights", "load_model") and (best := record.checkpoint):
        record.rank(best.place, "stopping", [best])
        return best.guess.model
    if call.library in PLOTTING:
        return Value("object", name="matplotlib.artist")
    handlers = (
        follow_ranking,
        _measure,
        _of_receiver if call.receiver else _of_library,
        follow_data,
    )
    result = next((found for handler in handlers if (found := handler(record, call))), None)
    return result or _of_unknown(record, call)


def _measure(record: Record, call: Call) -> Value | None:
    """Follow a metric, a loss or a comparison that is given predictions."""
    name = call.receiver.short_name if call.name == "__call__" and call.receiver else call.name
    if name in ("plot_confusion_matrix", "from_estimator", "plot_roc_curve") and len(call.args) > 2:
        guesses = predict(record, call.place, call.args[0], as_data(call.args[1])).guesses
        return scored(record, call.place, guesses, "table")
    if call.library == "sklearn" and name == "auc":
        return rescored(record, summary(call.inputs).scores, "curve")
    given = [each for each in call.inputs if each.constant is UNKNOWN and each.role != "object"]
    if len(given) < 2 or not (guesses := compared(record, given[0], given[1])):
        return None
    if is_loss(name) and call.library != "sklearn" and name != "log_loss":
        return scored(record, call.place, guesses, "loss", greater_is_better=False)
    if name.endswith(_TABLES) and call.option(None, "output_dict") is not True:
        return scored(record, call.place, guesses, "table")
    if name in CURVES:
        curve = scored(record, call.place, guesses, "curve", many=True)
        return sequence([curve, curve.like(), Value()])
    if name.endswith(_METRICS) or (call.receiver or call).library == "torchmetrics":
        direction = greater_is_better(name.removesuffix("_score"))
        return scored(record, call.place, guesses, "metric", greater_is_better=direction)
    if name in ("eq", "equal", "ne", "not_equal"):
        return scored(record, call.place, guesses, "by-hand")
    return None


def _of_receiver(record: Record, call: Call) -> Value | None:
    receiver, name = call.receiver, call.name
    assert receiver is not None
    is_table = (
        receiver.role in ("frame", "column", "groups") or name == "transform" and receiver.learned
    )
    if name in METHODS and not is_table and (name != "search" or "validation_data" in call.kwargs):
        return follow_method(record, call)
    if name in ("fit_resample", "fit_sample"):
        return resample(call)
    if name == "split" and receiver.role == "object" and call.inputs[1:]:
        return folds_of(call)
    if name == "backward":
        descend(record, call)
        return Value()
    if name in ("compile", "parameters"):
        receiver.detail = "network"
        return Value()
    if name in ("__call__", "forward") and call.args and (receiver.fits or is_network(receiver)):
        return predict(record, call.place, receiver, as_data(call.args[0]))
    if name in OPTIMISERS:
        return optimise(record, call)
    if name == "maximize" and receiver.library == "bayes_opt":
        objective = receiver.settings.get("f") or receiver.settings.get(0) or Value()
        return optimise(record, replace(call, args=[objective]))
    if receiver.role in ("list", "dict"):
        return follow_container(record, call)
    if receiver.role == "object" or receiver.fits:
        return _of_object(record, call, receiver)
    return None


def _of_object(record: Record, call: Call, receiver: Value) -> Value | None:
    if call.name in ("to", "cuda", "cpu", "eval", "train", "double", "float", "set_output"):
        return receiver
    if call.name == "set_params":
        receiver.settings |= call.kwargs.items()
        return receiver
    if call.name == "state_dict":
        return Value("object", fits=receiver.fits)
    if call.name in ("load_state_dict", "load_weights", "set_weights", "apply"):
        saved = receiver.fits or (call.args[0].fits if call.args else ())
        receiver.fits = saved[-1:] if call.name != "apply" else ()
    if call.name == "__call__" and receiver.name == "operator.itemgetter" and call.args:
        return subscript(record, call.args[0], receiver.settings[0], call.place)
    if call.name.startswith(("get_support", "get_feature_names")):
        return Value("names").teach(receiver.fits if receiver.short_name not in HARMLESS else ())
    return Value("candidate") if call.name.startswith("suggest") else None


def _of_library(record: Record, call: Call) -> Value | None:
    name = call.name
    if name == "train_test_split":
        return split_in_two(record, call)
    if name == "random_split":
        return split_dataset(call)
    if name in ("resample", "shuffle") and call.library == "sklearn":
        return draw(call)
    boosts = call.library in ("xgboost", "lightgbm")
    if name in VALIDATIONS or (name == "cv" and boosts):
        return validate(record, call)
    if name == "train" and boosts:
        return train_booster(record, call)
    if name in OPTIMISERS:
        return optimise(record, call)
    if name in ("DataLoader", "Subset"):
        return _batches(record, call)
    if name in _JOINS or call.path == "numpy.append":
        return join(record, call)
    if name in ("clone", "deepcopy", "copy") and call.args and call.args[0].role == "object":
        fits = call.args[0].fits if name != "clone" else ()
        return replace(call.args[0], fits=fits, fields=dict(call.args[0].fields))
    if name in _TESTS and call.args and (rows := as_data(call.args[0]).rows):
        return Value().teach([Fitting("statistic", name, call.place, rows, supervised=True)])
    if call.path in ("joblib.dump", "torch.save") and len(call.args) > 1:
        record.files[call.args[1].token] = call.args[0]
    if call.path in ("joblib.load", "torch.load") and call.args:
        return record.files.get(call.args[0].token)
    if name == "early_stopping" or call.path == "operator.itemgetter" and call.args:
        return Value("object", name=call.path, settings=call.settings)
    if name == "from_tensor_slices" and call.args:
        return as_data((call.args[0].items or call.args)[0]).like(role="batches")
    if name in _CONTAINERS:
        return contained(record, call)
    return load(record, call) or follow_builtin(record, call) or make_object(call)


def _batches(record: Record, call: Call) -> Value:
    """Follow PyTorch's `DataLoader` and `Subset`."""
    dataset = call.argument(0, "dataset") or Value()
    table = as_data(dataset)
    if call.name == "Subset":
        return subscript(
            record, table.like(role=""), call.argument(1, "indices") or Value(), call.place
        )
    sampled = call.argument(None, "sampler", "batch_sampler")
    assert table.rows is not None
    return table.like(role="batches", rows=table.rows.take() if sampled else table.rows)


def _of_unknown(record: Record, call: Call) -> Value:
    """An unknown function may return any of its rows, and may score any model on any of them."""
    given = [each for value in call.inputs for each in contents(value, 1)]
    tables = [each for each in given if each.rows and each.role != "object" and not each.fits]
    for model in [each for each in given if each.fits or is_network(each)][:1]:
        if len(tables) < 2:
            record.restart()
        labelled = len(tables) > 1 and bool(model.fits)
        trained = model.fits[-1].rows.history if model.fits else frozenset()
        for table in (
            each
            for each in tables
            if each.rows and (each.rows.source.loaded or each.rows.history & trained)
        ):
            (guess,) = predict(record, call.place, model, table, possible=False).guesses
            record.score(
                call.place, guess, "handed" if labelled and table is tables[-2] else "possible"
            )
    guesses = summary(given).guesses
    if guesses and len(tables) > 1:
        scored(record, call.place, guesses, "possible")
    first = next(
        (each for each in tables if each.role or each.rows and each.rows.parent or each.learned),
        None,
    )
    parts = {
        each.rows
        for each in tables
        if each.rows and first and first.rows and each.rows.source is first.rows.source
    }
    if first is None or first.rows is None or len(parts) > 1:
        return unknown()
    if first.role in ("row", "batch"):
        return first.like()
    return first.like(role="", rows=first.rows.take())
