"""Choose how a table fits a terminal of a given width. Rich wraps, pads and colours it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from rich.align import VerticalAlignMethod
from rich.cells import cell_len
from rich.console import Group, JustifyMethod, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from protocol.report._escape import one_line
from protocol.report.tables._layout import Layout
from protocol.report.tables._table import Cell, Table

# ASCII, so that a pipe or a console in any encoding can take the report.
MARKS = {"better": "+", "worse": "-", "equivalent": "="}
_COLORS = {"better": "blue", "worse": "yellow", "equivalent": "cyan", "failed": "red"}
_NAME_WIDTH = 24


def table_panels(table: Table, width: int) -> list[Group]:
    """Return a table that is no wider than `width`, in several panels if it has to be."""
    return [Group(*_drawn(panel.with_room_for_titles(cell_len))) for panel in _fitted(table, width)]


def _fitted(table: Table, width: int) -> list[Layout]:
    """Try ever stronger means: headings, narrow gaps, wrapping, intervals below, and panels."""
    roomy = [
        Layout.of(table, _column_width, width - headings, 2, False, headings)
        for headings in (False, True)[: table.keys]
    ]
    tried = [_narrowed(layout, {"name": _NAME_WIDTH, "prose": 32}) for layout in roomy]
    for stacked in () if table.matrix else (False, True):
        tight = Layout.of(table, _column_width, roomy[-1].room, 1, stacked, roomy[-1].headings)
        tried.append(_narrowed(tight, {"name": 14, "prose": 24}))
    splits = (
        _narrowed(layout, {"name": most, "prose": width // 3}).split()
        for most in (_NAME_WIDTH, min(_NAME_WIDTH, width // 3 // table.keys))
        for layout in roomy
    )
    whole = [layout for layout in tried if layout.spare >= 0]
    return whole[:1] or min(splits, key=lambda parts: (any(p.spare < 0 for p in parts), len(parts)))


def _narrowed(layout: Layout, narrowest: Mapping[str, int]) -> Layout:
    """Take room from the widest of the columns that can wrap, until the table fits."""
    widths = list(layout.widths)
    floors = [narrowest.get(c.kind, w) for c, w in zip(layout.table.columns, widths, strict=True)]
    for _ in range(-layout.spare):
        widest = max(range(len(widths)), key=lambda each: widths[each] - floors[each])
        widths[widest] -= widths[widest] > floors[widest]
    return replace(layout, widths=widths)


def _column_width(table: Table, position: int, stacked: bool) -> int:
    words = one_line(table.columns[position].title).split(" ")
    lines = "\n".join(_texts(table, position, stacked)).split("\n")
    return max(min(max(map(cell_len, words)), _NAME_WIDTH), *map(cell_len, lines))


def _texts(table: Table, position: int, stacked: bool) -> list[str]:
    cells = [row[position] for row in table.rows]
    if table.columns[position].kind != "number":
        return [one_line(cell.text) for cell in cells]
    if stacked and table.lead(position):
        return [f"{cell.text}\n{cell.interval}".strip() for cell in cells]
    return _aligned(cells, table.lead(position))


def _aligned(cells: Sequence[Cell], lead: int) -> list[str]:
    """Line up the estimates of a column, then its intervals, then its marks."""
    tails = [f" {cell.marked(MARKS)}" if cell.mark else cell.footnote for cell in cells]
    bodies = [f"{cell.text:>{lead}} {cell.interval}".rstrip() for cell in cells]
    body, tail = max(map(len, bodies), default=0), max(map(len, tails), default=0)
    return [
        (text.ljust(body) if lead else text.rjust(body)) + end.ljust(tail)
        for text, end in zip(bodies, tails, strict=True)
    ]


def _drawn(layout: Layout) -> Iterator[RenderableType]:
    """Yield the titles, a rule and the rows. Rich spans no cell, so a heading parts two grids."""
    table, columns = layout.table, layout.table.columns
    texts = [_texts(table, each, layout.stacked) for each in range(len(columns))]

    def cell(index: int, position: int) -> Text:
        found, text = table.rows[index][position], texts[position][index]
        if position == 0 and table.keys > 1 and not table.starts_group(index):
            return Text()
        if columns[position].kind == "number":  # to justify, Rich strips what lines the marks up
            text = "\n".join(line.rjust(layout.widths[position]) for line in text.split("\n"))
        color = _COLORS.get(found.text if columns[position].kind == "word" else found.mark, "")
        return Text.assemble((text, "bold" if found.bold else color))

    yield _grid(layout, [[Text(one_line(columns[each].title)) for each in layout.shown]], "bottom")
    yield Text("-" * (layout.headings + layout.room - layout.spare))
    for heading, rows in groupby(range(len(table.rows)), lambda i: texts[0][i] * layout.headings):
        if heading:
            yield Text(heading, "bold")
        yield _grid(layout, [[cell(index, each) for each in layout.shown] for index in rows], "top")


def _grid(layout: Layout, rows: list[list[Text]], vertical: VerticalAlignMethod) -> RichTable:
    grid = RichTable.grid()
    gaps = [int(layout.headings)] + [layout.gap] * (len(layout.shown) - 1)
    for each, gap in zip(layout.shown, gaps, strict=True):
        if gap:  # a column, since versions of Rich differ in whether a width holds the padding
            grid.add_column(width=gap)
        right = vertical == "bottom" and layout.table.columns[each].kind == "number"
        side: JustifyMethod = "right" if right else "left"  # the numbers themselves come aligned
        grid.add_column(width=layout.widths[each], justify=side, vertical=vertical, overflow="fold")

    def is_one_line(row: list[Text]) -> bool:
        fits = all(t.cell_len <= layout.widths[at] for t, at in zip(row, layout.shown, strict=True))
        return fits and not layout.stacked

    for plain, run in groupby(rows, is_one_line):  # Rich's time goes by cells, so these share one
        for row in [list(map(Text("\n").join, zip(*run, strict=True)))] if plain else run:
            grid.add_row(*[part for text in row for part in (Group(), text)][not gaps[0] :])
    return grid
