"""How far data should move a belief: Bayes factors, and bounds on them from a p-value."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from protocol.core._metrics import Floats
from protocol.errors import InputError
from protocol.stats import _checks as check

# Odds stop here, so that they stay finite in every format.
LARGEST_ODDS = 1e300


@dataclass(frozen=True)
class Evidence:
    """The log Bayes factor for a difference, and the chance that, if so, the first is better."""

    log_bf10: float
    prob_better: float

    @property
    def bf10(self) -> float:
        """The Bayes factor itself, at most 1e300."""
        return LARGEST_ODDS if self.log_bf10 > math.log(LARGEST_ODDS) else math.exp(self.log_bf10)


@dataclass(frozen=True)
class Calibration:
    """The least support that a p-value leaves the null."""

    bf01_min: float
    posterior_null_min: float
    posterior_null_min_symmetric: float


def bayes_factor(wins: float, losses: float, prior: float = 1.0) -> Evidence:
    """Weigh a win rate from Beta(`prior`, `prior`) against one of ½, on independent disagreements.

    A larger `prior` expects a smaller difference.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.bayes_factor(wins=15, losses=5).prob_better, 3)
    0.987
    """
    wins, losses = check.number("wins", wins, low=0), check.number("losses", losses, low=0)
    prior = check.inside("prior", prior, math.inf)
    marginal = special.betaln(prior + wins, prior + losses) - special.betaln(prior, prior)
    return Evidence(
        log_bf10=float(marginal + (wins + losses) * math.log(2)),
        prob_better=float(special.betainc(prior + losses, prior + wins, 0.5)),
    )


def posterior_probabilities(priors: ArrayLike, log_evidence: ArrayLike) -> Floats:
    """Give each hypothesis its prior times its evidence, normalised to a sum of 1.

    Examples
    --------
    >>> from protocol import stats
    >>> stats.posterior_probabilities([0.9, 0.1], log_evidence=[0, 2.2]).round(2).tolist()
    [0.5, 0.5]
    """
    weights, logs = check.array("priors", priors, 1), check.array("log_evidence", log_evidence, 1)
    check.same_length(priors=len(weights), log_evidence=len(logs))
    if (weights < 0).any() or not weights.any():
        raise InputError("priors must not be negative, and one must be above 0.")
    return np.asarray(special.softmax(special.xlogy(1, weights) + logs), dtype=float)


def calibrate_p(pvalue: float, prior_null: float = 0.5) -> Calibration:
    """Bound the probability of the null from below, given only a two-sided p-value.

    The first bound is -e·p·ln(p). The second holds over all priors that are symmetric about
    the null, for a normal statistic.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.calibrate_p(0.05).posterior_null_min, 3)
    0.289
    """
    pvalue = check.inside("pvalue", check.number("pvalue", pvalue, 0, 1), math.inf)
    prior_null = check.number("prior_null", prior_null, 0, 1)
    bound = -math.e * pvalue * math.log(pvalue) if pvalue < 1 / math.e else 1.0
    z = -special.ndtri_exp(math.log(pvalue) - math.log(2))

    def log_bf01(effect: float) -> float:
        return float(effect**2 / 2 - np.logaddexp(z * effect, -z * effect) + math.log(2))

    least = optimize.minimize_scalar(log_bf01, bounds=(0, z + 1), options={"xatol": 1e-10}).fun

    def posterior(log_factor: float) -> float:
        return float(special.expit(special.logit(prior_null) + log_factor))

    return Calibration(bound, posterior(math.log(bound)), posterior(min(least, 0.0)))


def hansen_odds(pvalue: float, null_odds: float = 1.0) -> float:
    """Update the odds on the null by Hansen's rough rule, odds × 2p.

    It is more generous to a finding than any two-sided bound; prefer `calibrate_p`.

    Examples
    --------
    >>> from protocol import stats
    >>> stats.hansen_odds(0.05, null_odds=10)
    1.0
    """
    pvalue = check.inside("pvalue", check.number("pvalue", pvalue, 0, 1), math.inf)
    return check.inside("null_odds", null_odds, math.inf) * 2 * pvalue
