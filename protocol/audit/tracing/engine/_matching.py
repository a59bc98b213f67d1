"""Find rows again by their content, where an operation does not say which it took."""

import sys
from typing import Any

import numpy as np

from protocol.audit._events import Ids
from protocol.audit.tracing.engine._values import is_frame, is_pandas, length_of

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(table: Any, columns: Any = None) -> Any:
    """Return one 64-bit number for each row, equal where the rows are."""
    if is_pandas(table):
        part = table[columns] if columns is not None and is_frame(table) else table
        hashing = sys.modules["pandas"].util.hash_pandas_object
        try:
            return hashing(part, index=False).to_numpy()
        except TypeError:
            return hashing(part.astype(str), index=False).to_numpy()
    if hasattr(table, "tocsr"):
        weights = np.sqrt(np.arange(2, table.shape[1] + 2))
        return np.asarray(table @ weights, dtype=float).ravel().view(np.uint64)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        hashes = np.zeros(len(table), dtype=np.uint64)
        for column in table.reshape(len(table), -1).T:
            hashes = (hashes ^ column.astype(float).view(np.uint64)) * _MIXER
            hashes ^= hashes >> np.uint64(29)
        return hashes
    rows = table.tolist() if isinstance(table, np.ndarray) else table
    return np.array([hash(repr(row)) for row in rows], dtype=np.int64).view(np.uint64)


def match(whole: Any, part: Any) -> Ids:
    """Return for each hash in `part` its position in `whole`, or -1.

    The k-th copy of a row gets the k-th equal row, so natural duplicates stay different rows.
    """
    order = np.argsort(whole, kind="stable")
    ranked = whole[order]
    first = np.searchsorted(ranked, part, side="left")
    count = np.searchsorted(ranked, part, side="right") - first
    own = np.argsort(part, kind="stable")
    copy = np.empty(len(part), dtype=np.int64)
    copy[own] = np.arange(len(part)) - np.searchsorted(part[own], part[own], side="left")
    found = order[np.minimum(first + copy % np.maximum(count, 1), len(order) - 1)]
    return np.asarray(np.where(count > 0, found, -1), dtype=np.int64)


def locate(whole: Any, part: Any, *, labelled: bool = True) -> Ids:
    """Return the position in `whole` of each row of `part`, or -1; by index if it is `labelled`."""
    if not length_of(part) or not length_of(whole):
        return np.full(length_of(part), -1, dtype=np.int64)
    if not (is_pandas(whole) and is_pandas(part)):
        if isinstance(whole, list) and isinstance(part, list):
            return match(*(np.array([id(each) for each in rows]) for rows in (whole, part)))
        whole, part = (np.asarray(each) if is_pandas(each) else each for each in (whole, part))
        return match(row_hashes(whole), row_hashes(part))
    labelled = labelled and whole.index.nlevels == part.index.nlevels
    if labelled and whole.index.is_unique:
        return np.asarray(whole.index.get_indexer(part.index), dtype=np.int64)
    shared = None
    if is_frame(whole) and is_frame(part):
        shared = [name for name in part.columns if name in whole.columns]
    hashes = [row_hashes(each, shared) for each in (whole, part)]
    if labelled:
        hashes = [
            h ^ row_hashes(t.index.to_frame()) for h, t in zip(hashes, (whole, part), strict=True)
        ]
    return match(*hashes)
