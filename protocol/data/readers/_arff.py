"""Read ARFF files, dense and sparse, as Weka reads them, and KEEL's variant of them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from protocol.core._notes import Note
from protocol.data.columns._dates import read_dates
from protocol.data.columns._limits import COLUMNS, check_shape
from protocol.data.columns._numbers import cast_plain, read_numbers
from protocol.data.columns._table import (
    Array,
    Table,
    Values,
    among,
    blank,
    counted,
    flags,
    levels_of,
    listed,
    text_columns,
    unique_names,
    whole_as_int,
)
from protocol.errors import InputError

_START = re.compile(rb"(?:\s++|%[^\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
# As in Weka, commas and white space both part values.
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}]|[^\x00- ,%{{}}'"][^\x00- ,%{{}}]*+|['"]""")
_LOOSE_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}]|[^\x00- ,%{{}}'"][^,%{{}}]*+|['"]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATE = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"},
    **{"ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "XXX": "%z", "EEE": "%a"},
    **{"EEEE": "%A", "E": "%a", "DDD": "%j", "D": "%j", "m": "%M", "s": "%S", "aa": "%p"},
    **{"X": "%z", "XX": "%z", "z": "%Z", "zzz": "%Z", "y": "%Y"},
}

_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_KEEL_ROLES = re.compile(r"\s*@(in|out)puts?\s(.*)", re.IGNORECASE)

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    omitted: str | None  # the value that a sparse row leaves out
    levels: tuple[str, ...] = ()
    date_format: str = ""


def is_arff(data: bytes) -> bool:
    return _START.match(data) is not None


def read_arff(data: bytes, path: Path) -> Table:
    """Read UTF-8 text whose lines end with line feeds."""
    lines = enumerate(data.decode().split("\n"), 1)
    attributes, roles = _header(lines, path)
    reader = _Rows(attributes, path)
    if data.count(b"{") > len(attributes):  # a short sparse file can stand for a vast table
        check_shape(len(re.findall(rb"\n[ \t]*\{", data)), len(attributes), path)
    columns = text_columns(reader.read(lines), len(attributes), path)
    table = Table(str(path), {})
    names = unique_names([each.name for each in attributes], table.notes)
    for name, attribute, cells in zip(names, attributes, columns, strict=True):
        table.columns[name] = _converted(attribute, cells, reader.lines, path)
        if attribute.kind == "nominal":
            table.nominal.add(name)
    _declare_roles(table, roles)
    if reader.weighted:
        message = "The file gives its rows weights. They were ignored: each row counts once."
        table.notes.append(Note("weights-ignored", message))
    return table


def _declare_roles(table: Table, roles: dict[str, list[str]]) -> None:
    """Follow KEEL's @inputs and @outputs, as far as they name attributes."""
    inputs, outputs = ([table.match(name) for name in roles.get(k, ())] for k in ("in", "out"))
    table.declare_targets([name for name in outputs if name])
    if inputs and outputs and all(inputs + outputs):
        table.ignored |= set(table.columns) - {*inputs, *outputs}


def _header(lines: Lines, path: Path) -> tuple[list[_Attribute], dict[str, list[str]]]:
    roles: dict[str, list[str]] = {}
    attributes: list[_Attribute] = []
    number = 1
    for number, line in lines:
        place = f"{path}, line {number}"
        if keel := _KEEL_ROLES.match(line):
            roles[keel[1].lower()] = [each.strip(" \t'\"") for each in keel[2].split(",")]
            continue
        if line.lstrip()[:9].lower() == "@relation" or not (tokens := _tokens(line, place)):
            continue
        if tokens[0].lower() == "@data" and attributes:
            return attributes, roles
        if tokens[0].lower() != "@attribute":
            raise InputError(
                f'{place}: "{tokens[0][:40]}" stands where an ARFF header has @attribute lines, '
                "and then @data. Start a comment with %."
            )
        while "{" in tokens and "}" not in tokens and (more := next(lines, None)):
            if more[1].lstrip().startswith("@"):
                break
            line += ", " + more[1]
            tokens += _tokens(more[1], place)
        attributes.append(_attribute(tokens[1:], line, place))
        COLUMNS.check(len(attributes), path)
    raise InputError(f"{path}, line {number}: the file ends before @data, so it is cut off.")


def _attribute(tokens: list[str], line: str, place: str) -> _Attribute:
    if len(tokens) < 2:
        raise InputError(f"{place}: an @attribute needs a name and a type.")
    name, kind = _unquoted(tokens[0]), tokens[1].lower().partition("[")[0]
    if kind == "{":
        if "}" not in tokens:
            raise InputError(f'{place}: the list of values of "{name}" is not closed with }}.')
        levels = [_unquoted(each) for each in tokens[2 : tokens.index("}")]]
        # Other programs write values with spaces and no quotes, which Weka would split.
        loose = [each.strip() for each in re.split("[{,}]", line)[1:]]
        return _Attribute(name, "nominal", next(iter(levels), None), (*levels, *loose))
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric", "0")
    if kind == "string":
        return _Attribute(name, kind, "")
    if kind == "date":
        return _Attribute(name, kind, None, date_format=" ".join(map(_unquoted, tokens[2:])))
    raise InputError(
        f'{place}: "{name}" has the type "{tokens[1][:40]}". Types that can be read are numeric, '
        "string, date and {a, list}; a name with spaces needs quotes."
    )


class _Rows:
    """Reads the data section, and remembers the line of each row."""

    def __init__(self, attributes: list[_Attribute], path: Path) -> None:
        self.path = path
        self.omitted = [each.omitted for each in attributes]
        self.lines: list[int] = []
        self.weighted = False

    def read(self, lines: Lines) -> Iterator[list[str | None]]:
        for number, line in lines:
            place = f"{self.path}, line {number}"
            if tokens := _tokens(line, place):
                self.lines.append(number)
                tokens = self._unweighted(tokens)
                sparse = tokens[0] == "{"
                yield self._sparse(tokens, place) if sparse else self._dense(tokens, line, place)

    def _unweighted(self, tokens: list[str]) -> list[str]:
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            self.weighted = True
            return tokens[:-3]
        return tokens

    def _dense(self, tokens: list[str], line: str, place: str) -> list[str | None]:
        width = len(self.omitted)
        if len(tokens) > width:
            loose = self._unweighted([each.strip() for each in _tokens(line, place, _LOOSE_TOKEN)])
            tokens = loose if len(loose) == width else tokens
        if len(tokens) != width:
            cause = "is cut off or lacks a ? for a missing value"
            raise InputError(
                f"{place}: {counted(len(tokens), 'value')} for {counted(width, 'attribute')}. The "
                f"line {cause if len(tokens) < width else 'may have a value that needs quotes'}."
            )
        if "?" in line or "'" in line or '"' in line:
            return [_value(each) for each in tokens]
        return list(tokens)

    def _sparse(self, tokens: list[str], place: str) -> list[str | None]:
        if tokens[-1] != "}" or len(tokens) % 2:
            raise InputError(
                f"{place}: a sparse row is {{index value, index value}}. This one is cut off, or "
                "has a value that needs quotes."
            )
        row = list(self.omitted)
        seen = set()
        for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            position = int(index) if index.isdecimal() and len(index) < 10 else len(row)
            if position >= len(row) or position in seen:
                raise InputError(
                    f'{place}: "{index[:40]}" is repeated, or no index from 0 to {len(row) - 1}.'
                )
            seen.add(position)
            row[position] = _value(token)
        return row


def _tokens(line: str, place: str, pattern: re.Pattern[str] = _TOKEN) -> list[str]:
    tokens = pattern.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    if "'" in tokens or '"' in tokens:
        raise InputError(f"{place}: a quote is not closed. The line is cut off, or lacks one.")
    return tokens


def _value(token: str) -> str | None:
    return None if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token[:1] in ("'", '"') else token


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    point = int(code[1:], 16) if code[0] == "u" else int(code, 8)
    return found[0] if 0xD800 <= point <= 0xDFFF else chr(point)


def _converted(attribute: _Attribute, cells: Values, lines: list[int], path: Path) -> Values:
    """Return a column in its declared type, or refuse the first value that does not fit it."""
    if attribute.kind == "string":
        return cells
    if "<null>" not in attribute.levels:  # KEEL's missing value
        cells = blank(cells, among(cells, ["<null>"]))
    present = flags(cells.is_valid())
    if attribute.kind == "nominal":
        values, fits = cells, among(cells, attribute.levels)
        expected = f"one of its declared values, {listed(list(dict.fromkeys(attribute.levels)))}"
    elif attribute.kind == "numeric":
        plain = cast_plain(cells, pa.float64())
        values = whole_as_int(read_numbers(cells.fill_null("")).point if plain is None else plain)
        fits, expected = ~np.isnan(values) | among(cells, ["NaN", "nan", "?"]), "a number"
    else:
        values = _dates(cells, attribute.date_format)
        fits, expected = ~np.isnat(values), f"a date as {attribute.date_format or 'in ISO 8601'}"
        if (lacking := _unknown_fields(attribute.date_format)) and (~fits & present).any():
            raise InputError(
                f'{path}: the date pattern "{attribute.date_format}" of "{attribute.name}" has '
                f"{listed(lacking)}, which cannot be read. Write the dates as yyyy-MM-dd, or "
                "declare the attribute as a string."
            )
    if (wrong := ~fits & present).any():
        row = int(wrong.argmax())
        raise InputError(
            f'{path}, line {lines[row]}: "{attribute.name}" is "{cells[row].as_py()[:60]}", which '
            f"is not {expected}. Mend the value, or write ? if it is missing."
        )
    return values


def _unknown_fields(java_format: str) -> list[str]:
    return [m[0] for m in _JAVA_FIELD.finditer(java_format) if m[2] and m[0] not in _JAVA_DATE]


def _dates(cells: Values, java_format: str) -> Array:
    levels, codes = levels_of(cells)
    pattern = _JAVA_FIELD.sub(
        lambda found: found[1] or _JAVA_DATE.get(found[0], found[0]),
        java_format or "yyyy-MM-dd'T'HH:mm:ss",
    )
    dates = np.full(len(levels), "NaT", "datetime64[us]")
    with suppress(ValueError, OverflowError, re.error):
        stamps = pd.to_datetime(levels.to_pylist(), format=pattern, utc=True, errors="coerce")
        dates = stamps.tz_localize(None).to_numpy()
    if np.isnat(dates).any():  # Java takes more than a pattern says, such as a date without time
        evident = read_dates(levels)
        if not evident.ambiguous and np.isnat(evident.values).sum() < np.isnat(dates).sum():
            dates = evident.values
    return np.asarray(np.append(dates, np.datetime64("NaT", "us"))[codes])
