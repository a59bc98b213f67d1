"""What models predict, as arrays and as the table that is stored and analysed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._classes import AnswerError, Classes
from protocol.core._metrics import NEEDS, Floats, Needs

_PREFIXES = {"probabilities": "proba", "scores": "score"}


@dataclass(frozen=True, eq=False)
class Predictions:
    """Labels by seed and row, and any scores by seed, row and class, in the classes' order.

    `lacking` says why a model that should give scores or probabilities did not.
    """

    labels: NDArray[Any]
    scores: Floats | None = None
    probabilities: bool = False
    seeds: tuple[int, ...] = (0,)
    lacking: str | None = None

    @classmethod
    def stack(cls, each: Sequence[Self], seeds: Sequence[int]) -> Self:
        """Join the predictions of several seeds, with the kind of scores that all of them have."""
        holds = min((one.holds for one in each), key=NEEDS.index)
        return cls(
            np.concatenate([one.labels for one in each]),
            None if holds == "labels" else np.concatenate([np.asarray(one.scores) for one in each]),
            holds == "probabilities",
            tuple(seeds),
            next((one.lacking for one in each if one.lacking), None),
        )

    @classmethod
    def of_table(cls, table: pd.DataFrame, classes: Classes) -> Self:
        """Read a table of one seed, as `prediction_table` makes it."""
        labels, holds = table["y_pred"].to_numpy()[None], table_holds(table)
        if holds == "labels":
            return cls(labels)
        scores = table[_score_columns(holds, classes)].to_numpy()
        return cls(labels, scores[None], holds == "probabilities", (int(table["seed"].iloc[0]),))

    @property
    def holds(self) -> Needs:
        return "labels" if self.scores is None else NEEDS[1 + self.probabilities]

    def equals(self, other: Self) -> bool:
        same_scores = np.array_equal(np.asarray(self.scores), np.asarray(other.scores))
        return same_scores and np.array_equal(self.labels, other.labels)

    def agrees(self, other: Self) -> bool:
        """Tell whether two answers are the same but for rounding."""
        if self.holds != other.holds or not np.array_equal(self.labels, other.labels):
            return False
        return self.scores is None or other.scores is None or np.allclose(self.scores, other.scores)

    def require(self, needs: Needs) -> Self:
        if not suffices(self.holds, needs):
            cause = self.lacking or f"it gives {self.holds}"
            raise AnswerError(f"the metric or threshold needs finite {needs}, and {cause}")
        return self

    def positive_scores(self, classes: Classes) -> Floats:
        """Return the positive class's score by seed and row."""
        return np.asarray(self.require("scores").scores)[:, :, classes.positive]

    def at_threshold(self, threshold: float | None, classes: Classes) -> Self:
        """Call a row positive when its score is at least `threshold`; None changes nothing."""
        if threshold is None:
            return self
        side = classes.positive
        chosen = np.where(self.positive_scores(classes) >= threshold, side, 1 - side)
        return replace(self, labels=np.array(classes.labels)[chosen])


def suffices(holds: Needs, needs: Needs) -> bool:
    return NEEDS.index(holds) >= NEEDS.index(needs)


def prediction_table(
    parts: Sequence[tuple[Predictions, pd.DataFrame]], classes: Classes
) -> pd.DataFrame:
    """Join predictions to their rows (`row`, `y_true` and more), seed by seed.

    The parts are folds. One that was fitted once answers for every seed.
    """
    seeds = max((predicted.seeds for predicted, _ in parts), key=len)
    holds = min((predicted.holds for predicted, _ in parts), key=NEEDS.index)
    truths = [{name: column.to_numpy() for name, column in it.items()} for _, it in parts]
    pieces = []
    for place, seed in enumerate(seeds):
        for (predicted, _), truth in zip(parts, truths, strict=True):
            own = min(place, len(predicted.seeds) - 1)
            columns = {"seed": np.full(len(truth["row"]), seed), **truth}
            columns["y_pred"] = predicted.labels[own]
            if predicted.scores is not None and holds != "labels":
                names = _score_columns(holds, classes)
                columns |= dict(zip(names, predicted.scores[own].T, strict=True))
            pieces.append(columns)
    rows = np.concatenate([truth["row"] for truth in truths])
    order = np.argsort(rows, kind="stable") if len(parts) > 1 else np.arange(len(rows))
    order = (order + len(rows) * np.arange(len(seeds))[:, None]).ravel()
    table = {name: _joined([piece[name] for piece in pieces])[order] for name in pieces[0]}
    first = ["seed", "row", "y_true", "y_pred"]
    return pd.DataFrame({name: table[name] for name in (*first, *table)})


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """Join columns as pandas does: NumPy would turn numbers that stand beside words into words."""
    if len({each.dtype for each in arrays}) == 1:
        return np.concatenate(arrays)
    return np.asarray(pd.concat(map(pd.Series, arrays)).to_numpy())


def table_holds(table: pd.DataFrame) -> Needs:
    prefixes = {name.partition("_")[0] for name in table.columns}
    return "probabilities" if "proba" in prefixes else "scores" if "score" in prefixes else "labels"


def _score_columns(holds: Needs, classes: Classes) -> list[str]:
    return [f"{_PREFIXES[holds]}_{label}" for label in classes.labels]
