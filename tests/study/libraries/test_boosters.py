"""Native categories, seeds and parameters of XGBoost, LightGBM and CatBoost."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from protocol import Dataset, InputError, SealedClassifier, Study
from protocol.search import Model, model_problems, seed_parameters, with_other_seeds_kept
from protocol.search._model import configured
from tests.study.steps.test_accidents import command
from tests.study.toys import Cut, rows, study_of

ONE = {"folds": 2, "budget": 1, "seeds": 1, "permutations": 0}
QUIET = {"verbose": 0, "allow_writing_files": False}


def towns():
    """Return a frame whose label is in its towns. The last rows have one that is new."""
    draw = np.random.default_rng(0)
    town = draw.choice([3, 7, 11, 20, 25], 260).astype(object)
    y = np.isin(town, [7, 20]) ^ (draw.random(260) < 0.1)
    town[::17], town[-5:] = None, 1
    X = pd.DataFrame({"size": draw.normal(size=260), "town": pd.Categorical(town)})
    return X.assign(age=draw.integers(0, 9, 260)), y.astype(int)


@pytest.mark.parametrize(
    "booster",
    [
        XGBClassifier(n_estimators=5, n_jobs=1),
        LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=5, n_jobs=1),
        HistGradientBoostingClassifier(max_iter=5),
        CatBoostClassifier(iterations=5, **QUIET),
        CatBoostClassifier(iterations=5, cat_features=["town", "age"], **QUIET),
    ],
    ids=lambda each: type(each).__name__,
)
def test_categories_are_learnt_as_the_library_does_by_itself(tmp_path, booster):
    X, y = towns()
    study = study_of(
        tmp_path, {"m": booster}, [Dataset(X[:200], y[:200], test=(X[200:], y[200:]))], **ONE
    )
    predictions = study.run().predictions
    words = X.town.astype(object).map(str, na_action="ignore").where(X.town != 1)
    params = booster.get_params() | {"random_state": predictions.seed[0]}
    if isinstance(booster, CatBoostClassifier):
        native, params = X.assign(town=words.fillna("(missing)")), {"cat_features": [1]} | params
    else:
        native = X.assign(town=words.astype("category"))
        params |= {"enable_categorical": True} if "enable_categorical" in params else {}
    expected = type(booster)(**params).fit(native[:200], y[:200]).predict_proba(native[200:])[:, 1]
    np.testing.assert_allclose(predictions.proba_1, expected, atol=1e-6)
    np.testing.assert_allclose(study.model("m").predict_proba(X[200:])[:, 1], expected, atol=1e-6)


def test_a_pipeline_that_encodes_by_itself_still_gets_strings(tmp_path):
    X, y = towns()
    strings = make_column_selector(dtype_include=object)
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), strings))
    models = {"m": make_pipeline(encode, XGBClassifier(n_estimators=5))}
    assert study_of(tmp_path, models, [Dataset(X, y)], **ONE).run().scores.estimate[0] > 0.75


SAMPLING = {"n_estimators": 3, "subsample": 0.5, "n_jobs": 1}


@pytest.mark.parametrize(
    ("booster", "name"),
    [
        (XGBClassifier(seed=1, **SAMPLING), "seed"),
        (LGBMClassifier(random_seed=1, subsample_freq=1, verbose=-1, **SAMPLING), "random_seed"),
        (LGBMClassifier(bagging_seed=1, subsample_freq=1, verbose=-1, **SAMPLING), "bagging_seed"),
        (CatBoostClassifier(iterations=3, **QUIET), "random_seed"),
        (CatBoostClassifier(iterations=3, random_state=1, **QUIET), "random_state"),
    ],
)
def test_each_name_of_the_seed_is_set(tmp_path, booster, name):
    X, y = rows(200)
    models = {"m": Pipeline([("last", booster)])}
    predictions = (
        study_of(tmp_path, models, [Dataset(X, y)], **ONE | {"seeds": 2}).run().predictions
    )
    assert predictions.seed.nunique() == 2
    for seed, table in predictions.groupby("seed"):
        dev = np.setdiff1d(range(200), table.row)
        by_hand = clone(booster).set_params(**{name: seed}).fit(X[dev], y[dev])
        np.testing.assert_allclose(table.proba_1, by_hand.predict_proba(X[table.row])[:, 1], 1e-6)


def test_a_study_of_the_first_release_is_rerun_with_the_seeds_that_it_had():
    for booster, seeds in [
        (LGBMClassifier(seed=1), {"seed": 1, "random_state": 7}),
        (CatBoostClassifier(), {"random_seed": 0}),
    ]:
        assert seed_parameters(configured(with_other_seeds_kept(booster), {}, 7)) == seeds


class Open(Cut):
    """Takes any keyword, as wrappers of other libraries do."""

    def __init__(self, column=-1, cut=0.6, **more):
        super().__init__(column, cut)

    def set_params(self, **params):
        vars(self).update(params)
        return self


@pytest.mark.parametrize(
    ("estimator", "key", "said"),
    [
        (XGBClassifier(), "eta", None),
        (XGBClassifier(), "rate_drop", None),
        (XGBClassifier(), "max_dept", 'Did you mean "max_depth"'),
        (XGBClassifier(), "rate_drp", 'Did you mean "rate_drop"'),
        (XGBClassifier(), "seed", "which the study sets"),
        (LGBMClassifier(), "min_data_in_leaf", None),
        (LGBMClassifier(), "max_bins", None),
        (LGBMClassifier(), "lamda_l1", 'Did you mean "lambda_l1"'),
        (LGBMClassifier(), "nonsense", 'no parameter "nonsense"'),
        (LGBMClassifier(), "eta", 'Search "learning_rate"'),
        (CatBoostClassifier(), "depth", None),
        (CatBoostClassifier(), "dept", 'Did you mean "depth"'),
        (CatBoostClassifier(), "random_seed", "which the study sets"),
        (Pipeline([("cat", CatBoostClassifier())]), "cat__depth", None),
        (Pipeline([("cat", CatBoostClassifier())]), "depth", 'Did you mean "cat__depth"'),
        (Open(), "width", None),
        (Open(), "colum", 'Did you mean "column"'),
        (Cut(), "width", 'no parameter "width"'),
    ],
)
def test_a_parameter_need_not_be_listed_but_must_exist(estimator, key, said):
    problems = model_problems(Model("m", estimator, {key: [1, 2]}))
    assert said in problems[0] if said else not problems


def test_a_space_may_put_in_a_booster_and_name_its_parameters(tmp_path):
    study = Study(tmp_path, [Dataset(*rows())], **ONE)
    space = {"last": [CatBoostClassifier(iterations=2)], "last__depth": [1]}
    study.add("m", Pipeline([("last", Cut())]), space)
    assert study.tune().status[0] == "ok"
    with pytest.raises(InputError, match='Did you mean "last__depth"'):
        study.add("m", Pipeline([("last", Cut())]), space | {"last__dept": [1]})


@pytest.mark.parametrize("name", ["random_state", "random_seed"])
def test_a_search_over_catboosts_seed_adds_no_second_name(name):
    search = SealedClassifier(CatBoostClassifier(iterations=2), {name: [1, 2]}, cv=2).fit(*rows())
    assert search.best_estimator_.random_seed_ == search.best_params_[name]


def test_a_first_release_study_is_rerun_without_native_categories(tmp_path, monkeypatch):
    levels = np.random.default_rng(0).integers(12, size=300)
    data = Dataset(pd.DataFrame({"code": pd.Categorical(levels)}), levels % 2)
    with monkeypatch.context() as old:
        old.setattr("protocol.sealing._ledger.ENTRY_VERSION", 1)
        old.setattr("protocol.search._preprocess.native_categories", lambda _: None)
        study = study_of(tmp_path, {}, [data], seeds=1)
        study.add("hist", HistGradientBoostingClassifier(max_iter=2, max_depth=1), preprocess=False)
        assert study.run().scores.estimate[0] < 0.9  # as categories, one split would do
    assert "Rerun: 0 of" in command("verify", tmp_path, "--rerun", "--jobs", 1).stdout


def test_a_search_passes_on_the_categories_that_are_given_to_fit():
    X, y = towns()
    X = X.assign(town=X.town.astype(object).map(str))
    booster = CatBoostClassifier(iterations=3, random_seed=0, thread_count=1, **QUIET)
    ours, theirs = (
        search(booster, {"depth": [2]}, cv=2).fit(X, y, cat_features=["town", "age"])
        for search in (SealedClassifier, GridSearchCV)
    )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
