"""A search inside a model counts as the candidates that it turns out to try."""

import numpy as np
import pytest
from scipy.stats import uniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegressionCV, RidgeClassifier, RidgeClassifierCV
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from protocol import SealedClassifier
from protocol.search import Model, Size, inner_trials
from tests.study.toys import codes, methods_of, study_of

X, y = make_classification(60, 5, random_state=0)
THREE, ANY = {"var_smoothing": [1e-9, 0.1, 1]}, {"var_smoothing": uniform()}


def grid(estimator=None, space=THREE):
    return GridSearchCV(estimator or GaussianNB(), space, cv=2)


def count(estimator, **params):
    return inner_trials(Model("m", estimator), params, Size(*X.shape, classes=2))


@pytest.mark.parametrize(
    "search",
    [
        grid(space=[THREE, {"priors": [None, [0.5, 0.5]]}]),
        RandomizedSearchCV(GaussianNB(), ANY, n_iter=4, cv=2),
        RandomizedSearchCV(GaussianNB(), THREE, n_iter=10, cv=2),
        HalvingGridSearchCV(GaussianNB(), THREE, cv=2),
        HalvingRandomSearchCV(GaussianNB(), ANY, cv=2, random_state=0),
        SealedClassifier(GaussianNB(), ANY, budget=4, cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_search_counts_as_the_candidates_in_its_results(search):
    counted = count(search)
    assert counted == len({str(each) for each in search.fit(X, y).cv_results_["params"]})


@pytest.mark.filterwarnings("ignore")
def test_a_path_or_a_selection_counts_as_what_it_compares():
    logistic = LogisticRegressionCV(Cs=3, cv=2)
    assert count(logistic) == len(logistic.fit(X, y).Cs_)
    lasso = LassoCV(cv=2)
    assert count(make_pipeline(SelectFromModel(lasso), GaussianNB())) == len(
        lasso.fit(X, y).alphas_
    )
    ridge = RidgeClassifierCV(store_cv_results=True)
    assert count(ridge) == ridge.fit(X, y).cv_results_.shape[-1]
    elimination = RFECV(RidgeClassifier(), step=3, cv=2)
    assert count(elimination) == len(elimination.fit(X, y).cv_results_["n_features"])
    scored = []
    stepwise = SequentialFeatureSelector(
        GaussianNB(), cv=2, scoring=lambda *_: scored.append(1) or 0
    )
    stepwise.fit(X, y)
    assert count(stepwise) == len(scored) / 2


def test_searches_side_by_side_add_up_and_one_inside_another_multiplies():
    assert count(CalibratedClassifierCV(StackingClassifier([("a", GaussianNB())]))) == 1
    assert count(CalibratedClassifierCV(make_pipeline(grid()))) == 3
    assert count(VotingClassifier([("a", grid()), ("b", grid()), ("c", GaussianNB())])) == 6
    assert count(grid(RidgeClassifierCV(), {"fit_intercept": [True, False]})) == 6
    assert count(make_pipeline(GaussianNB()), gaussiannb=grid()) == 3
    assert count(LogisticRegressionCV(), Cs=np.logspace(0, 1, 7)) == 7


def test_the_record_counts_them_for_every_candidate_and_every_replaced_model(tmp_path):
    study = study_of(tmp_path, {"m": grid()}, budget=8)
    study.tune()
    study.add("m", RandomizedSearchCV(GaussianNB(), ANY, cv=2), {"n_iter": [2, 4]})
    study.add_baselines("majority")
    results = study.run()
    assert results.scores.trials.tolist() == [3 + 2 + 4, 1]
    assert {"inner-search", "unequal-budget"} <= codes(results)
    assert "inside m count as trials" in methods_of(results)
    assert "the trials reached 9 for m" in methods_of(results)
