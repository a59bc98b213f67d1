"""A dataset as the kinds of evidence read it: numbered labels, and some columns as numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._rows import is_sparse
from protocol.sealing._fingerprint import as_table, plain_numbers
from protocol.sealing.recognition._chance import Index

Matrix = NDArray[np.float64]

_CELLS = 1 << 20  # a larger table is read in as many of its first columns as this allows
_FEWEST_COLUMNS, _MOST_COLUMNS = 4, 2048
_COMPONENTS = 2
_COMPONENT_WORK = 1 << 28  # rows x columns x the smaller of the two


@dataclass(frozen=True)
class Columns:
    """Columns of numbers, one line each.

    With a column's rows in rising order and NaN last, `starts` marks each new value.
    """

    values: Matrix
    starts: NDArray[np.bool_]
    counters: NDArray[np.bool_]

    @classmethod
    def of(cls, values: Matrix) -> Self:
        rising = np.sort(values, axis=1)
        gaps, known = np.diff(rising, axis=1), ~np.isnan(rising)
        starts = np.ones(values.shape, bool)
        # Equal rows can come out of a projection different in their last digits.
        starts[:, 1:] = (gaps > 1e-13 * np.abs(rising[:, 1:])) | (known[:, 1:] != known[:, :-1])
        return cls(values, starts, _counters(values, gaps))

    @cached_property
    def order(self) -> Index:
        return np.argsort(self.values, axis=1)

    def to_rank(self) -> "Columns":
        """Return the columns whose ranks are evidence: no counter, and few of a long table."""
        kept = np.flatnonzero(~self.counters)[: max(1, _CELLS // self.values.shape[1])]
        parts = [Columns(self.values[kept], self.starts[kept], self.counters[kept])]
        # A counter would make the components of unrelated data alike.
        if len(kept) == len(self.values):
            parts.append(self.of(_principal_components(self.values)))
        fields = zip(*((part.values, part.starts, part.counters) for part in parts), strict=True)
        return Columns(*map(np.concatenate, fields))


def _counters(values: Matrix, gaps: Matrix) -> NDArray[np.bool_]:
    """Tell which columns count or keep time. Unrelated datasets have those in common."""
    earlier, later = values[:, :-1], values[:, 1:]
    up, down = (later > earlier).sum(axis=1), (later < earlier).sum(axis=1)
    one_way = (up + down >= 8) & (np.maximum(up, down) > 0.65 * (up + down))
    evenly_spaced = gaps.max(axis=1, initial=0) < 1.001 * gaps.min(axis=1, initial=np.inf)
    return np.asarray(one_way | evenly_spaced)


def table_of(features: Any) -> Any:
    """Return features, or what a function reads, as a table."""
    return as_table(features() if callable(features) else features)


def shortened(table: Any) -> Any:
    """Copy what `leading_columns` may need of a dense table, so that the rest can be let go."""
    wanted = max(_FEWEST_COLUMNS, _CELLS // table.shape[0])
    if is_sparse(table) or table.shape[1] <= wanted:
        return table
    return columns_at(table, np.arange(wanted)).copy()


def leading_columns(tables: Sequence[Any]) -> list[Any]:
    """Cut each part to the columns that are read: the first, or a sparse matrix's fullest."""
    rows, width = sum(each.shape[0] for each in tables), min(each.shape[1] for each in tables)
    chosen = np.arange(min(width, max(_FEWEST_COLUMNS, min(_MOST_COLUMNS, _CELLS // rows))))
    if sparse := [each for each in tables if is_sparse(each)]:
        used, counts = np.unique(
            np.concatenate([each.tocoo().col for each in sparse]), return_counts=True
        )
        chosen = np.sort(used[np.argsort(-counts, kind="stable")[: len(chosen)]])
    return [columns_at(table, chosen) for table in tables]


def columns_at(table: Any, chosen: Index) -> Any:
    """Return some columns of a table, dense."""
    if is_sparse(table):
        return table.tocsr()[:, chosen].toarray().real
    return table.iloc[:, chosen] if isinstance(table, pd.DataFrame) else table[:, chosen]


def as_numbers(tables: Sequence[Any]) -> Matrix:
    """Join dense tables. Text is numbered in sorted order, and what is not finite is NaN."""
    if all(isinstance(table, np.ndarray) for table in tables):
        values = np.concatenate([table.T for table in tables], axis=1).astype(np.float64, order="C")
    else:
        frames = [pd.DataFrame(each).set_axis(range(each.shape[1]), axis=1) for each in tables]
        plain = np.logical_and.reduce([plain_numbers(frame) for frame in frames])
        values = np.empty((len(plain), sum(map(len, frames))))
        values[plain] = np.concatenate([f.loc[:, plain].to_numpy(np.float64) for f in frames]).T
        for position in np.flatnonzero(~plain):
            values[position] = _numbered([frame[position] for frame in frames])
    values[~(np.abs(values) < 1e100)] = np.nan  # nor may a square overflow
    return values


def _numbered(pieces: list[pd.Series]) -> Matrix:
    if all(piece.dtype.kind in "biuf" for piece in pieces):
        return np.concatenate([each.to_numpy(np.float64, na_value=np.nan) for each in pieces])
    cells = np.concatenate([piece.to_numpy(object) for piece in pieces])
    try:
        codes, levels = pd.factorize(cells)
    except TypeError:  # cells that are lists or dictionaries
        codes, levels = pd.factorize(np.fromiter(map(str, cells), object, len(cells)))
    with suppress(TypeError, ValueError, OverflowError):
        return np.asarray(np.append(levels.astype(np.float64), np.nan)[codes])
    texts = [str(level) for level in levels]
    ranks = np.argsort(sorted(range(len(texts)), key=texts.__getitem__))
    return np.asarray(np.append(ranks, np.nan)[codes])


def _principal_components(values: Matrix) -> Matrix:
    """Return the leading components of the columns, as they are and standardised.

    They stand in for the columns of the same data after a projection.
    """
    if len(values) < 2 or values.size * min(values.shape) > _COMPONENT_WORK:
        return values[:0]
    known = (~np.isnan(values)).sum(axis=1, keepdims=True).clip(min=1)
    centred = np.nan_to_num(values - np.nansum(values, axis=1, keepdims=True) / known)
    spread = centred.std(axis=1, keepdims=True)
    found = []
    for matrix in (centred, centred / np.where(spread > 0, spread, 1)):
        if len(matrix) > matrix.shape[1]:
            axes = (matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, -_COMPONENTS:]).T
        else:
            axes = np.linalg.eigh(matrix @ matrix.T)[1][:, -_COMPONENTS:].T
        found.append(np.einsum("ij,jk->ik", axes, matrix))
    return np.concatenate(found)
