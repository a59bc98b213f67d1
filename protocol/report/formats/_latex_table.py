"""Lay out one table in LaTeX. Without longtable or graphicx, fitting the page is done here."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from protocol.report.formats._latex_escape import latex_safe, printed_words
from protocol.report.prose._wording import sentences
from protocol.report.tables._layout import Layout
from protocol.report.tables._table import Cell, Table

MARKS = {"better": r"$\uparrow$", "worse": r"$\downarrow$", "equivalent": r"$\approx$"}

# In points, for type of 8 points.
_LEAST_GAP, _USUAL_GAP, _WIDEST_GAP = 4, 7, 12
_WIDEST = {"name": 80, "prose": 120, "number": 70, "word": 70}
_LINES_ON_A_PAGE = 54
_LETTER_WIDTHS = {
    letter: width
    for letters, width in (
        (".,:;[]il'!|", 2.4),
        (" fj", 2.85),
        ("()rst_", 3.4),
        ("cez", 3.8),
        ("0123456789ago/", 4.25),
        ("bdhknpquvxy", 4.75),
        ("m%#", 7.1),
        ("MW", 8.75),
    )
    for letter in letters
}


@dataclass(frozen=True)
class Frame:
    """Where a table stands: its float, its width in points, and its two sizes of type."""

    environment: str
    width: int
    type: str = r"\fontsize{8}{9.5}\selectfont"
    small_type: str = r"\fontsize{7}{8}\selectfont"

    def caption_lines(self, text: str) -> float:
        """Return the table lines whose room a caption takes, which is set a quarter larger."""
        return 1.5 + 1.25 * _lines(f"Table 10: {text}", self.width / 1.25)


# Each is the narrowest in common use: the standard `article`, and two columns of 7.7 cm.
ARTICLE = Frame("table", 345, r"\footnotesize", r"\scriptsize")
COLUMN, PAGE, NARROW_PAGE = Frame("table", 219), Frame("table*", 455), Frame("table*", 345)


def _gap(layout: Layout) -> float:
    """Return the widest space between columns with which the table fits."""
    spare = layout.room + layout.gap * layout.headings - sum(layout.widths)
    return min(spare / max(len(layout.shown) - 1, 1), _WIDEST_GAP)


def _heights(layout: Layout) -> tuple[float, list[float]]:
    """Return the lines that the head takes, and each row."""
    table, widths, rows = layout.table, layout.widths, []
    for index, row in enumerate(table.rows):
        lines = max(
            1 + (layout.stacked and bool(row[each].interval))
            if table.columns[each].kind == "number"
            else _lines(row[each].text, widths[each])
            for each in layout.shown
        )
        heading = 0.5 + layout.headings * _lines(row[0].text, 0.9 * sum(widths))
        rows.append(lines + (heading if table.starts_group(index) else 0.3 * layout.stacked))
    titles = max(_lines(table.columns[each].title, widths[each]) for each in layout.shown)
    return 2 + titles + 2 * layout.headings, rows


def pages(table: Table, frame: Frame, caption: str, later_caption: str) -> Iterator[list[str]]:
    """Split a table by columns, then by rows, and yield the tabulars of each page."""
    page: list[str] = []
    left, whole = (_LINES_ON_A_PAGE - frame.caption_lines(it) for it in (caption, later_caption))
    for panel in _fitted(table, frame):
        head, heights = _heights(panel)
        if page and head + sum(heights) > left:
            yield page
            page, left = [], whole
        start, left = 0, left - head
        for index, height in enumerate(heights):
            if height > left and index > start:
                yield [_tabular(panel, range(start, index), frame)]
                start, left = index, whole - head
            left -= height
        page.append(_tabular(panel, range(start, len(heights)), frame))
    yield page


def _fitted(table: Table, frame: Frame) -> list[Layout]:
    """Return the plainest layout that fits whole, or else panels: in a column, the fewest."""
    layouts = [
        Layout.of(table, _column_width, room, _USUAL_GAP, stacked, bool(headings))
        for stacked in (False, True)
        for headings, room in enumerate((frame.width, frame.width - _USUAL_GAP)[: table.keys])
    ]
    whole = [layout for layout in layouts if _gap(layout) >= _LEAST_GAP]
    tight = [
        replace(it, gap=_LEAST_GAP, room=frame.width - _LEAST_GAP * it.headings) for it in layouts
    ]
    splits = [each.split() for each in (tight if frame is COLUMN else layouts[:1])]
    fewest = min(splits, key=lambda parts: (any(_gap(it) < _LEAST_GAP for it in parts), len(parts)))
    return [part.with_room_for_titles(_width) for part in whole[:1] or fewest]


def _tabular(layout: Layout, rows: range, frame: Frame) -> str:
    table, widths, positions = layout.table, layout.widths, layout.shown
    leads = [table.lead(each) for each in range(len(widths))]
    aligns = [
        "r" if c.kind == "number" and not lead else "l"
        for c, lead in zip(table.columns, leads, strict=True)
    ]
    titles = [
        _boxed(table.columns[each].title, widths[each], "b", aligns[each]) for each in positions
    ]
    specification = "".join(
        f"p{{{widths[each]}pt}}" if layout.stacked and leads[each] else aligns[each]
        for each in positions
    )
    lines = [rf"\setlength{{\tabcolsep}}{{{max(math.floor(_gap(layout)), _LEAST_GAP) / 2:g}pt}}%"]
    lines += [rf"\begin{{tabular}}{{@{{}}{specification}@{{}}}}", r"\toprule"]
    lines += [" & ".join(titles) + r" \\", r"\midrule"]
    for index in rows:
        row, opens = table.rows[index], index == rows.start or table.starts_group(index)
        texts = [
            _number(row[each], leads[each], frame.small_type if layout.stacked else "")
            if table.columns[each].kind == "number"
            else _boxed(row[each].text, widths[each], "t")
            for each in positions
        ]
        if index != rows.start and index == len(table.rows) - table.foot:
            lines.append(r"\midrule")
        elif index != rows.start and (opens or layout.stacked):
            lines.append(r"\addlinespace" if opens else r"\addlinespace[2pt]")
        if layout.headings and opens:
            name = _boxed(row[0].text, 0.9 * sum(widths), "t")
            lines.append(rf"\multicolumn{{{len(positions)}}}{{@{{}}l}}{{\itshape {name}}} \\")
        elif table.keys > 1 and not (layout.headings or opens):
            texts[0] = ""
        lines.append(" & ".join(texts) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _boxed(text: str, width: float, position: str, align: str = "l") -> str:
    if _width(text) <= width:
        return latex_safe(text)
    ragged = r"\raggedleft" if align == "r" else r"\raggedright"
    return rf"\parbox[{position}]{{{width:.0f}pt}}{{{ragged}\strut {latex_safe(text)}\strut}}"


def _number(cell: Cell, lead: int, below: str) -> str:
    """Set the interval beside the estimate, or in the type of `below` under it."""
    text = rf"\textbf{{{_maths(cell.text)}}}" if cell.bold else _maths(cell.text)
    mark = cell.marked(MARKS)
    if cell.footnote:
        return rf"{text}\rlap{{$^{{\mathrm{{{cell.footnote}}}}}$}}"
    if below and cell.interval:
        return rf"{sentences(text, mark)}\newline\mbox{{{below} {_maths(cell.interval)}}}"
    if cell.interval and lead > len(cell.text):
        text = rf"\phantom{{{'0' * (lead - len(cell.text))}}}{text}"
    return sentences(text, _maths(cell.interval), mark)


def _maths(number: str) -> str:
    """Set signs and powers of ten as mathematics; digits stay text, so that bold reaches them."""

    def piece(found: re.Match[str]) -> str:
        if found[1]:
            return rf"${{\cdot}}10^{{{found[1]}}}$"
        return {"±": r"$\pm$", "inf": r"$\infty$"}.get(found[0], f"${found[0]}$")

    return re.sub(r"(?<=\d)e(-?\d+)|inf|[-+<>±]", piece, number)


def _column_width(table: Table, position: int, stacked: bool) -> int:
    column, cells = table.columns[position], [row[position] for row in table.rows]
    widest = _WIDEST[column.kind]
    if column.kind == "number":
        lead = table.lead(position)
        body = max(_number_width(cell, lead, stacked) for cell in cells)
    else:
        body = max(max(min(_width(c.text), widest), *_word_widths(c.text)) for c in cells)
    return math.ceil(max(body, *_word_widths(column.title)))


def _number_width(cell: Cell, lead: int, stacked: bool) -> float:
    mark = {"": 0, "equivalent": 9.5}.get(cell.mark, 7.2) + 7 * cell.exploratory
    extras = mark + 3 * cell.bold + 6 * bool(re.search(r"\de", cell.text))
    if stacked and cell.interval:
        return max(_width(cell.text) + extras, 0.95 * _width(cell.interval))
    text = cell.text.rjust(lead, "0") if cell.interval else cell.text
    return _width(sentences(text, cell.interval)) + extras


@lru_cache(maxsize=4096)
def _word_widths(text: str) -> tuple[float, ...]:
    """Estimate widths from those of Computer Modern's letters at 8 points."""
    words = printed_words(text)
    return tuple(sum(_LETTER_WIDTHS.get(letter, 6.65) for letter in word) for word in words)


def _width(text: str) -> float:
    return sum(_word_widths(text))


def _lines(text: str, width: float) -> int:
    lines, used = 1, 0.0
    for word in _word_widths(text):
        lines, used = (lines + 1, word) if used and used + word > width else (lines, used + word)
    return lines
