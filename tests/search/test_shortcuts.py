"""Sharing a fit among candidates changes no score, and does save the fits."""

import os
from dataclasses import replace
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from xgboost import XGBClassifier

from protocol import SealedClassifier, read_dataset
from protocol.search import Fit, FitParams, Model, Rows, Workers
from protocol.search.sharing import _bins, _kernel, _trees
from tests.search.samples import blobs, results_of, run, scores, search_of

EXAMPLES = int(os.environ.get("SHORTCUT_EXAMPLES", "12"))
ALPHAS = [0.0, 1e-18, 0.005, 0.0125, 0.025, 0.05, 1.0]

# An estimator, the values that share a fit, and settings under which they must stay exact.
FAMILIES = {
    "knn": (
        KNeighborsClassifier(),
        {"n_neighbors": [1, 2, 3, 4, 8, 19, 25, 500], "weights": ["uniform", "distance"]},
        [
            {},
            {"p": 1},
            {"algorithm": "brute"},
            {"algorithm": "ball_tree"},
            {"algorithm": "brute", "p": 1},
            {"p": 3},
        ],
    ),
    "tree": (
        DecisionTreeClassifier(),
        {"ccp_alpha": ALPHAS},
        [{}, {"criterion": "entropy"}, {"class_weight": "balanced"}, {"max_leaf_nodes": 7}],
    ),
    "extra tree": (ExtraTreeClassifier(), {"ccp_alpha": ALPHAS}, [{}, {"min_samples_leaf": 3}]),
    "svm": (
        SVC(),
        {"C": [0.01, 1, 1000]},
        [{}, {"gamma": "auto"}, {"gamma": 30}, {"gamma": 1e-4}, {"class_weight": "balanced"}],
    ),
    "forest": (
        RandomForestClassifier(),
        {"n_estimators": [1, 2, 9]},
        [
            {},
            {"class_weight": "balanced_subsample"},
            {"max_samples": 0.5, "n_jobs": 2},
            {"min_samples_leaf": 0.1, "ccp_alpha": 0.01, "criterion": "entropy"},
            {"bootstrap": False, "max_leaf_nodes": 5},
        ],
    ),
    "extra trees": (
        ExtraTreesClassifier(),
        {"n_estimators": [2, 9]},
        [{}, {"max_depth": 2}, {"bootstrap": True, "min_weight_fraction_leaf": 0.1}],
    ),
    "histogram boosting": (
        HistGradientBoostingClassifier(min_samples_leaf=3),
        {"max_iter": [1, 2, 6]},
        [
            {},
            {"max_features": 0.5},
            {"max_bins": 3},
            {"categorical_features": [0]},
            {"early_stopping": True, "n_iter_no_change": 1},
        ],
    ),
    "boosting": (
        GradientBoostingClassifier(),
        {"n_estimators": [1, 4]},
        [{}, {"subsample": 0.6}, {"n_iter_no_change": 1}, {"init": "zero"}],
    ),
    "xgboost": (
        XGBClassifier(),
        {"n_estimators": [1, 4]},
        [{}, {"subsample": 0.6}, {"booster": "dart", "rate_drop": 0.5}],
    ),
    # In these, some rounds find no split, and later ones do.
    "xgboost, starved": (
        XGBClassifier(min_child_weight=2),
        {"n_estimators": [1, 3, 8, 12]},
        [{"subsample": 0.4}, {"colsample_bytree": 0.1, "gamma": 2}, {"colsample_bynode": 0.1}],
    ),
    "lightgbm, starved": (
        LGBMClassifier(min_child_samples=8, subsample_freq=1, verbose=-1),
        {"n_estimators": [1, 3, 8, 12]},
        [{"subsample": 0.4}, {"colsample_bytree": 0.1, "min_split_gain": 2}],
    ),
    "histogram boosting, starved": (
        HistGradientBoostingClassifier(max_features=0.1, min_samples_leaf=18),
        {"max_iter": [1, 3, 8]},
        [{}],
    ),
    "boosting, starved": (
        GradientBoostingClassifier(subsample=0.4, max_features=1, min_impurity_decrease=0.5),
        {"n_estimators": [1, 3, 8]},
        [{}],
    ),
    "lightgbm": (
        LGBMClassifier(min_child_samples=3, verbose=-1),
        {"n_estimators": [1, 4]},
        [{}, {"colsample_bytree": 0.5}, {"boosting_type": "dart"}, {"num_iterations": 3}],
    ),
}


def fingerprint(y, answer, sample_weight=None):
    """A score that changes with any bit of any prediction."""
    values = np.asarray(answer)
    content = repr(values.tolist()).encode()
    return float(int.from_bytes(content, "big") % (2**50 - 27))


SCORERS = [
    make_scorer(fingerprint),
    make_scorer(fingerprint),
    make_scorer(fingerprint, response_method=("predict_proba", "decision_function")),
    make_scorer(fingerprint, response_method=("decision_function", "predict_proba")),
]


def awkward_data(seed):
    """Draw data with ties, duplicated rows, missing values, rare classes and other types."""
    rng = np.random.default_rng(seed)
    shape = (60, rng.choice([1, 3, 20]))
    X = (
        rng.normal(size=shape)
        if rng.random() < 0.4
        else rng.integers(0, 3, shape) / rng.choice([1, 3])
    )
    y = (X[:, 0] + rng.normal(size=60) > 0.5) * 1 + rng.integers(0, rng.choice([1, 3]), 60)
    if rng.random() < 0.5:
        X[rng.integers(0, 60, 25)] = X[rng.integers(0, 60, 25)]
    if rng.random() < 0.4:
        y[rng.integers(0, 60, rng.integers(1, 3))] = 9
    if rng.random() < 0.25:
        X[rng.random(shape) < 0.1] = np.nan
    if rng.random() < 0.2:
        X = X.astype(np.float32)
    if rng.random() < 0.15:
        X = sparse.csr_matrix(X)
    return X, y if rng.random() < 0.5 else np.char.add("class ", y.astype(str))


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=EXAMPLES)
@given(seed=st.integers(0, 2**31))
def test_shared_and_separate_fits_predict_alike(family, seed):
    rng = np.random.default_rng([seed, 1])
    estimator, shared, options = FAMILIES[family]
    space = shared | {key: [value] for key, value in rng.choice(options).items()}
    X, y = awkward_data(seed)
    search = search_of(
        estimator,
        space,
        data=(X, y),
        folds=list(KFold(3).split(y))[:1],
        seeds=[seed],
        metric=rng.choice(SCORERS),
        preprocess=rng.random() < 0.4,
    )
    if rng.random() < 0.4:
        weights = rng.choice([rng.choice([0, 0.3]), 1, 6], len(y))
        search = replace(search, given=FitParams(weights))
    assert scores(run(search)) == scores(run(search, share_work=False))


def test_lightgbm_rounds_that_find_no_split_are_counted_as_in_a_grid_search():
    data, space = read_dataset("sonar"), {"n_estimators": [25, 50, 100]}
    model = LGBMClassifier(subsample=0.25, subsample_freq=1, random_state=0, verbose=-1, n_jobs=1)
    theirs, ours = (
        search(model, space, scoring="neg_log_loss").fit(data.X, data.y).cv_results_
        for search in (GridSearchCV, SealedClassifier)
    )
    assert list(ours["mean_test_score"]) == list(theirs["mean_test_score"])


def count_fits_of(kind, monkeypatch):
    calls, fit = [], kind.fit

    @wraps(fit)
    def counted(self, *args, **kwargs):
        calls.append(self)
        return fit(self, *args, **kwargs)

    monkeypatch.setattr(kind, "fit", counted)
    return calls


@pytest.mark.parametrize(
    ("estimator", "space"),
    [
        (KNeighborsClassifier(), {"n_neighbors": [1, 5, 9], "weights": ["uniform", "distance"]}),
        (DecisionTreeClassifier(), {"ccp_alpha": [0.0, 0.0123, 0.0456]}),
        *(FAMILIES[name][:2] for name in list(FAMILIES)[4:]),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.parametrize("metric", ["accuracy", get_scorer("roc_auc")], ids=["labels", "scores"])
def test_one_fit_answers_a_whole_group(estimator, space, metric, monkeypatch):
    for forest in (RandomForestClassifier, ExtraTreesClassifier):
        _trees._agrees(forest, False)  # These fits are made once in a process.
    calls = count_fits_of(type(estimator), monkeypatch)
    trials = run(search_of(estimator, space, folds=2, metric=metric))
    assert not any(trial.error for trial in trials)
    assert len(calls) == 2


def test_one_kernel_matrix_serves_every_cost(monkeypatch):
    calls = count_fits_of(SVC, monkeypatch)
    run(search_of(SVC(), {"C": [0.1, 1, 10]}, folds=2))
    assert [each.kernel for each in calls] == ["precomputed"] * 6


def test_the_shared_kernel_gives_the_solver_the_very_same_problem():
    X, y = blobs(600, 3)
    X = X + 40  # Far from the origin, distances cancel badly and many values are in doubt.
    plain = SVC(gamma=0.3, C=100).fit(X, y)
    shared = SVC(kernel="precomputed", C=100).fit(_kernel._training_kernel(X, 0.3), y)
    assert np.array_equal(plain.dual_coef_, shared.dual_coef_)
    assert np.array_equal(plain.intercept_, shared.intercept_)


@pytest.mark.parametrize("name", ["vote", "zoo"])
def test_boosting_on_few_values_gets_few_bins_and_every_bit_of_its_answer(name, monkeypatch):
    data, model = read_dataset(name), HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=4)
    X, y = pd.get_dummies(data.X).to_numpy(float), np.asarray(data.y)
    expected = clone(model).fit(X[::2], y[::2]).predict_proba(X)
    _bins._agrees()
    calls, rows = count_fits_of(type(model), monkeypatch), np.arange(len(y))
    fit = Fit(Rows(name, X), y, rows[::2], Model("m", model, preprocess=False), {}, [0], rows)
    with Workers() as workers:
        assert np.array_equal(results_of([fit], workers)[0].value.scores[0], expected)
    assert [each.max_bins < 10 for each in calls] == [True]


def test_a_subclass_is_fitted_for_each_candidate(monkeypatch):
    class KNeighbors(KNeighborsClassifier):
        pass

    calls = count_fits_of(KNeighborsClassifier, monkeypatch)
    run(search_of(KNeighbors(), {"n_neighbors": [1, 3, 5]}, folds=2))
    assert len(calls) == 6


@pytest.mark.parametrize(
    ("estimator", "space"),
    [
        (KNeighborsClassifier(), {"n_neighbors": [0, 1.0, 3, 5], "weights": ["uniform", "none"]}),
        (DecisionTreeClassifier(), {"ccp_alpha": [-1, 0, 0.1, "0.1"]}),
        (SVC(), {"C": [-1, 0, 1, 2], "gamma": [-1, 1, "wide"]}),
        (RandomForestClassifier(), {"n_estimators": [0, 2.0, 2, 3]}),
    ],
)
def test_an_invalid_value_fails_alone_and_as_without_sharing(estimator, space):
    search = search_of(estimator, space, folds=2)
    trials = run(search)
    assert {bool(trial.error) for trial in trials} == {True, False}
    assert scores(trials) == scores(run(search, share_work=False))
