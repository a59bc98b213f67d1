"""The cells of calibration.py for F1, kappa, scorers and weights.

The two models of a cell have the same true score. Where they err alike that holds by symmetry.
Where they do not, one makes a few dear errors and the other many cheap ones: the hard case.
"""

from dataclasses import dataclass, replace
from functools import partial

import calibration_designs as designs
import numpy as np
import pandas as pd
from calibration_lines import ALPHA, Line, covers
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri
from sklearn import metrics

import protocol
from protocol.analysis._analyse import Measures
from protocol.core._options import Options

BATCH = 100
LEVELS = (ALPHA, 0.0025)
HEAVY = 20.0
TABLE = "F1, kappa, scorers and weights"


def cost(y, said, sample_weight=None):
    return np.average(20 * (y > said) + (y < said), weights=sample_weight)


def squared_error(y, given, sample_weight=None):
    return np.average((y - given) ** 2, weights=sample_weight)


# The function that gives each metric's true value, and whether that takes probabilities.
FUNCTIONS = {
    "accuracy": (metrics.accuracy_score, False),
    "f1": (metrics.f1_score, False),
    "kappa": (metrics.cohen_kappa_score, False),
    "roc_auc": (metrics.roc_auc_score, True),
    "cost": (cost, False),
    "squared error": (squared_error, True),
}
SCORERS = {
    "cost": metrics.make_scorer(cost, greater_is_better=False),
    "squared error": metrics.make_scorer(
        squared_error, greater_is_better=False, response_method="predict_proba"
    ),
}


@dataclass(frozen=True)
class World:
    """`errors` are each model's rates on light and heavy negatives, and then on such positives.

    `heavy` is the share of the rows that weigh twenty times the others, among each class.
    """

    n: int = 200
    prevalence: float = 0.3
    heavy: tuple = (0.0, 0.0)
    errors: tuple = ((0.15, 0.15, 0.3, 0.3),) * 2
    groups: int = 0
    seeds: int = 1

    def draw(self, rng, dataset):
        y = (rng.random(self.n) < self.prevalence).astype(int)
        heavy = rng.random(self.n) < np.take(self.heavy, y)
        group = rng.integers(self.groups or 1, size=self.n)

        def noise():
            shared = rng.normal(size=self.groups)[group] if self.groups else rng.normal(size=self.n)
            return (rng.normal(size=self.n) + shared) / np.sqrt(2)

        common, shared = noise(), {"dataset": dataset, "row": np.arange(self.n), "y_true": y}
        shared |= {"w": np.where(heavy, HEAVY, 1)} | ({"group": group} if self.groups else {})
        for model, errors in enumerate(self.errors):
            for seed in range(self.seeds):
                luck = (common + noise()) / np.sqrt(2)
                p = _probability(y, luck - ndtri(np.take(errors, 2 * y + heavy)))
                columns = {"model": model, "seed": seed, "y_pred": (p > 0.5) * 1, "proba_1": p}
                yield pd.DataFrame(shared | columns)

    def truth(self, metric, model=0, points=4000):
        function, of_scores = FUNCTIONS[metric]
        sizes = np.outer([1 - self.prevalence, self.prevalence], [1, HEAVY]).ravel()
        sizes *= np.column_stack([np.subtract(1, self.heavy), self.heavy]).ravel()
        errors, y = np.array(self.errors[model]), np.array([0, 0, 1, 1])
        if not of_scores:
            weights = np.append(sizes * (1 - errors), sizes * errors)
            return function(np.append(y, y), np.append(y, 1 - y), sample_weight=weights)
        luck = np.tile(ndtri((np.arange(points) + 0.5) / points), 4)
        y, errors, sizes = (each.repeat(points) for each in (y, errors, sizes))
        return function(y, _probability(y, luck - ndtri(errors)), sample_weight=sizes)

    def evened(self, metric, dear, cheap):
        """Give the first model these rates, and scale the second's until their scores are equal."""

        def world(factor):
            return replace(
                self, errors=(dear, tuple(ndtr(ndtri(cheap) + factor * (np.array(cheap) > 0.02))))
            )

        return world(brentq(lambda it: world(it).truth(metric, 1) - world(it).truth(metric), -2, 2))


def _probability(y, evidence):
    return expit(1.5 * (2 * y - 1) * evidence)


def results_of(world, metric, repetitions, rng):
    """Yield batches of runs, as the datasets of one call; each is judged by its unadjusted p."""
    keys = {"columns": {"weight": "w"}} if any(world.heavy) else {"drop": "w"}
    for start in range(0, repetitions, BATCH):
        runs = range(start, min(start + BATCH, repetitions))
        table = pd.concat([part for run in runs for part in world.draw(rng, run)])
        yield protocol.compare(table, metric={metric: SCORERS.get(metric, metric)}, **keys)


def lines_of(case, p, covered):
    line = partial(Line, TABLE, case)
    return [
        *(line(p <= it, most=it, column=f"False at {100 * it:g}%") for it in LEVELS),
        line(np.nan_to_num(covered), least=0.92, column="Score covered, %"),
    ]


def pair_cell(case, world, metric, repetitions, rng):
    batches = list(results_of(world, metric, repetitions, rng))
    scores = pd.concat(each.scores.query("model == '0'") for each in batches)
    p = np.concatenate([each.comparisons["p"] for each in batches])
    return lines_of(
        f"{metric}, {case}", p, covers(scores["low"], scores["high"], world.truth(metric))
    )


def cells(scorers):
    """Return the cells of the built-in metrics, or the slower ones of the scorers."""
    rare = World(500, 0.05, errors=((0.03, 0.03, 0.4, 0.4),) * 2)
    half, few, by_class = (World(heavy=each) for each in ((0.5, 0.5), (0.05, 0.05), (0, 1)))
    misses, alarms = (0.01, 0.01, 0.15, 0.15), (0.15, 0.15, 0.005, 0.005)
    on_heavy, on_light = (0.01, 0.25, 0.01, 0.25), (0.25, 0.005, 0.25, 0.005)
    found = []
    for metric in ("cost",) if scorers else ("f1", "kappa"):
        found += [
            ("plain", World(), metric),
            ("500 rows, a 5% class", rare, metric),
            ("misses against false alarms", World(400, 0.1).evened(metric, misses, alarms), metric),
            ("20 groups", World(groups=20), metric),
            ("5 seeds", World(seeds=5), metric),
            ("half the rows heavy", replace(half, n=100) if scorers else half, metric),
        ]
    others = [("1,000 rows in 400 sets", World(1000), "squared error")]
    if not scorers:
        unlike = World(400, heavy=(0.05, 0.05)).evened("accuracy", on_heavy, on_light)
        others = [
            ("half the rows heavy", half, "accuracy"),
            ("5% of the rows heavy", few, "accuracy"),
            ("positives heavy", by_class, "accuracy"),
            ("errors on heavy against light rows", unlike, "accuracy"),
            ("half the rows heavy, 20 groups", replace(half, groups=20), "accuracy"),
            ("half the rows heavy", half, "roc_auc"),
        ]
    return [partial(pair_cell, *each) for each in found + others]


def design_cell(design, repetitions, rng):
    """Weigh the test rows of fitted learners at random, which changes no true score."""
    world, options, p, covered = designs.WORLDS["unstable"], Options(), [], []
    for _ in range(repetitions):
        found = designs.run(design, world, rng)
        weights = rng.choice([1, HEAVY], world.n)
        cells = [
            replace(
                it, predictions=it.predictions.assign(sample_weight=weights[it.predictions["row"]])
            )
            for it, _ in found
        ]
        first, second = (truth("accuracy") for _, truth in found)
        tests = [
            designs.rows_of(cells, measures, options.model_copy(update={"alpha": it}), 1)
            for measures in [Measures()]
            for it in LEVELS
        ]
        missed = [1 - designs.held(pairs, [first - second])[0] for _, pairs in tests]
        p.append(min([1, *(level for level, miss in zip(LEVELS, missed, strict=True) if miss)]))
        covered.append(designs.held(tests[0][0], [first])[0])
    return lines_of(f"accuracy, half the rows heavy, `{design}`", np.array(p), np.array(covered))


def chance_cell(by_class, by_row, repetitions, rng, n=200):
    """Test answers that know nothing of the labels, but may know which rows are heavy."""
    y, kind = rng.random((2, repetitions * n)) < [[0.3], [0.2]]
    table = {"dataset": np.arange(repetitions).repeat(n), "y_true": y * 1}
    table["a"] = (rng.random(len(y)) < np.where(kind, 0.5, 0.05)) * 1
    table["w"] = np.where(y & by_class, HEAVY, 1) * np.where(kind & by_row, HEAVY, 1)
    p = protocol.compare(table, columns={"weight": "w"}).randomization["chance_p"].to_numpy()
    case = " and ".join(["by class"] * by_class + ["by a feature"] * by_row)
    line = partial(Line, TABLE, f"`chance_p`, weights {case}")
    return [line(p <= it, most=it, column=f"False at {100 * it:g}%") for it in LEVELS]
