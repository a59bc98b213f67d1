"""The best score that a model can expect when the features say nothing about the labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from protocol.audit.tracing.engine._values import codes_of


def _shares(labels: Any) -> Any:
    codes = codes_of(labels)
    counts = np.bincount(codes[codes >= 0])
    return counts / counts.sum()


def majority_share(labels: Any) -> float:
    return float(_shares(labels).max())


def _f1(labels: Any) -> float:
    """Always calling the commonest class bounds the binary, macro and weighted forms."""
    share = majority_share(labels)
    return 2 * share / (1 + share)


_LEVELS: dict[str, Callable[[Any], Any]] = {
    "accuracy": majority_share,
    "balanced_accuracy": lambda y: 1 / len(_shares(y)),
    "roc_auc": lambda y: 0.5,
    "average_precision": lambda y: _shares(y)[-1],
    "f1": _f1,
    "f1_macro": lambda y: 1 / len(_shares(y)),
    "matthews_corrcoef": lambda y: 0,
    "cohen_kappa": lambda y: 0,
    "r2": lambda y: 0,
    "explained_variance": lambda y: 0,
    "log": lambda y: -(_shares(y) * np.log(_shares(y))).sum(),
    "brier": lambda y: (1 - (_shares(y) ** 2).sum()) / (1 + (len(_shares(y)) == 2)),
    "mean_squared_error": np.var,
    "root_mean_squared_error": np.std,
    "mean_absolute_error": lambda y: np.abs(y - np.median(y)).mean(),
}


def chance_level(metric: str, labels: Any) -> float | None:
    """Return the chance level of a scikit-learn metric or scorer, or None if it is not known."""
    level = _LEVELS.get(metric.removeprefix("neg_").removesuffix("_loss").removesuffix("_score"))
    if level is None or np.size(labels) != len(labels):
        return None
    return float(level(np.asarray(labels).ravel())) * (-1 if metric.startswith("neg_") else 1)
