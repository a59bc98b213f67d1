"""Decide whether a column holds numbers, categories or free text, and convert it."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from protocol.core._classes import likeness
from protocol.core._notes import Note
from protocol.data.columns._dates import as_days, iso_dates, looks_like_date, read_dates
from protocol.data.columns._dialect import (
    ALWAYS_MISSING,
    MISSING_WORDS,
    Dialect,
    first_rules,
    is_error,
    is_placeholder,
)
from protocol.data.columns._numbers import CONTINENTAL, Readings, is_number, read_numbers
from protocol.data.columns._table import (
    TEXT,
    Array,
    Table,
    Values,
    among,
    blank,
    counted,
    flags,
    is_text,
    levels_of,
    map_levels,
    tidy,
    to_objects,
    to_text,
    whole_as_int,
)
from protocol.errors import InputError

_SAMPLE = 1000
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|\S*[^\W\d_]\S*")  # CJK has no spaces
_NO_VALUE = re.compile(r"(?i)unk(nown)?\.?|none|nil|not? \w+|k\. ?a\.|tbd|\(?(blank|empty)\)?")
_QUANTITY = re.compile(r"(?P<before>[^\d\s]{1,3} )?-?\d[\d.,' ]*+(?P<after>[^\d\s]{1,6})?")

# Notes travel with a record that holds no data, so they name rows and never quote a value.
_MESSAGES = {
    "stray-words": "Words among numbers were read as missing in {}. To keep a column's cells as "
    "categories, list it in `categorical`.",
    "mixed-column": "Numbers and words are mixed in {}, so all were read as categories. If the "
    "words stand for missing values, list them in `missing`.",
    "numbers-with-units": "Numbers with a unit or a currency were read as categories in {}. To "
    "use them as numbers, save them without it.",
    "numbers-as-text": "Numbers stored as text were read as numbers in {}. To keep codes as "
    "categories, list the column in `categorical` or give it a categorical type.",
    "infinite-values": "Infinities were read as missing in {}.",
    "empty-column": "There is no value at all in {}.",
    "date-column": "Dates were turned into days since 1970 in {}. To test on the latest rows, "
    "name the column as `order`; to leave it out, list it in `drop`.",
    "ambiguous-dates": "Day and month cannot be told apart in {}, so the dates were read as "
    "categories. Write them as 2024-01-31, or list the column in `drop`.",
    "text-column": "Free text was found in {}, and gets TF-IDF inside each fold. List a column in "
    "`text` to confirm that, or in `categorical` or `drop` to change it.",
    "decimal-guessed": "The decimal mark is open to doubt in {}. Set `decimal` to settle it.",
    "similar-categories": "Some categories differ only in letter case, spacing or a final period "
    "in {}. They were kept apart; if they mean the same, mend the data.",
    "ambiguous-missing": "NA was read as missing among other two-letter codes in {}. To keep it, "
    "set `missing` to the marks that you use, or to [].",
}


class TypedColumn(NamedTuple):
    values: Array
    kind: str


class ColumnConverter:
    """Converts the columns of one table, and gathers what a reader should know about that."""

    def __init__(self, table: Table, dialect: Dialect) -> None:
        self.table, self.dialect = table, dialect
        self._found: dict[str, dict[str, str]] = defaultdict(dict)

    @property
    def notes(self) -> list[Note]:
        """One note for each kind of finding, which names its columns."""
        notes = []
        for code, columns in self._found.items():
            shown = [f'"{name}"{detail}' for name, detail in list(columns.items())[:10]]
            more = f" and {len(columns) - 10:,} more" if len(columns) > 10 else ""
            where = f"column{'s' * (len(columns) > 1)} {', '.join(shown)}{more}"
            notes.append(Note(code, _MESSAGES[code].format(where)))
        return notes

    def feature(self, name: str, values: Values, kind: str | None = None) -> TypedColumn:
        """Convert a column to `kind`, or to the kind that its values have."""
        if kind:
            text = values if is_text(values) else to_text(self._unmarked(values))
            return TypedColumn(to_objects(self.cells(text)), kind)
        if not is_text(values):
            return TypedColumn(self._numeric(name, values), "numeric")
        if (
            values[0].is_valid
            and not self.dialect.missing
            and (iso := iso_dates(values)) is not None
        ):
            return TypedColumn(self._numeric(name, iso), "numeric")
        cells = self.cells(values)
        if (numbers := self.numbers(name, cells)) is not None:
            return TypedColumn(self._numeric(name, numbers), "numeric")
        if (dates := self._dates(name, cells)) is not None:
            return TypedColumn(self._numeric(name, dates), "numeric")
        levels = cells.dictionary
        if _is_prose(levels, len(cells) - cells.null_count, alone=len(self.table.columns) == 1):
            self._note("text-column", name)
            return TypedColumn(to_objects(cells), "text")
        self._check_categories(name, levels[:_SAMPLE].to_pylist(), values)
        return TypedColumn(to_objects(cells), "categorical")

    def cells(self, text: Values) -> Values:
        """Return text with its marks of missing values taken out, and a file's padding."""
        return map_levels(text, self._cleaned)

    def numbers(self, name: str, cells: Values, *, strays: bool = True) -> Array | None:
        """Return text as numbers, or None if it is not that; `strays` allows a few words."""
        levels, codes = levels_of(cells)
        if not len(levels):
            return np.full(len(cells), np.nan)
        if not any(is_number(each.strip()) for each in _spread(levels)):
            truths = truth_values(levels) if self.table.untyped and strays else None
            return None if truths is None else np.append(truths, np.nan)[codes]
        levels = tidy(levels)
        readings = read_numbers(levels)
        words = ~readings.valid & ~among(levels, ALWAYS_MISSING | MISSING_WORDS)
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        if words.any():
            if not strays:
                return None
            if not _are_strays(levels, counts, readings.valid, words):
                many = counts[readings.valid].sum() > counts[words].sum() and len(levels) > 10
                many |= readings.valid.sum() > 10
                if many or all(map(is_placeholder, _spread(levels.filter(words)))):
                    self._note("mixed-column", name)
                return None
            self._note("stray-words", name, np.append(words, False)[codes])
        elif strays and not self.table.untyped:
            if _are_codes(levels):
                return None
            self._note("numbers-as-text", name)
        return np.asarray(np.append(readings.values(self._mark(name, readings)), np.nan)[codes])

    def _cleaned(self, text: Values) -> Values:
        if not self.table.untyped:
            return blank(text, among(text, self.dialect.missing or ()))
        text = tidy(text)
        return blank(text, among(text, self.dialect.markers))

    def _numeric(self, name: str, values: Array) -> Array:
        if values.dtype.kind == "M":
            self._note("date-column", name)
            return as_days(values)
        if values.dtype.kind == "b":
            values = values.view(np.uint8)  # scikit-learn's imputer takes no booleans
        values = self._unmarked(values)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            if (infinite := np.isinf(values)).any():
                self._note("infinite-values", name, infinite)
                values = np.where(infinite, np.nan, values)
            if np.isnan(values).all():
                self._note("empty-column", name)
        return whole_as_int(values) if self.table.untyped else values

    def _unmarked(self, values: Values) -> Values:
        """Return numbers without those, such as -999, that `missing` lists."""
        if is_text(values) or values.dtype.kind not in "iuf" or not self.dialect.missing:
            return values
        marks = read_numbers(pa.array(self.dialect.missing, TEXT)).values(".")
        marked = np.isin(values, marks)
        return np.where(marked, np.nan, values) if marked.any() else values

    def _mark(self, name: str, readings: Readings) -> str:
        """Return the decimal mark, from the option, the column or the rest of the file."""
        own = readings.marks
        if stated := self.dialect.decimal:
            if own - {stated}:
                raise InputError(
                    f'Column "{name}" of {self.table.source} holds numbers that do not fit '
                    f'`decimal = "{stated}"`. Change that, or list the column in `categorical`.'
                )
            return stated
        if "," in own and "." in own | self._file_marks:
            self._note("decimal-guessed", name, detail="other numbers have a decimal point")
        if not readings.ambiguous.any():
            return "."
        return next(iter(own)) if len(own) == 1 else self._doubtful_mark(name, readings)

    def _doubtful_mark(self, name: str, readings: Readings) -> str:
        """Return the decimal mark of a column whose cells, such as 1,234, allow both."""
        marks, separator = readings.marks | self._file_marks, self.table.separator
        if marks == {"."} or (marks == {","} and separator != ","):
            return next(iter(marks))
        with_commas = (np.abs(readings.point) > np.abs(readings.comma)).any()
        continental = separator in CONTINENTAL and not with_commas and readings.are_grouped
        if marks == {","} or continental:
            if not with_commas:
                self._note("decimal-guessed", name, detail="points were taken to mark thousands")
            return ","
        if with_commas and separator != "," and not readings.are_grouped:
            example = int(np.abs(readings.point[readings.ambiguous]).max())
            raise InputError(
                f'Column "{name}" of {self.table.source} holds numbers such as {example:,}, where '
                'the comma may mark decimals or thousands. Set `decimal = ","` or `decimal = "."`.'
            )
        if with_commas:
            self._note("decimal-guessed", name, detail="commas were taken to mark thousands")
        elif separator == ";" or "," in marks:
            self._note("decimal-guessed", name, detail="points were taken to mark decimals")
        return "."

    @cached_property
    def _file_marks(self) -> set[str]:
        marks = set()
        for values in self.table.columns.values():
            if is_text(values):
                readings = read_numbers(self.cells(to_text(values[:_SAMPLE])).dictionary)
                marks |= readings.marks if 2 * readings.valid.sum() > len(readings.valid) else set()
            elif self.table.separator and values.dtype.kind == "f":
                fractions = np.modf(values[:_SAMPLE])[0]
                marks |= {"."} if (np.abs(fractions) > 0).any() else set()
        return marks

    def _dates(self, name: str, cells: Values) -> Array | None:
        first = _spread(cells.dictionary)
        if 2 * sum(looks_like_date(cell.strip()) for cell in first) <= len(first):
            return None
        levels, codes = levels_of(cells)
        dates = read_dates(levels if self.table.untyped else tidy(levels))
        words = np.append(np.isnat(dates.values), False)[codes]
        if words.sum() > max(1, 0.05 * len(cells)):
            return None
        if dates.ambiguous:
            self._note("ambiguous-dates", name)
            return None
        if words.any():
            self._note("stray-words", name, words)
        return np.asarray(np.append(dates.values, np.datetime64("NaT", "us"))[codes])

    def _check_categories(self, name: str, levels: list[str], raw: Values) -> None:
        if lookalikes(levels):
            self._note("similar-categories", name)
        if _have_one_unit(levels):
            self._note("numbers-with-units", name)
        by_default = self.table.untyped and self.dialect.missing is None
        if (
            by_default
            and are_two_letter_codes(levels)
            and among(tidy(levels_of(raw)[0]), ["NA"]).any()
        ):
            self._note("ambiguous-missing", name)

    def _note(self, code: str, name: str, cells: Array | None = None, detail: str = "") -> None:
        if cells is not None:
            detail = f"{counted(int(cells.sum()), 'cell')}, first in data row {cells.argmax() + 1}"
        self._found[code].setdefault(name, f" ({detail})" if detail else "")


def lookalikes(levels: list[str]) -> list[str]:
    """Return the levels that another one is easily taken for."""
    counts = Counter(map(likeness, levels))
    return sorted((each for each in levels if counts[likeness(each)] > 1), key=likeness)


def are_two_letter_codes(levels: list[str]) -> bool:
    return bool(levels) and all(re.fullmatch("[A-Z]{2}", level) for level in levels)


def truth_values(levels: Values) -> Array | None:
    """Return the levels as booleans, if all are true or false in any letter case."""
    words = pc.utf8_lower(levels[:65])
    return among(words, ["true"]) if among(words, ["true", "false"]).all() else None


def _spread(levels: Values) -> list[str]:
    """Return at most a hundred levels, from all over the column."""
    positions = np.unique(np.linspace(0, len(levels) - 1, 100).astype(int))
    return list(levels.take(positions).to_pylist())


def _are_strays(levels: Values, counts: Array, numbers: Array, words: Array) -> bool:
    """Tell slips in a numeric column from categories of their own, such as 2, 3, 4, "5more"."""
    strays, rest = counts[words].sum(), counts[numbers].sum()
    share = strays / (strays + rest)
    if numbers.sum() > 1 and all(map(is_error, _spread(levels.filter(words)))):
        return True
    if numbers.sum() > 10:
        marks = [each for each in _spread(levels.filter(words)) if not _NO_VALUE.fullmatch(each)]
        meant = counts[among(levels, [each for each in marks if not is_placeholder(each)])].sum()
        most = 0.1 if any(each[0] in "<>≤≥" for each in marks) else 0.5
        if meant > most * (strays + rest) and not first_rules():  # such as a limit of detection
            return False
        return bool(share <= 0.1 or words.sum() <= 3 or (share <= 0.5 and words.sum() <= 10))
    if strays == 1:
        return bool(rest > 1)
    ranges = flags(pc.match_substring_regex(levels.filter(words), "[0-9]")).any()
    return not ranges and bool(share <= 0.05 or (share < 0.5 and counts.max() <= 2))


def _have_one_unit(levels: list[str]) -> bool:
    """Tell whether many levels are mostly quantities such as "12 kg" or "CHF 1.50"."""
    matches = filter(None, map(_QUANTITY.fullmatch, levels))
    units = Counter(each.groups() for each in matches if any(each.groups()))
    return max(units.values(), default=0) > max(10, 0.8 * len(levels))


def _are_codes(levels: Values) -> bool:
    """Tell whether digits that their owner typed as text are meant as categories."""
    if not flags(pc.utf8_is_decimal(levels)).all():
        return False
    return len(levels) <= 20 or bool(flags(pc.match_substring_regex(levels, "^0.")).any())


def _is_prose(levels: Values, rows: int, *, alone: bool) -> bool:
    """Tell free text, with several words and few repeats, from wordy categories."""
    if len(levels) < 5:
        return False
    words = np.mean([len(_WORD.findall(level[:500])) for level in _spread(levels)])
    several = words >= (1.5 if alone else 3)
    return bool((several and len(levels) > rows / 2) or (words >= 4 and len(levels) > 50))
