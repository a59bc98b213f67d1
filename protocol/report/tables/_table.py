"""A table ready to be laid out: the one model that every readable format draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Cell:
    """Unescaped `text`, then its interval, then a verdict's mark or a footnote's letter."""

    text: str
    interval: str = ""
    mark: str = ""
    exploratory: bool = False
    footnote: str = ""
    bold: bool = False


@dataclass(frozen=True)
class Column:
    """A heading, and what stands under it. Only a `number` column is free of foreign text."""

    title: str
    kind: Literal["number", "name", "word", "prose"] = "number"


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name a row, and are repeated when the table is split.

    `legend` explains marks, and `bold` explains bold type. `states_status` is set when the
    caption already gives the study's status. The columns of a `matrix` are models, so it loses
    little by being split into panels.
    """

    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    keys: int = 1
    legend: dict[str, str] = field(default_factory=dict)
    bold: str = ""
    states_status: bool = False
    matrix: bool = False

    def select(self, positions: Sequence[int]) -> "Table":
        """Return the table with these columns only."""
        return replace(
            self,
            columns=[self.columns[position] for position in positions],
            rows=[[row[position] for position in positions] for row in self.rows],
            keys=sum(position < self.keys for position in positions),
        )

    def without_empty_columns(self, *blanks: str) -> "Table":
        """Drop the columns in which no row has anything to say."""
        return self.select(
            [
                position
                for position in range(len(self.columns))
                if position < self.keys
                or any(row[position].text not in blanks for row in self.rows)
            ]
        )

    def with_two_keys(self) -> "Table":
        """Join all keys but the last, as in `sonar: mine`, to make one heading for a group."""
        joined = self.keys - 1
        if joined < 2:
            return self
        rows = [[Cell(": ".join(c.text for c in row[:joined])), *row[joined:]] for row in self.rows]
        return replace(self, columns=[self.columns[0], *self.columns[joined:]], rows=rows, keys=2)

    def starts_group(self, index: int) -> bool:
        """Tell whether a row is the first with its value in the first of several keys."""
        return self.keys > 1 and (index == 0 or self.rows[index][0] != self.rows[index - 1][0])

    def lead(self, position: int) -> int:
        """Return the length of a column's longest estimate, or 0 if it has no intervals."""
        return max(
            (len(row[position].text) for row in self.rows if row[position].interval), default=0
        )


def widened(widths: Sequence[int], wanted: Sequence[int], spare: float) -> list[int]:
    """Give spare room to the columns whose titles it lets stand on one line, the cheapest first."""
    result = list(widths)
    for position in sorted(range(len(widths)), key=lambda each: wanted[each] - widths[each]):
        if 0 < wanted[position] - widths[position] <= spare:
            spare -= wanted[position] - widths[position]
            result[position] = wanted[position]
    return result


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
