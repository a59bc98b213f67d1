"""Recognise and read dates written as text."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from protocol.data.columns._numbers import cast_plain
from protocol.data.columns._table import Array, Values

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_YEAR = r"(?P<year>[12]\d{3}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>[12]\d{3})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark){_YEAR}",
        r"(?P<year>[12]\d{3})\. ?(?P<month>\d\d?)\. ?(?P<day>\d\d?)\.?",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>[12]\d{3})\.?",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"(?P<day>\d\d?)\.?[- ]?{_NAME}[- ,]{{0,2}}{_YEAR}",
        rf"{_NAME} (?P<day>\d\d?),? (?P<year>[12]\d{{3}})",
    )
]


@dataclass(frozen=True)
class Dates:
    """Cells as dates, NaT where they are none; `ambiguous` if day and month could swap."""

    values: Array
    ambiguous: bool


def looks_like_date(cell: str) -> bool:
    return _match(cell) is not None


def iso_dates(cells: Values) -> Array | None:
    """Return cells as dates if all are in ISO 8601, which needs no weighing and is quick."""
    return cast_plain(cells, pa.timestamp("us"), pa.timestamp("us", "UTC"))


def read_dates(cells: Values) -> Dates:
    """Read cells with the one order of day and month that fits most of them."""
    if (values := iso_dates(cells)) is not None:
        return Dates(values, ambiguous=False)
    parts = [found.groupdict() if (found := _match(cell)) else None for cell in cells.to_pylist()]
    day_first, month_first = (
        _from_iso([_to_iso(each, order) for each in parts]) for order in (True, False)
    )
    unread = np.isnat(day_first).sum(), np.isnat(month_first).sum()
    same = np.array_equal(day_first, month_first, equal_nan=True)
    return Dates(
        day_first if unread[0] <= unread[1] else month_first,
        ambiguous=bool(unread[0] == unread[1]) and not same,
    )


def as_days(dates: Array) -> Array:
    """Return dates as days since 1970, with NaN for missing."""
    return np.asarray((dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def _match(cell: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)


def _from_iso(cells: list[str]) -> Array:
    stamps = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    return np.asarray(stamps.tz_localize(None).to_numpy().astype("datetime64[us]"))


def _to_iso(parts: dict[str, str] | None, day_first: bool) -> str:
    if parts is None:
        return ""
    day, month = parts.get("day", "1"), parts.get("month", "")
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if day_first else -1]
    number = int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1
    year = int(parts["year"])
    if year < 100:
        year += 1900 if year >= 69 else 2000  # as in POSIX
    date = f"{year}-{number:02}-{int(day):02}"
    if not parts["hour"]:
        return f"{date}T00:00Z"
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    # Left without a zone, a time would get that of the one before it in pandas 2.
    zone = (parts["zone"] or "Z").upper().replace("UTC", "Z")
    return f"{date}T{hour:02}:{parts['rest']}{zone}"
