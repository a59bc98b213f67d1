"""The two checks on shuffled labels: is a model better than chance, is the procedure biased?"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from protocol.analysis._fits import Fits, describe
from protocol.analysis._inputs import Cell
from protocol.analysis._measure import Measure
from protocol.analysis._methods import Methods
from protocol.analysis._tables import Row
from protocol.core._metrics import Codes, Floats, Metric, divide, ranked_classes
from protocol.core._notes import Note
from protocol.core._weights import relabelled_weights, split_weights
from protocol.stats._chance import chance_score, matching_p, permutation_p, two_class_p, two_level_p
from protocol.stats._means import denoised, mean_of
from protocol.stats._results import SMALLEST_P

_BIAS_LEVEL = 0.01
_FEWEST_RERUNS, _MOST_RERUNS = 3, 20
_UNCLEAR = (0.5, 3.5)  # while the reruns' Z is between these, more are needed
_SHUFFLES = 200  # for the standard deviation of one rerun's score


def chance_row(measure: Measure) -> Row:
    """Shuffle the test labels against the first seed's predictions; nothing is fitted again."""
    fits, metric = measure.fits.once, measure.metric
    row: Row = {"dataset": fits.cell.dataset, "model": fits.cell.model, "metric": metric.name}
    row |= {"chance": _chance(measure, as_rerun=False), "permutations": 0}
    # In cross-validation a row's label also trains the other folds' fits, so that each pair of
    # rows can count twice.
    inflation = 1.0 if fits.folds is None else 2.0
    pvalue, method = _chance_p(fits, metric, inflation, measure.methods)
    return row | {"chance_p": pvalue, "chance_method": method}


def _chance_p(fits: Fits, metric: Metric, inflation: float, methods: Methods) -> tuple[float, str]:
    y, said, groups, n_classes = fits.y, fits.predicted[0], fits.groups, len(fits.classes)

    of_class, of_row = np.ones(n_classes), None
    if fits.weights is not None:
        of_class, of_row = split_weights(fits.weights, y, n_classes)

    def weights(labels: Codes) -> Floats:
        """Beyond accuracy every class weighs alike, by counts that no shuffle changes."""
        sizes = np.bincount(labels, minlength=n_classes)
        return of_class if metric.counts_hits else divide(1, sizes, 0)

    if groups is None and metric.needs == "labels" and of_row is None:
        if n_classes > 2:
            return matching_p(y, said, weights(y), inflation), "rows shuffled"
        pvalue = two_class_p(int(y @ said), int(y.sum()), int(said.sum()), len(y), inflation)
        return pvalue, "hypergeometric"
    gains, blocks, method = _gains(fits, metric), np.zeros_like(y), "rows shuffled"
    if of_row is not None:
        gains = (gains - np.average(gains, axis=0, weights=of_row)) * of_row[:, np.newaxis]
    if groups is not None and _mixed(groups, y):
        if methods.mixed_groups:
            pvalue = two_level_p(gains * weights(y), y, groups, inflation)
            return pvalue, "shuffled between and within groups"
        blocks, method = groups, "shuffled within groups"
    elif groups is not None:
        gains = np.column_stack([np.bincount(groups, column) for column in gains.T])
        y = y[np.unique(groups, return_index=True)[1]]
        blocks, method = np.zeros_like(y), "whole groups shuffled"
    return permutation_p(gains * weights(y), y, blocks, inflation), method


def reruns_are_clear(nulls: list[Row]) -> bool:
    """Tell whether the reruns so far are enough, from the `null_rows` of a sequential cell."""
    if len(nulls) >= _MOST_RERUNS:
        return True
    return len(nulls) >= _FEWEST_RERUNS and not _UNCLEAR[0] <= _joint_z(nulls) <= _UNCLEAR[1]


def null_rows(cell: Cell, metric: Metric) -> list[Row]:
    """Score each rerun on shuffled labels, beside the chance level of its own predictions."""
    rows: list[Row] = []
    for shuffle, frame in () if cell.null is None else cell.null.groupby("shuffle"):
        rerun = Measure.of(Fits.of(cell, frame), metric)
        if not rerun.undefined:
            rows.append(
                {
                    "dataset": cell.dataset,
                    "model": cell.model,
                    "shuffle": int(shuffle),
                    "score": rerun.value,
                    "chance": _chance(rerun, as_rerun=True),
                    "validation": float(frame["validation"].astype(float).mean()),
                }
            )
            if cell.sequential:
                lead, spread = rerun.value - rows[-1]["chance"], _spread_by_chance(rerun)
                rows[-1]["z"] = metric.sign * lead / spread if spread else 0.0
    return rows


def _joint_z(nulls: list[Row]) -> float:
    return float(sum(row["z"] for row in nulls) / math.sqrt(len(nulls)))


def _spread_by_chance(rerun: Measure) -> float:
    """Return the standard deviation of a rerun's score over other shuffles of its test labels."""
    fits, rng = rerun.fits, np.random.default_rng(0)
    y, groups = fits.y, np.arange(len(fits.y)) if fits.groups is None else fits.groups
    if _mixed(groups, y):
        places = np.argsort(np.argsort(groups, kind="stable"))
        shuffles = (y[np.lexsort((rng.random(len(y)), groups))][places] for _ in range(_SHUFFLES))
    else:
        labels = y[np.unique(groups, return_index=True)[1]]
        shuffles = (rng.permutation(labels)[groups] for _ in range(_SHUFFLES))
    scores = [
        rerun.metric.score(each, *fits.arguments(0)[1:5], relabelled_weights(fits.weights, y, each))
        for each in shuffles
    ]
    return denoised(float(np.nanstd(scores, ddof=1)), 1)


def bias_columns(measure: Measure, nulls: list[Row], alpha: float) -> Row:
    """Return what the reruns say: an honest procedure scores at chance on shuffled labels."""
    if not nulls:
        return {}
    score, chance, validation = (
        np.array([row[name] for row in nulls]) for name in ("score", "chance", "validation")
    )
    sign = 1 if measure.metric.greater_is_better else -1
    row: Row = {"permutations": len(nulls), "null_mean": float(score.mean())}
    row["corrected"] = float(np.clip(measure.value - (score - chance).mean(), *measure.bounds))
    if np.isfinite(validation).any():
        row["validation_optimism"] = sign * float(np.nanmean(validation - chance))
    if len(nulls) > 1:
        mean = mean_of(score).test(alpha=alpha)
        row["null_low"], row["null_high"] = np.clip([mean.low, mean.high], *measure.bounds)
        row["null_p"] = mean_of(sign * (score - chance), size=1.0).test("greater").pvalue
    if measure.fits.cell.sequential:  # a t on three reruns would say next to nothing
        row["null_p"] = max(float(ndtr(-_joint_z(nulls))), SMALLEST_P)
    return row


def bias_notes(measure: Measure, row: Row) -> Iterator[Note]:
    """Raise the alarm when the reruns beat chance."""
    if row.get("null_p", 1.0) < _BIAS_LEVEL:
        cell = measure.fits.cell
        yield Note(
            "biased-procedure",
            f"{describe(cell)} beats chance on shuffled labels (mean {measure.metric.name} "
            f"{row['null_mean']:.3f} over {row['permutations']} reruns, p = {row['null_p']:.2g}). "
            "Look for a way by which test labels reach it. One honest check in 100 raises this "
            "alarm by luck.",
            cell.dataset,
            cell.model,
        )


def _mixed(groups: Codes, y: Codes) -> bool:
    """Tell whether any group holds two labels."""
    return bool(len(np.unique(groups * (y.max() + 1) + y)) > groups.max() + 1)


def _chance(measure: Measure, as_rerun: bool) -> float:
    """Return the score to expect by chance. A rerun's shuffle kept each block's label counts."""
    fits = measure.fits
    within_groups = fits.groups is not None and _mixed(fits.groups, fits.y)
    values = []
    for part in measure.parts:
        blocks = part.groups if within_groups else part.folds
        if blocks is None or not as_rerun:
            blocks = np.zeros_like(part.y)
        values += [
            chance_score(measure.metric, *part.arguments(seed), blocks)
            for seed in range(measure.seeds)
        ]
    return measure.per_pass * float(np.mean(values))


def _gains(fits: Fits, metric: Metric) -> Floats:
    """For each row and class, what the first seed earns if the row has that label."""
    gains = np.zeros((len(fits.y), len(fits.classes)))
    if metric.needs == "labels" or fits.scores is None:
        gains[np.arange(len(fits.y)), fits.predicted[0]] = 1
        return gains
    for code in ranked_classes(fits.y, len(fits.classes), fits.positive):
        gains[:, code] = rankdata(fits.scores[0, :, code]) / (len(fits.y) + 1) - 0.5
    return gains
