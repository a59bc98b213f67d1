"""Find the lineage of any value: one that has it, a container of such, or new data."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from protocol.audit._events import Column, Descent, Lesson, Provenance, models_in
from protocol.audit._place import Place, Site
from protocol.audit.tracing.engine._lineage import Lineage, summary
from protocol.audit.tracing.engine._rows import stacked
from protocol.audit.tracing.engine._tracer import Bag, Tracer
from protocol.audit.tracing.engine._values import is_a, is_array, is_shared, length_of, members

_FEWEST_ROWS = 10
_FEWEST_LIST_ROWS = 20
_MOST_MEMBERS = 5000


def lineage_of(tracer: Tracer, value: Any, depth: int = 3) -> Lineage | None:
    if (bag := tracer.bags.get(value)) and (lineage := _bagged(tracer, bag, value)):
        return lineage
    if lineage := tracer.known(value):
        return lineage
    if not depth or is_shared(value):
        return None
    found: list[Lineage] = []
    for count, member in enumerate(islice(members(value), _MOST_MEMBERS)):
        if lineage := lineage_of(tracer, member, depth - 1):
            found.append(lineage)
        elif count > 50 and not found:
            break
    if type(value) in (list, tuple) and value:
        if len(value) == 1 and not found and (item := recent(tracer, value[0])):
            found = [item]
        if len(found) == len(value) and all(each.is_row for each in found):
            rows = found[0].rows
            assert rows is not None
            if len(value) > 1 and all(each.rows is rows for each in found):  # one row's features
                return replace(summary(found), rows=rows, axis=None)
            return stacked(tracer, found, rows.path[-1].place, "")
    return summary(found) if found else None


def recent(tracer: Tracer, value: Any) -> Lineage | None:
    return next((lineage for item, lineage in reversed(tracer.recent) if item is value), None)


def recalled(tracer: Tracer, site: Site, value: Any, table: Lineage) -> frozenset[Lesson]:
    """Return the statistics of `table` that gave a text or a small integer that now fills it."""
    if site.literal or type(value) not in (str, int):
        return frozenset()
    for lineage in (each for known, each in reversed(tracer.summaries) if known == value):
        statistics = (each for each in lineage.lessons if each.kind == "statistic")
        if own := [each for each in statistics if not each.reads or each.reads & table.ancestry]:
            return frozenset(own)
    return frozenset()


def data_of(tracer: Tracer, value: Any, place: Place, *, surely: bool = False) -> Lineage | None:
    """Return the lineage of `value`, giving rows to data that is seen for the first time.

    Something computed from rows, such as their means, gets rows only if it is `surely` data.
    """
    lineage = lineage_of(tracer, value)
    if lineage is not None and (lineage.rows is not None or not surely):
        return lineage
    fewest = 1 if surely else _FEWEST_ROWS if is_array(value) else _FEWEST_LIST_ROWS
    if length_of(value) < fewest or (is_a(value, "pandas", "Index") and not surely):
        return lineage
    fresh = adopt(tracer, value, "built", place, "first seen")
    if lineage:
        fresh = replace(fresh.taught(lineage.lessons), lost=lineage.lost)
        tracer.bags.forget(value)
        tracer.tag(value, fresh)
    return fresh


def adopt(tracer: Tracer, value: Any, kind: Provenance, place: Place, what: str) -> Lineage:
    """Give `value` rows and columns of its own."""
    rows = tracer.new_rows(length_of(value), kind, place, what)
    tracer.tag(value, Lineage(rows, tracer.new_columns(value, kind, place)))
    return tracer.known(value) or Lineage(rows)


def is_data_sized(value: Any) -> bool:
    return is_array(value) and length_of(value) >= _FEWEST_ROWS


def _bagged(tracer: Tracer, bag: Bag, value: Any) -> Lineage | None:
    if isinstance(value, list) and len(value) != len(bag.items):
        tracer.bags.forget(value)
        return None
    if bag.whole is None:
        bag.whole = emptied(tracer, bag)
    return bag.whole


def emptied(tracer: Tracer, bag: Bag) -> Lineage | None:
    """Return the lineage of all of a bag's items together."""
    found = [item for item in bag.items if item]
    if not found and not bag.conditions:
        return None
    if not found or not all(item and item.is_row for item in bag.items):
        return summary(found, bag.conditions)
    whole = stacked(tracer, found, bag.place, "collected").taught(frozenset(bag.conditions))
    assert whole.rows is not None
    ids = whole.rows.ids
    _, inverse, counts = np.unique(ids, return_inverse=True, return_counts=True)
    made = (counts[inverse] > 1) & ~np.array(bag.exact)
    if made.any() and not models_in(whole.lessons):
        children = tracer.new_rows(int(made.sum()), "derived", bag.place, "made from other rows")
        parents = replace(whole.rows, ids=ids[made])
        tracer.emit(Descent(bag.place, "a loop", children, parents, paired=True))
        ids = ids.copy()
        ids[made] = children.ids
        columns = tuple(Column(each.origin, lessons=each.lessons) for each in whole.columns)
        return replace(whole, rows=replace(whole.rows, ids=ids), columns=columns)
    return whole
