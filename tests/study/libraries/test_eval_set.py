"""Rows that are held out for early stopping."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling_pipeline
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner
from xgboost import XGBClassifier

from protocol import Dataset, InputError, Results, SealedError, Study
from protocol.cli._app import build
from protocol.search import Workers
from tests.study.toys import Cut, codes, frame, rows

ONE = {"folds": 2, "budget": 1, "seeds": 1, "permutations": 0}
X, y = rows(200)
WORDS = np.array(["no", "yes"])[y]
FITS = []

pytestmark = pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")


class Stopping(Cut):
    def fit(self, X, y, eval_set):
        FITS.append((X, y, *eval_set[0]))
        return super().fit(X, y)


def fits_of(path, data, model=None, preprocess=False, **settings):
    FITS.clear()
    study = Study(path, [data], **ONE | settings)
    study.add("m", model or Stopping(), preprocess=preprocess, eval_set=0.2)
    return study, study.run(), list(FITS)


def test_a_share_of_each_class_is_held_out_of_each_training_part(tmp_path):
    _, results, fits = fits_of(tmp_path, Dataset(X, y))
    tested = set(results.predictions.row)
    assert {len(train) + len(held) for train, _, held, _ in fits} == {75, 150}
    for train, labels, held, held_labels in fits:
        assert len(held) == 0.2 * (len(train) + len(held))
        assert set(held[:, 0]).isdisjoint({*train[:, 0], *tested})
        assert np.array_equal(held_labels, y[held[:, 0].astype(int)])
        assert held_labels.mean() == pytest.approx(labels.mean(), abs=1 / len(held))
    assert "20% of each training part was held out" in results._render("html")


@pytest.mark.parametrize("design", ["holdout", "progressive", "nested-cv"])
def test_whole_groups_are_held_out(tmp_path, design):
    groups = np.random.default_rng(0).permutation(200) // 5
    *_, fits = fits_of(tmp_path, Dataset(X, y, groups=groups), design=design, outer_folds=2)
    for train, _, held, _ in fits:
        inside, outside = (set(groups[each[:, 0].astype(int)]) for each in (train, held))
        assert outside and inside.isdisjoint(outside)


@pytest.mark.parametrize("design", ["holdout", "progressive"])
def test_the_latest_rows_are_held_out(tmp_path, design):
    order = np.random.default_rng(0).permutation(200)
    *_, fits = fits_of(tmp_path, Dataset(X, y, order=order), design=design)
    for train, _, held, _ in fits:
        assert order[train[:, 0].astype(int)].max() < order[held[:, 0].astype(int)].min()


@pytest.mark.parametrize("own", [False, True])
def test_held_rows_are_scaled_as_the_fitted_ones_were(tmp_path, own):
    *_, raw = fits_of(tmp_path / "raw", Dataset(X, y))
    model = make_pipeline(StandardScaler(), Stopping()) if own else Stopping()
    *_, scaled = fits_of(tmp_path / "scaled", Dataset(X, y), model, preprocess=not own)
    expected = StandardScaler().fit(raw[-1][0]).transform(raw[-1][2])
    np.testing.assert_allclose(scaled[-1][2], expected)


def test_held_rows_are_not_resampled(tmp_path):
    model = resampling_pipeline(RandomOverSampler(), Stopping())
    *_, fits = fits_of(tmp_path, Dataset(X, (X[:, 1] > 1.5).astype(int)), model)
    train, labels, held, _ = fits[-1]
    assert labels.mean() == 0.5 and len(held) == 30
    assert set(held[:, 0]).isdisjoint(train[:, 0])


@pytest.mark.parametrize(
    "booster",
    [
        XGBClassifier(n_estimators=60, early_stopping_rounds=3, n_jobs=1),
        LGBMClassifier(n_estimators=60, early_stopping_rounds=3, verbose=-1, n_jobs=1),
        CatBoostClassifier(iterations=60, early_stopping_rounds=3, learning_rate=0.5, depth=2),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_booster_stops_where_it_does_by_hand(tmp_path, booster, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *_, fits = fits_of("spy", Dataset(X, WORDS))
    study, results, _ = fits_of("real", Dataset(X, WORDS), booster)
    assert not capfd.readouterr().out and len(list(tmp_path.iterdir())) == 2
    shipped, test = study.model("m"), X[results.predictions.row]
    seed = {"random_state": results.predictions.seed[0]}
    train, labels, held, held_labels = fits[-1]
    by_hand = clone(booster).set_params(**seed)
    by_hand.fit(train, (labels == "yes") * 1, eval_set=[(held, (held_labels == "yes") * 1)])
    unstopped = clone(booster).set_params(early_stopping_rounds=None, **seed)
    expected = by_hand.predict_proba(test)[:, 1]
    np.testing.assert_allclose(results.predictions.proba_yes, expected, atol=1e-6)
    np.testing.assert_allclose(shipped.predict_proba(test)[:, 1], expected, atol=1e-6)
    assert not np.allclose(
        unstopped.fit(train, labels == "yes").predict_proba(test)[:, 1], expected
    )
    assert "eval-set-unused" not in codes(results)


@pytest.mark.parametrize(
    ("booster", "keyword"),
    [
        (XGBClassifier(early_stopping_rounds=3, n_jobs=1), "sample_weight_eval_set"),
        (LGBMClassifier(early_stopping_rounds=3, verbose=-1, n_jobs=1), "eval_sample_weight"),
    ],
)
def test_held_rows_keep_their_weights(tmp_path, booster, keyword):
    weights = 1.0 + 19 * (np.arange(200) % 4 == 0)
    *_, fits = fits_of(tmp_path / "spy", Dataset(X, y, weights=weights))
    study, *_ = fits_of(tmp_path / "real", Dataset(X, y, weights=weights), make_pipeline(booster))
    train, labels, held, held_labels = fits[-1]
    own, theirs = (weights[each[:, 0].astype(int)] for each in (train, held))
    by_hand = clone(booster).fit(
        train, labels, sample_weight=own, eval_set=[(held, held_labels)], **{keyword: [theirs]}
    )
    assert study.model("m")[-1].evals_result_ == by_hand.evals_result_


def test_a_plan_holds_rows_out_and_reruns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for step in ("steps._order", "review._refit"):
        monkeypatch.setattr(f"protocol.study.{step}.Workers", lambda *_, **__: Workers())
    frame().to_csv("toy.csv", index=False)
    plan = """
        [study]
        folds = 2
        seeds = 2
        permutations = 1
        baselines = []
        [[datasets]]
        source = "toy.csv"
        [models.xgb]
        estimator = "xgboost:XGBClassifier"
        params = { early_stopping_rounds = 2 }
        eval_set = 0.2
    """
    (tmp_path / "plan.toml").write_text(plan)
    assert CliRunner().invoke(build(), ["run", "plan.toml", "--out", "s"]).exit_code == 0
    assert Results.load("s").scores.status.tolist() == ["ok"]
    assert "Rerun: 0 of" in CliRunner().invoke(build(), ["verify", "s", "--rerun"]).output


def test_another_share_is_another_model(tmp_path):
    study, *_ = fits_of(tmp_path, Dataset(X, y))
    for share in (0.3, None):
        study.add("m", Stopping(), preprocess=False, eval_set=share)
        with pytest.raises(SealedError, match=r"has changed \(eval_set\)"):
            study.run()


def test_what_cannot_work_is_said(tmp_path):
    study = Study(tmp_path, [Dataset(X, y)], **ONE)
    for share in (15, 0, True, [(X, y)]):
        with pytest.raises(InputError, match="above 0 and below 1"):
            study.add("m", Stopping(), eval_set=share)
    with pytest.raises(InputError, match="LogisticRegression is neither"):
        study.add("m", LogisticRegression(), eval_set=0.2)
    study.add("no rule", XGBClassifier(n_estimators=2), eval_set=0.2)
    study.add("no rows", XGBClassifier(early_stopping_rounds=2))
    notes = study.run().notes.groupby("model")
    assert "eval-set-unused" in set(notes.get_group("no rule").code)
    assert "eval_set=0.15" in " ".join(notes.get_group("no rows").message)
