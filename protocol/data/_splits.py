"""A benchmark's own outer splits: pairs of positions, fold numbers, or OpenML's table of them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._rows import Index
from protocol.data.columns._table import listed
from protocol.errors import InputError

Pairs = list[tuple[Index, Index]]

_LAYOUT = ["type", "rowid", "repeat", "fold"]


def checked_splits(given: Any, count: int, kept: Index, what: str) -> Pairs:
    """Return the splits of `count` source rows as sorted positions among the `kept` ones."""
    if not isinstance(given, Iterable) or not (given := list(given)):
        raise InputError(
            f"{what} must list (train, test) pairs of positions, such as list(cv.split(X, y)), or "
            "hold a fold number for each row."
        )
    if all(np.isscalar(each) or each is None for each in given):
        given = _from_numbers(given, count, kept, what)
    place = np.full(count, -1)
    place[kept] = np.arange(len(kept))
    pairs = []
    for number, pair in enumerate(given, 1):
        where = f"Split {number} in {what}"
        if not isinstance(pair, Iterable) or len(pair := list(pair)) != 2:
            raise InputError(f"{where} must be a pair, (train, test).")
        train, test = (_positions(side, count, where) for side in pair)
        if len(both := np.intersect1d(train, test)):
            raise InputError(f"{where} trains and tests on row {both[0]}. Put it on one side.")
        train, test = (place[side][place[side] >= 0] for side in (train, test))
        if not (len(train) and len(test)):
            raise InputError(f"{where} needs labelled rows to train on and to test on.")
        pairs.append((train, test))
    if len({(train.tobytes(), test.tobytes()) for train, test in pairs}) <= len(pairs) / 2:
        raise InputError(f"{what} holds the same splits several times. List each once.")
    return pairs


def openml_splits(table: pd.DataFrame, what: str) -> Pairs:
    """Read a table with one line for each row of each split, in OpenML's layout."""
    table = table.rename(columns=lambda name: str(name).strip().lower())
    if lacking := [name for name in _LAYOUT if name not in table]:
        raise InputError(f"{what} lacks the columns {listed(lacking)}; it needs {listed(_LAYOUT)}.")
    sides = table["type"].astype(str).str.upper()
    if not sides.isin(["TRAIN", "TEST"]).all() or table[_LAYOUT].isna().any(axis=None):
        raise InputError(
            f"In {what}, every line needs all four values, and the type TRAIN or TEST."
        )
    if "sample" in table and table["sample"].nunique() > 1:
        raise InputError(f"{what} is for a learning curve. Keep the lines of one `sample`.")
    return [
        (lines["rowid"][sides == "TRAIN"].to_numpy(), lines["rowid"][sides == "TEST"].to_numpy())
        for _, lines in table.groupby(["repeat", "fold"])
    ]


def _from_numbers(numbers: list[Any], count: int, kept: Index, what: str) -> Pairs:
    folds = pd.Series(numbers)
    if len(folds) != count or folds[kept].isna().any() or folds[kept].nunique() < 2:
        raise InputError(f"{what} needs a fold for each of the {count:,} rows, and at least two.")
    # As in scikit-learn's PredefinedSplit, a row of fold -1 is never tested.
    names = [each for each in sorted(folds[kept].unique()) if each != -1]
    if {str(each).lower() for each in names} == {"train", "test"}:
        names = [each for each in names if str(each).lower() == "test"]
    return [(np.flatnonzero(folds != each), np.flatnonzero(folds == each)) for each in names]


def _positions(side: Any, count: int, where: str) -> Index:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (count,):
        return np.flatnonzero(rows)
    whole = rows.ndim == 1 and rows.dtype.kind in "iuf" and not (rows % 1).any()
    if not whole or ((rows < 0) | (rows >= count)).any():
        raise InputError(f"{where} must hold positions of rows, from 0 to {count - 1:,}.")
    if len(distinct := np.unique(rows)) < len(rows):
        raise InputError(f"{where} names a row twice, as a bootstrap does. Name each row once.")
    return distinct.astype(np.intp)
