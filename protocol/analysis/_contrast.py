"""Pick the test for one pair from its design, and run it."""

import math

import numpy as np
from scipy import special

from protocol import stats
from protocol.analysis._fits import require_paired
from protocol.analysis._measure import Measure, t_name
from protocol.analysis._tables import Row
from protocol.core._options import Options
from protocol.stats._evidence import LARGEST_ODDS
from protocol.stats._guard import difference_tails, difference_variance, guarded_interval
from protocol.stats._results import SMALLEST_P, Alternative, Interval, sided
from protocol.stats._seeded import seeds_by_units

# The Beta(a, a) priors on the share of disagreements that the model wins.
_PRIORS = {"bayes_factor": 1.0, "bayes_factor_wide": 0.5, "bayes_factor_narrow": 5.0}


def contrast(model: Measure | None, versus: Measure | None, options: Options) -> Row:
    """Return the columns of a comparison that do not depend on its family."""
    if model is None or versus is None or model.undefined or versus.undefined:
        return failed()
    require_paired(model.fits, versus.fits)
    mine, theirs = model.fits.right, versus.fits.right
    wins, losses = int((mine & ~theirs).sum()), int((theirs & ~mine).sum())
    row = {"wins": wins, "losses": losses, "mcnemar_p": stats.mcnemar(wins, losses).pvalue}
    if model.binomial and versus.binomial:
        return row | _mcnemar(wins, losses, len(mine), options)
    if cause := model.too_few or versus.too_few:
        return row | untested(model.value - versus.value, cause, options)
    return row | _guarded_t(model, versus, options)


def failed() -> Row:
    """Return the columns of a pair in which a model has no score."""
    return {"why": "A model has no score.", "verdict": "failed"}


def untested(difference: float, cause: str, options: Options) -> Row:
    """Return the columns of a pair that allows no test, and so gives no evidence."""
    row = {"difference": difference, "why": f"No test is possible: {cause}."}
    return row | {"p": 1.0} | evidence(0, 0, options)


def side(options: Options) -> Alternative:
    """Return the alternative for model minus versus: for a loss, better is less."""
    if options.alternative == "two-sided" or options.tested.greater_is_better:
        return options.alternative
    return "less"


def limits(interval: Interval) -> Row:
    """Return the columns of a difference."""
    return {"difference": interval.estimate, "low": interval.low, "high": interval.high}


def evidence(wins: float, losses: float, options: Options) -> Row:
    """Return the Bayes factors of independent disagreements, and what follows from them."""
    each = {name: stats.bayes_factor(wins, losses, prior) for name, prior in _PRIORS.items()}
    default = each["bayes_factor"]
    return {name: result.bf10 for name, result in each.items()} | {
        "prob_better": default.prob_better,
        "posterior_odds": min(options.prior_odds * default.bf10, LARGEST_ODDS),
    }


def matched_evidence(greater: float, less: float, disagreements: float, options: Options) -> Row:
    """Return the evidence of independent disagreements that give these one-sided p-values.

    The real disagreements would overstate it wherever McNemar's test does.
    """
    z = max(0.0, -float(special.ndtri(max(min(greater, less), SMALLEST_P))))
    total = max(disagreements, z**2)
    lead = min(z * math.sqrt(total), total)
    if (greater < less) != options.tested.greater_is_better:
        lead = -lead
    return evidence((total + lead) / 2, (total - lead) / 2, options)


def _mcnemar(wins: int, losses: int, n: int, options: Options) -> Row:
    row = limits(stats.difference_interval(wins, losses, n, options.alpha))
    row["test"] = "exact McNemar"
    row["why"] = "Two fitted models were tested on the same independent rows."
    row["p"] = stats.sign_test(wins, losses, options.alternative).pvalue
    if options.margin is not None:
        margin = min(options.margin, 1 - 1e-9)  # no accuracies differ by more
        row["p_equivalent"] = stats.equivalence(wins, losses, n, margin, continuity=True).pvalue
    return row | evidence(wins, losses, options)


def _guarded_t(model: Measure, versus: Measure, options: Options) -> Row:
    estimate = seeds_by_units(model.replicates, versus.replicates, model.effective, model.overlap)
    cost = max(model.cost, versus.cost)
    span = max(high - low for low, high in (model.bounds, versus.bounds))
    row = limits(guarded_interval(estimate, cost, options.alpha, span))
    row |= {"test": t_name(model, versus), "why": _why(model, versus)}
    greater, less = difference_tails(estimate, cost, 0.0)
    row["p"] = max(sided(greater, less, side(options)), SMALLEST_P)
    if options.margin is not None:
        above, _ = difference_tails(estimate, cost, -options.margin)
        _, below = difference_tails(estimate, cost, options.margin)
        row["p_equivalent"] = max(above, below, SMALLEST_P)
    # m independent disagreements among n rows have a mean size of m / n and an se of √m / n.
    size = float(np.abs(model.replicates.by_unit - versus.replicates.by_unit).mean())
    disagreements = size**2 / difference_variance(estimate, cost)
    return row | matched_evidence(greater, less, disagreements, options)


def _why(model: Measure, versus: Measure) -> str:
    reasons = []
    if model.unit == "fold":
        reasons.append("the folds share training rows")
    if model.fits.groups is not None:
        reasons.append("the rows of a group are not independent")
    if model.seeds > 1 or versus.seeds > 1:
        reasons.append("the predictions vary with the seed")
    if model.metric.name != "accuracy":
        reasons.append(f"the metric is {model.metric.name}")
    return f"McNemar's test does not apply: {', and '.join(reasons)}."
