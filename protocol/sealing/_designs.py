"""The designs: which rows are tested, on which outer splits, and how each is validated."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from protocol.core._random import Purpose, random_stream
from protocol.core._rows import Index, Sample
from protocol.errors import InputError
from protocol.sealing._splits import (
    Folds,
    deal,
    forward_folds,
    held_out,
    numbered,
    shuffled,
    time_blocks,
)

BLOCKS = 10

Pairs = Sequence[tuple[Index, Index]]


@dataclass(frozen=True)
class Layout:
    """What a dataset brings to its design: when each row was observed, a test set, or splits."""

    order: NDArray[Any] | None = None
    own_test: bool = False
    splits: Pairs = ()


@dataclass(frozen=True)
class Split:
    """Positions of the development rows and of the withheld ones, and each outer split's folds.

    `blocks` numbers the withheld rows, if they are predicted one block after another.
    """

    dev: Index
    test: Index
    folds: list[Folds]
    blocks: Index | None = None


@dataclass(frozen=True)
class Design:
    """A holdout: the case of one outer split, whose test rows are withheld from development."""

    name: ClassVar[str] = "holdout"
    withholds: ClassVar[bool] = True
    own_seeds: ClassVar[bool] = False  # whether each outer fit draws seeds of its own
    takes: ClassVar[tuple[str, ...]] = ("`order`", "`test`", "a passphrase", "outside models")
    because: ClassVar[str] = ""
    way_out: ClassVar[str] = 'Set design = "holdout"'

    seed: int
    test_size: float
    folds: int
    outer_folds: int | None = None

    @staticmethod
    def of(name: str | None = None, **fields: Any) -> "Design":
        """Return the design that was `stored`."""
        return DESIGNS[name or (NestedCV if fields.get("outer_folds") else Design).name](**fields)

    @property
    def stored(self) -> dict[str, Any]:
        """What the ledger holds. The first release's two designs are known without a name."""
        return asdict(self) | ({} if type(self) in (Design, NestedCV) else {"name": self.name})

    @property
    def overlap(self) -> float | None:
        """n_test / n_train, if the outer splits are not those of k-fold cross-validation."""
        return None

    @property
    def blocks(self) -> int:
        """In how many steps the withheld rows are predicted, each by a fit of its own."""
        return 1

    def require(self, feature: str) -> None:
        """Refuse a feature of a study that this design cannot have."""
        if feature not in self.takes:
            raise InputError(
                f'The design "{self.name}" {self.because}, so it cannot be used with {feature}. '
                f"{self.way_out}, in a new folder if the data is sealed already."
            )

    def marks(self, part: int) -> dict[str, int]:
        """Return the columns that tell an outer split's predictions from the others'."""
        return {}

    def split(self, sample: Sample, layout: Layout) -> Split:
        """Split the rows. With its own test set, all rows of a dataset are for development."""
        order, sample = layout.order, replace(sample, X=None)
        if order is not None and sample.groups is not None:
            raise InputError(
                "`order` and `groups` cannot be used together. Keep the one that matters."
            )
        for feature, used in (("`order`", order is not None), ("`test`", layout.own_test)):
            if used:
                self.require(feature)
        stages = np.zeros(len(sample), int)
        withholds = self.withholds and not layout.own_test
        if withholds and not (stages := self._stages(sample, order)).any():
            raise InputError(
                "There are too few rows or groups for a test set: every class must keep one for "
                "development. Check the target and the groups, or add data."
            )
        dev, test = np.flatnonzero(stages == 0), np.flatnonzero(stages)
        rows = replace(sample.take(dev), y=numbered(sample.y[dev]))
        if not rows.y.any():
            raise InputError(
                "The development rows hold one class only. Lower test_size or add data."
            )
        forward = None if order is None else [forward_folds(order[dev], self.folds)]
        blocks = stages[test] - 1 if stages.max() > 1 else None
        return Split(dev, test, forward or self._folds(rows, layout), blocks)

    def tested(self, folds: Folds, test: Sample) -> Index:
        """Return which of the test rows an outer split predicts."""
        return np.arange(len(test))

    def shuffle(self, dev: Sample, folds: Folds, share: float, number: int) -> tuple[Sample, Folds]:
        """Keep a share of the development rows, and shuffle their labels inside every fold."""
        kept, y = self._kept(dev, share, part=0), dev.y.copy()
        draw = random_stream(self.seed, Purpose.SHUFFLED_DEVELOPMENT, number)
        y[kept] = shuffled(dev.take(kept), folds.numbers[kept], draw)
        return dev.relabelled(y), folds.only(kept)

    def shuffle_test(
        self, dev: Sample, folds: Folds, test: Sample, share: float, number: int
    ) -> tuple[Index, Sample]:
        """Return the test rows that go with what `shuffle` gave, and their shuffled labels."""
        kept = self._kept(test, share, part=1)
        draw, rows = random_stream(self.seed, Purpose.SHUFFLED_TEST, number), test.take(kept)
        return kept, rows.relabelled(shuffled(rows, np.zeros(len(rows)), draw))

    def _kept(self, sample: Sample, share: float, part: int) -> Index:
        order = random_stream(self.seed, Purpose.RERUN_ROWS, part).permutation(len(sample))
        return np.sort(order[: max(1, int(share * len(sample)))])

    def _stages(self, sample: Sample, order: NDArray[Any] | None) -> Index:
        """Number each row: 0 for development, and from 1 the blocks that are tested in turn."""
        draw = random_stream(self.seed, Purpose.TEST_ROWS)
        return held_out(sample, order, self.test_size, draw).astype(np.intp)

    def _folds(self, dev: Sample, layout: Layout) -> list[Folds]:
        return [Folds(deal(dev, self.folds, random_stream(self.seed, Purpose.FOLDS), "folds"))]


class Progressive(Design):
    """Of ten blocks the first are for development; each later one is predicted from all before."""

    name = "progressive"
    own_seeds = True
    takes = ("`order`", "a passphrase")
    because = "fits each model again for every block of test rows"

    @property
    def blocks(self) -> int:
        return BLOCKS - int(np.clip(round(BLOCKS * (1 - self.test_size)), 1, BLOCKS - 1))

    def _stages(self, sample: Sample, order: NDArray[Any] | None) -> Index:
        development = BLOCKS - self.blocks
        if order is not None:
            blocks = time_blocks(order, [cut / BLOCKS for cut in range(1, BLOCKS)])
            return np.maximum(blocks - development + 1, 0)
        rows, draw = replace(sample, y=numbered(sample.y)), random_stream(self.seed, Purpose.BLOCKS)
        stages = np.maximum(deal(rows, BLOCKS, draw, "blocks") - development + 1, 0)
        units = np.arange(len(rows)) if rows.groups is None else numbered(rows.groups)
        for label in range(rows.y.max() + 1):  # a class that tuning never saw could not be scored
            members = np.flatnonzero(rows.y == label)
            if stages[members].all():
                stages[units == units[members[stages[members].argmin()]]] = 0
        return np.asarray(np.unique(stages, return_inverse=True)[1])


class NestedCV(Design):
    """Every row is tested by one outer split, and trains and validates the others."""

    name = "nested-cv"
    withholds = False
    takes = ()
    because = "trains on every row and tests on every row"

    def marks(self, part: int) -> dict[str, int]:
        return {"fold": part}

    def tested(self, folds: Folds, test: Sample) -> Index:
        return folds.held_out

    def shuffle_test(
        self, dev: Sample, folds: Folds, test: Sample, share: float, number: int
    ) -> tuple[Index, Sample]:
        return folds.held_out, dev.take(folds.held_out).numbered()

    def _folds(self, dev: Sample, layout: Layout) -> list[Folds]:
        return self._k_fold(dev, random_stream(self.seed, Purpose.OUTER_FOLDS))

    def _k_fold(self, dev: Sample, draw: np.random.RandomState) -> list[Folds]:
        outer = deal(dev, count := self.outer_folds or 1, draw, "outer_folds")
        pairs = ((np.flatnonzero(outer != k), np.flatnonzero(outer == k)) for k in range(count))
        return [self._inside(dev, *pair, draw) for pair in pairs]

    def _inside(self, dev: Sample, train: Index, test: Index, draw: np.random.RandomState) -> Folds:
        return Folds.around(len(dev), train, test, deal(dev.take(train), self.folds, draw, "folds"))


@dataclass(frozen=True)
class RepeatedCV(NestedCV):
    """Nested cross-validation several times over, on folds that are dealt anew."""

    name = "repeated-cv"
    own_seeds = True

    repeats: int = 3

    def marks(self, part: int) -> dict[str, int]:
        return {"fold": part, "repeat": part // (self.outer_folds or 1)}

    def _folds(self, dev: Sample, layout: Layout) -> list[Folds]:
        draws = (random_stream(self.seed, Purpose.REPEATS, each) for each in range(self.repeats))
        return [folds for draw in draws for folds in self._k_fold(dev, draw)]


@dataclass(frozen=True)
class OwnSplits(NestedCV):
    """A benchmark's own outer splits. `outer_folds` is k if they are repeats of k-fold."""

    name = "splits"
    own_seeds = True
    because = "tests on rows that other splits train on"
    way_out = "Leave out `splits`"

    splits: str = ""  # their digest
    test_over_train: float = 0.0

    @classmethod
    def given(cls, seed: int, folds: int, splits: Pairs, rows: int) -> Self:
        sha = hashlib.sha256()
        for part in (part for pair in splits for part in pair):
            sha.update(len(part).to_bytes(8, "little") + part.astype("<i8").tobytes())
        trained, tested = (sum(len(pair[side]) for pair in splits) for side in (0, 1))
        share = tested / (trained + tested)
        return cls(seed, share, folds, _k_of(splits, rows), sha.hexdigest(), tested / trained)

    @property
    def overlap(self) -> float | None:
        return None if self.outer_folds else self.test_over_train

    def marks(self, part: int) -> dict[str, int]:
        return {"fold": part} | ({"repeat": part // self.outer_folds} if self.outer_folds else {})

    def _folds(self, dev: Sample, layout: Layout) -> list[Folds]:
        draw = random_stream(self.seed, Purpose.OUTER_FOLDS)
        return [self._inside(dev, *pair, draw) for pair in layout.splits]


def _k_of(splits: Pairs, rows: int) -> int | None:
    """Return k if the splits are whole repeats of k-fold cross-validation, one after another."""
    k = int(np.searchsorted(np.cumsum([len(test) for _, test in splits]), rows)) + 1
    if len(splits) % k or any(len(train) + len(test) != rows for train, test in splits):
        return None
    repeats = (splits[start : start + k] for start in range(0, len(splits), k))
    tested = (np.sort(np.concatenate([test for _, test in each])) for each in repeats)
    return k if all(np.array_equal(each, np.arange(rows)) for each in tested) else None


DESIGNS: dict[str, type[Design]] = {
    each.name: each for each in (Design, Progressive, NestedCV, RepeatedCV, OwnSplits)
}
