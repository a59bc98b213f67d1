"""One metric of one cell: its value for each seed, and how it varies over the design's units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from protocol.analysis._fits import Fits
from protocol.analysis._methods import CURRENT, Methods
from protocol.core._metrics import Codes, Floats, Metric, divide
from protocol.stats._jackknife import leave_out
from protocol.stats._rescoring import needs_rescoring, sets_of
from protocol.stats._row_costs import row_cost, row_gain
from protocol.stats._seeded import Replicates, Variation, effective_units, pseudo_values

UNITS = {"row": "rows", "group": "groups", "stretch": "stretches", "fold": "folds"}

# In k-fold each row trains the fits that predict the others, so a pair of rows can count twice.
K_FOLD_INFLATION = 2.0
# The bias of average precision falls more slowly than 1/n, which the jackknife takes it to.
_BIAS_OVER_JACKKNIFE = 1.5


@dataclass(frozen=True, eq=False)
class Measure:
    """The units are the groups or stretches of time if there are any, else the rows.

    Folds take their place, except in a study's whole repeats of k-fold, or if `by_rows`.
    """

    fits: Fits
    metric: Metric
    methods: Methods = CURRENT
    by_rows: bool = False

    @classmethod
    def of(cls, fits: Fits, metric: Metric, methods: Methods = CURRENT) -> "Measure":
        return cls(fits, metric.on(fits.classes), methods)

    @property
    def weighted(self) -> bool:
        return self.fits.weights is not None

    @property
    def counts_hits(self) -> bool:
        """Whether the score is the plain share of the rows that are right, or wrong."""
        return self.metric.counts_hits and not self.weighted

    @cached_property
    def seeds(self) -> int:
        return self.fits.distinct_seeds(self.metric)

    @cached_property
    def k_fold(self) -> float | None:
        """In repeats of k-fold whose units are not the folds, the factor on the variance."""
        fits = self.fits
        whole = fits.folds is not None and fits.repeats is not None
        whole = whole and fits.cell.design in ("repeated-cv", "splits")
        return K_FOLD_INFLATION if whole or self.by_rows else None

    @property
    def unit(self) -> str:
        return "fold" if self.fits.folds is not None and not self.k_fold else self._inner_unit

    @property
    def binomial(self) -> bool:
        """Whether the score counts independent rows, each of which one fit got right or wrong."""
        plain = self.unit == "row" and self.seeds == 1 and not self.k_fold
        return plain and self.counts_hits

    @property
    def per_pass(self) -> float:
        """The factor that makes a total count each row once, however many splits test it."""
        pooled = self.metric.total and not self._part_rows
        return len(self.fits.once.y) / len(self.fits.y) if pooled else 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        return self.metric.bounds(len(self.fits.classes))

    @property
    def fitted(self) -> Codes | None:
        """The fold or block of each prediction, if several fits made them."""
        return self.fits.blocks if self.fits.folds is None else self.fits.folds

    @cached_property
    def parts(self) -> list[Fits]:
        """The sets of rows over whose scores the metric is averaged: as a rule, one of all rows.

        The scores of different fits are not on one scale, so a ranking is scored in each fold or
        block that has two classes.
        """
        return [self.fits.take(rows) for rows in self._part_rows] or [self.fits]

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
        if math.isfinite(self.value):
            return None
        if metric.kind:
            return "the test rows lack a class that it needs"
        failure = metric.failure(*fits.arguments(0))
        return f"its scorer raised {failure}" if failure else "its scorer gives no finite number"

    @cached_property
    def too_few(self) -> str | None:
        """Why the value has no interval and no test, if it has none."""
        if self.binomial:
            return None
        if not self._units.any():
            return f"there is only one test {self.unit}"
        for unit, spread in self._spreads:
            lone = np.flatnonzero(spread == 1)
            if len(lone) and not (self.methods.lone_classes and (spread > 1).sum() > 1):
                return f'class "{self.fits.classes[lone[0]]}" occurs in only one test {unit}'
        if self._spreads and not np.ptp(self.fits.y):
            return "all test rows have one class"
        rescored = needs_rescoring(self.metric, self.weighted)
        if rescored and not np.isfinite(self.replicates.by_unit).all():
            return f"it is undefined without some of the test {UNITS[self.unit]}"
        return None

    @cached_property
    def replicates(self) -> Replicates:
        if self._part_rows and self.unit == "fold":
            return Replicates.of(self.by_seed, self._by_part)
        matrix = [
            pseudo_values(whole, self._without(seed, self._sets))
            for seed, whole in enumerate(self.by_seed)
        ]
        return Replicates.of(self.by_seed, np.array(matrix), self._by_fit)

    def variation(self, versus: "Measure | None" = None) -> Variation:
        """Return how the value varies, or its difference from `versus` on the same rows."""
        other = None if versus is None else versus.replicates
        seen = Variation.of(self.replicates, other, self.effective, self.inflation)
        unseen = sum(each._lone_variance for each in (self, versus) if each)
        bias = self.bias - (versus.bias if versus else 0.0)
        v_units = seen.v_units + unseen + bias**2
        if self.unit == "fold" and self.fits.cell.design == "splits":
            # Splits that test the same rows again can agree on what is only the luck of those rows.
            rows = self._by_rows.variation(versus._by_rows if versus else None)
            v_units = max(v_units, rows.v_units)
        return replace(seen, v_units=v_units)

    @property
    def effective(self) -> float:
        """The effective number of units."""
        if self._part_rows and self.unit == "fold":
            return len(self.parts)
        # Sets even out their units' weights, but a few heavy units still carry the variance.
        kinds = (self._units, self._sets) if self.n_sets else (self._units,)
        return min(effective_units(np.bincount(it, self.fits.weights)) for it in kinds)

    @property
    def n_units(self) -> int:
        return int(self._units.max()) + 1

    @property
    def n_sets(self) -> int | None:
        """The number of sets that the units were dealt into, if each was not left out alone."""
        return None if self._sets is self._units else int(self._sets.max()) + 1

    @property
    def inflation(self) -> float:
        """The factor on the units' variance, for fits that share their training rows."""
        fits = self.fits
        if fits.folds is None or self.k_fold:
            return self.k_fold or 1.0
        tested = float(len(fits.y) / (fits.folds.max() + 1))
        overlap = fits.cell.overlap or tested / (len(fits.once.y) - tested)
        return 1 + len(self.replicates.by_unit) * overlap  # Nadeau and Bengio's

    @cached_property
    def single(self) -> "Measure":
        """The first repeat's first seed."""
        once = self.fits.once
        scores = None if once.scores is None else once.scores[:1]
        return replace(self, fits=replace(once, predicted=once.predicted[:1], scores=scores))

    @cached_property
    def cost(self) -> float:
        """What one wrong row costs, or as many as tend to go wrong together in a group."""
        return self._row_cost(self.lone) * self._together

    @property
    def gain(self) -> float:
        """What one more right row would add, or as many as tend to come together in a group."""
        return row_gain(self.metric, self.fits.once.arguments(0), self.lone) * self._together

    @cached_property
    def lone(self) -> list[int]:
        """The classes that occur in just one unit, if the metric weighs the classes."""
        return sorted({int(k) for _, spread in self._spreads for k in np.flatnonzero(spread == 1)})

    def _row_cost(self, lone: list[int]) -> float:
        fits = self.fits.once
        called = (fits.predicted == fits.positive) * (1 if fits.weights is None else fits.weights)
        return row_cost(self.metric, fits.arguments(0), called.sum() / len(called), lone)

    @cached_property
    def _by_rows(self) -> "Measure":
        return replace(self, by_rows=True)

    @property
    def bias(self) -> float:
        """By how much a mean over parts is too high, as average precision is on few rows."""
        if self.metric.kind == "roc_auc" or not self._part_rows or self.unit == "fold":
            return 0.0
        return _BIAS_OVER_JACKKNIFE * (self.value - float(self.replicates.by_unit.mean()))

    @property
    def _lone_variance(self) -> float:
        """One unit shows nothing of how its class varies, so take the most: a coin's toss."""
        if not self.lone:
            return 0.0
        whole_class = self._row_cost([]) * np.unique(self.fits.once.y, return_counts=True)[1].min()
        return float(len(self.lone) * whole_class**2 / 4)

    @property
    def _inner_unit(self) -> str:
        if self.fits.groups is not None:
            return "group"
        return "stretch" if self.fits.stretches is not None and self.methods.stretches else "row"

    def _inner_units(self, fits: Fits) -> Codes:
        units = {"group": fits.groups, "stretch": fits.stretches}.get(self._inner_unit)
        if units is None and fits.folds is not None:
            return np.unique(fits.rows, return_inverse=True)[1]
        return np.arange(len(fits.y)) if units is None else units

    @cached_property
    def _units(self) -> Codes:
        folds = self.fits.folds
        return self._inner_units(self.fits) if folds is None or self.k_fold else folds

    @cached_property
    def _sets(self) -> Codes:
        """What the jackknife leaves out together. Only the true labels have a say, as in a pair."""
        if self.unit == "fold":
            return self._units
        return sets_of(self.metric, self._units, len(pd.unique(self.fits.y)), self.weighted)

    @cached_property
    def _together(self) -> float:
        sizes = np.bincount(self._inner_units(self.fits.once))
        return math.sqrt(sizes.sum() / effective_units(sizes))

    @cached_property
    def _spreads(self) -> list[tuple[str, Codes]]:
        """For a metric that weighs the classes, in how many units of each kind each class is."""
        if self.metric.counts_hits or self.metric.of_rows:
            return []
        fits, n_classes = self.fits, len(self.fits.classes)
        kinds = {self.unit: self._units}
        if self.unit == "fold":  # repeated splits can show one row or group many times
            kinds[self._inner_unit] = self._inner_units(fits)
        return [
            (unit, np.bincount(pd.unique(codes * n_classes + fits.y) % n_classes))
            for unit, codes in kinds.items()
        ]

    @cached_property
    def _part_rows(self) -> list[Codes]:
        """The rows of each part, or nothing if there is just one."""
        if not self.metric.ranks or self.fitted is None:
            return []
        mixed = [rows for rows in _members(self.fitted) if np.ptp(self.fits.y[rows])]
        return mixed if len(mixed) > 1 else []

    @cached_property
    def _by_part(self) -> Floats:
        return np.array(
            [
                [self.per_pass * self.metric.score(*part.arguments(seed)) for part in self.parts]
                for seed in range(self.seeds)
            ]
        )

    def _without(self, seed: int, units: Codes) -> Floats:
        """Return one seed's value without each unit. A part that loses a class is left out."""
        if not self._part_rows:
            whole = float(self.by_seed[seed]) / self.per_pass
            return leave_out(self.metric, *self.fits.arguments(seed), units, whole) * self.per_pass
        total = np.full(units.max() + 1, self._by_part[seed].sum())
        scored = np.full(len(total), len(self.parts))
        for rows, part, whole in zip(self._part_rows, self.parts, self._by_part[seed], strict=True):
            inside, own = np.unique(units[rows], return_inverse=True)
            rest = leave_out(self.metric, *part.arguments(seed), own, whole)
            total[inside] += np.nan_to_num(rest) - whole
            scored[inside] -= np.isnan(rest)
        return divide(total, scored, self.by_seed[seed])

    @property
    def _by_fit(self) -> Floats | None:
        """What each fold or block adds to each seed's value, where it has seeds of its own."""
        if (fitted := self.fitted) is None or self.unit == "fold" or self.seeds == 1:
            return None
        if self._part_rows:
            return self._by_part / len(self.parts)
        rest = np.array([self._without(seed, fitted) for seed in range(self.seeds)])
        sizes = np.bincount(fitted, self.fits.weights)
        added = (
            self.by_seed[:, np.newaxis] - (1 - sizes / sizes.sum() * (not self.metric.total)) * rest
        )
        return added if np.isfinite(added).all() else None


def t_name(*measures: Measure) -> str:
    """Name the t that serves one measure, or the difference of two."""
    first, seeded = measures[0], any(measure.seeds > 1 for measure in measures)
    if first.unit == "fold":
        return "Nadeau-Bengio corrected t"
    if first.k_fold:
        return f"cross-validation t over {UNITS[first.unit]}"
    if seeded:
        plain = first.unit == "row" and first.counts_hits
        return f"seeds × {UNITS[first.unit]} {'t' if plain else 'jackknife t'}"
    return "jackknife t" if first.unit == "row" else f"{first.unit} jackknife t"


def _members(codes: Codes) -> Iterator[Codes]:
    return iter(np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1]))
