"""Pick the test for one pair from its design, and run it."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from protocol import stats
from protocol.analysis._fits import require_paired
from protocol.analysis._measure import Measure, t_name
from protocol.analysis._tables import Row
from protocol.core._options import Options
from protocol.stats._evidence import LARGEST_ODDS
from protocol.stats._guard import GuardedT
from protocol.stats._means import Estimate
from protocol.stats._results import SMALLEST_P, Alternative, Interval, narrowest, sided
from protocol.stats._seeded import Variation

# The Beta(a, a) priors on the share of disagreements that the model wins.
_PRIORS = {"bayes_factor": 1.0, "bayes_factor_wide": 0.5, "bayes_factor_narrow": 5.0}


def contrast(model: Measure | None, versus: Measure | None, options: Options) -> Row:
    """Return the columns of a comparison that do not depend on its family.

    Beside them are its `variance` and `df`, for pooling, and exact McNemar's `disagreements`.
    """
    if model is None or versus is None or model.undefined or versus.undefined:
        return failed()
    require_paired(model.fits, versus.fits)
    wins, losses = _disagreements(model, versus)
    row = {"wins": wins, "losses": losses, "mcnemar_p": stats.mcnemar(wins, losses).pvalue}
    row = {} if model.weighted else row  # rows of unequal weight cannot be counted
    if model.binomial and versus.binomial:
        return row | _mcnemar(wins, losses, model, options)
    if cause := model.too_few or versus.too_few:
        return row | untested(model.value - versus.value, cause, options)
    return row | _guarded_t(model, versus, options)


def lead_p(model: Measure, versus: Measure) -> float:
    """Return the one-sided p-value for `model` being better than `versus`, with which it pairs."""
    if model.binomial and versus.binomial:
        return stats.sign_test(*_disagreements(model, versus), "greater").pvalue
    greater, less = _tails(_tests(model, versus), 0.0)
    return greater if model.metric.greater_is_better else less


def _disagreements(model: Measure, versus: Measure) -> tuple[int, int]:
    mine, theirs = model.fits.right, versus.fits.right
    return int((mine & ~theirs).sum()), int((theirs & ~mine).sum())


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


def _mcnemar(wins: int, losses: int, model: Measure, options: Options) -> Row:
    n = len(model.fits.y)
    ahead, behind = (wins, losses)[:: model.metric.sign]
    row = limits(stats.difference_interval(ahead, behind, n, options.alpha))
    row["test"] = "exact McNemar"
    row["why"] = "Two fitted models were tested on the same independent rows."
    if model.fits.blocks is not None:
        row["why"] = "Both models predicted the same independent rows before training on them."
    df, lead = max(n - 1, 1), (wins - losses) / n
    se = math.sqrt(max((wins + losses) / n - lead**2, 0.0) / df)
    row["variance"] = GuardedT(Estimate(lead, se, df, n), 1 / n).variance
    row |= {"df": df, "disagreements": wins + losses}
    row["p"] = stats.sign_test(wins, losses, options.alternative).pvalue
    if options.margin is not None:
        margin = min(options.margin, 1 - 1e-9)  # no accuracies differ by more
        row["p_equivalent"] = stats.equivalence(wins, losses, n, margin, continuity=True).pvalue
    return row | evidence(wins, losses, options)


def guarded_tests(
    variation: Variation, cost: float, floor: bool = False, opposed: float = 0.0
) -> list[GuardedT]:
    """Return the seeds x units t, and Banerjee's bound where the seeds leave it few df."""
    test = GuardedT(variation.estimate, cost, (), cost * floor, opposed * floor)
    if not variation.rough:
        return [test]
    estimate, seeds = variation.apart
    return [test, replace(test, estimate=estimate, seeds=seeds)]


def _tests(model: Measure, versus: Measure) -> list[GuardedT]:
    variation, cost = model.variation(versus), max(model.cost, versus.cost)
    # With weights or costs, too, many light rows can lead for want of a few heavy ones.
    uneven = model.weighted or not model.metric.kind
    if not (uneven or (variation.seeds and model.methods.seeds)):
        return [GuardedT(variation.estimate, cost)]
    opposed = 0.0
    if len(variation.seeds) < 2:
        gaps = model.replicates.by_unit - versus.replicates.by_unit
        opposed = float((gaps[gaps * variation.value < 0] ** 2).sum()) / len(gaps) ** 2
    # Only labels differ by whole rows; scores can differ a little on every row.
    return guarded_tests(variation, cost, model.metric.needs == "labels", opposed)


def _tails(tests: list[GuardedT], against: float) -> tuple[float, float]:
    return min((test.tails(against) for test in tests), key=min)


def _guarded_t(model: Measure, versus: Measure, options: Options) -> Row:
    tests = _tests(model, versus)
    span = max(high - low for low, high in (model.bounds, versus.bounds))
    row = limits(narrowest([test.interval(options.alpha, span) for test in tests]))
    row |= {"test": t_name(model, versus), "why": _why(model, versus)}
    greater, less = _tails(tests, 0.0)
    row["p"] = max(sided(greater, less, side(options)), SMALLEST_P)
    if options.margin is not None:
        (above, _), (_, below) = _tails(tests, -options.margin), _tails(tests, options.margin)
        row["p_equivalent"] = max(above, below, SMALLEST_P)
    row |= {"variance": tests[0].variance, "df": tests[0].estimate.df}
    # m independent disagreements among n rows have a mean size of m / n and an se of √m / n.
    size = float(np.abs(model.replicates.by_unit - versus.replicates.by_unit).mean())
    return row | matched_evidence(greater, less, size**2 / row["variance"], options)


def _why(model: Measure, versus: Measure) -> str:
    reasons = []
    if model.fits.folds is not None:
        reasons.append("the folds share training rows")
    if model.fits.groups is not None:
        reasons.append("the rows of a group are not independent")
    if model.unit == "stretch":
        reasons.append("errors can come in runs over time")
    if model.seeds > 1 or versus.seeds > 1:
        reasons.append("the predictions vary with the seed")
    if model.weighted:
        reasons.append("the rows have weights")
    if not model.metric.counts_hits:
        reasons.append(f"the metric is {model.metric.name}")
    return f"McNemar's test does not apply: {', and '.join(reasons)}."
