"""The report for a terminal."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.constrain import Constrain
from rich.table import Column as RichColumn
from rich.table import Table as RichTable
from rich.text import Text

from protocol.report import _numbers as numbers
from protocol.report._content import records
from protocol.report._document import Document
from protocol.report._escape import one_line, terminal_safe
from protocol.report.formats._text_table import MARKS, table_panels
from protocol.report.prose._notes import NoteGroup, note_groups
from protocol.report.prose._wording import listed, sentences
from protocol.report.tables._table import Column, listing, shown

if TYPE_CHECKING:
    from pandas import DataFrame

_USUAL_WIDTH = 80
_LEAST_WIDTH = 50
_WIDEST_PROSE = 100
# A first screen has 80 lines, of which the steps before it and the way to the rest take some.
_SCREEN, _OTHER_LINES, _MOST_NOTE_LINES = 80, 14, 16


def text(document: Document, width: int | None, color: bool) -> str:
    width = _usable(width)
    blocks: list[RenderableType] = []
    if document.finding:
        headline, *details = map(one_line, document.finding)
        blocks.append(Group(_paragraph(headline, "bold"), _items(details)))
    if document.finding or not (document.methods or any(t.states_status for t in document.tables)):
        blocks.append(_paragraph(sentences(document.absent, document.status)))
    for table in document.tables:
        legend = "; ".join(f'"{MARKS[mark]}" is {text}' for mark, text in table.legend.items())
        caption = sentences(legend and f"{legend}.", table.bold if color else "", table.caption)
        title, panels = _paragraph(table.title, "bold"), table_panels(table, width)
        blocks += [title, *panels, _paragraph(caption, "dim")]
    if document.methods:
        blocks += [_paragraph("Methods", "bold"), _paragraph(document.methods)]
    if document.notes:
        blocks += [_paragraph("Notes", "bold"), _notes(document.notes)]
    return _printed(blocks, width, color) + "\n"


def screen_text(document: Document, width: int | None, color: bool) -> tuple[str, str]:
    """Return a first screen's results, and then its notes. Those without room are only named."""
    results, width = text(replace(document, notes=()), width, color), _usable(width)
    left = _SCREEN - results.count("\n")
    room = min(left - _OTHER_LINES, _MOST_NOTE_LINES) if left > 0 else _MOST_NOTE_LINES
    parts: list[str] = []
    for group in document.notes:
        lines = _printed([_items(_note_items([group]))], width).split("\n")
        if (room := room - len(lines)) < 0:
            break
        parts.append("\n".join(lines))
    if others := [group.code for group in document.notes[len(parts) :]]:
        parts.append(_printed([_items([f"Also see the notes {listed(others, 6)}."])], width))
    return results, "\n".join([*parts, *[""] * bool(parts), terminal_safe(document.rest), ""])


def notes_text(notes: DataFrame, width: int | None = None) -> str:
    """Return the notes as a list with no final line break; like notes are grouped."""
    return _printed([_notes(note_groups(records(notes)))], _usable(width))


def frame_text(frame: DataFrame, width: int | None = None) -> str:
    """Return any small frame as a table with no final line break."""
    rows, fields = records(frame), {}
    for position, name in enumerate(map(str, frame.columns)):
        known = [row[name] for row in rows if row[name] is not None]
        if known and all(isinstance(v, Real) and not isinstance(v, bool) for v in known):
            whole = all(float(value).is_integer() for value in known)
            fields[Column(name)] = shown(numbers.count if whole else _fraction, name)
        else:
            write = shown(lambda value: "" if value is None else numbers.plain(value), name)
            fields[Column(name, "name" if position < 2 else "prose")] = write
    keys = 2 if [each.kind for each in fields][:-1][:2] == ["name", "name"] else 1
    table = replace(listing("", "", "", rows, dict(fields.items())), keys=keys)
    return _printed(table_panels(table, _usable(width)), _usable(width)) if fields else ""


def _fraction(value: float | None) -> str:
    if value is None:
        return numbers.MISSING
    return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _usable(width: int | None) -> int:
    return max(width or _USUAL_WIDTH, _LEAST_WIDTH)


def _printed(blocks: Sequence[RenderableType], width: int, color: bool = False) -> str:
    console = Console(
        width=width,
        color_system="standard" if color else None,
        no_color=False,
        force_terminal=False,  # or a dumb terminal would set the width
        legacy_windows=False,
    )
    with console.capture() as captured:
        for block in blocks:
            console.print(block, Text())
    return re.sub(" +$", "", captured.get(), flags=re.MULTILINE).rstrip("\n")


def _paragraph(words: str, style: str = "") -> Constrain:
    """Names are only ever given to Rich as `Text`, in which it reads no markup."""
    return Constrain(Text(one_line(words), style), _WIDEST_PROSE)


def _items(items: Sequence[str]) -> Constrain:
    grid = RichTable.grid(RichColumn(width=2), RichColumn(overflow="fold"))
    for item in items:
        grid.add_row("-", Text(terminal_safe(item)))
    return Constrain(grid if items else Group(), _WIDEST_PROSE + 2)


def _note_items(groups: Sequence[NoteGroup]) -> list[str]:
    return [f"[{group.code}] {message}" for group in groups for message in group.brief]


def _notes(groups: Sequence[NoteGroup]) -> Group:
    items = _items(_note_items(groups))
    more = _paragraph("The HTML and JSON reports hold every note.")
    return Group(items, more) if any(group.rest for group in groups) else Group(items)
