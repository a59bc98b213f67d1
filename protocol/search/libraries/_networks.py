"""PyTorch networks in skorch. `_conditions` seeds PyTorch itself, whatever wraps it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from protocol.search._fit_params import FitParams
from protocol.search.libraries._library import (
    EvalSet,
    Library,
    Params,
    are_codes,
    as_codes,
    decoding,
    keywords_of,
)


class Skorch(Library):
    adapts = True

    def unseeded(self, estimator: Any) -> str | None:
        rebuilt = any(key.startswith("module__") for key in vars(estimator))
        if rebuilt or not isinstance(estimator.module, import_module("torch").nn.Module):
            return None
        return (
            "its module is an instance, so every fit starts from the weights that this has. "
            "Unless they are pretrained, pass the module's class."
        )

    def unlisted(self, estimator: Any, key: str) -> Collection[str]:
        """A name such as `module__width` is an argument of the part that it starts with."""
        prefix, _, inner = key.partition("__")
        if prefix == "callbacks":
            return list(clone(estimator).initialize_callbacks().get_params(deep=True))
        if not inner or not callable(part := vars(estimator).get(prefix)):
            return ()
        is_instance = isinstance(part, import_module("torch").nn.Module)
        names = keywords_of(type(part) if is_instance else part)
        if names is None or inner.startswith("param_groups"):
            return [key]
        return [f"{prefix}__{name}" for name in names]

    def takes_eval_set(self, estimator: Any) -> bool:
        return True

    def stops_early(self, estimator: Any) -> bool:
        return bool(estimator.callbacks) and estimator.callbacks != "disable"

    def fit(
        self, estimator: Any, given: FitParams, X: Any, y: Any, held: EvalSet | None, more: Params
    ) -> Any:
        """Bring features and labels into the types that PyTorch insists on."""
        floats, features = _precision(estimator), X
        if (cast := _cast(estimator, X, floats)) is not None:
            features, held = cast.fit_transform(X), held and replace(held, X=cast.transform(held.X))
        # A network that was told its classes is fitted on the labels as they are.
        told, targets = getattr(estimator, "classes", None) is not None, y
        if not told:
            targets, held = as_codes(y, held, _label_type(estimator, y, floats))
        own_split = estimator.train_split
        if held is not None:
            rows = estimator.get_dataset(held.X, held.y)
            estimator.train_split = import_module("skorch.helper").predefined_split(rows)
        fitted = given.fitted(estimator, features, targets, **more)
        estimator.train_split = own_split  # a model that is shipped holds no rows
        if cast is not None:
            fitted = Pipeline([("cast", cast), ("network", fitted)])
        is_coded = told or are_codes(y) or (y.dtype.kind == "f" and np.array_equal(y, targets))
        return fitted if is_coded else decoding("network", fitted, X, y)


def _precision(net: Any) -> Any:
    """Return the NumPy type of a network's weights, or None if it cannot be told."""
    torch = import_module("torch")
    with suppress(Exception), torch.random.fork_rng(devices=[]):
        weights = next(clone(net).initialize().module_.parameters())
        return torch.empty(0, dtype=weights.dtype).numpy().dtype
    return None


def _cast(net: Any, X: Any, floats: Any) -> Any:
    """Return the step that makes the features fit for the module, if they need one."""
    if floats is None:
        return None
    if isinstance(X, pd.DataFrame):  # skorch would pass each column as a keyword
        names = keywords_of(net.module.forward) if hasattr(net.module, "forward") else None
        if names is None or set(names) & set(X.columns):
            return None
        dtype = floats if any(each.kind == "f" for each in X.dtypes) else None
        return FunctionTransformer(np.array, kw_args={"dtype": dtype})
    is_other = getattr(getattr(X, "dtype", None), "kind", "") == "f" and X.dtype != floats
    return FunctionTransformer(methodcaller("astype", floats)) if is_other else None


def _label_type(net: Any, y: Any, floats: Any) -> Any:
    losses = import_module("torch").nn
    criterion = net.criterion if isinstance(net.criterion, type) else type(net.criterion)
    if issubclass(criterion, losses.BCELoss | losses.BCEWithLogitsLoss):
        return np.float32 if floats is None else floats
    by_index = issubclass(criterion, losses.NLLLoss | losses.CrossEntropyLoss)
    return y.dtype if y.dtype.kind == "f" and not by_index else np.int64
