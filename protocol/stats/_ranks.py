"""Tests on ranks, for comparing models over datasets or several models over rows."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from protocol.core._metrics import Floats
from protocol.stats import _checks as check
from protocol.stats._results import Alternative, TestResult, sided

# Up to here SciPy tries every choice of signs when there are ties, but takes seconds for it.
_ENUMERATED = 13
_MOST_EXACT = 300  # beyond, the normal approximation with its correction for ties is close


@dataclass(frozen=True)
class Ranking(TestResult):
    """Friedman's test, each model's mean rank (1 is best) and Nemenyi's critical difference."""

    mean_ranks: tuple[float, ...]
    critical_difference: float


def wilcoxon(differences: ArrayLike, alternative: Alternative = "two-sided") -> TestResult:
    """Test whether independent differences are symmetric about zero; zeros are left out.

    The statistic is the sum of the ranks of the positive differences less that of the negative.
    Differences that agree but for rounding are ties, and with ties the p-value is exact.

    Examples
    --------
    >>> from protocol import stats
    >>> stats.wilcoxon([0.02, 0.05, 0.01, 0.03, 0.04, 0.06]).pvalue
    0.03125
    """
    values = check.array("differences", differences, 1)
    check.known_alternative(alternative)
    precision = 5e-5 if np.asarray(differences).dtype == np.float32 else 1e-10
    return signed_rank(with_ties(values, precision * np.abs(values)), alternative)


def with_ties(differences: Floats, noise: Floats) -> Floats:
    """Give one size to differences that only their rounding errors, `noise`, set apart."""
    sizes = np.where(np.abs(differences) <= noise, 0.0, np.abs(differences))
    order = np.argsort(sizes, kind="stable")
    rising, noise = sizes[order], np.where(sizes > 0, noise, 0.0)[order]
    starts = np.append(True, np.diff(rising) > noise[1:] + noise[:-1])
    sizes[order] = rising[starts][starts.cumsum() - 1]
    return np.asarray(np.sign(differences) * sizes)


def signed_rank(values: Floats, alternative: Alternative, exact_ties: bool = True) -> TestResult:
    """Run Wilcoxon's test on values whose ties are exact."""
    values = values[values != 0]
    if len(values) == 0:
        return TestResult(0.0, 1.0)
    ranks = stats.rankdata(np.abs(values))
    observed = ranks @ np.sign(values)
    tied = exact_ties and len(np.unique(ranks)) < len(ranks) <= _MOST_EXACT
    if len(values) > _ENUMERATED and not tied:
        return TestResult(observed, stats.wilcoxon(values, alternative=alternative).pvalue)
    doubled = (2 * ranks).astype(int)  # tied ranks end in a half
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    positive = doubled[values > 0].sum()
    greater, less = chances[positive:].sum(), chances[: positive + 1].sum()
    return TestResult(observed, sided(greater, less, alternative))


def friedman(scores: ArrayLike, alpha: float = 0.05) -> Ranking:
    """Test whether models rank alike, from datasets x models scores where higher is better.

    Examples
    --------
    >>> from protocol import stats
    >>> scores = [[0.9, 0.8, 0.7], [0.8, 0.9, 0.6], [0.9, 0.7, 0.6], [0.7, 0.6, 0.5]]
    >>> list(stats.friedman(scores).mean_ranks)
    [1.25, 1.75, 3.0]
    """
    table = check.array("scores", scores, 2, 2)
    n, k = table.shape
    ranks = stats.rankdata(-table, axis=1)
    test = _rank_test(ranks)
    critical = _studentized_range(check.inside("alpha", alpha), k) * math.sqrt(
        k * (k + 1) / (12 * n)
    )
    return Ranking(test.statistic, test.pvalue, tuple(ranks.mean(axis=0).tolist()), critical)


@lru_cache
def _studentized_range(alpha: float, models: int) -> float:
    return float(stats.studentized_range.isf(alpha, models, np.inf))


def cochran_q(correct: ArrayLike) -> TestResult:
    """Test whether fitted models have one accuracy, from independent rows x models of 0 and 1.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.cochran_q([[1, 1, 0], [1, 0, 0], [1, 1, 1], [1, 0, 0]]).statistic, 2)
    4.67
    """
    return _rank_test(check.flags("correct", correct, 1, 2))


def _rank_test(ranks: Floats) -> TestResult:
    """Friedman's statistic, corrected for ties. SciPy's takes no fewer than three models."""
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    if not centred.any():
        return TestResult(0.0, 1.0)
    df = ranks.shape[1] - 1
    statistic = df * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return TestResult(statistic, stats.chi2.sf(statistic, df))
