"""An outside model's predictions for the sealed test rows: read, checked and frozen by content."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from protocol.core._classes import Classes, some
from protocol.core._metrics import Floats
from protocol.core._notes import Note
from protocol.core._predictions import Predictions
from protocol.core._rows import Index
from protocol.data import read_table
from protocol.errors import InputError, refuse
from protocol.report._progress import say
from protocol.sealing import Vault, digest, row_hashes
from protocol.sealing._events import Json
from protocol.study.plan._entrants import Entrant
from protocol.study.plan._outer_splits import Data, TestSet
from protocol.study.record._export import exported_rows


@dataclass(frozen=True, eq=False)
class Submission(Entrant):
    """A table of `row` and `y_pred`, with `dataset` and `proba_<class>` where they are needed."""

    searched = False

    path: Path
    table: pd.DataFrame

    @classmethod
    def read(cls, name: str, path: Path, datasets: int) -> "Submission":
        notes: list[Note] = []
        table = read_table(path, notes=notes)
        for note in notes:
            say(f"{path.name}: {note}")
        if missing := [column for column in ("row", "y_pred") if column not in table]:
            raise InputError(
                f"{path.name} has no column {' or '.join(missing)}. A submission holds `row`, as "
                "in the exported test features, and `y_pred`."
            )
        if datasets > 1 and "dataset" not in table:
            raise InputError(
                f"the study has several datasets, so {path.name} needs a `dataset` column."
            )
        kept = [c for c in table if c in ("dataset", "row", "y_pred") or c.startswith("proba_")]
        return cls(name, path, table[sorted(kept)])

    @cached_property
    def record(self) -> Json:
        """A digest of what is predicted, whatever the order of the lines."""
        lines = np.sort(row_hashes(self.table)).tolist()
        return {"predictions": digest([list(self.table.columns), lines])}

    def described(self) -> Json:
        return {"outside": True}

    def rehearse(self, data: Data, vault: Vault) -> None:
        self._answer(data, exported_rows(data.sealed, vault))

    def predict(self, data: Data, test: TestSet) -> Predictions:
        return self._answer(data, test.sample.positions)

    def _answer(self, data: Data, rows: Index) -> Predictions:
        where = f'Model "{self.name}" ({self.path.name}) on dataset "{data.name}"'
        table = self.table
        if "dataset" in table:
            table = table[table["dataset"].astype(str) == data.name]
        refuse(f"{where}: {problem}" for problem in _row_problems(table["row"], rows))
        table = table.set_index(pd.to_numeric(table["row"])).loc[rows]
        try:
            labels = data.classes.match(table["y_pred"], strict=True)
            scores = _probabilities(table, data.classes)
            return Predictions(labels[None], scores, scores is not None).require(
                data.settings.needs
            )
        except InputError as error:
            raise InputError(f"{where}: {error}.") from None


def _row_problems(given: pd.Series, rows: Index) -> Iterator[str]:
    numbers = pd.to_numeric(given, errors="coerce")
    known = numbers.isin(rows)
    for found, fault in (
        (given[~known].tolist(), "unknown, being no test rows"),
        (numbers[known & numbers.duplicated()].astype(int).unique().tolist(), "repeated"),
        (np.setdiff1d(rows, numbers[known]).tolist(), "missing"),
    ):
        if found:
            yield f"{len(found)} rows are {fault} ({some(found)}). Predict each exported row once."


def _probabilities(table: pd.DataFrame, classes: Classes) -> Floats | None:
    columns = {
        classes.find(name.removeprefix("proba_")): pd.to_numeric(column, errors="coerce")
        for name, column in table.items()
        if name.startswith("proba_") and column.notna().any()
    }
    if not columns:
        return None
    if len(classes) == 2 and len(columns) == 1 and None not in columns:
        columns = dict.fromkeys(classes.labels, 1 - next(iter(columns.values()))) | columns
    if set(columns) != set(classes.labels):
        raise InputError(f"its `proba_` columns must name the classes {classes.labels}")
    scores = np.column_stack([columns[label] for label in classes.labels]).astype(float)
    if not ((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01)):
        raise InputError("its probabilities must lie between 0 and 1 and sum to 1 in every row")
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))[None]
