"""The tracer's memory: which value has which lineage, and the means to make new ones."""

import itertools
import sys
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from protocol.audit._events import (
    Alias,
    Column,
    Filling,
    Ids,
    Lesson,
    LessonKind,
    Mark,
    Origin,
    Provenance,
    Rows,
    SignificanceTest,
    Source,
    Step,
    Untraced,
)
from protocol.audit._execution import Execution
from protocol.audit._log import LogWriter
from protocol.audit._place import Place
from protocol.audit._space import RowSpace, has_repeats
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._lineage import Lineage, renamed
from protocol.audit.tracing.engine._side_table import SideTable
from protocol.audit.tracing.engine._values import (
    NUMBERS,
    is_frame,
    is_shared,
    library,
    numbers_in,
    shape_of,
)

MOST_COLUMNS = 1024
_LONGEST_PATH = 12


@dataclass
class Bag:
    """The lineage of each item of a list that is built item by item.

    An item is `exact` if it is the row itself, rather than something made from it.
    """

    place: Place
    items: list[Lineage | None] = field(default_factory=list)
    exact: list[bool] = field(default_factory=list)
    conditions: set[Lesson] = field(default_factory=set)
    whole: Lineage | None = None


class Tracer:
    def __init__(self, execution: Execution, files: set[str]) -> None:
        self.execution, self.files = execution, files
        self.space = RowSpace()
        self.table: SideTable[Lineage] = SideTable()
        self.bags: SideTable[Bag] = SideTable()
        # Items just read from traced data. A label such as 1 or "spam" has no identity of its own.
        self.recent: deque[tuple[Any, Lineage]] = deque(maxlen=6)
        # Nor has a mode such as "spam" or a rounded mean. These are kept by value.
        self.summaries: deque[tuple[str | int, Lineage]] = deque(maxlen=64)
        self.values: dict[Mark, set[float]] = {}
        self.labels: set[Origin] = set()
        self.tests: list[SignificanceTest] = []
        self.draws = 0
        self.rows_read = 0
        self.own_fit: Call | None = None  # the program's own model, while it is being trained
        self.descents = 0  # steps of a network's training
        self.novelties = 0  # fits, tests, and steps on rows that are new to a network
        self._log = LogWriter(execution.log)
        self._clock = itertools.count(1)
        self._serials: Counter[Place] = Counter()
        self._memories: dict[type, Any] = {}
        self._said: set[Untraced | Filling] = set()

    def memory(self, kind: type[Any]) -> Any:
        """Return the one instance of `kind`, in which a handler keeps what only it needs."""
        if kind not in self._memories:
            self._memories[kind] = kind()
        return self._memories[kind]

    def is_own(self, module: str) -> bool:
        file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
        return module == "__main__" or file in self.files

    def tick(self) -> int:
        return next(self._clock)

    def emit(self, event: object) -> None:
        if isinstance(event, Source | Alias):
            self.space.add(event)
        self._log.write(event, flush=not isinstance(event, Source | Alias))

    def untraced(self, place: Place, message: str) -> None:
        self._emit_once(Untraced(place, message))

    def filling(self, lessons: Iterable[Lesson], *, found: bool) -> None:
        for lesson in lessons:
            self._emit_once(Filling(lesson.place, found))

    def _emit_once(self, event: Untraced | Filling) -> None:
        if event not in self._said:
            self._said.add(event)
            self.emit(event)

    def known(self, value: Any) -> Lineage | None:
        """Return the lineage that `value` was given, brought up to date with changes in place."""
        lineage = self.table.get(value)
        if lineage is None or lineage.rows is None or lineage.axis is None:
            return lineage
        shape = shape_of(value)
        if shape and shape[lineage.axis : lineage.axis + 1] != (len(lineage.rows),):
            lost = lineage.rows.path[-1].place if lineage.rows.path else None
            lineage = Lineage(columns=(Column(lessons=lineage.lessons),), lost=lost)
        elif lineage.names is not None and is_frame(value) and value.columns is not lineage.names:
            lineage = replace(lineage, columns=_by_new_names(lineage, value), names=value.columns)
        self.table.put(value, lineage)
        return lineage

    def tag(self, value: Any, lineage: Lineage | None) -> None:
        if lineage is None or is_shared(value):
            if lineage and type(value) in (str, int) and not lineage.rows and lineage.lessons:
                self.summaries.append((value, lineage))
            return
        if lineage.rows is None and not (
            lineage.marks or lineage.ranked or lineage.view or lineage.lessons or lineage.lost
        ):
            self.table.forget(value)
            return
        if lineage.is_table and (shape := shape_of(value)):
            lineage = self._fitted(lineage, value, shape)
        elif len(lineage.marks) == 1 and (
            isinstance(value, NUMBERS) or shape_of(value) or library(value) == "torch"
        ):
            self.values.setdefault(next(iter(lineage.marks)), set()).update(numbers_in(value, 2000))
        self.table.put(value, lineage)

    def _fitted(self, lineage: Lineage, value: Any, shape: tuple[int, ...]) -> Lineage:
        """Give a data frame one column for each of its own, and its names."""
        names = value.columns if is_frame(value) else None
        columns = lineage.columns
        if names is not None and len(columns) != shape[1]:
            learned = lineage.lessons
            place = lineage.rows.path[-1].place if lineage.rows and lineage.rows.path else None
            columns = tuple(
                Column(self.origin(place) if place else None, lessons=learned) for _ in names
            )
        if names is lineage.names and columns is lineage.columns:
            return lineage
        return replace(lineage, columns=columns, names=names)

    def origin(self, place: Place, kind: Provenance = "derived") -> Origin:
        self._serials[place] += 1
        return Origin(place, self._serials[place], kind)

    def new_rows(self, size: int, kind: Provenance, place: Place, what: str) -> Rows:
        start = self.space.end
        self.emit(Source(start, size, kind, place))
        return Rows(np.arange(start, start + size, dtype=np.int64), (Step(place, what, size),))

    def new_columns(self, value: Any, kind: Provenance, place: Place) -> tuple[Column, ...]:
        shape = shape_of(value)
        if is_frame(value):
            return tuple(Column(self.origin(place, kind), name=str(n)) for n in value.columns)
        width = shape[1] if len(shape) == 2 and 0 < shape[1] <= MOST_COLUMNS else 1
        return tuple(Column(self.origin(place, kind)) for _ in range(width))

    def lesson(
        self,
        kind: LessonKind,
        what: str,
        place: Place,
        rows: Rows,
        reads: frozenset[Origin],
        groups: Ids | None = None,
    ) -> Lesson:
        return Lesson(self.tick(), kind, what, place, rows, reads, groups=groups)

    def unknown(self, what: str, place: Place) -> Lesson:
        """Return the mark of a step that may have learned anything."""
        return self.lesson("unknown", what, place, Rows(np.empty(0, dtype=np.int64)), frozenset())


def moved(rows: Rows, ids: Ids, place: Place, what: str, *, may_repeat: bool = False) -> Rows:
    """Return the rows `ids`, taken from `rows` at `place`."""
    repeats = (
        may_repeat and has_repeats(ids) and (len(ids) > len(rows) or not has_repeats(rows.ids))
    )
    return Rows(ids, extended(rows.path, Step(place, what, len(ids), repeats)))


def extended(path: tuple[Step, ...], step: Step) -> tuple[Step, ...]:
    if len(path) >= _LONGEST_PATH:
        dull = next((i for i in range(3, len(path)) if not path[i].repeats), 3)
        path = path[:dull] + path[dull + 1 :]
    return (*path, step)


def _by_new_names(lineage: Lineage, frame: Any) -> tuple[Column, ...]:
    old, new = list(lineage.names), list(frame.columns)
    if len(old) == len(new):
        return renamed(lineage.columns, new)
    by_name = dict(zip(old, lineage.columns, strict=True))
    return tuple(by_name.get(name, Column()) for name in new)
