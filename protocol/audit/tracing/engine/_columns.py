"""Compute the columns of a result from the columns of its inputs."""

from collections.abc import Sequence
from dataclasses import replace

from protocol.audit._events import Column, Lesson, Origin, Provenance, models_in
from protocol.audit._place import Place
from protocol.audit.tracing.engine._lineage import Lineage, compact, union
from protocol.audit.tracing.engine._tracer import Tracer

_COMPARISONS = {"eq", "ne", "equal", "not_equal", "isclose"}
_DIFFERENCES = {"sub", "isub", "subtract"}
_MOST_PARENTS = 4096


def blended(tracer: Tracer, columns: Sequence[Column], place: Place, how: str = "") -> Column:
    """Return the column computed from `columns`, row by row, with the operation `how`.

    A function of one column is still that column, so a label is known under any encoding.
    """
    first = columns[0]
    if all(column is first for column in columns):
        return first
    lessons = compact(union(column.lessons for column in columns))
    truth = truth_among(tracer, columns, how)
    gaps = all(column.gaps for column in columns)
    real = [each for each in columns if each.origin and each.origin.kind != "constant"] or [first]
    origins = {column.origin for column in real if column.origin}
    parents = union(column.parents for column in real)
    if len(origins) <= 1:
        return replace(real[0], parents=parents, lessons=lessons, truth=truth, gaps=gaps)
    if len(parents) > _MOST_PARENTS:
        parents = frozenset(each for each in parents if each.kind != "derived")
    return Column(tracer.origin(place), parents | origins, lessons, truth, gaps)


def derived(tracer: Tracer, column: Column, place: Place, kind: Provenance = "derived") -> Column:
    """Return a new column that descends from `column`."""
    return replace(column, origin=tracer.origin(place, kind), parents=column.ancestry)


def part_of(tracer: Tracer, lineage: Lineage, place: Place) -> Column:
    """Return a column made from some of the columns of `lineage`, not known which."""
    truth = next((column.truth for column in lineage.columns if column.truth), None)
    return Column(tracer.origin(place, "built"), lessons=lineage.lessons, truth=truth)


def truth_among(tracer: Tracer, columns: Sequence[Column], how: str) -> Origin | None:
    """Return the labels, if one of `columns` holds predictions of another."""
    if known := next((column.truth for column in columns if column.truth), None):
        return known
    if len(columns) > 3:
        return None
    for guess in columns:
        for truth in columns:
            if guess is not truth and guess.lessons and _predicts(tracer, guess, truth, how):
                return truth.origin
    return None


def _predicts(tracer: Tracer, guess: Column, truth: Column, how: str) -> bool:
    if truth.origin is None or models_in(truth.lessons):
        return False
    if fitted := models_in(guess.lessons):
        direct = how in _COMPARISONS or how in _DIFFERENCES
        return direct or any(lesson.reads & truth.ancestry for lesson in fitted)
    if truth.origin in guess.ancestry:
        return False
    if tracer.labels and truth.origin not in tracer.labels and how not in _COMPARISONS:
        return False
    return bool(hand_made_models(guess.lessons, truth.origin))


def hand_made_models(lessons: frozenset[Lesson], label: Origin | None) -> frozenset[Lesson]:
    """Return the last statistics taken of the labels: the model, where no library made one."""
    supervised = [each for each in lessons if label in each.reads]
    if not supervised:
        return frozenset()
    last = max(supervised, key=lambda lesson: lesson.order)
    return frozenset(each for each in supervised if each.place == last.place)
