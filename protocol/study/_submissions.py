"""An outside model's predictions for the sealed test rows: read, checked and frozen by content."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protocol.analysis import find_label
from protocol.core._notes import Note
from protocol.data import read_table
from protocol.errors import InputError, refuse
from protocol.sealing import Sealed, digest, row_hashes
from protocol.study._labels import as_labels
from protocol.study._predictions import Answer, require
from protocol.study._progress import say


@dataclass(frozen=True, eq=False)
class Submission:
    """A table of `row` and `y_pred`, with `dataset` and `proba_<class>` where they are needed."""

    name: str
    path: Path
    table: pd.DataFrame

    @classmethod
    def read(cls, name: str, path: Path) -> "Submission":
        notes: list[Note] = []
        table = read_table(path, notes=notes)
        for note in notes:
            say(f"{path.name}: {note}")
        if missing := [column for column in ("row", "y_pred") if column not in table]:
            raise InputError(
                f"{path.name} has no column {' or '.join(missing)}. A submission holds `row`, as "
                "in the exported test features, and `y_pred`."
            )
        kept = [c for c in table if c in ("dataset", "row", "y_pred") or c.startswith("proba_")]
        return cls(name, path, table[sorted(kept)])

    @cached_property
    def content(self) -> str:
        """A digest of what is predicted, whatever the order of the lines."""
        return digest([list(self.table.columns), np.sort(row_hashes(self.table)).tolist()])

    def answer(self, sealed: Sealed, rows: Any, needs: str) -> Answer:
        """Return the predictions for `rows`, in their order."""
        where = f'Model "{self.name}" ({self.path.name}) on dataset "{sealed.name}"'
        table = self.table
        if "dataset" in table:
            table = table[table["dataset"].astype(str) == sealed.name]
        refuse(f"{where}: {problem}" for problem in _row_problems(table["row"], rows))
        table = table.set_index(pd.to_numeric(table["row"])).loc[rows]
        try:
            labels = as_labels(table["y_pred"], sealed.classes, strict=True)
            scores = _probabilities(table, sealed.classes)
            return require(Answer((0,), labels[None], scores, scores is not None), needs)
        except InputError as error:
            raise InputError(f"{where}: {error}.") from None


def _row_problems(given: pd.Series, rows: Any) -> Iterator[str]:
    numbers = pd.to_numeric(given, errors="coerce")
    known = numbers.isin(rows)
    for found, fault in (
        (given[~known].tolist(), "unknown, being no test rows"),
        (numbers[known & numbers.duplicated()].astype(int).unique().tolist(), "repeated"),
        (np.setdiff1d(rows, numbers[known]).tolist(), "missing"),
    ):
        if found:
            some = ", ".join(map(str, found[:5])) + (", ..." if len(found) > 5 else "")
            yield f"{len(found)} rows are {fault} ({some}). Predict each exported row once."


def _probabilities(table: pd.DataFrame, classes: list[Any]) -> Any:
    columns = {
        find_label(name.removeprefix("proba_"), classes): pd.to_numeric(column, errors="coerce")
        for name, column in table.items()
        if name.startswith("proba_") and column.notna().any()
    }
    if not columns:
        return None
    if len(classes) == 2 and len(columns) == 1 and None not in columns:
        columns = dict.fromkeys(classes, 1 - next(iter(columns.values()))) | columns
    if set(columns) != set(classes):
        raise InputError(f"its `proba_` columns must name the classes {classes}")
    scores = np.column_stack([columns[label] for label in classes]).astype(float)
    if not ((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01)):
        raise InputError("its probabilities must lie between 0 and 1 and sum to 1 in every row")
    return (scores / scores.sum(axis=1, keepdims=True))[None]
