"""XGBoost, LightGBM and CatBoost."""

import inspect
import json
from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype

from protocol.search._fit_params import FitParams
from protocol.search.libraries._library import (
    Categories,
    EvalSet,
    Library,
    Params,
    are_codes,
    as_codes,
    decoding,
)

_THREADS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")
# Each of these overrules `random_state`, for all draws or for some.
_SEEDS = (
    *("seed", "random_seed", "bagging_seed", "bagging_fraction_seed", "feature_fraction_seed"),
    *("data_random_seed", "data_seed", "drop_seed", "extra_seed", "objective_seed"),
)
_PATIENCE = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


def _set(estimator: Any, names: Collection[str]) -> Params:
    params = estimator.get_params()
    return {name: params[name] for name in names if params.get(name) is not None}


class _KeywordBooster(Library):
    """XGBoost and LightGBM pass any further keyword on to their native code."""

    def seeds(self, estimator: Any) -> Params:
        return _set(estimator, _SEEDS)

    def threads(self, estimator: Any) -> Params:
        return {key: value for key, value in estimator.get_params().items() if key in _THREADS}

    def categories(self, estimator: Any) -> Categories:
        return "categories"

    def stops_early(self, estimator: Any) -> bool:
        return any(_set(estimator, (*_PATIENCE, "callbacks")).values())

    def fit(
        self, estimator: Any, given: FitParams, X: Any, y: Any, held: EvalSet | None, more: Params
    ) -> Any:
        try:
            return super().fit(estimator, given, X, y, held, more)
        except ValueError as error:
            if held is not None or "early stopping" not in str(error):
                raise
            raise ValueError(f"{error} (a study holds rows out with eval_set=0.15)") from error


class XGBoost(_KeywordBooster):
    adapts = True

    def unlisted(self, estimator: Any, key: str) -> Collection[str]:
        return _xgboost_names()

    def declare_categories(self, estimator: Any, frame: Any) -> None:
        if (frame.dtypes == "category").any():
            estimator.set_params(enable_categorical=True)

    def eval_keywords(self, estimator: Any, held: EvalSet) -> Params:
        return super().eval_keywords(estimator, held) | {"verbose": False}

    def fit(
        self, estimator: Any, given: FitParams, X: Any, y: Any, held: EvalSet | None, more: Params
    ) -> Any:
        """It takes only the labels 0, 1, 2 and so on."""
        if are_codes(y):
            return super().fit(estimator, given, X, y, held, more)
        codes, held = as_codes(y, held, np.intp)
        return decoding("xgboost", super().fit(estimator, given, X, codes, held, more), X, y)


@cache
def _xgboost_names() -> frozenset[str]:
    """Read the native parameters, with their aliases, from the settings of tiny boosters."""

    def leaves(settings: Any) -> Iterator[str]:
        for key, value in settings.items() if isinstance(settings, dict) else enumerate(settings):
            yield from leaves(value) if isinstance(value, dict | list) else [str(key)]

    xgboost, names = import_module("xgboost"), {"top_k", "use_rmm"}
    rows = xgboost.DMatrix(np.eye(2), [0, 1], nthread=1)
    for kind in ("gbtree", "dart", "gblinear"):
        params = {"booster": kind, "objective": "binary:logistic", "nthread": 1, "verbosity": 0}
        with xgboost.config_context():
            names.update(leaves(json.loads(xgboost.train(params, rows, 1).save_config())))
    return frozenset(names)


class LightGBM(_KeywordBooster):
    def unlisted(self, estimator: Any, key: str) -> Collection[str]:
        return _lightgbm_names() or super().unlisted(estimator, key)

    def overruled(self, estimator: Any, key: str) -> str | None:
        main = _lightgbm_names().get(key, key)
        return main if main not in (key, "objective", "seed") and _set(estimator, [main]) else None


@cache
def _lightgbm_names() -> dict[str, str]:
    """Map each alias to the main name. The table is not public, so it may be gone."""
    try:
        table = import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases()
    except AttributeError:
        return {}
    return {alias: main for main, aliases in table.items() for alias in aliases}


class CatBoost(Library):
    """Its `get_params` lists only what was given, and it refuses two names for one thing."""

    adapts = True

    def seeds(self, estimator: Any) -> Params:
        return _set(estimator, ("random_state", "random_seed")) or {"random_seed": None}

    def steady(self, estimator: Any) -> Params:
        """Unless asked, it is not to print each round, or to log into a folder that fits share."""
        params: Params = {"thread_count": 1}
        if not _set(estimator, ("verbose", "silent", "logging_level", "verbose_eval")):
            params["silent"] = True
        if not _set(estimator, ("allow_writing_files", "train_dir", "save_snapshot")):
            params["allow_writing_files"] = False
        return params

    def unlisted(self, estimator: Any, key: str) -> Collection[str]:
        return inspect.signature(import_module("catboost").CatBoostClassifier).parameters

    def categories(self, estimator: Any) -> Categories:
        return "filled"

    def declare_categories(self, estimator: Any, frame: Any) -> None:
        if _set(estimator, ["cat_features"]):
            return
        others = _set(estimator, ("text_features", "embedding_features")).values()
        taken = {column for columns in others for column in columns}
        found = tuple(
            at
            for at, (name, dtype) in enumerate(frame.dtypes.items())
            if not is_numeric_dtype(dtype) and taken.isdisjoint((at, name))
        )
        if found:
            estimator.set_params(cat_features=found)

    def stops_early(self, estimator: Any) -> bool:
        """By default it keeps the round that was best on the evaluation set."""
        detects = _set(estimator, ("early_stopping_rounds", "od_wait", "od_pval", "od_type"))
        return bool(detects) or estimator.get_params().get("use_best_model") is not False

    def eval_keywords(self, estimator: Any, held: EvalSet) -> Params:
        columns = _set(estimator, ("cat_features", "text_features", "embedding_features"))
        lists = {key: list(each) for key, each in columns.items()}
        pool = import_module("catboost").Pool(
            held.X, held.y, weight=held.weights, thread_count=1, **lists
        )
        return {"eval_set": pool}
