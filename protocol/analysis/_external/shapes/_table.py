"""One table of results on its way to the long form, and the options that say how to read it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from shlex import quote
from typing import Any

import numpy as np
import pandas as pd

from protocol.analysis._external.shapes._names import ROLES
from protocol.core._metrics import FIRST_METRICS
from protocol.core._notes import Note
from protocol.errors import InputError, refuse, suggestion

PLACES = ("dataset", "repeat", "seed", "fold")
SCORE_KEYS = (*PLACES, "model", "metric", "n_train", "n_test")
LINE_NUMBER = "index"  # what `columns` may call the number of a line
# Only `columns` gives a column the role "weight", since a feature may well be called so.
WEIGHTS = "(weights)"
KNOWN = {*ROLES, *FIRST_METRICS, "metric", "n_train", "n_test"}

# For each column of scores, the keys that its heading stands for.
Headings = dict[str, dict[str, object]]


@dataclass(frozen=True)
class Request:
    """What the user said about the tables. `metrics` is empty if they are left to the table."""

    columns: Mapping[str, str]
    drop: Sequence[str]
    metrics: Sequence[str]

    @classmethod
    def checked(cls, columns: Any, drop: Any, metrics: Sequence[str]) -> "Request":
        if not isinstance(columns, Mapping | None):
            raise InputError('columns must map roles to columns, as in {"model": "framework"}.')
        named = {role: str(name) for role, name in (columns or {}).items()}
        several = isinstance(drop, Iterable) and not isinstance(drop, str)
        dropped = [str(each) for each in (drop if several else [] if drop is None else [drop])]
        used = [*named.values(), *set(dropped)]
        roles = (*ROLES, "weight")
        refuse(
            [f'columns has no role "{r}". {suggestion(r, roles)}' for r in named if r not in roles]
            + [f'columns and drop name "{n}" twice. Keep one.' for n in used if used.count(n) > 1]
        )
        named = {WEIGHTS if role == "weight" else role: name for role, name in named.items()}
        return cls(named, dropped, metrics)


@dataclass
class ResultTable:
    """A frame whose columns are renamed to their roles, with an account of how it was read."""

    frame: pd.DataFrame
    name: str | None = None  # of its file, or the key under which it was given
    stated: set[str] = field(default_factory=set)  # the roles that the user gave
    headings: dict[str, str] = field(default_factory=dict)  # of the roles, as they were written
    readings: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    run: str | None = None  # a column that was read as seeds, and may as well number splits
    is_search: bool = False
    alone: bool = True  # no other table was given

    def __post_init__(self) -> None:
        if self.frame.empty:
            raise InputError("The table to compare is empty. It needs predictions or scores.")
        self.frame = _flat(self.frame)
        self.written = list(self.frame.columns)

    @property
    def free(self) -> list[str]:
        """The columns that have no role."""
        return [name for name in self.frame if name not in (*ROLES[:-1], "metric", WEIGHTS)]

    @property
    def values(self) -> list[str]:
        """The columns that may hold scores."""
        return [name for name in self.free if name not in SCORE_KEYS]

    @property
    def places(self) -> list[str]:
        """The columns that say what a score is from."""
        return [key for key in PLACES if key in self.frame]

    def find(self, name: str) -> str | None:
        """Return the one column called `name`, in any letter case."""
        alike = [each for each in self.frame if each.strip().lower() == name.strip().lower()]
        return name if name in self.frame else alike[0] if len(alike) == 1 else None

    def assign(self, role: str, name: str) -> None:
        self.frame = self.frame.rename(columns={name: role})
        self.headings[role] = name
        self.readings.append(f'"{name}" as {role}')

    def leave_out(self, names: Collection[str], why: str = "") -> None:
        """Drop columns, and say so."""
        if not names:
            return
        self.frame = self.frame.drop(columns=list(names))
        why = why or (
            'If one tells which rows belong together, name it "group", "fold", "seed" or "dataset".'
        )
        message = f"These columns were not used: {', '.join(names)}. {why}"
        self.notes.append(Note("unused-columns", message))

    def leave_out_summaries(self, lines: Any, labels: Iterable[object]) -> None:
        """Drop the flagged lines, and say so."""
        self.frame = self.frame[~lines]
        message = f"These rows sum up the others, and were left out: {some(labels)}."
        message += " To keep one, rename it."
        self.notes.append(Note("summary-rows", message))

    def error(self, problem: str) -> InputError:
        """Return a refusal that shows the table's columns."""
        where = f" of {self.name}" if self.name else ""
        return InputError(f"{problem} The columns{where} are: {some(self.written, 30)}.")


def option(role: str, name: str) -> str:
    """Spell the option that gives a column its role, for the command and for Python."""
    return f'--column {quote(f"{role}={name}")} (in Python, columns={{"{role}": "{name}"}})'


def drop_option(names: Sequence[str]) -> str:
    flags = " ".join(f"--drop {quote(name)}" for name in names)
    return f"{flags} (in Python, drop={list(names)})"


def some(names: Iterable[object], most: int = 8) -> str:
    found = [f'"{name}"' for name in names]
    return ", ".join(found[:most]) + (f" and {len(found) - most} more" * (len(found) > most))


def require_single(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse cells that hold several values, such as one-hot labels or rows of probabilities."""
    for name in names:
        if holds_lists(frame[name]):
            raise InputError(
                f'The column "{name}" holds lists. Put one value in each cell; probabilities go '
                "in a column proba_<label> for each class."
            )


def holds_lists(column: pd.Series) -> bool:
    mixed = pd.api.types.infer_dtype(column).startswith("mixed")
    return bool(mixed and any(map(pd.api.types.is_list_like, column)))


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with its index among the columns, and with plain headings and types."""
    index, parts = frame.index, []
    for level, name in enumerate(index.names):
        values = index.get_level_values(level)
        only_counts = name is None and index.nlevels == 1 and values.dtype.kind in "iu"
        if not only_counts and name not in list(frame.columns):
            parts.append((f"level_{level}" if name is None else name, values.to_series()))
    columns = {}
    for name, column in [*parts, *frame.items()]:
        name = " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        name = name.strip().lower() if name.strip().lower() in KNOWN else name
        if name in columns:
            raise InputError(f'The table has two columns named "{name}". Rename or remove one.')
        columns[name] = _plain(column.reset_index(drop=True))
    return pd.DataFrame(columns, copy=False)


def _plain(column: pd.Series) -> pd.Series:
    """Turn categorical, nullable and Arrow columns into text or NumPy's types."""
    if isinstance(column.dtype, np.dtype | pd.StringDtype):
        return column
    return column.astype(object).where(column.notna(), None).infer_objects()
