"""What a report is made from."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from protocol.core._status import Status

if TYPE_CHECKING:
    from pandas import DataFrame

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Content:
    """The tables of a study. Any may be empty or None, and any key of `about` may be missing.

    `trials` and `diagnostics` are functions, because only figures need their large results.
    """

    status: str
    family_size: int
    earlier_openings: int
    scores: DataFrame
    comparisons: DataFrame | None = None
    randomization: DataFrame | None = None
    summary: DataFrame | None = None
    notes: DataFrame | None = None
    datasets: DataFrame | None = None
    nulls: DataFrame | None = None
    ranks: DataFrame | None = None
    replication: DataFrame | None = None
    about: Mapping[str, Any] = field(default_factory=dict)
    trials: Callable[[], DataFrame | None] = lambda: None
    diagnostics: Callable[[], Mapping[str, DataFrame]] = dict

    @property
    def reasons(self) -> list[str]:
        """Why the results are not confirmatory, each as a clause."""
        reopened = self.about.get("reopened", self.about.get("round", 1) - 1)
        return Status(reopened, self.earlier_openings, self.about.get("watched", ())).reasons


def records(frame: DataFrame | None) -> list[Record]:
    """Return a frame's rows as dictionaries, with None for every kind of missing value."""
    if frame is None:
        return []
    names = [str(name) for name in frame.columns]
    values = frame.to_numpy(dtype=object, copy=True)
    values[frame.isna().to_numpy(dtype=bool)] = None
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


def distinct(rows: Iterable[Record], column: str) -> list[Any]:
    """Return the values of a column in the order in which they first occur."""
    return list(dict.fromkeys(row[column] for row in rows if row.get(column) is not None))


def grouped(rows: Iterable[Record], column: str) -> dict[Any, list[Record]]:
    """Return the rows that hold each value of a column, in the order of first occurrence."""
    groups: dict[Any, list[Record]] = {}
    for row in rows:
        groups.setdefault(row.get(column), []).append(row)
    return groups


def finite(*values: float | None) -> bool:
    """Tell whether every value is a number that can be printed and drawn."""
    return all(value is not None and math.isfinite(value) for value in values)
