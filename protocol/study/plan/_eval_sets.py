"""Which rows of a training part are held out for early stopping."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from protocol.core._random import Purpose, random_stream
from protocol.core._rows import Index, Sample
from protocol.sealing import Sealed, held_out


@dataclass(frozen=True, eq=False)
class EvalRows:
    """Picks as the test rows were picked: the latest, whole groups, or from each class."""

    seed: int
    groups: NDArray[Any] | None
    times: Index | None

    @classmethod
    def of(cls, sealed: Sealed) -> Self:
        """Return the rule for a dataset's development rows."""
        times = sealed.dev.times
        if times is None and sealed.entry.ordered:  # the first release kept only the blocks
            times = sealed.folds[0].numbers.astype(np.intp)
        return cls(sealed.design.seed, sealed.dev.numbered().groups, times)

    def joined(self, test: Sample, order: Index) -> Self:
        """Add the test rows, which have other groups and later times, and put all in `order`."""

        def after(own: Index, theirs: Index | None) -> Index:
            theirs = np.arange(len(test)) if theirs is None else theirs
            return np.asarray(np.concatenate([own, own.max() + 1 + theirs])[order])

        return replace(
            self,
            groups=None if self.groups is None else after(self.groups, test.groups),
            times=None if self.times is None else after(self.times, test.times),
        )

    def __call__(self, train: Index, y: NDArray[Any], share: float) -> NDArray[np.bool_]:
        rows = Sample(y, np.arange(len(y)), self.groups, times=self.times).take(train)
        # The first forward fold may train on a single moment, which has no order to keep.
        times = rows.times if rows.times is not None and np.ptp(rows.times) else None
        return held_out(rows, times, share, random_stream(self.seed, Purpose.EVAL_SET))
