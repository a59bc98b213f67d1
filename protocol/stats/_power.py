"""Power and sample size of the exact McNemar test."""

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np
from scipy import optimize, special, stats

from protocol.core._metrics import Codes, Floats
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._results import Alternative

_MOST_TERMS = 400
_MOST_ROWS = 2**40


def paired_power(
    difference: float,
    disagreement: float,
    n: int,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
) -> float:
    """Give the chance that the exact McNemar test rejects on `n` independent rows.

    `difference` is the true difference of the accuracies, and `disagreement` the share of rows
    that just one of the two models gets right.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.paired_power(difference=0.02, disagreement=0.1, n=1000), 2)
    0.48
    """
    disagreement = check.number("disagreement", disagreement, 0, 1)
    difference = check.number("difference", difference, -disagreement, disagreement)
    n, tail = check.count("n", n, low=1), _tail(alpha, alternative)
    if disagreement == 0:
        return 0.0
    totals, weights, most = _critical_counts(disagreement, n, tail)
    signs = {"two-sided": (1, -1), "greater": (1,), "less": (-1,)}[alternative]
    rejects = sum(
        stats.binom.cdf(most, totals, (1 - sign * difference / disagreement) / 2) for sign in signs
    )
    return min(float(np.average(rejects, weights=weights)), 1.0)


@lru_cache(maxsize=16)
def _critical_counts(disagreement: float, n: int, tail: float) -> tuple[Codes, Floats, Floats]:
    """Return the likely numbers of disagreements, their chances, and the loser's most in each."""
    mean, reach = n * disagreement, 8 * math.sqrt(n * disagreement * (1 - disagreement)) + 8
    first, last = max(0, int(mean - reach)), min(n, int(mean + reach))
    # On many rows the terms change slowly. An odd step keeps both parities of the count.
    totals = np.arange(first, last + 1, (last - first) // _MOST_TERMS | 1)
    weights = stats.binom.pmf(totals, n, disagreement)
    # Start from the normal value and correct it exactly.
    most = np.floor((totals + special.ndtri(tail) * np.sqrt(totals) - 1) / 2)
    while (step := stats.binom.cdf(most + 1, totals, 0.5) <= tail).any():
        most += step
    while (step := stats.binom.cdf(most, totals, 0.5) > tail).any():
        most -= step
    return totals, weights, most


def paired_sample_size(
    difference: float,
    disagreement: float,
    power: float = 0.8,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
) -> int:
    """Give the number of test rows at which `paired_power` reaches `power`.

    Examples
    --------
    >>> from protocol import stats
    >>> stats.paired_sample_size(difference=0.05, disagreement=0.1)
    337
    """
    power = check.inside("power", power)

    def enough(n: int) -> bool:
        return paired_power(difference, disagreement, n, alpha, alternative) >= power

    most = 1
    while not enough(most):
        most *= 2
        wrong_side = {"two-sided": 0, "greater": -1, "less": 1}[alternative] * difference > 0
        if difference == 0 or wrong_side or most > _MOST_ROWS:
            raise InputError(
                f'No number of rows gives a power of {power:g} for the "{alternative}" test at '
                f"a difference of {difference:g}. Give the smallest difference that would matter."
            )
    return bisect_left(range(most + 1), True, lo=most // 2 + 1, key=enough)


def detectable_difference(
    disagreement: float,
    n: int,
    power: float = 0.8,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
) -> float:
    """Give the size of difference at which `paired_power` reaches `power`; infinity if none does.

    Models disagree at least as often as they differ, so an answer above `disagreement` means
    that models which disagree so seldom cannot be told apart on `n` rows.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.detectable_difference(disagreement=0.1, n=1000), 3)
    0.029
    """
    power = check.inside("power", power)
    disagreement = check.number("disagreement", disagreement, 0, 1)
    sign = -1 if alternative == "less" else 1

    def excess(size: float) -> float:
        return paired_power(sign * size, max(disagreement, size), n, alpha, alternative) - power

    if excess(1.0) < 0:
        return math.inf
    if excess(0.0) >= 0:
        return 0.0
    # Searching on the root of the difference suits both few rows and many.
    return float(optimize.brentq(lambda root: excess(root**2), 0, 1, rtol=1e-5) ** 2)


def fewest_disagreements(alpha: float, alternative: Alternative) -> int:
    """Return how many disagreeing rows the exact test needs to reach `alpha` at all."""
    return math.ceil(-math.log2(_tail(alpha, alternative)))


def _tail(alpha: float, alternative: Alternative) -> float:
    check.known_alternative(alternative)
    return check.inside("alpha", alpha) / (2 if alternative == "two-sided" else 1)
