"""Very fast learners whose fits have exactly known true scores, for calibration_designs.py.

Each learner sees a view of its own: three features of four levels, so one of 64 cells. A fit is a
probability for each cell, and its true score is a sum over the cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

LEVELS = np.indices((4, 4, 4)).reshape(3, -1)
CELLS = LEVELS.shape[1]
VARIANTS = 8  # a seed picks one of so many resamples, so the mean over all seeds is known too


def stable(counts, sharpness=1):
    """Naive Bayes, from the counts of each class in each cell."""
    sizes = counts.sum(axis=1)
    odds = np.log((sizes[1] + 1) / (sizes[0] + 1))
    for levels in LEVELS:
        low, high = ((np.bincount(levels, each) + 1) / (each.sum() + 4) for each in counts)
        odds = odds + np.log(high / low)[levels]
    return expit(sharpness * odds)


def overconfident(counts):
    return stable(counts, sharpness=4)


def constant(counts):
    return np.full(CELLS, (counts[1].sum() + 0.5) / (counts.sum() + 1.1))


def unstable(counts):
    """A fully grown tree: each cell answers with its own few rows."""
    prior = (counts[1].sum() + 0.5) / (counts.sum() + 1.1)
    return (counts[1] + 0.4 * prior) / (counts.sum(axis=0) + 0.4)


@dataclass(frozen=True)
class Population:
    """Rows of two classes. A row of a group or of a time often repeats the one before it."""

    n: int = 150
    learners: tuple = (unstable, unstable)
    seeds: int = 1
    signal: float = 0.7
    prevalence: float = 0.35
    group_size: int = 1
    ordered: bool = False

    @cached_property
    def shares(self):
        """The chance of each cell, given each class."""
        return softmax(np.outer([-0.5, 0.5], self.signal * LEVELS.sum(axis=0)), axis=1)

    def draw(self, rng):
        """Return the labels, each learner's cells, and the groups."""
        rows = np.arange(self.n)
        group = rows // self.group_size
        y = (rng.random(self.n) < self.prevalence).astype(int)[group]
        views = [rng.choice(CELLS, (len(self.learners), self.n), p=each) for each in self.shares]
        again = rng.random(self.n) < 0.6
        again &= self.ordered | (rows % self.group_size > 0)
        source = np.maximum.accumulate(np.where(again, 0, rows))
        return y[source], np.where(y, *views[::-1])[:, source], group

    def fit(self, learner, cells, y, rng):
        """Return all the fits that a seed can give."""
        places = y * CELLS + cells
        samples = [places] if self.seeds == 1 else rng.choice(places, (VARIANTS, len(places)))
        counts = (np.bincount(each, minlength=2 * CELLS).reshape(2, -1) for each in samples)
        return np.array([learner(each) for each in counts])

    def predict(self, fits, cells, y, tests, rng):
        """Return the table of predictions for each split's fits and test rows."""
        picks = rng.integers(fits.shape[1], size=(len(fits), self.seeds))
        p = np.hstack([f[k][:, cells[t]] for f, k, t in zip(fits, picks, tests, strict=True)])
        rows, p = np.tile(np.concatenate(tests), self.seeds), p.ravel()
        seed = np.arange(self.seeds).repeat(len(rows) // self.seeds)
        columns = {"seed": seed, "row": rows, "y_true": y[rows], "y_pred": (p > 0.5).astype(int)}
        return pd.DataFrame(columns | {"proba_0": 1 - p, "proba_1": p})

    def truth(self, metric, fits, sizes):
        """Return the score on endless rows and seeds of splits x variants x cells of fits."""
        no, yes = self.shares * [[1 - self.prevalence], [self.prevalence]]
        if metric in ("roc_auc", "average_precision"):
            above, tied = (
                test(fits[..., None], fits[..., None, :]) for test in (np.less, np.equal)
            )
            if metric == "roc_auc":
                return ((above + tied / 2) @ yes @ no).mean() / (yes.sum() * no.sum())
            return ((above | tied) @ yes / ((above | tied) @ (yes + no)) @ yes).mean() / yes.sum()

        def mean(values):
            return np.average(values.mean(axis=1), weights=sizes)

        if metric == "log_loss":
            fits = fits.clip(np.finfo(float).eps, 1 - np.finfo(float).eps)
            return mean(-np.log(fits) @ yes - np.log1p(-fits) @ no)
        if metric == "brier":
            return mean((1 - fits) ** 2 @ yes + fits**2 @ no)
        tp, fp = mean((fits > 0.5) @ yes), mean((fits > 0.5) @ no)
        fn, tn = yes.sum() - tp, no.sum() - fp
        f1, f1_of_no = 2 * tp / (2 * tp + fp + fn), 2 * tn / (2 * tn + fp + fn)
        by_chance = (tp + fp) * (tp + fn) + (tn + fp) * (tn + fn)
        return {
            "accuracy": tp + tn,
            "error_rate": fp + fn,
            "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
            "f1": f1,
            "f1_macro": (f1 + f1_of_no) / 2,
            "f1_weighted": f1 * yes.sum() + f1_of_no * no.sum(),
            "kappa": (tp + tn - by_chance) / (1 - by_chance),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "sensitivity": tp / (tp + fn),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "precision": tp / (tp + fp),
        }[metric]
