"""Evidence from whole columns, which needs the very same rows but in no order.

A column is known by the ranks that each class has in it, which survives any rising or falling
function. A common value is known by its count in each class, which survives any encoding.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.sealing._fingerprint import Hashes, mix
from protocol.sealing.recognition._chance import (
    ENOUGH,
    Index,
    as_tokens,
    count_bits,
    equal_pairs,
    surprise_of_finds,
)
from protocol.sealing.recognition._table import Columns, Matrix

# `bits` is what it is worth to find a token. Its last two binary digits give its group: tokens of
# columns and of values, of all rows and of the test rows, are weighed apart.
TALLY = np.dtype([("token", "<u8"), ("bits", "f8")])
Tallies = NDArray[np.void]
_GROUP = np.uint64(3)

_FEW_VALUES, _MOST_VALUES, _MOST_COUNTS = 32, 512, 1 << 16
# Columns need not be independent, and samples that were stratified by one share its counts.
_MOST_FOR_A_VALUE, _MOST_FOR_TIES = 3, 20


def tallies(rows: Hashes, columns: Columns, labels: Index, *, of_tests: bool) -> Tallies:
    """Return the tokens of some rows: for all of them exactly, for columns, and for values."""
    labels = pd.factorize(labels)[0]
    sums = np.zeros(labels.max() + 1, np.uint64)
    np.add.at(sums, labels, mix(rows + np.uint64(1)))
    found = [_telling(mix(sums).sum(keepdims=True), np.array([np.inf]), of_values=False)]
    if len(starts := columns.starts[~columns.counters]):
        ranked = labels[columns.order[~columns.counters]]
        found += [_of_columns(starts, ranked), _of_values(starts, ranked)]
    every = np.concatenate(found)
    every["token"] |= np.uint64(2 * of_tests)
    return every


def same_rows(earlier: Hashes, owners: Index, now: Tallies) -> set[int]:
    """Return the owners of whose `earlier` tokens more recur than chance can explain."""
    then, found = equal_pairs(as_tokens(earlier), as_tokens(now["token"]))
    equal = (earlier[then] ^ now["token"][found]) <= _GROUP
    groups = 4 * owners + (earlier & _GROUP).astype(np.intp)
    sizes, groups, bits = np.bincount(groups), groups[then[equal]], now["bits"][found[equal]]
    order = np.argsort(groups)
    groups, bits = groups[order], bits[order]
    likely = np.flatnonzero(np.bincount(groups, bits) >= ENOUGH)
    low, high = np.searchsorted(groups, [likely, likely + 1]).tolist()
    return {
        group // 4
        for group, start, stop in zip(likely.tolist(), low, high, strict=True)
        if surprise_of_finds(bits[start:stop].tolist(), int(sizes[group])) >= ENOUGH
    }


def _telling(tokens: Hashes, bits: Matrix, of_values: bool) -> Tallies:
    found = np.zeros(len(tokens), TALLY)
    found["token"], found["bits"] = tokens & ~_GROUP | np.uint64(of_values), bits
    return found[bits >= 1]


def _of_columns(starts: NDArray[np.bool_], ranked: Index) -> Tallies:
    (count, rows), classes = ranked.shape, int(ranked[0].max()) + 1
    first = np.flatnonzero(starts)
    sizes = np.diff(first, append=starts.size)
    middle = np.repeat(2 * (first % rows) + sizes, sizes)  # twice the mean rank of equal values
    cell = (ranked + classes * np.arange(count)[:, None]).ravel()
    rising, tokens = mix(np.arange(2 * rows + 1, dtype=np.uint64)), np.zeros(count, np.uint64)
    for hashes in (rising, rising[::-1]):
        sums = np.zeros(count * classes, np.uint64)
        np.add.at(sums, cell, hashes[middle])
        tokens += mix(mix(sums).reshape(count, classes).sum(axis=1))

    # A change of class between untied neighbours is worth a bit, unless change is the rule.
    untied = starts & np.roll(starts, -1, axis=1)
    neighbours = untied[:, 1:] & untied[:, :-1]
    changes = (neighbours & (ranked[:, 1:] != ranked[:, :-1])).sum(axis=1)
    of_order = np.minimum(changes - (classes - 1), neighbours.sum(axis=1) - changes).clip(min=0)
    # The sizes of ties are chance too, unless they are all alike.
    uneven = np.flatnonzero((sizes[1:] != sizes[:-1]) & (first[1:] % rows > 0))
    of_ties = count_bits(np.minimum(sizes[uneven], sizes[uneven + 1]) / 2)
    of_ties = np.bincount(first[uneven] // rows, of_ties, count) - np.log2(count)
    return _telling(tokens, of_order + of_ties.clip(max=_MOST_FOR_TIES), of_values=False)


def _of_values(starts: NDArray[np.bool_], ranked: Index) -> Tallies:
    totals, rows = np.bincount(ranked[0]), ranked.shape[1]
    first = np.flatnonzero(starts)
    sizes, few = np.diff(first, append=starts.size), starts.sum(axis=1) <= _FEW_VALUES
    kept = np.flatnonzero((few[first // rows] | (2 * sizes > rows)) & (sizes < rows))
    kept = kept[np.argsort(np.abs(2 * sizes[kept] - rows), kind="stable")]
    kept = kept[: min(_MOST_VALUES, _MOST_COUNTS // len(totals))]
    number = np.full(len(first), len(kept))
    number[kept] = np.arange(len(kept))
    cell = np.repeat(number, sizes) * len(totals) + ranked.ravel()
    counts = np.bincount(cell, minlength=(len(kept) + 1) * len(totals)).reshape(-1, len(totals))

    # Classes go by their size, not by name. A value and all others are one column of 0 and 1.
    sides = [np.sort(side[:-1] + (totals << 32), axis=1) for side in (counts, totals - counts)]
    tokens = np.add(*(mix(mix(side.astype(np.uint64)).sum(axis=1)) for side in sides))
    tokens, distinct = np.unique(tokens, return_index=True)
    totals = np.sort(totals)
    shares = [side[distinct] % 2**32 / totals for side in sides]
    bits = count_bits(totals * shares[0] * (1 - shares[0]))
    # Classes of one size can change places, so each count may stand in for the later ones.
    uncertain = np.cumsum(bits > 0, axis=1)
    rivals: Index = uncertain - (uncertain - (bits > 0))[:, np.searchsorted(totals, totals)]
    bits = (bits - np.log2(rivals.clip(min=1)) * (bits > 0)).sum(axis=1)
    bits -= np.log2(_neighbours(shares, totals))
    return _telling(tokens, bits.clip(max=_MOST_FOR_A_VALUE), of_values=True)


def _neighbours(shares: list[Matrix], totals: Index) -> Matrix:
    """Count the values that could have each value's counts in another sample, itself included."""
    # On this scale, the counts of two samples differ with a variance of a half.
    own, opposite = (np.sqrt(totals) * np.arcsin(np.sqrt(each)) for each in shares)
    both = np.concatenate([own, opposite])
    squares = (own**2).sum(axis=1)[:, None] + (both**2).sum(axis=1) - 2 * own @ both.T
    return np.asarray(np.exp(-squares.clip(max=30)).sum(axis=1))
