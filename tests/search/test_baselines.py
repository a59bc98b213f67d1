import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from protocol import InputError
from protocol.core._metrics import METRICS
from protocol.search import (
    BASELINES,
    Fit,
    Rows,
    Workers,
    baseline,
    baseline_limit,
    candidates,
    check_baseline,
    fitted_model,
    model_problems,
    space_text,
)
from protocol.search._model import configured
from tests.search.samples import blobs, mixed_frame, results_of, run, search_of

ALL = (*BASELINES, "xgboost", "lightgbm", "catboost", "mlp")
FEW_ROUNDS = {"catboost": {"iterations": 5}, "mlp": {"max_iter": 5}}


def only(kind):
    rows, y = mixed_frame()
    names = [name for name, each in zip(rows.X, rows.kinds, strict=True) if each == kind]
    return Rows(kind, rows.X[names], (kind,) * len(names)), y


def sparse_rows():
    X, y = blobs()
    X[::9, 0] = np.nan
    return Rows("sparse", sparse.csr_matrix(np.where(np.abs(X) < 1, 0, X))), y


DATA = {
    "mixed": mixed_frame(text=False),
    "mixed with text": mixed_frame(),
    "categorical": only("categorical"),
    "text": only("text"),
    "sparse": sparse_rows(),
}


@pytest.mark.parametrize("kind", DATA)
def test_every_baseline_copes_with_unseen_levels_and_empty_columns(kind):
    rows, y = DATA[kind]
    fits = []
    for name in ALL:
        model = baseline(name, rows, y, probabilities=True)
        params = candidates(model, 4, 0)[-1] | FEW_ROUNDS.get(name, {})
        fits.append(Fit(rows, y, np.arange(60), model, params, [0], np.arange(60, 90)))
    with Workers() as workers:
        predictions = results_of(fits, workers)
    assert [each.error for each in predictions] == [None] * len(ALL)
    assert all(np.allclose(each.value.scores.sum(axis=2), 1) for each in predictions)


@pytest.mark.parametrize("name", ALL)
def test_the_first_trial_predicts_as_the_library_default_does(name):
    X, y = blobs(n_rows=60)
    y = (y == "yes") * 1
    model = baseline(name, Rows("X", X), y)
    first = configured(model.estimator, candidates(model, 1, 7)[0], 0).fit(X, y)
    fixed = {
        "stump": {"max_depth": 1},
        "mlp": {"max_iter": 500},
        "catboost": {"iterations": 100, "learning_rate": 0.1},
    }
    default = type(model.estimator)(**fixed.get(name, {}))
    default = configured(default, {}, 0).fit(X, y)
    method = "decision_function" if name == "svm" else "predict_proba"
    assert np.array_equal(getattr(first, method)(X + 0.1), getattr(default, method)(X + 0.1))


@pytest.mark.parametrize("name", ALL)
def test_a_baseline_serves_every_metric_and_a_larger_budget_extends_its_trials(name):
    X, y = blobs()
    model = baseline(name, Rows("X", X), y, probabilities=True)
    assert model_problems(model, list(METRICS)) == []
    assert candidates(model, 40, 0)[:20] == candidates(model, 20, 0)
    assert len(candidates(model, 20, 0)) == {"majority": 1, "stump": 2}.get(name, 20)


def test_a_calibrated_svm_copes_with_a_class_of_two_rows():
    X, y = blobs(n_classes=3)
    y[:2] = "rare"
    model = baseline("svm", Rows("X", X), y, probabilities=True)
    folds = [(np.arange(60), np.arange(60, 90))]
    assert not any(t.error for t in run(search_of(model, data=(X, y), folds=folds, metric="brier")))


def test_a_baseline_that_cannot_scale_says_why():
    huge = Rows("huge", np.broadcast_to(0.0, (1_000_000, 5)))
    assert "1,000,000 rows" in baseline_limit("svm", huge, None)
    assert [name for name in ALL if baseline_limit(name, huge, None)] == ["knn", "svm"]
    assert baseline_limit("svm", Rows("small", blobs()[0]), None) is None


def test_a_fitted_knn_breaks_ties_alike_on_any_number_of_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.integers(0, 2, (900, 4)), 5).astype(float), rng.integers(0, 2, 900)
    rows = Rows("ties", X)
    fitted = fitted_model(rows, y, baseline("knn", rows, y), {}, 0)
    with threadpool_limits(1):
        expected = fitted.predict_proba(X[:100])
    with threadpool_limits(2):
        assert np.array_equal(fitted.predict_proba(X[:100]), expected)


def test_the_svm_is_linear_on_text():
    assert not isinstance(baseline("svm", *DATA["text"]).estimator, SVC)


def test_an_unknown_or_absent_baseline_is_refused_with_the_way_on(monkeypatch):
    with pytest.raises(InputError, match='Did you mean "forest"'):
        check_baseline("forrest")
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match="pip install xgboost"):
        check_baseline("xgboost")


@pytest.mark.parametrize("name", ALL)
def test_the_manual_lists_the_space(name):
    manual = (Path(__file__).parents[2] / "docs" / "baselines.md").read_text(encoding="utf-8")
    row = next(line for line in manual.splitlines() if line.startswith(f"| `{name}`"))
    texts = space_text(baseline(name, Rows("X", np.zeros((1000, 40))), None))
    texts.pop("gamma", None)  # It depends on the number of columns.
    assert [key for key, text in texts.items() if f"`{key}` {text}" not in row] == []
