"""What the tracer knows about one value."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from protocol.audit._events import Column, Ids, Lesson, Mark, Origin, Rows, Score
from protocol.audit._place import Place
from protocol.audit._space import distinct

T = TypeVar("T")

_MOST_STATISTICS = 48


@dataclass(frozen=True, eq=False)
class Lineage:
    """The rows along `axis` (None: the value is one row), and its columns or one for them all.

    A value without rows, such as a mean or a fitted model, has one column that holds its lessons.
    `names` are a data frame's column labels. `marks` are the scores and tests in the value,
    `ranked` those that it is sorted by, and `by_name` those in each column of a table of results.
    `lost` is where its rows could no longer be followed.
    """

    rows: Rows | None = None
    columns: tuple[Column, ...] = (Column(),)
    axis: int | None = 0
    names: Any = None
    marks: frozenset[Mark] = frozenset()
    ranked: frozenset[Mark] = frozenset()
    by_name: dict[Any, frozenset[Mark]] | None = None
    lost: Place | None = None
    view: "View | None" = None

    def base_of(self, kind: str) -> Any:
        """Return the data behind this value, if it is a view of that kind."""
        return self.view.base if self.view and self.view.kind == kind else None

    @property
    def is_table(self) -> bool:
        return self.rows is not None and self.axis is not None

    @property
    def is_row(self) -> bool:
        return bool(self.rows) and self.axis is None

    @property
    def lessons(self) -> frozenset[Lesson]:
        return union(column.lessons for column in self.columns)

    @property
    def origins(self) -> frozenset[Origin]:
        return frozenset(column.origin for column in self.columns if column.origin)

    @property
    def ancestry(self) -> frozenset[Origin]:
        return union(column.parents for column in self.columns) | self.origins

    @property
    def scores(self) -> frozenset[Score]:
        return scores_in(self.marks)

    def taught(self, lessons: frozenset[Lesson]) -> "Lineage":
        """Return this lineage with `lessons` added to every column."""
        if not lessons:
            return self
        return replace(self, columns=tuple(taught(column, lessons) for column in self.columns))


def scores_in(marks: Iterable[Mark]) -> frozenset[Score]:
    return frozenset(mark for mark in marks if isinstance(mark, Score))


def union(sets: Iterable[frozenset[T]]) -> frozenset[T]:
    different = {id(each): each for each in sets if each}
    if len(different) == 1:
        return different.popitem()[1]
    return frozenset().union(*different.values())


def taught(column: Column, lessons: frozenset[Lesson]) -> Column:
    if lessons <= column.lessons:
        return column
    return replace(column, lessons=compact(union([column.lessons, lessons])))


def summary(parts: Iterable[Lineage], lessons: Iterable[Lesson] = ()) -> Lineage:
    """Return the lineage of a value without rows that was computed from `parts`."""
    parts = list(parts)
    learned = union([*(part.lessons for part in parts), frozenset(lessons)])
    return Lineage(
        columns=(Column(lessons=compact(learned)),),
        marks=union(part.marks for part in parts),
        lost=next((part.lost for part in parts if part.lost), None),
    )


def compact(lessons: frozenset[Lesson]) -> frozenset[Lesson]:
    """Merge the statistics that one line took, lest a training loop pile them up."""
    if len(lessons) <= _MOST_STATISTICS:
        return lessons
    alike: dict[object, list[Lesson]] = {}
    for lesson in lessons:
        plain = lesson.kind == "statistic" and lesson.scope is None and lesson.groups is None
        alike.setdefault(lesson.place if plain else lesson, []).append(lesson)
    return frozenset(map(_merged, alike.values()))


def _merged(lessons: list[Lesson]) -> Lesson:
    if len(lessons) == 1:
        return lessons[0]
    last = max(lessons, key=lambda lesson: lesson.order)
    rows = list({id(each.rows): each.rows for each in lessons}.values())
    if len(rows) > 1:
        rows = [replace(last.rows, ids=distinct(np.concatenate([each.ids for each in rows])))]
    return replace(last, rows=rows[0], reads=union(each.reads for each in lessons))


def scoped(lessons: Iterable[Lesson], rows: Rows) -> frozenset[Lesson]:
    """Return `lessons` as reaching only `rows`; a narrower scope stays."""
    return frozenset(each if each.scope else replace(each, scope=rows) for each in lessons)


def absorbed(lessons: Iterable[Lesson]) -> frozenset[Lesson]:
    """Return `lessons` for a value in which a model no longer predicts, but prepares features."""
    return frozenset(
        replace(each, kind="transform") if each.kind == "model" else each for each in lessons
    )


def lost_at(place: Place, parts: Iterable[Lineage | None]) -> Lineage:
    """Return the lineage of a value made from `parts`, whose rows cannot be followed further."""
    return replace(summary(part for part in parts if part), lost=place)


@dataclass(frozen=True)
class View:
    """An object that stands for the data `base`: an indexer, a grouping, an iterator, a seal."""

    kind: str
    base: Any
    codes: Ids | None = None
    keys: Lineage | None = None


def named_columns(lineage: Lineage, names: Any) -> tuple[Column, ...]:
    if lineage.names is None:
        return lineage.columns
    by_name = dict(zip(lineage.names, lineage.columns, strict=False))
    return tuple(by_name.get(name, Column()) for name in names)


def by_label(lineage: Lineage, index: Any, wanted: Any) -> Lineage | None:
    """Return `lineage` in the order of the labels `wanted`, or None if some are not in `index`."""
    if index is wanted or index.equals(wanted):
        return lineage
    if lineage.rows is None or not index.is_unique or index.nlevels != wanted.nlevels:
        return None
    positions = index.get_indexer(wanted)
    if (positions < 0).any():
        return None
    return replace(lineage, rows=replace(lineage.rows, ids=lineage.rows.ids[positions]))


def filled(table: Lineage, gaps: Any, lessons: frozenset[Lesson]) -> Lineage:
    """Return `table` with `lessons` in the columns that had `gaps` to fill."""
    if len(gaps) != len(table.columns):
        return table.taught(lessons) if gaps.any() else table
    pairs = zip(table.columns, gaps, strict=True)
    return replace(
        table, columns=tuple(taught(each, lessons) if gap else each for each, gap in pairs)
    )


def renamed(columns: Iterable[Column], names: Iterable[Any]) -> tuple[Column, ...]:
    return tuple(replace(each, name=str(name)) for each, name in zip(columns, names, strict=True))
