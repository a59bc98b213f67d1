"""`race`: the worse half of the fits is dropped after a first heat, and again after a second.

What races is the shared fit, with all the candidates that it answers: one survivor would keep it
alive, so dropping single candidates saves little. The rule reads scores and the size of the data,
and never a time or a kind of model.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from protocol.core._random import Purpose, random_stream
from protocol.core._rows import Index, Sample
from protocol.search._model import Model, Params
from protocol.search._trials import Round, Scores, Search, family

Pair = tuple[Index, Index]

_HEATS = 2
# A heat may train on a ninth or a third of the rows, if that leaves so many, and so many a class.
_PARTS = (9, 3)
_PART_ROWS, _PART_CLASS_ROWS = 3_000, 100
# So many validation rows or groups give an accuracy a standard error of at most half a point.
_ENOUGH_UNITS, _ENOUGH_CLASS_ROWS = 10_000, 500


@dataclass(frozen=True)
class Race:
    """`seed` draws the parts of the rows, which are the same for every model."""

    seed: int

    def __call__(self, search: Search, scores: Scores) -> Iterator[Round]:
        folds, heats = dict(enumerate(search.folds)), self._heats(search)
        running = shared_fits(search.model, search.candidates)
        dropped: list[list[list[int]]] = []
        for number, heat in enumerate(heats):
            if len(running) < 2:
                break
            yield Round(_members(running), heat, *_trials_after(running, heats[number:], folds))
            running, losers = _halved(running, heat, scores)
            dropped.append(losers)
        # If all that are left fail on a later fold, those that were dropped last come back.
        for finalists in (_members(each) for each in (running, *reversed(dropped))):
            yield Round(finalists, folds)
            if any(not math.isnan(scores(candidate, folds)) for candidate in finalists):
                return

    def uses_parts(self, search: Search) -> bool:
        """Tell whether the first heat of a search trains on a part of the rows."""
        several = len(shared_fits(search.model, search.candidates)) > 1
        return several and min(self._heats(search)[0]) < 0

    def _heats(self, search: Search) -> list[Mapping[int, Pair]]:
        """Return the folds that judge each heat: parts of the rows, or the first whole folds."""
        folds, y = search.folds, np.asarray(search.y)
        heats: list[Mapping[int, Pair]] = []
        for times in _PARTS:
            train, valid = folds[len(heats) % len(folds)]
            rarest = np.unique(y[train], return_counts=True)[1].min()
            if len(train) >= times * _PART_ROWS and rarest >= times * _PART_CLASS_ROWS:
                heats.append({-times: (self._part(train, y[train], times), valid)})
        whole = range(1, min(_HEATS - len(heats), len(folds)) + 1)
        return heats + [dict(enumerate(folds[:count])) for count in whole]

    def _part(self, train: Index, y: Any, times: int) -> Index:
        """Take one in so many rows of each class at random, and keep their order."""
        order = random_stream(self.seed, Purpose.RACE_ROWS).permutation(len(train))
        return train[np.sort(order[np.argsort(y[order], kind="stable")][::times])]


def enough_folds(dev: Sample, folds: Sequence[Pair]) -> int:
    """Count the first folds that a race needs: all, unless half of them hold enough rows."""
    classes, codes = np.unique(dev.y, return_inverse=True)
    for count in range(1, len(folds) // 2 + 1):
        rows = np.concatenate([valid for _, valid in folds[:count]])
        units = len(rows) if dev.groups is None else len(set(dev.groups[rows].tolist()))
        rarest = np.bincount(codes[rows], minlength=len(classes)).min()
        if units >= _ENOUGH_UNITS and rarest >= _ENOUGH_CLASS_ROWS:
            return count
    return len(folds)


def raced_trials(model: Model, candidates: Sequence[Params], folds: int) -> int:
    """Return about how many trials a race takes on whole folds."""
    fits, every = shared_fits(model, candidates), dict.fromkeys(range(folds))
    heats = [dict.fromkeys(range(count)) for count in range(1, min(_HEATS, folds) + 1)]
    return len(candidates) + _trials_after(fits, heats, every)[0]


def shared_fits(model: Model, candidates: Sequence[Params]) -> list[list[int]]:
    """Group the positions of the candidates by the fit that can answer them."""
    fits: dict[Hashable, list[int]] = {}
    for candidate, params in enumerate(candidates):
        fits.setdefault(family(model, params) or candidate, []).append(candidate)
    return list(fits.values())


def _members(fits: list[list[int]]) -> list[int]:
    return sorted(candidate for fit in fits for candidate in fit)


def _halved(
    fits: list[list[int]], heat: Mapping[int, Pair], scores: Scores
) -> tuple[list[list[int]], list[list[int]]]:
    """Return the better half of the fits, each judged by its best candidate, and the other half.

    The earlier candidate wins a tie. One that failed on a fold cannot win, and is in neither half.
    A failure on a part of the rows says nothing of the whole, so that fit goes on.
    """
    means = {candidate: scores(candidate, heat) for candidate in _members(fits)}
    ranked, unjudged = [], []
    for fit in fits:
        scored = [candidate for candidate in fit if not math.isnan(means[candidate])]
        if min(heat) < 0 and len(scored) < len(fit):
            unjudged.append(fit)
        elif scored:
            ranked.append(scored)
    ranked.sort(key=lambda fit: min((-means[candidate], candidate) for candidate in fit))
    half = math.ceil(len(ranked) / 2)
    return ranked[:half] + unjudged, ranked[half:]


def _trials_after(
    fits: list[list[int]], heats: Sequence[Mapping[int, object]], folds: Mapping[int, object]
) -> tuple[int, float]:
    """Count the trials that follow the first of some heats, if the first fits win them all.

    Give the mean share of the rows that they train on, too.
    """
    shares, done = [], set(heats[0])
    for heat in (*heats[1:], folds):
        fits = fits[: math.ceil(len(fits) / 2)]
        if len(fits) > 1 or heat is folds:
            shares += len(_members(fits)) * [1 / max(1, -fold) for fold in heat.keys() - done]
            done |= heat.keys()
    return len(shares), sum(shares) / max(1, len(shares))
