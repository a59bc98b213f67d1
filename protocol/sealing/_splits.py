"""Draw test rows and validation folds.

No scikit-learn splitter is used, so that one seed gives one split under every version. Those
splitters also refuse rare classes and can leave a grouped fold empty.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._rows import Index, Sample
from protocol.errors import InputError

_TRAIN_ONLY, _OUTER_TEST, _UNUSED = -1, -2, -3
_GROUPED_DRAWS = 50


@dataclass(frozen=True)
class Folds:
    """Validation folds over the development rows, for one outer split: one number a row."""

    numbers: NDArray[np.int32]
    forward: bool = False

    @classmethod
    def around(cls, rows: int, train: Index, test: Index, inner: NDArray[np.int32]) -> Self:
        """Return folds over some of the rows, for an outer split that tests on others."""
        numbers = np.full(rows, _UNUSED, np.int32)
        numbers[train], numbers[test] = inner, _OUTER_TEST
        return cls(numbers)

    @property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def train(self) -> Index:
        """The rows that the final model is fitted on."""
        return np.flatnonzero(self.numbers >= _TRAIN_ONLY)

    @property
    def held_out(self) -> Index:
        return np.flatnonzero(self.numbers == _OUTER_TEST)

    def only(self, kept: Index) -> Self:
        """Return these folds without the use of any other row."""
        numbers = np.full_like(self.numbers, _UNUSED)
        numbers[kept] = self.numbers[kept]
        return type(self)(numbers, self.forward)

    def pairs(self) -> list[tuple[Index, Index]]:
        """Return the training and validation rows of each fold."""
        usable, pairs = self.numbers >= _TRAIN_ONLY, []
        for fold in range(self.count):
            train = self.numbers < fold if self.forward else self.numbers != fold
            pairs.append((np.flatnonzero(train & usable), np.flatnonzero(self.numbers == fold)))
        return pairs


def held_out(
    sample: Sample, order: NDArray[Any] | None, share: float, draw: np.random.RandomState
) -> NDArray[np.bool_]:
    """Pick `share` of the rows: the latest, whole groups, or in proportion from each class."""
    if order is not None:
        return np.asarray(time_blocks(order, [1 - share]) == 1)
    if sample.groups is not None:
        return _pick_groups(numbered(sample.y), numbered(sample.groups), share, draw)
    return _pick(numbered(sample.y), share, draw)


def shuffled(sample: Sample, blocks: NDArray[Any], draw: np.random.RandomState) -> NDArray[Any]:
    """Shuffle the labels inside each block: whole groups if each has one, else inside groups."""
    y = sample.y
    if sample.groups is None:
        return y[_permutation_within(blocks, draw)]
    units = numbered(sample.groups)
    first = np.unique(units, return_index=True)[1]
    if (y[first][units] == y).all():
        return np.asarray(y[first][_permutation_within(blocks[first], draw)][units])
    return y[_permutation_within(units, draw)]


def _permutation_within(blocks: NDArray[Any], draw: np.random.RandomState) -> Index:
    order = np.empty(len(blocks), np.intp)
    order[np.argsort(blocks, kind="stable")] = np.lexsort((draw.permutation(len(blocks)), blocks))
    return order


def numbered(values: NDArray[Any]) -> Index:
    """Number values by first appearance, so that renaming them changes no split."""
    return np.asarray(pd.factorize(values)[0])


def _pick(strata: Index, share: float, draw: np.random.RandomState) -> NDArray[np.bool_]:
    """Pick `share` of the units, in proportion from each stratum and never all of one."""
    sizes = np.bincount(strata)
    wanted = min(math.ceil(round(share * len(strata), 9)), int((sizes - 1).sum()))
    ideal = sizes * wanted / len(strata)
    quotas = np.minimum(ideal.astype(int), sizes - 1)
    luck = draw.uniform(0, 1e-9, len(sizes))
    for _ in range(wanted - int(quotas.sum())):
        quotas[np.where(quotas < sizes - 1, ideal - quotas + luck, -np.inf).argmax()] += 1
    shuffled = draw.permutation(len(strata))
    ranked = shuffled[np.argsort(strata[shuffled], kind="stable")]
    rank = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    picked = np.zeros(len(strata), bool)
    picked[ranked] = rank < np.repeat(quotas, sizes)
    return picked


def _pick_groups(
    labels: Index, groups: Index, share: float, draw: np.random.RandomState
) -> NDArray[np.bool_]:
    """Pick whole groups: of several draws, the one nearest to `share` of every class."""
    strata = labels[np.unique(groups, return_index=True)[1]]
    if (strata[groups] != labels).any():
        strata = np.zeros_like(strata)
    sizes = np.bincount(labels)

    def misfit(held: NDArray[np.bool_]) -> tuple[int, float]:
        counts = np.bincount(labels[held], minlength=len(sizes))
        return int((counts == sizes).sum()), float(np.abs(counts - share * sizes).sum())

    return min((_pick(strata, share, draw)[groups] for _ in range(_GROUPED_DRAWS)), key=misfit)


def deal(sample: Sample, folds: int, draw: np.random.RandomState, key: str) -> NDArray[np.int32]:
    """Deal rows, or whole groups, to folds so that each gets its share of every class.

    The sample's labels are `numbered`, and `key` is the setting that gave the number of folds.
    """
    labels, kind = sample.y, "rows" if sample.groups is None else "groups"
    units = np.arange(len(sample)) if sample.groups is None else numbered(sample.groups)
    count = int(units.max()) + 1
    if count < folds:
        raise InputError(
            f"There are too few {kind} for {folds} {key.replace('_', ' ')}: {count} to split. "
            + ("Use another design" if key == "blocks" else f"Lower `{key}`")
            + ", or add data."
        )
    shuffled = draw.permutation(count)
    dealt = np.empty(count, np.int32)
    if count == len(units):
        if np.bincount(labels).max() < folds and key == "folds":
            raise InputError(
                f"There are too few rows for {folds} folds: no class has {folds} development "
                "rows. Lower `folds`, or add data."
            )
        dealt[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(count) % folds
        return dealt
    table = np.zeros((count, int(labels.max()) + 1))
    np.add.at(table, (units, labels), 1)
    shares = table / np.maximum(table.sum(axis=0), 1)
    filled = np.zeros((folds, table.shape[1]))
    for unit in shuffled[np.argsort(-shares.max(axis=1)[shuffled], kind="stable")]:
        crowding = (filled * shares[unit]).sum(axis=1)
        dealt[unit] = np.lexsort((filled.sum(axis=1).round(12), crowding.round(15)))[0]
        filled[dealt[unit]] += shares[unit]
    return dealt[units]


def time_blocks(order: NDArray[Any], cuts: list[float]) -> Index:
    """Number blocks of time that end near the shares in `cuts`; equal times stay together."""
    _, moment, sizes = np.unique(order, return_inverse=True, return_counts=True)
    if len(sizes) <= len(cuts):
        raise InputError(
            f"`order` has too few different times: {len(sizes)} for {len(cuts) + 1} blocks of "
            "rows. Lower `folds`, or give a finer order."
        )
    before = np.cumsum(sizes)[:-1]
    starts: list[int] = []
    for index, cut in enumerate(cuts):
        nearest = int(np.abs(before - math.floor(round(cut * len(order), 9))).argmin()) + 1
        earliest, latest = (starts[-1] if starts else 0) + 1, len(sizes) - len(cuts) + index
        starts.append(min(max(nearest, earliest), latest))
    return np.searchsorted(starts, moment, side="right")


def forward_folds(order: NDArray[Any], folds: int) -> Folds:
    blocks = time_blocks(order, [(fold + 1) / (folds + 1) for fold in range(folds)])
    return Folds((blocks + _TRAIN_ONLY).astype(np.int32), forward=True)
