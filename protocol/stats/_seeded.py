"""The seeds x units t: a score or difference that varies with the test rows and with the seed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from protocol.core._metrics import Codes, Floats
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._means import Estimate, denoised
from protocol.stats._results import Alternative, Difference

_ENOUGH_SEEDS = 10  # with fewer, the variance over seeds is too rough for Satterthwaite's df


@dataclass(frozen=True)
class Replicates:
    """What the t needs of one model's seeds x units matrix of pseudo-values."""

    value: float
    by_unit: Floats
    seeds: int
    v_seed: float
    v_residual: float

    @classmethod
    def of(cls, by_seed: Floats, matrix: Floats) -> "Replicates":
        """Condense the seeds' plain scores and their pseudo-values."""
        seeds, units = matrix.shape
        by_unit = matrix.mean(axis=0)
        if seeds == 1:
            return cls(float(by_seed[0]), by_unit, 1, 0.0, 0.0)
        residual = matrix - by_unit
        residual -= residual.mean(axis=1, keepdims=True)
        mean_square = float((residual**2).sum()) / ((seeds - 1) * (units - 1))
        v_seed = float(by_seed.var(ddof=1)) / seeds
        return cls(float(by_seed.mean()), by_unit, seeds, v_seed, mean_square / (seeds * units))


def pseudo_values(whole: float, without: Floats) -> Floats:
    """Return the jackknife's pseudo-values; for a mean over rows they are the rows' own values."""
    return whole + (len(without) - 1) * (whole - without)


def effective_units(sizes: Floats | Codes) -> float:
    """Return how many units of equal size would carry as much as these."""
    return float(sizes.sum()) ** 2 / float((sizes.astype(float) ** 2).sum())


def seeds_by_units(
    model: Replicates, versus: Replicates | None, units: float, overlap: float = 0.0
) -> Estimate:
    """Estimate a score, or a difference from `versus`, over an effective number of `units`.

    `overlap` is n_test / n_train when the units are folds (Nadeau and Bengio's correction).
    """
    value, by_unit = model.value, model.by_unit
    if versus:
        value, by_unit = denoised(value - versus.value, abs(value)), by_unit - versus.by_unit
    seeded = [each for each in (model, versus) if each and each.seeds > 1]
    v_units = float(by_unit.var(ddof=1)) * (1 / len(by_unit) + overlap)
    variance = v_units + sum(max(0.0, each.v_seed - each.v_residual) for each in seeded)
    df = max(units - 1, 1.0)
    noise = v_units**2 / df + sum(each.v_seed**2 / (each.seeds - 1) for each in seeded)
    if se := denoised(math.sqrt(variance), 1):
        df = min(df, variance**2 / noise)
    df = min([df, *(each.seeds - 1 for each in seeded if each.seeds < _ENOUGH_SEEDS)])
    return Estimate(value, se, max(float(df), 1.0), units)


def seeded_difference(
    correct_a: ArrayLike,
    correct_b: ArrayLike,
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
) -> Difference:
    """Test two models' accuracies, each from a seeds x rows matrix of right (1) and wrong (0).

    Rows are independent and in the same order; the numbers of seeds may differ. This is the
    plain t, which rejects too often when disagreements are few. Studies add a guard to it.
    """
    a, b = check.flags("correct_a", correct_a, 1, 2), check.flags("correct_b", correct_b, 1, 2)
    check.same_length(correct_a=a.shape[1], correct_b=b.shape[1])
    fits = (matrix[:1] if (matrix == matrix[0]).all() else matrix for matrix in (a, b))
    model, versus = (Replicates.of(matrix.mean(axis=1), matrix) for matrix in fits)
    return seeds_by_units(model, versus, a.shape[1]).test(alternative, alpha)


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
    return seeds_by_units(difference, None, effective_units(sizes)).test(alternative, alpha)
