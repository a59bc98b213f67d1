"""A search on a split: parts of its rows, its kernel, its weights and its record."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.svm import SVC
from xgboost import XGBClassifier

from protocol import InputError, SealedClassifier, SealedError, seal
from tests.study.toys import Cut, fits, rows

X, y = rows()
X = X[:, 1:]
GRID = {"C": [0.001, 1]}
LOSS = {"scoring": "neg_log_loss"}


def fold_numbers(split):
    numbers = np.empty(len(split.y_dev), int)
    for number, (_, valid) in enumerate(split.cv.split(split.X_dev)):
        numbers[valid] = number
    return numbers


def scores(search):
    return search.cv_results_["mean_test_score"]


@pytest.mark.parametrize("picked", [np.arange(0, 90, 2), np.arange(70)[::-1], np.r_[:60, :20]])
def test_a_part_of_the_rows_keeps_the_splits_folds(picked):
    split = seal(X, np.array(["no", "yes"])[y], groups=np.arange(120) // 2, folds=3)
    part = split.X_dev[picked], (split.y_dev[picked] == "yes") * 1
    ours = SealedClassifier(LogisticRegression(), GRID, split=split, **LOSS).fit(*part)
    cv = PredefinedSplit(fold_numbers(split)[picked])
    theirs = GridSearchCV(LogisticRegression(), GRID, cv=cv, **LOSS).fit(*part)
    np.testing.assert_allclose(scores(ours), scores(theirs))


def test_rows_that_read_alike_are_told_apart_by_their_labels_and_their_order():
    split = seal(X[:, :1].round(), y, folds=3)
    part = split.X_dev[:60], split.y_dev[:60]
    ours = SealedClassifier(LogisticRegression(), GRID, split=split, **LOSS).fit(*part)
    cv = PredefinedSplit(fold_numbers(split)[:60])
    theirs = GridSearchCV(LogisticRegression(), GRID, cv=cv, **LOSS).fit(*part)
    np.testing.assert_allclose(scores(ours), scores(theirs))


def test_a_part_must_be_development_rows_with_their_labels():
    split = seal(X, y)
    search = SealedClassifier(SVC(), split=split)
    with pytest.raises(SealedError, match="sealed test rows"):
        search.fit(X[:60], y[:60])
    with pytest.raises(InputError, match="y is not the development labels"):
        search.fit(split.X_dev[:60], split.y_dev[1:61])
    with pytest.raises(InputError, match=r"split\.transform"):
        search.fit(split.X_dev[:60] * 2, split.y_dev[:60])
    with pytest.raises(SealedError, match="sealed test rows"):
        booster = SealedClassifier(XGBClassifier(), split=split)
        booster.fit(split.X_dev, split.y_dev, eval_set=[(X, y)])


def test_the_searches_inside_a_calibrator_count_once_and_replay(tmp_path):
    for expected in (2 * (2 * 3 + 1), 2):
        split = seal(X, y, path=tmp_path, folds=3)
        search = SealedClassifier(Scored(), {"cut": [0, 1]}, split=split)
        fits()
        model = CalibratedClassifierCV(search, cv=2).fit(split.X_dev, split.y_dev)
        assert fits() == expected
        assert split.unseal({"m": model}, threshold="youden").scores.trials[0] == 2


class Scored(Cut):
    def decision_function(self, X):
        return X[:, self.column] - self.cut


def test_several_scores_are_all_there_when_the_script_runs_again(tmp_path):
    options = {"scoring": ["f1", "roc_auc"], "refit": "roc_auc", "return_train_score": True}
    for _ in range(2):
        split = seal(X, y, path=tmp_path, folds=2)
        data = split.X_dev, split.y_dev
        ours = SealedClassifier(SVC(), GRID, split=split, **options).fit(*data)
        theirs = GridSearchCV(SVC(), GRID, cv=split.cv, **options).fit(*data)
        for key in ("mean_test_f1", "mean_test_roc_auc", "mean_train_f1"):
            np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])
        assert split.unseal({"m": ours}, metric="roc_auc").scores.trials[0] == 2


def test_a_splits_weights_are_used_and_other_weights_make_another_search():
    split = seal(X, y, weights=np.arange(120) % 3 * 9 + 1.0, folds=2)
    data, search = (split.X_dev, split.y_dev), SealedClassifier(LogisticRegression(), GRID, **LOSS)
    for given in (None, split.weights_dev[::-1], np.ones(90)):
        search.set_params(split=split).fit(
            *data, **{} if given is None else {"sample_weight": given}
        )
        theirs = GridSearchCV(LogisticRegression(), GRID, cv=split.cv, **LOSS)
        theirs.fit(*data, sample_weight=split.weights_dev if given is None else given)
        np.testing.assert_allclose(scores(search), scores(theirs))
        np.testing.assert_allclose(search.best_estimator_.coef_, theirs.best_estimator_.coef_)


@pytest.mark.parametrize(
    ("matrix", "model", "plain", "grid"),
    [
        (X @ X.T, SVC(kernel="precomputed"), SVC(kernel="linear"), GRID),
        (
            kneighbors_graph(X, 110, mode="distance", include_self=True),
            KNeighborsClassifier(metric="precomputed"),
            KNeighborsClassifier(),
            {"n_neighbors": [1, 5]},
        ),
    ],
    ids=["kernel", "sparse distances"],
)
@pytest.mark.filterwarnings("ignore:Precomputed sparse")
def test_a_sealed_kernel_gives_what_its_features_give(matrix, model, plain, grid):
    found = []
    for features, estimator in ((matrix, model), (X, plain)):
        split = seal(features, y, folds=2)
        search = SealedClassifier(estimator, grid, split=split).fit(split.X_dev, split.y_dev)
        calibrated = CalibratedClassifierCV(search, cv=2).fit(split.X_dev, split.y_dev)
        said = split.unseal({"m": search}, threshold="youden").predictions.y_pred
        said = np.r_[said, calibrated.predict(split.X_test)]
        found.append((scores(search).tolist(), said.tolist()))
    assert found[0] == found[1]
