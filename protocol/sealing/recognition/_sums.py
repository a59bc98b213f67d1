"""Evidence from all that the first release kept: label counts, and a sum of each column."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.sealing._fingerprint import Hashes, column_sums
from protocol.sealing.recognition._chance import ENOUGH, SAME_COUNT, count_bits, surprise_of_finds
from protocol.sealing.recognition._table import Columns, as_numbers, columns_at, table_of

_WEIGHED = 64


class ColumnSums:
    """Some parts of a dataset, to hold against the sums of an earlier one."""

    def __init__(self, parts: Sequence[tuple[Any, NDArray[Any]]]) -> None:
        self._features = [X for X, _ in parts]
        labels = pd.Series(np.concatenate([y for _, y in parts]))
        self.label_counts: list[int] = sorted(labels.value_counts().tolist())

    def matches(self, earlier: Hashes) -> bool:
        """Tell whether most columns of the narrower dataset agree, and not by chance."""
        then, now = Counter(earlier.tolist()), Counter(self._sums[self._sums != 0].tolist())
        if 2 * (then & now).total() <= min(then.total(), now.total()):
            return False
        shared = [each for each in now if each in then]
        single = [each for each in shared if now[each] == 1][:_WEIGHED]
        weighed = dict(zip(single, self._bits(single) - np.log2(len(then)), strict=True))
        # The sum of a 0/1 column is a count: many must recur, each just as often as before.
        least = [-np.log2(SAME_COUNT) * (now[each] == then[each]) for each in shared]
        bits = [max(weighed.get(each, 0), low) for each, low in zip(shared, least, strict=True)]
        return surprise_of_finds(bits, len(now)) >= ENOUGH

    @cached_property
    def _tables(self) -> list[Any]:
        return [table_of(X) for X in self._features]

    @cached_property
    def _sums(self) -> Hashes:
        sums = [column_sums(table) for table in self._tables]
        return reduce(np.add, (each[: min(map(len, sums))] for each in sums))

    def _bits(self, sums: list[int]) -> NDArray[np.float64]:
        """Return the bits in another sample having just the values of these columns."""
        chosen = np.array([np.argmax(self._sums == np.uint64(each)) for each in sums], np.intp)
        columns = Columns.of(as_numbers([columns_at(table, chosen) for table in self._tables]))
        bits = np.zeros(len(chosen))
        for column in np.flatnonzero(~columns.counters):
            starts = columns.starts[column]
            sizes = np.sort(np.diff(np.flatnonzero(starts), append=len(starts)))
            if sizes[0] < sizes[-1] or sizes[-1] == 1:  # values of one frequency are a design
                bits[column] = count_bits(sizes[:-1] * (1 - sizes[:-1] / len(starts))).sum()
        return bits
