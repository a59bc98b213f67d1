"""What is searched, and how a candidate becomes an estimator that is ready to fit."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import Pipeline

from protocol.search._conditions import seed_generators
from protocol.search._fit_params import FitParams

Params = dict[str, Any]

_BOOSTER_LIBRARIES = {"lightgbm", "xgboost"}
_THREADS = {"n_jobs", "nthread", "nthreads", "num_thread", "num_threads"}


@dataclass(frozen=True, eq=False)
class Model:
    """An estimator and the space of its own parameters. The estimator is never changed."""

    name: str
    estimator: Any
    space: Any = None
    preprocess: bool = True
    baseline: bool = False


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, and the kind of each column of a frame. One `key` stands for one content."""

    key: str
    X: Any
    kinds: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of a candidate: the user's unfitted object, and the parameters to set on it."""

    template: Any
    params: Params


def stages(estimator: Any, params: Params) -> list[Stage]:
    """Take a plain scikit-learn pipeline apart. Anything else is a single stage."""
    if type(estimator) is not Pipeline or estimator.memory is not None:
        return [Stage(estimator, params)]
    own: dict[str, Params] = {name: {} for name, _ in estimator.steps}
    for key, value in params.items():
        name, _, inner = key.partition("__")
        if name not in own:
            return [Stage(estimator, params)]
        if inner:
            own[name][inner] = value
    *first, last = (Stage(params.get(name, step), own[name]) for name, step in estimator.steps)
    needed = [stage for stage in first if stage.params or not is_passthrough(stage.template)]
    return [*needed, *stages(last.template, last.params)]


def is_passthrough(step: Any) -> bool:
    """Tell a placeholder such as "passthrough" or "drop" from an estimator."""
    return step is None or isinstance(step, str)


def library(estimator: Any) -> str:
    """Name the package that defines the estimator's class."""
    return type(estimator).__module__.partition(".")[0]


def seed_parameters(estimator: Any) -> Params:
    """Return every `random_state` of the estimator, nested ones too, with its value."""
    return {
        key: value
        for key, value in estimator.get_params(deep=True).items()
        if key.rpartition("__")[2] == "random_state"
    }


def configured(estimator: Any, params: Params, seed: int | None) -> Any:
    """Return a fresh copy with `params`, and with `seed`, unless None, as every `random_state`.

    Boosters are set to one thread: they start their own, whatever limit the process has.
    """
    fresh = _with_params(estimator, params)
    if seed is not None and (keys := seed_parameters(fresh)):
        fresh.set_params(**dict.fromkeys(keys, seed))
    for booster, threads in _boosters(fresh):
        booster.set_params(**dict.fromkeys(threads, 1))
    return fresh


def fit_stage(
    stage: Stage,
    seed: int | None,
    stream: int,
    given: FitParams,
    X: Any,
    y: Any,
    fit_params: Params | None = None,
    /,
    **changes: Any,
) -> Any:
    """Fit a fresh copy of a stage, with any `changes` to its parameters: every fit goes this way.

    Without a `seed`, the `stream` seeds the global generators. Needs `steady_conditions`.
    """
    estimator = _for_labels(configured(stage.template, stage.params | changes, seed), y)
    seed_generators(seed, stream)
    return given.fitted(estimator, X, y.copy(), **fit_params or {})


def restore_threads(fitted: Any, stage: Stage) -> None:
    """Give the boosters of a model that is handed to the user the threads that they asked for."""
    asked = _boosters(_with_params(stage.template, stage.params))
    for (booster, _), (_, threads) in zip(_boosters(fitted), asked, strict=False):
        booster.set_params(**threads)


def _with_params(estimator: Any, params: Params) -> Any:
    fresh = clone(estimator)
    if params:
        fresh.set_params(**{key: clone(value, safe=False) for key, value in params.items()})
    return fresh


def _boosters(estimator: Any) -> Iterator[tuple[Any, Params]]:
    """Yield each XGBoost or LightGBM model in an estimator, with its settings of threads."""
    if _BOOSTER_LIBRARIES.isdisjoint(sys.modules):
        return
    for part in (estimator, *estimator.get_params(deep=True).values()):
        libraries = {base.__module__.partition(".")[0] for base in type(part).__mro__}
        if libraries & _BOOSTER_LIBRARIES and hasattr(part, "get_params"):
            yield part, {key: value for key, value in part.get_params().items() if key in _THREADS}


def _for_labels(estimator: Any, y: Any) -> Any:
    """Let XGBoost, which takes only the labels 0, 1, 2 and so on, learn any labels.

    A vote of one member encodes them, and keeps the fitted model free of this package.
    """
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        estimator.steps[-1] = (name, _for_labels(last, y))
    elif any(base.__name__ == "XGBClassifier" for base in type(estimator).__mro__):
        classes = np.unique(y)
        if classes.dtype.kind not in "iu" or classes.tolist() != list(range(len(classes))):
            return VotingClassifier([("xgboost", estimator)], voting="soft")
    return estimator
