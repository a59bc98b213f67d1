"""Find the rows that a wrapper, such as a calibrator, has picked from the development rows."""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._rows import Container, Index
from protocol.errors import InputError

Hashes = NDArray[np.uint64]
Pair = tuple[Index, Index]


def positions_in(dev: Hashes, labels: Container, hashes: Hashes, y: Container) -> Index:
    """Return where each row stands among the development rows, all of whose hashes are `dev`.

    Rows with the same features and label cannot be told apart, and are taken in their order.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    features = pd.factorize(np.concatenate([dev, hashes]))[0] * len(classes)
    own, wanted = features[: len(dev)] + codes, features[len(dev) :]
    wanted = wanted + _class_of_each(y, wanted, own, classes.tolist())
    places = {key: list(at) for key, at in pd.Series(own).groupby(own).indices.items()}
    found, last = [], -1
    for key in wanted:
        copies = places[key]
        last = copies[bisect_right(copies, last) % len(copies)]
        found.append(last)
    return np.array(found, np.intp)


def origins_in(dev: Hashes, hashes: Hashes, by_index: Index | None, labels_kept: bool) -> Index:
    """Return the development row that each row was before any edit, or -1 if that is unknown.

    `by_index` is where a frame's index puts them. With few values, an edit can turn one row into
    the like of another, so rows that still have their labels are taken to have their places.
    """
    values, first = np.unique(dev, return_index=True)
    by_value = np.append(first, -1)[pd.Index(values).get_indexer(hashes)]
    known = by_value >= 0
    is_moved = np.array_equal(np.sort(dev), np.sort(hashes))
    if len(dev) == len(hashes) and not is_moved and (labels_kept or not known.all()):
        return np.arange(len(dev))
    if by_index is not None and (dev[by_index] == hashes).sum() >= known.sum() / 2:
        return np.where(known, by_value, by_index)
    return np.asarray(by_value)


def _class_of_each(y: Container, features: Index, own: Index, classes: list[object]) -> Index:
    """Number the labels as the split does. A wrapper may have encoded them, one to one."""
    given, codes = np.unique(y, return_inverse=True)
    meant: list[int] = []
    for rank, label in enumerate(given.tolist()):
        likeliest = sorted(range(len(classes)), key=lambda it: (classes[it] != label, it != rank))
        rows = features[codes == rank]
        fitting = (it for it in likeliest if it not in meant and np.isin(rows + it, own).all())
        if (code := next(fitting, None)) is None:
            raise InputError(
                "y is not the development labels of these rows. Pass split.y_dev as it is, or "
                "cut as X is."
            )
        meant.append(code)
    return np.asarray(np.array(meant)[codes])


def cut_folds(pairs: Iterable[Pair], positions: Index, y: Container) -> list[Pair]:
    """Keep each row in its folds, and leave out a fold that has nothing to fit or to score."""
    cut = (
        (np.flatnonzero(np.isin(positions, train)), np.flatnonzero(np.isin(positions, valid)))
        for train, valid in pairs
    )
    kept = [(train, valid) for train, valid in cut if len(valid) and len(np.unique(y[train])) > 1]
    if not kept:
        raise InputError(
            f"These {len(positions):,} development rows leave none of the split's folds with rows "
            "to fit and rows to score. Give more rows, or pass other folds as cv."
        )
    return kept
