"""Find the header and the first row of data among the first rows of a file or a sheet."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from protocol.core._classes import fold
from protocol.core._notes import Note
from protocol.data.columns._dates import looks_like_date
from protocol.data.columns._dialect import Dialect
from protocol.data.columns._limits import COLUMNS
from protocol.data.columns._numbers import is_number
from protocol.data.columns._table import counted, tidy_cell
from protocol.data.readers.grid._fields import Row
from protocol.errors import InputError

_COLUMNS_WEIGHED = 50  # at each end of a wide table
_CLEAR = math.log(4)  # odds beyond which a header needs no note


@dataclass(frozen=True)
class Layout:
    """Where the table lies. A row needs `needed` fields, and may have values in `width`."""

    names: list[str] | None
    first_line: int
    width: int
    needed: int
    notes: list[Note]

    def fitted(self, record: Row, source: object) -> list[str]:
        """Return the record's fields at the table's width, or refuse a ragged one."""
        cells = record.cells
        if len(cells) == self.width:
            return cells
        if not _fits(cells, self.needed, self.width):
            raise _ragged(record, self.needed, source)
        return (cells + [""] * self.width)[: self.width]


def find_layout(sample: list[Row], dialect: Dialect, source: object) -> Layout:
    """Tell titles, the header, a row of units and the data apart."""
    rows = [Row(line, [tidy_cell(cell) for cell in cells]) for line, cells in sample]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError(f"{source}, line 1: the file is empty. Export or download it again.")
    width = _usual_width(rows)
    COLUMNS.check(width, source)
    needed = max(_extent(row.cells) for row in rows if len(row.cells) == width)
    rows[0] = _with_row_names(rows, needed) if dialect.header is not False else rows[0]
    body = [
        Row(row.line, (row.cells + [""] * width)[:width])
        for row in rows
        if _fits(row.cells, needed, width)
    ]
    evidence = _HeaderEvidence(body, dialect)
    header, first, notes = _header_and_data(body, evidence, dialect.header)
    if first == len(body):
        if misfits := [row for row in rows if row.line > body[-1].line]:
            raise _ragged(misfits[0], needed, source)
        raise InputError(f"{source}, line {body[-1].line}: the file has names but no rows of data.")
    first_line = body[first].line
    header_line = None if header is None else body[header].line
    names = None if header is None else [" ".join(name.split()) for name in body[header].cells]
    read = [header_line]
    if names and dialect.joins_headers and (both := _two_headers(names, body[:first], header_line)):
        names, read = _joined(*(row.cells for row in both)), [row.line for row in both]
    skipped = [row for row in rows if row.line < first_line and row.line not in read]
    for row in skipped:
        if not _fits(row.cells, needed, width) and _belongs(row, header_line, first_line, needed):
            raise _ragged(row, needed, source)
    if skipped:
        lines = ", ".join(str(row.line) for row in skipped[:10]) + (", ..." * (len(skipped) > 10))
        message = (
            f"{counted(len(skipped), 'line')} above the data (line {lines}) seemed to hold a "
            "title, comments or units, and went unread. If that is wrong, set `header`."
        )
        notes.append(Note("lines-skipped", message))
    return Layout(names, first_line, width, needed, notes)


def _two_headers(names: list[str], above: list[Row], line: int | None) -> list[Row]:
    """Return the header and its neighbour, if it needs that to tell its columns apart."""
    used = names[1 : _extent(names)]
    rows = [row for row in above if _filled(row.cells[1:]) > 1 or row.line == line][-2:]
    unclear = "" in used or len(set(used)) < len(used)
    return rows if unclear and len(rows) == 2 and line in (rows[0].line, rows[1].line) else []


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Join two rows of names. An upper one also stands for the empty cells to its right."""
    spans: Iterator[str] = accumulate(upper[1:], lambda last, cell: cell or last)
    names = [
        f"{first} {second}".strip() * bool(own or second)
        for first, own, second in zip(spans, upper[1:], lower[1:], strict=True)
    ]
    return [lower[0] or upper[0], *names]


def _header_and_data(
    body: list[Row], evidence: "_HeaderEvidence", stated: bool | None
) -> tuple[int | None, int, list[Note]]:
    """Return the positions of the header and of the first row of data."""
    # A rare row that spills into further columns does not make the usual ones look like titles.
    most = sorted(_filled(row.cells) for row in body)[len(body) * 9 // 10]
    top = next(i for i, row in enumerate(body) if _filled(row.cells) > most / 2)
    if stated is False or evidence.odds(top) < 0:
        # Rows with few values are data too, unless they are a title or a sparse header.
        while top and not evidence.is_caption(top - 1):
            top -= 1
            if stated is not False and evidence.odds(top) > 0:
                return top, top + 1, []
        if stated is None:
            message = (
                f"Line {body[top].line} reads like data, so the columns are called column_1, "
                "column_2 and so on. If it holds their names, set `header = true`."
            )
            return None, top, [Note("no-header", message)]
    if stated is not None:
        return (top, top + 1, []) if stated else (None, top, [])
    header, first = top, top + 1
    while first < min(len(body) - 1, top + 10) and evidence.is_wording(first):
        after_gap = body[first].line > body[first - 1].line + 1
        if evidence.rank(first) + after_gap / 2 > evidence.rank(header):
            header = first
        first += 1
    if evidence.odds(header) >= _CLEAR:
        return header, first, []
    message = (
        f"Line {body[header].line} was taken for the names of the columns, though it reads much "
        "like data. Set `header` to true or false to settle it."
    )
    return header, first, [Note("header-guessed", message)]


class _HeaderEvidence:
    """Weighs a row against the rows below it."""

    def __init__(self, body: list[Row], dialect: Dialect) -> None:
        self.body = body
        self.markers = dialect.markers
        self.expected = {fold(name) for name in dialect.expected}
        positions = range(len(body[0].cells))
        self.weighed = sorted({*positions[:_COLUMNS_WEIGHED], *positions[-_COLUMNS_WEIGHED:]})
        self.quantities = {
            cell
            for cell in {row.cells[i] for row in body for i in self.weighed}
            if is_number(cell) or looks_like_date(cell)
        }

    def odds(self, position: int) -> float:
        """Return the log odds that a row holds names rather than data."""
        cells = self.body[position].cells
        if self._names_expected(cells):
            return math.inf
        evidence = self._evidence(position)
        words = sum(weight for cell, weight in evidence if cell not in self.quantities)
        if self._is_scale(position, words):
            return _CLEAR
        numbers = sum(weight for cell, weight in evidence if cell in self.quantities)
        marks = sum(cell in self.markers for cell in cells if cell)
        if words > 2 * _CLEAR and sum(weight > _CLEAR for _, weight in evidence) > 1:
            numbers = max(numbers, -words / 2)  # some names, such as years, are numbers
        return 0.5 + words + numbers - marks

    def is_wording(self, position: int) -> bool:
        """Tell whether a row has words above numbers, and nothing that the data has."""
        cells = self.body[position].cells
        below = self.body[position + 1 :]
        words_above_numbers = False
        for i in self.weighed:
            if cells[i] in self.markers:
                continue
            column = [row.cells[i] for row in below if row.cells[i] not in self.markers]
            if cells[i] in self.quantities or cells[i] in column:
                return False
            words_above_numbers |= 2 * sum(each in self.quantities for each in column) > len(column)
        return words_above_numbers or self._names_expected(cells)

    def is_caption(self, position: int) -> bool:
        """Tell whether a row is a lone text, or a key and its value, above the table."""
        cells = [cell for cell in self.body[position].cells if cell]
        recurs = any(cells[0] in row.cells for row in self.body[position + 1 :])
        return len(cells) <= 2 and not is_number(cells[0]) and not recurs if cells else True

    def rank(self, position: int) -> float:
        """Score a row as the header: names are all there and all different."""
        cells = self.body[position].cells
        return math.inf if self._names_expected(cells) else len(set(cells) - {""})

    def _names_expected(self, cells: list[str]) -> bool:
        """Tell whether a row has the names that were asked for, and not merely as values."""
        if not self.expected or not self.expected <= {fold(cell) for cell in cells}:
            return False
        others = [row.cells for row in self.body if row.cells != cells]
        recurs = [any(row[i] == cell for row in others) for i, cell in enumerate(cells)]
        is_value = all(recurs[i] for i, cell in enumerate(cells) if fold(cell) in self.expected)
        like_data = all(recurs) or not self.quantities.isdisjoint(cells)
        return _is_numbered(cells) or not (is_value and like_data)

    def _evidence(self, position: int) -> list[tuple[str, float]]:
        """Return each cell with the log likelihood ratio of its being a name."""
        cells = self.body[position].cells
        below = [row.cells for row in self.body[position + 1 :]]
        if self.quantities and self.quantities.isdisjoint(cells):
            below = [row for row in below if row != cells]  # joined files repeat their header
        evidence = []
        for i in self.weighed:
            cell = cells[i]
            if cell in self.markers:
                continue
            counts = Counter(row[i] for row in below if row[i] not in self.markers)
            total = counts.total()
            words = sum(n for each, n in counts.items() if each not in self.quantities)
            if cell in self.quantities or cell in counts:
                ratio = 0.1
            elif words < total / 2:
                ratio = (total + 1) / (words + 0.5)
            else:  # Good and Turing: a new value is as likely as the share seen only once
                ratio = (total + 1) / (sum(n == 1 for n in counts.values()) + 1)
            evidence.append((cell, math.log(min(ratio, 30))))
        return evidence

    def _is_scale(self, position: int, words: float) -> bool:
        """Tell whether a row names its columns by positions, years or wavelengths."""
        cells = [cell for cell in self.body[position].cells if cell]
        numbered = _is_numbered(cells)
        below = self.body[position + 1 : position + 21]
        if 2 * sum(_is_monotonic(row.cells) for row in below) >= len(below) and not numbered:
            return False
        recurs = any(row.cells == self.body[position].cells for row in below)
        new_last = cells[-1:] != [] and all(row.cells[-1] != cells[-1] for row in self.body[1:])
        return not recurs and (
            (numbered and (len(cells) > 4 or new_last)) or (words > _CLEAR and _is_monotonic(cells))
        )


def _is_numbered(cells: list[str]) -> bool:
    names = list(filter(None, cells))
    counts = ([str(first + i) for i in range(len(names))] for first in (0, 1))
    return len(names) > 2 and names in counts


def _is_monotonic(cells: list[str]) -> bool:
    first = cells[:_COLUMNS_WEIGHED]
    numbers = [float(cell) for cell in first if re.fullmatch(r"\d{1,9}(\.\d+)?", cell)]
    steps = {(a < b) - (a > b) for a, b in pairwise(numbers)}
    whole = all(number.is_integer() for number in numbers)
    return steps in ({1}, {-1}) and (whole or len(numbers) > 4)


def _usual_width(sample: list[Row]) -> int:
    rows = [row for row in sample if not row.is_comment] or sample
    lengths = [len(row.cells) for row in rows]
    counts = Counter([length for length in lengths if length > 1] or lengths)
    return counts.most_common(1)[0][0]


def _with_row_names(rows: list[Row], needed: int) -> Row:
    """Return the first row, moved right if it is R's header above a column of row names."""
    line, cells = rows[0]
    names = [row.cells[0] for row in rows[1:]]
    numbers = [int(name) for name in names if re.fullmatch("[0-9]{1,9}", name)]
    counts_up = len(numbers) == len(names) and numbers == sorted(numbers)  # a subset has gaps
    if (
        len(cells) == needed - 1 > 1
        and not any(map(is_number, cells))
        and len(set(names)) == len(names) > 4
        and (counts_up or not any(map(is_number, names)))
        and any(map(is_number, rows[1].cells))
    ):
        return Row(line, ["", *cells])
    return rows[0]


def _belongs(row: Row, header_line: int | None, first_line: int, needed: int) -> bool:
    """Tell whether a row of the wrong width is a faulty part of the table, and no title."""
    if row.is_comment or row.cells[0].startswith(("%", "|")):
        return False
    if header_line is not None:
        return row.line > header_line
    sentence = any(cell.endswith((".", ":")) for cell in row.cells)
    return row.line == first_line - 1 and len(row.cells) > needed / 2 and not sentence


def _ragged(record: Row, needed: int, source: object) -> InputError:
    cause = (
        "The line is cut off or lacks a value"
        if len(record.cells) < needed
        else "A value may hold the separator without quotes"
    )
    return InputError(
        f"{source}, line {record.line}: {counted(len(record.cells), 'field')} where the table "
        f"has {needed:,}. {cause}. Mend the line, or set `separator` if that was misjudged."
    )


def _fits(cells: list[str], needed: int, width: int) -> bool:
    return len(cells) >= needed and not "".join(cells[width:]).strip()


def _extent(cells: list[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell), default=1)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
