"""Test rows come back as they went in, or `seal` refuses them before anything is written."""

import datetime as dt
from collections import Counter, OrderedDict, defaultdict, namedtuple
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

import protocol

ROWS = 16
LABELS = np.arange(ROWS) % 2
COUNT = np.arange(ROWS)
DAYS = pd.date_range("2021-10-25", periods=ROWS, freq="D")


def cycled(*cells):
    return [cells[row % len(cells)] for row in range(ROWS)]


def objects(*cells):
    return pd.Series(np.fromiter(cycled(*cells), object, ROWS), dtype=object)


def arrow(kind, *cells):
    return pd.array(pa.array(cycled(*cells), kind), pd.ArrowDtype(kind))


CELLS = [
    *(None, True, 2**70, -0.0, np.nan, np.inf, "é", "\udc80", b"\x00\xff", 1j, pd.NA, pd.NaT),
    *((1, (2,)), [1, [2.0]], {1: 1, "1": 2, (1,): 3}, {"tuple": [1]}, {1}, frozenset("a")),
    *(Counter("aab"), OrderedDict(b=1), defaultdict(int, a=1), range(3), Path("a/b.png")),
    *(Decimal("1.10"), Fraction(1, 3), UUID(int=5), dt.date(1, 1, 1), dt.time(1, 2, 3, 4)),
    *(dt.datetime(2021, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")), dt.timedelta(-1)),
    *(pd.Timestamp("2020-01-01 00:00:00.000000001", tz="UTC"), pd.Timedelta(1), pd.Interval(0, 1)),
    *(pd.Period("2020Q1"), np.float32(0.1), np.int8(1), np.str_(""), np.datetime64("2020", "Y")),
    *(np.arange(4, dtype="f2").reshape(2, 2), np.array(["a", None])),
]
ZONES = [
    *("UTC", "Europe/Paris", "+05:30", dt.timezone(dt.timedelta(hours=1), "CET")),
    *("dateutil/Asia/Tokyo", tz.tzutc(), tz.tzlocal(), tz.tzoffset(None, 7200)),
]
COLUMNS = {
    **{name: COUNT.astype(name) for name in ("?", "i1", "u8", "f2", "f4", "c16", "m8[ms]")},
    "huge": COUNT + 2**62,
    "gaps": cycled(1.5, np.nan, -np.inf),
    "dates": DAYS.as_unit("s").where(COUNT > 2),
    **{f"zone {zone}": DAYS.tz_localize(zone) for zone in ZONES},
    "period": DAYS.to_period("W").where(COUNT > 2),
    "interval": pd.interval_range(0, ROWS, closed="left"),
    "interval of dates": pd.IntervalIndex.from_arrays(DAYS, DAYS + pd.Timedelta("1h")),
    "cut": pd.cut(COUNT, 3),
    "cut dates": pd.cut(DAYS, 3),
    "categories": pd.Categorical(cycled("b", None, "a"), ["c", "b", "a"]),
    "ordered": pd.Categorical(cycled(3, 5), [5, 3], ordered=True),
    "mixed categories": pd.Categorical(objects(1, "1", (1, 2))),
    **{
        name: pd.array(cycled(1, None, 0), name)
        for name in ("Int8", "UInt64", "Float32", "boolean")
    },
    **{name: pd.array(cycled("a", None), name) for name in ("string[python]", "string[pyarrow]")},
    "default text": cycled("a", None, ""),
    "sparse": pd.arrays.SparseArray(cycled(0, 0, 2)),
    "sparse gaps": pd.arrays.SparseArray(cycled(np.nan, 1.5)),
    "sparse flags": pd.arrays.SparseArray(cycled(True, False), fill_value=True),
    "texts and NaN": objects("a", np.nan),
    "texts and None": objects("a", None),
    "texts, None and NaN": objects("a", None, np.nan),
    "numbers as objects": objects(1, 1.0, True),
    "dates as objects": objects(dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 2)),
    **{f"cells from {at}": objects(*CELLS[at : at + 3]) for at in range(0, len(CELLS), 3)},
    "arrow numbers": arrow(pa.float32(), 1.5, None, np.nan),
    "arrow text": arrow(pa.string(), "a", None),
    "arrow seconds": arrow(pa.timestamp("s", "UTC"), 1, None),
    "arrow dates": arrow(pa.date64(), dt.date(2020, 1, 1), None),
    "arrow decimals": arrow(pa.decimal128(5, 2), Decimal("1.10"), None),
    "arrow lists": arrow(pa.list_(pa.int8()), [1], [], None),
    "arrow structs": arrow(pa.struct([("a", pa.int8())]), {"a": 1}, None),
    "arrow categories": arrow(pa.dictionary(pa.int8(), pa.string()), "v", None, "u"),
    "arrow nothing": arrow(pa.null(), None),
}
INDEXES = {
    "range": pd.RangeIndex(5, 5 + 2 * ROWS, 2, name="row"),
    "repeats": pd.Index(cycled(3, 1), name=0),
    "mixed": pd.Index(objects(1, "a", None)),
    "tuples": pd.Index(objects((1, 2), (3,)), tupleize_cols=False),
    "two levels": pd.MultiIndex.from_arrays([COUNT // 3, cycled("a", "b")], names=["who", None]),
    "one level": pd.MultiIndex.from_arrays([COUNT]),
    "days": DAYS.tz_localize("Europe/Paris"),
    "periods": DAYS.to_period("D"),
    "bands": pd.CategoricalIndex(pd.cut(COUNT, 2), name=("a", 1)),
    "nullable": pd.Index(cycled(1, None), "Int64"),
}
NAMES = [
    lambda count: pd.RangeIndex(count, name="feature"),
    lambda count: pd.Index(["a"] * count, object),
    lambda count: pd.Index([1, "1", None, (1, 2), 0.5, "index 0"][:count], object),
    lambda count: pd.MultiIndex.from_product([["x"], range(count)], names=["kind", "number"]),
    lambda count: DAYS[:count],
]
POLARS = pl.DataFrame(
    [
        pl.Series("int", cycled(1, None), pl.Int8),
        pl.Series("float", cycled(1.5, None, np.nan), pl.Float32),
        pl.Series("text", cycled("a", None)),
        pl.Series("category", cycled("b", "a"), pl.Categorical),
        pl.Series("enum", cycled("b", "a"), pl.Enum(["c", "b", "a"])),
        pl.Series("date", cycled(dt.date(2020, 1, 1), None)),
        pl.Series("time", cycled(dt.time(1), None)),
        pl.Series("zoned", cycled(1, 2), pl.Datetime("ms", "Europe/Paris")),
        pl.Series("span", cycled(1, 2), pl.Duration("ns")),
        pl.Series("decimal", cycled(Decimal("1.10"), None)),
        pl.Series("bytes", cycled(b"a", None)),
        pl.Series("list", cycled([1], [], None)),
        pl.Series("array", cycled([1, 2]), pl.Array(pl.Int8, 2)),
        pl.Series("struct", cycled({"a": 1}, {"a": 2})),
        pl.Series("nothing", cycled(None)),
    ]
)


def opened(X, y=LABELS, **options):
    """Return the split, the rows that the model was given, and their positions."""
    split, seen = protocol.seal(X, y, folds=2, **options), []

    def model(rows):
        seen.append(rows)
        return np.zeros(rows.shape[0] if hasattr(rows, "shape") else len(rows), int)

    results = split.unseal({"m": model})
    assert results.scores.status[0] == "ok"
    return split, seen[-1], np.sort(results.predictions.row)


def spelled(cells):
    """Unlike equality, this tells 1 from 1.0, None from NaN, and a tuple from a list."""
    return [(type(cell), repr(cell)) for cell in cells]


def assert_same(back, rows):
    assert type(back) is type(rows)
    if isinstance(rows, list):
        assert spelled(back) == spelled(rows)
    elif isinstance(rows, np.ndarray):
        assert (back.dtype, back.shape) == (rows.dtype, rows.shape)
        assert spelled(back.ravel()) == spelled(rows.ravel())
    elif isinstance(rows, pd.DataFrame):
        assert back.shape == rows.shape
        assert_same(back.columns, rows.columns)
        for position in range(rows.shape[1]):
            assert_same(back.iloc[:, position], rows.iloc[:, position])
    elif isinstance(rows, pd.Series):
        assert (back.dtype, repr(back.name)) == (rows.dtype, repr(rows.name))
        assert repr(back.dtype) == repr(rows.dtype)
        assert spelled(back) == spelled(rows)
        assert_same(back.index, rows.index)
    elif isinstance(rows, pd.Index):
        assert (back.dtype, back.names) == (rows.dtype, rows.names)
        assert spelled(back) == spelled(rows)
    elif isinstance(rows, pl.DataFrame):
        pl.testing.assert_frame_equal(back, rows, check_exact=True)
    else:
        assert_same(back.toarray(), rows.toarray())


def assert_comes_back(X, pick, **options):
    split, given_to_model, positions = opened(X, **options)
    assert_same(given_to_model, pick(positions))
    assert_same(split.X_test, pick(positions))


def test_a_frame_of_every_type_comes_back():
    frame = pd.DataFrame(COLUMNS)
    split, _, _ = opened(frame, test=(frame[::-1], LABELS))
    assert_same(split.X_test, frame[::-1])


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6, unique=True),
    st.sampled_from(list(INDEXES)),
    st.sampled_from(NAMES),
    st.booleans(),
    st.integers(0, 9),
)
def test_frames_and_series_come_back(columns, index, names, one, seed):
    X = pd.DataFrame({name: COLUMNS[name] for name in columns})
    X = X.set_axis(INDEXES[index]).set_axis(names(len(columns)), axis=1)
    X = X.iloc[:, 0] if one else X
    assert_comes_back(X, X.take, seed=seed)


def test_a_wide_frame_of_several_types_keeps_its_order():
    kinds = np.resize(["f4", "i8", "?"], 900)
    X = pd.DataFrame({f"c{at}": (COUNT * at).astype(kind) for at, kind in enumerate(kinds)})
    X.insert(450, "text", cycled("a", "b"))
    split, _, positions = opened(X)
    pd.testing.assert_frame_equal(split.X_test, X.take(positions))


@settings(max_examples=25)
@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.array_dtypes(max_size=2),
        st.lists(st.integers(1, 3), max_size=2).map(lambda shape: (ROWS, *shape)),
    )
)
def test_arrays_come_back(X):
    assert_comes_back(X, X.__getitem__)


@pytest.mark.parametrize(
    "X",
    [
        np.array(cycled([1, "a"], [2.5, None]), object),
        np.array(cycled("a", None), np.dtypes.StringDType(na_object=None)),
        np.array(cycled(1, 2), np.longdouble) / 3,
        np.array(cycled((1, "a")), [("number", "i1"), ("any", "O")]),
    ],
    ids=["objects", "strings", "long double", "records"],
)
def test_unusual_arrays_come_back(X):
    assert_comes_back(X, X.__getitem__)


KEYS = st.integers() | st.text(max_size=2) | st.tuples(st.integers())
NESTED = st.recursive(
    st.sampled_from(CELLS) | st.floats() | st.text(),
    lambda cell: (
        st.lists(cell, max_size=3) | st.tuples(cell, cell) | st.dictionaries(KEYS, cell, max_size=3)
    ),
    max_leaves=4,
)


@settings(max_examples=25)
@given(st.lists(NESTED, min_size=1, max_size=4))
def test_lists_come_back(cells):
    X = cycled(*cells)
    assert_comes_back(X, lambda positions: [X[row] for row in positions])


@pytest.mark.parametrize("form", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
def test_sparse_matrices_come_back(form):
    for family, dtype in (("matrix", "f4"), ("array", "?" if form < "d" else "c16")):
        dense, make = np.eye(ROWS, 4, dtype=dtype)[COUNT % 5], getattr(sparse, f"{form}_{family}")
        assert_comes_back(make(dense), lambda positions: make(dense[positions]))  # noqa: B023


def test_a_polars_frame_of_every_type_comes_back():
    assert_comes_back(POLARS, POLARS.__getitem__)


def test_labels_come_back_in_their_container():
    y = pd.Series(pd.Categorical(LABELS, [1, 0, 2]), INDEXES["two levels"], name=("a", 1))
    split, _, positions = opened(np.eye(ROWS), y)
    assert_same(split.y_test, y.take(positions))


class Tag(str):
    pass


@pytest.mark.parametrize(
    ("X", "named"),
    [
        (pd.DataFrame({"a": COUNT, "scan": objects(1, object())}), 'column "scan" of X'),
        (pd.DataFrame({"tag": objects(Tag("a"))}), 'column "tag" of X.*holds a Tag'),
        (pd.DataFrame({"a": pd.Categorical(objects(object()))}), 'column "a" of X'),
        (pd.DataFrame({"a": COUNT}, objects(object())), "index of X"),
        (pd.DataFrame({object(): COUNT}), "column name of X"),
        (pl.DataFrame([pl.Series("scan", cycled(object()), pl.Object)]), 'column "scan" of X'),
        (np.array(cycled([1, len]), object), "Column 1 of X"),
        (cycled({"a": [namedtuple("Point", "x")(1)]}), "holds a Point"),
        (np.ma.masked_less(np.eye(ROWS), 1), "masked values"),
    ],
)
def test_what_cannot_come_back_is_refused_before_anything_is_written(X, named, tmp_path):
    with pytest.raises(protocol.InputError, match=named):
        protocol.seal(X, LABELS, folds=2, path=tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_given_test_set_keeps_types_that_the_development_rows_lack():
    X = pd.DataFrame({"size": COUNT, "kind": pd.Categorical(cycled("a", "b"))})
    X_test = pd.DataFrame({"size": COUNT + 0.5, "kind": pd.Categorical(cycled("c", "a"))})
    split, given_to_model, _ = opened(X, test=(X_test, LABELS.tolist()))
    assert_same(given_to_model, X_test)
    assert_same(split.y_test, LABELS.tolist())


def test_a_given_polars_test_set_takes_the_order_of_the_columns():
    X = pl.DataFrame({"a": COUNT, "b": -COUNT})
    _, given_to_model, _ = opened(X.lazy(), test=(X.select("b", "a"), LABELS))
    assert_same(given_to_model, X)


VALUES = np.c_[COUNT, COUNT % 3]
FORMS = {
    "array": VALUES.astype(float),
    "list": VALUES.astype(float).tolist(),
    "sparse": sparse.csc_array(VALUES),
    "frame": pd.DataFrame({"a": COUNT, "b": pd.Categorical(COUNT % 3, [0, 1, 2])}),
    "other order": pd.DataFrame({"a": COUNT, "b": pd.Categorical(COUNT % 3, [2, 1, 0])}),
    "polars": pl.DataFrame(VALUES, {"x": pl.Int16, "y": pl.Float32}, orient="row"),
}


@pytest.mark.parametrize(("first", "then"), list(pairwise([*FORMS, "array"])))
def test_the_same_values_can_be_sealed_again_in_another_container(first, then, tmp_path):
    protocol.seal(FORMS[first], LABELS, folds=2, path=tmp_path)
    _, back, positions = opened(X := FORMS[then], path=tmp_path)
    if isinstance(X, pd.DataFrame):
        assert_same(back.set_axis(positions), X.set_axis(COUNT).take(positions))
    else:
        assert_same(back, [X[row] for row in positions] if then == "list" else X[positions])


def test_edits_of_the_development_rows_do_not_reach_the_test_rows():
    X, y = pd.DataFrame({"a": COUNT + 0.5, "b": COUNT}), pd.Series(LABELS, name="y")
    split = protocol.seal(X, y, folds=2)
    split.X_dev["a"], split.y_dev = split.X_dev.pop("a").astype(int), split.y_dev.to_numpy(bool)
    rows = np.sort(split.unseal({"m": lambda rows: np.zeros(len(rows), int)}).predictions.row)
    assert_same(split.X_test, X.take(rows))
    assert_same(split.y_test, y.take(rows))
