"""Final fits: a chosen candidate's predictions under each seed, and the fitted model itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from protocol.search._conditions import convergence_warnings, steady_conditions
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
from protocol.search._preprocess import fit_preprocessing, treatment
from protocol.search._task import Predicted, Result, Unit
from protocol.search._traits import uses_seed
from protocol.search.execution._jobs import Job, make_fold, n_rows
from protocol.search.execution._workers import Workers
from protocol.search.sharing._steps import take


@dataclass(frozen=True, eq=False)
class Fit:
    """Fit on the `train` positions of `rows` (None: all) with each seed, and predict `new`.

    `new` is positions in `rows`, or other `Rows`. No label outside `train` leaves this process.
    """

    rows: Rows
    y: Any
    train: Any
    model: Model
    params: Params
    seeds: Sequence[int | None]
    new: Any


@dataclass(frozen=True, eq=False)
class Prediction:
    """`labels` by seed and row, and `scores` by seed, row and class, if the model has any.

    Scores are `probabilities`, or else decision values. There is one seed if all predict alike,
    and none after an `error`.
    """

    seeds: list[int | None]
    classes: Any
    labels: Any
    scores: Any
    probabilities: bool
    seconds: float
    error: str | None = None
    converged: bool = True


def run_fits(
    fits: Sequence[Fit],
    workers: Workers,
    *,
    on_prediction: Callable[[int, Prediction], None] | None = None,
) -> list[Prediction]:
    """Return each fit's prediction, or hand it to `on_prediction` as it ends and return none."""
    kept: dict[int, Prediction] = {}
    total, finished = sum(len(fit.seeds) for fit in fits), 0

    def finish(index: int, prediction: Prediction) -> None:
        nonlocal finished
        (on_prediction or kept.__setitem__)(index, prediction)
        finished += len(fits[index].seeds)
        workers.report(finished, total)

    workers.report(0, total)
    workers.run(
        [_Seeds(index, fit, workers.share_work, finish).job() for index, fit in enumerate(fits)]
    )
    return [kept[index] for index in sorted(kept)]


class _Seeds:
    """Gathers one `Fit`, and fits no more seeds than can differ.

    A model that is known to use no randomness is fitted once. An unknown one without a
    `random_state` is fitted twice, and further only if it draws from a global generator or the
    two differ, as they do when it has a source of randomness of its own.
    """

    def __init__(
        self, index: int, fit: Fit, share_work: bool, finish: Callable[[int, Prediction], None]
    ) -> None:
        self._index, self._fit, self._finish = index, fit, finish
        self._y = np.asarray(fit.y)
        self._new_rows, new = (fit.new, None) if isinstance(fit.new, Rows) else (fit.rows, fit.new)
        self._fold = make_fold(fit.rows, fit.train, self._new_rows, new)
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
        return Job(
            fit.rows, self._new_rows, self._fold, self._y, fit.model, groups, None, 0, self._deliver
        )

    def _deliver(self, results: dict[int, Result]) -> list[Job]:
        self._results.update(results)
        if len(self._results) < self._wanted:
            return []
        ordered = [self._results[number] for number in range(self._wanted)]
        if self._on_trial and not any(result.error for result in ordered):
            values = [result.value for result in ordered]
            if values[0].drew or not _all_alike(values):
                self._wanted, self._on_trial = len(self._fit.seeds), False
                return [self.job()]
        self._results = {}
        self._finish(self._index, self._prediction(ordered))
        return []

    def _prediction(self, results: list[Result]) -> Prediction:
        classes = np.unique(self._y[self._fold.train])
        seconds = sum(result.seconds for result in results)
        if error := next((result.error for result in results if result.error), None):
            labels = np.empty((0, len(self._fold.new)), classes.dtype)
            return Prediction([], classes, labels, None, False, seconds, error)
        values = [result.value for result in results]
        values = values[:1] if _all_alike(values) else values
        scored = all(each.scores is not None and not np.isnan(each.scores).any() for each in values)
        return Prediction(
            seeds=list(self._fit.seeds[: len(values)]),
            classes=classes,
            labels=np.stack([_as_classes(each.labels, classes) for each in values]),
            scores=np.stack([each.scores for each in values]) if scored else None,
            probabilities=scored and values[0].probabilities,
            seconds=seconds,
            converged=all(result.converged for result in results),
        )


def _takes_seed(fit: Fit) -> bool:
    try:
        return bool(seed_parameters(configured(fit.model.estimator, fit.params, None)))
    except Exception:
        return False  # Its fit will fail too, and say why.


def _all_alike(values: list[Predicted]) -> bool:
    first = values[0]
    return all(
        np.array_equal(each.labels, first.labels) and np.array_equal(each.scores, first.scores)
        for each in values[1:]
    )


def _as_classes(labels: Any, classes: Any) -> Any:
    """Give labels the type of the classes, such as 1 for 1.0, unless that would change one."""
    if labels.dtype != classes.dtype and set(labels.tolist()) <= set(classes.tolist()):
        return labels.astype(classes.dtype)
    return labels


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
) -> Any:
    """Fit on all rows, exactly as `run_fits` does. The result takes raw columns."""
    y, everything = np.asarray(y), np.arange(n_rows(rows))
    how, stage = (
        treatment(model, rows.kinds, sparse.issparse(rows.X)),
        Stage(model.estimator, params),
    )
    with steady_conditions(), convergence_warnings():
        if how == "raw":
            X, before = take(rows.X, everything), []
        else:
            transformer, X = fit_preprocessing(
                how, rows.kinds, lambda positions: take(rows.X, positions), everything
            )
            intake = intake_steps(transformer, rows.kinds, take(rows.X, everything[:1]))
            before = [*intake, ("preprocess", transformer)]
        estimator = fit_stage(stage, seed, stream, X, y)
    restore_threads(estimator, stage)
    fitted = Pipeline([*before, ("model", estimator)]) if before else estimator
    if threshold is None:
        return fitted
    # As a NumPy number the threshold is not rounded to meet scores of lower precision.
    decided = FixedThresholdClassifier(
        FrozenEstimator(fitted), threshold=np.float64(threshold), pos_label=positive
    )
    return decided.fit(rows.X, y)
