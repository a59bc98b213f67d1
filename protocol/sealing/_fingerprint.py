"""Fingerprints of data by its values: 1, 1.0 and True are one value, in any container."""

import hashlib
import numbers
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._rows import is_polars, is_sparse, row_count

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 16  # small enough to stay in the processor's cache


def row_hashes(rows: Any) -> Hashes:
    """Return 64 bits for each row, which depend on its values and their order alone."""
    hashes = np.zeros(row_count(rows), np.uint64)
    if is_sparse(rows):
        row, column, bits = _entries(rows, loose=False)
        np.add.at(hashes, row, _mix(_mix(bits) * _column_keys(column)))
        return hashes
    for row_range, columns, bits in _blocks(rows, loose=False):
        hashes[row_range] += _mix(_mix(bits) * _column_keys(columns)).sum(axis=1)
    return hashes


def hashes_digest(*parts: Hashes) -> str:
    """Return the SHA-256 of sequences of row hashes."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(len(part).to_bytes(8, "little") + part.astype("<u8").tobytes())
    return sha.hexdigest()


@dataclass(frozen=True)
class Signature:
    """What is left of a dataset without its names and the order of its rows and columns."""

    label_counts: tuple[int, ...]
    columns: tuple[int, ...]

    def matches(self, other: "Signature") -> bool:
        """Tell whether the label counts agree, and most columns of the narrower dataset."""
        if self.label_counts != other.label_counts:
            return False
        shared = (Counter(self.columns) & Counter(other.columns)).total()
        return 2 * shared > min(len(self.columns), len(other.columns))

    @classmethod
    def of(cls, *parts: tuple[Any, NDArray[Any]]) -> "Signature":
        """Return the signature of all the rows of some `(X, y)` parts together."""
        sums = reduce(np.add, (_column_sums(X) for X, _ in parts))
        counts = pd.Series(np.concatenate([y for _, y in parts])).value_counts()
        # A column of zeros sums to 0 and says nothing about which data this is.
        return cls(tuple(sorted(counts.tolist())), tuple(sorted(sums[sums != 0].tolist())))


def _column_sums(rows: Any) -> Hashes:
    if is_sparse(rows):
        _, column, bits = _entries(rows, loose=True)
        sums = np.zeros(rows.shape[1], np.uint64)
        np.add.at(sums, column, _mix(bits))
        return sums
    blocks = [(columns, _mix(bits).sum(axis=0)) for _, columns, bits in _blocks(rows, loose=True)]
    sums = np.zeros(max((columns[-1] + 1 for columns, _ in blocks), default=0), np.uint64)
    for columns, block in blocks:
        sums[columns] += block
    return sums


def _entries(matrix: Any, loose: bool) -> tuple[NDArray[np.intp], NDArray[np.intp], Hashes]:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    return entries.row, entries.col, _number_bits(entries.data, loose)


def _blocks(rows: Any, loose: bool) -> Iterator[tuple[slice, NDArray[np.intp], Hashes]]:
    """Yield the table in pieces: which rows, which columns, and the bits of those cells."""
    if is_polars(rows):
        rows = rows.to_pandas()
    if isinstance(rows, list | tuple):
        rows = _list_as_array(rows)
    if isinstance(rows, pd.Series):
        rows = rows.to_frame()
    if not isinstance(rows, pd.DataFrame):
        array = np.asarray(rows)
        array = array.reshape(len(array), int(np.prod(array.shape[1:])))
        if array.dtype.kind in "biuf" and array.size:
            step = max(1, _BLOCK_CELLS // array.shape[1])
            for start in range(0, len(array), step):
                part = slice(start, start + step)
                yield part, np.arange(array.shape[1]), _number_bits(array[part], loose)
            return
        rows = pd.DataFrame(array)
    for position, (_, column) in enumerate(rows.items()):
        yield slice(None), np.array([position]), _column_bits(column, loose)[:, None]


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
    return _mix(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def _mix(bits: Hashes) -> Hashes:
    """Scramble as SplitMix64 does. Zero stays zero, so sparse and dense data agree."""
    mixed = bits ^ (bits >> np.uint64(30))
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed
