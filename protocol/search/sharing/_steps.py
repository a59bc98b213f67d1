"""Shortcut: the steps before a classifier are fitted once for a fold, and their output is kept.

It applies to the default preprocessing and to the first steps of a plain scikit-learn pipeline.
A step is shared across label shuffles, or across seeds, only if it is known not to use them. A
step that draws from a global generator is never shared, because the classifier after it would
then draw other numbers.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from protocol.core._rows import copied, take, take_columns
from protocol.search._conditions import converged, convergence_warnings, generator_state
from protocol.search._model import Stage, configured
from protocol.search._preprocess import fit_preprocessing, transformed, treatment
from protocol.search._task import Task
from protocol.search._traits import draws_nothing, ignores_labels, is_pairwise
from protocol.search.sharing._tokens import array_token, token

# Gives the features that a `Rows` key names.
Source = Callable[[str], Any]

CACHE_BYTES = 128 * 2**20
_CACHE_ENTRIES = 256


def _n_bytes(X: Any) -> int:
    if sparse.issparse(X):
        return 12 * int(X.nnz)
    if hasattr(X, "memory_usage"):
        return 8 * int(X.size)
    return int(getattr(X, "nbytes", 0) or 100 * len(X))


@dataclass(frozen=True, eq=False)
class Features:
    """A fold's rows after some steps, and whether those steps converged."""

    key: Hashable
    train: Any
    new: Any
    converged: bool = True
    held: Any = None

    @cached_property
    def n_bytes(self) -> int:
        return _n_bytes(self.train) + _n_bytes(self.new)


class NotShareable(Exception):
    """The candidate's steps must be fitted together with its classifier."""


class StepCache:
    """The most recently used `Features`: up to `CACHE_BYTES`, or else a single larger one."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Features | None] = OrderedDict()
        self._n_bytes = 0

    def get(self, key: Hashable, make: Callable[[], Features | None]) -> Features | None:
        """Return what is kept under `key`, making it if need be."""
        if key not in self._kept:
            self._shrink(keep=0)
            made = self._kept[key] = make()
            self._n_bytes += made.n_bytes if made else 0
        self._kept.move_to_end(key)
        self._shrink(keep=1)
        return self._kept[key]

    def lend(self, features: Features, *, read_only: bool = False) -> Features:
        """Return features that a step may write into, unless it is known to be `read_only`."""
        if read_only and type(features.train) is np.ndarray:
            return features
        if self._kept.get(features.key) is features and features.n_bytes > CACHE_BYTES:
            self._drop(features.key)  # Making them again is better than holding them twice.
            return features
        train, new, held = map(copied, (features.train, features.new, features.held))
        return replace(features, train=train, new=new, held=held)

    def _shrink(self, keep: int) -> None:
        while len(self._kept) > keep and (
            self._n_bytes > CACHE_BYTES or len(self._kept) > _CACHE_ENTRIES
        ):
            self._drop(next(iter(self._kept)))

    def _drop(self, key: Hashable) -> None:
        dropped = self._kept.pop(key)
        self._n_bytes -= dropped.n_bytes if dropped else 0


class FoldSteps:
    """Brings the rows of one task through the steps before the classifier."""

    def __init__(self, task: Task, source: Source, cache: StepCache) -> None:
        self._task, self._source, self._cache = task, source, cache
        self._how = treatment(task.model, task.fold.kinds, task.fold.is_sparse)
        self._pairwise = self._how == "raw" and is_pairwise(task.model.estimator)
        self._start = (task.fold.identity, self._how, self._pairwise)
        self._keys: dict[Hashable, Hashable] = {}
        self._preparing = 0.0

    def clock(self) -> float:
        """Tell the time, less that of `prepare`: no model is charged for what all of them get."""
        return time.perf_counter() - self._preparing

    def prepare(self) -> Features:
        """Cut the fold's rows and fit the default preprocessing, without the cache."""
        start = time.perf_counter()
        features = self._prepare()
        self._preparing += time.perf_counter() - start
        return features

    def _prepare(self) -> Features:
        fold, key = self._task.fold, self._start

        def old(rows: Any) -> Any:
            return take(self._source(fold.key), rows)

        def new(rows: Any) -> Any:
            return take(self._source(fold.new_key), rows)

        if self._pairwise:
            square, rest = old(fold.train), new(fold.new)
            return Features(key, take_columns(square, fold.train), take_columns(rest, fold.train))
        has_held = fold.held is not None and len(fold.held) > 0
        if self._how == "raw":
            held = old(fold.held) if has_held else None
            return Features(key, old(fold.train), new(fold.new), held=held)
        transformer, train = fit_preprocessing(self._how, fold.kinds, old, fold.train)
        held = transformed(transformer, fold.kinds, old, fold.held) if has_held else None
        return Features(key, train, transformed(transformer, fold.kinds, new, fold.new), held=held)

    def prepared(self) -> Features:
        """Return the fold's preprocessed rows, which are shared: see `StepCache.lend`."""
        features = self._cache.get(self._start, self.prepare)
        assert features is not None
        return features

    def after(self, steps: list[Stage], seed: int | None) -> Features:
        """Return the fold's rows after a pipeline's first `steps`, which are shared too."""
        if not steps:
            return self.prepared()
        key = (self._start, *(self._step_key(step, seed) for step in steps))
        features = self._cache.get(key, lambda: self._fit_last(key, steps, seed))
        if features is None:
            raise NotShareable
        return features

    def _fit_last(self, key: Hashable, steps: list[Stage], seed: int | None) -> Features | None:
        before = self._cache.lend(self.after(steps[:-1], seed))
        step = configured(steps[-1].template, steps[-1].params, seed)
        y, state = self._task.y_train.copy(), generator_state()
        with convergence_warnings() as caught:
            if hasattr(step, "fit_transform"):
                train = step.fit_transform(before.train, y)
            else:
                train = step.fit(before.train, y).transform(before.train)
            new = step.transform(before.new)
        if generator_state() != state or not np.array_equal(y, self._task.y_train):
            return None
        return Features(key, train, new, before.converged and converged(caught))

    def _step_key(self, stage: Stage, seed: int | None) -> Hashable:
        quick = (id(stage.template), token(stage.params), seed)
        if quick not in self._keys:
            step = (
                configured(stage.template, stage.params, None) if stage.params else stage.template
            )
            self._keys[quick] = (
                token(step),
                None if ignores_labels(step) else self._labels,
                None if draws_nothing(step) else (seed, self._task.stream),
            )
        return self._keys[quick]

    @cached_property
    def _labels(self) -> bytes:
        return array_token(self._task.y_train)
