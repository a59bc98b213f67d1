import math
import random
from dataclasses import replace

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from protocol.search import Rows, Trial, Workers, best, run_searches
from protocol.search.sharing import _steps
from tests.search.estimators import Guesser, Moody, Step, recorded
from tests.search.samples import blobs, run, scores, search_of
from tests.search.test_shortcuts import count_fits_of


@pytest.mark.parametrize(
    ("metric", "name"),
    [("accuracy", "accuracy"), ("roc_auc", "roc_auc"), ("log_loss", "neg_log_loss")],
)
def test_fold_scores_are_those_of_a_pipeline_fitted_inside_each_fold(metric, name):
    X, y = blobs()
    X[::7, 2] = np.nan
    search = search_of(LogisticRegression(), data=(X, y), metric=metric)
    by_hand = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression()
    )
    expected = cross_val_score(by_hand, X, y, cv=search.folds, scoring=name)
    assert [trial.score for trial in run(search)] == pytest.approx(expected, abs=1e-12)


def test_a_sampler_resamples_the_training_rows_only():
    X, y = blobs()
    y[:25] = "no"
    pipeline = make_sampling_pipeline(SMOTE(random_state=4), LogisticRegression())
    search = search_of(pipeline, data=(X, y), seeds=[4], preprocess=False)
    expected = cross_val_score(pipeline, X, y, cv=search.folds)
    assert [trial.score for trial in run(search)] == list(expected)


def test_class_weights_go_by_the_names_of_the_labels():
    estimator = LogisticRegression(class_weight={"no": 1, "yes": 1e6})
    assert [trial.score for trial in run(search_of(estimator, metric="sensitivity"))] == [1] * 3


def test_known_trials_are_returned_but_not_run_and_change_no_other():
    space = {"n_estimators": [2, 4, 8], "max_depth": [2, None]}
    search = search_of(RandomForestClassifier(), space, seeds=[3, 1])
    whole = run(search)
    known, new, told = whole[::3] + whole[1::5], [], []
    with Workers() as workers:
        (again,) = run_searches(
            [search],
            workers,
            known=lambda _, candidate: [each for each in known if each.candidate == candidate],
            on_start=lambda *counts: told.extend(counts),
            on_trials=new.extend,
        )
    assert scores(again) == scores(whole)
    assert {trial for _, trial in new} == set(again) - set(known)
    assert told == [[len(new)], len(set(known))]


def test_progress_counts_up_to_all_trials():
    seen = []
    run(search_of(Moody(), {"smoothing": [1, 2]}), progress=lambda *each: seen.append(each))
    assert seen[0] == (0, 6) and seen[-1] == (6, 6)


def test_preprocessing_is_fitted_once_a_fold_for_all_models_seeds_and_shuffles(monkeypatch):
    calls = count_fits_of(StandardScaler, monkeypatch)
    tree = search_of(DecisionTreeClassifier(), {"max_depth": [1, 2]}, seeds=[0, 1])
    bayes = replace(search_of(GaussianNB()), folds=tree.folds)
    run(tree, bayes, replace(tree, y=tree.y[::-1]))
    assert len(calls) == 3


def test_first_steps_without_labels_or_seeds_are_shared_by_all(monkeypatch):
    calls = count_fits_of(MinMaxScaler, monkeypatch)
    tree = make_pipeline(MinMaxScaler(), DecisionTreeClassifier())
    first = search_of(tree, {"decisiontreeclassifier__max_depth": [1, 2]}, seeds=[0, 1])
    other = search_of(make_pipeline(MinMaxScaler(), GaussianNB()))
    run(first, other, replace(first, y=first.y[::-1]))
    assert len(calls) == 3


def test_an_unknown_step_is_shared_by_candidates_but_not_by_shuffles(tmp_path):
    pipeline = make_pipeline(Step("supervised", tmp_path / "log"), Moody())
    search = search_of(pipeline, {"moody__smoothing": [1, 2, 3]})
    run(search, replace(search, y=search.y[::-1]))
    assert len(recorded(tmp_path / "log")) == 2 * 3


@pytest.mark.parametrize("preprocess", [False, True])
@pytest.mark.parametrize(
    ("steps", "space"),
    [
        ([Step("supervised"), GaussianNB()], {"1__var_smoothing": [0.1, 1]}),
        ([SelectKBest(k=1), KNeighborsClassifier()], {"0__k": [1, 3], "1__n_neighbors": [1, 5]}),
        ([GaussianRandomProjection(2), GaussianNB()], {"1__var_smoothing": [0.1, 1]}),
        ([Step("random"), Guesser()], {"1__unused": [1, 2]}),
        ([Step("in place"), Step("in place"), GaussianNB()], {"1__kind": ["in place", "plain"]}),
        ([StandardScaler(copy=False), Moody()], {"1__mood": ["scribble", "fine"]}),
        ([PCA(2), GaussianNB()], {"0": ["passthrough", PCA(1)], "1": [Moody(), GaussianNB()]}),
        ([PCA(2), make_pipeline(MinMaxScaler(), GaussianNB())], {"0__n_components": [1, 99]}),
    ],
)
def test_shared_steps_change_no_score(steps, space, preprocess):
    pipeline = Pipeline([(str(number), step) for number, step in enumerate(steps)])
    search = search_of(pipeline, space, seeds=[0, 1], folds=2, preprocess=preprocess)
    searches = search, replace(search, y=np.random.default_rng(0).permutation(search.y))
    shared = run(*searches)
    assert not shared[0].error
    assert scores(shared) == scores(run(*searches, share_work=False))
    assert np.array_equal(search.rows.X, blobs()[0]) and np.array_equal(search.y, blobs()[1])


def test_rows_too_large_for_the_cache_give_the_same_scores(monkeypatch):
    pipeline = make_pipeline(Step("in place"), Moody())
    search = search_of(pipeline, {"moody__mood": ["scribble", "fine"]})
    expected = scores(run(search, share_work=False))
    monkeypatch.setattr(_steps, "CACHE_BYTES", 10)
    assert scores(run(search)) == expected


def test_the_cache_keeps_no_more_than_its_limit(monkeypatch):
    monkeypatch.setattr(_steps, "CACHE_BYTES", 2000)
    cache, made = _steps.StepCache(), []
    for key in "abcba":
        features = _steps.Features(key, np.zeros(100), np.zeros(10))
        cache.get(key, lambda features=features: made.append(features.key) or features)
    assert made == ["a", "b", "c", "a"]


def test_one_fit_serves_all_seeds_of_a_model_without_randomness(monkeypatch):
    calls = count_fits_of(LogisticRegression, monkeypatch)
    assert len(run(search_of(LogisticRegression(), seeds=range(5)))) == 15
    assert len(calls) == 3


@pytest.mark.parametrize("source", ["numpy", "python"])
def test_a_global_generator_is_seeded_for_each_fit_and_then_restored(source):
    search = search_of(Guesser(source), {"unused": [0, 1]}, seeds=[0, 1])
    before = np.random.get_state()[1:3], random.getstate()
    trials = run(search)
    np.testing.assert_equal((np.random.get_state()[1:3], random.getstate()), before)
    values = np.reshape([trial.score for trial in trials], (2, 2, 3))
    assert np.array_equal(values[0], values[1])
    assert not np.array_equal(values[0, 0], values[0, 1])


def test_every_fit_gets_one_thread():
    def threads(estimator, X, y):
        return max(pool["num_threads"] for pool in threadpool_info())

    with threadpool_limits(2):
        assert {trial.score for trial in run(search_of(GaussianNB(), metric=threads))} == {1}


@pytest.mark.parametrize(
    ("mood", "cause"), [("raise", "RuntimeError: no luck"), ("exit", "SystemExit: enough")]
)
def test_a_candidate_that_raises_fails_alone(mood, cause):
    trials = run(search_of(Moody(), {"mood": [mood, "fine"]}))
    assert [trial.error for trial in trials] == [cause] * 3 + [None] * 3
    assert best(trials, 3)[0] == 1


@pytest.mark.parametrize("recode", [lambda y: y - 1, lambda y: np.array(["a", "b", "c"])[y]])
def test_another_coding_of_the_labels_is_refused_rather_than_wrong(recode):
    class Recoding(GaussianNB):
        def predict(self, X):
            return recode(super().predict(X))

    X, y = blobs()
    assert "own labels" in run(search_of(Recoding(), data=(X, (y == "yes") + 1)))[0].error


def test_a_fit_that_does_not_converge_is_marked():
    trials = run(search_of(LogisticRegression(), {"max_iter": [1, 1000]}))
    assert [trial.converged for trial in trials] == [False] * 3 + [True] * 3


def test_an_undefined_metric_says_why():
    X, y = blobs()
    folds = [(np.arange(90), np.flatnonzero(y == "no"))]
    (trial,) = run(search_of(GaussianNB(), data=(Rows("X", X), y), folds=folds, metric="roc_auc"))
    assert math.isnan(trial.score) and "1 of 2 classes" in trial.error


def test_the_first_of_equal_candidates_wins_and_nan_never_does():
    table = {0: [1.0, math.nan], 1: [0.25, 0.75], 2: [0.5, 0.5], 3: [1.0]}
    trials = [Trial(c, 0, f, s, 0.0) for c, row in table.items() for f, s in enumerate(row)]
    assert best(trials, 2) == best(trials[::-1], 2) == (1, 0, 0.5)
    assert best(trials[:2], 2) is None
    assert best([], 2) is None
