import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from protocol.sealing import row_hashes

VALUES = np.array([[1, 0, 3], [0, 0, 0], [3, 0, 1], [-1, 0, -3], [1, 3, 0]])


@pytest.mark.parametrize(
    "make",
    [
        lambda a: a.astype(float) * np.where(a == 0, -1, 1),
        lambda a: a.astype(np.float32),
        lambda a: a.astype(object),
        lambda a: a.tolist(),
        lambda a: list(a),
        lambda a: a.reshape(5, 1, 3),
        lambda a: pd.DataFrame(a, columns=list("xyz"), index=list("abcde")),
        lambda a: pd.DataFrame(a).astype("Int64"),
        lambda a: pd.DataFrame(a).astype("category"),
        lambda a: pl.DataFrame(a, orient="row"),
        sparse.csr_matrix,
        sparse.csc_array,
    ],
)
def test_the_container_and_the_type_of_number_do_not_matter(make):
    assert row_hashes(make(VALUES)).tolist() == row_hashes(VALUES).tolist()


def test_rows_that_differ_in_a_sign_or_in_the_order_of_values_differ():
    assert len(set(row_hashes(VALUES))) == 5
    every_binary_row = (np.arange(2**16)[:, None] >> np.arange(16)) & 1
    assert len(np.unique(row_hashes(every_binary_row))) == 2**16


def test_text_and_missing_values_hash_alike_in_any_container():
    texts = ["a", None, "é", "1"]
    expected = row_hashes(texts).tolist()
    assert row_hashes(pd.Series(texts, dtype="string")).tolist() == expected
    assert row_hashes(pd.DataFrame({"t": ["a", np.nan, "é", "1"]})).tolist() == expected
    assert row_hashes(np.array([np.nan, 1.0])).tolist()[0] == expected[1]
    assert row_hashes(np.array([np.nan, 1.0])).tolist()[1] != expected[3]
