"""Put the rows of several values together: side by side, or one after another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from protocol.audit._events import Alias, Column, Descent, Rows, Source, Step
from protocol.audit._place import Place
from protocol.audit._space import has_repeats
from protocol.audit.tracing.engine._lineage import Lineage, scoped, union
from protocol.audit.tracing.engine._tracer import Tracer, extended

_RANKS = {"loaded": 3, "derived": 2, "drawn": 2, "built": 2, "constant": 0}


def pair(tracer: Tracer, rows: Rows, other: Rows) -> bool:
    """Record that `other` is used row for row with `rows`; False if they are different rows."""
    if rows.ids is other.ids:
        return True
    if len(rows) != len(other) or not len(rows):
        return False
    space = tracer.space
    ours, theirs = space.resolve(rows.ids), space.resolve(other.ids)
    if np.array_equal(ours, theirs):
        return True
    our_sources = space.sources(ours)
    if set(our_sources) & set(space.sources(theirs)):
        return False
    for source in space.sources(other.ids):
        if space.is_aliased(source):
            continue
        inside = (other.ids >= source.start) & (other.ids < source.start + source.size)
        own, same = other.ids[inside], ours[inside]
        shift = int(same[0] - own[0])
        match = space.source_of(int(same[0]))
        if (match.start - source.start, match.size) == (shift, source.size) and np.array_equal(
            own + shift, same
        ):
            tracer.emit(Alias(source, shift))
        elif len(own) == source.size and not has_repeats(own):
            tracer.emit(Alias(source, same[np.argsort(own)]))
    return True


def source_of(tracer: Tracer, rows: Rows) -> Source | None:
    return tracer.space.source_of(int(rows.ids[0])) if len(rows) else None


def rank(tracer: Tracer, lineage: Lineage) -> tuple[float, int]:
    """Order values by how surely their rows are the data's rows; the older wins a tie."""
    source = source_of(tracer, lineage.rows) if lineage.rows else None
    if source is None:
        return -1, 0
    minor = source.kind == "built" and len(lineage.columns) == 1 and not lineage.lessons
    return _RANKS[source.kind] - minor - tracer.space.is_aliased(source) / 2, -source.start


def side_by_side(
    tracer: Tracer, parts: Sequence[Lineage], place: Place
) -> tuple[Rows, list[Lineage]]:
    """Return the rows of a value whose every row comes from that row of each part.

    A part that holds other rows of the same data, such as a lag, comes back with new columns.
    """
    leader = parts[0]
    if any(part.rows is not leader.rows for part in parts):
        leader = max(parts, key=lambda part: rank(tracer, part))
        leader = _measured_anew(tracer, leader, parts, place) or leader
    rows = leader.rows
    assert rows is not None
    return rows, [
        part if part.rows and pair(tracer, rows, part.rows) else unrelated(tracer, part, place)
        for part in parts
    ]


def _measured_anew(
    tracer: Tracer, leader: Lineage, parts: Sequence[Lineage], place: Place
) -> Lineage | None:
    """Find fresh noise that turns repeated rows, as in `traits[patient] + noise`, into new ones."""
    draws = [
        part
        for part in parts
        if part.rows
        and (source := source_of(tracer, part.rows))
        and source.kind == "drawn"
        and not _has_copies(part.rows)
    ]
    source = source_of(tracer, leader.rows) if leader.rows else None
    if not draws or source is None or source.kind == "loaded":
        return None
    assert leader.rows is not None
    if _has_copies(leader.rows):
        leader = max(draws, key=lambda part: rank(tracer, part))
    for part in parts:
        if leader.rows and part.rows and _has_copies(part.rows) and leader in draws:
            tracer.emit(Descent(part.rows.path[-1].place, "indexing", leader.rows, part.rows, True))
    return leader


def _has_copies(rows: Rows) -> bool:
    return any(step.repeats for step in rows.path)


def unrelated(tracer: Tracer, lineage: Lineage, place: Place) -> Lineage:
    """Return `lineage` with columns that keep their lessons but descend from no column."""
    columns = tuple(
        Column(tracer.origin(place, "built"), lessons=each.lessons) for each in lineage.columns
    )
    return replace(lineage, columns=columns)


def stacked(tracer: Tracer, parts: Sequence[Lineage], place: Place, what: str) -> Lineage:
    """Return the lineage of `parts` one after another. Each lesson keeps to its part's rows."""
    pieces = [part.rows for part in parts if part.rows is not None]
    ids = np.concatenate([piece.ids for piece in pieces])
    longest = max(pieces, key=len)
    path = longest.path
    if what:
        copies = [s for piece in pieces[:8] for s in piece.path if s.repeats and s not in path]
        repeats = not copies and not _has_copies(longest) and has_repeats(tracer.space.resolve(ids))
        path = extended((*path, *copies[:1]), Step(place, what, len(ids), repeats))
    width = max(len(part.columns) for part in parts)
    if any(len(part.columns) != width for part in parts):
        parts = [replace(part, columns=(Column(lessons=part.lessons),)) for part in parts]
    columns = tuple(
        _stacked_column(tracer, column, pieces, place)
        for column in zip(*(part.columns for part in parts), strict=True)
    )
    lost = next((part.lost for part in parts if part.lost), None)
    return Lineage(Rows(ids, path), columns, lost=lost)


def _stacked_column(
    tracer: Tracer, columns: Sequence[Column], pieces: Sequence[Rows], place: Place
) -> Column:
    first = columns[0]
    if first.origin and all(column is first for column in columns):
        return first
    runs: dict[int, tuple[Column, list[Rows]]] = {}
    for column, piece in zip(columns, pieces, strict=True):
        runs.setdefault(id(column.lessons), (column, []))[1].append(piece)
    common = frozenset.intersection(*(column.lessons for column, _ in runs.values()))
    lessons = common | union(
        scoped(column.lessons - common, Rows(np.concatenate([piece.ids for piece in own])))
        for column, own in runs.values()
        if column.lessons != common
    )
    parents = union(column.parents for column in columns)
    origins = {column.origin for column in columns if column.origin}
    if len(origins) == 1:
        return replace(first, origin=origins.pop(), parents=parents, lessons=lessons)
    return replace(first, origin=tracer.origin(place), parents=parents | origins, lessons=lessons)
