"""Notes on columns that would flatter a model: ids, and copies of the target."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.data.columns._table import Array, listed

_SAMPLE = 2000
_REPEAT_SAMPLE = 100_000
_SIFTED_CELLS = 20_000
_COPY_ERRORS = 0.02  # as a share of the errors of guessing
_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier", "identif", "index", "idx", "mrn"}
_ENTITIES = {"patient", "subject", "speaker", "participant", "user", "person", "customer", "donor"}
_NUMBERINGS = {"number", "no", "nr", "num", "code", "name", "key"}
_NUMBERED_ENTITIES = {each + end for each in _ENTITIES for end in ("", "id", *_NUMBERINGS)}
_CODE = re.compile(r"[A-Za-z]{1,10}[-_ ]?\d{2,}")

_MESSAGES = {
    "id-column": "{} may be an id or a row number, and was kept as a feature. An id can give away "
    "the label, as in a file sorted by class; list it in `drop`.",
    "possible-groups": "{} looks like an id that repeats. If rows with one id belong together, "
    "name it as `groups`; otherwise they fall on both sides of the split, and scores are too high.",
    "target-copy": "{} matches the target in all or nearly all rows, and was kept as a feature. "
    "If it would not be known when predicting, list it in `drop`.",
}


def suspect_notes(
    columns: Iterable[tuple[str, Array]], codes: Array, *, grouped: bool
) -> list[Note]:
    """Return notes on the numeric and categorical `columns` that should not be features.

    `codes` numbers each row's class.
    """
    classes = int(codes.max()) + 1
    rows = np.unique(np.linspace(0, len(codes) - 1, min(len(codes), _SAMPLE)).astype(int))
    found: dict[str, list[str]] = {code: [] for code in _MESSAGES}
    for position, name, values in _sifted(columns, codes):
        if _copies(values[rows], codes[rows], classes) and _copies(values, codes, classes):
            found["target-copy"].append(name)
        elif code := _as_id(name, position, values):
            found["id-column" if grouped else code].append(name)
    return [
        Note(code, _MESSAGES[code].format(_subject(names)))
        for code, names in found.items()
        if names
    ]


def _sifted(columns: Iterable[tuple[str, Array]], codes: Array) -> Iterator[tuple[int, str, Array]]:
    """Leave out, many at a time, the numeric columns that their first rows clear."""
    counts, numbered = np.bincount(codes), enumerate(columns)
    errors = _COPY_ERRORS * (len(codes) - counts.max())
    while batch := list(islice(numbered, _SIFTED_CELLS // min(len(codes), _SAMPLE))):
        heads = np.zeros((len(batch), min(len(codes), _SAMPLE)))
        for head, (_, (_, values)) in zip(heads, batch, strict=True):
            if values.dtype.kind in "biuf":
                head[:] = values[:_SAMPLE]
        order = np.argsort(heads, axis=1)
        rising, labels = np.take_along_axis(heads, order, axis=1), codes[order]
        tied = (rising[:, 1:] == rising[:, :-1]) | np.isnan(rising[:, :-1])
        few = (~tied).sum(axis=1) < 2 * len(counts)
        # Each row that goes against its value's class makes at most two neighbours differ.
        may_copy = few & ((tied & (labels[:, 1:] != labels[:, :-1])).sum(axis=1) <= 2 * errors)
        whole = (np.floor(heads) < heads).sum(axis=1) == 0
        repeats = (rising[:, 1:] == rising[:, :-1]).sum(axis=1)
        for at, (position, (name, values)) in enumerate(batch):
            may_be_id = whole[at] and (position <= 2 or not repeats[at] or _is_named_as_id(name))
            if may_copy[at] or may_be_id or values.dtype.kind not in "biuf":
                yield position, name, values


def _subject(names: list[str]) -> str:
    return f"{'Column' if len(names) == 1 else 'Each of the columns'} {listed(names, 10)}"


def _copies(values: Array, labels: Array, classes: int) -> bool:
    """Tell whether a column with about one value for each class gives the labels away."""
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    if not 1 < len(levels) <= min(2 * classes, len(values) / 2):
        return False
    pairs, counts = np.unique(codes * classes + labels, return_counts=True)
    right = np.zeros(len(levels), dtype=int)
    np.maximum.at(right, pairs // classes, counts)
    errors_of_guessing = len(labels) - np.bincount(labels).max()
    return bool(len(labels) - right.sum() <= _COPY_ERRORS * errors_of_guessing)


def _as_id(name: str, position: int, values: Array) -> str | None:
    """Return the note for a column that tells rows or groups of rows apart."""
    head = values[:_SAMPLE]
    head = head[head == head]
    if len(head) < 4 or (values.dtype != object and (head % 1 != 0).any()):
        return None
    distinct = len(pd.unique(head))
    if not (_is_named_as_id(name) and distinct > 2) and not _looks_like_id(
        head, distinct, position
    ):
        return None
    present = values[:_REPEAT_SAMPLE]
    present = present[present == present]
    repeats = len(present) - len(pd.unique(present))
    return "possible-groups" if repeats > len(present) ** 2 / len(values) / 50 else "id-column"


def _is_named_as_id(name: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or words[-1] == "index":  # the body mass index is none
        return words == ["index"]
    return bool(_ID_WORDS & {words[0], words[-1]}) or "".join(words) in _NUMBERED_ENTITIES


def _looks_like_id(head: Array, distinct: int, position: int) -> bool:
    if len(head) < 10:
        return False
    if head.dtype == object:
        coded = distinct >= 20 and all(_CODE.fullmatch(each) for each in head[:100])
        return coded or distinct > 0.9 * len(head)
    steps = np.diff(head.astype(float))
    if distinct == len(head) and ((steps > 0).all() or np.ptp(head) == len(head) - 1):
        return True
    if position == 0 and distinct >= 20 and np.isin(steps, (0, 1)).all() and head[0] in (0, 1):
        return True
    # Serial numbers stand in front, are long, and mostly have the same number of digits.
    if position > 2 or distinct < 0.8 * len(head) or head.min() < 10_000:
        return False
    digits = np.log10(head.astype(float)).astype(int)
    return bool(np.median(digits) >= 5 and np.mean(digits == np.median(digits)) > 0.7)
