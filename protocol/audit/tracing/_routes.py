"""Which handler follows which call. A library is known by its module, never by a variable name."""

import copy
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from protocol.audit._catalogue import OPTIMISERS, PLOTTING, PREDICTIONS, UNDERSTOOD, is_loss
from protocol.audit.tracing.engine import _compute, _marks, _scores
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._marks import follow_judgement
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import is_a, is_frame, is_pandas, is_polars, library
from protocol.audit.tracing.libraries import (
    _estimators,
    _files,
    _groupby,
    _joblib,
    _numpy,
    _own_estimators,
    _pandas,
    _polars,
    _resampling,
    _seal,
    _significance,
    _splits,
    _torch,
    _tuning,
    _validation,
)
from protocol.audit.tracing.libraries._anatomy import is_estimator, is_search
from protocol.audit.tracing.python import _lists
from protocol.audit.tracing.python._operators import follow_attribute, follow_operator
from protocol.audit.tracing.python._subscripts import follow_subscript

Handler = Callable[[Tracer, Call], None]


@dataclass(frozen=True)
class Route:
    """A handler for after a call, and one for before.

    In an `opaque` call the library hands its own copies of rows to the user's code, which is then
    not followed. A call that `uses_rows` splits them or learns from them. One that `is_step`
    is one of many alike, such as a network's pass over a batch.
    """

    follow: Handler | None
    prepare: Handler | None = None
    opaque: bool = False
    uses_rows: bool = False
    is_step: bool = False


_IGNORED = {
    "len", "isinstance", "issubclass", "type", "id", "range", "hasattr", "callable", "super",
    "locals", "globals", "vars", "dir", "eval", "exec", "open", "setattr", "hash",
    "getattr", "slice", "bool", "clone", "delayed", "partial", "dict", "setdefault", "get", "pop",
    "values", "keys", "index", "remove", "insert", "add", "reversed", "map", "filter",
}  # fmt: skip
_BOOSTERS = {"xgboost", "lightgbm", "catboost"}
_READERS = {
    "load",
    "loadtxt",
    "genfromtxt",
    "load_npz",
    "load_dataset",
    "loadarff",
    "read_dataset",
    "load_data",
}
_WORKERS = {"map", "starmap", "imap", "imap_unordered", "submit", "apply_async", "start"}
_WINDOWS = {"Rolling", "Expanding", "ExponentialMovingWindow", "Window"}
_FUNCTION = Route(_compute.follow_function)
_OWN_ESTIMATOR = Route(_own_estimators.follow_own_estimator, _own_estimators.prepare_own_estimator)


def route(tracer: Tracer, call: Call) -> Route | None:
    if call.site.name != "call":
        return _operator(call)
    if _torch.is_network(call.receiver) and (way := _network(call)):
        return way
    if call.file in tracer.files or (
        tracer.is_own(call.module) and not is_estimator(call.receiver)
    ):
        known = call.name in ("fit", "transform", *PREDICTIONS)
        return _OWN_ESTIMATOR if known and is_estimator(call.receiver) else None
    if call.name in ("load_weights", "load_model") and "keras" in call.file:
        return Route(_tuning.follow_restoring)
    if call.receiver is not None and is_estimator(call.receiver):
        return _estimator(tracer, call)
    if call.library in PLOTTING or (
        isinstance(call.function, type) and hasattr(call.function, "set_params")
    ):
        return None
    special = _LIBRARIES.get(call.library)
    return (special(call) if special else None) or _anything(call)


def _operator(call: Call) -> Route:
    if call.name == "getattr":
        return Route(_follow_attribute)
    if any(map(_polars.is_expression, call.args)):
        return Route(_polars.follow_expression)
    if call.name == "getitem" and is_polars(call.args[0]):
        return Route(_polars.follow_table)
    if call.name == "getitem":
        if type(call.args[0]).__name__ in ("CClass", "RClass"):
            return Route(_follow_index_trick)
        first = (
            call.args[1][0] if isinstance(call.args[1], tuple) and call.args[1] else call.args[1]
        )
        rows = isinstance(first, np.ndarray) or (isinstance(first, slice) and first != slice(None))
        return Route(follow_subscript, uses_rows=rows)
    growing = call.name == "iadd" and type(call.args[0]) is list
    return Route(follow_operator, _lists.prepare_growth if growing else None)


def _follow_attribute(tracer: Tracer, call: Call) -> None:
    if library(call.args[0]) == "protocol":
        _seal.follow_sealed_attribute(tracer, call)
    if is_estimator(call.args[0]) and (state := tracer.known(call.args[0])):
        _estimators.follow_estimator_attribute(tracer, call, state)
    else:
        follow_attribute(tracer, call)


def _follow_index_trick(tracer: Tracer, call: Call) -> None:
    maker, given = call.args
    parts = list(given) if isinstance(given, tuple) else [given]
    _numpy.join(tracer, call, parts, across=type(maker).__name__ == "CClass")


def _estimator(tracer: Tracer, call: Call) -> Route | None:
    estimator, name = call.receiver, call.name
    if name == "fit" and is_search(estimator):
        return Route(_validation.follow_search, _validation.prepare_validation, True, True)
    if name == "__call__" and is_a(estimator, "keras", "Model"):
        return Route(_estimators.follow_prediction, opaque=True)
    if name == "fit" and (call.library in _BOOSTERS or is_a(estimator, "keras", "Model")):
        return Route(_tuning.follow_boosted_fit, opaque=True, uses_rows=True)
    if call.library == "statsmodels":
        return Route(_estimators.follow_statsmodels, opaque=True)
    if name == "fit_transform":
        own = getattr(type(estimator).fit, "__code__", None)
        if own is not None and own.co_filename in tracer.files:
            return None  # scikit-learn's mixin only calls the user's `fit` and `transform`
    if name in _estimators.FITS:
        return Route(_estimators.follow_fit, opaque=True, uses_rows=name == "fit")
    if name == "fit_resample":
        return Route(_resampling.follow_resampling, opaque=True, uses_rows=True)
    if name in PREDICTIONS:
        return Route(_estimators.follow_prediction, opaque=True)
    if name in _estimators.TRANSFORMS:
        return Route(_estimators.follow_transform, opaque=True)
    if name in ("score", "evaluate", "test_on_batch"):
        return Route(_estimators.follow_score, opaque=True)
    return Route(_estimators.follow_estimator_method)


def _sklearn(call: Call) -> Route | None:
    name, module = call.name, call.module
    if module.startswith("sklearn.datasets"):
        return Route(_files.follow_loader)
    if name in ("train_test_split", "shuffle", "resample"):
        return Route(_splits.follow_split, _splits.prepare_split, uses_rows=True)
    if name == "split":
        return Route(_splits.follow_splitter, uses_rows=True)
    if name in _validation.VALIDATIONS:
        return Route(_validation.follow_validation, _validation.prepare_validation, True, True)
    if name == "permutation_importance":
        return Route(_estimators.follow_importance, opaque=True)
    if "metrics" not in module or "pairwise" in module or "cluster" in module:
        return None
    if name in ("__call__", "from_estimator"):
        return Route(_estimators.follow_scorer, opaque=True)
    if name == "auc":
        return Route(_scores.follow_area)
    plain = isinstance(call.function, type) or name in ("make_scorer", "get_scorer", "plot")
    return None if plain else Route(_scores.follow_metric)


def _pandas_call(call: Call) -> Route | None:
    name, kind = call.name, type(call.receiver).__name__
    if call.receiver is None and name.startswith("read_"):
        return Route(_files.follow_loader)
    if name in ("merge", "join") and (call.receiver is None or is_frame(call.receiver)):
        return Route(_pandas.follow_merge)
    if name == "get_dummies":
        return Route(_pandas.follow_dummies)
    if name == "groupby":
        return Route(_groupby.follow_grouping, uses_rows=True)
    if kind.lower().endswith("groupby") or kind in _WINDOWS:
        return Route(_groupby.follow_grouped, _groupby.prepare_grouped)
    if name == "pipe":
        return Route(None, _pandas.prepare_pipe)
    if name == "iterrows" or (name == "items" and not is_frame(call.receiver)):
        return Route(_lists.follow_iterator)
    if name in ("lt", "le", "gt", "ge") and is_pandas(call.receiver):
        return Route(_follow_comparison)
    general = _numpy.CONVERSIONS | _files.SAVERS | {"dot"}
    if is_pandas(call.receiver) and name not in general:
        return Route(_follow_table_method, _pandas.prepare_method, uses_rows=name == "sample")
    return None


def _follow_comparison(tracer: Tracer, call: Call) -> None:
    """Follow `<` and its like, spelled as a method or a function."""
    follow_judgement(tracer, call)
    _compute.follow_function(tracer, call)


def _follow_table_method(tracer: Tracer, call: Call) -> None:
    ranking = copy.copy(call)
    ranking.state = None
    if call.name not in _marks.RANKINGS or not _marks.follow_ranking(tracer, ranking):
        _pandas.follow_method(tracer, call)


def _numpy_call(call: Call) -> Route | None:
    if call.module.startswith("numpy.random") or call.library == "random":
        return Route(_splits.follow_random, _splits.prepare_random)
    if call.name in ("less", "less_equal", "greater", "greater_equal"):
        return Route(_follow_comparison)
    if call.name == "ix_":  # it only reshapes positions
        return Route(None)
    if call.name in _numpy.REARRANGEMENTS | _numpy.SPLITS and call.args:
        return Route(_numpy.follow_rearrangement)
    return None


def _network(call: Call) -> Route | None:
    if call.name in ("state_dict", "load_state_dict"):
        return Route(_torch.follow_weights, opaque=True, is_step=True)
    if call.name not in ("__call__", "forward"):
        return Route(None) if call.library == "torch" or "torch" in call.file else None
    if _torch.has_weights(call.receiver):
        return Route(_torch.follow_forward, opaque=True, is_step=True)
    return (
        Route(_torch.follow_loss)
        if is_loss(type(call.receiver).__name__) and call.library == "torch"
        else None
    )


def _torch_call(call: Call) -> Route | None:
    if call.name == "backward":
        return Route(_torch.follow_backward)
    if call.name == "DataLoader":
        return Route(_torch.follow_data_loader, uses_rows=True)
    if is_loss(call.name) and not isinstance(call.function, type):
        return Route(_torch.follow_loss)
    if call.module.startswith(("torch.optim", "torch.utils.data")) or call.name in (
        "size",
        "dim",
        "numel",
    ):
        return Route(None)
    if call.name in ("to", "type", "view", "cpu", "detach", "numpy") or call.name.endswith(
        ("_as", "Tensor")
    ):
        return Route(_numpy.follow_conversion)
    if call.name.startswith("rand"):
        return Route(_splits.follow_random)
    return None


def _polars_call(call: Call) -> Route | None:
    if call.name.startswith(("read_", "write_")) or call.name == "concat":
        return None
    if call.name in _numpy.CONVERSIONS:
        return None
    return Route(_polars.follow_table if is_polars(call.receiver) else _polars.follow_expression)


def _statistics(call: Call) -> Route | None:
    if call.name in OPTIMISERS:
        return Route(_tuning.follow_optimiser, _tuning.prepare_optimiser)
    if ".stats" in call.module:
        return Route(_significance.follow_statistics, opaque=True)
    return None


def _booster(call: Call) -> Route | None:
    if call.name in ("DMatrix", "QuantileDMatrix", "Dataset"):
        return Route(_tuning.follow_bundle, uses_rows=True)
    return Route(_tuning.follow_boosting, opaque=True) if call.name in ("train", "cv") else None


def _protocol(call: Call) -> Route | None:
    if call.name == "seal" and call.receiver is None:
        return Route(_seal.follow_seal, opaque=True)
    if call.name == "unseal" or (call.name == "run" and call.receiver is not None):
        return Route(_seal.follow_opening, opaque=True)
    if call.module.startswith("protocol.audit"):  # a notebook's shell, which runs magics
        return Route(None)
    return _statistics(call) or Route(None, opaque=True)


def _workers(call: Call) -> Route | None:
    if type(call.receiver).__name__ == "Parallel":
        return Route(None, _joblib.prepare_parallel)
    threads = "Thread" in type(call.receiver).__name__
    return Route(_joblib.follow_workers) if call.name in _WORKERS and not threads else None


def _builtins(call: Call) -> Route | None:
    name, receiver = call.name, call.receiver
    if type(receiver) is list and name == "append":
        return Route(_lists.follow_append, _lists.prepare_growth)
    if type(receiver) is list and name == "extend":
        return Route(_lists.follow_list_operator, _lists.prepare_growth)
    if type(receiver) is list and name == "pop":
        return Route(_lists.follow_pop, _lists.prepare_growth)
    if type(receiver) is set and name == "add" and call.site.guarded:
        return Route(_lists.follow_set_member)
    if call.function is Counter or (isinstance(receiver, Counter) and name == "update"):
        return Route(_lists.follow_counter)
    if name in ("zip", "enumerate") and call.args:
        return Route(_lists.follow_iterator)
    if name in ("iter", "next") and call.args:
        return Route(_lists.follow_wrapper)
    if isinstance(receiver, str) and name != "format":
        return Route(None)
    if isinstance(receiver, dict) and name in ("items", "keys", "values", "get"):
        return Route(_lists.follow_dictionary)
    return Route(None) if name in _IGNORED or name in ("update", "items") else None


_LIBRARIES: dict[str, Callable[[Call], Route | None]] = {
    "sklearn": _sklearn, "imblearn": _sklearn, "pandas": _pandas_call, "numpy": _numpy_call,
    "scipy": _statistics, "statsmodels": _statistics, "optuna": _statistics, "skopt": _statistics,
    "hyperopt": _statistics, "xgboost": _booster, "lightgbm": _booster, "protocol": _protocol,
    "joblib": _workers, "multiprocessing": _workers, "concurrent": _workers,
    "random": _numpy_call, "builtins": _builtins, "torch": _torch_call,
    "polars": _polars_call, "collections": _builtins, "functools": _builtins,
}  # fmt: skip


def _anything(call: Call) -> Route | None:
    name = call.name
    if name in ("clone", "delayed"):
        return None
    if name in _READERS or (call.library == "polars" and name.startswith("read_")):
        return Route(_files.follow_loader)
    if name in _files.SAVERS:
        return Route(_files.follow_saver)
    if name in _files.CONSTANTS:
        return Route(_files.follow_constant)
    if name in _numpy.CONVERSIONS:
        return Route(_numpy.follow_conversion)
    if name in _numpy.JOINS and call.receiver is None:
        return Route(_numpy.follow_join)
    if name in ("dot", "matmul"):
        return Route(_compute.follow_product)
    if name in _marks.RANKINGS:
        return Route(_follow_ranking, _prepare_ranking)
    if name in ("tqdm", "trange"):
        return Route(_lists.follow_wrapper)
    understood = call.library in UNDERSTOOD or call.library in sys.stdlib_module_names
    return _FUNCTION if understood else Route(_compute.follow_unknown)


def _prepare_ranking(tracer: Tracer, call: Call) -> None:
    _marks.prepare_ranking(tracer, call)
    if call.name in ("sorted", "sort") and type(call.inputs[0]) is list:
        _lists.prepare_sorted(tracer, call)


def _follow_ranking(tracer: Tracer, call: Call) -> None:
    if _marks.follow_ranking(tracer, call):
        return
    if call.name in ("sorted", "sort") and type(call.inputs[0]) is list:
        _lists.follow_sorted(tracer, call)
    else:
        _compute.follow_function(tracer, call)
