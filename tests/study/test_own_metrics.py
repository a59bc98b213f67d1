"""Scorers of the user's and of scikit-learn's: tuned, tested, recorded and verified."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

import protocol
from protocol import InputError, SealedError
from protocol.analysis import Cell, analyse
from protocol.core._classes import Classes
from protocol.core._options import Options
from protocol.sealing import Folder, digest
from protocol.search import examined
from protocol.study.record._verify import verify

X, Y = make_classification(160, 5, weights=[0.7], flip_y=0.15, random_state=0)
QUICK = {"budget": 2, "seeds": 1, "permutations": 0, "folds": 2}
PRICES = {"miss": 20}


def cost(truth, said):
    return np.mean(PRICES["miss"] * (truth > said) + (truth < said))


def squared(truth, given):
    return np.mean((truth - given) ** 2)


COST = sk.make_scorer(cost, greater_is_better=False)
SQUARED = sk.make_scorer(squared, greater_is_better=False, response_method="predict_proba")


def predictions(n=150, labels=(0, 1)):
    rng = np.random.default_rng(0)
    y, names, tables = rng.random(n) < 0.3, np.array(labels), []
    for model, lead in (("a", 2.0), ("b", 1.0)):
        p = 1 / (1 + np.exp(1.5 - lead * y - rng.normal(size=n)))
        columns = {"y_true": names[y * 1], "y_pred": names[(p > 0.5) * 1], f"proba_{labels[1]}": p}
        tables.append(pd.DataFrame({"model": model, "row": range(n), **columns}))
    return pd.concat(tables)


def study(path, **settings):
    made = protocol.Study(path, [protocol.Dataset(X, Y)], **QUICK | settings)
    made.add("logistic", LogisticRegression(), {"C": [0.01, 1]}, preprocess=False)
    made.add("bayes", GaussianNB())
    return made


@pytest.mark.parametrize(
    ("name", "scorer"),
    [
        ("recall", sk.make_scorer(sk.recall_score)),
        ("f1", lambda model, X, y: sk.f1_score(y, model.predict(X))),
        ("brier", SQUARED),
        ("roc_auc", sk.get_scorer("roc_auc")),
    ],
)
def test_a_scorer_gets_what_the_built_in_metric_gets(name, scorer):
    table = predictions(60)
    own, built_in = (protocol.compare(table, metric=each) for each in ({"own": scorer}, name))
    columns = ["estimate", "low", "high"]
    np.testing.assert_allclose(own.scores[columns], built_in.scores[columns], atol=0.004)
    assert own.comparisons.p[0] == pytest.approx(built_in.comparisons.p[0], rel=0.05)
    np.testing.assert_allclose(own.randomization.chance, built_in.randomization.chance, atol=0.003)


@pytest.mark.parametrize("n", [1500, 60_000], ids=["sets left out", "sets scored alone"])
@pytest.mark.parametrize("total", [False, True])
def test_many_rows_get_the_standard_error_of_their_mean(n, total):
    table, scale = predictions(n), n if total else 1
    scorer = sk.make_scorer(
        lambda y, p: squared(y, p) * (len(y) if total else 1),
        greater_is_better=False,
        response_method="predict_proba",
    )
    results = protocol.compare(table[table.model == "a"], metric={"loss": scorer})
    losses, score = scale * (table.y_true - table.proba_1)[:n] ** 2, results.scores.iloc[0]
    assert score.estimate == pytest.approx(losses.mean())
    assert score.high - score.low == pytest.approx(2 * 1.96 * losses.sem(), rel=0.25)
    assert ("total-metric" in set(results.notes.code)) == total


def test_a_total_counts_each_row_once_however_often_it_is_tested():
    table, errors = (
        predictions(40),
        sk.make_scorer(sk.zero_one_loss, normalize=False, greater_is_better=False),
    )
    twice = pd.concat([table.assign(fold=table.row % 2), table.assign(fold=2 + table.row // 20)])
    scores = protocol.compare(twice, metric=errors).scores
    assert scores.estimate[0] == (table.y_true != table.y_pred)[:40].sum()


def test_a_scorers_log_loss_is_doubted_on_sure_answers_too():
    table = predictions(30).assign(proba_1=lambda it: it.proba_1.round())
    for metric, doubted in (("neg_log_loss", True), (SQUARED, False)):
        codes = protocol.compare(table, metric=metric).notes.code
        assert ("extreme-probabilities" in set(codes)) == doubted


def test_scikit_learns_names_give_its_values_for_the_positive_class():
    table = predictions(40, labels=("ill", "well"))
    names = ["jaccard", "neg_log_loss", "matthews_corrcoef", "precision_macro"]
    scores = protocol.compare(table, metric=names, positive="ill").scores
    y, said, p = table.y_true[:40], table.y_pred[:40], table.proba_well[:40]
    expected = [
        sk.jaccard_score(y, said, pos_label="ill"),
        -sk.log_loss(y, p),
        sk.matthews_corrcoef(y, said),
        sk.precision_score(y, said, average="macro"),
    ]
    assert list(scores.metric[:4]) == names
    assert "positive-assumed" in set(protocol.compare(table[:40], metric="jaccard").notes.code)
    assert list(scores.estimate[:4]) == pytest.approx(expected)


def test_the_error_rate_mirrors_accuracy():
    right, wrong = (protocol.compare(predictions(), metric=it) for it in ("accuracy", "error_rate"))
    np.testing.assert_allclose(wrong.scores[["low", "high"]], 1 - right.scores[["high", "low"]])
    ours, theirs = wrong.comparisons.iloc[0], right.comparisons.iloc[0]
    assert (ours.p, ours.test, ours.verdict) == (theirs.p, "exact McNemar", theirs.verdict)
    assert (ours.low, ours.high) == pytest.approx((-theirs.high, -theirs.low))


def test_a_cost_is_better_when_lower_and_is_no_percentage():
    results = protocol.compare(predictions(600), metric={"precision": COST, "Hits": "accuracy"})
    pair = results.comparisons.iloc[0]
    assert pair.difference < 0 and pair.verdict == "better"
    text = " ".join(repr(results).split())
    assert "Lower is better" in text and "Hits (%)" in text and "precision (%)" not in text


@pytest.mark.parametrize(
    ("scorer", "words"),
    [
        (cost, "a scorer takes"),
        (lambda t, said, sample_weight=None: 0, "a scorer takes"),
        (sk.make_scorer(cost), "greater_is_better=False"),
        (lambda model, X, y: np.mean((model.predict(X) == y)[X[:, 0] > 0]), "reads the features"),
        (lambda model, X, y: -abs(model.coef_).sum(), "stored predictions"),
        (lambda model, X, y: np.mean((model.predict(X) == y)[:50]), "order of the rows"),
        (sk.make_scorer(sk.hinge_loss, response_method="decision_function"), "predict_proba"),
        (sk.make_scorer(sk.f1_score, pos_label="ill"), "pos_label"),
        ("f1_macor", 'mean "f1_macro"'),
        ("nowhere.py:cost", "no file"),
    ],
)
def test_what_stored_predictions_cannot_serve_is_refused_before_sealing(tmp_path, scorer, words):
    with pytest.raises(InputError, match=words):
        study(tmp_path / "s", metric={"mine": scorer})
    assert not Folder(tmp_path / "s").ledger.entries


def test_a_scorer_tunes_as_in_a_grid_search():
    split = protocol.seal(X, Y, folds=2)
    grid = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring=COST, cv=split.cv)
    grid.fit(split.X_dev, split.y_dev)
    tuned = study(split._path.with_name(f"{split._path.name}-study"), metric=COST).tune()
    assert tuned.estimate[0] == pytest.approx(-grid.best_score_)
    results = split.unseal({"grid": grid}, metric={"cost": COST})
    assert results.scores.estimate[0] == pytest.approx(
        cost(split.y_test, grid.predict(split.X_test))
    )
    assert "tuned-for-other-metric" not in set(results.notes.code)


@pytest.mark.parametrize("design", ["nested-cv", "progressive", "repeated-cv"])
def test_every_design_takes_scorers_and_shuffles_labels_for_them(tmp_path, design):
    metric = {"squared": SQUARED, "brier": "brier", "cost": COST}
    keys = {"design": design, "outer_folds": 2, "repeats": 2, "permutations": 2, "budget": 1}
    results = study(tmp_path, metric=metric, **keys).run()
    scores = results.scores.set_index(["metric", "model"])[["estimate", "low", "high"]]
    np.testing.assert_allclose(scores.loc["squared"], scores.loc["brier"], atol=0.01)
    assert results.randomization.null_mean[0] > 0.15
    assert not verify(Folder(tmp_path)).problems


def test_an_edited_value_is_a_change_of_plan_and_both_rounds_stay_in_the_family(
    tmp_path, monkeypatch
):
    frozen = study(tmp_path, metric=COST)
    first = frozen.run().comparisons.iloc[0]
    monkeypatch.setitem(PRICES, "miss", 5)
    with pytest.raises(SealedError, match='metric "cost" has changed'):
        frozen.run()
    frozen.reopen("another price")
    both = frozen.run().comparisons
    assert list(both.current) == [False, True]
    assert both.p[0] == first.p and both.difference[1] != first.difference
    assert not verify(Folder(tmp_path)).problems


class Counting:
    calls = 0

    def __call__(self, model, X, y):
        self.calls += 1
        return np.mean(model.predict(X) == y)


def test_a_scorer_that_counts_its_calls_stays_the_frozen_one(tmp_path):
    frozen = study(tmp_path, metric=Counting(), budget=1)
    assert frozen.freeze() == frozen.freeze()


@pytest.mark.parametrize(("scorer", "pinned"), [(COST, "b681f0f1f703"), (SQUARED, "71d6edb2e0ce")])
def test_a_scorer_is_asked_for_the_values_that_stored_studies_hold(scorer, pinned):
    """`verify` looks them up, so another way of asking is a correction of the methods."""
    rows = np.arange(450)
    p = (rows * 37 % 101 + 1) / 128
    table = {"seed": 0, "row": rows, "y_true": rows % 3 // 2, "y_pred": (p > 0.5) * 1}
    table |= {"proba_0": 1 - p, "proba_1": p, "sample_weight": rows % 4 + 1.0}
    metric = replace(examined("own", scorer, Classes([0, 1]))[0], values={})
    analyse([Cell("d", "m", pd.DataFrame(table))], [], Options.read({"metric": [metric]})[0])
    assert digest(sorted(metric.values))[:12] == pinned


def test_a_scorer_can_be_added_after_the_opening(tmp_path):
    rows = study(tmp_path).run().predictions.query("model == 'logistic'")
    scores = study(tmp_path, metric=["accuracy", COST]).run().scores
    assert scores.estimate[1] == pytest.approx(cost(rows.y_true, rows.y_pred))
    assert not verify(Folder(tmp_path)).problems


def test_a_scorer_that_fails_on_the_test_rows_loses_nothing_else():
    def fragile(truth, said):
        return 1 / float(np.ptp(said)) * np.mean(truth == said)

    split = protocol.seal(X, Y)
    models = {"bayes": GaussianNB(), "same": DummyClassifier()}
    fitted = {name: each.fit(split.X_dev, split.y_dev) for name, each in models.items()}
    results = split.unseal(fitted, metric=sk.make_scorer(fragile))
    assert list(results.scores.status) == ["ok", "failed"]
    assert results.notes.message.str.contains("scorer raised ZeroDivisionError").any()
