import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from protocol import Dataset, InputError, SealedError, Study
from tests.study.toys import QUICK, SEEN, Cut, codes, frame, rows, study_of, toy

RANDOM_TREE = DecisionTreeClassifier(splitter="random", min_samples_leaf=5)


def test_nested_cv_predicts_each_row_once_from_a_fit_that_never_saw_it(tmp_path):
    X, y = rows()
    models = {"cut": (Cut(), {"cut": [0.3, 0.7]}), "bayes": GaussianNB()}
    study = study_of(tmp_path, models, [Dataset(X, y)], design="nested-cv", outer_folds=4)
    study.freeze()
    SEEN.clear()
    results = study.unseal()
    cut = results.predictions.query("model == 'cut'")
    assert cut.row.tolist() == list(range(120))
    folds = {frozenset(part.row) for _, part in cut.groupby("fold")}
    assert {frozenset(range(120)) - set(e[2]) for e in SEEN if e[0] == "fit"} == folds
    assert "corrected" in results.comparisons.test[0]
    assert results.trials.query("model == 'cut'").outer_fold.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert results.scores.trials[0] == 2


@pytest.mark.parametrize("design", ["holdout", "nested-cv"])
@pytest.mark.parametrize("select_seed", [False, True])
def test_groups_work_with_seeds_shuffles_and_any_metric(tmp_path, design, select_seed):
    groups = np.array([f"patient {row // 3}" for row in range(120)])
    settings = {"design": design, "outer_folds": 3, "permutations": 3, "select_seed": select_seed}
    models = {"tree": RANDOM_TREE, "bayes": GaussianNB()}
    results = study_of(tmp_path, models, [toy(groups=groups)], metric="roc_auc", **settings).run()
    assert results.predictions.group.tolist() == groups[results.predictions.row].tolist()
    assert results.scores.status.tolist() == ["ok", "ok"]
    assert results.randomization.permutations[0] == 3
    assert results.scores.low.lt(results.scores.estimate).all()


def test_ordered_data_is_tested_on_its_latest_rows(tmp_path):
    times = np.random.default_rng(1).permutation(120)
    results = study_of(tmp_path, {"cut": Cut()}, [toy(order=times)], permutations=2).run()
    assert sorted(times[results.predictions.row]) == list(range(90, 120))
    assert results.notes.message.str.contains("independent").any()


def test_a_benchmarks_own_test_set_is_scored_whole(tmp_path):
    X, y = rows(40, seed=5)
    results = study_of(tmp_path, {"cut": Cut()}, [toy(test=(X[:, 1:], y))]).run()
    assert results.predictions.row.tolist() == list(range(40))
    assert results.scores.estimate[0] == pytest.approx(np.mean((X[:, -1] > 0.6) == y))


def test_a_loss_is_tuned_downwards_and_all_metrics_are_scikit_learns(tmp_path):
    names = ["log_loss", "brier", "roc_auc", "mcc", "sensitivity", "average_precision"]
    models = {"logit": (LogisticRegression(), {"C": [1e-4, 1]}), "bayes": GaussianNB()}
    results = study_of(tmp_path, models, metric=names).run()
    logit = results.predictions.query("model == 'logit'")
    y, predicted, p = logit.y_true, logit.y_pred, logit.proba_1
    scores = results.scores.query("model == 'logit'")
    assert scores.params.iloc[0] == {"C": 1}
    assert results.trials.score[1] < results.trials.score[0] == pytest.approx(np.log(2), abs=0.02)
    assert scores.estimate.tolist() == pytest.approx(
        [
            *(each(y, p) for each in (metrics.log_loss, metrics.brier_score_loss)),
            metrics.roc_auc_score(y, p),
            *(each(y, predicted) for each in (metrics.matthews_corrcoef, metrics.recall_score)),
            metrics.average_precision_score(y, p),
        ]
    )


def test_a_fold_without_the_rare_class_does_not_fail_every_model(tmp_path):
    X, _ = rows(80)
    y = (np.arange(80) < 4).astype(int)
    study = study_of(tmp_path, {"bayes": GaussianNB()}, [Dataset(X, y)], metric="roc_auc", folds=5)
    results = study.run()
    assert results.scores.validation[0] > 0.9
    assert "folds-left-out" in codes(results)


@pytest.mark.parametrize(
    ("compare", "pairs"),
    [
        ("all-pairs", {"ab", "ac", "bc"}),
        ([("b", "a"), ("c", "b")], {"ba", "cb"}),
        ("none", set()),
    ],
)
def test_the_family_is_the_planned_pairs(tmp_path, compare, pairs):
    results = study_of(tmp_path, {"a": Cut(0), "b": Cut(1), "c": Cut(2)}, compare=compare).run()
    assert set(results.comparisons.model + results.comparisons.versus) == pairs
    assert results.family_size == len(pairs)


def test_nested_cv_refuses_a_passphrase(tmp_path):
    with pytest.raises(InputError, match="passphrase"):
        Study(tmp_path, [toy()], design="nested-cv", passphrase="secret")


def test_reruns_are_on_the_three_smallest_datasets_cut_to_2000_rows(tmp_path):
    sizes = {"a": 2600, "b": 60, "c": 2500, "d": 70}
    datasets = [Dataset(*rows(size), name=name) for name, size in sizes.items()]
    SEEN.clear()
    results = study_of(tmp_path, {"cut": Cut()}, datasets, permutations=2).run()
    assert results.randomization.set_index("dataset").permutations.to_dict() == dict(
        zip(sizes, [0, 2, 2, 2], strict=True)
    )
    assert sum(event[0] == "fit" and len(event[2]) == 1500 for event in SEEN) == 2
    assert "2,000 rows" in results.notes.query("code == 'reruns-limited'").message.iloc[0]


def test_the_threshold_does_not_change_when_the_test_labels_do(tmp_path):
    X, y = rows(60, seed=5)
    found = []
    for place, labels in enumerate((y, 1 - y)):
        data = toy(test=(X[:, 1:], labels))
        rule = {"sensitivity": 0.95}
        results = study_of(tmp_path / str(place), {"m": GaussianNB()}, [data], threshold=rule).run()
        found.append(results.scores.threshold[0])
        assert (
            results.predictions.y_pred.tolist()
            == (results.predictions.proba_1 >= found[-1]).tolist()
        )
    assert found[0] == found[1] < 0.4


def test_a_sensitivity_target_holds_on_new_patients(tmp_path):
    reached = []
    for seed in range(12):
        draw = np.random.default_rng(seed)
        ill = np.arange(240) % 3 == 0
        patients = draw.normal(size=(240, 4)) + 0.8 * ill[:, None]
        X = np.repeat(patients, 4, axis=0) + draw.normal(scale=0.1, size=(960, 4))
        data = Dataset(X, np.repeat(ill, 4).astype(int), groups=np.arange(960) // 4)
        settings = {"threshold": {"sensitivity": 0.9}, "metric": "sensitivity", "folds": 5}
        study = study_of(
            tmp_path / str(seed), {"knn": KNeighborsClassifier(40)}, [data], **settings
        )
        reached.append(study.run().scores.estimate[0])
    assert np.mean(reached) == pytest.approx(0.9, abs=0.05)


def test_the_exported_model_gives_the_stored_predictions_without_protocol(tmp_path):
    table = frame().assign(kind=list("uvw") * 40)
    table.loc[::7, "a"] = np.nan
    X = table.drop(columns="y")
    study = Study(tmp_path / "s", [Dataset(X, table.y, positive="no")], threshold="youden", **QUICK)
    study.add("tree", RANDOM_TREE, {"max_depth": [2, 4]})
    with pytest.raises(SealedError, match="not opened"):
        study.model("tree", rows="all")
    stored = study.run().predictions
    first = stored[stored.seed == stored.seed[0]]
    (tmp_path / "m").write_bytes(pickle.dumps((study.model("tree"), X.iloc[first.row])))
    program = (
        "import pickle, sys; sys.modules['protocol'] = None\n"
        "model, X = pickle.load(open('m', 'rb')); print(*model.predict(X))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == first.y_pred.tolist(), done.stderr


def test_after_opening_the_model_can_be_fitted_on_every_row(tmp_path):
    X, y = rows()
    study = study_of(tmp_path, {"bayes": GaussianNB()}, [Dataset(X, y)])
    study.run()
    assert study.model("bayes").class_count_.sum() == 90
    np.testing.assert_array_equal(
        study.model("bayes", rows="all").theta_, GaussianNB().fit(X, y).theta_
    )
