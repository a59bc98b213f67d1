"""The options that say how a file is written."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from protocol.errors import refuse

SPACES = " "  # as a separator: any run of spaces and tabs

# Excel writes #N/A in its user's language.
_NOT_AVAILABLE = {"#N/A", "#NV", "#N/D", "#N/B", "#I/T", "#YOK", "#Н/Д", "#SAKNAS!", "#PUUTTUU!"}
ALWAYS_MISSING = frozenset({"", "?", *_NOT_AVAILABLE})
# These are also names: of North America, of a language, of a grade.
MISSING_WORDS = frozenset({"NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "\\N"})
_ERROR = re.compile(r"#[¡¿]?[^\W\d_][\w/.]*[!?]")
_PLACEHOLDER = re.compile(
    r"[-.*_?\N{EN DASH}\N{EM DASH}]+|n[./]?[ad]\.?|null|missing", re.IGNORECASE
)

_SEPARATOR_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "space": SPACES,
    "spaces": SPACES,
    "whitespace": SPACES,
    "\\s+": SPACES,
}


_FIRST_RULES = ContextVar("first_rules", default=False)


@contextmanager
def reading_by_first_rules() -> Iterator[None]:
    """Read as the first release did, mistakes included, to know a file that it sealed."""
    token = _FIRST_RULES.set(True)
    try:
        yield
    finally:
        _FIRST_RULES.reset(token)


def first_rules() -> bool:
    return _FIRST_RULES.get()


@dataclass(frozen=True)
class Dialect:
    """What the user said about a file; None is worked out from the content."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] | None = None
    sheet: str | int | None = None
    expected: Sequence[str] = ()  # column names that other options mention
    is_id: Callable[[str], bool] = field(default=lambda _: False)  # then 1.1 is not 1.10
    labels_last: bool = False  # the last column may hold labels, which are ids too
    joins_headers: bool = False  # a row of models may stand above a row of their metrics

    @property
    def markers(self) -> frozenset[str]:
        """The cells that stand for a missing value in a column of text."""
        return ALWAYS_MISSING.union(MISSING_WORDS if self.missing is None else self.missing)


def checked_dialect(missing: Any = None, **options: Any) -> Dialect:
    """Return the user's options as a `Dialect`, or list all that is wrong with them."""
    given, problems = Dialect(**options), []
    header, separator, sheet = given.header, given.separator, given.sheet
    if header is not None and not isinstance(header, bool):
        problems.append(f"`header` must be true or false, not {header!r}.")
    if isinstance(separator, str):
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if separator is not None and not _is_separator(separator):
        problems.append(
            f'`separator` must be one character such as ";", or "tab" or "spaces", '
            f"not {separator!r}."
        )
    if (decimal := given.decimal) not in (None, ".", ","):
        problems.append(f'`decimal` must be "." or ",", not {decimal!r}.')
    if (encoding := given.encoding) is not None and not _is_encoding(encoding):
        problems.append(f'`encoding` must be a name such as "utf-8" or "cp1252", not {encoding!r}.')
    if isinstance(sheet, bool) or not isinstance(sheet, str | int | None):
        problems.append(f"`sheet` must be a sheet's name or its number from 1, not {sheet!r}.")
    refuse(problems)
    markers = None if missing is None else tuple(each.strip() for each in as_names(missing))
    return replace(given, separator=separator, missing=markers)


def is_error(cell: str) -> bool:
    """Tell whether a cell is a spreadsheet's error in any language, such as #DIV/0! or #WERT!."""
    return cell in _NOT_AVAILABLE or (cell.isupper() and _ERROR.fullmatch(cell) is not None)


def is_placeholder(cell: str) -> bool:
    """Tell whether a cell, such as a dash or SAS's period, most likely stands for no value."""
    return is_error(cell) or _PLACEHOLDER.fullmatch(cell) is not None


def as_names(option: object) -> list[str]:
    """Return an option that takes one name or several as a list."""
    if option is None:
        return []
    if isinstance(option, str) or not isinstance(option, Iterable):
        return [str(option)]
    return [str(each) for each in option]


def _is_separator(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in "\"'\r\n"


def _is_encoding(name: Any) -> bool:
    try:
        b"text".decode(name, "replace")
    except (LookupError, TypeError, ValueError):
        return False
    return True
