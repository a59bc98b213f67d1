"""What is searched, and how a candidate becomes an estimator that is ready to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from protocol.core._rows import Index
from protocol.search._conditions import loaded_torch, seed_generators
from protocol.search._fit_params import FitParams
from protocol.search.libraries._fitting import fit_in_place
from protocol.search.libraries._library import EvalSet
from protocol.search.libraries._parts import cloned, library_parts

Params = dict[str, Any]

# Takes training rows, the labels of all rows and a share, and marks the rows to hold out.
HoldOut = Callable[[Index, Any, float], Any]


@dataclass(frozen=True, eq=False)
class Model:
    """An estimator and the space of its own parameters. The estimator is never changed.

    `eval_set` is the share of each training part that is held out for early stopping. Without
    `native`, no booster gets categories in its own form, as in the first release.
    """

    name: str
    estimator: Any
    space: Any = None
    preprocess: bool = True
    baseline: bool = False
    eval_set: float | None = None
    native: bool = True


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, and the kind of each column of a frame. One `key` stands for one content."""

    key: str
    X: Any
    kinds: tuple[str, ...] = ()
    hold_out: HoldOut | None = None

    def training_parts(self, model: Model, train: Index, y: Any) -> tuple[Index, Index | None]:
        """Divide training rows into those that are fitted and the model's evaluation set."""
        if model.eval_set is None:
            return train, None
        assert self.hold_out
        held = self.hold_out(train, y, model.eval_set)
        # No library evaluates on a class that it has not learnt.
        return train[~held], train[held & np.isin(y[train], y[train[~held]])]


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
    """Return every `random_state`, nested or under a library's other name, with its value."""
    found = {
        key: value
        for key, value in estimator.get_params(deep=True).items()
        if key.rpartition("__")[2] == "random_state"
    }
    for prefix, part, ways in library_parts(estimator):
        found |= {prefix + key: value for key, value in ways.seeds(part).items()}
    return found


class _KeptSeed(int):
    """A seed that no fit replaces."""


def with_other_seeds_kept(estimator: Any) -> Any:
    """Return a copy of which a fit sets only `random_state`, as the first release did."""
    seeds = seed_parameters(estimator).items()
    others = (each for each in seeds if not each[0].endswith("random_state"))
    kept = {key: _KeptSeed(value or 0) for key, value in others}
    return with_params(estimator, kept) if kept else estimator


def seed_filled(estimator: Any, seed: int) -> Any:
    """Return the estimator, or if it has a `random_state` that is None, a copy with `seed`."""
    seeds = seed_parameters(estimator).items()
    unset = {key: seed for key, value in seeds if value is None and key.endswith("random_state")}
    return with_params(estimator, unset) if unset else estimator


def with_params(estimator: Any, params: Params) -> Any:
    """Return a fresh copy with `params`."""
    fresh = cloned(estimator)
    if params:
        fresh.set_params(**{key: cloned(value) for key, value in params.items()})
    return fresh


def configured(estimator: Any, params: Params, seed: int | None) -> Any:
    """Return a fresh copy with `params`, and with `seed`, unless None, as each of its seeds.

    Boosters are set to one thread: they start their own, whatever limit the process has.
    """
    fresh = with_params(estimator, params)
    seeds = {} if seed is None else seed_parameters(fresh)
    if keys := [key for key, value in seeds.items() if not isinstance(value, _KeptSeed)]:
        fresh.set_params(**dict.fromkeys(keys, seed))
    for _, part, ways in library_parts(fresh):
        part.set_params(**ways.steady(part))
    return fresh


def fit_stage(
    stage: Stage,
    seed: int | None,
    stream: int,
    given: FitParams,
    X: Any,
    y: Any,
    fit_params: Params | None = None,
    held: EvalSet | None = None,
    /,
    **changes: Any,
) -> Any:
    """Fit a fresh copy of a stage, with any `changes` to its parameters: every fit goes this way.

    Without a `seed`, the `stream` seeds the global generators. Needs `steady_conditions`.
    """
    if held is not None and not len(held.y):
        raise ValueError("the training part has too few rows or groups to hold out an eval_set")
    while True:
        estimator, torch = configured(stage.template, stage.params | changes, seed), loaded_torch()
        seed_generators(seed, stream)
        fitted = fit_in_place(estimator, given, X, y.copy(), held, fit_params or {})
        if loaded_torch() is torch:  # or else the fit itself imported PyTorch, which was not seeded
            return fitted


def restore_threads(fitted: Any, stage: Stage) -> None:
    """Give the boosters of a model that is handed to the user the threads that they asked for."""
    asked = library_parts(with_params(stage.template, stage.params))
    for (_, part, ways), (_, wanted, _) in zip(library_parts(fitted), asked, strict=False):
        if threads := ways.threads(wanted):
            part.set_params(**threads)
