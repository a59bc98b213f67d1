"""Changing the class is the only change: each case is held against `GridSearchCV`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from protocol import InputError, SealedClassifier
from tests.study.toys import rows

X, y = rows(90)
X = X[:, 1:]
SERIES = pd.Series(y, index=np.random.default_rng(0).permutation(90))
WEIGHTS = np.arange(90) % 3 * 4 + 1.0
GRID = {"C": [0.001, 1]}
LOGISTIC = LogisticRegression()


def both(model, grid, data=(X, y), fit=None, **options):
    options = {"cv": 3, "param_grid": grid} | options
    ours = SealedClassifier(model, **options).fit(*data, **fit or {})
    theirs = GridSearchCV(model, **options).fit(*data, **fit or {})
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, expected in theirs.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            np.testing.assert_allclose(ours.cv_results_[key], expected, atol=1e-12, err_msg=key)
    for name in ("best_index_", "best_params_", "best_score_", "multimetric_", "n_splits_"):
        assert getattr(ours, name, None) == pytest.approx(getattr(theirs, name, None)), name
    for name in ("predict", "predict_proba", "best_estimator_", "refit_time_", "classes_"):
        assert hasattr(ours, name) == hasattr(theirs, name), name
    if hasattr(theirs, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(data[0]), theirs.predict_proba(data[0]))
    return ours, theirs


def counts(model, X, y):
    said = model.predict(X)
    return {"hits": np.sum(said == y), "alarms": np.sum(said > y)}


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": ["f1", "neg_log_loss"], "refit": "neg_log_loss", "return_train_score": True},
        {"scoring": {"a": "accuracy", "own": lambda m, X, y: m.coef_.sum()}, "refit": "own"},
        {"scoring": ("f1", "recall"), "refit": False},
        {"scoring": ["f1", "recall"], "refit": lambda results: 0},
        {"scoring": counts, "refit": "alarms"},
        {"refit": False, "pre_dispatch": 1},
        {"refit": lambda results: results["mean_test_score"].argmin()},
    ],
)
def test_the_keywords_of_grid_search(options):
    ours, theirs = both(LOGISTIC, GRID, **options)
    if isinstance(ours.refit, str):
        assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_candidates_that_share_a_fit_get_every_score():
    several = {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"}
    both(KNeighborsClassifier(), {"n_neighbors": [1, 5, 9]}, **several)
    both(KNeighborsClassifier(), {"n_neighbors": [1, 5, 9]}, return_train_score=True, **several)
    encoded = make_pipeline(TargetEncoder(cv=2, random_state=0), LOGISTIC)
    both(encoded, {}, (X.round(), y), return_train_score=True, scoring="neg_log_loss")


def test_a_grid_that_overlaps_itself_lists_a_candidate_twice_and_fits_it_once(capsys):
    ours, _ = both(LOGISTIC, [{"C": [1, 0.001, 1]}, GRID], verbose=1)
    assert len(ours.cv_results_["params"]) == 5
    assert capsys.readouterr().out.startswith("Fitting 3 folds for each of 2 candidates")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "fit", "options"),
    [
        (LOGISTIC, {"sample_weight": WEIGHTS}, {"return_train_score": True}),
        (LOGISTIC, {"sample_weight": list(WEIGHTS)}, {"scoring": "f1"}),
        (
            LOGISTIC,
            {"sample_weight": pd.Series(WEIGHTS, index=SERIES.index)},
            {"scoring": {"a": "f1", "b": make_scorer(lambda y, said: said.mean())}, "refit": "a"},
        ),
        (make_pipeline(StandardScaler(), LOGISTIC), {"standardscaler__sample_weight": WEIGHTS}, {}),
        (LOGISTIC, {"groups": np.arange(90) % 5, "sample_weight": WEIGHTS}, {"cv": GroupKFold(2)}),
        (
            XGBClassifier(early_stopping_rounds=2, n_jobs=1),
            {"eval_set": [(X[:20], y[:20])], "verbose": False},
            {"scoring": "neg_log_loss"},
        ),
    ],
)
def test_the_parameters_of_fit(model, fit, options):
    both(model, {}, fit=fit, **options)


def test_metadata_goes_where_it_is_requested():
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight="trained")
        scorer = get_scorer("f1").set_score_request(sample_weight="scored")
        fit = {"trained": WEIGHTS, "scored": WEIGHTS[::-1], "groups": np.arange(90) % 5}
        ours, theirs = both(model, GRID, fit=fit, scoring=scorer, cv=GroupKFold(2))
        assert ours.score(X, y, scored=WEIGHTS) == theirs.score(X, y, scored=WEIGHTS)


def test_a_scorer_reads_the_index_of_the_labels():
    def profit(truth, said):
        return WEIGHTS[truth.index][truth == said].sum()

    data = pd.DataFrame(X, index=SERIES.index), SERIES
    ours, theirs = both(LOGISTIC, GRID, data, scoring=make_scorer(profit), return_train_score=True)
    assert ours.score(*data) == theirs.score(*data)


def test_a_scorer_and_a_fit_that_pick_labels_by_position_still_get_an_array():
    class Halved(GaussianNB):
        def fit(self, X, y):
            return super().fit(X[np.arange(0, len(y), 2)], y[np.arange(0, len(y), 2)])

    def top(model, X, y):
        return y[np.argsort(model.predict_proba(X)[:, 1])[-10:]].mean()

    ours = SealedClassifier(Halved(), scoring=top).fit(X, SERIES)
    theirs = GridSearchCV(Halved(), {}, scoring=top).fit(X, y)
    assert (ours.best_score_, ours.score(X, y)) == (theirs.best_score_, theirs.score(X, y))
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))


def test_a_fit_that_needs_a_series_gets_one():
    class Indexed(GaussianNB):
        def fit(self, X, y):
            return super().fit(X, y, WEIGHTS[y.index])

    both(make_pipeline(StandardScaler(), Indexed()), {}, (X, SERIES), scoring="neg_log_loss")


def test_sparse_distances_are_cut_on_both_axes():
    graph = kneighbors_graph(X, 40, mode="distance", include_self=True)
    both(KNeighborsClassifier(metric="precomputed"), {"n_neighbors": [1, 5]}, (graph, y))
    with pytest.raises(InputError, match="square"):
        SealedClassifier(SVC(kernel="precomputed")).fit(X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("error_score", [np.nan, 0.1])
def test_a_failed_fit_or_score_takes_the_error_score(error_score):
    scoring = {"a": "accuracy", "b": lambda model, X, y: 1 / (model.C - 1)}
    options = {"scoring": scoring, "refit": "a", "return_train_score": True}
    both(LOGISTIC, {"C": [-1, 1, 2]}, error_score=error_score, **options)


def test_error_score_raise_gives_the_exception_itself():
    def broken(model, X, y):
        raise KeyError("cost")

    with pytest.raises(ValueError, match="'max_depth' parameter") as raised:
        SealedClassifier(DecisionTreeClassifier(), {"max_depth": [1, -1]}, error_score="raise").fit(
            X, y
        )
    assert not isinstance(raised.value, InputError)
    with pytest.raises(KeyError, match="cost"):
        options = {"scoring": {"a": "f1", "b": broken}, "refit": "a", "error_score": "raise"}
        SealedClassifier(LOGISTIC, **options).fit(X, y)


def test_an_estimators_own_score_is_not_passed_over_in_silence():
    class Own(LogisticRegression):
        def score(self, X, y):
            return -self.C

    with pytest.warns(UserWarning, match="pass scoring=None"):
        SealedClassifier(Own(), GRID).fit(X, y)
    assert both(Own(), GRID, scoring=None)[0].best_params_ == {"C": 0.001}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": GRID, "param_grid": GRID}, "Give one of them"),
        ({"scoring": ["f1", "recall"]}, "refit must be set"),
        ({"scoring": ["f1", "recall"], "refit": "recal"}, 'Did you mean "recall"'),
        ({"scoring": ["f1", "f1"], "refit": "f1"}, "different names"),
        ({"scoring": counts, "refit": "hit"}, 'Did you mean "hits"'),
        ({"error_score": "skip"}, 'a number or "raise"'),
        ({"space": lambda trial: {}}, "needs a protocol.Study"),
    ],
)
def test_a_wrong_keyword_is_refused_with_the_way_on(options, message):
    with pytest.raises(InputError, match=message):
        SealedClassifier(LOGISTIC, **options).fit(X, y)
