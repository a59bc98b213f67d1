"""`tpe`: Optuna's tree-structured Parzen estimator proposes each candidate from those before it.

The sampler is seeded, and hears of the candidates in the order in which it proposed them. So it
proposes the same ones for any number of workers, and again after a kill.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from protocol.errors import InputError
from protocol.search._model import Model, Params
from protocol.search._spaces import ValueRange, grids, is_distribution, is_number, most_candidates
from protocol.search._trial_spaces import Proposal, TrialSpace, propose, quiet_optuna
from protocol.search._trials import Round, Scores, Search
from protocol.search.sharing._tokens import token

_AT_RANDOM = 10  # Optuna's own number of first trials. They run side by side.
_REPEATS = 5  # After so many known candidates in a row, the next is drawn at random,
_PATIENCE = 20  # and after this many for each candidate so far, the space has run out.
_TAIL = 1e-6


@dataclass(frozen=True)
class Tpe:
    """Adds up to `budget` distinct candidates to a search, and tells `proposed` of each.

    Unless it is `strict`, a draw for which the space raises is passed over. That is for searches
    that run when the space can no longer be mended.
    """

    budget: int
    seed: int
    proposed: Callable[[Proposal], None]
    strict: bool = True

    def __call__(self, search: Search, scores: Scores) -> Iterator[Round]:
        sampler, folds = (
            _Sampler(search.model, self.seed, self.strict),
            dict(enumerate(search.folds)),
        )
        while (count := len(search.candidates)) < self.budget:
            asked = sampler.ask(1 if count else min(_AT_RANDOM, self.budget))
            if not asked:
                return
            for proposal in asked:
                search.candidates.append(proposal.params)
                self.proposed(proposal)
            new = range(count, len(search.candidates))
            yield Round(new, folds, later=(self.budget - new.stop) * len(folds))
            sampler.tell([scores(candidate, folds) for candidate in new])


def has_choice(model: Model, budget: int) -> bool:
    """Tell whether a space holds more than the budget. If not, every strategy tries all of it."""
    return most_candidates(model.space, budget + 1) > budget


def as_function(space: Any) -> TrialSpace:
    """Return any space as a function of an Optuna trial."""
    return space if callable(space) else partial(_suggest, grids(space))


class _Sampler:
    """Asks Optuna for candidates that are new, so that no part of the budget goes to a repeat."""

    def __init__(self, model: Model, seed: int, strict: bool) -> None:
        self._name, self._space, self._strict = model.name, as_function(model.space), strict
        self._seen: set[Hashable] = set()
        self._waiting: list[Any] = []
        with quiet_optuna() as optuna:
            self._tpe = optuna.samplers.TPESampler(n_startup_trials=_AT_RANDOM, seed=seed)
            self._random = optuna.samplers.RandomSampler(seed=seed + 1)
            self._study = optuna.create_study(direction="maximize", sampler=self._tpe)
            if model.baseline:  # Its lists start with the library's default, which is always tried.
                default = {f"0 {key}": _ordered(it).index(it[0]) for key, it in model.space.items()}
                self._study.enqueue_trial(default)

    def ask(self, count: int) -> list[Proposal]:
        """Return so many new candidates, or fewer if the space runs out."""
        found: list[Proposal] = []
        repeats = 0
        with quiet_optuna() as optuna:
            while len(found) < count and repeats <= _PATIENCE * (len(self._seen) + _AT_RANDOM):
                self._study.sampler = self._tpe if repeats < _REPEATS else self._random
                trial = self._study.ask()
                try:
                    proposal = propose(self._space, trial)
                except InputError as error:
                    if self._strict:
                        raise InputError(f'Model "{self._name}": {error}') from error
                    proposal = None
                if proposal is None or (key := token(proposal.params)) in self._seen:
                    self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
                    repeats += 1
                else:
                    self._seen.add(key)
                    self._waiting.append(trial)
                    found.append(proposal)
                    repeats = 0
        return found

    def tell(self, scores: list[float]) -> None:
        """Hand in the scores of the last candidates. One that failed counts as the worst."""
        with quiet_optuna():
            for trial, score in zip(self._waiting, scores, strict=True):
                self._study.tell(trial, -math.inf if math.isnan(score) else score)
        self._waiting = []


def _suggest(parts: list[Mapping[str, Any]], trial: Any) -> Params:
    at = trial.suggest_categorical("grid", range(len(parts))) if len(parts) > 1 else 0
    return {key: _value(trial, f"{at} {key}", parts[at][key]) for key in sorted(parts[at])}


def _value(trial: Any, name: str, values: Any) -> Any:
    """Suggest a value, so that near values are near for the sampler too."""
    if isinstance(values, ValueRange):
        suggest = trial.suggest_int if values.integer else trial.suggest_float
        return suggest(name, values.low, values.high, log=values.log)
    if not is_distribution(values):
        listed = _ordered(values)
        if all(map(is_number, listed)):
            return listed[trial.suggest_int(name, 0, len(listed) - 1)]
        return listed[trial.suggest_categorical(name, range(len(listed)))]
    if hasattr(values, "ppf"):  # A uniform quantile gives the distribution itself.
        value = values.ppf(trial.suggest_float(name, _TAIL, 1 - _TAIL))
        return int(value) if hasattr(values, "pmf") else float(value)
    value = values.rvs(random_state=np.random.RandomState(trial.suggest_int(name, 0, 2**31 - 1)))
    return value.item() if isinstance(value, np.generic) else value


def _ordered(values: Any) -> list[Any]:
    return sorted(values) if all(map(is_number, values)) else list(values)
