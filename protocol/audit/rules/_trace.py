"""The events of one run, with the questions that several rules ask of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from protocol.audit._events import (
    Alias,
    Ids,
    Lesson,
    Printout,
    Rows,
    Score,
    Source,
    Training,
    Untraced,
    models_in,
)
from protocol.audit._place import Place
from protocol.audit._space import RowSpace, distinct

Event = TypeVar("Event")


@dataclass(frozen=True, eq=False)
class RowSet:
    """Distinct rows. Within one trace, equal sets are one object."""

    ids: Ids

    def __len__(self) -> int:
        return len(self.ids)


class Trace:
    """In a run that is not `finished`, a score is `provisional` if an honest one was to follow."""

    def __init__(self, events: Iterable[object], *, finished: bool = True) -> None:
        self.finished = finished
        self.provisional: set[Place] = set()
        self.space = RowSpace()
        self._events: dict[type, list[Any]] = defaultdict(list)
        for event in events:
            self._events[type(event)].append(event)
            if isinstance(event, Source | Alias):
                self.space.add(event)
        self.fits = {fit.order: fit for fit in self.all(Training)}
        self.last_shown = {
            score: shown.order
            for shown in self.all(Printout)
            if not shown.spread
            for score in shown.scores
        }
        self._sets: dict[tuple[int, int], RowSet] = {}
        self._resolved: dict[Rows, RowSet] = {}
        self._common: dict[tuple[RowSet, RowSet], RowSet] = {}
        self._trained: dict[frozenset[Lesson], RowSet] = {}

    def all(self, kind: type[Event]) -> list[Event]:
        return self._events[kind]

    def _set(self, ids: Ids) -> RowSet:
        return self._sets.setdefault((len(ids), hash(ids.tobytes())), RowSet(ids))

    def rows(self, rows: Rows) -> RowSet:
        if rows not in self._resolved:
            self._resolved[rows] = self._set(distinct(self.space.resolve(rows.ids)))
        return self._resolved[rows]

    def common(self, first: RowSet, second: RowSet) -> RowSet:
        if first is second:
            return first
        if (first, second) not in self._common:
            shared = first.ids[np.isin(first.ids, second.ids, assume_unique=True)]
            self._common[first, second] = self._set(shared)
        return self._common[first, second]

    def union(self, sets: Iterable[RowSet]) -> RowSet:
        different = set(sets)
        if len(different) == 1:
            return different.pop()
        ids = [np.empty(0, dtype=np.int64), *(each.ids for each in different)]
        return self._set(distinct(np.concatenate(ids)))

    def reached(self, score: Score, lesson: Lesson) -> RowSet:
        """Return the scored rows whose predictions depend on `lesson`."""
        scored = self.rows(score.rows)
        return scored if lesson.scope is None else self.common(scored, self.rows(lesson.scope))

    def leaked(self, score: Score, lesson: Lesson) -> RowSet:
        """Return the scored rows that `lesson` both learned from and reached."""
        return self.common(self.reached(score, lesson), self.rows(lesson.rows))

    def trained(self, score: Score) -> RowSet:
        if score.models not in self._trained:
            self._trained[score.models] = self.union(self.rows(each.rows) for each in score.models)
        return self._trained[score.models]

    def is_held_out(self, score: Score) -> bool:
        return not any(self.leaked(score, model) for model in score.models)

    def is_on_training_rows(self, score: Score) -> bool:
        """Tell a plain training score: one of exactly the rows that the model learned from."""
        whole = all(model.scope is None for model in score.models)
        return whole and self.rows(score.rows) is self.trained(score)

    def is_baseline(self, score: Score) -> bool:
        fits = [self.fits.get(model.order) for model in score.models]
        return score.kind == "baseline" or (
            bool(fits) and all(fit and fit.baseline for fit in fits)
        )

    def sources(self, rows: RowSet) -> set[Source]:
        return set(self.space.sources(rows.ids))

    @cached_property
    def scores(self) -> list[Score]:
        """Return the scores of trained models, in order."""
        labels = {fit.label.origin for fit in self.fits.values()}
        return [
            score
            for score in self.all(Score)
            if (score.models or score.kind == "sealed") and not self.is_baseline(score)
            if score.kind != "by-hand"
            or not labels
            or score.label in labels
            or models_in(score.models)
        ]

    @cached_property
    def results(self) -> list[Score]:
        """Return the scores that a reader may take for results.

        A search's inner score counts only if it is shown. So does arithmetic on predictions and
        labels, which is as often a residual or a gradient.
        """
        any_shown = any(score in self.last_shown for score in self.scores)
        return [
            score
            for score in self.scores
            if score in self.last_shown
            or score.kind not in ("search", "by-hand")
            or (score.kind == "by-hand" and not any_shown)
        ]

    @property
    def judged(self) -> list[Score]:
        """Return the results that are not provisional: numbers before tables, the last first."""
        scores = [score for score in reversed(self.results) if score.place not in self.provisional]
        return sorted(scores, key=lambda score: score.value is None)

    @cached_property
    def held_out(self) -> list[Score]:
        return [score for score in self.results if self.is_held_out(score)]

    @cached_property
    def final(self) -> Score | None:
        """Return the score that the program ends on: the last shown, training scores aside."""
        scores = [score for score in self.results if score.value is not None] or self.results
        scores = [score for score in scores if not self.is_on_training_rows(score)] or scores
        return max(scores, key=self.lateness, default=None)

    def lateness(self, score: Score) -> tuple[int, int]:
        return self.last_shown.get(score, 0), score.order

    def is_traced(self, score: Score) -> bool:
        """Tell whether it is known how the scored rows relate to the training rows."""
        if score.kind == "sealed":
            return True
        scored, trained = self.sources(self.rows(score.rows)), self.sources(self.trained(score))
        return bool(scored & trained) or not any(each.kind == "built" for each in scored | trained)

    def untraced(self) -> list[Untraced]:
        unknown = "These predictions could not be traced to a trained model."
        apart = "The scored rows and the training rows could not be traced to where they came from."
        opaque = {
            each for score in self.results for each in score.lessons if each.kind == "unknown"
        }
        found = [
            *self.all(Untraced),
            *(
                Untraced(score.place, unknown)
                for score in self.all(Score)
                if not score.models and score.kind in ("metric", "curve")
            ),
            *(
                Untraced(lesson.place, f"What {lesson.what} does with these rows is not known.")
                for lesson in sorted(opaque, key=lambda each: each.order)
            ),
            *(Untraced(each.place, apart) for each in self.results if not self.is_traced(each)),
        ]
        return list(dict.fromkeys(found))
