"""Searches: every candidate and seed on every fold, and the choice among them."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from protocol.core._rows import row_count
from protocol.search._fit_params import NO_PARAMS, FitParams
from protocol.search._model import Model, Params, Rows, stages
from protocol.search._task import Fold, Result, Unit
from protocol.search._traits import uses_seed
from protocol.search.execution._jobs import Job, make_fold
from protocol.search.execution._workers import Workers
from protocol.search.sharing._shortcuts import shortcut_for
from protocol.search.sharing._tokens import token


@dataclass(frozen=True, eq=False)
class Search:
    """Candidates to score on `folds`, which are pairs of positions in `rows` and in `y`.

    A seed sets every `random_state` and the global generators. The seed None leaves the
    estimator as it is, and then `stream` seeds the global generators.
    """

    rows: Rows
    y: Any
    folds: Sequence[tuple[Any, Any]]
    model: Model
    candidates: Sequence[Params]
    seeds: Sequence[int | None]
    scorer: Any
    stream: int = 0
    given: FitParams = NO_PARAMS


@dataclass(frozen=True, slots=True)
class Trial:
    """One candidate and seed on one fold. A trial that failed has an `error` and the score NaN."""

    candidate: int
    seed: int | None
    fold: int
    score: float
    seconds: float
    error: str | None = None
    converged: bool = True


Place = tuple[int, int | None, int]
Known = Sequence[Sequence[Trial]] | None


def _places(search: Search) -> Iterator[Place]:
    for candidate in range(len(search.candidates)):
        for seed in dict.fromkeys(search.seeds):
            for fold in range(len(search.folds)):
                yield candidate, seed, fold


def _by_place(searches: Sequence[Search], known: Known) -> list[dict[Place, Trial]]:
    return [
        {(trial.candidate, trial.seed, trial.fold): trial for trial in trials}
        for trials in known or [()] * len(searches)
    ]


def count_fits(searches: Sequence[Search], known: Known = None) -> list[int]:
    """Count the trials that each search still has to run."""
    return [
        sum(place not in done for place in _places(search))
        for search, done in zip(searches, _by_place(searches, known), strict=True)
    ]


def run_searches(
    searches: Sequence[Search],
    workers: Workers,
    *,
    known: Known = None,
    on_trials: Callable[[list[tuple[int, Trial]]], None] | None = None,
) -> list[list[Trial]]:
    """Return each search's trials, by candidate, seed and fold. The `known` ones are not run.

    `on_trials` gets the new trials of each task as it ends, each with the position of its search.
    """
    done = _by_place(searches, known)
    total, finished = sum(count_fits(searches, known)), 0

    def deliver(index: int, served: list[list[Place]], results: dict[int, Result]) -> list[Job]:
        nonlocal finished
        new = {
            place: _trial(place, result, len(served[number]))
            for number, result in results.items()
            for place in served[number]
        }
        done[index].update(new)
        if on_trials:
            on_trials([(index, trial) for trial in new.values()])
        finished += len(new)
        workers.report(finished, total)
        return []

    jobs = []
    folds: dict[Hashable, Fold] = {}
    for index, search in enumerate(searches):
        planner, y = _Planner(search, workers.share_work), np.asarray(search.y)
        for number, (train, valid) in enumerate(search.folds):
            groups, served = planner.groups(number, done[index])
            if not groups:
                continue
            key = (search.rows.key, id(train), id(valid))
            if key not in folds:
                folds[key] = make_fold(search.rows, train, search.rows, valid)
            rows, model, report = search.rows, search.model, partial(deliver, index, served)
            work = (folds[key], y, model, groups, search.scorer, search.stream, report)
            jobs.append(Job(rows, rows, *work, given=search.given))
    workers.report(0, total)
    workers.run(jobs)
    return [
        [trials[place] for place in _places(search)]
        for search, trials in zip(searches, done, strict=True)
    ]


def _trial(place: Place, result: Result, shared_by: int) -> Trial:
    score = math.nan if result.error else result.value
    return Trial(*place, score, result.seconds / shared_by, result.error, result.converged)


class _Planner:
    """Finds the trials of a search that one fit can answer together."""

    def __init__(self, search: Search, share_work: bool) -> None:
        self._search = search
        seeds = list(dict.fromkeys(search.seeds))
        self._fits: list[tuple[Hashable, int, list[int | None]]] = []
        for candidate, params in enumerate(search.candidates):
            family = _family(search.model, params) if share_work else None
            alike = share_work and len(seeds) > 1
            alike = alike and not uses_seed(search.model, params, row_count(search.rows.X))
            for same in [seeds] if alike else [[seed] for seed in seeds]:
                self._fits.append(((family or candidate, same[0]), candidate, same))

    def groups(
        self, fold: int, done: dict[Place, Trial]
    ) -> tuple[list[list[Unit]], list[list[Place]]]:
        """Return the fold's groups of units, and the trials that each unit serves."""
        groups: dict[Hashable, list[Unit]] = {}
        served: list[list[Place]] = []
        for key, candidate, seeds in self._fits:
            places = [(candidate, seed, fold) for seed in seeds]
            if missing := [place for place in places if place not in done]:
                unit = Unit(len(served), self._search.candidates[candidate], seeds[0])
                groups.setdefault(key, []).append(unit)
                served.append(missing)
        return list(groups.values()), served


def _family(model: Model, params: Params) -> Hashable:
    """Return what the candidates that a shortcut serves together have in common, if any does."""
    *first, last = stages(model.estimator, params)
    shortcut = shortcut_for(last.template)
    if shortcut is None:
        return None
    common = {key: value for key, value in last.params.items() if key not in shortcut.PARAMETERS}
    before = tuple((id(stage.template), token(stage.params)) for stage in first)
    return before, id(last.template), token(common)


def best(trials: Iterable[Trial], n_folds: int) -> tuple[int, int | None, float] | None:
    """Return the candidate and seed with the best mean score, and that score; None if all failed.

    As in `GridSearchCV`, the first candidate wins a tie; then the lowest seed does. A candidate
    that lacks a score on any fold cannot win.
    """
    scores: dict[tuple[int, int | None], list[float]] = {}
    for trial in trials:
        row = scores.setdefault((trial.candidate, trial.seed), [math.nan] * n_folds)
        row[trial.fold] = trial.score
    order = sorted(scores, key=lambda key: (key[0], key[1] or 0))
    means = np.array([scores[key] for key in order], dtype=float).reshape(-1, n_folds).mean(axis=1)
    scored = np.flatnonzero(~np.isnan(means))
    if len(scored) == 0:
        return None
    winner = int(scored[np.argmax(means[scored])])
    return *order[winner], float(means[winner])
