"""A forest's trees, grown one by one without the forest.

On small data a forest spends most of its time on cloning, checking and seeding each tree. A loop
over scikit-learn's own tree, with the seeds and samples that the forest would draw, gives the same
trees. That repeats the library's inner steps, so it is checked twice: against a whole plain forest
once in each process, and against the plain forest's first tree in every use.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import check_array, check_random_state

from protocol.core._metrics import Floats

_SEEDS = np.iinfo(np.int32).max
_NODES = ("children_left", "feature", "threshold", "weighted_n_node_samples", "value")


def tree_answers(
    first: Any, X: Any, y: Any, weights: Floats | None, new: Any
) -> Iterator[Floats] | None:
    """Yield without end the probabilities for `new` of each tree of a forest, or return None.

    `first` is that forest with one tree, just fitted to `X`, `y` and `weights`.
    """
    is_plain = first.class_weight is None and first.monotonic_cst is None
    kind: type = type(first)
    if not is_plain or not _agrees(kind, weights is not None):
        return None
    return _answers(first, X, y, weights, new)


def _answers(
    first: Any, X: Any, y: Any, weights: Floats | None, new: Any
) -> Iterator[Floats] | None:
    first.apply(new)  # It refuses what the forest would refuse.
    X, new = _as_read(X, "csc"), _as_read(new, "csr")
    # Only a tree that checks its input itself finds the missing values.
    if not sparse.issparse(X) and np.isnan(X.sum()):
        return None
    trees = _grown(first, X, np.unique(y, return_inverse=True)[1], weights)
    ours, plain = next(trees), first.estimators_[0].tree_
    if not all(np.array_equal(getattr(ours, each), getattr(plain, each)) for each in _NODES):
        return None
    return (tree.predict(new) for tree in chain([ours], trees))


def _as_read(X: Any, layout: str) -> Any:
    X = check_array(X, accept_sparse=layout, dtype=np.float32, ensure_all_finite=False)
    return X.sorted_indices() if sparse.issparse(X) else X


def _grown(first: Any, X: Any, codes: Any, weights: Floats | None) -> Iterator[Any]:
    draw = np.random.RandomState(0)
    tree = clone(first.estimators_[0]).set_params(random_state=draw)
    count, drawn = len(codes), len(first.estimators_samples_[0])
    chances = None if weights is None else weights / weights.sum()
    for seed in _seeds(first):
        times = weights
        if first.bootstrap:
            draw.seed(seed)  # Many times faster than making a generator.
            rows = (
                draw.randint(0, count, drawn)
                if chances is None
                else draw.choice(count, drawn, p=chances)
            )
            times = np.bincount(rows, minlength=count).astype(float)
        draw.seed(seed)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            tree.fit(X, codes, sample_weight=times, check_input=False)
        yield tree.tree_


def _seeds(first: Any) -> Iterator[int]:
    """Go on from the first tree's seed. A generator that was handed to the forest is past it."""
    source = check_random_state(first.random_state)
    if not isinstance(first.random_state, Integral):
        yield first.estimators_[0].random_state
    while True:
        yield source.randint(_SEEDS)


@cache
def _agrees(forest: type, weighted: bool) -> bool:
    """Tell whether the loop gives every bit of a plain forest's answer, with this library."""
    draw = np.random.RandomState(0)
    X, y = draw.normal(size=(80, 5)), draw.randint(0, 3, 40)
    weights, size = draw.uniform(0.5, 2, 40) if weighted else None, 4
    first, plain = (
        forest(count, bootstrap=True, min_samples_leaf=2, random_state=1).fit(X[:40], y, weights)
        for count in (1, size)
    )
    answers = _answers(first, X[:40], y, weights, X[40:])
    expected = plain.predict_proba(X[40:])
    return answers is not None and np.array_equal(sum(islice(answers, size)) / size, expected)
