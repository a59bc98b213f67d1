"""`Study`, `unseal` and `compare` keep one rule each for options, labels, scores and notes."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from protocol import Dataset, InputError, Results, SealedError, compare, seal
from tests.study.toys import assert_same_results, codes, rows, study_of

X, y = rows()
X = X[:, 1:]


class SaysText(GaussianNB):
    def predict(self, X):
        return super().predict(X).astype(str)


class SaysProbabilities(GaussianNB):
    def predict(self, X):
        return self.predict_proba(X)[:, 1]


class Logits(GaussianNB):
    def predict_proba(self, X):
        return self.predict_joint_log_proba(X)


def in_study(folder, model, labels=y, positive=None, **options):
    data = [Dataset(X, labels, positive=positive)]
    return study_of(folder / "study", {"m": model}, data, **options).run()


def in_split(folder, model, labels=y, **options):
    split = seal(X, labels)
    return split.unseal({"m": model.fit(split.X_dev, split.y_dev)}, **options)


def in_compare(folder, model, labels=y, **options):
    split = seal(X, labels)
    tested = sorted(set(range(120)) - {X.tolist().index(row) for row in split.X_dev.tolist()})
    said = model.fit(split.X_dev, split.y_dev).predict(X[tested])
    return compare({"y_true": labels[tested], "m": said}, **options)


def by_hand(labels=y):
    split = seal(X, labels)
    model = GaussianNB().fit(split.X_dev, split.y_dev)
    split.unseal({"m": model})
    return model.predict(split.X_test), split.y_test


ENTRIES = pytest.mark.parametrize("entry", [in_study, in_split, in_compare])


@ENTRIES
@pytest.mark.parametrize("options", [{"margin": 2}, {"alpha": 0}, {"correction": "none"}])
def test_a_bad_option_is_refused_everywhere(tmp_path, entry, options):
    with pytest.raises(InputError, match=next(iter(options))):
        entry(tmp_path, GaussianNB(), **options)


def test_a_margin_is_in_points_where_the_scores_are():
    scores = {"fold": range(5), "a": [80, 81, 82, 81, 80.5], "b": [80.1, 81, 81.9, 81, 80.4]}
    assert compare(scores, margin=2).comparisons.verdict[0] == "equivalent"
    with pytest.raises(InputError, match="margin"):
        compare(pd.DataFrame(scores).set_index("fold").div(100).reset_index(), margin=2)


@ENTRIES
@pytest.mark.parametrize("model", [SaysText, SaysProbabilities])
def test_an_answer_is_read_alike_everywhere(tmp_path, entry, model):
    said, truth = by_hand()
    options = {"metric": ("accuracy", "accuracy"), "alpha": np.float32(0.25)}
    assert entry(tmp_path, model(), **options).scores.estimate.tolist() == [np.mean(said == truth)]


@ENTRIES
def test_the_positive_class_may_be_typed_loosely_everywhere(tmp_path, entry):
    labels = np.array(["no", "yes"])[y]
    said, truth = by_hand(labels)
    results = entry(tmp_path, GaussianNB(), labels, positive=" No", metric="sensitivity")
    assert results.scores.estimate[0] == np.mean(said[truth == "no"] == "no")


def test_probabilities_outside_0_and_1_only_rank(tmp_path):
    with pytest.raises(InputError, match="outside 0 to 1"):
        in_split(tmp_path, Logits(), metric="brier")
    failed = in_study(tmp_path, Logits(), metric="log_loss")
    assert failed.notes.message.str.contains("outside 0 to 1").any()
    assert "score_1" in in_split(tmp_path, Logits(), metric="roc_auc").predictions


def test_a_split_gets_the_notes_of_a_dataset():
    frame = pd.DataFrame(X).assign(copy=y, patient_id=np.arange(120) // 2)
    labels = pd.Series(y, dtype=float).mask(np.arange(120) < 4)
    split = seal(frame, labels)
    assert split.X_dev.index.equals(split.y_dev.index) and split.y_dev.notna().all()
    results = split.unseal({"m": lambda some: some["copy"]})
    expected = {note.code for note in Dataset(frame, labels).notes}
    assert codes(results) >= expected == {"target-copy", "possible-groups", "missing-labels"}
    assert results.predictions.y_true.tolist() == y[results.predictions.row].tolist()
    assert split.y_test.tolist() == split.X_test["copy"].tolist()


def test_a_split_keeps_labels_that_a_file_would_read_as_missing():
    labels = np.array(["?", ""])[y]
    assert in_split(None, GaussianNB(), labels).scores.n[0] == 30


def rewrite(folder, change):
    """Make the ledger one that a release without some fields could have written."""
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as database, database:
        previous = ""
        for position, body in database.execute("SELECT position, body FROM entries").fetchall():
            change(entry := json.loads(body) | {"previous": previous})
            previous = sha256((body := json.dumps(entry)).encode()).hexdigest()
            database.execute("REPLACE INTO entries VALUES (?, ?, ?)", (position, body, previous))
    head = {"format_version": 1, "length": position, "digest": previous}
    (folder / "ledger-head.json").write_text(json.dumps(head))


def test_what_an_old_study_lacks_takes_its_default(tmp_path):
    def forget(entry):
        for key in ("notes", "ordered", "citation", "reruns", "group_names", "earlier_openings"):
            entry.pop(key, None)
        if entry["event"] == "freeze":
            del entry["frozen"]["plan"]["settings"]["margin"]

    models = {"a": GaussianNB(), "b": SaysText()}
    expected = study_of(tmp_path, models).run()
    expected.predictions  # noqa: B018
    rewrite(tmp_path, forget)
    assert_same_results(Results.load(tmp_path), expected)
    assert_same_results(study_of(tmp_path, models).run(), expected)
    with pytest.raises(SealedError, match="margin was None and is now 0.1"):
        study_of(tmp_path, models, margin=0.1).run()
