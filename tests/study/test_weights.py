"""Weights reach fits, validation scores, thresholds, tests, the record and the shipped model."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import protocol
from protocol import Dataset, InputError, SealedError
from protocol.sealing import Folder
from protocol.study.record._verify import verify

X, Y = make_classification(160, 5, weights=[0.7], flip_y=0.15, random_state=0)
W = np.random.default_rng(0).choice([0, 0.5, 1, 10], 160, p=[0.05, 0.3, 0.45, 0.2])
QUICK = {"budget": 2, "seeds": 1, "permutations": 0, "folds": 2}


def study(path, weights=W, **settings):
    made = protocol.Study(path, [Dataset(X, Y, weights=weights)], **QUICK | settings)
    made.add("logistic", LogisticRegression(), {"C": [0.01, 1]}, preprocess=False)
    return made


def fitted(rows, **params):
    return LogisticRegression(**params).fit(X[rows], Y[rows], sample_weight=W[rows])


def test_a_weighted_study_is_a_weighted_grid_search(tmp_path):
    split = protocol.seal(X, Y, weights=W, folds=2, path=tmp_path / "split")
    grid = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring="f1", cv=split.cv)
    grid.fit(split.X_dev, split.y_dev, sample_weight=split.weights_dev)
    weighted = study(tmp_path / "s", metric="f1", permutations=2)
    weighted.add("knn", KNeighborsClassifier())
    results = weighted.run()
    test = results.predictions.row[:40].to_numpy()
    score = results.scores.iloc[0]
    assert score.validation == pytest.approx(grid.best_score_)
    assert score.estimate == pytest.approx(
        sk.f1_score(Y[test], grid.predict(X[test]), sample_weight=W[test])
    )
    np.testing.assert_allclose(weighted.model("logistic").coef_, grid.best_estimator_.coef_)
    everything = fitted(np.arange(160), **grid.best_params_)
    np.testing.assert_allclose(weighted.model("logistic", rows="all").coef_, everything.coef_)
    assert list(results.notes.query("code == 'weights-not-taken'").model) == ["knn"]
    assert "fitted without: knn" in " ".join(results._render("text", table="methods").split())
    assert not verify(Folder(tmp_path / "s")).problems


def test_each_block_is_predicted_by_a_weighted_fit_of_the_pipelines_last_step(tmp_path):
    made = protocol.Study(tmp_path, [Dataset(X, Y, weights=W)], design="progressive", **QUICK)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    made.add("pipeline", pipeline, preprocess=False)
    last = made.run().predictions.query("block == block.max()")
    rest = np.setdiff1d(range(160), last.row)
    pipeline.fit(X[rest], Y[rest], logisticregression__sample_weight=W[rest])
    np.testing.assert_allclose(last.proba_1, pipeline.predict_proba(X[last.row])[:, 1])


def test_the_test_is_the_jackknife_of_the_weighted_means_and_never_mcnemars():
    rng, n = np.random.default_rng(0), 3000
    y, weights = rng.integers(2, size=n), rng.choice([1.0, 20.0], n)
    right = rng.random((2, n)) < [[0.82], [0.8]]
    table = pd.DataFrame({"y_true": y, "a": y ^ ~right[0], "b": y ^ ~right[1], "w": weights})
    pair = protocol.compare(table, columns={"weight": "w"}).comparisons.iloc[0]
    gaps = 1.0 * right[0] - right[1]
    mean = np.average(gaps, weights=weights)
    se = np.sqrt(((weights * (gaps - mean)) ** 2).sum()) / weights.sum()
    assert pair.difference == pytest.approx(mean)
    assert pair.high - pair.low == pytest.approx(2 * 1.96 * se, rel=0.05)
    assert pair.test == "jackknife t" and np.isnan(pair.mcnemar_p)
    masked = protocol.compare(table.assign(w=weights == 1), columns={"weight": "w"}).comparisons
    assert masked.p[0] == protocol.compare(table[weights == 1], drop="w").comparisons.p[0]


def test_the_unit_of_the_weights_changes_nothing_and_compare_uses_them_only_if_told(tmp_path):
    made = study(tmp_path, metric="kappa")
    made.add_baselines("naive_bayes")
    results = made.run()
    table = results.predictions
    scaled = table.assign(sample_weight=table.sample_weight * 1e-6)
    again = protocol.compare(scaled, metric="kappa", columns={"weight": "sample_weight"})
    columns = ["estimate", "low", "high"]
    np.testing.assert_allclose(again.scores[columns], results.scores[columns])
    assert again.comparisons.p[0] == pytest.approx(results.comparisons.p[0])
    assert list(again.randomization.chance_p) == list(results.randomization.chance_p)
    assert protocol.compare(table).notes.message.str.contains("To weigh the rows").any()


@pytest.mark.parametrize("rule", [0.2, "best", {"precision": 0.8}], ids=str)
def test_a_threshold_is_chosen_on_weighted_folds_and_shipped(tmp_path, rule):
    made = study(tmp_path / "s", metric="f1", threshold=rule, budget=1)
    results = made.run()
    threshold, rows = results.scores.threshold[0], results.predictions
    assert list(rows.y_pred) == list(rows.proba_1 >= threshold)
    assert list(made.model("logistic").predict(X[rows.row])) == list(rows.y_pred)
    split = protocol.seal(X, Y, weights=W, folds=2, path=tmp_path / "split")
    model, y, w = LogisticRegression(**results.scores.params[0]), split.y_dev, split.weights_dev
    keys = {"cv": split.cv, "method": "predict_proba", "params": {"sample_weight": w}}
    given = cross_val_predict(model, split.X_dev, y, **keys)[:, 1]
    precision, recall, _ = sk.precision_recall_curve(y, given, sample_weight=w)
    if rule == "best":
        best = (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max()
        assert sk.f1_score(y, given >= threshold, sample_weight=w) == pytest.approx(best)
    elif rule == 0.2:
        folds = [valid for _, valid in split.cv.split(split.X_dev)]
        by_fold = [sk.f1_score(y[it], given[it] >= 0.2, sample_weight=w[it]) for it in folds]
        assert (threshold, results.scores.validation[0]) == pytest.approx((0.2, np.mean(by_fold)))
    else:
        caught = sk.recall_score(y, given >= threshold, sample_weight=w)
        assert caught == pytest.approx(recall[precision >= 0.8].max())


def test_thresholds_that_would_mean_nothing_are_refused(tmp_path):
    with pytest.raises(InputError, match="no threshold changes roc_auc"):
        study(tmp_path, metric="roc_auc", threshold="best")
    with pytest.raises(InputError, match="is a probability"):
        study(tmp_path, threshold=0.3).add("svm", SVC())


@pytest.mark.parametrize("other", [None, W + 1])
def test_other_weights_are_other_data(tmp_path, other):
    study(tmp_path)
    with pytest.raises(SealedError, match="differs in its weights"):
        study(tmp_path, other)


def test_a_scorer_that_ignores_weights_is_refused(tmp_path):
    careless = sk.make_scorer(lambda y, said, **others: np.mean(y == said))
    with pytest.raises(InputError, match="sample_weight"):
        study(tmp_path, metric={"mine": careless})


def test_a_column_of_weights_is_no_feature_and_loses_the_rows_without_a_label(tmp_path):
    (tmp_path / "t.csv").write_text("x,y,Size\n" + "1,a,2\n2,,9\n3,b,0.5\n" * 4)
    data = protocol.read_dataset(tmp_path / "t.csv", weights="size")
    assert list(data.X) == ["x"] and list(data.weights) == [2, 0.5] * 4


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"weights": W[:9]}, "9 values for 160 rows"),
        ({"weights": W - 1}, "not negative"),
        ({"weights": np.where(W > 5, np.nan, W)}, "is missing"),
        ({"weights": ["heavy"] * 160}, "must be numbers"),
        ({"weights": 1 - Y}, 'every row of class "1"'),
        ({"weights": W, "test": (X[:20], Y[:20])}, "give a pair"),
    ],
)
def test_bad_weights_are_refused(keys, words):
    for make in (Dataset, protocol.seal):
        with pytest.raises(InputError, match=words):
            make(X, Y, **keys)


def test_a_split_has_its_name_and_scores_by_the_weights_of_its_own_test_set():
    frame = pd.DataFrame(X).rename(columns=str).assign(w=W)
    split = protocol.seal(
        frame[:100], Y[:100], test=(frame[100:], Y[100:]), weights="w", name="ward"
    )
    model = LogisticRegression().fit(split.X_dev, split.y_dev, sample_weight=split.weights_dev)
    score = split.unseal({"m": model}).scores.iloc[0]
    assert score.dataset == "ward" and "w" not in split.X_test
    assert score.estimate == pytest.approx(model.score(split.X_test, Y[100:], W[100:]))
