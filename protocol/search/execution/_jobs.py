"""A job: the units that one fold of one model still has to fit, as the scheduler sees them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from protocol.core._classes import Classes
from protocol.core._rows import row_count
from protocol.search._fit_params import NO_PARAMS, FitParams
from protocol.search._model import Model, Rows, stages
from protocol.search._task import Fold, Result, Unit
from protocol.search._traits import known_name
from protocol.search.sharing._tokens import array_token

# Rough times for a fit, relative to each other. They decide the order of the work, nothing else.
_WEIGHTS = {
    **dict.fromkeys(("BernoulliNB", "DummyClassifier", "GaussianNB", "MultinomialNB"), 1),
    **dict.fromkeys(("DecisionTreeClassifier", "KNeighborsClassifier", "LinearSVC"), 5),
    "LogisticRegression": 10,
    "SVC": 50,
    "HistGradientBoostingClassifier": 500,
}
_UNKNOWN_WEIGHT = 200


class Later(NamedTuple):
    """A job's part of the trials that later rounds will add, and their mean training rows."""

    trials: float = 0.0
    rows: float = 0.0


_NO_MORE = Later()


@dataclass(frozen=True, eq=False)
class Job:
    """`y` and `given` are for all `rows`; a task gets only what its fold needs.

    `deliver` takes results by unit number, and returns any jobs that follow from them.
    """

    rows: Rows
    new_rows: Rows
    fold: Fold
    y: Any
    model: Model
    groups: list[list[Unit]]
    scorer: Any
    stream: int
    deliver: Callable[[dict[int, Result]], list["Job"]]
    classes: Classes | None = None
    given: FitParams = NO_PARAMS
    later: Later = _NO_MORE

    def fitted_fold(self) -> Fold:
        """Return the fold, with the model's evaluation set taken out of its training rows."""
        train, held = self.rows.training_parts(self.model, self.fold.train, self.y)
        if held is None:
            return self.fold
        identity = (self.fold.identity, array_token(train), array_token(held))
        return replace(self.fold, identity=identity, train=train, held=held)

    def cost(self) -> float:
        """Guess how long the job takes, in no particular unit."""
        last = stages(self.model.estimator, {})[-1].template
        weight = _WEIGHTS.get(known_name(last) or "", _UNKNOWN_WEIGHT)
        columns = math.prod(getattr(self.rows.X, "shape", ())[1:])
        return float(weight * len(self.groups) * (1000 + len(self.fold.train) * columns**0.5))


class Watcher(Protocol):
    """Is told of the jobs of each call of the workers, and of their results as these come."""

    def queued(self, jobs: Sequence[Job]) -> None: ...

    def finished(self, job: Job, results: Mapping[int, Result]) -> None: ...


def make_fold(rows: Rows, train: Any, new_rows: Rows, new: Any) -> Fold:
    """Describe a fold. None stands for all rows."""
    train, new = _positions(train, rows), _positions(new, new_rows)
    identity = (rows.key, array_token(train), new_rows.key, array_token(new))
    return Fold(identity, rows.key, train, new_rows.key, new, rows.kinds, sparse.issparse(rows.X))


def _positions(index: Any, rows: Rows) -> Any:
    if index is None:
        return np.arange(row_count(rows.X))
    array = np.asarray(index)
    return np.flatnonzero(array) if array.dtype == bool else array


def longest_first(jobs: list[Job]) -> list[Job]:
    """Start with the fold that has the longest job, and within a fold with the longest jobs.

    A fold's jobs stay together, so that a bounded cache is enough to share its preprocessing.
    """
    by_fold: dict[Any, list[Job]] = {}
    for job in sorted(jobs, key=Job.cost, reverse=True):
        by_fold.setdefault(job.fold.identity, []).append(job)
    return [job for together in by_fold.values() for job in together]


def first_of_each(jobs: list[Job]) -> list[Job]:
    """Return the first job of each model on each set of rows."""
    firsts: dict[tuple[str, str], Job] = {}
    for job in jobs:
        firsts.setdefault((job.rows.key, job.model.name), job)
    return list(firsts.values())
