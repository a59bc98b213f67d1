"""Count the candidates of the searches that a model runs inside its own `fit`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from protocol.search._model import Model, Params, configured
from protocol.search._spaces import most_candidates


@dataclass(frozen=True)
class Size:
    """The data of one fit, by which some searches set their number of candidates."""

    rows: int
    columns: int
    classes: int


def inner_trials(model: Model, params: Params, size: Size) -> int:
    """Return how many trials one candidate counts as: 1, unless it holds a search."""
    try:
        return max(1, _count(configured(model.estimator, params, None), size))
    except Exception:
        return 1  # Its fit will fail too, and say why.


def _count(estimator: Any, size: Size) -> int:
    """Searches side by side add up, and one inside another multiplies. No search counts as 0."""
    given = estimator.get_params(deep=False)
    space = next((given[key] for key in _SPACES if given.get(key) is not None), None)
    parts = sum(
        _count(each, size) for each in _estimators(given[k] for k in given.keys() - _SPACES)
    )
    parts = max([parts, *(_count(each, size) for each in _estimators([space]))])
    rules = (_RULES.get(base.__name__) for base in type(estimator).__mro__)
    rule = next(filter(None, rules), None)
    own = rule(given, size) if rule else _of_any_search(given, space, size)
    return own * max(parts, 1) if own > 1 else parts


def _estimators(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if hasattr(value, "get_params") and not isinstance(value, type):
            yield value
        elif isinstance(value, list | tuple | Mapping):
            yield from _estimators(value.values() if isinstance(value, Mapping) else value)


def _of_any_search(given: Params, space: Any, size: Size) -> int:
    """Know a search by the keywords that scikit-learn's have, as other libraries follow them."""
    if space is None or "cv" not in given:
        return 0
    limit = next((given[key] for key in _LIMITS if given.get(key) is not None), None)
    if limit == "exhaust":
        limit = _exhausting(given, size)
    try:
        count = most_candidates(space, limit)
    except TypeError:  # Its distributions are another library's.
        count = limit or 0
    return int(count) * (given.get("search_seeds") or 1)


def _exhausting(given: Params, size: Size) -> int:
    """Return the candidates with which `HalvingRandomSearchCV` uses up its resource."""
    least, most, cv = given["min_resources"], given["max_resources"], given["cv"]
    if isinstance(least, str):
        folds = int(cv) if isinstance(cv, Integral) else getattr(cv, "n_splits", 5)
        least = 2 * folds * size.classes if given["resource"] == "n_samples" else 1
    return int((size.rows if most == "auto" else most) // least)


def _values(value: Any) -> int:
    """Count a parameter that is a list of values, or one value."""
    return 1 if value is None or isinstance(value, str) else int(np.size(value))


def _path(value: Any) -> int:
    """Count a parameter that is a list of values, or else their number."""
    return int(value) if isinstance(value, Integral) else _values(value)


def _logistic(given: Params, size: Size) -> int:
    mixes = given.get("penalty") not in ("l1", "l2")
    return _path(given["Cs"]) * (_values(given["l1_ratios"]) if mixes else 1)


def _lasso(given: Params, size: Size) -> int:
    choices = (given.get("alphas"), given.get("n_alphas"), 100)  # by the version of scikit-learn
    alphas = next(each for each in choices if each is not None and not isinstance(each, str))
    return _path(alphas) * _values(given.get("l1_ratio"))


def _elimination(given: Params, size: Size) -> int:
    step = given["step"] if given["step"] >= 1 else max(1, int(given["step"] * size.columns))
    return 1 + math.ceil(max(0, size.columns - given["min_features_to_select"]) / int(step))


def _sequential(given: Params, size: Size) -> int:
    """Count the subsets of a stepwise selection; with `tol`, as if it went half the way."""
    kept = given["n_features_to_select"]
    if not isinstance(kept, Integral):
        kept = size.columns * (0.5 if kept == "auto" else kept)
    steps = int(kept) if given["direction"] == "forward" else size.columns - int(kept)
    return sum(max(0, size.columns - step) for step in range(steps))


_SPACES = ("param_grid", "param_distributions", "search_spaces", "space")
_LIMITS = ("n_iter", "n_trials", "n_candidates", "budget")
# Calibrating, stacking and choosing a threshold use folds too, and compare no fits.
_RULES: dict[str, Callable[[Params, Size], int]] = {
    "LogisticRegressionCV": _logistic,
    **dict.fromkeys(("RidgeCV", "RidgeClassifierCV"), lambda given, _: _values(given["alphas"])),
    **dict.fromkeys(("ElasticNetCV", "LassoCV"), _lasso),
    **dict.fromkeys(("MultiTaskElasticNetCV", "MultiTaskLassoCV"), _lasso),
    **dict.fromkeys(("LarsCV", "OrthogonalMatchingPursuitCV"), lambda _, size: size.columns),
    "RFECV": _elimination,
    "SequentialFeatureSelector": _sequential,
}
