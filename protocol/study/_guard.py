"""Know sealed rows by their hashes, and refuse them until they are opened."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._metrics import Flags
from protocol.core._rows import Container, Index
from protocol.errors import InputError, SealedError
from protocol.sealing import digest, row_hashes
from protocol.study.wrapping._subsets import origins_in, positions_in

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
    _form = ""

    def __init__(self, key: str, dev: NDArray[np.uint64], test: NDArray[np.uint64]) -> None:
        self._key, self._dev, self._sealed = key, dev, np.setdiff1d(test, dev)
        self.lifted = False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"lifted": False}

    def over(self, X_dev: Container, columns: Sequence[object]) -> "Guard":
        """Return the guard of transformed rows, which knows a test row by its old `columns`."""
        guard = copy(self)
        guard._dev, guard._root, guard._columns = _hashes(X_dev), self._root or self, columns
        guard._form = digest([list(map(str, column_names(X_dev))), category_levels(X_dev)])
        return guard

    def has_rows_of(self, other: "Guard") -> bool:
        return (self.digest, self._form) == (other.digest, other._form)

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
            if same_labels(y, labels):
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

    def sealed_among(self, held: "Container | Guard") -> Flags:
        """Tell the test rows among some rows, or among the development rows of another seal."""
        hashes = (held._root or held)._dev if isinstance(held, Guard) else _hashes(held)
        return np.isin(hashes, self._sealed)

    def trace(self, X: Container, index: pd.Index | None, labels_kept: bool) -> tuple[Index, Flags]:
        """Return the development row that each row was, or -1, and whether it has other values."""
        by_index, hashes = None, _hashes(X)
        own = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        if all(it is not None and it.is_unique for it in (index, own)):
            by_index = pd.Index(index).get_indexer(own)
        origins = origins_in(self._dev, hashes, by_index, labels_kept)
        return origins, (origins < 0) | (self._dev[origins] != hashes)

    def _refuse(self, X: Container, hashes: NDArray[np.uint64], way: str) -> None:
        sealed = np.isin(hashes, self._sealed)
        if self._columns and set(self._columns) <= set(column_names(X)):
            sealed = np.isin(_hashes(X[list(self._columns)]), self._sealed)
        if self._root:  # A step may have turned a development row into the like of a test row.
            sealed &= ~np.isin(hashes, self._dev)
        if count := int(sealed.sum()):
            raise SealedError(f"X holds {count:,} sealed test rows. {way}")


def same_labels(y: Container, labels: Container) -> bool:
    """Numbering by first appearance lets labels pass that have been encoded."""
    return np.array_equal(*(pd.factorize(np.ravel(each))[0] for each in (y, labels)))


def column_names(X: Container) -> list[object]:
    return list(getattr(X, "columns", ()))


def category_levels(X: Container) -> list[object]:
    """Return what the hashes of values leave out, and a model that reads their codes does not."""
    dtypes = enumerate(X.dtypes.tolist() if isinstance(X, pd.DataFrame) else ())
    return [[at, *map(str, it.categories)] for at, it in dtypes if type(it) is pd.CategoricalDtype]


def _hashes(X: Container) -> NDArray[np.uint64]:
    if isinstance(X, str) or not (hasattr(X, "__len__") or hasattr(X, "shape")):
        raise InputError(f"X must hold rows, such as split.X_dev, and is a {type(X).__name__}.")
    return row_hashes(X)
