"""Carry out a task in this process."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn import config_context

from protocol.core._asking import ask
from protocol.core._rows import copied
from protocol.search._conditions import (
    converged,
    convergence_warnings,
    generator_state,
    seed_generators,
    steady_conditions,
)
from protocol.search._model import Stage, configured, fit_stage, stages
from protocol.search._scoresheet import Scoresheet
from protocol.search._scoring import MetricScorer, sees_only_predictions
from protocol.search._task import NAN_SCORE, Result, Task, Unit, error_text
from protocol.search._traits import only_reads
from protocol.search.sharing._answer import Fitter
from protocol.search.sharing._shortcuts import serves_one, shortcut_for
from protocol.search.sharing._steps import Features, FoldSteps, Source, StepCache

# A task starts no further group after this long, so that its results are soon stored.
SLICE_SECONDS = 1.0

# Is told the numbers of the units whose fit starts now.
Begin = Callable[[list[int]], None]
End = Callable[[int, Result], None]


def run_task(task: Task, source: Source, cache: StepCache, begin: Begin, end: End) -> None:
    """Run the task's groups until they or the time slice run out, and report on each unit."""
    deadline = time.perf_counter() + SLICE_SECONDS
    with steady_conditions(), config_context(**task.sklearn_config):
        runner = _Runner(task, source, cache, begin)
        for group in task.groups:
            for unit, result in runner.run(group):
                end(unit.number, result)
            if time.perf_counter() > deadline:
                break


class _Runner:
    def __init__(self, task: Task, source: Source, cache: StepCache, begin: Begin) -> None:
        self._task, self._cache, self._begin = task, cache, begin
        self._steps = FoldSteps(task, source, cache)
        only_predicts = task.scorer is None or sees_only_predictions(task.scorer)
        self._shares_steps = only_predicts and not (task.given.may_reach_any_step or task.held)
        weights = task.given.weights  # libsvm renumbers the rows when one has none
        self._tries_shortcuts = self._shares_steps and (weights is None or bool(weights.all()))

    def run(self, group: list[Unit]) -> Iterator[tuple[Unit, Result]]:
        last = stages(self._task.model.estimator, group[0].params)[-1].template
        gains = len(group) > 1 or (self._task.share_work and serves_one(last))
        shared = self._together(group) if gains and self._tries_shortcuts else {}
        yield from shared.items()
        for unit in group:
            if unit not in shared:
                self._begin([unit.number])
                yield unit, self._alone(unit)

    def _seed(self, unit: Unit) -> None:
        seed_generators(unit.seed, self._task.stream)

    def _together(self, group: list[Unit]) -> dict[Unit, Result]:
        """Return what the group's shortcut can answer. Any doubt or error leaves a unit out."""
        task, values = self._task, {}
        numbers = [unit.number for unit in group]
        self._begin(numbers)
        start = self._steps.clock()
        try:
            with convergence_warnings() as caught:
                *first, last = stages(task.model.estimator, group[0].params)
                shortcut = shortcut_for(last.template)
                assert shortcut is not None
                self._seed(group[0])
                features = self._cache.lend(self._steps.after(first, group[0].seed), read_only=True)
                common = {k: v for k, v in last.params.items() if k not in shortcut.PARAMETERS}
                estimator = configured(last.template, common, group[0].seed)
                own = {name: getattr(estimator, name, None) for name in shortcut.PARAMETERS}
                variants = [
                    own | stages(task.model.estimator, unit.params)[-1].params for unit in group
                ]
                stage = Stage(last.template, common)
                fit = partial(fit_stage, stage, group[0].seed, task.stream, task.given)
                rows = (features.train, task.y_train, features.new)
                fitter = Fitter(fit, task.given.weights)
                answers = shortcut.answer(estimator, fitter, variants, *rows)
                for position, answer in answers:
                    values[group[position]] = self._asked(answer, group[position], features.new)
                    self._begin(numbers)
        except Exception:
            self._tries_shortcuts = False  # The next group would most likely fail alike.
            return {}
        if not values or not converged(caught):
            return {}
        seconds = (self._steps.clock() - start) / len(values)
        return {
            unit: replace(result, seconds=seconds, converged=features.converged)
            for unit, result in values.items()
        }

    def _alone(self, unit: Unit) -> Result:
        start = self._steps.clock()
        try:
            with convergence_warnings() as caught:
                stage, features = self._what_is_left(unit)
                result = self._fit(stage, unit, features)
        except (Exception, SystemExit) as error:
            return Result(None, self._steps.clock() - start, error_text(error))
        seconds = self._steps.clock() - start
        return replace(result, seconds=seconds, converged=features.converged and converged(caught))

    def _what_is_left(self, unit: Unit) -> tuple[Stage, Features]:
        """Return what is left to fit after the shared steps, and the rows to fit it on."""
        whole = Stage(self._task.model.estimator, unit.params)
        if not self._task.share_work:
            return whole, self._steps.prepare()
        if self._shares_steps:
            *first, last = stages(whole.template, whole.params)
            self._seed(unit)
            try:
                features = self._steps.after(first, unit.seed)
            except Exception:  # The whole pipeline raises it again, if it is a real error.
                pass
            else:
                return last, self._cache.lend(features, read_only=only_reads(last.template))
        return whole, self._cache.lend(self._steps.prepared())

    def _fit(self, stage: Stage, unit: Unit, features: Features) -> Result:
        task = self._task
        held = task.held and replace(task.held, X=features.held)
        estimator = fit_stage(
            stage, unit.seed, task.stream, task.given, features.train, task.y_train, None, held
        )
        if isinstance(task.scorer, Scoresheet) and task.scorer.on_train:
            return self._marked(estimator, features.new, features.train)
        return self._asked(estimator, unit, features.new)

    def _asked(self, estimator: Any, unit: Unit, new: Any) -> Result:
        """Return the score or the predictions, as yet without their time."""
        task = self._task
        if task.classes is None:
            return self._score(estimator, new)
        # A step may write into its input, and the rows are needed more than once.
        copy = (lambda rows: rows) if only_reads(estimator) else copied
        predicted, state = ask(estimator, new, task.classes, copy=copy), generator_state()
        self._seed(unit)
        return Result(predicted, 0.0, drew=generator_state() != state)

    def _score(self, estimator: Any, X: Any) -> Result:
        task, scorer = self._task, self._task.scorer
        if isinstance(scorer, Scoresheet):
            return self._marked(estimator, X)
        if type(scorer) is MetricScorer:
            score, codes = scorer.with_labels(estimator, X, task.y_new, **task.score_params)
        else:
            score, codes = float(scorer(estimator, X, task.y_new.copy(), **task.score_params)), None
        if math.isnan(score):
            raise ValueError(NAN_SCORE)
        return Result(score, 0.0, codes=codes)

    def _marked(self, estimator: Any, new: Any, train: Any = None) -> Result:
        task = self._task
        own = None if train is None else (train, task.y_train, dict(task.given.score))
        score, marks = task.scorer.marks(estimator, (new, task.y_new, task.score_params), own)
        if math.isnan(score) and len(marks.test) == 1 and not (marks.train or marks.errors):
            raise ValueError(NAN_SCORE)
        return Result(score, 0.0, marks=marks)
