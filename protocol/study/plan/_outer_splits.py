"""A sealed dataset as the steps see it: its rows, its outer splits and its test set."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._classes import Classes
from protocol.core._random import model_seeds, outer_seeds
from protocol.core._rows import Container, Index, Sample, is_sparse, join, like, take
from protocol.sealing import Folds, Sealed, Vault, digest
from protocol.sealing._fingerprint import as_table
from protocol.search import FitParams, Rows, parked
from protocol.study.plan._eval_sets import EvalRows
from protocol.study.plan._metrics import key_on
from protocol.study.plan._settings import Settings

RERUN_ROWS = 2000
_PROBE_ROWS = 500


def probe_rows(count: int) -> Index:
    """Return the development rows that models answer for before an opening."""
    return np.unique(np.linspace(0, count - 1, min(count, _PROBE_ROWS)).astype(np.intp))


@dataclass(frozen=True, eq=False)
class OuterSplit:
    """The labels and folds that a search runs on, which all models share.

    `pairs` holds the folds that can be scored. `number` is None in a design of one split, and
    `shuffle` is None for the true labels.
    """

    key: str
    dev: Sample
    folds: Folds
    pairs: list[tuple[Index, Index]]
    number: int | None
    shuffle: int | None = None

    @property
    def given(self) -> FitParams:
        return FitParams(self.dev.weights)


@dataclass(frozen=True, eq=False)
class Data:
    """`probe` holds some development rows in the form that models fitted elsewhere take.

    `test_form` is empty, and has the form in which this process was given the test rows.
    """

    sealed: Sealed
    classes: Classes
    settings: Settings
    probe: Container = None
    test_form: Container = None

    @property
    def name(self) -> str:
        return self.sealed.name

    @cached_property
    def rows(self) -> Rows:
        """The development features."""
        X = self.formed(self.sealed.dev_features())
        return self.as_rows(self.sealed.key, X, EvalRows.of(self.sealed))

    @cached_property
    def further_probes(self) -> list[Container]:
        """Development rows that are, in ways that the `probe` is not, as test rows may be.

        They have a column's rare missing values, or the other container of a given test set.
        """
        found = []
        if type(self.test_form) is not type(self.probe):
            with suppress(Exception):  # each container has errors of its own
                found.append(like(self.probe, self.test_form))
        if len(self.sealed.dev) > _PROBE_ROWS and not is_sparse(self.probe):
            X = self.formed(self.sealed.dev_features())
            missing = np.asarray(pd.isna(as_table(X)))
            unseen = missing.any(axis=0) & ~missing[probe_rows(len(missing))].any(axis=0)
            rows = np.unique(missing[:, unseen].argmax(axis=0))[:_PROBE_ROWS]
            # With company, since a network's `squeeze` spoils its answer for a single row.
            found += [take(X, np.union1d(rows, [0, 1]))] if len(rows) else []
        return found

    @cached_property
    def splits(self) -> list[OuterSplit]:
        sealed, several = self.sealed, len(self.sealed.folds) > 1
        return [
            self._split(digest([sealed.key, part]), sealed.dev, folds, part if several else None)
            for part, folds in enumerate(sealed.folds)
        ]

    @property
    def metric_key(self) -> str:
        """Stands for what the tested metric computes here, whatever the other datasets are."""
        key, threshold = key_on(self.settings.tested, self.classes), self.settings.fixed_threshold
        return f"{key} at {threshold}" if threshold else key

    @property
    def rerun_share(self) -> float:
        """The share of the rows that the reruns on shuffled labels use."""
        return 1 if self.settings.permute_all else min(1, RERUN_ROWS / self.sealed.entry.rows)

    def shuffled(self, number: int) -> OuterSplit:
        """Return the first outer split again for a rerun, with shuffled labels."""
        first, share = self.splits[0], self.rerun_share
        key = first.key if share == 1 else digest([first.key, max(1, int(share * len(first.dev)))])
        dev, folds = self.sealed.design.shuffle(first.dev, first.folds, share, number)
        return self._split(digest([key, number]), dev, folds, first.number, number)

    def seeds(self, split: OuterSplit) -> list[int]:
        """Return the seeds of the fits on an outer split."""
        seeds = model_seeds(self.settings.seed, self.settings.seeds)
        return outer_seeds(seeds, split.number or 0) if self.sealed.design.own_seeds else seeds

    def formed(self, X: Container) -> Container:
        return X if self.probe is None else like(X, self.probe)

    def as_rows(self, key: str, X: Container, hold_out: EvalRows | None = None) -> Rows:
        kinds = tuple(self.sealed.details.kinds)
        return parked(Rows(key, X.tocsr() if is_sparse(X) else X, kinds, hold_out))

    def _split(
        self, key: str, dev: Sample, folds: Folds, number: int | None, shuffle: int | None = None
    ) -> OuterSplit:
        """Leave out a fold on which no model could be fitted, or a perfect one has no score."""
        codes, count = np.searchsorted(self.classes.labels, dev.y), len(self.classes)
        metric = self.settings.tested.on(self.classes.labels)

        def usable(train: Index, valid: Index) -> bool:
            if not len(valid) or not len(train) or codes[train].min() == codes[train].max():
                return False
            present = np.unique(
                codes[valid if dev.weights is None else valid[dev.weights[valid] > 0]]
            )
            perfect = (present, present, np.eye(count)[present], count, self.classes.positive)
            return len(present) == count or not np.isnan(metric.score(*perfect))

        pairs = [pair for pair in folds.pairs() if usable(*pair)]
        return OuterSplit(key, dev, folds, pairs, number, shuffle)


class TestSet:
    """The rows of one dataset that are scored. Their labels stay in this process."""

    def __init__(self, data: Data, vault: Vault) -> None:
        self._data, self._vault = data, vault
        self.sample = data.sealed.test(vault).numbered()
        self.blocks = data.sealed.blocks(vault)

    def features(self) -> Container:
        X, form = self._data.sealed.test_features(self._vault), self._data.test_form
        return X if form is None else like(X, form)

    @cached_property
    def rows(self) -> Rows:
        data = self._data
        if not data.sealed.design.withholds:
            return data.rows
        return data.as_rows(f"{data.sealed.key}-test", self.features())

    @cached_property
    def whole(self) -> tuple[Rows, NDArray[Any], FitParams, Index]:
        """All rows with their labels and weights, and where each test row is among them."""
        data, sealed = self._data, self._data.sealed
        positions = np.concatenate([sealed.dev_positions(self._vault), self.sample.positions])
        order = np.arange(len(positions)) if sealed.entry.own_test else np.argsort(positions)
        hold_out = EvalRows.of(sealed).joined(self.sample, order)
        X = take(join(data.rows.X, self.features()), order)
        y = np.concatenate([sealed.dev.y, self.sample.y])[order]
        weights = [each.weights for each in (sealed.dev, self.sample) if each.weights is not None]
        given = FitParams(np.concatenate(weights)[order] if weights else None)
        rows = data.as_rows(f"{sealed.key}-all", X, hold_out)
        return rows, y, given, np.argsort(order)[len(sealed.dev) :]
