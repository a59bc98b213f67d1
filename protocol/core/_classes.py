"""Match what a model or a user calls a class with a dataset's own labels."""

import math
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.errors import InputError, suggestion


class AnswerError(InputError):
    """A model's answer has the wrong shape, labels or range; its own code raised nothing."""


@dataclass(frozen=True)
class Classes:
    """The sorted labels of a dataset, all of one type, and the one that was `named` positive."""

    labels: list[Any]
    named: Any = None

    @classmethod
    def of(cls, y: Any) -> Self:
        return cls(np.unique(y).tolist())

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def positive(self) -> int:
        """The position of the positive class: the named one, or else the last."""
        return len(self) - 1 if self.named is None else self.labels.index(self.named)

    def with_positive(self, name: Any, dataset: str) -> Self:
        """Name the positive class. A name that was typed may differ in case and spacing too."""
        if name is None or (found := self.find(name)) is not None:
            return type(self)(self.labels, None if name is None else found)
        typed = likeness(str(name).removeprefix("+"))
        alike = [label for label in self.labels if likeness(str(label)) == typed]
        if len(alike) != 1 or np.ndim(name):
            hint = suggestion(name, self.labels)
            raise InputError(f'`positive` is "{name}", which is no class of "{dataset}". {hint}')
        return type(self)(self.labels, alike[0])

    def find(self, value: Any) -> Any:
        """Return the class that `value` stands for, or None: "0", 0 and 0.0 are one class."""
        if np.ndim(value) > 0:
            return None
        if value in self.labels:
            return self.labels[self.labels.index(value)]
        matches = [label for label in self.labels if spelling(label) == spelling(value)]
        return matches[0] if len(matches) == 1 else None

    def convert(self, value: Any) -> Any:
        """Return the class that `value` stands for; another in the classes' type, or None."""
        if (found := self.find(value)) is not None:
            return found
        if isinstance(self.labels[0], str):
            return str(plain(value))
        spelled = spelling(value)
        if isinstance(self.labels[0], bool):
            return bool(spelled) if spelled in (0, 1) else None
        return spelled if isinstance(spelled, int) else None

    def match(self, values: Any, *, strict: bool = False) -> NDArray[Any]:
        """Return labels in the type of the classes, and refuse another coding of them.

        Unless `strict`, a further label passes beside known ones, as a wrong answer.
        """
        array = np.asarray(values)
        with suppress(TypeError):
            if self._codes.keys() >= set(array.ravel().tolist()):
                return array.astype(np.array(self.labels).dtype)
        try:
            codes, uniques = pd.factorize(array.ravel())
        except TypeError:
            kind = type(array.flat[0]).__name__
            raise AnswerError(f"it returns a {kind} for a row, not a label") from None
        if (codes < 0).any():
            raise AnswerError(f"{int((codes < 0).sum())} of its predictions are missing")
        given = uniques.tolist()
        found = [self.convert(value) for value in given]
        unknown = [each for each, label in zip(given, found, strict=True) if label not in self]
        if unknown and (strict or self._is_other_coding(found)):
            raise AnswerError(
                f"it predicts {some(unknown)}, but the true labels are {some(self.labels)}; make "
                "it return the dataset's own labels"
            )
        return np.asarray(np.take(found, codes)).reshape(array.shape)

    def codes(self, labels: Any) -> NDArray[np.intp]:
        """Return the position of each matched label, or -1 for one that is no class."""
        values = np.asarray(labels).tolist()
        return np.fromiter((self._codes.get(each, -1) for each in values), np.intp, len(values))

    def __contains__(self, label: Any) -> bool:
        return label in self._codes

    def _is_other_coding(self, found: list[Any]) -> bool:
        if None in found or not any(label in self for label in found):
            return True
        # Codes that start at 0 against labels that start at 1 are partly known and mostly wrong.
        return (
            len(found) == len(self)
            and all(type(label) is int for label in found)
            and len(set(np.subtract(sorted(found), self.labels))) == 1
        )

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}


def plain(value: Any) -> Any:
    """Return a label as one of Python's own types, and a whole number as an integer."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def spelling(value: Any) -> Any:
    """Return the number that a label or its text stands for, or else that text."""
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if isinstance(value, Real):
        return plain(float(value))
    text = str(value).strip()
    for number in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(found := number(text)):
                return plain(found)
    return {"true": 1, "false": 0}.get(text.lower(), text)


def fold(text: str) -> str:
    """Return `text` without the differences of letter case, width and spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def likeness(label: str) -> str:
    """Return what is left of a label without its case, spacing and final period."""
    return fold(label).removesuffix(".")


def some(values: Sequence[Any]) -> str:
    """List the first few of many values, for a message."""
    return ", ".join(map(repr, values[:6])) + (", ..." if len(values) > 6 else "")
