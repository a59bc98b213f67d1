"""Many tests at once: corrections, and what happens without one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from protocol.core._metrics import Floats
from protocol.core._options import Correction
from protocol.errors import InputError
from protocol.stats import _checks as check


@dataclass(frozen=True)
class Multiplicity:
    """What uncorrected tests of true nulls give, and the level for each that mends it."""

    expected_false_positives: float
    fwer_independent: float
    bonferroni_alpha: float
    sidak_alpha: float


def adjust(
    pvalues: ArrayLike, method: str = "bonferroni", family_size: int | None = None
) -> Floats:
    """Adjust p-values for a family; its members that are not listed count as p = 1.

    "bonferroni" and "holm" bound the chance of any false finding under any dependence, and
    "sidak" under independence. "bh" bounds only the expected share of false findings.
    "discrete-holm" is "holm" here, since p-values alone do not say which others a test can reach.

    Examples
    --------
    >>> from protocol import stats
    >>> stats.adjust([0.01, 0.04], "holm", family_size=3).round(2).tolist()
    [0.03, 0.08]
    """
    values = check.array("pvalues", pvalues, 0)
    if ((values < 0) | (values > 1)).any():
        raise InputError("pvalues must be from 0 to 1.")
    check.choice("correction", method, get_args(Correction))
    listed = len(values)
    size = listed if family_size is None else check.count("family_size", family_size, low=listed)
    if listed == 0:
        return values
    if method == "bonferroni":
        adjusted = values * size
    elif method == "sidak":
        adjusted = -special.expm1(size * special.log1p(-values))
    elif method == "bh":
        adjusted = stats.false_discovery_control(values) * (size / listed)
    else:
        order = np.argsort(values)
        adjusted = np.empty(listed)
        remaining = float(size) - np.arange(listed)
        adjusted[order] = np.maximum.accumulate(values[order] * remaining)
    return np.asarray(np.clip(adjusted, values, 1.0), dtype=float)


def discrete_holm(pvalues: Floats, reachable: Sequence[Floats | None], family_size: int) -> Floats:
    """Adjust by Holm's steps, but pay only for p-values that a test can give (Zhu and Guo).

    `reachable` lists them in rising order for each test, or is None if it can give any.
    """
    order = np.argsort(pvalues)
    rising = pvalues[order]
    chances = rising * (family_size - len(rising))
    for place, member in enumerate(order):
        steps, own = rising[: place + 1], reachable[member]
        if own is not None:
            steps = np.append(0.0, own)[np.searchsorted(own, steps * (1 + 1e-9), side="right")]
        chances[: place + 1] += steps
    adjusted = np.empty(len(rising))
    adjusted[order] = np.maximum.accumulate(chances)
    return np.clip(adjusted, pvalues, 1.0)


def multiplicity(alpha: float, tests: int) -> Multiplicity:
    """Work out the false findings to expect from `tests` tests of true nulls at level `alpha`.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.multiplicity(alpha=0.05, tests=154).fwer_independent, 4)
    0.9996
    """
    alpha, tests = check.inside("alpha", alpha), check.count("tests", tests, low=1)
    return Multiplicity(
        expected_false_positives=alpha * tests,
        fwer_independent=float(-np.expm1(tests * np.log1p(-alpha))),
        bonferroni_alpha=alpha / tests,
        sidak_alpha=float(-np.expm1(np.log1p(-alpha) / tests)),
    )
