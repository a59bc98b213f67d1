"""Before opening: the smallest difference that each comparison can be expected to detect."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from protocol import stats
from protocol.analysis._analyse import Measures
from protocol.analysis._contrast import guarded_tests
from protocol.analysis._family import fewest_for_verdict, level
from protocol.analysis._fits import require_paired
from protocol.analysis._inputs import Pair
from protocol.analysis._measure import K_FOLD_INFLATION, Measure
from protocol.analysis._tables import Row, table
from protocol.core._options import Options
from protocol.stats._guard import weighed
from protocol.stats._means import t_quantile
from protocol.stats._results import Alternative
from protocol.stats._seeded import SeedNoise, Variation

POWER = 0.8
_SMALL_TEST = 1000  # beyond this many test rows, more fits cost more than they give
_SEEDS = 10
_SURE_SEED_EFFECT = 4.0  # two seeds differ so much, against their rows' noise, one time in 20


@dataclass(frozen=True)
class Outlook:
    """How a dataset will be tested.

    Its `folds` are all outer splits. They make whole `repeats` of k-fold, or else each tests
    `overlap` times as many rows as it trains on.
    """

    rows: int
    groups: int | None = None
    blocks: int = 1
    folds: int = 1
    repeats: int | None = None
    overlap: float | None = None
    seeds: int = 1


def forecast(
    pairs: Sequence[Pair],
    options: Options,
    outlooks: Mapping[str, Outlook],
    family_size: int,
) -> pd.DataFrame:
    """Give each pair's difference that is found four times in five, from validation predictions.

    A model counts as random if its predictions hold two seeds or more that differ.
    `detectable` is NaN when no difference can be expected to show.
    """
    rows, measures, previous = [], Measures(), None
    for pair in pairs:
        dataset, metric = pair.model.dataset, options.tested
        if dataset != previous:
            measures, previous = Measures(), dataset
        row: Row = {"dataset": dataset, "model": pair.model.model, "versus": pair.versus.model}
        model, versus = measures.of(pair.model, metric), measures.of(pair.versus, metric)
        if model is None or versus is None or model.undefined or versus.undefined:
            row["advice"] = "A model has no validation score, so there is no forecast."
        else:
            row |= _forecast(model, versus, outlooks[dataset], options, family_size)
        rows.append(row)
    return table("forecast", rows)


def _forecast(
    model: Measure, versus: Measure, test: Outlook, options: Options, family_size: int
) -> Row:
    require_paired(model.fits, versus.fits)
    model, versus = (
        Measure(replace(each.fits.once, folds=None), each.metric) for each in (model, versus)
    )
    differ = model.fits.right != versus.fits.right
    n, disagreement = test.rows, float(np.average(differ, weights=model.fits.weights))
    exact = model.binomial and versus.binomial and test.folds == 1
    detectable: Callable[[float], float]
    if exact:
        detectable = partial(_by_mcnemar, disagreement, n, options.alternative)
    elif (
        cause := model.too_few or versus.too_few or (test.groups == 1 and "there is one test group")
    ):
        return {"disagreement": disagreement, "advice": f"No test can be expected: {cause}."}
    else:
        detectable = partial(_by_t, model, versus, test, options)

    alpha = level(options, family_size)
    found = detectable(alpha)
    advice = []
    if math.isinf(found):
        advice.append(f"No difference can be expected to show on {n} test rows.")
    if exact and n * disagreement < (needed := fewest_for_verdict(options, family_size)):
        advice.append(
            f"Expect about {n * disagreement:.0f} disagreeing test rows; a verdict needs {needed}."
        )
    if family_size > 1 and math.isfinite(alone := detectable(options.alpha)):
        advice.append(
            f"Fewer comparisons would help: alone, this one could detect {_short(alone)}."
        )
    if family_size > 1 and options.correction in ("bonferroni", "sidak"):
        advice.append('correction = "holm" has the same guarantee as bonferroni, and more power.')
    if max(model.seeds, versus.seeds) > 1 and test.seeds < _SEEDS:
        more = _by_t(model, versus, replace(test, seeds=_SEEDS), options, alpha)
        advice += (
            [f"With {_SEEDS} seeds it could detect {_short(more)}."] if more < 0.9 * found else []
        )
    if test.blocks == test.folds == 1 and n < _SMALL_TEST:
        advice.append('In a new study, design = "progressive" would test on most rows.')
    return {
        "disagreement": disagreement,
        "detectable": found if math.isfinite(found) else math.nan,
        "advice": " ".join(advice) or "Only more test data would help.",
    }


def _short(value: float) -> str:
    return f"{value:.2g}" if value < 99 else f"{value:.0f}"


@lru_cache(maxsize=1024)
def _by_mcnemar(disagreement: float, n: int, alternative: Alternative, alpha: float) -> float:
    return stats.detectable_difference(disagreement, n, POWER, alpha, alternative)


def _by_t(model: Measure, versus: Measure, test: Outlook, options: Options, alpha: float) -> float:
    variation, inflation = _expected(model, versus, test)
    cost = max(model.cost, versus.cost) * len(model.fits.y) / test.rows
    if model.unit == "stretch":  # each of them will hold so many more rows
        cost *= math.sqrt(test.rows / len(model.fits.y))
    tail = alpha / (2 if options.alternative == "two-sided" else 1)
    found = math.inf
    for each in guarded_tests(variation, cost):
        terms = ((each.variance, each.estimate.df), *each.seeds)
        size = sum(math.sqrt(weighed(terms, chance)) for chance in (tail, 1 - POWER))
        if model.metric.needs == "labels":
            # Labels that differ by d do so in at least d / h rows, which bring a variance of h·d.
            reach = t_quantile(tail, each.estimate.df) + t_quantile(1 - POWER, each.estimate.df)
            least = reach**2 * cost * inflation
            size = max(size, least / (1 + least))
        found = min(found, size)
    low, high = model.bounds
    found *= test.rows / len(model.fits.y) if model.metric.total else 1
    return found if found < high - low else math.inf


def _expected(model: Measure, versus: Measure, test: Outlook) -> tuple[Variation, float]:
    """Scale the validation rows' variation to the test. Return the design's factor on it too."""
    seen, scale = model.variation(versus), len(model.fits.y) / test.rows
    if test.groups and model.unit == "group":
        scale = model.n_units / test.groups
    units, inflation = seen.units if model.unit == "stretch" else seen.units / scale, 1.0
    fits, repeats = test.blocks, 1
    if test.repeats:
        # Half of what sets two models apart on a row is taken to change with the repeat.
        fits, repeats = test.folds, test.repeats
        inflation = K_FOLD_INFLATION * (1 + 1 / repeats) / 2
    elif test.folds > 1:
        overlap = test.overlap or 1 / (test.folds - 1)
        units, inflation = min(units, test.folds), (1 / test.folds + overlap) * (1 + 1 / overlap)
    noises = []
    for measure in (model, versus):
        if noise := measure.replicates.noise:
            share = measure.seeds / test.seeds
            residual = noise.residual * share * scale / repeats
            sure = noise.variance > _SURE_SEED_EFFECT * noise.residual
            whole = sure * (noise.variance - noise.residual) * share / fits
            noises.append(SeedNoise(whole + residual, residual, fits * (test.seeds - 1), fits > 1))
    v_units = seen.apart[0].se ** 2 * scale * inflation + sum(each.residual for each in noises)
    return Variation(0.0, v_units, units, tuple(noises)), inflation
