"""Data that is handed over in Python."""

import datetime
import json
import re
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from protocol import Dataset, InputError
from protocol.data import describe
from tests.data.helpers import cells, notes

Y = ["a", "b", "b", "a"]
COLUMNS = {
    "count": [1, None, 3, 4],
    "size": [0.5, 1.5, None, 2.5],
    "flag": [True, False, True, None],
    "colour": ["red", None, "red", "blue"],
}
FRAME = pd.DataFrame(COLUMNS, index=[9, 7, 5, 3])


@pytest.mark.parametrize(
    "X",
    [
        FRAME,
        FRAME.astype(object),
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype({"colour": "category"}),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"colour": pl.Categorical}).lazy(),
        pa.table(COLUMNS),
        COLUMNS,
    ],
)
def test_every_kind_of_frame_gives_the_same_plain_one(X):
    dataset = Dataset(X, pl.Series(Y))
    assert {name: cells(column) for name, column in dataset.X.items()} == COLUMNS
    assert [dtype.kind for dtype in dataset.X.dtypes] == ["f", "f", "f", "O"]
    assert dataset.X["colour"].dtype == object
    assert dataset.X.index.equals(pd.RangeIndex(4))
    assert dataset._kinds == ("numeric", "numeric", "numeric", "categorical")


def test_dates_durations_and_decimals_are_numbers():
    days = pd.to_datetime(["1970-01-02", None, "1970-01-03", "1970-01-01"])
    X = pd.DataFrame(
        {
            "naive": days,
            "zoned": days.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "date": [None if pd.isna(each) else each.date() for each in days],
            "wait": [None if n is None else datetime.timedelta(seconds=n) for n in (1, None, 2, 0)],
            "price": [Decimal(1), None, Decimal(2), Decimal(0)],
        }
    )
    assert [cells(column) for _, column in Dataset(X, Y).X.items()] == [[1, None, 2, 0]] * 5


def test_a_categorical_type_of_numbers_gives_categories_without_unused_levels():
    X = pd.DataFrame({"zip": pd.Categorical([1, 2, None, 1], categories=[1, 2, 3])})
    assert cells(Dataset(X, Y).X["zip"]) == ["1", "2", None, "1"]


def test_numbers_that_pandas_left_as_text_are_numbers_but_codes_are_not():
    X = pd.DataFrame({"size": ["1.5", "?", "2", "3"], "code": ["1", "2", "3", "1"]})
    dataset = Dataset(X, Y)
    assert (cells(dataset.X["size"]), dataset._kinds[1]) == ([1.5, None, 2, 3], "categorical")
    assert '"size"' in notes(dataset)["numbers-as-text"]


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series])
def test_a_list_of_texts_is_one_text_column(kind):
    texts = ["good", " bad ", "NA", "12"]
    dataset = Dataset(kind(texts), Y)
    assert (dataset._kinds, dataset.X.iloc[:, 0].tolist()) == (("text",), texts)


@pytest.mark.parametrize("kind", [np.array, sparse.csc_array, pd.DataFrame])
def test_the_callers_data_is_not_changed(kind):
    values = [[1.0, np.inf], [2.0, 0.0], [3.0, 1.0], [4.0, 5.0]]
    X = kind(values)
    dataset = Dataset(X, ["a", "b", None, "a"], groups=[1, 2, None, 4])

    def dense(matrix):
        return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)

    np.testing.assert_array_equal(dense(X), values)
    np.testing.assert_array_equal(dense(dataset.X), [[1, np.nan], [2, 0], [4, 5]])
    assert dataset.groups.tolist() == [1, 2, 4]
    assert {"infinite-values", "missing-labels"} <= set(notes(dataset))
    assert [each["missing"] for each in json.loads(json.dumps(describe(dataset)))["columns"]] == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    "kind", [np.asarray, pd.DataFrame, lambda X: pd.DataFrame(X).assign(colour="red")]
)
def test_numbers_are_not_copied(kind):
    X, y = kind(np.random.default_rng(0).normal(size=(50_000, 50))), np.arange(50_000) % 2
    tracemalloc.start()
    Dataset(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 50 * 8 / 4


def test_a_test_frame_is_matched_by_name():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [5, 6, 7, 8]})
    test_X, test_y = Dataset(X, [0, 1, 1, 0], test=(X[["b", "a"]], [1.0, 0.0, 0.0, 1.0])).test
    pd.testing.assert_frame_equal(test_X, X)
    assert test_y.dtype.kind == "i"


def test_labels_in_another_order_than_the_rows_get_a_note():
    y = pd.Series(Y, index=sorted(FRAME.index))
    assert "y.loc[X.index]" in notes(Dataset(FRAME, y))["index-order"]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.zeros((3, 2)), {}, "3 rows, but y has 4 labels"),
        (np.zeros(4), {}, "reshape"),
        (np.zeros((4, 2, 2)), {}, "reshape"),
        (np.zeros((4, 0)), {}, "empty"),
        (np.zeros((4, 2), complex), {}, "real numbers"),
        ([[1], [1, 2], [3], [4]], {}, "equal length"),
        ("data.csv", {}, "read_dataset"),
        (pd.DataFrame({"tags": [[1], [2], [], []]}), {}, "nested"),
        (FRAME, {"groups": [1, 2]}, "2 values for 4 rows"),
        (FRAME, {"groups": "color"}, 'Did you mean "colour"'),
        (FRAME, {"name": ""}, "`name`"),
        (FRAME, {"test": FRAME}, "a pair"),
        (np.zeros((4, 2)), {"test": (np.zeros((4, 3)), Y)}, "same columns"),
    ],
)
def test_unusable_data_is_refused(X, options, message):
    with pytest.raises(InputError, match=message):
        Dataset(X, Y, **options)


def test_a_wide_frame_is_read_as_a_narrow_one():
    draw, y = np.random.default_rng(0), np.arange(100) % 2
    columns = {f"gene {at}": draw.integers(3, size=100) for at in range(300)}
    columns |= {"leak": y * 5, "patient_id": np.arange(100) // 4, "row": draw.permutation(100)}
    columns |= {f"level {at}": draw.normal(size=100) for at in range(300)}
    columns |= {"nearly": np.where(y, np.nan, np.r_[np.nan, np.ones(99)]), "town": ["a", "b"] * 50}
    frame = pd.concat({name: pd.Series(values) for name, values in columns.items()}, axis=1)
    data = Dataset(frame, y)
    pd.testing.assert_frame_equal(data.X.iloc[:, :-1], frame.iloc[:, :-1])
    named = {note.code: re.findall(r'"(.+?)"', note.message) for note in data.notes}
    assert named == {
        "target-copy": ["leak", "nearly", "town"],
        "possible-groups": ["patient_id"],
        "id-column": ["row"],
    }
