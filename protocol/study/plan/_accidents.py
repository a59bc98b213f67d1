"""A split's rows as a notebook has left them, and the edits that would give a wrong number."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from warnings import catch_warnings

import numpy as np
import pandas as pd

from protocol.core._asking import ask_labels
from protocol.core._metrics import Flags
from protocol.core._predictions import Predictions
from protocol.core._rows import Container, Index, copied, is_polars, is_sparse, row_count, take
from protocol.errors import SealedError
from protocol.search import cloned, seed_filled
from protocol.study._guard import Guard, category_levels, column_names, same_labels
from protocol.study.plan._outer_splits import Data, probe_rows
from protocol.study.wrapping._transforms import Recipe, Transform


@dataclass(frozen=True, eq=False)
class HandedOut:
    """A split's `X_dev` and `y_dev` as its user has left them, and what they were when sealed.

    The `transform`, which was fitted by the `recipe`, makes such rows from sealed ones, and those
    in `others` make the rows of the seal's other splits.
    """

    X: Container
    y: Container
    guard: Guard
    index: pd.Index | None
    labels: Container
    recipe: Recipe
    transform: Transform
    others: Sequence[Transform]

    def refuse_edits(self, name: str, ask: Callable[[Container], Predictions], data: Data) -> None:
        """Refuse an estimator that answers for `X` otherwise than for those rows as sealed."""
        if not row_count(self.X):
            return
        (origins, changed), probe = self._traced, self.transform(data.probe)
        changed = changed | (category_levels(self.X) != category_levels(probe))
        if not changed.any() and column_names(self.X) == column_names(probe):
            return
        edits = np.flatnonzero(changed & (origins >= 0))
        picked = edits[probe_rows(len(edits))] if len(edits) else probe_rows(len(origins))
        try:
            edited = ask(take(self.X, picked))
        except Exception:  # so it was not fitted on the edited rows
            return
        with suppress(Exception):
            ask(probe)
            if len(edits):
                sealed = take(data.formed(data.sealed.dev_features()), origins[picked])
                if ask(self.transform(sealed)).agrees(edited):
                    return
            elif np.mean(origins >= 0) > 0.25:  # rows were added, and the old keep their values
                return
        raise SealedError(
            f'split.X_dev was edited, and model "{name}" answers otherwise for it than for those '
            "rows as they were sealed. The test rows have no such edit, so the score would be "
            "wrong. Make the edit with wider = split.transform(step), which starts from the rows "
            "as they were sealed, then fit on wider.X_dev and call wider.unseal. Or put the edit "
            "into a Pipeline. Nothing was opened."
        )

    def answers(self, model: object, data: Data, refit: bool = False) -> Container:
        """Return an estimator's labels for the development rows, or those of a copy fitted there.

        That costs a whole fit, so it is only asked for before a refusal.
        """
        X = self.transform(data.formed(data.sealed.dev_features()))
        with catch_warnings(action="ignore"):
            if refit:
                copy = seed_filled(cloned(getattr(model, "best_estimator_", model)), 0)
                model = copy.fit(copied(X), data.sealed.dev.y)
            return ask_labels(model, copied(X), data.classes).labels[0]

    @cached_property
    def _traced(self) -> tuple[Index, Flags]:
        return self.guard.trace(self.X, self.index, same_labels(self.y, self.labels))


def recombined(X: Container) -> Container:
    """Return rows that no fit has seen: on its training rows a refitted model often agrees."""
    draw, count = np.random.RandomState(0), row_count(X)
    if is_polars(X):
        return type(X)(recombined(X.to_pandas()))
    if isinstance(X, pd.DataFrame):
        columns = [
            take(column, draw.permutation(count)).set_axis(X.index) for _, column in X.items()
        ]
        return pd.concat(columns, axis=1).set_axis(X.columns, axis=1)
    if is_sparse(X):
        return X.maximum(take(X, draw.permutation(count))).asformat(X.format)
    if isinstance(X, np.ndarray) and X.ndim > 1:
        return np.take_along_axis(X, draw.rand(*X.shape).argsort(axis=0), axis=0)
    return X
