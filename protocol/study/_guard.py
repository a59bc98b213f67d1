"""Know sealed rows by their hashes, and refuse them until they are opened."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._rows import Container, Index
from protocol.errors import InputError, SealedError
from protocol.sealing import row_hashes
from protocol.study.wrapping._subsets import positions_in

_being_opened: ContextVar[str | None] = ContextVar("being_opened", default=None)
_NEW_FEATURES = (
    "Make new features with split.transform(step), or put preprocessing into a Pipeline inside "
    "the search."
)


class Guard:
    """Holds no row. A test row with a copy among the development rows cannot be told from it."""

    # That of transformed rows has the guard of the rows as sealed, and their columns' names.
    _root: "Guard | None" = None
    _columns: Sequence[object] = ()

    def __init__(self, key: str, dev: NDArray[np.uint64], test: NDArray[np.uint64]) -> None:
        self._key, self._dev, self._sealed = key, dev, np.setdiff1d(test, dev)
        self.lifted = False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"lifted": False}

    def over(self, X_dev: Container, columns: Sequence[object]) -> "Guard":
        """Return the guard of transformed rows, which knows a test row by its old `columns`."""
        guard = copy(self)
        guard._dev, guard._root, guard._columns = _hashes(X_dev), self._root or self, columns
        return guard

    @property
    def digest(self) -> str:
        """Stands for the development rows."""
        return hashlib.sha256(self._dev.tobytes()).hexdigest()

    @property
    def is_opening(self) -> bool:
        return _being_opened.get() == self._key

    def lift(self) -> None:
        (self._root or self).lifted = True

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Let the opening itself pass, through any copy of this guard that a model holds."""
        token = _being_opened.set(self._key)
        try:
            yield
        finally:
            _being_opened.reset(token)

    def refuse_sealed(self, X: Container) -> None:
        if not ((self._root or self).lifted or self.is_opening):
            self._refuse(
                X,
                _hashes(X),
                "Use split.X_dev; split.unseal({...}) scores all models on them, once.",
            )

    def require_dev(self, X: Container) -> None:
        self._require_whole(self._searched(X))

    def locate(self, X: Container, y: Container, labels: Container) -> Index:
        """Return where some development rows stand among all, which have these `labels`."""
        hashes = self._searched(X)
        if len(hashes) == len(self._dev) and np.array_equal(np.sort(hashes), np.sort(self._dev)):
            self._require_whole(hashes)
            # Numbering by first appearance lets labels pass that a wrapper has encoded.
            if np.array_equal(pd.factorize(y)[0], pd.factorize(labels)[0]):
                return np.arange(len(hashes))
        if strange := int((~np.isin(hashes, self._dev)).sum()):
            raise InputError(
                f"X has other values than the split's development rows in {strange:,} of its "
                f"{len(hashes):,} rows. Pass rows of split.X_dev as they are. {_NEW_FEATURES}"
            )
        return positions_in(self._dev, labels, hashes, y)

    def _searched(self, X: Container) -> NDArray[np.uint64]:
        hashes, way = _hashes(X), "Search on split.X_dev and split.y_dev."
        self._refuse(X, hashes, way + " To fit on all rows after opening, clone best_estimator_.")
        return hashes

    def _require_whole(self, hashes: NDArray[np.uint64]) -> None:
        if not np.array_equal(hashes, self._dev):
            how = f"has {len(hashes):,} rows, not {len(self._dev):,}"
            if len(hashes) == len(self._dev):
                reordered = np.array_equal(np.sort(hashes), np.sort(self._dev))
                how = "has them in another order" if reordered else "has other values"
            raise InputError(
                f"The split's folds need its development rows in their order, and X {how}. Pass "
                f"split.X_dev as it is. {_NEW_FEATURES}"
            )

    def count_sealed(self, X: Container) -> int:
        return int(np.isin(_hashes(X), self._sealed).sum())

    def development_share(self, X: Container) -> float:
        return float(np.isin(_hashes(X), self._dev).mean())

    def _refuse(self, X: Container, hashes: NDArray[np.uint64], way: str) -> None:
        sealed = np.isin(hashes, self._sealed)
        if self._columns and set(self._columns) <= set(getattr(X, "columns", ())):
            sealed = np.isin(_hashes(X[list(self._columns)]), self._sealed)
        if self._root:  # A step may have turned a development row into the like of a test row.
            sealed &= ~np.isin(hashes, self._dev)
        if count := int(sealed.sum()):
            raise SealedError(f"X holds {count:,} sealed test rows. {way}")


def _hashes(X: Container) -> NDArray[np.uint64]:
    if isinstance(X, str) or not (hasattr(X, "__len__") or hasattr(X, "shape")):
        raise InputError(f"X must hold rows, such as split.X_dev, and is a {type(X).__name__}.")
    return row_hashes(X)
