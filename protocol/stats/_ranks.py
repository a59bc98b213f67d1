"""Tests on ranks, for comparing models over datasets or several models over rows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from protocol.core._metrics import Floats
from protocol.stats import _checks as check
from protocol.stats._results import Alternative, TestResult, sided

# Up to here SciPy tries every choice of signs when there are ties, but takes seconds for it.
_ENUMERATED = 13


@dataclass(frozen=True)
class Ranking(TestResult):
    """Friedman's test, each model's mean rank (1 is best) and Nemenyi's critical difference."""

    mean_ranks: tuple[float, ...]
    critical_difference: float


def wilcoxon(differences: ArrayLike, alternative: Alternative = "two-sided") -> TestResult:
    """Test whether independent differences are symmetric about zero; zeros are left out.

    The statistic is the sum of the ranks of the positive differences less that of the negative.
    """
    values = check.array("differences", differences, 1)
    check.known_alternative(alternative)
    values = values[values != 0]
    if len(values) == 0:
        return TestResult(0.0, 1.0)
    signed = stats.rankdata(np.abs(values)) * np.sign(values)
    observed = signed.sum()
    if len(values) > _ENUMERATED:
        return TestResult(observed, stats.wilcoxon(values, alternative=alternative).pvalue)
    sums = np.zeros(1)
    for rank in signed:
        sums = np.concatenate([sums + rank, sums - rank])
    greater, less = (sums >= observed).mean(), (sums <= observed).mean()
    return TestResult(observed, sided(greater, less, alternative))


def friedman(scores: ArrayLike, alpha: float = 0.05) -> Ranking:
    """Test whether models rank alike, from datasets x models scores where higher is better."""
    table = check.array("scores", scores, 2, 2)
    n, k = table.shape
    ranks = stats.rankdata(-table, axis=1)
    test = _rank_test(ranks)
    spread = stats.studentized_range.isf(check.inside("alpha", alpha), k, np.inf)
    critical = float(spread) * math.sqrt(k * (k + 1) / (12 * n))
    return Ranking(test.statistic, test.pvalue, tuple(ranks.mean(axis=0).tolist()), critical)


def cochran_q(correct: ArrayLike) -> TestResult:
    """Test whether fitted models have one accuracy, from independent rows x models of 0 and 1."""
    return _rank_test(check.flags("correct", correct, 1, 2))


def _rank_test(ranks: Floats) -> TestResult:
    """Friedman's statistic, corrected for ties. SciPy's takes no fewer than three models."""
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    if not centred.any():
        return TestResult(0.0, 1.0)
    df = ranks.shape[1] - 1
    statistic = df * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return TestResult(statistic, stats.chi2.sf(statistic, df))
