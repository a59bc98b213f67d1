"""Choose a decision threshold from out-of-fold scores."""

from typing import Any

import numpy as np

from protocol.errors import InputError

Rule = str | dict[str, float]


def checked_rule(rule: Any) -> Rule | None:
    """Return a plan's `threshold`, or raise `ValueError` with what it should be."""
    if rule is None or (isinstance(rule, str) and rule == "youden"):
        return rule
    if isinstance(rule, dict) and len(rule) == 1:
        ((rate, target),) = rule.items()
        is_share = type(target) in (int, float) and 0 < target <= 1
        if rate in ("sensitivity", "specificity") and is_share:
            return {rate: float(target)}
    raise ValueError('give "youden", or a target such as { sensitivity = 0.9 }, between 0 and 1')


def choose_threshold(is_positive: Any, scores: Any, rule: Rule) -> float:
    """Return the threshold that meets `rule`; a row is positive when its score is at least that.

    "youden" maximises sensitivity plus specificity. `{"sensitivity": x}` and `{"specificity": x}`
    reach x and give up as little of the other as they can. The threshold lies halfway between
    two scores, so that it does not hinge on the last bit of one.
    """
    truth, values = np.asarray(is_positive, dtype=bool), np.asarray(scores, dtype=float)
    n_positive, n_negative = int(truth.sum()), int((~truth).sum())
    if not (n_positive and n_negative and np.isfinite(values).all()):
        raise InputError("A threshold needs finite scores for rows of both classes.")
    levels = np.unique(values)
    between = np.maximum(levels[:-1] / 2 + levels[1:] / 2, np.nextafter(levels[:-1], np.inf))
    cuts = np.concatenate([levels[:1], between, np.nextafter(levels[-1:], np.inf)])
    caught = n_positive - np.searchsorted(np.sort(values[truth]), cuts)
    cleared = np.searchsorted(np.sort(values[~truth]), cuts)
    if isinstance(rule, str):
        return float(cuts[np.argmax(caught * n_negative + cleared * n_positive)])
    ((name, target),) = rule.items()
    if name == "sensitivity":
        reached, merit = caught / n_positive >= target, cleared * (n_positive + 1) + caught
    else:
        reached, merit = cleared / n_negative >= target, caught * (n_negative + 1) + cleared
    return float(cuts[np.argmax(np.where(reached, merit, -1))])
