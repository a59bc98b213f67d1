"""A fitted model predicts its owner's frame as it does the checked form of it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from protocol.data import Dataset
from protocol.search import Fit, Model, Rows, Workers, fitted_model
from protocol.search._preprocess import fit_preprocessing
from tests.search.samples import results_of

Y = np.arange(40) % 2
NOISE = np.random.default_rng(0).random((40, 2))
NOTES = [None if row % 5 == 0 else f"seen on day {row}" for row in range(40)]
FRAMES = {
    "none": {"c": pd.Series(["a", None] * 20, dtype=object)},
    "nullable text": {"c": pd.Series(["a", None] * 20, dtype="string")},
    "nullable numbers": {"b": pd.array([True, None, False, True] * 10), "i": pd.array(Y)},
    "booleans": {"b": Y > 0},
    "codes": {"c": pd.Categorical(Y + 1), "d": pd.Categorical([0.5, None] * 20), "x": NOISE[:, 0]},
    "coded truths": {"c": pd.Categorical(Y > 0)},
    "single precision": {"x": NOISE[:, 0].astype("float32"), "b": Y > 0},
    "numbered columns": {0: NOISE[:, 0], 1: Y},
    "text": {"t": pd.Series(NOTES, dtype=object), "x": Y},
    "lone text": {"t": pd.Series(NOTES, dtype="string")},
}


pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def fitted(X):
    """Return the model, and the probabilities that a study stores for its rows."""
    dataset, model = Dataset(X, Y), Model("m", LogisticRegression())
    rows = Rows("rows", dataset.X, dataset._kinds)
    with Workers() as workers:
        (stored,) = results_of([Fit(rows, Y, None, model, {}, [0], None)], workers)
    assert stored.error is None
    return fitted_model(rows, Y, model, {}, 0), stored.value.scores[0]


@pytest.mark.parametrize("name", FRAMES)
def test_the_frame_that_was_handed_over_gets_the_stored_predictions(name):
    X = pd.DataFrame(FRAMES[name])
    model, stored = fitted(X)
    assert np.array_equal(model.predict_proba(X), stored)
    assert np.array_equal(model.predict_proba(Dataset(X, Y).X), stored)
    assert np.allclose(model.predict_proba(X.iloc[[1]]), stored[[1]])
    assert X.equals(pd.DataFrame(FRAMES[name]))


def test_other_columns_and_another_order_do_no_harm():
    X = pd.DataFrame(FRAMES["codes"])
    model, stored = fitted(X)
    assert np.array_equal(model.predict_proba(X.iloc[:, ::-1].assign(id="a")), stored)


def test_an_array_of_words_and_numbers_is_taken_as_it_was_given():
    X = np.array([["a", 1], ["b", 2], ["a", 3], [None, 2]] * 10, dtype=object)
    model, stored = fitted(X)
    assert np.array_equal(model.predict_proba(X), stored)


def test_the_features_keep_their_names():
    model, _ = fitted(pd.DataFrame({"x": Y, "c": pd.Categorical(Y)}))
    assert list(model.feature_names_in_) == ["x", "c"]
    names = ["numeric__x", "categorical__c_0", "categorical__c_1"]
    assert list(model[:-1].get_feature_names_out()) == names


def test_a_date_is_refused_and_not_read_as_microseconds():
    X = pd.DataFrame({"day": pd.date_range("2020", periods=40)})
    with pytest.raises(TypeError, match="Datetime"):
        fitted(X)[0].predict(X)


@pytest.mark.parametrize("dtype", [bool, "uint8", "int32"])
def test_a_sparse_matrix_of_any_type_is_fitted_as_its_numbers(dtype):
    X = sparse.csr_matrix(NOISE > 0.5)
    assert np.array_equal(fitted(X.astype(dtype))[1], fitted(X.astype(float))[1])


@pytest.mark.parametrize("categories", [0, 1])
def test_a_wide_frame_is_preprocessed_by_the_names_of_its_columns(categories):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 300))).add_prefix("gene ")
    expected, kinds = scale(X), ("categorical",) * categories + ("numeric",) * 300
    if categories:
        X.insert(0, "town", "a")
    fitted, Z = fit_preprocessing("dense", kinds, X.take, np.arange(30))
    np.testing.assert_allclose(Z[:, :300], expected)
    np.testing.assert_array_equal(fitted.transform(X.iloc[:, ::-1]), Z)
