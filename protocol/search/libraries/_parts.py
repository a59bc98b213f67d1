"""Find the library of an estimator, and of each estimator inside it."""

import sys
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from protocol.search.libraries._boosters import CatBoost, LightGBM, XGBoost
from protocol.search.libraries._library import Categories, Library
from protocol.search.libraries._networks import Skorch

_ANY = Library()
_LIBRARIES: dict[str, Library] = {
    "catboost": CatBoost(),
    "lightgbm": LightGBM(),
    "skorch": Skorch(),
    "xgboost": XGBoost(),
}


def library_of(estimator: Any) -> Library:
    """A subclass belongs to the library of its parent."""
    packages = (base.__module__.partition(".")[0] for base in type(estimator).__mro__)
    return next((_LIBRARIES[each] for each in packages if each in _LIBRARIES), _ANY)


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def parts(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Yield the estimator and each one inside it, with the prefix of its parameters."""
    yield "", estimator
    for key, value in estimator.get_params(deep=True).items():
        if is_estimator(value) and hasattr(value, "fit"):
            yield f"{key}__", value


def library_parts(estimator: Any) -> Iterator[tuple[str, Any, Library]]:
    """Yield the `parts` that come from a library with ways of its own."""
    if any(package in sys.modules for package in _LIBRARIES):
        for prefix, part in parts(estimator):
            if (library := library_of(part)) is not _ANY:
                yield prefix, part, library


def final_step(estimator: Any) -> Any:
    """Return the classifier at the end of a pipeline; anything else is its own."""
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def native_categories(estimator: Any) -> Categories | None:
    """Name the form of categorical columns, if only estimators that learn from them see them."""
    found = dict(parts(estimator))
    leaves = (
        part
        for prefix, part in found.items()
        if not any(other != prefix and other.startswith(prefix) for other in found)
    )
    forms = {library_of(part).categories(part) for part in leaves}
    return None if None in forms else "filled" if forms == {"filled"} else "categories"


def cloned(value: Any) -> Any:
    """Clone an estimator, or copy any other value.

    scikit-learn refuses to clone a CatBoost model that has a list or a dict as a parameter.
    """
    try:
        return clone(value, safe=False)
    except RuntimeError:
        if isinstance(value, list | tuple):
            return type(value)(map(cloned, value))
        if not any(isinstance(library, CatBoost) for *_, library in library_parts(value)):
            raise
        return type(value)(**{k: cloned(v) for k, v in value.get_params(deep=False).items()})
