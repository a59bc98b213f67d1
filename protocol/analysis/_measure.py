"""One metric of one cell: its value for each seed, and how it varies over the design's units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protocol.analysis._fits import Fits
from protocol.core._metrics import Codes, Floats, Metric
from protocol.stats._guard import row_cost, row_gain
from protocol.stats._jackknife import leave_out
from protocol.stats._seeded import Replicates, effective_units, pseudo_values


@dataclass(frozen=True, eq=False)
class Measure:
    """The units are the folds if there are any, else the groups, else the rows."""

    fits: Fits
    metric: Metric

    @cached_property
    def seeds(self) -> int:
        return self.fits.distinct_seeds(self.metric)

    @property
    def unit(self) -> str:
        if self.fits.folds is not None:
            return "fold"
        return "row" if self.fits.groups is None else "group"

    @property
    def binomial(self) -> bool:
        """Whether the score counts independent rows that one fitted model got right."""
        return self.metric.name == "accuracy" and self.unit == "row" and self.seeds == 1

    @property
    def bounds(self) -> tuple[float, float]:
        return self.metric.bounds(len(self.fits.classes))

    @cached_property
    def parts(self) -> list[Fits]:
        """The sets of rows over whose scores the metric is averaged: as a rule, one of all rows.

        The scores of different fits are not on one scale, so a ranking is scored in each fold
        that has two classes.
        """
        fits = self.fits
        if self.metric.of_ranking and fits.folds is not None:
            folds = [fits.take(rows) for rows in _members(fits.folds)]
            if len(mixed := [fold for fold in folds if np.ptp(fold.y)]) > 1:
                return mixed
        return [fits]

    @cached_property
    def by_seed(self) -> Floats:
        return np.asarray(self._by_part.mean(axis=1))

    @property
    def value(self) -> float:
        return float(self.by_seed.mean())

    @cached_property
    def undefined(self) -> str | None:
        """Why the metric has no value, if it has none."""
        fits, metric = self.fits, self.metric
        if metric.needs == "probabilities" and not fits.probabilities:
            return "it needs probabilities, and the model gives none"
        if metric.needs == "scores" and fits.scores is None:
            return "it needs probabilities or scores, and the model gives only labels"
        if metric.binary and len(fits.classes) > 2:
            return f"it needs two classes, and there are {len(fits.classes)}"
        return None if math.isfinite(self.value) else "the test rows lack a class that it needs"

    @cached_property
    def too_few(self) -> str | None:
        """Why the value has no interval and no test, if it has none."""
        if self.binomial:
            return None
        fits, units = self.fits, self._units
        if not units.any():
            return f"there is only one test {self.unit}"
        if self.metric.name == "accuracy" or self.metric.of_rows:
            return None
        sources = fits.once.groups if self.unit == "fold" else fits.groups
        checks = [(self.unit, units, fits.y)]
        if self.unit == "fold":  # repeated splits can show one row or group many times
            inner = np.arange(len(fits.once.y)) if sources is None else sources
            checks.append(("row" if sources is None else "group", inner, fits.once.y))
        for unit, codes, y in checks:
            n_classes = len(fits.classes)
            spread = np.bincount(np.unique(codes * n_classes + y) % n_classes)
            if len(rare := np.flatnonzero(spread == 1)):
                return f'class "{fits.classes[rare[0]]}" occurs in only one test {unit}'
        return None if np.ptp(fits.y) else "all test rows have one class"

    @cached_property
    def replicates(self) -> Replicates:
        if len(self.parts) > 1:
            return Replicates.of(self.by_seed, self._by_part)
        matrix = [
            pseudo_values(whole, leave_out(self.metric, *self.fits.arguments(seed), self._units))
            for seed, whole in enumerate(self.by_seed)
        ]
        return Replicates.of(self.by_seed, np.array(matrix))

    @property
    def effective(self) -> float:
        """The effective number of units."""
        return len(self.parts) if len(self.parts) > 1 else effective_units(np.bincount(self._units))

    @property
    def overlap(self) -> float:
        """n_test / n_train of a fold, or 0 without folds."""
        if self.fits.folds is None:
            return 0.0
        tested = float(len(self.fits.y) / (self.fits.folds.max() + 1))
        return tested / (len(self.fits.once.y) - tested)

    @cached_property
    def cost(self) -> float:
        """What one wrong row costs, or as many as tend to go wrong together in a group."""
        fits = self.fits.once
        cost = row_cost(self.metric, fits.y, fits.predicted, len(fits.classes), fits.positive)
        return cost * self._together

    @property
    def gain(self) -> float:
        """What one more right row would add, or as many as tend to come together in a group."""
        fits = self.fits.once
        gain = row_gain(self.metric, fits.y, fits.predicted[0], len(fits.classes), fits.positive)
        return gain * self._together

    @property
    def _together(self) -> float:
        groups = self.fits.once.groups
        return (
            1.0 if groups is None else math.sqrt(len(groups) / effective_units(np.bincount(groups)))
        )

    @cached_property
    def _by_part(self) -> Floats:
        return np.array(
            [
                [self.metric.score(*part.arguments(seed)) for part in self.parts]
                for seed in range(self.seeds)
            ]
        )

    @property
    def _units(self) -> Codes:
        units = self.fits.groups if self.fits.folds is None else self.fits.folds
        return np.arange(len(self.fits.y)) if units is None else units


def t_name(*measures: Measure) -> str:
    """Name the t that serves one measure, or the difference of two."""
    first, seeded = measures[0], any(measure.seeds > 1 for measure in measures)
    if first.unit == "fold":
        return "Nadeau-Bengio corrected t"
    if first.unit == "group":
        return "seeds × groups jackknife t" if seeded else "group jackknife t"
    if first.metric.name == "accuracy":
        return "seeds × rows t"
    return "seeds × rows jackknife t" if seeded else "jackknife t"


def _members(codes: Codes) -> Iterator[Codes]:
    return iter(np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1]))
