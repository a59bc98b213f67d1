"""One accuracy, and two accuracies on the same independent rows."""

import math
from typing import Literal, get_args

import numpy as np
from scipy import optimize, special, stats

from protocol.core._metrics import Floats
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._results import SMALLEST_P, Alternative, Interval, TestResult, sided

IntervalMethod = Literal["wilson", "clopper-pearson", "jeffreys", "wald-t"]
McNemarMethod = Literal["exact", "mid-p", "chi2", "chi2-corrected"]


def accuracy_interval(
    correct: int, n: int, alpha: float = 0.05, method: IntervalMethod = "wilson"
) -> Interval:
    """Give the 1 - `alpha` interval of an accuracy, from `n` independent rows.

    "wald-t" is the textbook p ± t·SE. It covers far too seldom near 0 and 1.

    Examples
    --------
    >>> from protocol import stats
    >>> found = stats.accuracy_interval(correct=90, n=100)
    >>> round(found.low, 3), round(found.high, 3)
    (0.826, 0.945)
    """
    n = check.count("n", n, low=1)
    correct = check.count("correct", correct, high=n)
    tail = check.inside("alpha", alpha) / 2
    check.choice("method", method, get_args(IntervalMethod))
    share, wrong = correct / n, n - correct
    if method == "jeffreys":
        posterior = stats.beta(correct + 0.5, wrong + 0.5)
        low, high = posterior.ppf(tail), posterior.isf(tail)
    elif method == "clopper-pearson":
        low = stats.beta.ppf(tail, correct, wrong + 1) if correct else 0.0
        high = stats.beta.isf(tail, correct + 1, wrong) if wrong else 1.0
    elif method == "wilson":
        return wilson(share, n, -float(special.ndtri(tail)))
    else:
        n = check.count("n", n, low=2)
        half = stats.t.isf(tail, n - 1) * math.sqrt(share * (1 - share) / n)
        low, high = share - half, share + half
    return Interval(share, max(float(low), 0.0), min(float(high), 1.0))


def wilson(share: float, n: float, z: float) -> Interval:
    """Give the shares within `z` of their own standard errors, on an effective number of rows."""
    centre = (n * share + z**2 / 2) / (n + z**2)
    half = z * math.sqrt(n * share * (1 - share) + z**2 / 4) / (n + z**2)
    low, high = centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0
    return Interval(share, max(low, 0.0), min(high, 1.0))


def reachable_p(disagreements: int, alternative: Alternative) -> Floats:
    """Return, in rising order, every p-value that the sign test can give on so many trials."""
    tails = stats.binom.cdf(np.arange(disagreements + 1), disagreements, 0.5)
    return np.unique(np.clip(tails * (2 if alternative == "two-sided" else 1), SMALLEST_P, 1.0))


def sign_test(wins: int, losses: int, alternative: Alternative = "two-sided") -> TestResult:
    """Test whether wins and losses are equally likely; ties are left out.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.sign_test(wins=9, losses=1).pvalue, 4)
    0.0215
    """
    wins, losses = check.count("wins", wins), check.count("losses", losses)
    check.known_alternative(alternative)
    greater = special.betainc(wins, losses + 1, 0.5) if wins else 1.0
    less = special.betainc(losses, wins + 1, 0.5) if losses else 1.0
    if alternative == "two-sided" and abs(wins - losses) <= 1:
        return TestResult(wins, 1.0)  # twice a half, without its rounding error
    return TestResult(wins, sided(greater, less, alternative))


def mcnemar(wins: int, losses: int, method: McNemarMethod = "exact") -> TestResult:
    """Test two fitted models on the same independent rows, two-sided.

    `wins` counts the rows that only the first got right, and `losses` those that only the second
    did. No disagreement gives p = 1. `sign_test` is the one-sided exact test.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.mcnemar(wins=15, losses=5).pvalue, 4)
    0.0414
    """
    check.choice("method", method, get_args(McNemarMethod))
    exact = sign_test(wins, losses)
    disagreements = wins + losses
    if method == "exact" or disagreements == 0:
        return exact
    if method == "mid-p":
        fewer = min(wins, losses)
        observed = stats.binom.pmf(fewer, disagreements, 0.5)
        if wins == losses:
            return TestResult(wins, 1 - observed / 2)
        return TestResult(wins, 2 * stats.binom.cdf(fewer, disagreements, 0.5) - observed)
    gap = abs(float(wins) - float(losses)) - (method == "chi2-corrected")
    statistic = max(gap, 0) ** 2 / disagreements
    return TestResult(statistic, stats.chi2.sf(statistic, 1))


def difference_interval(wins: int, losses: int, n: int, alpha: float = 0.05) -> Interval:
    """Give Tango's score interval for the difference of two accuracies on the same `n` rows.

    Examples
    --------
    >>> from protocol import stats
    >>> found = stats.difference_interval(wins=15, losses=5, n=200)
    >>> round(found.low, 3), round(found.high, 3)
    (0.007, 0.099)
    """
    wins, losses, n = _paired_counts(wins, losses, n)
    z = -special.ndtri(check.inside("alpha", alpha) / 2)
    return Interval(
        (wins - losses) / n, -_upper_limit(losses, wins, n, z), _upper_limit(wins, losses, n, z)
    )


def equivalence(
    wins: int, losses: int, n: int, margin: float, continuity: bool = False
) -> TestResult:
    """Test that two accuracies differ by less than `margin`: two one-sided Tango tests.

    `continuity` takes half a row off the evidence, which holds the error rate on few rows.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.equivalence(wins=12, losses=10, n=1000, margin=0.015).pvalue, 3)
    0.007
    """
    wins, losses, n = _paired_counts(wins, losses, n)
    margin = check.inside("margin", margin)
    statistic = min(
        (n * margin - (first - second) - continuity / 2) / _tango_sd(first, second, n, margin)
        for first, second in ((wins, losses), (losses, wins))
    )
    return TestResult(statistic, special.ndtr(-statistic))


def _paired_counts(wins: int, losses: int, n: int) -> tuple[int, int, int]:
    wins, losses = check.count("wins", wins), check.count("losses", losses)
    n = check.count("n", n, low=1)
    if wins + losses > n:
        raise InputError(f"{wins} wins and {losses} losses cannot come from n = {n} rows.")
    return wins, losses, n


def _tango_sd(wins: int, losses: int, n: int, difference: float) -> float:
    """Return the standard deviation of wins - losses at the likeliest rates with a difference."""
    b = -wins - losses + (2 * n - wins + losses) * difference
    c = -losses * difference * (1 - difference)
    loss_rate = (math.sqrt(max(b**2 - 8 * n * c, 0)) - b) / (4 * n)
    return math.sqrt(max(n * (2 * loss_rate + difference * (1 - difference)), 0))


def _upper_limit(wins: int, losses: int, n: int, z: float) -> float:
    def excess(difference: float) -> float:
        return n * difference - (wins - losses) - z * _tango_sd(wins, losses, n, difference)

    # The estimate itself is a root when all rows are alike, so start just above it.
    start = (wins - losses + 1e-4 * min(z, 1) ** 2) / n
    if wins == n or excess(start) >= 0:
        return min(start, 1.0)
    return float(optimize.brentq(excess, start, 1, xtol=1e-15))
