"""A cell's predictions as arrays of seeds x rows, with the rows in one fixed order."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.analysis._inputs import Cell
from protocol.core._classes import Classes
from protocol.core._metrics import Codes, Floats, Metric
from protocol.core._rows import WEIGHT
from protocol.errors import InputError
from protocol.stats._rescoring import Arguments

PROBABILITY, SCORE = "proba_", "score_"
STRETCHES = 10


@dataclass(frozen=True, eq=False)
class Fits:
    """Labels are codes into `classes`. In repeated splits a row occurs once for each fold.

    `blocks` are those of a progressive design. `stretches` cut ordered rows by their `time`, or
    without that column by their place in the source. Rows whose weight is 0 are left out.
    """

    cell: Cell
    classes: list[Any]
    positive: int
    rows: NDArray[Any]
    y: Codes
    predicted: Codes
    scores: Floats | None
    probabilities: bool
    groups: Codes | None
    folds: Codes | None
    repeats: Codes | None
    blocks: Codes | None
    stretches: Codes | None
    weights: Floats | None = None

    @classmethod
    def of(cls, cell: Cell, frame: pd.DataFrame) -> "Fits":
        """Arrange predictions of the cell: its own, or those of one rerun."""
        if WEIGHT in frame and 0 < (frame[WEIGHT] > 0).sum() < len(frame):
            frame = frame[frame[WEIGHT] > 0]
        rows = frame["row"].to_numpy()
        weighted = WEIGHT in frame and (frame[WEIGHT] != 1).any()
        weights = frame[WEIGHT].to_numpy(float) if weighted else None
        seed, row = _codes(frame["seed"].to_numpy()), _codes(rows)
        fold, group = _optional_codes(frame, "fold"), _optional_codes(frame, "group")
        fold = fold if fold is not None and fold.any() else None
        place = row if fold is None else fold * len(frame) + row
        order = _grid(cell, seed, place, rows)
        first = order[0]
        (true, true_labels), (said, said_labels) = (
            pd.factorize(frame[name]) for name in ("y_true", "y_pred")
        )
        if min(true.min(), said.min()) < 0:
            raise InputError(f"{describe(cell)} has a missing label. Every row needs both labels.")
        _require_same_for_seeds(cell, rows, order, y_true=true, group=group, **{WEIGHT: weights})
        seen = [*np.asarray(true_labels).tolist(), *np.asarray(said_labels).tolist()]
        prefix, columns = _score_columns(frame, seen)
        classes = sorted({*seen, *columns}, key=lambda label: (isinstance(label, str), label))
        positive = _positive(cell, classes)
        classes += [] if positive in classes else [positive]
        code = {label: index for index, label in enumerate(classes)}
        codes = np.array([code[label] for label in seen], dtype=np.intp)
        scores = None
        if columns:
            scores = np.full(
                (*order.shape, len(classes)), 0.0 if prefix == PROBABILITY else -np.inf
            )
            for label, name in columns.items():
                values = frame[name].to_numpy(dtype=float)[order]
                np.copyto(scores[:, :, code[label]], values, where=~np.isnan(values))
        repeat, block = _optional_codes(frame, "repeat"), _optional_codes(frame, "block")
        return cls(
            cell=cell,
            classes=classes,
            positive=code[positive],
            rows=rows[first],
            y=codes[true[first]],
            predicted=codes[len(true_labels) + said[order]],
            scores=scores,
            probabilities=prefix == PROBABILITY,
            groups=None if group is None else group[first],
            folds=None if fold is None else fold[first],
            repeats=None if repeat is None else repeat[first],
            blocks=block[first] if block is not None and block.any() else None,
            stretches=_stretches(frame.iloc[first]) if cell.ordered else None,
            weights=None if weights is None else weights[first],
        )

    @cached_property
    def once(self) -> "Fits":
        """These fits with each row only once, from the first fold that tests it."""
        if self.folds is None:
            return self
        first = np.sort(np.unique(self.rows, return_index=True)[1])
        return self if len(first) == len(self.rows) else self.take(first)

    @property
    def right(self) -> NDArray[np.bool_]:
        """For the first seed, whether each row is right."""
        return np.asarray(self.once.predicted[0] == self.once.y)

    def take(self, rows: Codes) -> "Fits":
        """Return these fits on some of the rows."""

        def cut(codes: Codes | None) -> Codes | None:
            return None if codes is None else np.unique(codes[rows], return_inverse=True)[1]

        return replace(
            self,
            rows=self.rows[rows],
            y=self.y[rows],
            predicted=self.predicted[:, rows],
            scores=None if self.scores is None else self.scores[:, rows],
            groups=cut(self.groups),
            folds=cut(self.folds),
            repeats=cut(self.repeats),
            blocks=cut(self.blocks),
            stretches=cut(self.stretches),
            weights=None if self.weights is None else self.weights[rows],
        )

    def distinct_seeds(self, metric: Metric) -> int:
        """Count the seeds; they are one fit when they agree in all that the metric reads."""
        read = self.predicted if metric.needs == "labels" or self.scores is None else self.scores
        return 1 if (read == read[0]).all() else len(read)

    def arguments(self, seed: int) -> Arguments:
        """Return what a metric takes, for one seed."""
        scores = None if self.scores is None else self.scores[seed]
        return self.y, self.predicted[seed], scores, len(self.classes), self.positive, self.weights


def describe(cell: Cell) -> str:
    """Name a cell at the start of a sentence."""
    return f'Model "{cell.model}" on "{cell.dataset}"'


def require_paired(model: Fits, versus: Fits) -> None:
    """Refuse two models unless they were tested on the same rows, labels, folds and groups."""
    names = f'"{model.cell.model}" and "{versus.cell.model}" on "{model.cell.dataset}"'
    mine, theirs = (pd.Index(each.once.rows, copy=False) for each in (model, versus))
    if not mine.equals(theirs) and len(lone := mine.symmetric_difference(theirs)):
        owner = model if lone[0] in mine else versus
        cause = (
            f"they have different rows ({len(mine)} and {len(theirs)}); {len(lone)} belong to "
            f'only one, such as row {lone[0]} of "{owner.cell.model}"'
        )
    elif not (mine.equals(theirs) and _same(model.folds, versus.folds)):
        cause = "they put the rows into different folds"
    elif not np.array_equal(model.rows, versus.rows):
        cause = "their folds hold different rows"
    elif len(other := model.rows[_true_labels(model) != _true_labels(versus)]):
        cause = f"y_true differs for {len(other)} of their rows, such as row {other[0]}"
    elif not _same(model.groups, versus.groups):
        cause = "they put the rows into different groups"
    elif not _same(model.weights, versus.weights):
        cause = "they give the rows different weights"
    else:
        return
    raise InputError(f"Cannot pair {names}: {cause}. Test every model on the same rows.")


def _same(first: NDArray[Any] | None, second: NDArray[Any] | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)


def _true_labels(fits: Fits) -> NDArray[Any]:
    return np.array(fits.classes, dtype=object)[fits.y]


def _codes(values: Any) -> Codes:
    return np.asarray(pd.factorize(values, sort=True)[0], dtype=np.intp)


def _optional_codes(frame: pd.DataFrame, name: str) -> Codes | None:
    codes = _codes(frame[name]) if name in frame else None
    return codes if codes is not None and codes.max() >= 0 else None


def _stretches(frame: pd.DataFrame) -> Codes:
    rows = _codes(frame["row"])
    place = _codes(_codes(frame.get("time", rows)) * len(rows) + rows)
    return _codes(place * STRETCHES // (place.max() + 1))


def _grid(cell: Cell, seed: Codes, place: Codes, rows: NDArray[Any]) -> Codes:
    """Return the frame's positions as seeds x rows."""
    order, sizes = np.lexsort((place, seed)), np.bincount(seed)
    if len(again := order[1:][(np.diff(place[order]) == 0) & (np.diff(seed[order]) == 0)]):
        raise InputError(
            f"{describe(cell)} has more than one prediction for row {rows[again[0]]}. Keep "
            'one, or tell them apart with a column "seed", "fold" or "dataset".'
        )
    if (sizes == sizes[0]).all():
        order = order.reshape(len(sizes), -1)
        if (place[order] == place[order[0]]).all():
            return order
    raise InputError(
        f"{describe(cell)} has different rows for different seeds, so they cannot be paired. "
        'Give every seed the same rows. If each seed is another split, name that column "fold".'
    )


def _require_same_for_seeds(
    cell: Cell, rows: NDArray[Any], order: Codes, **columns: NDArray[Any] | None
) -> None:
    """Refuse seeds whose ids match although their rows do not, as positions in new splits do."""
    for name, codes in columns.items():
        if codes is not None and len(other := order[codes[order] != codes[order[0]]]):
            raise InputError(
                f'{describe(cell)} gives row {rows[other[0]]} another "{name}" for another seed. '
                'Let a column "row" identify a row of the whole dataset. If each seed is another '
                'split, name that column "fold".'
            )


def _score_columns(frame: pd.DataFrame, seen: list[Any]) -> tuple[str | None, dict[Any, str]]:
    """Return the kind of scores that the frame has, and the column for each label."""
    by_text = {str(label): label for label in seen}
    for prefix in (PROBABILITY, SCORE):
        columns = {}
        for name in frame.columns.tolist():
            if name.startswith(prefix) and frame[name].notna().any():
                text = name.removeprefix(prefix)
                columns[by_text[text] if text in by_text else _like(text, seen[0])] = name
        if columns:
            return prefix, columns
    return None, {}


def _like(text: str, label: Any) -> Any:
    """Read a class that no row has or predicts, in the type of the other labels."""
    if isinstance(label, bool):
        return text == "True"
    with suppress(ValueError):
        return type(label)(text)
    return text


def _positive(cell: Cell, classes: list[Any]) -> Any:
    if cell.positive is None:
        return classes[-1]
    if len(classes) == 1 and Classes(classes).find(cell.positive) is None:
        return cell.positive  # the test rows lack the positive class
    return Classes(classes).with_positive(cell.positive, cell.dataset).named
