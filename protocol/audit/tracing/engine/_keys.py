"""Notice columns that could name each row's entity; a rule decides whether one does."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from protocol.audit._events import FEWEST_ENTITIES, Key, Origin, Rows
from protocol.audit._place import Place
from protocol.audit.tracing.engine._lineage import Lineage
from protocol.audit.tracing.engine._lookup import data_of
from protocol.audit.tracing.engine._rows import pair
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import codes_of, is_frame, is_polars, length_of, shape_of

_COLUMNS_AT_EACH_END = 20
_MOST_KEYS, _MOST_IDS = 300, 200_000
_SEPARATOR = re.compile(r"[-_./\\:]")


class NoticedKeys(set[tuple[Origin | None, Rows, bool]]):
    """The columns that were reported, each with its rows and whether it was certain."""


def notice_keys(tracer: Tracer, place: Place, table: Any, lineage: Lineage) -> None:
    shape = shape_of(table)
    if len(shape) != 2 or shape[1] != len(lineage.columns):
        return
    for position in range(shape[1]):
        at_an_end = min(position, shape[1] - 1 - position) < _COLUMNS_AT_EACH_END
        if is_frame(table) or is_polars(table):
            name = str(table.columns[position])
            if at_an_end or name == tracer.execution.program.groups:
                values = table.iloc[:, position] if is_frame(table) else table[name].to_numpy()
                notice_key(tracer, place, name, values, lineage, position)
        elif isinstance(table, np.ndarray) and position in (0, 1, shape[1] - 2, shape[1] - 1):
            notice_key(tracer, place, f"column {position}", table[:, position], lineage, position)


def notice_key(
    tracer: Tracer, place: Place, name: str, values: Any, lineage: Lineage, position: int
) -> None:
    certain = name == tracer.execution.program.groups
    kind = getattr(getattr(values, "dtype", None), "kind", "b")
    if not certain:
        head = np.asarray(values[:200] if isinstance(values, np.ndarray) else values.iloc[:200])
        fractions = kind == "f" and bool((head != np.round(head)).any())
        if kind in "bMmc" or fractions or len(tracer.memory(NoticedKeys)) > _MOST_KEYS:
            return
    if lineage.rows is not None:
        origin = lineage.columns[position].origin
        _emit(tracer, place, name, values, lineage.rows, origin, certain)


def declare_groups(tracer: Tracer, place: Place, groups: Any, rows: Rows) -> None:
    """Take a `groups=` argument as the user's word on which rows belong together."""
    if length_of(groups) == len(rows) and (lineage := data_of(tracer, groups, place, surely=True)):
        if lineage.rows:
            pair(tracer, rows, lineage.rows)
        column = lineage.columns[0]
        _emit(tracer, place, column.name or "groups", groups, rows, column.origin, certain=True)


def _emit(
    tracer: Tracer,
    place: Place,
    name: str,
    values: Any,
    rows: Rows,
    origin: Origin | None,
    certain: bool,
) -> None:
    seen = tracer.memory(NoticedKeys)
    if (origin, rows, certain) in seen:
        return
    try:
        codes = codes_of(values)
    except TypeError:  # lists or other values that cannot be told apart
        return
    count = int(codes.max(initial=0)) + 1
    if certain or FEWEST_ENTITIES <= count <= 0.7 * len(codes):
        seen.add((origin, rows, certain))
        small = codes.astype(np.min_scalar_type(-count))
        tracer.emit(Key(place, name, rows, small, origin, certain))
    elif count > 0.7 * len(codes) and len(codes) <= _MOST_IDS and not name.endswith("*"):
        seen.add((origin, rows, certain))
        for starts in _prefixes(np.asarray(values).tolist()):
            _emit(tracer, place, f"{name}*", starts, rows, tracer.origin(place), certain)


def _prefixes(ids: list[Any]) -> Iterator[Any]:
    """Yield the starts of text ids such as `speaker07_take2`, up to each of their separators."""
    if all(isinstance(each, str) and " " not in each for each in ids):
        parts = [_SEPARATOR.split(each) for each in ids]
        for count in range(1, min(min(map(len, parts)), 6)):
            yield np.array(["_".join(each[:count]) for each in parts])
