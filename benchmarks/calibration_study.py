"""The cells of calibration.py that need refits, measured through `protocol.Study`."""

import tempfile

import numpy as np
import pandas as pd
from calibration_lines import ALPHA, Line, covers
from sklearn.base import BaseEstimator, ClassifierMixin

import protocol
from protocol.study.record._status import status_of

BATCH = 25  # repetitions go in as the datasets of one study


class Neighbours(ClassifierMixin, BaseEstimator):
    """Nearest neighbours on three of the columns: unstable, as a hard case needs, and quick."""

    def __init__(self, first=0, k=1):
        self.first, self.k = first, k

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.rows_, self.labels_ = self._columns(X), np.asarray(y)
        return self

    def predict(self, X):
        distances = ((self._columns(X)[:, None] - self.rows_) ** 2).sum(axis=2)
        return (self.labels_[distances.argsort(axis=1)[:, : self.k]].mean(axis=1) > 0.5).astype(int)

    def _columns(self, X):
        return np.asarray(X)[:, self.first : self.first + 3]


class Column(ClassifierMixin, BaseEstimator):
    """Answers with one column, so that the data decides how often two models disagree."""

    def __init__(self, index=0):
        self.index = index

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.asarray(X)[:, self.index].astype(int)


def symmetric(rng, name, n=100, signal=0.6, group_size=1):
    """Return a dataset whose two halves of columns are equally good."""
    group = np.arange(n) // group_size
    y = rng.permutation(np.arange(group.max() + 1) % 2)[group]
    X = rng.normal(size=(n, 6)) + signal * y[:, None]
    if group_size == 1:
        return protocol.Dataset(X, y, name=name)
    return protocol.Dataset(X + rng.normal(size=(n, 6))[group], y, name=name, groups=group)


def run_studies(make_dataset, firsts, repetitions, **settings):
    """Yield the results of studies that hold the repetitions as their datasets."""
    for start in range(0, repetitions, BATCH):
        names = map(str, range(start, min(start + BATCH, repetitions)))
        with tempfile.TemporaryDirectory() as folder:
            datasets = [make_dataset(name) for name in names]
            study = protocol.Study(folder, datasets, seed=start, folds=2, **settings)
            for first in firsts:
                study.add(f"from {first}", Neighbours(first), {"k": [1, 5]}, preprocess=False)
            yield study.run(n_jobs=1)


def nested_cell(repetitions, rng):
    """Tune and compare two equally good learners in nested cross-validation."""
    settings = {"design": "nested-cv", "permutations": 0}
    runs = list(run_studies(lambda name: symmetric(rng, name), (0, 3), repetitions, **settings))
    pairs = pd.concat(results.comparisons for results in runs)
    scores = pd.concat(results.scores for results in runs)
    truth = scores["estimate"].mean()  # of all runs and both learners, so nearly exact
    scores = scores[scores["model"] == "from 0"]
    pooled = [
        protocol.stats.accuracy_interval(round(100 * each), 100) for each in scores["estimate"]
    ]
    low, high = np.array([(each.low, each.high) for each in pooled]).T
    case = "nested CV, n = 100"
    return [
        Line("False verdicts", case, pairs["p"] <= ALPHA, pairs["mcnemar_p"] <= ALPHA, most=ALPHA),
        Line(
            "Score intervals",
            case,
            covers(scores["low"], scores["high"], truth),
            covers(low, high, truth),
            scores["high"] - scores["low"],
            high - low,
            least=0.92,
        ),
    ]


def shuffle_cell(group_size, repetitions, rng):
    """Run both checks on shuffled labels where the procedure is honest and the labels are noise."""

    def noise(name):
        return symmetric(rng, name, n=160, signal=0.0, group_size=group_size)

    runs = run_studies(noise, (0,), repetitions, permute_all=True)
    rows = pd.concat(results.randomization for results in runs)
    design = "plain" if group_size == 1 else "40 groups"
    return [
        Line("Label checks", f"`chance_p` ≤ 0.05, {design}", rows["chance_p"] <= ALPHA, most=ALPHA),
        Line("Label checks", f"`null_p` < 0.01, {design}", rows["null_p"] < 0.01, most=0.01),
    ]


def disagreeing(rng, n, disagreement, difference):
    """Return labels, and the answers of two models with that disagreement and difference."""
    shares = [(disagreement + difference) / 2, (disagreement - difference) / 2, 1 - disagreement]
    y, kind = rng.integers(2, size=n), rng.choice(3, size=n, p=shares)
    return y, y ^ (kind == 1), y ^ (kind == 0)


def forecast_cell(repetitions, rng, family=5):
    """Freeze studies, then test new rows whose true difference is the forecast one."""
    found = []
    for start in range(0, repetitions, family):
        worlds = {
            str(index): (int(rng.choice([100, 250, 1000])), rng.uniform(0.05, 0.35))
            for index in range(family)
        }
        datasets = []
        for name, (n_test, disagreement) in worlds.items():
            y, *answers = disagreeing(rng, 4 * n_test, disagreement, 0.0)
            X = np.column_stack([*answers, rng.normal(size=len(y))])
            datasets.append(protocol.Dataset(X, y, name=name))
        with tempfile.TemporaryDirectory() as folder:
            study = protocol.Study(folder, datasets, seed=start, permutations=0)
            for index in (0, 1):
                study.add(str(index), Column(index), preprocess=False)
            study.freeze(n_jobs=1)
            forecasts = status_of(folder)["forecast"]
        tests = []
        for row in forecasts:
            (n_test, disagreement), size = worlds[row["dataset"]], row["detectable"]
            y, first, second = disagreeing(rng, n_test, max(disagreement, size), size)
            tests.append(
                pd.DataFrame({"dataset": row["dataset"], "y_true": y, "a": first, "b": second})
            )
        found += list(protocol.compare(pd.concat(tests)).comparisons["verdict"] == "better")
    case = "at the difference forecast by `freeze`"
    return [Line("Power", case, np.array(found), least=0.7, most=0.9, slack=False)]


def breast_w():
    """Return a sentence on naive Bayes in `repeated-cv`, beside the published figure."""
    with tempfile.TemporaryDirectory() as folder:
        study = protocol.Study(folder, ["breast-w"], design="repeated-cv", permutations=0)
        study.add_baselines("naive_bayes")
        score = study.run(n_jobs=1).scores.iloc[0]
    return (
        f"Naive Bayes on `breast-w` in `repeated-cv`: {100 * score['estimate']:.1f} "
        f"[{100 * score['low']:.1f}, {100 * score['high']:.1f}]. Published: 96.2 ± 0.7."
    )
