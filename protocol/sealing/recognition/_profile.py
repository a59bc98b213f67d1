"""What is kept of a test set, and the search for it in other data."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.sealing._fingerprint import Hashes, loose_cell_hashes, loose_row_hashes
from protocol.sealing.recognition._chance import Index
from protocol.sealing.recognition._keys import KEY, PROBES, RowKeys, key_columns
from protocol.sealing.recognition._runs import STRETCH, LabelRuns
from protocol.sealing.recognition._table import (
    Columns,
    Matrix,
    as_numbers,
    columns_at,
    leading_columns,
    shortened,
    table_of,
)
from protocol.sealing.recognition._tallies import same_rows, tallies

Part = tuple[Any, NDArray[Any]]
# The parts of a sketch, as they are stored. The summary is read of every earlier opening, and the
# details only of those that it makes likely.
Summary = tuple[bytes, bytes, bytes]
Details = tuple[bytes, bytes]


@dataclass(frozen=True)
class LabelledRows:
    """A dataset: the features and labels of its parts, the last of which was tested.

    Features may be a function that reads them, so that only one part is in memory at a time.
    `positions` says where the rows of all parts stood in their source, if they had only one.
    """

    parts: Sequence[Part]
    positions: Index | None = None


@dataclass(frozen=True)
class Sketch:
    """Hashes and counts by which a test set is known again. It holds no feature value."""

    summary: Summary
    details: Details


class Profile:
    """Everything in a dataset that may show earlier test rows to be among its own."""

    def __init__(self, rows: LabelledRows) -> None:
        widths, by_part, features = zip(*(_read(X) for X, _ in rows.parts), strict=True)
        labels = [y for _, y in rows.parts]
        count = sum(map(len, labels))
        # Each part is in order already, which a stable sort is quick to see.
        order = np.argsort(
            np.arange(count) if rows.positions is None else rows.positions, kind="stable"
        )
        self._tested = tested = (np.arange(count) >= count - len(labels[-1]))[order]
        codes = pd.factorize(np.concatenate(labels)[order])[0]
        tables = leading_columns(features)
        values = as_numbers(tables).take(order, axis=1)
        columns = Columns.of(values)

        hashes = np.concatenate(by_part, axis=1).take(order, axis=1)
        keyed = np.arange(min(len(values), key_columns(count)))
        cells = np.concatenate([loose_cell_hashes(columns_at(t, keyed)) for t in tables], axis=1)
        cells = cells.take(order, axis=1)
        del by_part, features, tables
        self._keys = RowKeys(hashes, cells, columns, codes)
        del cells
        ranked = columns.to_rank()
        self._runs = LabelRuns(ranked, codes, tested, _scale(widths[0], values, hashes[1]))
        found = [tallies(hashes[0], ranked, codes, of_tests=False)]
        if not tested.all():  # a test set is spent, whatever trained the models
            alone = Columns.of(ranked.values[: len(keyed), tested])
            found.append(tallies(hashes[0][tested], alone, codes[tested], of_tests=True))
        every = np.concatenate(found)
        self._tallies = every[np.unique(every["token"], return_index=True)[1]]

    @cached_property
    def sketch(self) -> Sketch:
        """What the history keeps of this dataset's test rows."""
        keys, stretches = self._keys.sketch(self._tested), self._runs.sketch()
        views = (keys["token"][keys["view"] == view] for view in np.unique(keys["view"]))
        probes = b"".join(np.resize(tokens, PROBES).tobytes() for tokens in views)
        summary = self._tallies["token"].tobytes(), probes, stretches["token"][::2].tobytes()
        return Sketch(summary, (keys.tobytes(), stretches.tobytes()))

    def holds(self, sketches: Sequence[Sketch]) -> set[int]:
        """Return the numbers of the sketches of which most test rows are in this data."""
        return self.search([each.summary for each in sketches], lambda at: sketches[at].details)

    def search(self, summaries: Sequence[Summary], details: Callable[[int], Details]) -> set[int]:
        """Do as `holds`, and fetch the details of a sketch only if they are needed."""
        if not summaries:
            return set()
        details = cache(details)
        of_columns, of_rows, of_labels = zip(*summaries, strict=True)
        found = same_rows(*_joined(of_columns, np.dtype("<u8"))[:2], self._tallies)

        probes, owners, firsts = _joined(_without(of_rows, found), np.dtype(("<u4", PROBES)))
        for line, view in self._keys.candidates(probes):
            if (at := int(owners[line])) not in found:
                keys = np.frombuffer(details(at)[0], KEY)
                if self._keys.holds(keys[keys["view"] == line - firsts[at]], view):
                    found.add(at)

        tokens, owners, _ = _joined(_without(of_labels, found), np.dtype("<u4"))
        for at, sequence in self._runs.candidates(tokens, owners):
            if at not in found and self._runs.holds(
                np.frombuffer(details(at)[1], STRETCH), sequence
            ):
                found.add(at)
        return found


def _read(features: Any) -> tuple[int, list[Hashes], Any]:
    table = table_of(features)
    return table.shape[1], loose_row_hashes(table), shortened(table)


def _scale(width: int, values: Matrix, unordered_rows: Hashes) -> int:
    """Hash the width and the few values of a table whose rows differ in any order of columns."""
    levels, rows = np.unique(values[:, :1000]), unordered_rows[:1000]
    if len(levels) > 256 or len(np.unique(rows)) < 0.9 * len(rows):
        return 0
    return zlib.crc32(levels.tobytes(), width)


def _without(stored: Sequence[bytes], found: set[int]) -> list[bytes]:
    return [b"" if at in found else each for at, each in enumerate(stored)]


def _joined(stored: Sequence[bytes], dtype: np.dtype[Any]) -> tuple[Any, Index, Index]:
    """Return stored arrays as one, the array that each item is from, and where each begins."""
    sizes = np.array([len(each) for each in stored]) // dtype.itemsize
    owners = np.repeat(np.arange(len(stored)), sizes)
    return np.frombuffer(b"".join(stored), dtype), owners, np.cumsum(sizes) - sizes
