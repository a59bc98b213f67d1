"""Answer many candidates from one fit, with exactly the predictions of separate fits.

A shortcut is a module with `CLASSES`, the exact classes it serves; `PARAMETERS`, in which the
candidates of a group may differ; and `answer`. A candidate that `answer` does not yield is fitted
on its own, and so is the whole group if anything raises.
"""

from collections.abc import Iterator
from typing import Any, Protocol

from protocol.search._model import Params
from protocol.search._traits import known_name
from protocol.search.sharing import (
    _boosting_rounds,
    _forests,
    _kernel,
    _neighbours,
    _pruning,
    _staged_boosters,
)
from protocol.search.sharing._answer import Fitter


class Shortcut(Protocol):
    """The interface of a shortcut's module."""

    CLASSES: tuple[str, ...]
    PARAMETERS: tuple[str, ...]

    def answer(
        self,
        estimator: Any,
        fit: Fitter,
        variants: list[Params],
        X: Any,
        y: Any,
        new: Any,
    ) -> Iterator[tuple[int, Any]]:
        """Yield a variant's position, and what its fit on `X` and `y` would predict for `new`.

        `estimator` is only read.
        """


_SHORTCUTS: tuple[Shortcut, ...] = (
    _forests,
    _kernel,
    _neighbours,
    _pruning,
    _boosting_rounds,
    _staged_boosters,
)


def shortcut_for(estimator: Any) -> Shortcut | None:
    """Find the shortcut for an estimator's exact class."""
    name = known_name(estimator)
    return next((each for each in _SHORTCUTS if name in each.CLASSES), None)


def serves_one(estimator: Any) -> bool:
    """Tell whether an estimator's shortcut may beat a plain fit for a single candidate too."""
    return known_name(estimator) in (*_forests.CLASSES, "HistGradientBoostingClassifier")
