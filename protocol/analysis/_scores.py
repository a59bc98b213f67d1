"""One model's score with its interval, and what a reader should know about it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from protocol.analysis._fits import describe
from protocol.analysis._inputs import Cell
from protocol.analysis._measure import UNITS, Measure, t_name
from protocol.analysis._tables import Row
from protocol.core._metrics import probability_of_truth
from protocol.core._notes import Note
from protocol.core._rows import WEIGHT
from protocol.stats import accuracy_interval
from protocol.stats._guard import score_interval, weighed
from protocol.stats._means import t_quantile
from protocol.stats._proportions import wilson
from protocol.stats._results import Interval, narrowest
from protocol.stats._seeded import effective_units

FEW_SEEDS = 5
FEW_GROUPS = 10
_TELLING_BIAS = 0.02
_EXTREME = 1e-4  # an error at this probability costs twice what the guard allows for


def score_row(cell: Cell, metric: str, measure: Measure | None, alpha: float) -> Row:
    """Return a row of `scores`; `measure` is None for a model that failed."""
    row: Row = {"dataset": cell.dataset, "model": cell.model, "metric": metric}
    if measure is None or measure.undefined:
        return row | {"n": 0, "seeds": 0, "status": "failed"}
    n = len(measure.fits.once.y)
    row |= {"estimate": measure.value, "n": n, "rows": n, "seeds": measure.seeds, "status": "ok"}
    row |= seed_range(measure.by_seed.tolist())
    row["perfect"] = measure.bounds[measure.metric.greater_is_better]
    if measure.too_few:
        return row
    method, interval = _interval(measure, alpha)
    return row | {"low": interval.low, "high": interval.high, "method": method}


def _interval(measure: Measure, alpha: float) -> tuple[str, Interval]:
    value, n = measure.value, len(measure.fits.once.y)
    if measure.binomial:
        counted = measure.fits.right == measure.metric.greater_is_better
        return "Wilson", accuracy_interval(int(counted.sum()), n, alpha)
    variation = measure.variation()
    if measure.k_fold and measure.unit == "row" and measure.counts_hits:
        estimate, spread = variation.estimate, value * (1 - value)
        rows = spread / estimate.se**2 if estimate.se**2 * n > spread else n
        return "cross-validation Wilson", wilson(value, rows, t_quantile(alpha / 2, estimate.df))
    if measure.k_fold:  # repeats bring no new rows, so they cannot beat one test of them all
        least = measure.single.variation().v_units / measure.k_fold
        variation = replace(variation, v_units=max(variation.v_units, least))
    estimates = [variation.estimate]
    if variation.rough and measure.methods.seeds:
        units, seeds = variation.apart
        extra = weighed(seeds, alpha / 2) / t_quantile(alpha / 2, units.df) ** 2
        estimates.append(replace(units, se=math.sqrt(units.se**2 + extra)))
    guard = measure.cost, measure.gain, alpha, measure.metric, len(measure.fits.classes)
    return t_name(measure), narrowest([score_interval(each, *guard) for each in estimates])


def seed_range(by_seed: list[float]) -> Row:
    """Return the columns that show a rare collapse, which an interval can miss."""
    median = float(np.median(by_seed))
    return {"seed_min": min(by_seed), "seed_median": median, "seed_max": max(by_seed)}


def measure_notes(measure: Measure) -> Iterator[Note]:
    """Say what limits one score."""
    fits, name = measure.fits, measure.metric.name
    cell = fits.cell

    def note(code: str, message: str) -> Note:
        return Note(code, message, cell.dataset, cell.model)

    if measure.undefined:
        yield note("undefined-metric", f"{describe(cell)} has no {name}: {measure.undefined}.")
        return
    if measure.too_few:
        message = f'On "{cell.dataset}", {name} has no interval and no test: {measure.too_few}.'
        yield Note("no-interval", message, cell.dataset)
    elif measure.lone:
        lone = ", ".join(f'"{fits.classes[code]}"' for code in measure.lone[:5])
        message = (
            f'On "{cell.dataset}", the intervals of {name} are widened for each class that occurs '
            f"in only one test {measure.unit}: {lone}{', ...' * (len(measure.lone) > 5)}."
        )
        yield Note("lone-classes", message, cell.dataset)
    own_seeds = fits.blocks is not None or measure.k_fold  # then each fit tells about them
    if 1 < measure.seeds < FEW_SEEDS and not own_seeds:
        yield few_seeds(cell.dataset, cell.model, measure.seeds)
    if measure.metric.binary and cell.positive is None:
        message = (
            f'On "{cell.dataset}", class "{fits.classes[fits.positive]}" counts as positive '
            "because it sorts last. Set positive to choose."
        )
        yield Note("positive-assumed", message, cell.dataset)
    if (
        measure.metric.kind == "precision"
        and not (fits.predicted == fits.positive).any(axis=1).all()
    ):
        message = f"{describe(cell)} has a fit that calls no row positive; its precision is 0."
        yield note("no-positive-predictions", message)
    if _dreads_certainty(measure) and fits.scores is not None:
        given = np.array([probability_of_truth(fits.y, scores) for scores in fits.scores])
        if ((given <= _EXTREME) | (given >= 1 - _EXTREME)).any():
            yield note(
                "extreme-probabilities",
                f"{describe(cell)} gives probabilities within {_EXTREME:g} of 0 or 1. One such "
                "error adds 9 to 36 to the sum of log losses, and the test rows may hold too few "
                f"of them, so the interval and the test of {name} cannot be trusted. "
                "Use brier, or calibrate the model.",
            )
    if measure.n_sets and not measure.too_few:
        message = (
            f'On "{cell.dataset}", the jackknife of {name} leaves out {measure.n_sets} random sets '
            f"of test {UNITS[measure.unit]} in turn, since each needs the metric computed again."
        )
        yield Note("jackknife-sets", message, cell.dataset)
    if measure.metric.total:
        yield Note(
            "total-metric",
            f"{name} grows with the number of test rows, so it does not compare between datasets, "
            "or with validation scores and reruns. A mean would.",
        )
    parts = "blocks" if fits.folds is None else "folds"
    if measure.fitted is not None and 1 < len(measure.parts) <= measure.fitted.max():
        message = (
            f'On "{cell.dataset}", {name} is the mean over {len(measure.parts)} of '
            f"{measure.fitted.max() + 1} {parts}, because the others hold only one class."
        )
        yield Note("one-class-folds", message, cell.dataset)
    if not measure.too_few and measure.bias > _TELLING_BIAS:
        message = (
            f'On "{cell.dataset}", {name} is a mean over {len(measure.parts)} {parts} with few '
            "positive rows each, and so is higher than on one large test set. The intervals allow "
            'for that. To compare it with a holdout\'s, use design = "holdout", or roc_auc.'
        )
        yield Note("small-parts", message, cell.dataset)


def _dreads_certainty(measure: Measure) -> bool:
    """Tell a log loss, also a scorer's: a sure error costs far more than the guard allows."""
    metric, (low, high) = measure.metric, measure.bounds
    if metric.kind or metric.needs != "probabilities" or metric.ranks or measure.too_few:
        return metric.kind == "log_loss"
    return math.isfinite(high - low) and high - low > -math.log(_EXTREME)


def few_seeds(dataset: str, model: str, seeds: int) -> Note:
    """Say that the spread over seeds is poorly known."""
    message = (
        f'Model "{model}" on "{dataset}" has only {seeds} seeds, so its spread over seeds is '
        "poorly known and its intervals are wide. Use 10 or more."
    )
    return Note("few-seeds", message, dataset, model)


def design_notes(measure: Measure) -> Iterator[Note]:
    """Say what the design of a dataset's test means for its intervals."""
    fits, dataset = measure.fits, measure.fits.cell.dataset
    if fits.groups is not None and (groups := fits.groups.max() + 1) < FEW_GROUPS:
        message = (
            f'The test rows of "{dataset}" come from only {groups} '
            f"{'group' if groups == 1 else 'groups'}. With fewer than {FEW_GROUPS}, intervals are "
            "wide and their coverage is uncertain."
        )
        yield Note("few-groups", message, dataset)
    if fits.cell.predictions is not None and WEIGHT in fits.cell.predictions:
        weights = np.ones(len(fits.once.y)) if fits.once.weights is None else fits.once.weights
        message = (
            f'The scores on "{dataset}" are weighted. Its {len(weights):,} test rows tell about as '
            f"much as {effective_units(weights):,.0f} of equal weight, and each counts as one "
            "observation, whatever its weight."
        )
        yield Note("weighted-rows", message, dataset)
    if fits.cell.ordered:
        basis = "assume independent rows; they are too narrow and too small if errors come in runs"
        if measure.unit == "stretch":
            basis = (
                f"rest on {measure.effective:.0f} stretches of time; those are independent unless "
                "errors come in runs as long as a stretch"
            )
        message = (
            f'The test rows of "{dataset}" are the latest in time. Intervals and p-values {basis}.'
        )
        yield Note("ordered-rows", message, dataset)
    if fits.folds is not None:
        method = "the Nadeau-Bengio corrected t"
        if measure.k_fold:
            method = f"{measure.k_fold:g} times the variance over {UNITS[measure.unit]}"
        pooled = (
            " mcnemar_p pools the rows of all folds, as Salzberg's test does, and is optimistic."
        )
        message = f"The folds share training rows, so intervals and p use {method}."
        yield Note("overlapping-folds", message + pooled * (not measure.weighted))
