"""Choose a decision threshold from out-of-fold scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from protocol.core._classes import Classes
from protocol.core._metrics import Codes, Counts, Flags, Floats, Metric, counts_by_level, divide
from protocol.errors import InputError

Rule = float | str | dict[str, float]

_RATES = ("sensitivity", "specificity", "precision")
_MOST_TRIED = 500  # cuts at a time, for a metric that must be computed for each


def checked_rule(rule: Any) -> Rule | None:
    """Return a plan's `threshold`, or raise `ValueError` with what it should be."""
    if rule is None or (isinstance(rule, str) and rule in ("youden", "best")):
        return rule
    if type(rule) is float and 0 < rule < 1:
        return rule
    if isinstance(rule, dict) and len(rule) == 1:
        ((rate, target),) = rule.items()
        if rate in _RATES and type(target) in (int, float) and 0 < target <= 1:
            return {rate: float(target)}
    raise ValueError(
        'give "youden", "best", a probability between 0 and 1, or a target for sensitivity, '
        "specificity or precision, such as { sensitivity = 0.9 }"
    )


@dataclass(frozen=True)
class Cuts:
    """Every threshold, rising, with the weight of the positive and the negative rows it calls.

    A row is called positive when its score is at least the threshold. That lies halfway between
    two scores, so that it does not hinge on the last bit of one.
    """

    thresholds: Floats
    caught: Floats
    alarms: Floats
    rows: tuple[Flags, Floats, Floats | None]

    @classmethod
    def of(cls, is_positive: ArrayLike, scores: ArrayLike, weights: Floats | None = None) -> Self:
        truth, values = np.asarray(is_positive, dtype=bool), np.asarray(scores, dtype=float)
        if weights is not None:
            truth, values, weights = (each[weights > 0] for each in (truth, values, weights))
        if truth.all() or not truth.any() or not np.isfinite(values).all():
            raise InputError("A threshold needs finite scores for rows of both classes.")
        levels = np.unique(values)
        between = np.maximum(levels[:-1] / 2 + levels[1:] / 2, np.nextafter(levels[:-1], np.inf))
        cuts = np.concatenate([levels[:1], between, np.nextafter(levels[-1:], np.inf)])
        _, *sides = counts_by_level(truth, values, weights)
        caught, alarms = (np.append(0.0, each.cumsum())[::-1] for each in sides)
        return cls(cuts, caught, alarms, (truth, values, weights))

    def meeting(self, rule: str | dict[str, float]) -> tuple[float, bool]:
        """Return the threshold for a rule, and whether that reaches its target.

        "youden" maximises sensitivity plus specificity. A target for one of those is reached at
        the least cost to the other, and one for precision at the least cost to sensitivity.
        """
        caught, cleared = self.caught, self.alarms[0] - self.alarms
        positives, negatives = caught[0], cleared[-1]
        if isinstance(rule, str):
            return float(self.thresholds[np.argmax(caught * negatives + cleared * positives)]), True
        ((name, target),) = rule.items()
        rate, first, second = {
            "sensitivity": (caught / positives, cleared, caught),
            "specificity": (cleared / negatives, caught, cleared),
            "precision": (divide(caught, caught + self.alarms, 0), caught, cleared),
        }[name]
        reached = rate >= min(target, rate.max())
        chosen = np.lexsort((-second, -first, ~reached))[0]
        return float(self.thresholds[chosen]), bool(rate[chosen] >= target)

    def best(self, metric: Metric, classes: Classes) -> float:
        """Return the threshold with the best value of a metric of labels; of equals, the lowest.

        With a scorer and very many scores, an even grid of them is narrowed around its best.
        """
        first, last = 0, len(self.thresholds) - 1
        while True:
            count = last - first + 1 if metric.of_counts else min(last - first + 1, _MOST_TRIED)
            places = np.linspace(first, last, count).round().astype(np.intp)
            values = metric.sign * self._values(metric.on(classes.labels), classes.positive, places)
            if np.isnan(values).all():
                raise InputError(f"{metric.name} has no value at any threshold.")
            at = int(np.nanargmax(values.round(12)))
            if count > last - first:
                return float(self.thresholds[places[at]])
            first, last = places[max(at - 1, 0)], places[min(at + 1, count - 1)]

    def _values(self, metric: Metric, positive: int, places: Codes) -> Floats:
        truth, scores, weights = self.rows
        if metric.of_counts:
            caught, alarms = self.caught[places], self.alarms[places]
            missed, cleared = self.caught[0] - caught, self.alarms[0] - alarms
            pairs = (
                (cleared, caught),
                (cleared + alarms, caught + missed),
                (cleared + missed, caught + alarms),
            )
            return metric.of_counts(Counts(*map(np.column_stack, pairs)), 1)
        y = np.where(truth, positive, 1 - positive)
        each = (np.where(scores >= cut, positive, 1 - positive) for cut in self.thresholds[places])
        return np.array([metric.score(y, said, None, 2, positive, weights) for said in each])
