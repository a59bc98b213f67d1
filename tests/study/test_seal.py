import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from protocol import InputError, SealedClassifier, SealedError, seal
from tests.study.toys import Cut, assert_same_results, codes, fits, rows

X, y = rows()


@pytest.fixture
def split(tmp_path):
    return seal(X, y, path=tmp_path / "study")


def bayes(split):
    return GaussianNB().fit(split.X_dev, split.y_dev)


def test_the_test_rows_stay_locked_until_this_object_has_opened_them(split, tmp_path):
    svm = SealedClassifier(SVC(), {"C": [0.1, 1, 10]}, split=split).fit(split.X_dev, split.y_dev)
    for reach in (lambda: split.X_test, lambda: split.y_test, lambda: svm.score(X, y)):
        with pytest.raises(SealedError):
            reach()
    results = split.unseal({"svm": svm, "bayes": bayes(split)})
    assert results.scores.estimate[0] == svm.score(split.X_test, split.y_test)
    assert results.scores.trials[0] == len(results.trials) == 3
    assert results.trials.model.unique().tolist() == ["svm"]
    assert results.scores.params[0] == svm.best_params_
    assert split.X_test.tolist() == X[results.predictions.row[:30]].tolist()
    with pytest.raises(SealedError):
        _ = seal(X, y, path=tmp_path / "study").X_test


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (pd.DataFrame(X, index=np.arange(120) + 7), pd.Series(y, np.arange(120) + 7, name="y")),
        (sparse.csr_matrix(X), y.astype(float)),
        ([f"text {row}" for row in range(120)], [["no", "yes"][each] for each in y]),
        (X.reshape(120, 2, 2), y.astype(bool)),
    ],
)
def test_the_same_kind_of_rows_comes_back(features, labels):
    split = seal(features, labels)
    first = np.asarray(labels)[0]
    results = split.unseal({"constant": lambda some: np.full(np.shape(some)[0], first)})
    assert type(split.X_dev) is type(split.X_test) is type(features)
    assert type(split.y_dev) is type(split.y_test) is type(labels)
    assert list(split.y_test) == np.asarray(labels)[results.predictions.row].tolist()
    assert results.scores.estimate[0] == pytest.approx(np.mean(np.asarray(split.y_test) == first))


def test_cv_serves_any_search_on_the_development_rows_only(split):
    search = GridSearchCV(SVC(), {"C": [0.1, 1]}, cv=split.cv)
    ours = SealedClassifier(SVC(), {"C": [0.1, 1]}, split=split).fit(split.X_dev, split.y_dev)
    assert search.fit(split.X_dev, split.y_dev).best_score_ == ours.best_score_
    for fit in (search.fit, ours.fit):
        with pytest.raises(SealedError, match="30 sealed test rows"):
            fit(pd.DataFrame(X), y)
        with pytest.raises(InputError, match="another order"):
            fit(split.X_dev[::-1], split.y_dev[::-1])
    with pytest.raises(InputError, match="y_dev"):
        ours.fit(split.X_dev, np.roll(split.y_dev, 1))


def test_copies_of_test_rows_among_the_development_rows_do_not_trip_the_guard():
    split = seal(np.tile(X[:20, 1:], (6, 1)), np.tile(y[:20], 6))
    model = SealedClassifier(GaussianNB(), split=split).fit(split.X_dev, split.y_dev)
    assert model.score(split.X_dev, split.y_dev) > 0.6
    assert "duplicate-rows" in codes(split.unseal({"bayes": model}))


def test_a_pickle_holds_no_test_row_and_a_clone_shares_the_split(tmp_path):
    split = seal(X, y, path=tmp_path, passphrase="open sesame")
    model = SealedClassifier(Cut(), split=split).fit(split.X_dev, split.y_dev)
    assert clone(model).split is split is copy.deepcopy(split)
    split.unseal({"cut": model})
    stored = pickle.dumps(model)
    assert not any(value.tobytes() in stored for value in split.X_test[:, 1])
    assert b"sesame" not in stored
    loaded = pickle.loads(stored)
    with pytest.raises(SealedError):
        loaded.predict(X)
    with pytest.raises(SealedError, match="passphrase"):
        loaded.split.unseal({"cut": loaded})
    assert loaded.split.unseal({"cut": loaded}, passphrase="open sesame").status == "confirmatory"


def test_a_guarded_model_opens_inside_a_function_or_pipeline(split):
    model = SealedClassifier(GaussianNB(), split=split).fit(split.X_dev, split.y_dev)
    copied = pickle.loads(pickle.dumps(model))
    results = split.unseal({"f": lambda some: copied.predict(some), "p": make_pipeline(model)})
    assert results.scores.status.tolist() == ["ok", "ok"]


def test_a_search_on_a_split_resumes_and_counts_abandoned_trials(split):
    def search(cuts):
        return SealedClassifier(Cut(), {"cut": cuts}, split=split).fit(split.X_dev, split.y_dev)

    search([0.1, 0.2])
    fits()
    model = search([0.2, 0.6])
    assert fits() == 5 + 1
    assert split.unseal({"cut": model}).scores.trials[0] == 3


def test_search_seeds_is_reported(split):
    tree = SealedClassifier(DecisionTreeClassifier(splitter="random"), split=split, search_seeds=4)
    assert "seed-selected" in codes(split.unseal({"tree": tree.fit(split.X_dev, split.y_dev)}))


def test_functions_may_give_labels_or_probabilities_and_lists_are_seeds(split):
    model = bayes(split)
    trees = [
        DecisionTreeClassifier(splitter="random", random_state=seed).fit(split.X_dev, split.y_dev)
        for seed in range(5)
    ]
    results = split.unseal(
        {
            "object": model,
            "texts": lambda some: model.predict(some).astype(str),
            "floats": lambda some: model.predict(some).astype(float)[:, None],
            "one": lambda some: model.predict_proba(some)[:, 1],
            "all": model.predict_proba,
            "logits": model.predict_log_proba,
            "seeds": trees,
        }
    )
    scores = results.scores.set_index("model")
    assert set(scores.estimate[:6]) == {model.score(split.X_test, split.y_test)}
    each = [tree.score(split.X_test, split.y_test) for tree in trees]
    assert scores.loc["seeds", ["estimate", "seeds"]].tolist() == pytest.approx([np.mean(each), 5])


@pytest.mark.parametrize(
    ("models", "options", "cause"),
    [
        ({"m": GaussianNB()}, {}, "not fitted"),
        ({"m": GaussianNB}, {}, "class"),
        ({"m": 3}, {}, "`predict`"),
        ({"m": lambda some: ["cat"] * len(some)}, {}, "'cat'"),
        ({"m": lambda some: some[:, 1]}, {}, "own labels"),
        ({"m": lambda some: [{"label": 0}] * len(some)}, {}, "not a label"),
        ({"m": Cut().fit(X, y)}, {"positive": np.array([0, 1])}, "positive"),
        ({"m": lambda some: [0]}, {}, "shape"),
        ({"m": lambda some: 1 / 0}, {}, "ZeroDivisionError"),
        ({"m": Cut().fit(X, y)}, {"metric": "roc_auc"}, "scores"),
        ({"m": Cut().fit(X, y)}, {"margn": 0.1}, '"margin"'),
        ({"m": Cut().fit(X, y)}, {"reference": "n"}, "reference"),
        ({"m": lambda some: some[:, 0] / 200}, {"threshold": "youden"}, "split.cv"),
        ([Cut()], {}, "by name"),
        ({}, {}, "no model"),
    ],
)
def test_a_slip_is_refused_and_uses_up_nothing(split, models, options, cause):
    with pytest.raises(InputError, match=cause):
        split.unseal(models, **options)
    assert split.unseal({"bayes": bayes(split)}).status == "confirmatory"


def test_a_model_that_raises_is_a_failed_cell(split):
    results = split.unseal({"bayes": bayes(split), "bad": lambda some: 1 / 0})
    assert results.comparisons.verdict.tolist() == ["failed"]
    assert results.family_size == 1


def test_a_model_cannot_spoil_the_rows_of_the_next(split):
    def spoiler(some):
        some[:] = 0
        return np.zeros(len(some), int)

    model = bayes(split)
    results = split.unseal({"spoiler": spoiler, "bayes": model})
    assert results.scores.estimate[1] == model.score(split.X_test, split.y_test) > 0.7


def test_training_that_is_not_deterministic_still_replays(tmp_path):
    def script(noise):
        split = seal(X, y, path=tmp_path)
        weights = np.random.default_rng(noise).normal(size=3)
        return split, {"net": lambda some: (some[:, 1:] @ weights > 0).astype(int)}

    split, models = script(0)
    first = split.unseal(models)
    split, models = script(1)
    again = split.unseal(models)
    assert_same_results(first, again)
    assert codes(again) - codes(first) == {"predicts-otherwise", "constants-changed"}
    split.reopen("trained anew")
    assert split.unseal(models).predictions.y_pred.tolist() == models["net"](split.X_test).tolist()


def test_freezing_fixes_models_and_options(split):
    model = LogisticRegression().fit(split.X_dev, split.y_dev)
    receipt = split.freeze({"logit": model}, metric="brier")
    assert split.freeze({"logit": model}, metric="brier") == receipt
    assert len(bytes.fromhex(receipt)) == 32
    with pytest.raises(SealedError, match="metric"):
        split.unseal({"logit": model})
    with pytest.raises(SealedError, match=r"(?s)params.*reopen"):
        split.unseal({"logit": clone(model).set_params(C=2).fit(X, y)}, metric="brier")
    with pytest.raises(SealedError):
        _ = split.X_test
    assert split.unseal({"logit": model}, metric="brier").scores.metric[0] == "brier"


def test_a_threshold_is_chosen_on_the_splits_folds(split):
    from sklearn.model_selection import cross_val_predict

    results = split.unseal({"bayes": bayes(split)}, threshold={"sensitivity": 0.9})
    folds = cross_val_predict(
        GaussianNB(), split.X_dev, split.y_dev, cv=split.cv, method="predict_proba"
    )
    caught = np.mean(folds[split.y_dev == 1, 1] >= results.scores.threshold[0])
    assert 0.9 <= caught < 0.93


def test_named_group_and_order_columns_are_no_features():
    table = pd.DataFrame(X[:, 1:]).assign(who=np.arange(120) // 4)
    assert "who" not in seal(table, y, groups="who").X_dev
    days = pd.date_range("2020-09-01", periods=120).strftime("%-m/%-d/%Y")
    assert seal(X, y, order=days).X_dev[:, 0].tolist() == list(range(90))


def test_an_official_test_set_is_locked_too():
    X_test, y_test = rows(40, seed=3)
    split = seal(X, y, test=(X_test, y_test))
    model = SealedClassifier(GaussianNB(), split=split).fit(X, y)
    with pytest.raises(SealedError):
        model.predict(X_test)
    assert split.unseal({"bayes": model}).scores.estimate[0] == model.score(X_test, y_test)


@pytest.mark.parametrize(
    ("arguments", "keys", "cause"),
    [
        ((X, y[:-1]), {}, "lengths"),
        ((X, X[:, 1]), {}, "continuous"),
        ((X, y * 0), {}, "class"),
        ((None, y), {}, "array"),
        ((X, y), {"test_size": 1.5}, "test_size"),
        ((X, y), {"groups": [1, 2]}, "groups"),
        ((X, y), {"test": (X[:, :2], y)}, "columns"),
        ((X, y), {"test": (X, np.array(["a", "b"])[y])}, "labels"),
        ((X, y), {"passphrase": ""}, "passphrase"),
    ],
)
def test_bad_input_leaves_no_folder(tmp_path, arguments, keys, cause):
    with pytest.raises(InputError, match=cause):
        seal(*arguments, path=tmp_path / "study", **keys)
    assert not (tmp_path / "study").exists()


def test_a_random_state_object_is_one_seed_and_is_not_advanced():
    state = np.random.RandomState(3)
    assert seal(X, y, seed=state).X_dev.tolist() == seal(X, y, seed=state).X_dev.tolist()


def test_a_refitted_model_is_scored_anew_after_reopening_and_an_unchanged_one_counts_once(split):
    def tree(shift):  # every one of these is right on all development rows
        far = split.X_dev + [0.5, shift, 0, 0]
        rows, labels = np.r_[split.X_dev, far], np.r_[split.y_dev, 1 - split.y_dev]
        return DecisionTreeClassifier(random_state=0).fit(rows, labels)

    split.unseal({"tree": tree(100), "bayes": bayes(split)})
    split.reopen("nothing new")
    assert split.unseal({"tree": tree(100), "bayes": bayes(split)}).family_size == 1
    split.reopen("augmented")
    results = split.unseal({"tree": tree(0.1), "bayes": bayes(split)})
    assert results.family_size == 2
    assert results.scores.estimate[0] == tree(0.1).score(split.X_test, split.y_test)
    assert results.scores.estimate[0] != tree(100).score(split.X_test, split.y_test)


def test_a_search_that_has_chosen_otherwise_since_freezing_is_refused(split):
    search = GridSearchCV(Cut(), {"cut": [-5, 0.6]}).fit(split.X_dev, split.y_dev)
    split.freeze({"cut": search})
    with pytest.raises(SealedError, match="was frozen with"):
        split.unseal({"cut": search.fit(split.X_dev, np.arange(90) > 4)})


@pytest.mark.parametrize(
    "again",
    [
        pd.DataFrame(X, columns=list("wxyz")),
        X,
        X.tolist(),
        sparse.csr_matrix(X),
        pl.DataFrame(X, schema=list("wxyz"), orient="row"),
    ],
)
def test_the_test_rows_come_in_the_form_that_the_script_now_uses(tmp_path, again):
    seal(pd.DataFrame(X, columns=list("abcd")), pd.Series(y), path=tmp_path)
    split = seal(again, y, path=tmp_path)
    model = LogisticRegression().fit(split.X_dev, split.y_dev)
    assert split.unseal({"m": model}).scores.estimate[0] == model.score(split.X_test, split.y_test)
    assert (type(split.X_test), type(split.y_test)) == (type(again), np.ndarray)


def test_a_model_fitted_on_another_coding_of_the_labels_is_refused():
    split = seal(X, y + 1)
    with pytest.raises(InputError, match="own labels"):
        split.unseal({"m": GaussianNB().fit(split.X_dev, split.y_dev - 1)})


def test_only_a_search_has_a_validation_score(split):
    ridge = RidgeClassifierCV(store_cv_results=True).fit(split.X_dev, split.y_dev)
    assert split.unseal({"ridge": ridge}).scores.validation.isna().all()
