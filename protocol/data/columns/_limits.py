"""Limits on what is read, so that a wrong or damaged file cannot exhaust the machine."""

import os
from dataclasses import dataclass

from protocol.errors import InputError


@dataclass(frozen=True)
class Limit:
    """A largest allowed amount, which an environment variable can change."""

    variable: str
    default: int
    unit: str

    def value(self) -> int:
        """Return the limit now in force."""
        setting = os.environ.get(self.variable, "").strip()
        if not setting:
            return self.default
        try:
            value = int(float(setting))
        except (ValueError, OverflowError):
            value = 0
        if value < 1:
            raise InputError(f'{self.variable} must be a positive number, not "{setting}".')
        return value

    def check(self, amount: int, what: object) -> None:
        """Refuse `what` if its `amount` is past the limit."""
        if amount > (value := self.value()):
            raise InputError(
                f"{what} is past the limit of {value:,} {self.unit}. If that is as intended, "
                f"raise the limit with the environment variable {self.variable}."
            )


BYTES = Limit("PROTOCOL_MAX_BYTES", 2_000_000_000, "bytes unpacked")
LINE_BYTES = Limit("PROTOCOL_MAX_LINE_BYTES", 10_000_000, "bytes in a line")
COLUMNS = Limit("PROTOCOL_MAX_COLUMNS", 100_000, "columns")
CELLS = Limit("PROTOCOL_MAX_CELLS", 250_000_000, "cells")
CLASSES = Limit("PROTOCOL_MAX_CLASSES", 5_000, "classes")


def unpacked_limit(packed: int) -> Limit:
    """Return the limit for an archive of `packed` bytes: real tables shrink less than 200-fold."""
    default = min(BYTES.default, max(100_000_000, 200 * packed))
    return Limit(BYTES.variable, default, BYTES.unit)


def check_shape(rows: int, columns: int, what: object) -> None:
    """Refuse a table with too many columns or cells."""
    COLUMNS.check(columns, what)
    CELLS.check(rows * columns, what)


def check_lines(data: bytes, path: object) -> None:
    """Refuse a line that is too long, in text whose lines end with a line feed."""
    limit = LINE_BYTES.value()
    start = 0
    while len(data) - start > limit:
        end = data.rfind(b"\n", start, start + limit + 1)
        if end < 0:
            line = data.count(b"\n", 0, start) + 1
            LINE_BYTES.check(limit + 1, f"{path}, line {line},")
        start = end + 1
