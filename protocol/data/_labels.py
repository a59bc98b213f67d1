"""Check the labels, and settle which cells of a target column are classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._classes import likeness
from protocol.core._notes import Note
from protocol.data.columns._dialect import (
    ALWAYS_MISSING,
    MISSING_WORDS,
    Dialect,
    is_error,
    is_placeholder,
)
from protocol.data.columns._kinds import are_two_letter_codes, lookalikes
from protocol.data.columns._limits import CLASSES
from protocol.data.columns._numbers import is_number, read_numbers
from protocol.data.columns._table import (
    Array,
    Values,
    among,
    blank,
    counted,
    is_text,
    joined,
    levels_of,
    listed,
    map_levels,
    tidy,
    to_objects,
    to_text,
    whole_as_int,
)
from protocol.errors import InputError

_NAMES_OF_NOTHING = MISSING_WORDS | {"None"}
_ROWS = ("row", "test row")
_ANSWERS = {"yes", "no", "y", "n", "true", "false"}


@dataclass(frozen=True)
class Labels:
    """The labels of the rows that have one, as positions in `classes`."""

    classes: Array
    codes: Array
    rows: Array  # where each of them stands in the source

    @property
    def values(self) -> Array:
        return self.classes.take(self.codes)

    @cached_property
    def seen(self) -> list[Any]:
        """The classes that occur in these rows."""
        counts = np.bincount(self.codes, minlength=len(self.classes))
        return sorted(self.classes[counts > 0].tolist())


def read_labels(
    pieces: list[Values],
    what: str,
    dialect: Dialect,
    notes: list[Note],
    *,
    written: bool,
    declared: bool,
    verbatim: bool,
) -> list[Labels]:
    """Return the labels of a dataset and, if there is a second piece, of its test set.

    `written` labels come from a file, where "1" and "true" are a number and a truth value.
    `declared` ones are classes whatever they look like, and `verbatim` ones also if they are
    rare or read as missing.
    """
    values = joined(pieces)
    if written and (declared or dialect.missing) and not is_text(values):
        values = to_text(values)
    if is_text(values):
        text = _without_padding(values, notes) if written else values
        typed = declared or not written
        marks = frozenset() if verbatim else _marks_of_no_label(text, dialect, notes, typed=typed)
        levels, codes = levels_of(map_levels(text, lambda each: blank(each, among(each, marks))))
        levels = _as_written(levels, dialect, declared) if written else levels
    else:
        codes, levels = pd.factorize(values)
    merged, classes = pd.factorize(_discrete(levels, what))
    labels = []
    for piece, noun in zip(np.split(codes, [len(pieces[0])]), _ROWS[: len(pieces)], strict=False):
        rows = np.flatnonzero(piece >= 0)
        if lost := len(piece) - len(rows):
            message = f"{counted(lost, noun)} with a missing label had to be dropped."
            notes.append(Note("missing-labels", message))
        labels.append(Labels(classes, merged.take(piece[rows] if lost else piece), rows))
    _check_target(labels[0], what, notes, verbatim)
    return [labels[0], *(_aligned(test, labels[0], what, notes) for test in labels[1:])]


def is_sparse_in_classes(classes: int, rows: int) -> bool:
    """Tell whether most classes have a single row, as with an id or a measurement."""
    return classes > max(20, rows / 2)


def _check_classes(classes: Sequence[Any], what: str) -> None:
    if len(classes) < 2:
        found = f"only one class, {listed(classes)}" if len(classes) else "no labels"
        raise InputError(f"{what} has {found}. A classifier needs at least two classes.")
    CLASSES.check(len(classes), f"{what}, with {len(classes):,} different values,")


def _check_target(labels: Labels, what: str, notes: list[Note], verbatim: bool) -> None:
    _check_classes(labels.seen, what)
    if is_sparse_in_classes(len(labels.seen), len(labels.rows)) and not verbatim:
        raise InputError(
            f"{what} has {len(labels.seen):,} different values in {len(labels.rows):,} rows, so it "
            "is continuous or an id rather than a class. Choose another `target`."
        )
    if labels.classes.dtype == object and (alike := lookalikes(labels.seen)):
        message = (
            f"The labels {listed(alike, 10)} differ only in letter case, spacing or a final "
            "period. They were kept as separate classes; if they mean the same, mend the data."
        )
        notes.append(Note("similar-labels", message))


def _aligned(test: Labels, train: Labels, what: str, notes: list[Note]) -> Labels:
    """Return a test set's labels in the spelling of the other rows."""
    classes = set(train.seen)
    if train.classes.dtype == object:
        known = {likeness(each): each for each in classes - set(lookalikes(train.seen))}
        new = [each for each in test.seen if each not in classes]
        if renamed := {each: known[likeness(each)] for each in new if likeness(each) in known}:
            spelled = [renamed.get(each, each) for each in test.classes]
            test = replace(test, classes=np.array(spelled, dtype=object))
            message = (
                f"The test labels {listed(list(renamed))} were read as "
                f"{listed(list(renamed.values()))}, as the other rows spell them."
            )
            notes.append(Note("similar-labels", message))
    if classes.isdisjoint(test.seen):
        raise InputError(
            f"{what} has the labels {listed(train.seen)}, but its test set has "
            f"{listed(test.seen) or 'none'}. Write the labels the same way in both."
        )
    return test


def _discrete(values: Values, what: str) -> Array:
    if is_text(values):
        return to_objects(values)
    if values.dtype.kind == "M":
        raise InputError(f"{what} holds dates, not classes. Name another column as `target`.")
    labels = whole_as_int(values)
    if labels.dtype.kind == "f":
        raise InputError(
            f"{what} is continuous, with {counted(len(pd.unique(labels)), 'different value')} "
            "that are not all whole numbers, and only classifiers are compared. Choose another "
            "`target`, cut this one into classes, or list it in `categorical` if it holds classes."
        )
    return labels


def _without_padding(text: Values, notes: list[Note]) -> Values:
    spellings = Counter(tidy(levels_of(text)[0]).to_pylist())
    if uneven := [label for label, count in spellings.items() if count > 1 and label]:
        message = (
            f"The labels {listed(uneven)} are each written in ways that differ only in the "
            "spacing around them or in how an accent is stored. Each was read as one class."
        )
        notes.append(Note("similar-labels", message))
    return map_levels(text, tidy)


def _marks_of_no_label(
    text: Values, dialect: Dialect, notes: list[Note], *, typed: bool
) -> frozenset[str]:
    """Return the cells that are no class. A word such as NA may be one, and is if `typed`."""
    if dialect.missing is not None:
        return dialect.markers
    levels, codes = levels_of(text)
    counts = dict(zip(levels.to_pylist(), np.bincount(codes + 1)[1:].tolist(), strict=True))
    words = [each for each in counts if each in _NAMES_OF_NOTHING]
    others = [each for each in counts if each not in ALWAYS_MISSING and each not in words]
    fillers = [] if typed else list(filter(is_placeholder, others))
    peers = [each for each in others if each not in fillers]
    usual = sum(counts[each] for each in peers) / max(1, len(peers))
    closed = len(peers) > 1 and (
        all(map(is_number, peers)) or {each.lower() for each in peers} <= _ANSWERS
    )
    kept = [
        word
        for word in words
        if typed
        or (word == "None" and (not closed or counts[word] >= usual / 4))
        or (not closed and (counts[word] >= usual / 4 or are_two_letter_codes(peers)))
    ]
    if kept:
        message = (
            f"{listed(kept)} was kept as the name of a class. If it stands for a missing label, "
            "list it in `missing`, or drop those rows."
        )
        notes.append(Note("label-kept", message))
    dropped = [word for word in words if word not in kept]
    dropped += [each for each in fillers if closed or is_error(each)]  # "-" may stand beside "+"
    if dropped:
        message = (
            f"{listed(dropped)} was read as a missing label. If it names a class, set `missing` "
            "to the marks that you use, or to []."
        )
        notes.append(Note("ambiguous-missing", message))
    return ALWAYS_MISSING.union(dropped)


def _as_written(text: Values, dialect: Dialect, declared: bool) -> Values:
    """Return labels as truth values or numbers if all are such, and as text otherwise."""
    words = text.to_pylist()
    if words and {word.lower() for word in words} <= {"true", "false"}:
        return np.array([word.lower() == "true" for word in words])
    if not all(is_number(word) and word[-1] in "0123456789." for word in words):
        return text
    if any(word[0] == "0" and word[1:2].isdigit() for word in words):
        return text  # codes such as 007
    readings = read_numbers(text)
    numbers = whole_as_int(readings.values(dialect.decimal or min(readings.marks, default=".")))
    if declared and (numbers.dtype.kind == "f" or len(set(numbers)) < len(numbers)):
        return text
    return numbers
