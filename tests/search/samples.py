"""Small data and searches for the tests of this folder."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold

from protocol.search import (
    MetricScorer,
    Model,
    Rows,
    Search,
    Workers,
    candidates,
    run_fits,
    run_searches,
)


def blobs(n_rows=90, n_classes=2, seed=0):
    """Return rows that are hard enough for candidates to differ, and labels that are words."""
    X, y = make_classification(
        n_rows, 6, n_informative=4, n_classes=n_classes, flip_y=0.15, random_state=seed
    )
    return X, np.array(["no", "yes", "maybe"], dtype=object)[y]


def search_of(estimator, space=None, *, data=None, seeds=(0,), folds=3, metric="accuracy", **model):
    X, y = data or blobs()
    rows = X if isinstance(X, Rows) else Rows("rows", X)
    if not isinstance(estimator, Model):
        estimator = Model("model", estimator, space, **model)
    if isinstance(folds, int):
        folds = list(StratifiedKFold(folds).split(rows.X, y))
    scorer = MetricScorer(metric, np.unique(y)) if isinstance(metric, str) else metric
    return Search(rows, y, folds, estimator, candidates(estimator, 50, 0), list(seeds), scorer)


def run(*searches, **options):
    """Return the trials of all the searches in one list."""
    with Workers(**options) as workers:
        return [trial for trials in run_searches(searches, workers) for trial in trials]


def scores(trials):
    """List what must not depend on how the trials were run."""
    return [(t.candidate, t.seed, t.fold, t.error or t.score, t.converged) for t in trials]


def mixed_frame(text=True):
    """Return 90 rows of every kind of column. The last 30 hold values that the rest lack."""
    X, y = blobs()
    late = np.arange(90) >= 60
    columns = {
        "size": ("numeric", np.where(np.arange(90) % 8 == 0, np.nan, X[:, 0])),
        "count": ("numeric", (X[:, 1] * 3).astype(int)),
        "late number": ("numeric", np.where(late, X[:, 2], np.nan)),
        "colour": ("categorical", np.where(late, "new", np.where(X[:, 3] > 0, "red", "blue"))),
        "late level": ("categorical", ["seen late" if each else np.nan for each in late]),
        "id": ("categorical", [f"id{row}" for row in range(90)]),
    }
    if text:
        columns["note"] = (
            "text",
            [f"it is {a}" if b > 0 else np.nan for a, b in zip(y, X[:, 4], strict=True)],
        )
        columns["late note"] = ("text", ["some words" if each else np.nan for each in late])
    frame = pd.DataFrame(
        {
            name: pd.Series(values, dtype=None if kind == "numeric" else object)
            for name, (kind, values) in columns.items()
        }
    )
    return Rows("mixed", frame, tuple(kind for kind, _ in columns.values())), y


def results_of(fits, workers):
    results = {}
    run_fits(fits, workers, results.__setitem__)
    return [results[index] for index in range(len(fits))]
