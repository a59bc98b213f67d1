"""One kernel matrix for all values of `C`.

It applies to the RBF kernel on dense rows, and to metrics of labels. libsvm's solver keeps kernel
values in single precision, so it takes the very same steps if each value rounds alike: the few
that lie close to a rounding boundary are computed again the way libsvm does it. Decision values
still differ in their last bits, so they are not handed out, and a `C` with one that is nearly
zero gets a fit of its own.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import ddot
from sklearn import config_context
from sklearn.utils import check_array

from protocol.search.sharing._answer import Answer, Fitter, is_amount, valid

CLASSES: tuple[str, ...] = ("SVC",)
PARAMETERS: tuple[str, ...] = ("C",)

_MOST_CELLS = 25_000_000  # 200 MB
_BLOCK_CELLS = 2**15  # Small enough to stay in the processor's cache.
_MOST_DOUBT = 1e-8
_EPSILON = float(np.finfo(float).eps)


def answer(
    estimator: Any,
    fit: Fitter,
    variants: list[dict[str, Any]],
    X: Any,
    y: Any,
    new: Any,
) -> Iterator[tuple[int, Answer]]:
    costs = valid(variants, "C", lambda cost: is_amount(cost) and cost > 0)
    is_plain = (
        estimator.kernel == "rbf"
        and estimator.decision_function_shape in ("ovr", "ovo")
        and not estimator.break_ties
        and getattr(estimator, "probability", False) in (False, "deprecated")
    )
    if len(costs) < 2 or not is_plain or sparse.issparse(X):
        return
    X, new = (check_array(each, dtype=np.float64, order="C") for each in (X, new))
    gamma = _gamma(estimator.gamma, X)
    if gamma is None or len(X) * (len(X) + len(new)) > _MOST_CELLS:
        return
    # A bound on the relative error of a kernel value, in libsvm's arithmetic and in ours.
    largest = max(np.einsum("ij,ij->i", each, each).max() for each in (X, new))
    doubt = _EPSILON * (8 + 8 * (X.shape[1] + 2) * gamma * largest)
    if not doubt < _MOST_DOUBT:
        return
    kernel, new_kernel = _training_kernel(X, gamma), _kernel(new, X, gamma)
    classes, codes = np.unique(y, return_inverse=True)
    # Words are slow to check, and only weights by class need them.
    y, fitted = y if isinstance(estimator.class_weight, Mapping) else codes, None
    for at, cost in costs.items():
        # On small data a fresh copy, and the check of its parameters, cost as much as the solver.
        with config_context(assume_finite=True, skip_parameter_validation=fitted is not None):
            if fitted is None:
                fitted = fit(kernel, y, C=cost, kernel="precomputed", decision_function_shape="ovo")
            else:
                fitted.C = cost
                fitted.fit(kernel, y, sample_weight=fit.weights)
        winners = _vote(fitted, new_kernel[:, fitted.support_], doubt + len(X) * _EPSILON)
        if winners is not None:
            yield at, Answer(classes, classes[winners])


def _gamma(gamma: Any, X: Any) -> float | None:
    if is_amount(gamma):
        return float(gamma)
    if gamma == "scale":
        return 1.0 / (X.shape[1] * variance) if (variance := X.var()) else 1.0
    return 1.0 / X.shape[1] if gamma == "auto" else None


def _kernel(rows: Any, X: Any, gamma: float) -> Any:
    exponents = (2 * gamma * rows) @ X.T
    exponents -= gamma * np.einsum("ij,ij->i", rows, rows)[:, np.newaxis]
    exponents -= gamma * np.einsum("ij,ij->i", X, X)
    return np.exp(exponents, out=exponents)


def _training_kernel(X: Any, gamma: float) -> Any:
    """Return a kernel matrix that equals libsvm's once both are rounded to single precision."""
    n_rows, n_columns = X.shape
    kernel = np.empty((n_rows, n_rows))
    squares = gamma * np.einsum("ij,ij->i", X, X)
    scaled = 2 * gamma * X
    step = max(16, _BLOCK_CELLS // n_rows)
    for start in range(0, n_rows, step):
        end = min(start + step, n_rows)
        sums = squares[start:end, np.newaxis] + squares[:end]
        block = scaled[start:end] @ X[:end].T
        block -= sums
        # Below this a value rounds to zero anyway, and the processor would slow down for it.
        np.exp(np.maximum(block, -120.0, out=block), out=block)
        sums *= 4 * (n_columns + 2) * _EPSILON
        sums += 8 * _EPSILON
        sums *= block
        unsure = (block - sums).astype(np.float32) != (block + sums).astype(np.float32)
        for row, column in np.argwhere(unsure) if unsure.any() else ():
            a, b = X[start + row], X[column]
            block[row, column] = math.exp(-gamma * (ddot(a, a) + ddot(b, b) - 2 * ddot(a, b)))
        kernel[start:end, :end] = block
        kernel[:start, start:end] = block[:, :start].T
    np.fill_diagonal(kernel, 1.0)
    return kernel


def _vote(fitted: Any, kernel: Any, doubt: float) -> Any:
    """Let each pair of classes vote, as libsvm does; return None if rounding could turn a vote."""
    n_classes = len(fitted.classes_)
    ends = np.cumsum(fitted.n_support_)
    parts = [slice(end - count, end) for end, count in zip(ends, fitted.n_support_, strict=True)]
    coefficients, intercepts = fitted.dual_coef_, fitted.intercept_
    if n_classes == 2:  # For two classes scikit-learn turns libsvm's signs round.
        coefficients, intercepts = -coefficients, -intercepts
    first, second = np.array(list(itertools.combinations(range(n_classes), 2))).T

    def by_pair(weights: Any) -> Any:
        sums = np.stack([weights[:, part] @ kernel[:, part].T for part in parts])
        return sums[first, second - 1] + sums[second, first]

    decisions = by_pair(coefficients) + intercepts[:, np.newaxis]
    sizes = by_pair(np.abs(coefficients))
    if ((np.abs(decisions) <= 4 * doubt * sizes + 1e-300) & (sizes > 0)).any():
        return None
    winners = np.where(decisions > 0, first[:, np.newaxis], second[:, np.newaxis])
    cells = winners + n_classes * np.arange(len(kernel))
    votes = np.bincount(cells.ravel(), minlength=len(kernel) * n_classes)
    return votes.reshape(-1, n_classes).argmax(axis=1)
