"""Lay out one table for a terminal of a given width."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from protocol.report._escape import one_line
from protocol.report.tables._table import Cell, Table, panels, widened

# ASCII, so that a pipe or a console in any encoding can take the report.
MARKS = {"better": "+", "worse": "-", "equivalent": "="}
BOLD = "1"
_COLORS = {"better": "34", "worse": "33", "equivalent": "36", "failed": "31"}
_GAP = 2
_NAME_WIDTH = 24


def styled(text: str, code: str | None, color: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if color and code and text.strip() else text


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces, by the cells that a terminal shows; a word that is too long is cut."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        else:
            lines += chop_cells(word, max(width, 2))
    return lines or [""]


@dataclass(frozen=True)
class _Column:
    title: str
    kind: str
    cells: list[list[str]]
    styles: list[str | None]
    width: int

    def pad(self, text: str) -> str:
        space = " " * (self.width - cell_len(text))
        return space + text if self.kind == "number" else text + space


@dataclass(frozen=True)
class _Layout:
    """With `headings`, the first column has left the table, to stand above each group of rows."""

    columns: list[_Column]
    keys: int
    headings: list[str] | None
    gap: int
    room: int

    @property
    def spare(self) -> int:
        return self.room + self.gap - sum(column.width + self.gap for column in self.columns)

    def split(self) -> list["_Layout"]:
        widths = [column.width + self.gap for column in self.columns]
        parts = panels(widths, self.keys, self.room + self.gap)
        return [replace(self, columns=[self.columns[each] for each in part]) for part in parts]

    def resized(self, widths: Sequence[int]) -> "_Layout":
        pairs = zip(self.columns, widths, strict=True)
        return replace(self, columns=[replace(column, width=width) for column, width in pairs])

    def narrowed(self, narrowest: Mapping[str, int]) -> "_Layout":
        """Take room from the widest of the columns that can wrap, until the table fits."""
        widths = [column.width for column in self.columns]
        floors = [narrowest.get(column.kind, column.width) for column in self.columns]
        for _ in range(-self.spare):
            widest = max(range(len(widths)), key=lambda each: widths[each] - floors[each])
            if widths[widest] <= floors[widest]:
                break
            widths[widest] -= 1
        return self.resized(widths)


def table_lines(table: Table, width: int, color: bool) -> list[str]:
    """Return a table that is no wider than `width`, in several panels if it has to be."""
    lines: list[str] = []
    for panel in _fitted(table, width):
        titles = [cell_len(column.title) for column in panel.columns]
        widths = widened([column.width for column in panel.columns], titles, panel.spare)
        lines += [""] * bool(lines) + _lines(panel.resized(widths), color)
    return lines


def _fitted(table: Table, width: int) -> list[_Layout]:
    """Try ever stronger means: headings, narrow gaps, wrapping, intervals below, and panels."""
    roomy = _layouts(table, width, stacked=False)
    for layout in roomy:
        if (layout := layout.narrowed({"name": _NAME_WIDTH, "prose": 32})).spare >= 0:
            return [layout]
    if not table.matrix:
        for layout in (roomy[-1], _layouts(table, width, stacked=True)[-1]):
            if (layout := replace(layout, gap=1).narrowed({"name": 14, "prose": 24})).spare >= 0:
                return [layout]
    capped = [
        layout.narrowed({"name": most, "prose": width // 3})
        for most in (_NAME_WIDTH, min(_NAME_WIDTH, width // 3 // table.keys))
        for layout in roomy
    ]
    splits = [layout.split() for layout in capped]
    return min(splits, key=lambda parts: (any(part.spare < 0 for part in parts), len(parts)))


def _layouts(table: Table, width: int, stacked: bool) -> list[_Layout]:
    """Return the plain layout and, if the rows come in groups, the one with headings."""

    def columns(of: Table) -> tuple[list[str], list[_Column]]:
        names = [one_line(r[0].text) if of.starts_group(i) else "" for i, r in enumerate(of.rows)]
        return names, [_column(of, position, stacked) for position in range(len(of.columns))]

    names, plain = columns(table)
    if table.keys < 2:
        return [_Layout(plain, table.keys, None, _GAP, width)]
    plain[0] = replace(plain[0], cells=[[name] for name in names])
    headings, (_, *rest) = columns(table.with_two_keys()) if table.keys > 2 else (names, plain)
    return [
        _Layout(plain, table.keys, None, _GAP, width),
        _Layout(rest, 1, headings, _GAP, width - 1),
    ]


def _column(table: Table, position: int, stacked: bool) -> _Column:
    column, cells = table.columns[position], [row[position] for row in table.rows]
    if column.kind != "number":
        texts = [[one_line(cell.text)] for cell in cells]
    elif stacked and table.lead(position):
        texts = [[cell.text, cell.interval] if cell.interval else [cell.text] for cell in cells]
    else:
        texts = [[text] for text in _aligned(cells, table.lead(position))]
    styles = [
        BOLD if cell.bold else _COLORS.get(cell.text if column.kind == "word" else cell.mark)
        for cell in cells
    ]
    title = one_line(column.title)
    longest_word = min(max(map(cell_len, title.split(" "))), _NAME_WIDTH)
    width = max([longest_word, *(cell_len(line) for lines in texts for line in lines)])
    return _Column(title, column.kind, texts, styles, width)


def _aligned(cells: Sequence[Cell], lead: int) -> list[str]:
    """Line up the estimates of a column, then its intervals, then its marks."""
    marks = [MARKS.get(cell.mark, "") for cell in cells]
    tails = [
        f" ({mark})" if cell.exploratory else f" {mark}" if mark else cell.footnote
        for cell, mark in zip(cells, marks, strict=True)
    ]
    bodies = [f"{cell.text:>{lead}} {cell.interval}".rstrip() for cell in cells]
    body, tail = max(map(len, bodies), default=0), max(map(len, tails), default=0)
    return [
        (text.ljust(body) if lead else text.rjust(body)) + end.ljust(tail)
        for text, end in zip(bodies, tails, strict=True)
    ]


def _lines(layout: _Layout, color: bool) -> list[str]:
    columns, headings = layout.columns, layout.headings
    indent = " " if headings else ""

    def line(texts: Sequence[str], styles: Sequence[str | None]) -> str:
        parts = zip(columns, texts, styles, strict=True)
        cells = (styled(column.pad(text), style, color) for column, text, style in parts)
        return (indent + (" " * layout.gap).join(cells)).rstrip()

    titles = [wrap(column.title, column.width)[::-1] for column in columns]
    lines = [line(texts, [None] * len(columns)) for texts in zip_longest(*titles, fillvalue="")]
    lines = [*lines[::-1], "-" * (len(indent) + layout.room - layout.spare)]
    for index in range(len(columns[0].cells)):
        if headings and headings[index]:
            lines += [styled(text, BOLD, color) for text in wrap(headings[index], layout.room)]
        pieces = [
            [piece for text in column.cells[index] for piece in wrap(text, column.width)]
            for column in columns
        ]
        styles = [column.styles[index] for column in columns]
        lines += [line(texts, styles) for texts in zip_longest(*pieces, fillvalue="")]
    return lines
