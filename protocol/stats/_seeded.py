"""The seeds x units t: a score or difference that varies with the test rows and with the seed."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from protocol.core._metrics import Codes, Floats
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._means import Estimate, denoised
from protocol.stats._results import Alternative, Difference

Terms = tuple[tuple[float, float], ...]  # variances, each with its degrees of freedom

_ENOUGH_DF = 9  # on fewer, the variance over seeds is too rough for Satterthwaite's df


@dataclass(frozen=True)
class SeedNoise:
    """The variance of one model's mean over seeds, and the part of it that the units show too.

    The noise is `pooled` if it was measured on several fits that each have seeds of their own.
    """

    variance: float
    residual: float
    df: float
    pooled: bool = False


@dataclass(frozen=True)
class Replicates:
    """What the t needs of one model's seeds x units matrix of pseudo-values."""

    value: float
    by_unit: Floats
    noise: SeedNoise | None = None

    @classmethod
    def of(cls, by_seed: Floats, matrix: Floats, by_fit: Floats | None = None) -> "Replicates":
        """Condense the seeds' plain scores and their pseudo-values.

        If several fits have seeds of their own, `by_fit` is what each adds to a seed's score.
        """
        seeds, units = matrix.shape
        by_unit = matrix.mean(axis=0)
        if seeds == 1:
            return cls(float(by_seed[0]), by_unit)
        residual = matrix - by_unit
        residual -= residual.mean(axis=1, keepdims=True)
        mean_square = float((residual**2).sum()) / ((seeds - 1) * (units - 1))
        spread = np.atleast_1d((by_seed if by_fit is None else by_fit).var(axis=0, ddof=1))
        noise = SeedNoise(
            float(spread.sum()) / seeds,
            mean_square / (seeds * units),
            len(spread) * (seeds - 1),
            pooled=len(spread) > 1,
        )
        return cls(float(by_seed.mean()), by_unit, noise)


@dataclass(frozen=True)
class Variation:
    """How a score or a difference varies with an effective number of `units`, and with seeds."""

    value: float
    v_units: float
    units: float
    seeds: tuple[SeedNoise, ...] = ()

    @classmethod
    def of(
        cls, model: Replicates, versus: Replicates | None, units: float, inflation: float = 1.0
    ) -> "Variation":
        """Take a score, or its difference from `versus`; `inflation` multiplies `v_units`."""
        value, by_unit = model.value, model.by_unit
        if versus:
            value, by_unit = denoised(value - versus.value, abs(value)), by_unit - versus.by_unit
        seeds = tuple(each.noise for each in (model, versus) if each and each.noise)
        return cls(value, float(by_unit.var(ddof=1)) * inflation / len(by_unit), units, seeds)

    @property
    def df_units(self) -> float:
        return max(self.units - 1, 1.0)

    @cached_property
    def estimate(self) -> Estimate:
        """The seeds x units t, with Satterthwaite's degrees of freedom."""
        seeds, df = self.seeds, self.df_units
        variance = self.v_units + sum(max(0.0, each.variance - each.residual) for each in seeds)
        noise = self.v_units**2 / df + sum(each.variance**2 / each.df for each in seeds)
        if se := denoised(math.sqrt(variance), 1):
            least = min((each.df if each.pooled else 1 for each in seeds), default=1)
            df = min(df, max(variance**2 / noise, least))
        df = min([df, *(each.df for each in seeds if each.df < _ENOUGH_DF)])
        return Estimate(self.value, se, float(df), self.units)

    @property
    def rough(self) -> bool:
        """Whether the seeds leave the t so few degrees of freedom that `apart` may do better."""
        return bool(self.seeds) and self.estimate.df < min(_ENOUGH_DF, self.df_units)

    @property
    def apart(self) -> tuple[Estimate, Terms]:
        """The units' error without any of the seeds', and each model's seeds (Banerjee's bound)."""
        variance = max(0.0, self.v_units - sum(each.residual for each in self.seeds))
        terms = tuple((each.variance, min(each.df, self.df_units)) for each in self.seeds)
        return Estimate(self.value, math.sqrt(variance), self.df_units, self.units), terms


def pseudo_values(whole: float, without: Floats) -> Floats:
    """Return the jackknife's pseudo-values; for a mean over rows they are the rows' own values."""
    return whole + (len(without) - 1) * (whole - without)


def effective_units(sizes: Floats | Codes) -> float:
    """Return how many units of equal size would carry as much as these."""
    return float(sizes.sum()) ** 2 / float((sizes.astype(float) ** 2).sum())


def seeded_difference(
    correct_a: ArrayLike,
    correct_b: ArrayLike,
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
) -> Difference:
    """Test two models' accuracies, each from a seeds x rows matrix of right (1) and wrong (0).

    Rows are independent and in the same order; the numbers of seeds may differ. This is the
    plain t, which rejects too often when disagreements are few. Studies add a guard to it.

    Examples
    --------
    >>> from protocol import stats
    >>> a, b = [[1, 1, 1, 0], [1, 1, 0, 1]], [[1, 0, 0, 0], [0, 1, 0, 1]]
    >>> stats.seeded_difference(a, b).estimate
    0.375
    """
    a, b = check.flags("correct_a", correct_a, 1, 2), check.flags("correct_b", correct_b, 1, 2)
    check.same_length(correct_a=a.shape[1], correct_b=b.shape[1])
    fits = (matrix[:1] if (matrix == matrix[0]).all() else matrix for matrix in (a, b))
    model, versus = (Replicates.of(matrix.mean(axis=1), matrix) for matrix in fits)
    return Variation.of(model, versus, a.shape[1]).estimate.test(alternative, alpha)


def grouped_difference(
    wins: ArrayLike,
    losses: ArrayLike,
    n: ArrayLike,
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
) -> Difference:
    """Test two fitted models' accuracies by the leave-one-group-out jackknife.

    Each argument has one entry for each independent group. This is the plain t, which rejects
    too often when disagreements are few. Studies add a guard to it.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.grouped_difference([3, 1, 4], [1, 1, 0], n=[20, 20, 20]).estimate, 3)
    0.1
    """
    won, lost = check.counts("wins", wins, 2), check.counts("losses", losses, 2)
    sizes = check.counts("n", n, 2)
    check.same_length(wins=len(won), losses=len(lost), n=len(sizes))
    if (sizes < np.maximum(won + lost, 1)).any():
        raise InputError("Every group's n must be at least 1, and at least its wins plus losses.")
    net = won - lost
    whole = net.sum() / sizes.sum()
    pseudo = pseudo_values(whole, (net.sum() - net) / (sizes.sum() - sizes))
    difference = Replicates.of(np.array([whole]), pseudo[np.newaxis])
    return Variation.of(difference, None, effective_units(sizes)).estimate.test(alternative, alpha)
