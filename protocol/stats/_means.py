"""Tests on means: the t family, and the analysis of variance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from protocol.core._metrics import Floats
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._results import Alternative, Difference, TestResult, sided

# Scores that differ by less than this share of their size differ by rounding alone.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """An estimate whose error, divided by `se`, follows Student's t.

    Values that do not vary leave t undefined. Then only their sign is evidence, as from a
    number of coin tosses: `independent`, the count of independent values behind the estimate.
    """

    value: float
    se: float
    df: float
    independent: float

    def test(
        self, alternative: Alternative = "two-sided", alpha: float = 0.05, against: float = 0.0
    ) -> Difference:
        """Test the estimate against a value, and give the interval that matches the test."""
        check.known_alternative(alternative)
        tail = check.inside("alpha", alpha) / (2 if alternative == "two-sided" else 1)
        gap = self.value - against
        if self.se > 0:
            statistic = gap / self.se
            greater, less = special.stdtr(self.df, [-statistic, statistic])
        else:
            statistic = math.copysign(math.inf, gap) if gap else 0.0
            greater, less = (0.5**self.independent if side > 0 else 1.0 for side in (gap, -gap))
        half = t_quantile(tail, self.df) * self.se
        low = -math.inf if alternative == "less" else self.value - half
        high = math.inf if alternative == "greater" else self.value + half
        pvalue = sided(greater, less, alternative)
        return Difference(statistic, pvalue, self.value, low, high, self.se, self.df)


def t_quantile(tail: float, df: float) -> float:
    """Return the value that Student's t exceeds with probability `tail`."""
    return -float(special.ndtri(tail) if math.isinf(df) else special.stdtrit(df, tail))


def denoised(value: float, size: float) -> float:
    """Return 0 for what is only the rounding error of numbers of that size."""
    return 0.0 if abs(value) <= ROUNDING * size else float(value)


def mean_of(values: Floats, overlap: float = 0.0, size: float = 0.0) -> Estimate:
    """Estimate a mean. `overlap` is n_test / n_train for resampled values, else 0.

    `size` is that of the numbers that the values are differences of.
    """
    size = max(size, float(np.abs(values).max()))
    share = 1 / len(values) + overlap
    se = denoised(values.std(ddof=1), size) * math.sqrt(share)
    return Estimate(denoised(values.mean(), size), se, len(values) - 1, 1 / share)


def difference_of_means(x: Floats, y: Floats) -> Estimate:
    """Estimate the difference of two unpaired means; a single value counts as exact."""
    size = float(max(np.abs(x).max(), np.abs(y).max()))
    means = [mean_of(values) for values in (x, y) if len(values) > 1]
    variance = sum(mean.se**2 for mean in means)
    fewest = min(mean.df for mean in means)
    df = variance**2 / sum(mean.se**4 / mean.df for mean in means) if variance else fewest
    return Estimate(denoised(x.mean() - y.mean(), size), math.sqrt(variance), df, fewest + 1)


def paired_t(
    x: ArrayLike, y: ArrayLike, alternative: Alternative = "two-sided", alpha: float = 0.05
) -> Difference:
    """Test the mean of x - y over independent pairs. For folds, use `corrected_t`.

    When all differences are equal, t is undefined and the p-value is the sign test's.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.paired_t([91, 88, 95, 84], [89, 87, 91, 83]).pvalue, 3)
    0.066
    """
    first, second = check.array("x", x, 2), check.array("y", y, 2)
    check.same_length(x=len(first), y=len(second))
    return mean_of(first - second, size=np.abs(first).max()).test(alternative, alpha)


def welch_t(
    x: ArrayLike, y: ArrayLike, alternative: Alternative = "two-sided", alpha: float = 0.05
) -> Difference:
    """Test the difference of the means of two independent samples, whatever their variances.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.welch_t([91, 88, 95, 84], [80, 83, 81]).pvalue, 3)
    0.033
    """
    first, second = check.array("x", x, 2), check.array("y", y, 2)
    return difference_of_means(first, second).test(alternative, alpha)


def corrected_t(
    differences: ArrayLike,
    n_train: float,
    n_test: float,
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
) -> Difference:
    """Test differences over folds or resamples whose training sets overlap (Nadeau and Bengio).

    `n_train` and `n_test` are the rows of one split. The variance of the mean is multiplied by
    1 + splits · n_test / n_train, so that more repeats cannot drive it to zero.

    Examples
    --------
    >>> from protocol import stats
    >>> by_fold = [0.02, 0.04, 0.01, 0.03, 0.05]
    >>> round(stats.corrected_t(by_fold, n_train=80, n_test=20).pvalue, 3)
    0.047
    """
    values = check.array("differences", differences, 2)
    overlap = check.inside("n_test", n_test, math.inf) / check.inside("n_train", n_train, math.inf)
    return mean_of(values, overlap).test(alternative, alpha)


def anova(groups: Iterable[ArrayLike]) -> TestResult:
    """Test whether independent samples of equal variance have one mean (one-way F).

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.anova([[81, 83, 82], [85, 86, 87], [80, 82, 81]]).statistic, 1)
    21.0
    """
    listed = groups if isinstance(groups, Iterable) else []
    samples = [check.array("Each of groups", group, 1) for group in listed]
    if len(samples) < 2 or all(len(sample) == 1 for sample in samples):
        raise InputError("groups must hold at least two samples, one with more than one value.")
    pooled = np.concatenate(samples)
    size = np.abs(pooled).max()
    if not denoised(np.ptp(pooled), size):
        return TestResult(0.0, 1.0)
    if not any(denoised(np.ptp(sample), size) for sample in samples):
        raise InputError(
            "No sample in groups varies, so F is undefined. Repeats of a fit that uses no "
            "randomness are one value; compare the models on their rows with cochran_q."
        )
    result = stats.f_oneway(*samples)
    return TestResult(max(result.statistic, 0.0), result.pvalue if result.statistic > 0 else 1.0)
