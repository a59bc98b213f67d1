"""Before opening: the smallest difference that each comparison can be expected to detect."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from protocol import stats
from protocol.analysis._analyse import Measures
from protocol.analysis._family import level
from protocol.analysis._fits import require_paired
from protocol.analysis._inputs import Pair
from protocol.analysis._measure import Measure
from protocol.analysis._tables import Row, table
from protocol.core._options import Options
from protocol.stats._guard import difference_variance
from protocol.stats._means import t_quantile
from protocol.stats._power import fewest_disagreements
from protocol.stats._results import Alternative
from protocol.stats._seeded import Replicates, seeds_by_units

POWER = 0.8
_SMALL_TEST = 1000  # beyond this many test rows, nested cross-validation costs more than it gives


def forecast(
    pairs: Sequence[Pair],
    options: Options,
    n_test: Mapping[str, int],
    family_size: int,
    test_groups: Mapping[str, int] | None = None,
    outer_folds: int = 10,
) -> pd.DataFrame:
    """Give each pair's difference that is found four times in five, from validation predictions.

    Predictions with a `fold` stand for nested cross-validation, which will have `outer_folds`.
    `detectable` is NaN when no difference can be expected to show.
    """
    rows, measures, previous = [], Measures(), None
    for pair in pairs:
        dataset, metric = pair.model.dataset, options.tested.name
        if dataset != previous:
            measures, previous = Measures(), dataset
        row: Row = {"dataset": dataset, "model": pair.model.model, "versus": pair.versus.model}
        model, versus = measures.of(pair.model, metric), measures.of(pair.versus, metric)
        if model is None or versus is None or model.undefined or versus.undefined:
            row["advice"] = "A model has no validation score, so there is no forecast."
        else:
            groups = (test_groups or {}).get(dataset)
            folds = None if model.fits.folds is None else outer_folds
            row |= _forecast(model, versus, n_test[dataset], groups, folds, options, family_size)
        rows.append(row)
    return table("forecast", rows)


def _forecast(
    model: Measure,
    versus: Measure,
    n: int,
    groups: int | None,
    folds: int | None,
    options: Options,
    family_size: int,
) -> Row:
    require_paired(model.fits, versus.fits)
    model, versus = (
        Measure(replace(each.fits.once, folds=None), each.metric) if folds else each
        for each in (model, versus)
    )
    disagreement = float((model.fits.right != versus.fits.right).mean())
    exact = model.binomial and versus.binomial and not folds
    detectable: Callable[[float], float]
    if exact:
        detectable = partial(_by_mcnemar, disagreement, n, options.alternative)
    elif cause := model.too_few or versus.too_few or (groups == 1 and "there is one test group"):
        return {"disagreement": disagreement, "advice": f"No test can be expected: {cause}."}
    else:
        detectable = partial(_by_t, model, versus, n, groups, folds, options)

    alpha = level(options, family_size)
    found = detectable(alpha)
    advice = []
    if math.isinf(found):
        advice.append(f"No difference can be expected to show on {n} test rows.")
    if exact and n * disagreement < (needed := fewest_disagreements(alpha, options.alternative)):
        advice.append(
            f"Expect about {n * disagreement:.0f} disagreeing test rows; a verdict needs {needed}."
        )
    if family_size > 1 and math.isfinite(alone := detectable(options.alpha)):
        advice.append(f"Fewer comparisons would help: alone, this one could detect {alone:.2g}.")
    if family_size > 1 and options.correction in ("bonferroni", "sidak"):
        advice.append('correction = "holm" has the same guarantee as bonferroni, and more power.')
    if not folds and not model.fits.cell.ordered and n < _SMALL_TEST:
        advice.append('design = "nested-cv" would test on every row.')
    return {
        "disagreement": disagreement,
        "detectable": found if math.isfinite(found) else math.nan,
        "advice": " ".join(advice) or "Only more test data would help.",
    }


@lru_cache(maxsize=1024)
def _by_mcnemar(disagreement: float, n: int, alternative: Alternative, alpha: float) -> float:
    return stats.detectable_difference(disagreement, n, POWER, alpha, alternative)


def _by_t(
    model: Measure,
    versus: Measure,
    n: int,
    groups: int | None,
    folds: int | None,
    options: Options,
    alpha: float,
) -> float:
    """Scale the variance of the validation rows to the test's size and design."""
    rows = len(model.fits.y) / n
    scale = len(model.replicates.by_unit) / groups if groups and model.unit == "group" else rows
    units = model.effective / scale
    if folds:
        units, scale = min(units, folds), scale * (1 + folds / (folds - 1))
    mine, theirs = (_scaled(each.replicates, scale) for each in (model, versus))
    estimate = seeds_by_units(mine, theirs, units)
    cost = max(model.cost, versus.cost) * rows
    tail = alpha / (2 if options.alternative == "two-sided" else 1)
    reach = t_quantile(tail, estimate.df) + t_quantile(1 - POWER, estimate.df)
    found = reach * math.sqrt(difference_variance(estimate, cost))
    if model.metric.needs == "labels":
        # Labels that differ by d do so in at least d / h rows, which bring a variance of h·d.
        share = 1 + folds / (folds - 1) if folds else 1
        found = max(found, min(reach**2 * cost * share / (1 + reach**2 * cost * share), 1.0))
    low, high = model.bounds
    return found if found < high - low else math.inf


def _scaled(replicates: Replicates, scale: float) -> Replicates:
    """Multiply the variance that comes from the rows, and keep what the seeds add."""
    residual = replicates.v_residual * scale
    return replace(
        replicates,
        by_unit=replicates.by_unit * np.sqrt(scale),
        v_seed=max(replicates.v_seed - replicates.v_residual, 0.0) + residual,
        v_residual=residual,
    )
