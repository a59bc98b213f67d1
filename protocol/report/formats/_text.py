"""The report for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

from protocol.report import _numbers as numbers
from protocol.report._content import records
from protocol.report._document import Document
from protocol.report._escape import one_line, terminal_safe
from protocol.report.formats._text_table import BOLD, MARKS, styled, table_lines, wrap
from protocol.report.prose._notes import NoteGroup, note_groups
from protocol.report.prose._wording import sentences
from protocol.report.tables._table import Cell, Column, Table

if TYPE_CHECKING:
    from pandas import DataFrame

_USUAL_WIDTH = 80
_LEAST_WIDTH = 50
_WIDEST_PROSE = 100


def text(document: Document, width: int | None, color: bool) -> str:
    width = _usable(width)
    blocks = []
    if document.finding:
        headline, *details = document.finding
        lines = [styled(line, BOLD, color) for line in _paragraph(one_line(headline), width)]
        blocks.append(lines + [line for each in details for line in _item(one_line(each), width)])
    if document.finding or not (document.methods or any(t.states_status for t in document.tables)):
        blocks.append(_paragraph(sentences(document.absent, document.status), width))
    for table in document.tables:
        legend = "; ".join(f'"{MARKS[mark]}" is {text}' for mark, text in table.legend.items())
        caption = sentences(legend and f"{legend}.", table.bold if color else "", table.caption)
        blocks.append(
            [styled(line, BOLD, color) for line in _paragraph(one_line(table.title), width)]
        )
        blocks.append(table_lines(table, width, color))
        blocks.append([styled(line, "2", color) for line in _paragraph(one_line(caption), width)])
    if document.methods:
        blocks += [[styled("Methods", BOLD, color)], _paragraph(one_line(document.methods), width)]
    if document.notes:
        blocks += [[styled("Notes", BOLD, color)], _note_lines(document.notes, width)]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def notes_text(notes: DataFrame, width: int | None = None) -> str:
    """Return the notes as a list with no final line break; like notes are grouped."""
    return "\n".join(_note_lines(note_groups(records(notes)), _usable(width)))


def frame_text(frame: DataFrame, width: int | None = None) -> str:
    """Return any small frame as a table with no final line break."""
    rows = [list(row.values()) for row in records(frame)]
    columns, texts = [], []
    for position, name in enumerate(frame.columns):
        values = [row[position] for row in rows]
        known = [value for value in values if value is not None]
        if known and all(isinstance(v, Real) and not isinstance(v, bool) for v in known):
            columns.append(Column(str(name)))
            texts.append(_number_column(values))
        else:
            columns.append(Column(str(name), "name" if position < 2 else "prose"))
            texts.append(["" if value is None else numbers.plain(value) for value in values])
    cells = [[Cell(each) for each in row] for row in zip(*texts, strict=True)]
    keys = 2 if len(columns) > 2 and columns[0].kind == columns[1].kind == "name" else 1
    table = Table("", "", "", columns, cells, keys=keys)
    return "\n".join(table_lines(table, _usable(width), color=False)) if columns else ""


def _number_column(values: Sequence[float | None]) -> list[str]:
    whole = all(value is None or float(value).is_integer() for value in values)

    def written(value: float | None) -> str:
        if value is None or whole:
            return numbers.count(value)
        return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"

    return [written(value) for value in values]


def _usable(width: int | None) -> int:
    return max(width or _USUAL_WIDTH, _LEAST_WIDTH)


def _paragraph(words: str, width: int) -> list[str]:
    return [line for part in words.split("\n") for line in wrap(part, min(width, _WIDEST_PROSE))]


def _item(words: str, width: int) -> list[str]:
    first, *rest = _paragraph(words, width - 2)
    return [f"- {first}", *(f"  {line}".rstrip() for line in rest)]


def _note_lines(groups: Sequence[NoteGroup], width: int) -> list[str]:
    lines = [
        line
        for group in groups
        for message in group.brief
        for line in _item(terminal_safe(f"[{group.code}] {message}"), width)
    ]
    if any(group.rest for group in groups):
        lines += _paragraph("The HTML and JSON reports hold every note.", width)
    return lines
