"""No more bins for histogram boosting than the data can fill.

A column with few values gets a bin for each, whatever `max_bins` allows, but every node of every
tree clears and subtracts all the bins. With a lower limit the model is the same, which each
process checks once against a plain fit.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from protocol.search.sharing._answer import is_count

_MOST_BINS = 255
_WORTH_SPARING = 2000  # bins, over all columns
_FIRST_ROWS = 1000  # They show most columns of many values, without a sort of all rows.


def fewer_bins(estimator: Any, X: Any) -> dict[str, int]:
    """Return the change of parameters that makes a fit on `X` quicker, if there is one."""
    limit = getattr(estimator, "max_bins", None)
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf" and X.size
    if limit is None or not (is_plain and is_count(limit) and limit <= _MOST_BINS):
        return {}
    most = limit - _WORTH_SPARING / X.shape[1]
    if _most_values(X[:_FIRST_ROWS]) > most or (needed := _most_values(X)) > most:
        return {}
    return {"max_bins": max(2, needed)} if _agrees() else {}


def _most_values(X: NDArray[Any]) -> int:
    return max(len(np.unique(column)) for column in X.T)


@cache
def _agrees() -> bool:
    draw = np.random.RandomState(0)
    X, y = draw.randint(0, 5, (60, 3)) ** 2.0, draw.randint(0, 3, 60)
    new = np.where(draw.rand(60, 3) < 0.1, np.nan, draw.uniform(0, 16, (60, 3)))
    plain, lean = (
        HistGradientBoostingClassifier(
            max_iter=2, min_samples_leaf=3, max_bins=bins, random_state=0
        )
        .fit(X, y)
        .predict_proba(new)
        for bins in (_MOST_BINS, _most_values(X))
    )
    return bool(np.array_equal(plain, lean))
