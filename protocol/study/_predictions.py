"""Turn what a model answered into the table of predictions that is stored and analysed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._metrics import METRICS
from protocol.errors import InputError
from protocol.search import Prediction
from protocol.study._labels import as_labels

_RICHNESS = ("labels", "scores", "probabilities")


@dataclass(frozen=True)
class Answer:
    """Labels by seed and row; scores by seed, row and class, in the dataset's order of classes."""

    seeds: tuple[int, ...]
    labels: NDArray[Any]
    scores: NDArray[np.float64] | None = None
    probabilities: bool = False

    @property
    def holds(self) -> str:
        return "labels" if self.scores is None else _RICHNESS[1 + self.probabilities]

    def at_threshold(self, threshold: float | None, classes: list[Any], positive: Any) -> "Answer":
        if threshold is None or self.scores is None:
            return self
        side = positive_index(classes, positive)
        chosen = np.where(self.scores[:, :, side] >= threshold, side, 1 - side)
        return replace(self, labels=np.array(classes)[chosen])


def positive_index(classes: list[Any], positive: Any) -> int:
    return classes.index(positive) if positive in classes else len(classes) - 1


def needed(metrics: Iterable[str]) -> str:
    """Return the richest kind of answer that the metrics need."""
    return max((METRICS[name].needs for name in metrics), key=_RICHNESS.index)


def suffices(holds: str, needs: str) -> bool:
    return _RICHNESS.index(holds) >= _RICHNESS.index(needs)


def require(answer: Answer, needs: str) -> Answer:
    if not suffices(answer.holds, needs):
        raise InputError(
            f"the metric or threshold needs finite {needs}, and it gives {answer.holds}"
        )
    return answer


def answer_of(prediction: Prediction, classes: list[Any]) -> Answer:
    """Return a fit's prediction over the dataset's classes, of which it may have seen only some."""
    if prediction.error is not None:
        raise InputError(prediction.error)
    seeds = tuple(seed or 0 for seed in prediction.seeds)
    labels = as_labels(prediction.labels, classes)
    scores = spread(prediction.scores, prediction.classes, classes, prediction.probabilities)
    return Answer(seeds, labels, scores, prediction.probabilities)


def spread(scores: Any, known: Any, classes: list[Any], probabilities: bool) -> Any:
    """Put the scores of the classes that a model knows into one column for each class."""
    if scores is None or not np.isfinite(scores).all() or scores.shape[-1] != len(known):
        return None
    labels = as_labels(known, classes).tolist()
    full = np.full((*scores.shape[:-1], len(classes)), 0.0 if probabilities else scores.min() - 1)
    for place, label in enumerate(labels):
        if label in classes:
            full[..., classes.index(label)] = scores[..., place]
    return full


def prediction_table(
    parts: Sequence[tuple[Answer, pd.DataFrame]], classes: list[Any]
) -> pd.DataFrame:
    """Join answers to their rows (`row`, `y_true` and more), seed by seed.

    The parts are outer folds. One that was fitted once answers for every seed.
    """
    seeds = max((answer.seeds for answer, _ in parts), key=len)
    holds = min((answer.holds for answer, _ in parts), key=_RICHNESS.index)
    tables = []
    for place, seed in enumerate(seeds):
        pieces = []
        for answer, truth in parts:
            own = min(place, len(answer.seeds) - 1)
            columns = {"y_pred": answer.labels[own]}
            if answer.scores is not None and holds != "labels":
                prefix = "proba" if holds == "probabilities" else "score"
                names = (f"{prefix}_{label}" for label in classes)
                columns |= dict(zip(names, answer.scores[own].T, strict=True))
            pieces.append(
                pd.DataFrame(
                    {"seed": seed, **{k: v.to_numpy() for k, v in truth.items()}, **columns}
                )
            )
        tables.append(pieces[0] if len(parts) == 1 else pd.concat(pieces).sort_values("row"))
    table = pd.concat(tables, ignore_index=True)
    first = ["seed", "row", "y_true", "y_pred"]
    return table[[*first, *(name for name in table.columns if name not in first)]]


def table_holds(table: pd.DataFrame) -> str:
    prefixes = {name.partition("_")[0] for name in table.columns}
    return "probabilities" if "proba" in prefixes else "scores" if "score" in prefixes else "labels"


def truth_table(rows: Any, labels: Any, groups: Any = None) -> pd.DataFrame:
    """Return the rows to be scored. Groups are numbered, since their names may identify people."""
    truth = pd.DataFrame({"row": np.asarray(rows), "y_true": np.asarray(labels)})
    if groups is not None:
        truth["group"] = pd.factorize(np.asarray(groups))[0]
    return truth
