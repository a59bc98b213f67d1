import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import scale

import protocol
from protocol.sealing import LabelledRows, record_opening, record_predictions, separate_history
from protocol.sealing._fingerprint import column_sums

X, y = load_breast_cancer(return_X_y=True)


def record(receipt, own=(), X=X[:, :3], y=y):
    looks = record_opening({"data": lambda: LabelledRows([(X, y)])}, ["data"], receipt, own)
    assert looks.problem is None
    return looks.receipts["data"]


def look(X, y, **options):
    split = protocol.seal(X, y, **options)
    return split, split.unseal({"m": DummyClassifier().fit(split.X_dev, split.y_dev)})


def database(home):
    return closing(sqlite3.connect(home / "history.sqlite", isolation_level=None))


def as_the_first_release(home, X, y, predicted=""):
    """Add a row to the one table that the first release has."""
    sums = np.sort(column_sums(X))
    counts = json.dumps(sorted(np.bincount(y).tolist()))
    with database(home) as history:
        history.execute(
            "CREATE TABLE IF NOT EXISTS openings (label_counts, receipt, predicted, columns, time)"
        )
        history.execute("PRAGMA user_version = 1")
        row = counts, "old", predicted, sums[sums != 0].tobytes(), "2026-01-01"
        history.execute("INSERT INTO openings VALUES (?, ?, ?, ?, ?)", row)


def test_only_other_receipts_on_the_same_rows_count():
    record("first")
    record("unrelated", X=X[:, :3], y=np.random.default_rng(0).permutation(y))
    assert record("first") == set()
    assert record("second", ["first"]) == set()
    assert record("third") == {"first", "second"}


def test_openings_at_the_same_time_all_see_each_other_in_some_order():
    with ThreadPoolExecutor(6) as pool:
        assert sorted(map(len, pool.map(record, "abcdef"))) == list(range(6))


def test_other_predictions_under_one_receipt_are_told(home):
    as_the_first_release(home, X, y, "before")
    assert record_predictions("old", "a") == {"before"}
    assert record_predictions("old", "b") == {"before", "a"}
    assert record_predictions("old", "a") == {"before", "b"}
    assert record_predictions("new", "c") == set()


def test_a_second_look_is_known_after_edits_and_the_development_rows_alone_are_none():
    split, first = look(X, y)
    assert (first.status, first.earlier_openings) == ("confirmatory", 0)
    assert look(split.X_dev, split.y_dev)[1].status == "confirmatory"
    projected = look(scale(X[7:]) @ np.ones((30, 2)), 1 - y[7:])[1]
    assert (projected.status, "earlier-openings" in set(projected.notes.code)) == (
        "exploratory",
        True,
    )


def test_a_given_test_set_is_spent_whatever_trained_the_models():
    look(X[:100], y[:100], test=(X[400:], y[400:]))
    assert look(X[:100], y[:100], test=(X[200:400], y[200:400]))[1].status == "confirmatory"
    assert look(X[100:200], y[100:200], test=(scale(X[400:]), y[400:]))[1].earlier_openings == 1


def test_the_history_holds_no_value_name_or_label(home):
    frame = pd.DataFrame({"weight": X[:, 3] + 0.123, "town": [f"Town {n}" for n in range(len(y))]})
    look(frame, np.array(["benign", "malignant"])[y])
    stored = b"".join(path.read_bytes() for path in home.iterdir())
    assert not any(text in stored for text in (b"weight", b"Town", b"benign"))
    assert not any(value.tobytes() in stored for value in frame.weight.to_numpy())
    assert sum(value.tobytes() in stored for value in frame.weight.to_numpy("f4")) <= 1


@pytest.mark.parametrize("kind", ["measured", "binary", "counts"])
def test_the_first_releases_openings_count_for_their_own_data_only(kind, home):
    draw, labels = np.random.default_rng(0), np.arange(200) % 2
    seen, fresh = (
        {
            "measured": draw.normal(size=(200, 3)),
            "binary": draw.integers(2, size=(200, 100)),
            "counts": sparse.csr_matrix(draw.poisson(draw.exponential(0.05, 900), (200, 900))),
        }[kind]
        for _ in range(2)
    )
    as_the_first_release(home, seen, labels)
    assert record("fresh", X=fresh, y=labels) == set()
    assert record("again", X=seen[::-1, 1:], y=labels) == {"old"}
    with database(home) as history:  # which that release can go on using
        assert history.execute("PRAGMA user_version").fetchall() == [(1,)]
        assert history.execute("SELECT receipt FROM openings").fetchall() == [("old",)]


def test_a_history_that_cannot_be_written_still_tells_its_past(home):
    record("first")
    with database(home) as history:
        history.execute(
            "CREATE TRIGGER full BEFORE INSERT ON looks BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
    looks = record_opening({"data": lambda: LabelledRows([(X, y)])}, ["data"], "second", ())
    assert (looks.receipts, looks.problem) == ({"data": {"first"}}, "disk full")


def test_a_separate_history_leaves_the_users_alone(tmp_path, home):
    with separate_history(tmp_path):
        record("demo")
    assert list(home.iterdir()) == []


def test_a_newer_history_is_refused(home):
    with database(home) as history:
        history.execute("PRAGMA user_version = 2")
    with pytest.raises(protocol.InputError, match="format_version 2"):
        record("first")
