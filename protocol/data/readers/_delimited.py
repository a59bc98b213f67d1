"""Read CSV, TSV and space-separated text."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from protocol.core._notes import Note
from protocol.data.columns._dialect import (
    ALWAYS_MISSING,
    MISSING_WORDS,
    SPACES,
    Dialect,
    first_rules,
)
from protocol.data.columns._limits import CELLS, COLUMNS, check_shape
from protocol.data.columns._numbers import cast_plain, is_number, merges_ids, plain_columns
from protocol.data.columns._table import (
    TEXT,
    Table,
    Values,
    among,
    blank,
    is_text,
    levels_of,
    text_columns,
    tidy,
    unique_names,
)
from protocol.data.readers.grid._body import grid_table, rows_like
from protocol.data.readers.grid._fields import Row, Syntax, records
from protocol.data.readers.grid._layout import Layout, find_layout
from protocol.data.readers.grid._separator import find_syntax, sample

_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)
_FENCE = re.compile(rb"```\w*(?=\n)")
_LINE = re.compile(rb"(?:#.*\n)++|\S.*\n?")
_LEVELS = pa.dictionary(pa.int32(), TEXT)
_NOT_A_NUMBER = sorted(ALWAYS_MISSING | MISSING_WORDS)


def read_delimited(data: bytes, path: Path, dialect: Dialect) -> Table:
    """Read UTF-8 text whose lines end with line feeds."""
    data, separator = _unwrapped(data)
    head = _head(data)
    syntax = find_syntax(head, dialect.separator or separator, path)
    first_rows = sample(head, syntax)
    if len(first_rows) < 3:  # the head ends inside a long field, or a quote is never closed
        first_rows = list(islice(records(data.decode(), syntax, path), 10))
    COLUMNS.check(max((len(row.cells) for row in first_rows), default=0), path)
    layout = find_layout(_without_hash(first_rows), dialect, path)
    body = [row.cells for row in first_rows if row.line >= layout.first_line]
    plain = plain_columns(body, layout.width, syntax.separator, dialect.decimal, data)
    ids = plain & _id_positions(layout, dialect)
    types = _text_types(body, layout.width, plain) | dict.fromkeys(map(str, ids), _LEVELS)
    columns = _read_regular(data, syntax, layout, types, path)
    if columns is None:
        columns = _read_any(data, syntax, layout, plain - ids, path)
    columns = [_cast_ids(each) if i in ids else each for i, each in enumerate(columns)]
    if not data.endswith(b"\n"):
        _check_last_value(columns[-1], data, layout.notes)
    return replace(grid_table(path, layout, columns), separator=syntax.separator)


def _unwrapped(data: bytes) -> tuple[bytes, str | None]:
    """Blank a code fence and Excel's `sep=;` line, so that lines keep their numbers."""
    if (fence := _FENCE.match(data)) and data.rstrip().endswith(b"\n```"):
        data = data[fence.end() :].rstrip().removesuffix(b"```")
    if hint := _SEP_LINE.match(data):
        return data[hint.end() :], hint[1].decode() if hint[1] not in b"\"'" else None
    return data, None


def _head(data: bytes) -> str:
    """Return whole lines from the start: enough of them, also where they are long."""
    end = 0
    for count, line in enumerate(_LINE.finditer(data), 1):
        end = line.end()
        if (end > 1 << 16 and count >= 100) or (end > 1 << 21 and count >= 10):
            break
    return data[:end].decode()


def _without_hash(rows: list[Row]) -> list[Row]:
    """Uncomment a header that is written as the last comment above the data, as NumPy does."""
    position = next((i for i, row in enumerate(rows) if not row.is_comment), 0) - 1
    if position >= 0:
        line, (first, *rest) = rows[position]
        below = rows[position + 1].cells
        cells = rest if first == "#" and len(rest) == len(below) else [first, *rest]
        if len(cells) == len(below) and any(map(is_number, below)):
            header = Row(line, [re.sub("^# (?!of )", "", cells[0]), *cells[1:]])
            return [*rows[:position], header, *rows[position + 1 :]]
    return rows


def _text_types(body: list[list[str]], width: int, plain: set[int]) -> dict[str, Values]:
    """Return Arrow's type for each column of text; one that repeats is encoded as it is read."""
    distinct = {i: {row[i] for row in body if len(row) > i} for i in set(range(width)) - plain}
    return {str(i): TEXT if len(cells) == len(body) else _LEVELS for i, cells in distinct.items()}


def _read_regular(
    data: bytes, syntax: Syntax, layout: Layout, types: dict[str, Values], path: Path
) -> list[Values] | None:
    """Read with Arrow, which is fast; None unless each line is one plainly written row."""
    if syntax.separator == SPACES or not syntax.separator.isascii():
        return None
    above = re.match(rb"(?:.*+\n){%d}+" % (layout.first_line - 1), data)
    start = above.end() if above else 0
    if not _plainly_quoted(data, start, syntax):
        return None
    if (size := len(data) - start) > CELLS.value():  # a cell takes at least a byte
        check_shape(min(data.count(b"\n", start), size // layout.width), layout.width, path)
    names = [str(i) for i in range(layout.width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            csv.ReadOptions(column_names=names, block_size=max(1 << 22, layout.width << 12)),
            csv.ParseOptions(delimiter=syntax.separator, quote_char=syntax.quote),
            csv.ConvertOptions(
                column_types=types,
                null_values=_NOT_A_NUMBER,
                check_utf8=False,
            ),
        )
        columns = [_from_arrow(column) for column in table.columns]
    except pa.ArrowException:
        return None
    return None if rows_like(columns, [""] * len(columns)).any() else columns


def _plainly_quoted(data: bytes, start: int, syntax: Syntax) -> bool:
    """Tell whether every quote encloses a whole field on one line, with no padding."""
    if data.find(syntax.quote.encode(), start) < 0:
        return True
    q, stop = syntax.quote, f"\\x{ord(syntax.separator):02x}"
    field = rf"(?:{q}(?:[^{q}\n]|{q}{q})*{q}|[^{q}{stop}\n]*)"
    whole = pa.array([memoryview(data)[start:]], pa.large_binary())
    return bool(pc.match_substring_regex(whole, rf"^{field}(?:[{stop}\n]{field})*$")[0].as_py())


def _from_arrow(column: Values) -> Values:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_numpy()
    return (column if column.type == _LEVELS else column.cast(TEXT)).combine_chunks()


def _read_any(
    data: bytes, syntax: Syntax, layout: Layout, plain: set[int], path: Path
) -> list[Values]:
    rows = (
        layout.fitted(record, path)
        for record in records(data.decode(), syntax, path)
        if record.line >= layout.first_line
    )
    columns = text_columns(rows, layout.width, path)
    return [_cast(each) if i in plain else each for i, each in enumerate(columns)]


def _cast(text: Values) -> Values:
    cells = pc.utf8_trim_whitespace(text)
    numbers = cast_plain(blank(cells, among(cells, _NOT_A_NUMBER)), pa.int64(), pa.float64())
    return text if numbers is None else numbers


def _id_positions(layout: Layout, dialect: Dialect) -> set[int]:
    """Return where the ids stand."""
    names = unique_names(layout.names or [""] * layout.width, [])
    found = {i for i, name in enumerate(names) if dialect.is_id(name)}
    last = {layout.width - 1} if dialect.labels_last else set()
    return set() if first_rules() else found | last


def _cast_ids(text: Values) -> Values:
    """Return ids as numbers, unless that would make one of two, such as 1.1 and 1.10."""
    levels, codes = levels_of(text)
    numbers = _cast(levels)
    if is_text(numbers) or merges_ids(levels, numbers):
        return text
    return numbers[codes]


def _check_last_value(column: Values, data: bytes, notes: list[Note]) -> None:
    """Mind a last value that occurs nowhere else, and is the start of a frequent one."""
    if not is_text(column) or len(column) < 20:
        return
    last = column[-1].as_py().strip()
    others = Counter(cell.strip() for cell in column[:-1][-2000:].to_pylist())
    if not last or is_number(last) or min(others.values()) < 3:
        return
    if not any(each.startswith(last) for each in others) or among(tidy(column), [last]).sum() > 1:
        return
    line = data.count(b"\n") + 1
    message = (
        f"The last value, in line {line}, occurs only there and is the start of another one. "
        "It was kept; check that the file is whole."
    )
    notes.append(Note("last-value", message))
