"""Rows as the first release stored them. `test_exact_rows.py` covers what is stored today."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from protocol.sealing._codec import decode


def stored(name):
    return decode(Path(__file__).parents[1] / "fixtures" / "first-release-rows" / f"{name}.parquet")


def test_a_frame_of_the_first_release_has_its_index_names_and_types():
    columns = {
        "n": pd.array([1, None], "Int64"),
        "c": pd.Categorical([3, None], [5, 3], ordered=True),
        "t": pd.Series(["t", np.nan], dtype=object),
        "m": pd.Series([1, "one"], dtype=object),
        "d": [datetime.date(2020, 1, 1), None],
    }
    pd.testing.assert_frame_equal(stored("frame"), pd.DataFrame(columns).set_axis([17, 4]))


def test_the_other_containers_of_the_first_release_keep_their_kind():
    pd.testing.assert_series_equal(stored("series"), pd.Series([1.5, 2.5], [3, 9], name="label"))
    np.testing.assert_array_equal(stored("cells"), np.array([["a", "bé"]]), strict=True)
    assert stored("list") == [{"a": 1}, [1, 2.5], "text"]
    assert type(stored("sparse")) is sparse.csc_array
    assert stored("sparse").toarray().tolist() == [[0, 2], [0, 0]]
