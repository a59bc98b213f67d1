"""Tell from a model's answers that it was made for other features or labels than it will get."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import minmax_scale, scale

from protocol.core._asking import ask_labels
from protocol.core._metrics import Floats
from protocol.core._rows import Container, copied, is_plain
from protocol.errors import SealedError
from protocol.search import cloned, seed_filled
from protocol.study.plan._accidents import HandedOut
from protocol.study.plan._outer_splits import Data, probe_rows

_LEAST_GAIN = 0.15  # in balanced accuracy
_SCALINGS = {"standardized": scale, "scaled to a range": minmax_scale, "in logarithms": np.log1p}


@dataclass(frozen=True)
class _Quiz:
    """The labels of the probe's rows."""

    data: Data

    @cached_property
    def y(self) -> Container:
        return self.data.sealed.dev.y[probe_rows(len(self.data.sealed.dev))]

    def accuracies(self, model: object, rows: Callable[[], Container]) -> Floats:
        """Return the plain and the balanced accuracy, or NaN if there is no answer."""
        _, codes, counts = np.unique(self.y, return_inverse=True, return_counts=True)
        with suppress(Exception), catch_warnings(action="ignore"):
            right = ask_labels(model, copied(rows()), self.data.classes).labels[0] == self.y
            return np.array([right.mean(), np.mean(np.bincount(codes, right) / counts)])
        return np.full(2, np.nan)

    def of_new_fit(self, model: object, rows: Container) -> float:
        """Return the balanced accuracy of copies that are fitted on half of the rows each."""
        with suppress(Exception), catch_warnings(action="ignore"):
            copy = seed_filled(cloned(getattr(model, "best_estimator_", model)), 0)
            said = cross_val_predict(copy, copied(rows), self.y, cv=2)
            return float(balanced_accuracy_score(self.y, said))
        return np.nan

    def far_above(self, accuracies: Floats) -> Floats:
        """Return what beats some accuracies, and chance, by three standard errors or more."""
        counts = np.unique(self.y, return_counts=True)[1]
        error = np.sqrt(np.sum(0.25 / counts)) / len(counts)
        plain, balanced = accuracies
        return np.array([plain, max(balanced, 1 / len(counts)) + max(_LEAST_GAIN, 3 * error)])


def refuse_other_coding(name: str, model: Any, handed: HandedOut, data: Data) -> None:
    """Refuse a model that a usual slip, and nothing else, makes far worse than it could be."""
    classes, is_estimator = data.classes, hasattr(model, "fit")
    is_relabelled = not np.array_equal(np.ravel(handed.y), handed.labels)
    if not (is_estimator or is_relabelled or classes.positive == 0):
        return
    quiz, rows = _Quiz(data), handed.transform(data.probe)
    own = quiz.accuracies(model, lambda: rows)
    if not (enough := quiz.far_above(own))[1] <= 1:
        return
    start = f'Model "{name}" is right on {own[0]:.0%} of the development rows'
    if len(classes) == 2 and (1 - own >= enough).all():
        if is_relabelled:
            raise SealedError(
                f"{start}, and split.y_dev was edited. The test labels have no such edit. Seal the "
                "labels as you want them, or choose a class with `positive`. Nothing was opened."
            )
        if classes.positive == 0 and ask_labels(model, copied(rows), classes).probabilities:
            raise SealedError(
                f"{start}. A single probability must be that of the positive class, "
                f'"{classes.labels[0]}". Let a function return that, or a column for each class in '
                "sorted order. Nothing was opened."
            )
    for how, other in _other_forms(handed, data.probe, rows) if is_estimator else ():
        if not ((there := quiz.accuracies(model, other)) >= enough).all():
            continue
        # A poor fit can be better there by luck, but is neither as good as a fit that was made
        # there, nor easily beaten here.
        is_at_home = there[1] >= quiz.of_new_fit(model, other()) - _LEAST_GAIN / 3
        if is_at_home and quiz.of_new_fit(model, rows) >= enough[1]:
            with suppress(Exception):  # An erratic fit with a seed shows that it was made here.
                if (handed.answers(model, data) == handed.answers(model, data, refit=True)).all():
                    return
            raise SealedError(
                f"{start}, and on {there[0]:.0%} of them {how}, so it was fitted on other values "
                "than the test rows will have. Put the preprocessing into a Pipeline, or make it "
                "with wider = split.transform(step), and unseal the split whose X_dev it was "
                "fitted on. To score it as it is, give its `predict` in its place. Nothing was "
                "opened."
            )


def _other_forms(
    handed: HandedOut, sealed: Container, rows: Container
) -> Iterator[tuple[str, Callable[[], Container]]]:
    for transform in handed.others:
        yield "as another split of this seal has them", partial(transform, sealed)
    for how, scaling in _SCALINGS.items():
        yield how, partial(_scaled, scaling, rows)


def _scaled(scaling: Callable[[Floats], Floats], rows: Container) -> Container:
    """Leave rows of length 1 or less alone: magnifying them helps any fit on few rows."""
    if not isinstance(rows, pd.DataFrame):
        values = np.asarray(rows, float)
        return scaling(values) if np.median(np.nansum(values**2, axis=1)) > 1.1 else rows
    made, numbers = rows.copy(), [name for name, dtype in rows.dtypes.items() if is_plain(dtype)]
    if len(numbers) == rows.shape[1]:
        return pd.DataFrame(_scaled(scaling, rows.to_numpy(float)), rows.index, rows.columns)
    made[numbers] = _scaled(scaling, rows[numbers].to_numpy(float))
    return made
