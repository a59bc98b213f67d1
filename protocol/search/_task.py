"""A task is plain data in and plain data out: one fold, and a batch of candidates."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from protocol.core._classes import AnswerError, Classes
from protocol.core._rows import Index
from protocol.search._fit_params import NO_PARAMS, FitParams
from protocol.search._model import Model, Params
from protocol.search.libraries._library import EvalSet

NAN_SCORE = "the score is NaN"
# Networks and boosters raise errors of their own when memory runs out.
_PASSING = re.compile(
    r"^(MemoryError|TimeoutError|WorkerDied|OutOfMemoryError|ResourceExhaustedError)"
    r"|out of memory|bad_alloc|bad allocation|can(no|')t allocate memory|not enough memory",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to fit and rows to predict, as positions in the `Rows` that `key` and `new_key` name.

    `identity` is equal for folds with the same features, whatever their labels.
    """

    identity: Hashable
    key: str
    train: Any
    new_key: str
    new: Any
    kinds: tuple[str, ...]
    is_sparse: bool
    held: Any = None  # the evaluation set, which `train` is then without


@dataclass(frozen=True, eq=False)
class Unit:
    """One fit. `number` is what its result goes by."""

    number: int
    params: Params
    seed: int | None


@dataclass(frozen=True, eq=False)
class Task:
    """Fit each unit and score it, or else predict `classes`. A group's units may share a fit.

    `stream` seeds the global generators for a unit that has no seed.
    """

    fold: Fold
    y_train: Any
    y_new: Any
    model: Model
    groups: list[list[Unit]]
    scorer: Any
    stream: int
    share_work: bool
    sklearn_config: dict[str, Any]
    classes: Classes | None = None
    given: FitParams = NO_PARAMS  # for the rows that are fitted
    score_params: Params = field(default_factory=dict)
    held: EvalSet | None = None  # without its features

    @property
    def numbers(self) -> list[int]:
        """List the numbers of the units."""
        return [unit.number for group in self.groups for unit in group]


@dataclass(frozen=True)
class Marks:
    """All the scores of a fit by name, the seconds that scoring took, and why any are missing."""

    test: dict[str, float]
    train: dict[str, float]
    seconds: float
    errors: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Result:
    """A unit's score or `Predictions`, or else the reason why it has none.

    `drew` tells whether a fit that predicts drew from a global generator. `codes` are the class
    numbers that a study's metric of labels was scored on.
    """

    value: Any
    seconds: float
    error: str | None = None
    converged: bool = True
    drew: bool = False
    codes: Index | None = None
    marks: Marks | None = None


@dataclass
class Outcome:
    """The results of a task so far. Units that have none are still to do.

    `stopped` holds the units that were being fitted when their process died of `cause`, or with
    no cause was stopped for taking too long.
    """

    results: dict[int, Result] = field(default_factory=dict)
    stopped: list[int] = field(default_factory=list)
    cause: str | None = None
    seconds: float = 0.0


def error_text(error: BaseException) -> str:
    """Describe an exception in one line of bounded length."""
    if isinstance(error, AnswerError):
        return str(error)
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return " ".join(f"{name}: {error}".split())[:1000]


def is_passing(error: str) -> bool:
    """Tell whether a fit ran out of memory or time, or lost its worker, and so may yet succeed."""
    return bool(_PASSING.search(error))
