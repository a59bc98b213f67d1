"""Tell from a fitted model that it has seen test rows."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.frozen import FrozenEstimator

from protocol.errors import SealedError
from protocol.study._guard import Guard
from protocol.study.plan._accidents import HandedOut
from protocol.study.plan._outer_splits import Data

_ON_DEV = "Fit it on split.X_dev and split.y_dev alone."
_PRETRAINED = "If it was fitted on other data of that very size, give FrozenEstimator(model)."
_KEPT_ROWS = ("_fit_X", "support_vectors_", "X_train_", "X_")


def _lightgbm_rows(fitted: Any) -> float:
    (first, *_) = getattr(fitted, "booster_", fitted).dump_model(num_iteration=1)["tree_info"]
    return float(first["tree_structure"]["internal_count"])


def _xgboost_rows(fitted: Any) -> float:
    """The first tree's cover is the number of rows times the loss's curvature at the start."""
    booster = fitted.get_booster() if hasattr(fitted, "get_booster") else fitted
    settings = json.loads(booster.save_config())["learner"]["learner_model_param"]
    start, classes = np.ravel(json.loads(settings["base_score"])), int(settings["num_class"])
    share = softmax(np.resize(start, classes))[0] if classes else start[0]
    root = json.loads(booster[:1].get_dump(with_stats=True, dump_format="json")[0])
    return float(root["cover"] / (share * (1 - share) * (2 if classes else 1)))


_ROW_COUNTS: tuple[Callable[[Any], Any], ...] = (
    lambda fitted: fitted.n_samples_fit_,
    lambda fitted: fitted.n_samples_,
    lambda fitted: np.max(fitted.n_samples_seen_),
    lambda fitted: fitted.shape_fit_[0],
    lambda fitted: fitted.class_count_.sum(),
    lambda fitted: fitted.t_ // fitted.n_iter_,
    lambda fitted: fitted.tree_.n_node_samples[0],
    lambda fitted: fitted.estimators_[0, 0].tree_.n_node_samples[0],
    lambda fitted: len(fitted.estimators_samples_[0]),
    lambda fitted: fitted._predictors[0][0].nodes["count"][0],
    lambda fitted: fitted.get_leaf_weights()[: fitted.get_tree_leaf_counts()[0]].sum(),
    _lightgbm_rows,
    _xgboost_rows,
)


def refuse_test_fits(name: str, model: object, handed: HandedOut, data: Data) -> None:
    """Refuse a model of which a part holds test rows, or has counted all the rows."""
    entry, classes = data.sealed.entry, np.unique(data.sealed.dev.y, return_counts=True)[1]
    parts, top = list(_parts(model)), getattr(model, "best_estimator_", model)
    kept = [it for key in _KEPT_ROWS if hasattr(it := getattr(top, key, None), "shape")]
    splits = (getattr(part, key, None) for part in parts for key in ("split", "cv"))
    guards = {getattr(each, "_guard", None) for each in splits} - {None}
    for held in (*kept, *guards):
        if (found := handed.guard.sealed_among(held)).sum() > max(1, len(found) / 20):
            how = (
                "it was searched on another split, with" if isinstance(held, Guard) else "it holds"
            )
            raise _fitted_on_test(name, f"{how} {found.sum():,} of them", _ON_DEV)
    # Resampling, or several passes, can bring the development rows to the same number.
    telling = entry.rows % entry.dev_rows and entry.rows != len(classes) * classes.max()
    seen = telling and not isinstance(model, FrozenEstimator) and _counted(parts, entry.rows)
    if seen and not _is_stranger(model, handed, data):
        raise _fitted_on_test(name, seen, f"{_ON_DEV} {_PRETRAINED}")


def refuse_frozen_fits(name: str, estimator: object, data: Data) -> None:
    """Refuse a study's estimator with a part that is never fitted again, and has seen all rows."""
    frozen = [each for each in _parts(estimator) if isinstance(each, FrozenEstimator)]
    way_on = "Add it without FrozenEstimator, so that the study fits it."
    if how := _counted(_parts([it.estimator for it in frozen]), data.sealed.entry.rows):
        raise _fitted_on_test(name, how, way_on)


def _counted(parts: Iterable[object], rows: int) -> str | None:
    for part in parts:
        if np.isclose(list(_row_counts(part)), rows, rtol=1e-5).any():
            return f"its {type(part).__name__} has seen all {rows:,} rows"
    return None


def _is_stranger(model: object, handed: HandedOut, data: Data) -> bool:
    """Tell whether a model errs on development rows that a fit on them knows by heart."""
    with suppress(Exception):  # it may be no estimator
        y = data.sealed.dev.y
        excess = (handed.answers(model, data) != y).sum() - max(5, len(y) / 40)
        return bool(
            excess > 0 and excess > 4 * (handed.answers(model, data, refit=True) != y).sum()
        )
    return False


def _fitted_on_test(name: str, how: str, way_on: str) -> SealedError:
    return SealedError(
        f'Model "{name}" was fitted on test rows: {how}. {way_on} Nothing was opened.'
    )


def _parts(model: object, depth: int = 6) -> Iterator[object]:
    """Yield a fitted model and those inside it, or the ones that a function calls."""
    inner: list[object] = []
    if isinstance(model, list | tuple | dict):
        inner = list(islice(model.values() if isinstance(model, dict) else model, 10))
    elif isinstance(model, partial):
        inner = [model.func, *model.args, *model.keywords.values()]
    elif inspect.ismethod(model):
        inner = [model.__self__]
    elif inspect.isfunction(model):
        with suppress(ValueError):  # a name that is not assigned yet
            used = inspect.getclosurevars(model)
            inner = [*used.nonlocals.values(), *used.globals.values(), *(model.__defaults__ or ())]
            keys = [it for it in (*inner, *model.__code__.co_consts) if isinstance(it, str | int)]
            # Of a dict of models, `models[name]` calls one.
            inner = [
                [it[key] for key in keys if key in it] or it if isinstance(it, dict) else it
                for it in inner
            ]
    elif hasattr(type(model), "fit") or hasattr(type(model), "predict"):
        yield model
        inner = list(getattr(model, "__dict__", {}).values())
    for each in inner if depth else ():
        yield from _parts(each, depth - 1)


def _row_counts(fitted: object) -> Iterator[float]:
    for count in _ROW_COUNTS:
        with suppress(Exception):  # each is known to some kinds of model only
            yield float(count(fitted))
