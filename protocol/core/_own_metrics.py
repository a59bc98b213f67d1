"""A metric that is known only by its values: the user's own, or a scorer of scikit-learn's."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.core._metrics import Codes, Floats, Metric

_NOISE = 1e-9


@dataclass(frozen=True, eq=False)
class Answers:
    """What a scorer is shown. `y` and `predicted` are positions in `labels`."""

    labels: NDArray[Any]
    positive: int
    y: Codes
    predicted: Codes
    scores: Floats | None = None
    weights: Floats | None = None

    @classmethod
    def made_up(cls, labels: Sequence[Any], positive: int, number: int = 0) -> Self:
        """Make the answers of a middling model. Each `number` has another mix of the classes."""
        count, draw = len(labels), np.random.RandomState(number)
        sizes = draw.randint(30, 90, count) if count < 20 else draw.randint(4, 12, count)
        y = draw.permutation(np.arange(count).repeat(sizes))
        votes = draw.randint(1, 1000, (len(y), count)) + 300 * np.eye(count, dtype=int)[y]
        scores = votes / votes.sum(axis=1, keepdims=True)
        return cls(np.array(labels), positive, y, scores.argmax(axis=1), scores)

    def take(self, rows: Codes) -> Self:
        scores, weights = (None if it is None else it[rows] for it in (self.scores, self.weights))
        y, predicted = self.y[rows], self.predicted[rows]
        return replace(self, y=y, predicted=predicted, scores=scores, weights=weights)

    def saying(self, predicted: Codes) -> Self:
        """Return the same rows with other answers, given with certainty."""
        return replace(self, predicted=predicted, scores=np.eye(len(self.labels))[predicted])

    def table(self) -> Self:
        """Return a row for each pair of true and predicted label, weighed by how often it is."""
        count = len(self.labels)
        sums = np.bincount(self.y * count + self.predicted, self.weights).astype(float)
        cells = np.flatnonzero(sums)
        y, predicted = cells // count, cells % count
        return replace(self, y=y, predicted=predicted, scores=None, weights=sums[cells])

    def digest(self, *more: object) -> str:
        found = hashlib.sha256(repr((self.labels.tolist(), int(self.positive), more)).encode())
        for part in (self.y, self.predicted, self.scores, self.weights):
            found.update(b"-" if part is None else part.astype("<f8").tobytes())
        return found.hexdigest()[:16]


@dataclass(frozen=True)
class OwnMetric(Metric):
    """Its traits are what trying the `function` has shown, and `definition` is what it is known by.

    It `weighs` if it heeds weights, and `repeats` if a weight of 2 is a row that is there twice.
    `values` keeps each value by a digest of what was scored, and stands in for a function that is
    not at hand.
    """

    definition: Mapping[str, Any] = field(default_factory=dict, hash=False)
    weighs: bool = False
    repeats: bool = False
    ranking: bool = False
    function: Callable[[Answers], float] | None = field(default=None, compare=False)
    values: dict[str, float] | None = field(default=None, compare=False)
    labels: tuple[Any, ...] = field(default=(), compare=False)
    _known: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def ranks(self) -> bool:
        return self.ranking

    def on(self, labels: Sequence[Any]) -> Self:
        return (
            self if tuple(labels) == self.labels else replace(self, labels=tuple(labels), _known={})
        )

    def score(
        self,
        y: ArrayLike,
        predicted: ArrayLike | None,
        scores: ArrayLike | None,
        n_classes: int,
        positive: int | None = None,
        weights: Floats | None = None,
    ) -> float:
        answers = self._answers(y, predicted, scores, positive, weights)
        if not len(answers.y) or (self.needs != "labels" and scores is None):
            return math.nan
        if self.needs != "labels":
            return self._value(answers)
        if answers.predicted.min() < 0:
            return math.nan
        table = answers.table()
        key = table.digest(len(answers.y), weights is None)
        if key not in self._known:
            self._known[key] = self._value(table if self.repeats else answers, key)
        return float(self._known[key])

    def failure(self, *arguments: Any) -> str | None:
        """Say what the function raises for these arguments of `score`, if it does."""
        y, predicted, scores, _, positive, weights = arguments
        try:
            self._call(self._answers(y, predicted, scores, positive, weights))
        except Exception as error:
            return " ".join(f"{type(error).__name__}: {error}".split())[:300]
        return None

    def bounds(self, n_classes: int) -> tuple[float, float]:
        """Take the value of all rows right, or all wrong, where it is the same for any classes.

        It must also lie beyond that of every other answer that is tried.
        """
        if "bounds" not in self._known:
            tried = np.array(list(self._extremes())) if self.labels else np.full((1, 4), np.nan)
            ends = [-math.inf, math.inf]
            for column, sign in ((0, self.sign), (1, -self.sign)):
                end = float(tried[0, column])
                beyond = sign * (tried - end) > _NOISE
                if np.ptp(tried[:, column]) <= _NOISE and not beyond.any():
                    ends[sign > 0] = round(end, 9) + 0.0
            self._known["bounds"] = ends if ends[0] < ends[1] else [-math.inf, math.inf]
        low, high = self._known["bounds"]
        return low, high

    def _extremes(self) -> Iterator[list[float]]:
        count = len(self.labels)
        for number in range(3):
            rows = Answers.made_up(self.labels, count - 1, number)
            ways = (rows.y, (rows.y + 1 + number % max(count - 1, 1)) % count, rows.y * 0)
            yield [self._value(each) for each in (*map(rows.saying, ways), rows)]

    def _answers(self, y: Any, said: Any, scores: Any, positive: int | None, w: Any) -> Answers:
        scores = None if self.needs == "labels" or scores is None else np.asarray(scores, float)
        positive = len(self.labels) - 1 if positive is None else positive
        codes = (np.asarray(each, dtype=np.intp) for each in (y, said))
        return Answers(np.array(self.labels), positive, next(codes), next(codes), scores, w)

    def _value(self, answers: Answers, key: str = "") -> float:
        """Return NaN where the function fails: once the look is spent, nothing may crash."""
        key = key if key or self.values is None else answers.digest()
        if self.values is not None and key in self.values:
            return self.values[key]
        try:
            value = self._call(answers)
        except Exception:
            value = math.nan
        value = value if math.isfinite(value) else math.nan
        if self.values is not None:
            self.values[key] = value
        return value

    def _call(self, answers: Answers) -> float:
        if self.function is None:
            return math.nan
        with warnings.catch_warnings(action="ignore"):
            return self.function(answers)
