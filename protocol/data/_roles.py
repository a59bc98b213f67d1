"""The columns that say which rows belong together, their order and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from protocol.data.columns._dates import read_dates
from protocol.data.columns._kinds import ColumnConverter
from protocol.data.columns._table import (
    Array,
    Table,
    Values,
    counted,
    flags,
    is_text,
    levels_of,
    take,
    tidy,
    to_objects,
    to_text,
    whole_as_int,
)
from protocol.errors import InputError, refuse


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    target: str | None
    groups: Any = None
    order: Any = None
    positive: Any = None
    text: Sequence[str] = ()
    categorical: Sequence[str] = ()
    drop: Sequence[str] = ()
    splits: Any = None
    weights: Any = None
    verbatim: bool = False  # every label is a class, whatever it reads and however rare it is

    @property
    def apart(self) -> tuple[Any, ...]:
        """The roles whose column is no feature."""
        return self.groups, self.order, self.splits, self.weights


def resolved(roles: Roles, table: Table) -> Roles:
    """Return the roles with each column spelled as in the table; list all that is wrong."""
    problems = []
    taken: dict[str, str] = {}

    def column(name: str, option: str) -> str:
        found = table.match(name)
        if found is None and option == "categorical" and name == roles.target:
            return name
        if found is None and name == roles.target:
            problems.append(f'"{name}" is the target, so `{option}` cannot name it.')
        elif found is None:
            problems.append(table.no_column(name, option))
        elif {taken.setdefault(found, option), option} == {"text", "categorical"}:
            problems.append(f'Column "{found}" is in both `text` and `categorical`.')
        return found or name

    changes: dict[str, Any] = {
        option: [column(name, option) for name in getattr(roles, option)]
        for option in ("text", "categorical", "drop")
    }
    for option in ("groups", "order", "splits", "weights"):
        if isinstance(name := getattr(roles, option), str | int):
            changes[option] = column(str(name), option)
    refuse(problems)
    return replace(roles, **changes)


def read_groups(values: Values, rows: Array, converter: ColumnConverter, what: str) -> Array:
    """Return the group of each of `rows`."""
    values = take(values, rows)
    if not is_text(values):
        _refuse_missing(values != values, rows, what, "a group, such as one of its own")
        return whole_as_int(values)
    cells = to_text(converter.cells(values))
    _refuse_missing(flags(cells.is_null()), rows, what, "a group, such as one of its own")
    whole = flags(pc.match_substring_regex(cells, r"^(0|-?[1-9][0-9]{0,17})$")).all()
    return np.array(cells.cast("int64")) if whole and converter.table.untyped else to_objects(cells)


def read_order(values: Values, rows: Array, converter: ColumnConverter, what: str) -> Array:
    """Return a number or a date for each of `rows`, by which they sort in time."""
    values = take(values, rows)
    if is_text(values):
        cells = converter.cells(values)
        _refuse_missing(flags(cells.is_null()), rows, what, "a time")
        numbers = converter.numbers("order", cells, strays=False)
        values = _dates(cells, rows, what) if numbers is None else numbers
    _refuse_missing(~np.isfinite(values), rows, what, "a time")
    return whole_as_int(values)


def read_weights(values: Values, rows: Array, converter: ColumnConverter, what: str) -> Array:
    """Return a finite number from 0 for each of `rows`."""
    values = take(values, rows)
    if is_text(values):
        cells = converter.cells(values)
        _refuse_missing(flags(cells.is_null()), rows, what, "a weight")
        values = converter.numbers("weights", cells, strays=False)
    if values is None or values.dtype.kind not in "biuf":
        raise InputError(f"{what} must be numbers, one for each row, such as 1 and 2.5.")
    weights = np.array(values, dtype=float)
    _refuse_missing(np.isnan(weights), rows, what, "a weight")
    if (bad := np.isinf(weights) | (weights < 0)).any():
        raise InputError(
            f"{what} has {weights[bad][0]:g} in data row {rows[bad.argmax()] + 1}. A weight must "
            "be a finite number that is not negative."
        )
    return np.asarray(np.abs(weights))  # -0.0 would make it other data


def require_weighed_classes(weights: Array, y: Array, what: str) -> None:
    """Refuse weights that leave a class with nothing to be fitted or scored on."""
    if lacking := set(y[weights == 0].tolist()) - set(y[weights > 0].tolist()):
        raise InputError(
            f'{what} is 0 for every row of class "{min(lacking)}". Give some of them a weight, or '
            "drop the class."
        )


def _dates(cells: Values, rows: Array, what: str) -> Array:
    levels, codes = levels_of(tidy(cells))
    dates = read_dates(levels)
    if (unread := np.isnat(dates.values)[codes]).any():
        first = unread.argmax()
        raise InputError(
            f'{what} has "{cells[first].as_py()[:60]}" in data row {rows[first] + 1}, where a '
            "date like those of the other rows is needed. Use numbers, or dates as 2024-01-31."
        )
    if dates.ambiguous:
        raise InputError(
            f'{what} holds dates such as "{levels[0].as_py()}", in which day and month cannot be '
            "told apart. Write them as 2024-01-31."
        )
    return np.asarray(dates.values[codes])


def _refuse_missing(missing: Array, rows: Array, what: str, needed: str) -> None:
    if missing.any():
        raise InputError(
            f"{what} is missing for {counted(int(missing.sum()), 'row')}, first in data row "
            f"{rows[missing.argmax()] + 1}. Give each row {needed}, or drop those rows."
        )
