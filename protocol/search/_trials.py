"""Searches: the one loop that runs what a strategy asks for, and the choice among the trials."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from protocol.core._rows import row_count
from protocol.search._fit_params import NO_PARAMS, FitParams
from protocol.search._model import Model, Params, Rows, stages
from protocol.search._task import Fold, Marks, Result, Unit
from protocol.search._traits import uses_seed
from protocol.search.execution._jobs import Job, Later, make_fold
from protocol.search.execution._workers import Workers
from protocol.search.sharing._shortcuts import shortcut_for
from protocol.search.sharing._tokens import token


@dataclass(frozen=True, eq=False)
class Round:
    """Candidates to score on some folds, and about how many trials will follow `later`.

    `folds` go by their numbers. Those below 0 are a strategy's own, and are in no result.
    """

    candidates: Sequence[int]
    folds: Mapping[int, tuple[Any, Any]]
    later: int = 0
    later_share: float = 1.0  # of a fold's training rows, in the mean of those trials


# A candidate's mean score over some folds of earlier rounds; NaN if it failed on any.
Scores = Callable[[int, Iterable[int]], float]
# All that strategies differ in. It is asked for its next round when the last one is scored.
Strategy = Callable[["Search", Scores], Iterator[Round]]


def full(search: "Search", scores: Scores) -> Iterator[Round]:
    """Score every candidate on every fold."""
    yield Round(range(len(search.candidates)), dict(enumerate(search.folds)))


@dataclass(frozen=True, eq=False)
class Search:
    """Candidates to score on `folds`, which are pairs of positions in `rows` and in `y`.

    A seed sets every `random_state` and the global generators. The seed None leaves the
    estimator as it is, and then `stream` seeds the global generators. A `strategy` may add to
    the `candidates`.
    """

    rows: Rows
    y: Any
    folds: Sequence[tuple[Any, Any]]
    model: Model
    candidates: list[Params]
    seeds: Sequence[int | None]
    scorer: Any
    stream: int = 0
    strategy: Strategy = field(default=full, kw_only=True)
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
    marks: Marks | None = None


Place = tuple[int, int | None, int]
# The finished trials of a candidate, by the positions of its search and of itself.
Known = Callable[[int, int], Iterable[Trial]]


def run_searches(
    searches: Sequence[Search],
    workers: Workers,
    *,
    known: Known = lambda search, candidate: (),
    on_start: Callable[[list[int], int], None] | None = None,
    on_trials: Callable[[list[tuple[int, Trial]]], None] | None = None,
) -> list[list[Trial]]:
    """Return each search's trials, by candidate, seed and fold. The `known` ones are not run.

    The searches take their rounds in step, so that they share the work on each fold. `on_start` is
    told about how many trials each has still to run, and how many are reused in all. `on_trials`
    gets the new trials of each task as it ends, each with the position of its search.
    """
    runs = [_Run(search, partial(known, index)) for index, search in enumerate(searches)]
    total = finished = 0

    def deliver(index: int, served: list[list[Place]], results: dict[int, Result]) -> list[Job]:
        nonlocal finished
        new = {
            place: _trial(place, result, len(served[number]))
            for number, result in results.items()
            for place in served[number]
        }
        runs[index].done.update(new)
        if on_trials:
            on_trials([(index, trial) for trial in new.values()])
        finished += len(new)
        workers.report(finished, total)
        return []

    left = [run.advance() for run in runs]
    if on_start:
        on_start(left, sum(len(run.done) for run in runs))
    while any(left):
        total, jobs = finished + sum(left), []
        folds: dict[Hashable, Fold] = {}
        for index, (search, run) in enumerate(zip(searches, runs, strict=True)):
            rows, y = search.rows, np.asarray(search.y)
            for (train, valid), groups, served in run.missing(workers.share_work):
                if (key := (rows.key, id(train), id(valid))) not in folds:
                    folds[key] = make_fold(rows, train, rows, valid)
                work = (folds[key], y, search.model, groups, search.scorer, search.stream)
                report = partial(deliver, index, served)
                jobs.append(Job(rows, rows, *work, report, given=search.given, later=run.later))
        workers.report(finished, total)
        workers.run(jobs)
        left = [run.advance() for run in runs]
    return [run.trials() for run in runs]


def _trial(place: Place, result: Result, shared_by: int) -> Trial:
    score = math.nan if result.error else result.value
    return Trial(
        *place,
        score,
        result.seconds / shared_by,
        result.error,
        result.converged,
        marks=result.marks,
    )


class _Run:
    """A search under way. Its strategy sees only the trials that it asked for, of all known."""

    def __init__(self, search: Search, known: Callable[[int], Iterable[Trial]]) -> None:
        self._search, self._known = search, known
        self._seeds = list(dict.fromkeys(search.seeds))
        self._rounds, self._round = search.strategy(search, self._mean), Round((), {})
        self.done: dict[Place, Trial] = {}

    def advance(self) -> int:
        """Go on to the next round that lacks trials, and return about how many are left in all."""
        for now in self._rounds:
            self._round, missing = now, 0
            for candidate in now.candidates:
                known = {(each.seed, each.fold): each for each in self._known(candidate)}
                for seed, fold in itertools.product(self._seeds, now.folds):
                    if (seed, fold) in known:
                        self.done.setdefault((candidate, seed, fold), known[seed, fold])
                    missing += (candidate, seed, fold) not in self.done
            if missing:
                return missing + now.later
        self._round = Round((), {})
        return 0

    @property
    def later(self) -> Later:
        """What follows this round, for each of its folds."""
        now, folds = self._round, self._search.folds
        rows = now.later_share * sum(len(train) for train, _ in folds) / len(folds)
        return Later(now.later / len(now.folds), rows)

    def missing(
        self, share_work: bool
    ) -> Iterator[tuple[tuple[Any, Any], list[list[Unit]], list[list[Place]]]]:
        """Yield each fold that lacks trials, its groups of units, and the trials of each unit."""
        fits = list(self._fits(share_work))
        for fold, pair in self._round.folds.items():
            groups: dict[Hashable, list[Unit]] = {}
            served: list[list[Place]] = []
            for key, candidate, seeds in fits:
                places = [(candidate, seed, fold) for seed in seeds]
                if missing := [place for place in places if place not in self.done]:
                    unit = Unit(len(served), self._search.candidates[candidate], seeds[0])
                    groups.setdefault(key, []).append(unit)
                    served.append(missing)
            if groups:
                yield pair, list(groups.values()), served

    def trials(self) -> list[Trial]:
        order = sorted(self.done, key=lambda it: (it[0], self._seeds.index(it[1]), it[2]))
        return [self.done[place] for place in order if place[2] >= 0]

    def _fits(self, share_work: bool) -> Iterator[tuple[Hashable, int, list[int | None]]]:
        """Yield each fit of the round with the seeds that it stands for. Equal keys share work."""
        search, seeds = self._search, self._seeds
        for candidate in self._round.candidates:
            params = search.candidates[candidate]
            shared = family(search.model, params) if share_work else None
            alike = share_work and len(seeds) > 1
            alike = alike and not uses_seed(search.model, params, row_count(search.rows.X))
            for same in [seeds] if alike else [[seed] for seed in seeds]:
                yield (shared or candidate, same[0]), candidate, same

    def _mean(self, candidate: int, folds: Iterable[int]) -> float:
        return float(np.mean([self.done[candidate, self._seeds[0], fold].score for fold in folds]))


def family(model: Model, params: Params) -> Hashable:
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
