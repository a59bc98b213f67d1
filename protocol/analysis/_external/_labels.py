"""The classes of a table from elsewhere, which are known only from its true labels."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._classes import AnswerError, Classes, likeness, plain, some, spelling
from protocol.errors import InputError


def true_classes(y_true: NDArray[Any], dataset: str) -> list[Any]:
    """Return the distinct labels, sorted and all of one type."""
    labels = [plain(label) for label in pd.unique(y_true).tolist()]
    if fractions := [label for label in labels if isinstance(label, float)]:
        raise InputError(
            f'y_true of "{dataset}" holds {fractions[0]}, which is no class. Only classifiers are '
            "compared; if these are classes, write them as text."
        )
    if len({type(label) for label in labels}) > 1:
        spellings = [spelling(label) for label in labels]
        whole = all(isinstance(each, int) for each in spellings)
        labels = spellings if whole else [str(label) for label in labels]
    return sorted({label if isinstance(label, int) else str(label) for label in labels})


def matched(values: NDArray[Any], classes: list[Any], owner: str) -> tuple[NDArray[Any], list[Any]]:
    """Return labels in the classes' type, and those that no row truly has.

    A model may name a class that the test rows lack. Labels that look like another coding of the
    classes are refused, since they would all count as wrong.
    """
    known, folded = Classes(classes), {likeness(str(label)) for label in classes}
    kinds, given = {isinstance(spelling(label), str) for label in classes}, pd.unique(values)
    suspect = [value for value in given.tolist() if known.find(value) is None]
    with suppress(AnswerError):
        codes, labels = pd.factorize(values)[0], known.match(given).tolist()
        unknown = [label for label in labels if label not in known]
        unlike = [
            label
            for label in unknown
            if likeness(str(label)) in folded or isinstance(spelling(label), str) not in kinds
        ]
        if not unlike and (known.codes(labels)[codes] < 0).mean() <= 0.5:
            return label_array(labels)[codes], unknown
    raise InputError(
        f"{owner} holds {some(suspect)}, but the true labels are {some(classes)}. Write both in "
        "the same way; if that column holds no model's predictions, remove it with --drop, or "
        'name it "row" or "group".'
    )


def label_array(labels: list[Any]) -> NDArray[Any]:
    """Return labels of one type as an array that shares its texts."""
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)
