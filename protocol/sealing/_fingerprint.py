"""Fingerprints of data by its values: 1, 1.0 and True are one value, in any container."""

import hashlib
import numbers
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._rows import is_polars, is_sparse

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 16  # small enough to stay in the processor's cache


def row_hashes(rows: Any) -> Hashes:
    """Return 64 bits for each row, which depend on its values and their order alone."""
    return _row_sums(rows, False, lambda cells, keys: [mix(cells * keys)])[0]


def loose_row_hashes(rows: Any) -> list[Hashes]:
    """Hash each row's values in their order, its values in any order, and where its zeros are.

    Numbers are rounded to `float32`, and a text that spells a number is that number.
    """
    return _row_sums(
        rows, True, lambda cells, keys: [mix(cells * keys), cells, (cells != 0) * keys]
    )


def loose_cell_hashes(rows: Any) -> Hashes:
    """Hash each cell of a dense table as `loose_row_hashes` does, one line for each column."""
    table = as_table(rows)
    hashes = np.zeros(table.shape[::-1], np.uint64)
    for row_range, columns, bits in _blocks(table, loose=True):
        hashes[columns, row_range] = mix(bits).T
    return hashes


def column_sums(rows: Any) -> Hashes:
    """Return the sum of each column's loose cell hashes, which no order of the rows changes."""
    table = as_table(rows)
    sums = np.zeros(table.shape[1], np.uint64)
    if is_sparse(table):
        _, column, bits = _entries(table, loose=True)
        np.add.at(sums, column, mix(bits))
        return sums
    for _, columns, bits in _blocks(table, loose=True):
        sums[columns] += mix(bits).sum(axis=0)
    return sums


def hashes_digest(*parts: Hashes) -> str:
    """Return the SHA-256 of sequences of row hashes."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(len(part).to_bytes(8, "little") + part.astype("<u8").tobytes())
    return sha.hexdigest()


def as_table(rows: Any) -> Any:
    """Return any rows as a sparse matrix, a matrix of real numbers or a pandas frame."""
    if is_sparse(rows):
        return rows
    if is_polars(rows):
        rows = rows.to_pandas()
    if isinstance(rows, list | tuple):
        rows = _list_as_array(rows)
    if isinstance(rows, pd.Series):
        rows = rows.to_frame()
    if isinstance(rows, pd.DataFrame):
        return rows
    array = np.asarray(rows)
    array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "V":
        return pd.DataFrame(array.astype(object))
    try:
        return pd.DataFrame(
            array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())
        )
    except (TypeError, ValueError, OverflowError):  # times in a unit or a range that pandas lacks
        return pd.DataFrame(array.astype(str))


def plain_numbers(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Tell which columns are NumPy's real numbers, which can be handled many at a time."""
    return np.array([isinstance(t, np.dtype) and t.kind in "biuf" for t in frame.dtypes], bool)


def _row_sums(
    rows: Any, loose: bool, terms: Callable[[Hashes, Hashes], list[Hashes]]
) -> list[Hashes]:
    """Add up, row by row, each of the `terms` that a cell's hash and its column's key make."""
    table, nothing = as_table(rows), np.zeros(0, np.uint64)
    sums = [np.zeros(table.shape[0], np.uint64) for _ in terms(nothing, nothing)]
    if is_sparse(table):
        row, column, bits = _entries(table, loose)
        for total, term in zip(sums, terms(mix(bits), _column_keys(column)), strict=True):
            np.add.at(total, row, term)
        return sums
    for row_range, columns, bits in _blocks(table, loose):
        for total, term in zip(sums, terms(mix(bits), _column_keys(columns)), strict=True):
            total[row_range] += term.sum(axis=1)
    return sums


def _entries(matrix: Any, loose: bool) -> tuple[NDArray[np.intp], NDArray[np.intp], Hashes]:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    bits = _number_bits(entries.data.real, loose)
    if entries.dtype.kind == "c":
        bits += mix(_number_bits(entries.data.imag, loose))
    return entries.row, entries.col, bits


def _blocks(table: Any, loose: bool) -> Iterator[tuple[slice, NDArray[np.intp], Hashes]]:
    """Yield a dense table in pieces: which rows, which columns, and the bits of those cells."""
    if isinstance(table, np.ndarray):
        yield from _number_blocks(table, np.arange(table.shape[1]), loose)
        return
    plain = plain_numbers(table)
    numeric, step = np.flatnonzero(plain), max(1, 16 * _BLOCK_CELLS // max(1, len(table)))
    for start in range(0, len(numeric), step):
        columns = numeric[start : start + step]
        yield from _number_blocks(table.iloc[:, columns].to_numpy(np.float64), columns, loose)
    for position in np.flatnonzero(~plain):
        bits = _column_bits(table.iloc[:, position], loose)
        yield slice(None), np.array([position]), bits[:, None]


def _number_blocks(
    matrix: NDArray[Any], columns: NDArray[np.intp], loose: bool
) -> Iterator[tuple[slice, NDArray[np.intp], Hashes]]:
    step = max(1, _BLOCK_CELLS // max(1, len(columns)))
    for start in range(0, len(matrix), step):
        part = slice(start, start + step)
        yield part, columns, _number_bits(matrix[part], loose)


def _list_as_array(rows: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    nested = all(isinstance(row, np.ndarray | list | tuple) for row in rows)
    if nested and len({len(row) for row in rows}) == 1:
        with suppress(ValueError):
            return np.array(rows, None if isinstance(rows[0], np.ndarray) else object)
    return np.fromiter(rows, object, len(rows))


def _column_bits(column: pd.Series, loose: bool) -> Hashes:
    if column.dtype.kind in "biuf":
        return _number_bits(column.to_numpy(np.float64, na_value=np.nan), loose)
    try:
        codes, uniques = pd.factorize(column)
        values = [*uniques, np.nan]  # a missing value has the code -1
    except (TypeError, NotImplementedError):  # cells that are lists or dictionaries
        codes, values = np.arange(len(column)), list(column)
    as_numbers = [_as_number(value, loose) for value in values]
    bits = _number_bits(np.array([0 if each is None else each for each in as_numbers]), loose)
    for position, number in enumerate(as_numbers):
        if number is None:
            bits[position] = _text_bits(values[position])
    return np.asarray(bits[codes])


def _as_number(value: Any, loose: bool) -> float | None:
    if isinstance(value, numbers.Real | np.bool_):
        return float(value)
    if loose and isinstance(value, str):
        with suppress(ValueError):
            return float(value)
    return None


def _text_bits(value: Any) -> int:
    text = str(value.tolist() if isinstance(value, np.ndarray) else value)
    sha = hashlib.sha256(text.encode(errors="surrogatepass"))
    return int.from_bytes(sha.digest()[:8], "little")


def _number_bits(values: NDArray[Any], loose: bool) -> Hashes:
    if loose:  # forgives the last digits, which programs lose when they save a file again
        with np.errstate(over="ignore"):
            values = values.astype(np.float32)
    floats = np.add(values, 0.0, dtype=np.float64)  # the sum turns -0.0 into 0.0
    floats[np.isnan(floats)] = np.nan
    return np.asarray(floats.view(np.uint64))


def _column_keys(columns: NDArray[np.intp]) -> Hashes:
    return mix(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def mix(bits: Hashes) -> Hashes:
    """Scramble as SplitMix64 does. Zero stays zero, so sparse and dense data agree."""
    mixed = bits ^ (bits >> np.uint64(30))
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed
