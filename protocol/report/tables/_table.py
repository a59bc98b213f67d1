"""A table ready to be laid out: the one model that every readable format draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from protocol.report._content import Record
from protocol.report._numbers import MISSING


@dataclass(frozen=True)
class Cell:
    """Unescaped `text`, then its interval, then a verdict's mark or a footnote's letter."""

    text: str
    interval: str = ""
    mark: str = ""
    exploratory: bool = False
    footnote: str = ""
    bold: bool = False

    def marked(self, marks: Mapping[str, str]) -> str:
        """Return a format's sign for the mark, in parentheses if it is exploratory."""
        return f"({marks[self.mark]})" if self.exploratory else marks.get(self.mark, "")


@dataclass(frozen=True)
class Column:
    """A heading, and what stands under it. Only a `number` column is free of foreign text."""

    title: str
    kind: Literal["number", "name", "word", "prose"] = "number"


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name a row, and are repeated when the table is split.

    `legend` explains marks, and `bold` explains bold type. `states_status` is set when the
    caption already gives the study's status, and `brief` is the least that a caption must say. The
    columns of a `matrix` are models, so it loses little by being split into panels. The last `foot`
    rows sum up the others.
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
    brief: str = ""
    foot: int = 0

    def briefly(self) -> "Table":
        return replace(self, caption=self.brief, states_status=False) if self.brief else self

    def select(self, positions: Sequence[int]) -> "Table":
        """Return the table with these columns only."""
        return replace(
            self,
            columns=[self.columns[position] for position in positions],
            rows=[[row[position] for position in positions] for row in self.rows],
            keys=sum(position < self.keys for position in positions),
        )

    def without_empty_columns(self) -> "Table":
        """Drop the columns in which no row has anything to say."""
        said = {at for row in self.rows for at, cell in enumerate(row) if cell.text != MISSING}
        return self.select(sorted({*range(self.keys), *said}))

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


# Each column with the way to its cell. A bare title heads numbers, and bare text is a plain cell.
Fields = Mapping[Column | str, Callable[[Record], Cell | str]]


def listing(name: str, title: str, caption: str, rows: Sequence[Record], fields: Fields) -> Table:
    """Return a table with a line for each record, whose keys are its columns of names."""
    columns = [Column(each) if isinstance(each, str) else each for each in fields]
    made = ([make(row) for make in fields.values()] for row in rows)
    cells = [[Cell(each) if isinstance(each, str) else each for each in row] for row in made]
    return Table(name, title, caption, columns, cells, sum(c.kind == "name" for c in columns))


def shown(write: Callable[[Any], str], key: str) -> Callable[[Record], str]:
    """Return the field that writes one value of a record."""
    return lambda row: write(row.get(key))
