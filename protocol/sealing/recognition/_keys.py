"""Evidence from single rows, which survives rows that are added, dropped, mended or shuffled.

A view gives each row a key: a hash of the whole row, or of a few of its cells, either as they are
or by their place between the column's extremes, which no rescaling changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.sealing._fingerprint import Hashes, mix
from protocol.sealing.recognition._chance import (
    ENOUGH,
    SAME_COUNT,
    Index,
    Tokens,
    as_tokens,
    equal_pairs,
    surprise_of_hits,
)
from protocol.sealing.recognition._table import Columns, Matrix

# `rate` is the chance that one fresh row has a given one of the view's keys that occur once.
KEY = np.dtype(
    [
        ("view", "u1"),
        ("token", "<u4"),
        ("count", "<u2"),
        ("label", "<i2"),
        ("tested", "?"),
        ("rate", "<f4"),
    ]
)
Keys = NDArray[np.void]

PROBES = 12  # the first keys of each view, by which the history is searched
_PROBES_NEEDED = 4
_TEST_KEYS, _OTHER_KEYS = 80, 32
_CELLS, _FEWEST_COLUMNS, _MOST_COLUMNS = 1 << 18, 4, 128
_PAIRED_CELLS = 1 << 16
_LEVELS = 8191.37  # no round number, so that no round value lies on the edge between two levels
_VIEWS = {"row": 3, "values": 3, "places": 6}
_MIXED = -1


@dataclass(frozen=True)
class View:
    """What gave the rows their keys. No columns are named for the whole row."""

    kind: str
    columns: Sequence[int]


def key_columns(rows: int) -> int:
    """Return how many columns of a table this long get views of their own."""
    return max(_FEWEST_COLUMNS, min(_MOST_COLUMNS, _CELLS // rows))


class RowKeys:
    """All views of one dataset."""

    def __init__(self, rows: Hashes, cells: Hashes, columns: Columns, labels: Index) -> None:
        self._labels, self._counters = labels, set(np.flatnonzero(columns.counters).tolist())
        levels = columns.starts[: len(cells)].sum(axis=1)
        self._views, keys = [View("row", ())] * len(rows), [as_tokens(mix(rows))]
        for kind, hashes in (("values", cells), ("places", _places(columns.values[: len(cells)]))):
            for groups, tokens in _combined(hashes, levels):
                self._views += (View(kind, group) for group in groups)
                keys.append(tokens)
        self._keys = np.concatenate(keys)
        del keys, hashes
        self._sorted = np.sort(self._keys, axis=1)
        new = np.ones(self._keys.shape, bool)
        new[:, 1:] = self._sorted[:, 1:] != self._sorted[:, :-1]
        self._distinct, self._sizes = self._sorted[new], new.sum(axis=1)
        self._once = (new & np.roll(new, -1, axis=1)).sum(axis=1)

    def sketch(self, tested: NDArray[np.bool_]) -> Keys:
        """Return the keys of a sample of the rows, in the views that tell most rows apart."""
        sample = _sample(self._labels, tested)
        parts = [self._sampled(view, sample, tested) for view in self._telling_views()]
        for number, part in enumerate(parts):
            part["view"] = number
        return np.concatenate(parts)

    def candidates(self, probes: Tokens) -> Iterator[tuple[int, int]]:
        """Yield each line of `probes` with each view that holds several of its tokens."""
        probe, found = equal_pairs(probes.ravel(), self._distinct)
        views = np.searchsorted(np.cumsum(self._sizes), found, "right")
        pairs, hits = np.unique(probe // PROBES * len(self._views) + views, return_counts=True)
        pairs, hits = pairs[hits >= _PROBES_NEEDED], hits[hits >= _PROBES_NEEDED]
        if len(pairs):
            views = pairs % len(self._views)
            echoes, telling = self._echoes[views], 4 * self._sizes[views] >= self._sizes[0]
            possible = telling & (echoes ** (_TEST_KEYS + _OTHER_KEYS) <= 2**-ENOUGH)
            needed = _PROBES_NEEDED + np.floor(echoes * (PROBES - _PROBES_NEEDED))
            pairs = pairs[possible & (hits >= needed)]
        return (divmod(pair, len(self._views)) for pair in pairs.tolist())

    def holds(self, keys: Keys, view: int) -> bool:
        """Tell whether a view holds most of the test rows behind one view of a sketch."""
        now, rows = self._counts(view, keys["token"]), len(self._labels)
        once, tested = keys["count"] == 1, keys["tested"]
        # A fresh row repeats one of these about as often as they repeat each other (Good-Turing).
        repeats = (rows - int(self._once[view]) + 3) / rows
        tests = [
            (now > 0, tested, repeats),
            (now[once] > 0, tested[once], float(keys["rate"][0]) * rows),
            (now == keys["count"], tested, SAME_COUNT),
        ]
        return any(
            _beyond_chance(hits, among, max(chance, float(self._echoes[view])))
            for hits, among, chance in tests
        ) and _same_labels(keys["label"], self._labels_of(view, keys["token"]))

    @cached_property
    def _echoes(self) -> Matrix:
        """The share of each view's keys that other rows have in other columns, as with lags."""
        rows = np.unique(np.linspace(0, len(self._labels) - 1, 100).astype(int))
        keys = self._keys[:, rows]
        in_row = keys + (np.arange(len(rows)) << 32)
        elsewhere = _occurrences(keys, self._distinct) > _occurrences(in_row, in_row)
        return np.asarray(elsewhere.mean(axis=1))

    def _telling_views(self) -> Iterator[int]:
        """Take the narrowest views, on different columns, since an edit spares those most often."""
        shares = (self._sizes / self._sizes[0]).tolist()
        views = [view for view in _shuffled(len(shares)).tolist() if shares[view] >= 0.5]
        views.sort(key=lambda view: (shares[view] < 0.8, len(self._views[view].columns)))
        for kind, wanted in _VIEWS.items():
            used: list[set[int]] = []
            for view in (view for view in views if self._views[view].kind == kind):
                columns = set(self._views[view].columns)
                if sum(bool(columns & each) for each in used) <= 1 and not columns & self._counters:
                    used.append(columns)
                    yield view
                    if len(used) == wanted:
                        break

    def _sampled(self, view: int, sample: Index, tested: NDArray[np.bool_]) -> Keys:
        rows = sample[np.sort(np.unique(self._keys[view, sample], return_index=True)[1])]
        rows = np.append(rows[tested[rows]][:_TEST_KEYS], rows[~tested[rows]][:_OTHER_KEYS])
        keys = np.zeros(len(rows), KEY)
        keys["token"], keys["tested"] = self._keys[view, rows], tested[rows]
        keys["count"] = self._counts(view, keys["token"]).clip(max=2**16 - 1)
        keys["label"] = self._labels_of(view, keys["token"])
        once, repeated = self._once[view], self._sizes[view] - self._once[view]
        keys["rate"] = 2 * (repeated + 3) / max(once, 1) / len(tested)
        return keys

    def _counts(self, view: int, tokens: Tokens) -> Index:
        keys = self._sorted[view]
        return np.searchsorted(keys, tokens, "right") - np.searchsorted(keys, tokens)

    def _labels_of(self, view: int, tokens: Tokens) -> Index:
        """Return the one label of each token's rows, if they exist and agree."""
        token, row = equal_pairs(tokens, self._keys[view])
        labels, found = np.full(len(tokens), _MIXED), self._labels[row] % 2**15
        labels[token] = found
        labels[token[labels[token] != found]] = _MIXED
        return labels


def _occurrences(values: NDArray[Any], among: NDArray[Any]) -> Index:
    distinct, back = np.unique(values, return_inverse=True)
    rising = np.sort(among, axis=None)
    counts = np.searchsorted(rising, distinct, "right") - np.searchsorted(rising, distinct)
    return counts[back].reshape(values.shape)


def _places(values: Matrix) -> Hashes:
    low, high = (side.reduce(values, axis=1, keepdims=True) for side in (np.fmin, np.fmax))
    levels = (values - low) / np.where(high > low, high - low, 1) * _LEVELS + 1.318
    return mix(np.nan_to_num(levels, copy=False).astype(np.uint64))


def _combined(cells: Hashes, levels: Index) -> Iterator[tuple[list[list[int]], Tokens]]:
    """Yield keys from pairs of columns with many values, and from runs of 4, 8, ... and all."""
    rich = np.flatnonzero(levels >= 12)
    for apart in range(1, min(len(rich), 2 + _PAIRED_CELLS // max(1, len(rich) * cells.shape[1]))):
        first, second = rich[:-apart], rich[apart:]
        yield np.column_stack([first, second]).tolist(), as_tokens(cells[first] + cells[second])
    varying = np.flatnonzero(levels > 1).tolist()
    runs, width = cells[varying], 1
    while width < len(varying):
        step = min(width, len(varying) - width)
        runs, width = mix(runs[:-step] + np.uint64(1)) + runs[step:], width + step
        if width > 2:
            yield [varying[start : start + width] for start in range(len(runs))], as_tokens(runs)


def _shuffled(count: int) -> Index:
    return np.random.default_rng(0).permutation(count)


def _sample(labels: Index, tested: NDArray[np.bool_]) -> Index:
    """Draw test rows evenly, and other rows by class, so that a rare class is among them."""
    tests, others = (
        rows[np.random.default_rng(0).choice(len(rows), min(len(rows), 20_000), replace=False)]
        for rows in (np.flatnonzero(tested), np.flatnonzero(~tested))
    )
    turns = np.arange(1, len(others) + 1) * np.bincount(labels)[labels[others]]
    return np.append(tests[:1000], others[np.argsort(turns)[:1000]])


def _beyond_chance(hits: NDArray[np.bool_], tested: NDArray[np.bool_], chance: float) -> bool:
    """All rows show that it is this data, and the test rows that most of them are still there."""
    found, tests = int((hits & tested).sum()), int(tested.sum())
    return (
        found > tests * (1 + chance) / 2
        and surprise_of_hits(found, tests, chance) >= ENOUGH / 4
        and surprise_of_hits(int(hits.sum()), len(hits), chance) >= ENOUGH
    )


def _same_labels(then: NDArray[np.int16], now: Index) -> bool:
    """Tell whether one labelling halves the errors of guessing the other, under any names."""
    known = (then != _MIXED) & (now != _MIXED)
    if 4 * np.count_nonzero(known) < len(known):
        return False
    first, second = (np.unique(each[known], return_inverse=True)[1] for each in (then, now))
    table = np.zeros((first.max() + 1, second.max() + 1), int)
    np.add.at(table, (first, second), 1)
    guesses = [
        (len(first) - each.max(axis=1).sum(), len(first) - each.sum(axis=0).max())
        for each in (table, table.T)
    ]
    # One class on both sides agrees; one class on one side says nothing of the other.
    return table.size == 1 or any(blind and 2 * errors <= blind for errors, blind in guesses)
