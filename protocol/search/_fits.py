"""Final fits: a chosen candidate's predictions under each seed, and the fitted model itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from protocol.core._classes import Classes
from protocol.core._predictions import Predictions
from protocol.core._rows import Index, row_count, take, take_columns
from protocol.search._categories import levels_of
from protocol.search._conditions import convergence_warnings, steady_conditions
from protocol.search._fit_params import NO_PARAMS, FitParams
from protocol.search._intake import intake_steps
from protocol.search._model import (
    Model,
    Params,
    Rows,
    Stage,
    configured,
    fit_stage,
    restore_threads,
    seed_parameters,
)
from protocol.search._preprocess import fit_preprocessing, transformed, treatment
from protocol.search._task import Result, Unit
from protocol.search._traits import is_pairwise, uses_seed
from protocol.search._trials import Search, Trial
from protocol.search.execution._jobs import Job, make_fold
from protocol.search.execution._workers import Workers
from protocol.search.libraries._library import EvalSet


@dataclass(frozen=True, eq=False)
class Fit:
    """Fit on the `train` positions of `rows` (None: all) with each seed, and predict `new`.

    `new` is positions too, in `new_rows` if those are others. No label outside `train` leaves this
    process. The `classes` are by default those of `y`.
    """

    rows: Rows
    y: Any
    train: Any
    model: Model
    params: Params
    seeds: Sequence[int | None]
    new: Any
    new_rows: Rows | None = None
    classes: Classes | None = None
    given: FitParams = NO_PARAMS


def run_fits(
    fits: Sequence[Fit], workers: Workers, on_result: Callable[[int, Result], None]
) -> None:
    """Hand over each fit's `Predictions` as it ends; they have one seed if all predict alike."""
    total, finished = sum(len(fit.seeds) for fit in fits), 0

    def finish(index: int, result: Result) -> None:
        nonlocal finished
        on_result(index, result)
        finished += len(fits[index].seeds)
        workers.report(finished, total)

    workers.report(0, total)
    seeded = (_Seeds(fit, workers.share_work, partial(finish, at)) for at, fit in enumerate(fits))
    workers.run([each.job() for each in seeded])


class _Seeds:
    """Gathers one `Fit`, and fits no more seeds than can differ.

    A model that is known to use no randomness is fitted once. An unknown one without a
    `random_state` is fitted twice, and further only if it draws from a global generator or the
    two differ, as they do when it has a source of randomness of its own.
    """

    def __init__(self, fit: Fit, share_work: bool, finish: Callable[[Result], None]) -> None:
        self._fit, self._finish, self._new_rows = fit, finish, fit.new_rows or fit.rows
        self._fold = make_fold(fit.rows, fit.train, self._new_rows, fit.new)
        self._results: dict[int, Result] = {}
        self._wanted, self._on_trial = len(fit.seeds), False
        if share_work and self._wanted > 1:
            if not uses_seed(fit.model, fit.params, len(self._fold.train)):
                self._wanted = 1
            elif self._wanted > 2 and not _takes_seed(fit):
                self._wanted, self._on_trial = 2, True

    def job(self) -> Job:
        """Return the job for the seeds that are wanted and not yet fitted."""
        fit, numbers = self._fit, range(len(self._results), self._wanted)
        groups = [[Unit(number, fit.params, fit.seeds[number])] for number in numbers]
        rows = (fit.rows, self._new_rows, self._fold, np.asarray(fit.y))
        classes = fit.classes or Classes.of(fit.y)
        return Job(*rows, fit.model, groups, None, 0, self._deliver, classes, fit.given)

    def _deliver(self, results: dict[int, Result]) -> list[Job]:
        self._results.update(results)
        if len(self._results) < self._wanted:
            return []
        ordered = [self._results[number] for number in range(self._wanted)]
        if not (result := next((each for each in ordered if each.error), None)):
            values = [each.value for each in ordered]
            alike = all(values[0].equals(each) for each in values[1:])
            if self._on_trial and (ordered[0].drew or not alike):
                self._wanted, self._on_trial = len(self._fit.seeds), False
                return [self.job()]
            values = values[:1] if alike else values
            stacked = Predictions.stack(values, [s or 0 for s in self._fit.seeds[: len(values)]])
            result = Result(stacked, 0.0, converged=all(each.converged for each in ordered))
        self._results = {}
        self._finish(result)
        return []


def _takes_seed(fit: Fit) -> bool:
    try:
        return bool(seed_parameters(configured(fit.model.estimator, fit.params, None)))
    except Exception:
        return False  # Its fit will fail too, and say why.


def fitted_model(
    rows: Rows,
    y: Any,
    model: Model,
    params: Params,
    seed: int | None,
    threshold: float | None = None,
    positive: Any = None,
    *,
    stream: int = 0,
    given: FitParams = NO_PARAMS,
) -> Any:
    """Fit on all rows, exactly as `run_fits` does. The result takes raw columns."""
    y = np.asarray(y)
    train, watched = rows.training_parts(model, np.arange(row_count(rows.X)), y)
    how, stage = (
        treatment(model, rows.kinds, sparse.issparse(rows.X)),
        Stage(model.estimator, params),
    )

    def pick(positions: Index) -> Any:
        return take(rows.X, positions)

    with steady_conditions(), convergence_warnings():
        if how == "raw":
            X, before, prepared = pick(train), [], pick
        else:
            transformer, X = fit_preprocessing(how, rows.kinds, pick, train)
            native = (
                None if model.preprocess or how == "strings" else levels_of(pick(train), rows.kinds)
            )
            intake = intake_steps(transformer, rows.kinds, pick(train[:1]), native)
            before = [*intake, ("preprocess", transformer)]
            prepared = partial(transformed, transformer, rows.kinds, pick)
        held = None if watched is None else EvalSet.at(watched, y, given, prepared(watched))
        estimator = fit_stage(
            stage, seed, stream, given.for_fit(train, len(y)), X, y[train], None, held
        )
    restore_threads(estimator, stage)
    fitted = Pipeline([*before, ("model", estimator)]) if before else estimator
    if threshold is None:
        return fitted
    # As a NumPy number the threshold is not rounded to meet scores of lower precision.
    decided = FixedThresholdClassifier(
        FrozenEstimator(fitted), threshold=np.float64(threshold), pos_label=positive
    )
    return decided.fit(rows.X, y)


def repeat_trial(search: Search, trial: Trial) -> None:
    """Fit and score a trial of a `Scoresheet` here, and let any exception through."""
    (train, valid), y = search.folds[trial.fold], search.y
    fold = make_fold(search.rows, train, search.rows, valid)
    parts = [(take(search.rows.X, rows), rows) for rows in (fold.train, fold.new)]
    if is_pairwise(search.model.estimator):
        parts = [(take_columns(X, fold.train), rows) for X, rows in parts]
    stage = Stage(search.model.estimator, search.candidates[trial.candidate])
    given = search.given.for_fit(fold.train, len(y))
    with steady_conditions():
        fitted = fit_stage(stage, trial.seed, search.stream, given, parts[0][0], y[fold.train])
        for X, rows in parts[not search.scorer.on_train :]:
            for name in search.scorer.scorers:
                search.scorer.score(name, fitted, X, y[rows], search.given.for_score(rows, len(y)))
