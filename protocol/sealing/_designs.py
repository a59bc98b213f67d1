"""The designs: which rows are tested, on which outer splits, and how each is validated."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from protocol.core._random import Purpose, random_stream
from protocol.core._rows import Index, Sample
from protocol.errors import InputError
from protocol.sealing._splits import Folds, deal, forward_folds, held_out, numbered, shuffled


@dataclass(frozen=True)
class Split:
    """Positions of the development rows and of the withheld ones, and each outer split's folds."""

    dev: Index
    test: Index
    folds: list[Folds]


@dataclass(frozen=True)
class Design:
    """A holdout: the case of one outer split, whose test rows are withheld from development."""

    name: ClassVar[str] = "holdout"
    withholds: ClassVar[bool] = True

    seed: int
    test_size: float
    folds: int
    outer_folds: int | None = None

    @staticmethod
    def of(seed: int, test_size: float, folds: int, outer_folds: int | None = None) -> "Design":
        return (NestedCV if outer_folds else Design)(seed, test_size, folds, outer_folds)

    def require_test_set(self, purpose: str) -> None:
        """Refuse what needs test rows that are no development rows."""
        if not self.withholds:
            raise InputError(
                f'The design "{self.name}" trains on every row and tests on every row, so it '
                f'cannot be used with {purpose}. Use "holdout".'
            )

    def split(self, sample: Sample, order: NDArray[Any] | None, own_test: bool) -> Split:
        """Split the rows. With its `own_test` set, all rows of a dataset are for development."""
        if order is not None and sample.groups is not None:
            raise InputError(
                "`order` and `groups` cannot be used together. Keep the one that matters."
            )
        if order is not None or own_test:
            self.require_test_set("`test`" if order is None else "`order`")
        held = np.zeros(len(sample), bool)
        if self.withholds and not own_test:
            draw = random_stream(self.seed, Purpose.TEST_ROWS)
            if not (held := held_out(sample, order, self.test_size, draw)).any():
                raise InputError(
                    "There are too few rows or groups for a test set: every class must keep one "
                    "for development. Check the target and the groups, or add data."
                )
        dev = np.flatnonzero(~held)
        rows = replace(sample, X=None).take(dev)
        rows = replace(rows, y=numbered(rows.y))
        if not rows.y.any():
            raise InputError(
                "The development rows hold one class only. Lower test_size or add data."
            )
        folds = self._folds(rows) if order is None else [forward_folds(order[dev], self.folds)]
        return Split(dev, np.flatnonzero(held), folds)

    def tested(self, folds: Folds, test: Sample) -> Index:
        """Return which of the test rows an outer split predicts."""
        return np.arange(len(test))

    def shuffle(self, dev: Sample, folds: Folds, share: float, number: int) -> tuple[Sample, Folds]:
        """Keep a share of the development rows, and shuffle their labels inside every fold."""
        kept, y = self._kept(dev, share, part=0), dev.y.copy()
        draw = random_stream(self.seed, Purpose.SHUFFLED_DEVELOPMENT, number)
        y[kept] = shuffled(dev.take(kept), folds.numbers[kept], draw)
        return replace(dev, y=y), folds.only(kept)

    def shuffle_test(
        self, dev: Sample, folds: Folds, test: Sample, share: float, number: int
    ) -> tuple[Index, Sample]:
        """Return the test rows that go with what `shuffle` gave, and their shuffled labels."""
        kept = self._kept(test, share, part=1)
        draw, rows = random_stream(self.seed, Purpose.SHUFFLED_TEST, number), test.take(kept)
        return kept, replace(rows, y=shuffled(rows, np.zeros(len(rows)), draw))

    def _kept(self, sample: Sample, share: float, part: int) -> Index:
        order = random_stream(self.seed, Purpose.RERUN_ROWS, part).permutation(len(sample))
        return np.sort(order[: max(1, int(share * len(sample)))])

    def _folds(self, dev: Sample) -> list[Folds]:
        return [Folds(deal(dev, self.folds, random_stream(self.seed, Purpose.FOLDS), "folds"))]


class NestedCV(Design):
    """Every row is tested by one outer split, and trains and validates the others."""

    name = "nested-cv"
    withholds = False

    def tested(self, folds: Folds, test: Sample) -> Index:
        return folds.held_out

    def shuffle_test(
        self, dev: Sample, folds: Folds, test: Sample, share: float, number: int
    ) -> tuple[Index, Sample]:
        return folds.held_out, dev.take(folds.held_out).numbered()

    def _folds(self, dev: Sample) -> list[Folds]:
        count, draw = self.outer_folds or 1, random_stream(self.seed, Purpose.OUTER_FOLDS)
        outer = deal(dev, count, draw, "outer_folds")
        return [
            Folds.around(held, deal(dev.take(np.flatnonzero(~held)), self.folds, draw, "folds"))
            for held in (outer == fold for fold in range(count))
        ]
