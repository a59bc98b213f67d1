"""Read numbers as people write them: decimal commas, thousands marks, brackets, currency."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from protocol.data.columns._dialect import ALWAYS_MISSING, MISSING_WORDS
from protocol.data.columns._table import TEXT, Array, Values, blank, flags, tidy

CONTINENTAL = (";", "\t")  # what spreadsheets put between fields where 1.200 is twelve hundred

_THOUSANDS = {".": ", '", ",": ". '"}


def _pattern(mark: str) -> str:
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:[{each}][0-9]{{3}})+" for each in _THOUSANDS[mark])
    if mark == ".":
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    digits = rf"(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return rf"^[+-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


_PATTERNS = {mark: _pattern(mark) for mark in _THOUSANDS}
_POINT, _COMMA = re.compile(_PATTERNS["."]), re.compile(_PATTERNS[","])
_PLAIN = re.compile(r"-?(?:(?:0|[1-9][0-9]{0,14})|[0-9]*\.[0-9]+|[0-9]+\.)(?:[eE][+-]?[0-9]+)?")
_POINT_GROUP = re.compile(rb"\.[0-9]{3}(?![0-9])")
_DECORATED = r"^[^\p{L}]*(?:[\p{Nd}∞])[^\p{L}]*$"
_CURRENCY = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$")
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "’": "'", "∞": "inf"})


@dataclass(frozen=True)
class Readings:
    """Each cell's value if the decimal mark is a point, and if it is a comma; else NaN."""

    point: Array
    comma: Array

    @property
    def valid(self) -> Array:
        return np.asarray(~np.isnan(self.point) | ~np.isnan(self.comma))

    @property
    def ambiguous(self) -> Array:
        """Cells such as 1,234, whose value depends on the mark."""
        return np.asarray((self.point < self.comma) | (self.point > self.comma))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot do without."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        needs = {".": no_comma & ~no_point, ",": no_point & ~no_comma}
        return {mark for mark, cells in needs.items() if cells.any()}

    @property
    def are_grouped(self) -> bool:
        """Whether the ambiguous mark groups thousands, as it must in "950" beside "1,200".

        A writer of decimals would keep the final zeros in both, or in neither.
        """
        large = np.maximum(np.abs(self.point), np.abs(self.comma))
        bare = large[self.point == self.comma]
        return bool(len(bare) and bare.max() < 1000 and (large[self.ambiguous] % 10 == 0).any())

    def values(self, mark: str) -> Array:
        """Return the numbers, with `mark` deciding where both readings are possible."""
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def is_number(cell: str) -> bool:
    """Tell whether one cell is a number with either decimal mark."""
    return bool(_POINT.match(cell) or _POINT.match(cell := _bare(cell)) or _COMMA.match(cell))


def read_numbers(cells: Values) -> Readings:
    """Read cells without padding in both ways."""
    readings = Readings(_read(cells, "."), _read(cells, ","))
    if readings.valid.all():
        return readings
    again = np.flatnonzero(~readings.valid & flags(pc.match_substring_regex(cells, _DECORATED)))
    if len(again):
        bare = pa.array([_bare(cell) for cell in cells.take(again).to_pylist()], TEXT)
        readings.point[again], readings.comma[again] = _read(bare, "."), _read(bare, ",")
    return readings


def cast_plain(cells: Values, *kinds: Any) -> Array | None:
    """Return cells in the first of Arrow's types that fits all, which spares a general reading."""
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(TEXT).cast(kind)  # a long cast is slow to fail
            return np.asarray(cells.cast(TEXT).cast(kind).to_numpy(zero_copy_only=False))
    return None


def merges_ids(levels: Values, numbers: Array) -> bool:
    """Tell whether ids that are written differently, other than as 7 and 7.0, are one number."""
    known = numbers == numbers
    spellings = pc.replace_substring_regex(tidy(levels.filter(known)), r"^\+|\.0$", "")
    return len(spellings.unique()) > len(np.unique(numbers[known]))


def plain_columns(
    rows: Iterable[list[str]], width: int, separator: str, decimal: str | None, data: bytes
) -> set[int]:
    """Return the columns whose first `rows` hold numbers that nothing can be said against."""
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    plain, has_decimal_point = set(), False
    for position, column in enumerate(columns):
        cells = {cell.strip() for cell in column} - ALWAYS_MISSING - MISSING_WORDS
        if any("," in cell and _COMMA.match(cell) and not _POINT.match(cell) for cell in cells):
            return set()
        if cells and all(map(_PLAIN.fullmatch, cells)):
            plain.add(position)
            has_decimal_point = has_decimal_point or not all(map(_COMMA.match, cells))
    may_group = separator in CONTINENTAL and not has_decimal_point and _POINT_GROUP.search(data)
    return set() if decimal == "," or may_group else plain


def _read(cells: Values, mark: str) -> Array:
    valid = flags(pc.match_substring_regex(cells, _PATTERNS[mark]))
    if not valid.any():
        return np.full(len(cells), np.nan)
    digits = blank(cells, ~valid)
    for each in _THOUSANDS[mark]:
        digits = pc.replace_substring(digits, each, "")
    numbers = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    return np.array(numbers.to_numpy(zero_copy_only=False))


def _bare(cell: str) -> str:
    """Return a number without its typography, its currency and an accountant's minus."""
    if not cell.isascii():
        if any(unicodedata.category(each) == "No" for each in cell):
            return cell  # 10² is not 102
        cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif cell.endswith("-"):
        cell = "-" + cell[:-1]
    if cell.endswith("%"):
        return cell[:-1].rstrip() + "e-2"
    return _CURRENCY.sub(r"\1", cell)
