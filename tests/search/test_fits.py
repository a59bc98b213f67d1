import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from xgboost import XGBClassifier

from protocol.search import Fit, Model, Rows, Workers, _preprocess, fitted_model
from tests.search.estimators import Guesser, Moody, recorded
from tests.search.samples import blobs, mixed_frame, results_of
from tests.search.test_shortcuts import count_fits_of

TRAIN, NEW = np.arange(60), np.arange(60, 90)


def predict(estimator, data=None, seeds=(0, 1, 2, 3), preprocess=True, **options):
    X, y = data or blobs()
    rows = X if isinstance(X, Rows) else Rows("rows", X)
    model = Model("model", estimator, preprocess=preprocess)
    with Workers(**options) as workers:
        (result,) = results_of([Fit(rows, y, TRAIN, model, {}, seeds, NEW)], workers)
    return result if result.error else result.value


def test_each_seed_gives_the_predictions_of_that_random_state():
    X, y = blobs(n_classes=3)
    prediction = predict(RandomForestClassifier(3), (X, y), seeds=[5, 2], preprocess=False)
    assert prediction.seeds == (5, 2) and prediction.probabilities
    for at, seed in enumerate([5, 2]):
        forest = RandomForestClassifier(3, random_state=seed).fit(X[TRAIN], y[TRAIN])
        assert np.array_equal(prediction.labels[at], forest.predict(X[NEW]))
        assert np.array_equal(prediction.scores[at], forest.predict_proba(X[NEW]))


def test_decision_values_of_two_classes_get_a_column_each():
    X, y = blobs()
    prediction = predict(SVC(), preprocess=False)
    values = SVC().fit(X[TRAIN], y[TRAIN]).decision_function(X[NEW])
    assert not prediction.probabilities
    assert np.array_equal(prediction.scores, [np.column_stack([-values, values])])


def test_decision_values_of_pairs_are_not_taken_for_those_of_classes():
    assert predict(SVC(decision_function_shape="ovo"), blobs(n_classes=3)).scores is None


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        HistGradientBoostingClassifier(max_iter=2),
        XGBClassifier(n_estimators=2),
    ],
)
def test_a_model_known_to_use_no_randomness_is_fitted_once(estimator, monkeypatch):
    calls = count_fits_of(type(estimator), monkeypatch)
    shared = predict(estimator)
    assert shared.seeds == (0,) and len(calls) == 1
    plain = predict(estimator, share_work=False)
    assert plain.seeds == (0,) and np.array_equal(plain.scores, shared.scores)


def test_an_unknown_model_without_randomness_is_fitted_twice(tmp_path):
    assert predict(Moody(log=tmp_path / "log")).seeds == (0,)
    assert len(recorded(tmp_path / "log")) == 2


@pytest.mark.parametrize("source", ["numpy", "python", "entropy"])
def test_randomness_without_a_random_state_still_gets_every_seed(source):
    assert predict(Guesser(source)).labels.shape == (4, 30)


def test_an_arrow_table_is_cut_into_rows_like_any_other():
    X, y = blobs()
    table = pa.table(pd.DataFrame(X).add_prefix("x"))
    arrow, plain = (predict(GaussianNB(), (each, y), preprocess=False) for each in (table, X))
    assert np.array_equal(arrow.labels, plain.labels)


def test_a_fit_that_raises_gives_its_cause():
    prediction = predict(Moody("raise"))
    assert prediction.error == "RuntimeError: no luck" and prediction.value is None


def test_other_rows_can_be_predicted():
    X, y = blobs()
    model, new = Model("m", GaussianNB(), preprocess=False), Rows("new", X[:5])
    with Workers() as workers:
        (result,) = results_of([Fit(Rows("old", X), y, None, model, {}, [0], None, new)], workers)
    assert result.value.labels.tolist() == [GaussianNB().fit(X, y).predict(X[:5]).tolist()]


class Witness(ClassifierMixin, BaseEstimator):
    """Tells through its error what it was given."""

    def __init__(self, takes_sparse=False):
        self.takes_sparse = takes_sparse

    def fit(self, X, y):
        raise ValueError(f"sparse={sparse.issparse(X)} shape={X.shape}")

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.takes_sparse
        return tags


def texts():
    y = blobs()[1]
    notes = [f"said {label} on day{row}" if row % 9 else np.nan for row, label in enumerate(y)]
    return Rows("texts", pd.DataFrame({"note": notes}, dtype=object), ("text",)), y


@pytest.mark.parametrize("takes_sparse", [True, False])
def test_words_are_learned_from_training_rows_and_stay_sparse_if_they_may(takes_sparse):
    words = len(["said", "yes", "no", "on", ""]) + sum(row % 9 > 0 for row in TRAIN)
    assert (
        f"sparse={takes_sparse} shape=(60, {words})"
        in predict(Witness(takes_sparse), texts()).error
    )


def test_a_lone_text_column_reaches_a_raw_estimator_as_strings():
    rows, y = texts()
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    prediction = predict(pipeline, (rows, y), preprocess=False)
    strings = list(rows.X["note"].fillna(""))
    expected = pipeline.fit(strings[:60], y[TRAIN]).predict_proba(strings[60:])
    assert np.array_equal(prediction.scores[0], expected)


@pytest.mark.filterwarnings("error")
def test_a_text_model_takes_a_list_as_well_as_a_frame():
    rows, y = texts()
    model = fitted_model(rows, y, Model("m", MultinomialNB()), {}, 0)
    assert list(model.predict(["said yes", "no"])) == ["yes", "no"]
    assert list(model.predict(pd.DataFrame({"note": ["said yes", "no"]}))) == ["yes", "no"]


def test_thousands_of_levels_make_a_bounded_number_of_columns():
    X = pd.DataFrame({"id": [f"id{row}" for row in range(5000)]}, dtype=object)
    y = np.arange(5000) % 2
    model = fitted_model(Rows("ids", X, ("categorical",)), y, Model("m", GaussianNB()), {}, 0)
    assert model[:-1].transform(X).shape == (5000, 100)


def test_a_large_table_is_transformed_in_pieces_to_the_same_values(monkeypatch):
    monkeypatch.setattr(_preprocess, "_CHUNK_CELLS", 30)
    monkeypatch.setattr(_preprocess, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(_preprocess, "_SAMPLE_ROWS", 40)
    X, y = blobs()
    transformer, pieces = _preprocess.fit_preprocessing("dense", (), X.__getitem__, TRAIN)
    assert transformer[-1].n_samples_seen_ == 40
    assert np.array_equal(pieces, transformer.transform(X[TRAIN]))
    model = fitted_model(Rows("train", X[TRAIN]), y[TRAIN], Model("m", GaussianNB()), {}, 0)
    assert np.array_equal(model.predict_proba(X[NEW]), predict(GaussianNB()).scores[0])


@pytest.mark.parametrize("positive", ["no", "yes"])
@pytest.mark.parametrize("estimator", [SVC(), XGBClassifier(n_estimators=3)])
def test_a_threshold_calls_positive_from_that_score_on(estimator, positive):
    X, y = blobs()
    scores = predict(estimator).scores[0, :, ["no", "yes"].index(positive)]
    for threshold in (np.sort(scores)[8], np.nextafter(np.sort(scores)[8], 9)):
        rows, model = Rows("train", X[TRAIN]), Model("m", estimator)
        fitted = fitted_model(rows, y[TRAIN], model, {}, 0, float(threshold), positive)
        assert np.array_equal(fitted.predict(X[NEW]) == positive, scores >= threshold)


def test_fitted_models_load_without_this_package_and_predict_the_same(tmp_path):
    rows, y = mixed_frame()
    train, cases = Rows("train", rows.X.iloc[TRAIN], rows.kinds), []
    for estimator in (RandomForestClassifier(5), XGBClassifier(n_estimators=3), GaussianNB()):
        prediction = predict(estimator, (rows, y), seeds=[3])
        model = Model("m", estimator)
        cases.append((fitted_model(train, y[TRAIN], model, {}, 3), prediction.labels[0]))
    decided = fitted_model(train, y[TRAIN], model, {}, 3, 0.2, "yes")
    cases.append((decided, np.where(prediction.scores[0, :, 1] >= 0.2, "yes", "no")))
    (tmp_path / "models").write_bytes(pickle.dumps((rows.X.iloc[NEW], cases)))
    script = (
        "import pickle, sys; sys.modules['protocol'] = None\n"
        "X, cases = pickle.load(open('models', 'rb'))\n"
        "print([list(model.predict(X)) == list(labels) for model, labels in cases])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"[True, True, True, True]", done.stderr
