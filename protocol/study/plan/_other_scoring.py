"""Tell when a search was tuned for something else than what the study tests."""

from typing import Any

from protocol.sealing._events import Remark
from protocol.search import scorer_name
from protocol.study._classifier import SealedClassifier
from protocol.study.plan._outer_splits import Data
from protocol.study.record._metrics import scorer_of

# scikit-learn's names of scorers and of their functions, where they differ from a study's.
_METRICS = {
    "roc_auc_ovr": "roc_auc",
    **dict.fromkeys(("neg_brier_score", "brier_score_loss"), "brier"),
    "neg_log_loss": "log_loss",
    "matthews_corrcoef": "mcc",
    "recall": "sensitivity",
    "cohen_kappa": "kappa",
    **dict.fromkeys(("error_rate", "zero_one_loss"), "accuracy"),
    "warn": "accuracy",  # the default of LogisticRegressionCV, while that is about to change
}


def tuned_for(search: Any) -> str | None:
    """Name the metric of a search, in a study's terms where it has one; None if it is no search."""
    if not (hasattr(search, "scoring") and hasattr(search, "cv")):
        return None
    scoring, refit = search.scoring, getattr(search, "refit", None)
    if isinstance(scoring, dict | list | tuple | set):
        if not isinstance(refit, str):  # A function has chosen, by whatever it likes.
            return None
        scoring = scoring.get(refit, refit) if isinstance(scoring, dict) else refit
    name = scorer_name(scoring)
    return _METRICS.get(name, name)


def scoring_notes(model: Any, data: Data) -> list[Remark]:
    """Return a note if the model, or the last step of its pipeline, is such a search."""
    search, tested = getattr(model, "steps", [(None, model)])[-1][1], data.settings.tested
    if (metric := tuned_for(search)) is None:
        return []
    own = tested.kind or scorer_name(scorer_of(tested))
    if metric != _METRICS.get(own, own):
        message = (
            f"It was tuned for {metric}, and is tested for {tested.name}, so it may not be at its "
            f"best. Tune for the tested metric, or name {metric} in `metric`."
        )
        return [Remark(code="tuned-for-other-metric", message=message)]
    labels, positive = data.classes.labels, data.classes.labels[data.classes.positive]
    ours = isinstance(search, SealedClassifier) and (search.split is not None or 1 not in labels)
    tuned = labels[-1] if ours and isinstance(search.scoring, str) else 1
    if tested.binary and tuned != positive and "pos_label" not in repr(search.scoring):
        message = (
            f'It was tuned for the {metric} of class "{tuned}", and is tested for that of '
            f'"{positive}". Set `positive`, or tune with a scorer that has this pos_label.'
        )
        return [Remark(code="tuned-for-other-metric", message=message)]
    return []
