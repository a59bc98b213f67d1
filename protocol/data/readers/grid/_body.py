"""Make a table of the cells under a header, without what is not data."""

import re

import numpy as np

from protocol.core._notes import Note
from protocol.data.columns._table import (
    Array,
    Table,
    Values,
    among,
    is_text,
    levels_of,
    tidy,
    unique_names,
)
from protocol.data.readers.grid._layout import Layout

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|summe|gesamt|totale)\s*:?", re.IGNORECASE)
_REPEATED = "The header comes again among the data, as in joined files; the repeats went unread."


def grid_table(source: object, layout: Layout, columns: list[Values]) -> Table:
    """Name the columns; drop unnamed empty ones, repeats of the header and a row of totals."""
    names = layout.names or [""] * len(columns)
    kept = [(name, each) for name, each in zip(names, columns, strict=True) if name or _used(each)]
    names, columns = [name for name, _ in kept], [each for _, each in kept]
    notes = list(layout.notes)
    table = Table(
        str(source),
        dict(zip(unique_names(names, notes), columns, strict=True)),
        untyped=True,
        named=layout.names is not None,
        notes=notes,
    )
    if table.named and names and not names[0]:
        table.index = next(iter(table.columns))
    may_repeat = table.named and len(names) > 1 and all(map(is_text, columns))
    if may_repeat and (repeats := rows_like(columns, names)).any():
        table.take(np.flatnonzero(~repeats))
        notes.append(Note("lines-skipped", _REPEATED))
    _drop_totals(table)
    return table


def _used(values: Values) -> bool:
    return not is_text(values) or not rows_like([values], [""]).all()


def rows_like(columns: list[Values], cells: list[str]) -> Array:
    """Return which rows hold just these cells. Among numbers, only an empty one can be found."""
    alike = np.ones(len(columns[0]), bool)
    for values, cell in zip(columns, cells, strict=True):
        if is_text(values):
            levels, codes = levels_of(values)
            alike &= among(tidy(levels), [cell])[codes]
        else:
            alike &= np.isnan(values) & (not cell)
        if not alike.any():
            break
    return alike


def _drop_totals(table: Table) -> None:
    if table.rows < 3:
        return
    texts = [each for each in table.columns.values() if is_text(each)]
    last = [(each, cell.strip()) for each in texts if (cell := each[-1].as_py() or "").strip()]
    worded = [(each, cell) for each, cell in last if any(map(str.isalpha, cell))]
    if len(worded) != 1 or not _TOTAL.fullmatch(worded[0][1]):
        return
    values, cell = worded[0]
    if among(tidy(values), [cell]).sum() == 1:
        table.take(np.arange(table.rows - 1))
        message = f'The last row, headed "{cell}", sums up the others and went unread.'
        table.notes.append(Note("lines-skipped", message))
