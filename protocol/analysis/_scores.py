"""One model's score with its interval, and what a reader should know about it."""

from collections.abc import Iterator

import numpy as np

from protocol.analysis._fits import Fits, describe
from protocol.analysis._inputs import Cell
from protocol.analysis._measure import Measure, t_name
from protocol.analysis._tables import Row
from protocol.core._metrics import SMALLEST_PROBABILITY, probability_of_truth
from protocol.core._notes import Note
from protocol.stats import accuracy_interval
from protocol.stats._guard import score_interval
from protocol.stats._seeded import seeds_by_units

FEW_SEEDS = 5
FEW_GROUPS = 10


def score_row(cell: Cell, metric: str, measure: Measure | None, alpha: float) -> Row:
    """Return a row of `scores`; `measure` is None for a model that failed."""
    row: Row = {"dataset": cell.dataset, "model": cell.model, "metric": metric}
    if measure is None or measure.undefined:
        return row | {"n": 0, "seeds": 0, "status": "failed"}
    n = len(measure.fits.once.y)
    row |= {"estimate": measure.value, "n": n, "rows": n, "seeds": measure.seeds, "status": "ok"}
    row |= seed_range(measure.by_seed.tolist())
    if measure.too_few:
        return row
    if measure.binomial:
        method, interval = "Wilson", accuracy_interval(int(measure.fits.right.sum()), n, alpha)
    else:
        method = t_name(measure)
        estimate = seeds_by_units(measure.replicates, None, measure.effective, measure.overlap)
        interval = score_interval(
            estimate, measure.cost, measure.gain, alpha, measure.metric, len(measure.fits.classes)
        )
    return row | {"low": interval.low, "high": interval.high, "method": method}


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
    if 1 < measure.seeds < FEW_SEEDS:
        yield few_seeds(cell.dataset, cell.model, measure.seeds)
    if measure.metric.binary and cell.positive is None:
        message = (
            f'On "{cell.dataset}", class "{fits.classes[fits.positive]}" counts as positive '
            "because it sorts last. Set positive to choose."
        )
        yield Note("positive-assumed", message, cell.dataset)
    if name == "precision" and not (fits.predicted == fits.positive).any(axis=1).all():
        message = f"{describe(cell)} has a fit that calls no row positive; its precision is 0."
        yield note("no-positive-predictions", message)
    if name == "log_loss" and fits.scores is not None:
        given = np.array([probability_of_truth(fits.y, scores) for scores in fits.scores])
        if ((given <= SMALLEST_PROBABILITY) | (given >= 1)).any():
            yield note(
                "extreme-probabilities",
                f"{describe(cell)} gives probabilities of exactly 0 or 1. One such error adds 36 "
                "to the sum of log losses, so the interval and the test of log_loss cannot be "
                "trusted. Use brier, or calibrate the model.",
            )
    if fits.folds is not None and 1 < len(measure.parts) <= fits.folds.max():
        message = (
            f'On "{cell.dataset}", {name} is the mean over {len(measure.parts)} of '
            f"{fits.folds.max() + 1} folds, because the others hold only one class."
        )
        yield Note("one-class-folds", message, cell.dataset)


def few_seeds(dataset: str, model: str, seeds: int) -> Note:
    """Say that the spread over seeds is poorly known."""
    message = (
        f'Model "{model}" on "{dataset}" has only {seeds} seeds, so its spread over seeds is '
        "poorly known and its intervals are wide. Use 10 or more."
    )
    return Note("few-seeds", message, dataset, model)


def design_notes(fits: Fits) -> Iterator[Note]:
    """Say what the design of a dataset's test means for its intervals."""
    dataset = fits.cell.dataset
    if fits.groups is not None and (groups := fits.groups.max() + 1) < FEW_GROUPS:
        message = (
            f'The test rows of "{dataset}" come from only {groups} '
            f"{'group' if groups == 1 else 'groups'}. With fewer than {FEW_GROUPS}, intervals are "
            "wide and their coverage is uncertain."
        )
        yield Note("few-groups", message, dataset)
    if fits.cell.ordered:
        message = (
            f'The test rows of "{dataset}" are the latest in time. Intervals and p-values assume '
            "independent rows; they are too narrow and too small if errors come in runs."
        )
        yield Note("ordered-rows", message, dataset)
    if fits.folds is not None:
        yield Note(
            "overlapping-folds",
            "The folds share training rows, so intervals and p use the Nadeau-Bengio corrected t. "
            "mcnemar_p pools the rows of all folds, as Salzberg's test does, and is optimistic.",
        )
