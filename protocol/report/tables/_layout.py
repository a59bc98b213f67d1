"""Fit a table's columns to a line, in a terminal's cells or in points."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from protocol.report.tables._table import Table


@dataclass(frozen=True)
class Layout:
    """`stacked` sets intervals below their estimates. With `headings`, the first column has no
    width, and stands above each group of rows."""

    table: Table
    widths: list[int]
    room: int
    gap: int
    stacked: bool
    headings: bool

    @classmethod
    def of(
        cls,
        table: Table,
        measure: Callable[[Table, int, bool], int],
        room: int,
        gap: int,
        stacked: bool,
        headings: bool,
    ) -> "Layout":
        table = table.with_two_keys() if headings else table
        widths = [measure(table, each, stacked) for each in range(headings, len(table.columns))]
        return cls(table, [0] * headings + widths, room, gap, stacked, headings)

    @property
    def shown(self) -> range:
        return range(self.headings, len(self.widths))

    @property
    def spare(self) -> int:
        return self.room - sum(self.widths) - self.gap * (len(self.shown) - 1)

    def split(self) -> list["Layout"]:
        padded = [width + self.gap for width in self.widths]
        return [
            replace(self, table=self.table.select(part), widths=[self.widths[at] for at in part])
            for part in panels(padded, self.table.keys, self.room + self.gap * (1 + self.headings))
        ]

    def with_room_for_titles(self, measure: Callable[[str], float]) -> "Layout":
        """Give spare room to the titles that it lets stand on one line, the cheapest first."""
        widths, spare, columns = list(self.widths), self.spare, self.table.columns
        lacks = {at: math.ceil(measure(columns[at].title)) - widths[at] for at in self.shown}
        for position, lack in sorted(lacks.items(), key=lambda item: item[1]):
            if 0 < lack <= spare:
                widths[position] += lack
                spare -= lack
        return replace(self, widths=widths)


def panels(widths: Sequence[float], keys: int, room: float) -> list[list[int]]:
    """Split columns into the fewest panels that fit, as even as can be, each with the keys."""

    def fill(most: int) -> list[list[int]]:
        parts: list[list[int]] = [[]]
        for position in range(keys, len(widths)):
            used = sum(widths[:keys]) + sum(widths[each] for each in parts[-1])
            if parts[-1] and (len(parts[-1]) == most or used + widths[position] > room):
                parts.append([])
            parts[-1].append(position)
        return parts

    fewest = len(fill(len(widths)))
    even = next(parts for most in range(1, len(widths) + 1) if len(parts := fill(most)) == fewest)
    return [[*range(keys), *part] for part in even]
