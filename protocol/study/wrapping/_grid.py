"""Check the rows of a `SealedClassifier`, and list its folds and candidates."""

import math
from copy import deepcopy
from numbers import Integral

import numpy as np
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from protocol.core._rows import Container
from protocol.errors import InputError
from protocol.search import (
    Model,
    Params,
    as_listed,
    candidates,
    is_estimator,
    most_candidates,
    seed_filled,
    seed_parameters,
    with_params,
)
from protocol.study._limits import BUDGET, FITS, SEEDS
from protocol.study.wrapping._subsets import Pair


def checked_rows(X: Container, y: Container) -> tuple[Container, Container]:
    """Return rows that can be picked by position, and flat labels of at least two classes."""
    if y is None:
        raise InputError("SealedClassifier requires y to be passed, but the target y is None.")
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    try:
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        with np.errstate(invalid="ignore"):
            check_classification_targets(y)
        n_classes = len(np.unique(y))
    except (TypeError, ValueError) as error:
        raise InputError(f"X and y must be rows, each with one class label: {error}") from error
    if n_classes < 2:
        raise InputError(f"y has {n_classes} class, and a classifier needs at least two.")
    return X, y


def checked_seed(random_state: object) -> int:
    if not isinstance(random_state, Integral):
        return int(check_random_state(deepcopy(random_state)).randint(2**31 - 1))
    if not 0 <= int(random_state) < 2**32:
        raise InputError(f"random_state must be from 0 to 2**32 - 1, not {random_state}.")
    return int(random_state)


def folds_of(cv: object, X: Container, y: Container, params: Params) -> list[Pair]:
    try:
        folds = list(check_cv(cv, y, classifier=True).split(X, y, **{"groups": None} | params))
    except ValueError as error:
        raise InputError(f"The rows cannot be split into folds: {error}") from error
    if not folds:
        raise InputError("cv gave no folds. A generator is used up by one fit: pass a list.")
    return folds


def grid_of(
    model: Model, budget: int | None, seeds: int | None, seed: int, folds: int
) -> tuple[list[Params], list[int]]:
    """Return the distinct candidates, and the number of one for each row of `cv_results_`."""
    count = most_candidates(model.space, budget)
    if math.isfinite(count):  # or else it has a distribution, and the budget is asked for
        BUDGET.check(int(count), f"The search, with a budget or grid of {int(count):,},")
        SEEDS.check(seeds or 1, f"search_seeds = {seeds}")
        fits = int(count) * (seeds or 1) * folds
        FITS.check(fits, f"The search, with {fits:,} fits,")
    found, tried, numbers = candidates(model, budget, seed), list[Params](), []
    for params in found:
        variants = _seeded(model, params, seeds, seed)
        numbers.append(range(len(tried), len(tried) + len(variants)))
        tried += variants
    return tried, [number for at in as_listed(model.space, found) for number in numbers[at]]


def _seeded(model: Model, params: Params, seeds: int | None, seed: int) -> list[Params]:
    """Seed the estimators that a candidate puts in, and repeat it for each searched seed."""
    params = {key: seed_filled(it, seed) if is_estimator(it) else it for key, it in params.items()}
    if seeds is None:
        return [params]
    keys = seed_parameters(with_params(model.estimator, params))
    searched = range(seed, seed + (seeds if keys else 1))
    return [params | dict.fromkeys(keys, each % 2**32) for each in searched]
