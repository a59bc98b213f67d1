"""`split.transform`: features that are built after sealing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from typer.testing import CliRunner

from protocol import InputError, SealedClassifier, SealedError, seal
from protocol.cli._app import build
from protocol.core._rows import take

DRAW = np.random.default_rng(0)
X = pd.DataFrame(DRAW.normal(size=(160, 2)), columns=["u", "v"], index=DRAW.permutation(160))
y = (X.u * X.v > 0).astype(int)


def product(rows):
    rows["uv"] = rows.u * rows.v
    return rows


def searched(split):
    search = SealedClassifier(LogisticRegression(), {"C": [1, 100]}, split=split)
    return search.fit(split.X_dev, split.y_dev)


def fitted(split):
    return LogisticRegression().fit(split.X_dev, split.y_dev)


def test_the_test_rows_pass_the_step_and_only_at_the_opening():
    seen = set()

    def watched(rows):
        seen.update(rows.index)
        return product(rows)

    split = seal(X, y)
    wider = split.transform(watched)
    search = searched(wider)
    theirs = GridSearchCV(LogisticRegression(), {"C": [1, 100]}, cv=wider.cv)
    assert theirs.fit(wider.X_dev, wider.y_dev).best_score_ == search.best_score_
    wider.freeze({"m": search})
    assert seen == set(split.X_dev.index) and list(split.X_dev) == ["u", "v"]
    with pytest.raises(SealedError, match="40 sealed test rows"):
        search.predict(product(X.copy()))
    predictions = wider.unseal({"m": search}).predictions
    tested = product(X.iloc[predictions.row].copy())
    pd.testing.assert_frame_equal(wider.X_test, tested)
    np.testing.assert_allclose(predictions.proba_1, theirs.predict_proba(tested)[:, 1])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("features", "steps"),
    [
        (X, [StandardScaler(), PCA(1)]),
        (X.round(), [TargetEncoder(random_state=0)]),
        ([f"u{u:.0f} v{v:.0f}" for u, v in X.abs().to_numpy()], [TfidfVectorizer()]),
    ],
)
def test_a_transformer_is_fitted_on_the_development_rows_as_in_a_pipeline(features, steps):
    wider = split = seal(features, y)
    for step in steps:
        wider = wider.transform(step)
    pipeline = make_pipeline(*clone(steps), LogisticRegression()).fit(split.X_dev, split.y_dev)
    said = wider.unseal({"m": fitted(wider)}).predictions
    tested = take(features, said.row.to_numpy())
    np.testing.assert_allclose(said.proba_1, pipeline.predict_proba(tested)[:, 1])
    assert not any(name.endswith("_") for step in steps for name in vars(step))


def test_it_replays_and_verifies_and_another_step_is_another_model(tmp_path, capsys):
    for _ in range(2):
        wider = seal(X, y, path=tmp_path).transform(product)
        results = wider.unseal({"m": searched(wider)}, threshold="youden")
    assert "This is a replay" in capsys.readouterr().err
    assert results.status == "confirmatory" and results.scores.estimate[0] > 0.9
    assert CliRunner().invoke(build(), ["verify", str(tmp_path), "--rerun"]).exit_code == 0
    split = seal(X, y, path=tmp_path)
    for other in (split, split.transform(lambda rows: rows.assign(uv=rows.u + rows.v))):
        with pytest.raises(SealedError, match=r"has changed \(transform\)"):
            other.unseal({"m": searched(other)}, threshold="youden")


def test_searches_with_and_without_the_step_are_opened_together():
    split = seal(X, y)
    scaled = split.transform(lambda rows: rows.assign(v=rows.u * rows.v))
    models = {"raw": searched(split), "built": searched(scaled)}
    assert models["raw"].best_score_ < 0.7 < 0.9 < models["built"].best_score_
    predictions = scaled.unseal(models).predictions.query("model == 'raw'")
    expected = models["raw"].predict_proba(X.iloc[predictions.row])[:, 1]
    np.testing.assert_allclose(predictions.proba_1, expected)


def test_an_edit_is_refused_and_the_way_that_it_points_to_works():
    split = seal(X, y)
    product(split.X_dev)
    with pytest.raises(SealedError, match=r"split\.transform\(step\)"):
        split.unseal({"m": fitted(split)})
    wider = split.transform(lambda rows: product(rows).assign(width=rows.shape[1]))
    assert set(wider.X_dev.width) == {3}
    wider.X_dev["uv"] *= -1
    with pytest.raises(SealedError, match="X_dev was edited"):
        wider.unseal({"m": fitted(wider)})


def test_the_test_rows_get_the_codes_of_the_development_rows_categories():
    data = X.assign(town=["a"] * 10 + ["b", "c"] * 75)
    split = seal(data[:120], y[:120], test=(data[120:], y[120:]))
    wider = split.transform(lambda rows: rows.astype({"town": "category"}))
    said = wider.unseal({"m": lambda rows: (rows.town.cat.codes == 1) * 1}).predictions.y_pred
    assert said.tolist() == [1, 0] * 20


def test_a_search_is_pickled_with_its_step_and_without_rows(tmp_path):
    wider = seal(X, y, path=tmp_path).transform(lambda rows: rows.assign(uv=rows.u * rows.v))
    shipped = pickle.dumps(searched(wider))
    assert not any(value.tobytes() in shipped for value in X.u.to_numpy())
    loaded = pickle.loads(shipped)
    assert loaded.split.unseal({"m": loaded}).scores.estimate[0] > 0.9


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda rows: rows - rows.mean(), "depends on the other rows"),
        (lambda rows: rows.assign(lag=rows.u.shift()), "depends on the other rows"),
        (lambda rows: rows.clip(upper=rows.u.nlargest(2).min()), "depends on the other rows"),
        (lambda rows: rows.sort_values("u"), "depends on the other rows"),
        (lambda rows: pd.get_dummies(rows.u.round()), "OneHotEncoder"),
        (lambda rows: rows[rows.u > 0], "must keep them all"),
        (lambda rows: None, "returns NoneType"),
        (lambda rows: rows["w"], "fails on development rows: KeyError"),
        (StandardScaler, "not the class StandardScaler"),
        ("uv", "not str"),
    ],
)
def test_a_step_that_would_spoil_the_test_is_refused(step, message):
    with pytest.raises(InputError, match=message):
        seal(X, y).transform(step)


def test_a_step_that_reads_the_variable_of_a_loop_is_refused():
    split, models = seal(X, y), {}
    for power in (2, 3):
        models[str(power)] = searched(split.transform(lambda rows: rows**power))  # noqa: B023
    with pytest.raises(SealedError, match='model "2" now makes other rows'):
        split.unseal(models)


def test_a_transform_starts_from_the_labels_and_weights_as_they_were_sealed():
    split = seal(X, y, weights=np.arange(160) + 1)
    weights = split.weights_dev.copy()
    split.y_dev = split.y_dev.sort_values()
    split.weights_dev[:] = 1
    wider = split.transform(product)
    pd.testing.assert_series_equal(wider.y_dev, y[wider.X_dev.index])
    assert wider.weights_dev.tolist() == weights.tolist()


def test_stored_trials_do_not_stand_in_for_other_categories_or_swapped_labels():
    codes = pd.DataFrame({"code": np.arange(160) % 5})
    split = seal(codes, codes.code % 2)
    stump = HistGradientBoostingClassifier(max_iter=1, max_depth=1, learning_rate=1)
    typed = split.transform(lambda rows: rows.astype("category"))
    same = split.transform(lambda rows: rows)
    for each, labels in ((same, same.y_dev), (same, 1 - same.y_dev), (typed, typed.y_dev)):
        ours = SealedClassifier(stump, scoring="f1", split=each).fit(each.X_dev, labels)
        theirs = GridSearchCV(stump, {}, scoring="f1", cv=each.cv).fit(each.X_dev, labels)
        assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert split.unseal({"m": ours}).scores.estimate[0] == 1
