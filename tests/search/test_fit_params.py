"""Weights and other per-row parameters reach fits and scorers as in `GridSearchCV`."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from protocol.search import FitParams, weight_parameter
from tests.search.samples import blobs, run, search_of

X, y = blobs()
WEIGHTS = np.random.default_rng(0).choice([0.2, 1, 4], len(y))
LOGISTIC, KNN = LogisticRegression(), KNeighborsClassifier()
SCALED = make_pipeline(StandardScaler(), LOGISTIC)
LAST = "logisticregression__sample_weight"


@pytest.mark.parametrize(
    ("model", "given", "theirs"),
    [
        (LOGISTIC, FitParams(WEIGHTS), {"sample_weight": WEIGHTS}),
        (SCALED, FitParams(fit={LAST: list(WEIGHTS)}), {LAST: WEIGHTS}),
    ],
)
def test_fold_scores_are_those_of_a_grid_search(model, given, theirs):
    search = search_of(model, {}, metric=get_scorer("neg_log_loss"), preprocess=False)
    grid = GridSearchCV(model, {}, scoring="neg_log_loss", cv=search.folds).fit(X, y, **theirs)
    expected = [grid.cv_results_[f"split{fold}_test_score"][0] for fold in range(3)]
    assert [trial.score for trial in run(replace(search, given=given))] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "key"),
    [
        (SCALED, LAST),
        (GridSearchCV(SCALED, {}, cv=2), LAST),
        (RFE(LOGISTIC), "sample_weight"),
        (CalibratedClassifierCV(LOGISTIC, cv=2), "sample_weight"),
        (VotingClassifier([("a", LOGISTIC), ("b", "drop")]), "sample_weight"),
        (VotingClassifier([("a", LOGISTIC), ("b", KNN)]), None),
        (CalibratedClassifierCV(KNN, cv=2), None),
        (OneVsRestClassifier(LOGISTIC), None),
        (make_pipeline(StandardScaler(), KNN), None),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_weights_go_where_a_classifier_takes_them(model, key):
    assert weight_parameter(model) == key
    search = search_of(model, {}, metric=get_scorer("accuracy"), folds=2, preprocess=False)
    assert not any(trial.error for trial in run(replace(search, given=FitParams(WEIGHTS))))


def test_weights_follow_the_routing_that_the_user_asked_for():
    with config_context(enable_metadata_routing=True):
        steps = (StandardScaler(), LogisticRegression())
        asking = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
        scaler = FitParams(WEIGHTS).fitted(asking, X, y)[0]
    assert scaler.mean_ == pytest.approx(np.average(X, axis=0, weights=WEIGHTS))
