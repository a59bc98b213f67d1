"""Know sealed rows by their hashes, and refuse them until they are opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray

from protocol.core._rows import Container
from protocol.errors import InputError, SealedError
from protocol.sealing import row_hashes

_being_opened: ContextVar[str | None] = ContextVar("being_opened", default=None)


class Guard:
    """Holds no row. A test row with a copy among the development rows cannot be told from it."""

    def __init__(self, key: str, dev: NDArray[np.uint64], test: NDArray[np.uint64]) -> None:
        self._key, self._dev, self._sealed = key, dev, np.setdiff1d(test, dev)
        self.lifted = False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"lifted": False}

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Let the opening itself pass, through any copy of this guard that a model holds."""
        token = _being_opened.set(self._key)
        try:
            yield
        finally:
            _being_opened.reset(token)

    def refuse_sealed(self, X: Container) -> None:
        if not self.lifted and _being_opened.get() != self._key:
            self._refuse(
                _hashes(X), "Use split.X_dev; split.unseal({...}) scores all models on them, once."
            )

    def require_dev(self, X: Container) -> None:
        hashes = _hashes(X)
        way = "Search on split.X_dev and split.y_dev."
        self._refuse(hashes, way + " To fit on all rows after opening, clone best_estimator_.")
        if not np.array_equal(hashes, self._dev):
            how = f"has {len(hashes):,} rows, not {len(self._dev):,}"
            if len(hashes) == len(self._dev):
                reordered = np.array_equal(np.sort(hashes), np.sort(self._dev))
                how = "has them in another order" if reordered else "has other values"
            raise InputError(
                f"The split's folds need its development rows in their order, and X {how}. Pass "
                "split.X_dev as it is, and put preprocessing into a Pipeline inside the search."
            )

    def count_sealed(self, X: Container) -> int:
        return int(np.isin(_hashes(X), self._sealed).sum())

    def development_share(self, X: Container) -> float:
        return float(np.isin(_hashes(X), self._dev).mean())

    def _refuse(self, hashes: NDArray[np.uint64], way: str) -> None:
        if count := int(np.isin(hashes, self._sealed).sum()):
            raise SealedError(f"X holds {count:,} sealed test rows. {way}")


def _hashes(X: Container) -> NDArray[np.uint64]:
    if isinstance(X, str) or not (hasattr(X, "__len__") or hasattr(X, "shape")):
        raise InputError(f"X must hold rows, such as split.X_dev, and is a {type(X).__name__}.")
    return row_hashes(X)
