"""Read a sheet of an xlsx workbook."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from protocol.core._classes import fold
from protocol.core._notes import Note
from protocol.data.columns._dialect import Dialect
from protocol.data.columns._limits import check_shape
from protocol.data.columns._table import Table, listed, text_columns
from protocol.data.readers._unpack import parsing
from protocol.data.readers.grid._body import grid_table
from protocol.data.readers.grid._fields import Row
from protocol.data.readers.grid._layout import find_layout
from protocol.errors import InputError, suggestion

_SAMPLE_ROWS = 200


def read_excel(data: bytes, path: Path, dialect: Dialect) -> Table:
    """Read the cells as text, so that a sheet is typed exactly as its CSV export is."""
    notes: list[Note] = []
    with parsing(path, "a workbook"):
        book = _openpyxl(path).load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheet = _choose(book.worksheets, path, dialect, notes)
        rows = list(_records(sheet, path))
        unsaved = _unsaved_formulas(data, sheet, path)
    if unsaved:
        message = (
            f"No value was saved with the formula in {listed(unsaved)}, so it reads as missing or "
            "as 0. Open the workbook in a spreadsheet program, and save it again."
        )
        notes.append(Note("unsaved-formulas", message))
    place = f'{path}, sheet "{sheet.title}"'
    width = max((len(row.cells) for row in rows), default=0)
    rows = [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    layout = find_layout(rows[:_SAMPLE_ROWS], dialect, place)
    body = (row.cells for row in rows if row.line >= layout.first_line)
    table = grid_table(path, layout, text_columns(body, width, place))
    table.notes[:0] = notes
    return table


def _openpyxl(path: Path) -> Any:
    try:
        import openpyxl
    except ImportError as error:
        raise InputError(
            f'Reading {path} needs the extra "excel": pip install "sealed-protocol[excel]"'
        ) from error
    return openpyxl


def _unsaved_formulas(data: bytes, sheet: Any, path: Path) -> list[str]:
    """Return the cells whose formula no spreadsheet program has worked out."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(re.search(rb"<(\w+:)?f[ >/]", archive.read(name)) for name in sheets):
            return []
    written = _openpyxl(path).load_workbook(io.BytesIO(data), read_only=True)[sheet.title]
    written.reset_dimensions()
    saved = {
        formula.coordinate: cell.value
        for rows in zip(written.iter_rows(), sheet.iter_rows(), strict=True)
        for formula, cell in zip(*rows, strict=True)
        if formula.data_type == "f" and cell.data_type == "n"
    }
    # openpyxl saves no value with a formula, and XlsxWriter saves 0 with each.
    only_zeros = len(saved) > 2 and set(saved.values()) == {0}
    return [place for place, value in saved.items() if value is None or only_zeros]


def _choose(sheets: list[Any], path: Path, dialect: Dialect, notes: list[Note]) -> Any:
    """Return the sheet asked for; otherwise the first that has the target, or a table."""
    titles = [sheet.title for sheet in sheets]
    if dialect.sheet is not None:
        wanted = fold(str(dialect.sheet))
        for keys in (map(fold, titles), map(str, range(1, len(sheets) + 1))):
            if found := [sheet for sheet, key in zip(sheets, keys, strict=True) if key == wanted]:
                return found[0]
        raise InputError(
            f'{path} has no sheet "{dialect.sheet}". {suggestion(dialect.sheet, titles)}'
        )
    heads = [list(islice(_records(sheet, path), 20)) for sheet in sheets]
    merits = [
        (sheet.sheet_state == "visible", *_merit(head, dialect))
        for sheet, head in zip(sheets, heads, strict=True)
    ]
    chosen = merits.index(max(merits))
    if others := [title for i, title in enumerate(titles) if heads[i] and i != chosen]:
        message = (
            f'Sheet "{titles[chosen]}" was read, and not {listed(others)}. Set `sheet` to choose.'
        )
        notes.append(Note("sheet-guessed", message))
    return sheets[chosen]


def _merit(head: list[Row], dialect: Dialect) -> tuple[bool, bool, int]:
    wide = [row for row in head if sum(map(bool, row.cells)) > 1]
    expected = {fold(name) for name in dialect.expected}
    return len(wide) > 2, any(expected <= set(map(fold, row.cells)) for row in wide), len(wide)


def _records(sheet: Any, path: Path) -> Iterator[Row]:
    sheet.reset_dimensions()  # the stored ones are often wrong
    count = width = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else _spelled(value) for value in values]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            count, width = count + 1, max(width, len(cells))
            check_shape(count, width, path)
            yield Row(line, cells)


def _spelled(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A stored 1.234 must not be open to being read as 1234.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    return str(value).removesuffix(" 00:00:00" if isinstance(value, datetime.datetime) else "")
