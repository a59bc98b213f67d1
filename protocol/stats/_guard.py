"""The small-sample guard, which keeps a t honest when errors or disagreements are few.

A standard error from few errors is too small just when the estimate is too good. So a value that
lies w from the estimate is tested with the variance that the missing errors would add: w / h
errors that cost h each add h·w.
"""

import math
from dataclasses import dataclass

from scipy import optimize, special

from protocol.core._metrics import Metric, divide
from protocol.stats._means import Estimate, t_quantile
from protocol.stats._results import Interval
from protocol.stats._seeded import Terms

_UNSEEN_ROWS = 2.0  # every difference is tested as if so many more rows disagreed
_TRUSTED_ERRORS = 3.0  # a variance from so many errors is trusted by half
_FARTHEST = 1e-50  # SciPy's t quantiles are not reliable in every tail beyond this


def score_interval(
    estimate: Estimate, cost: float, gain: float, alpha: float, metric: Metric, n_classes: int
) -> Interval:
    """Give the scores that a t does not reject, when its variance changes with the score.

    With many errors the variance follows score · (1 - score), as in Wilson's interval. The fewer
    errors the standard error rests on, the more it grows by h·w instead.
    """
    t, variance = t_quantile(alpha / 2, estimate.df), estimate.se**2
    low, high = metric.bounds(n_classes)
    if not (metric.kind or low - 1e-9 <= estimate.value <= high + 1e-9):
        low, high = -math.inf, math.inf  # they were only found by trial
    value = min(max(estimate.value, low), high)
    shortfall = high - value if metric.greater_is_better else value - low
    if math.isinf(shortfall):  # errors cannot be counted, so both sides allow for missing ones
        far = _reach(variance, max(cost, gain), t)
        return Interval(value, max(value - far, low), min(value + far, high))
    share = shortfall / (high - low)
    slope = float(divide(variance * (1 - 2 * share), shortfall * (1 - share), 0))

    def reach(step: float, weight: float, slope: float) -> float:
        doubt = weight * _TRUSTED_ERRORS * step**2 / (variance + _TRUSTED_ERRORS * step**2)
        guard = doubt * step
        return _reach(variance, guard + (1 - doubt) * slope, t, bend=guard / (high - low))

    # A shortfall that adds no variance, such as a rare class that is always missed, may as well
    # be luck. For a loss it is the rule: even a perfect model's rows each lose something.
    unexplained = max(1 - float(divide(variance, cost * shortfall, 1)), 0.0)
    worse, better = (
        reach(cost, 1.0, slope),
        reach(
            max(cost, gain),
            unexplained if metric.needs == "labels" or metric.ranks else 0.0,
            -slope,
        ),
    )
    down, up = (worse, better) if metric.greater_is_better else (better, worse)
    return Interval(estimate.value, max(value - down, low), min(value + up, high))


@dataclass(frozen=True)
class GuardedT:
    """The guarded t of a difference, on the `estimate`'s standard error and any `seeds`.

    Each term of `seeds` is weighed by a t quantile of its own, which is Banerjee's bound.

    A mean over seeds can lead by many small parts of a row, against a few whole rows that did not
    come up. So a gap w is tested with a variance of at least `step` · w, as if whole rows had made
    it. Against one fit, the variance of the units that oppose the lead, `opposed`, comes on top
    toward zero, which makes it the score test of that fit's count of errors.
    """

    estimate: Estimate
    cost: float
    seeds: Terms = ()
    step: float = 0.0
    opposed: float = 0.0

    @property
    def variance(self) -> float:
        """The guarded variance, without the seeds' terms and the floor."""
        return self.estimate.se**2 + _UNSEEN_ROWS * self.cost**2

    def tails(self, against: float) -> tuple[float, float]:
        """Return the p-values for a true difference above `against`, and for one below it."""
        value = self.estimate.value
        gap, seen = value - against, max(0.0, value * math.copysign(1, against))
        variance = self.variance + self.cost * max(0.0, abs(against) - seen)
        variance = max(variance, self.step * abs(gap) + self._floor(gap * value > 0))
        tail = _tail(abs(gap), ((variance, self.estimate.df), *self.seeds))
        return (tail, 1 - tail) if gap > 0 else (1 - tail, tail)

    def interval(self, alpha: float, span: float) -> Interval:
        """Give the differences that `tails` does not reject, at most `span` from zero."""
        t = t_quantile(alpha / 2, self.estimate.df)
        extra = weighed(self.seeds, alpha / 2) / t**2
        variance = self.variance + extra

        def upper(value: float) -> float:
            if value + (reach := t * math.sqrt(variance)) > 0:
                reach = _reach(variance + self.cost * min(value, 0.0), self.cost, t)
            floor = _reach(self._floor(value < 0) + extra, self.step, t)
            return min(value + max(reach, floor), span)

        value = self.estimate.value
        return Interval(value, -upper(-value), upper(value))

    def _floor(self, toward_zero: bool) -> float:
        return self.opposed * toward_zero - sum(variance for variance, _ in self.seeds)


def weighed(terms: Terms, tail: float) -> float:
    """Return the square of the gap whose one-sided p-value is `tail`, by Banerjee's bound."""
    return sum(t_quantile(tail, df) ** 2 * variance for variance, df in terms if variance)


def _tail(gap: float, terms: Terms) -> float:
    """Invert `weighed`. Each term alone gives a smaller p, and the fewest df for all a larger."""
    least = max(float(special.stdtr(df, -gap / math.sqrt(v))) for v, df in terms if v)
    if len(terms) == 1:
        return least
    total, fewest = sum(v for v, _ in terms), min(df for _, df in terms)
    most = float(special.stdtr(fewest, -gap / math.sqrt(total)))

    def excess(log_tail: float) -> float:
        return weighed(terms, math.exp(log_tail)) - gap**2

    low, high = (math.log(max(each, _FARTHEST)) for each in (least, most))
    if excess(high) >= 0:
        return most
    return math.exp(low if excess(low) <= 0 else optimize.brentq(excess, low, high))


def _reach(variance: float, slope: float, t: float, bend: float = 0.0) -> float:
    """Solve w² = t²(variance + slope·w - bend·w²) for its larger root."""
    shift, scale = t**2 * slope / 2, 1 + t**2 * bend
    return (shift + math.sqrt(max(shift**2 + scale * t**2 * variance, 0.0))) / scale
