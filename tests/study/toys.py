"""Small data and quick models for the tests of studies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

from protocol import Dataset, Study
from protocol.report._view import View
from protocol.report.prose._methods import methods
from protocol.sealing._ledger import Ledger

QUICK = {"folds": 3, "budget": 3, "seeds": 3, "permutations": 0}
SEEN = []


def rows(count=120, seed=0, signal=1.2):
    """Return features whose first column is the row's position, and two classes."""
    draw = np.random.default_rng(seed)
    y = draw.integers(0, 2, count)
    return np.c_[np.arange(count), draw.normal(size=(count, 3)) + signal * y[:, None]], y


def frame(count=120, seed=0):
    X, y = rows(count, seed)
    return pd.DataFrame(X[:, 1:], columns=["a", "b", "c"]).assign(y=np.array(["no", "yes"])[y])


def toy(name="toy", seed=0, **keys):
    X, y = rows(seed=seed)
    return Dataset(X[:, 1:], y, name=name, **keys)


def study_of(path, models, datasets=None, **settings):
    study = Study(path, datasets or [toy()], **QUICK | settings)
    for name, model in models.items():
        study.add(name, *(model if isinstance(model, tuple) else [model]), preprocess=False)
    return study


def kill(study, after):
    """Tune, and be interrupted when so many trials are stored."""
    add, stored = Ledger.add_trials, []

    def dying(self, trials):
        for trial in trials:
            if len(stored) == after:
                raise KeyboardInterrupt
            stored.append(add(self, [trial]))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Ledger, "add_trials", dying)
        study.tune()


def codes(results):
    return set(results.notes["code"])


def methods_of(results):
    return methods(View(results._content))


def assert_same_results(first, second):
    for name in ("scores", "comparisons", "randomization", "summary", "predictions"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))
    assert (first.status, first.family_size) == (second.status, second.family_size)


class Cut(ClassifierMixin, BaseEstimator):
    """Predicts the second class where one column is above a cut, and logs what it is shown."""

    def __init__(self, column=-1, cut=0.6):
        self.column = column
        self.cut = cut

    def fit(self, X, y):
        SEEN.append(("fit", self.cut, np.asarray(X)[:, 0].tolist(), np.asarray(y).tolist()))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        SEEN.append(("predict", self.cut, np.asarray(X)[:, 0].tolist(), None))
        return self.classes_[(np.asarray(X)[:, self.column] > self.cut).astype(int)]


class Watch(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        SEEN.append(("fit", None, np.asarray(X)[:, 0].tolist(), np.asarray(y).tolist()))
        return self

    def transform(self, X):
        SEEN.append(("transform", None, np.asarray(X)[:, 0].tolist(), None))
        return X


class Broken(Cut):
    def fit(self, X, y):
        raise RuntimeError("no luck")


def fits():
    """Return how many fits were logged since the last call."""
    count = sum(event[0] == "fit" for event in SEEN)
    SEEN.clear()
    return count
