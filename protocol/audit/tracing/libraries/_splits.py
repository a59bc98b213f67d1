"""Follow random splits, shuffles and draws."""

import copy
import random
from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Step, Unseeded
from protocol.audit._place import Place
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import blended
from protocol.audit.tracing.engine._keys import declare_groups
from protocol.audit.tracing.engine._lineage import Lineage
from protocol.audit.tracing.engine._lookup import adopt, data_of, is_data_sized, lineage_of
from protocol.audit.tracing.engine._matching import locate
from protocol.audit.tracing.engine._rows import pair, side_by_side
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import is_array, length_of
from protocol.audit.tracing.python._subscripts import Splitters

_SMALLEST_SHARE = 25


class Seeded(set[str]):
    """The libraries whose global generator the program has seeded."""


def prepare_split(tracer: Tracer, call: Call) -> None:
    """Send the positions along with the data: they use no random numbers of their own."""
    sizes = {length_of(each) for each in call.args}
    if len(sizes) == 1 and 0 not in sizes:
        call.state = [data_of(tracer, each, call.place, surely=True) for each in call.args]
        call.args = (*call.args, np.arange(sizes.pop()))


def follow_split(tracer: Tracer, call: Call) -> None:
    """Follow scikit-learn's `train_test_split`, `shuffle` and `resample`."""
    if call.state is None:
        return
    each = 2 if call.name == "train_test_split" else 1
    results, taken = call.result[:-each], call.result[-each:]
    call.result = results[0] if len(results) == 1 else results
    first = call.state[0].rows
    made = {
        first: [
            moved(first, first.ids[at], call.place, call.name, may_repeat=each == 1) for at in taken
        ]
    }
    for index, lineage in enumerate(call.state):
        rows = first if pair(tracer, first, lineage.rows) else lineage.rows
        if rows not in made:
            made[rows] = [moved(rows, rows.ids[at], call.place, call.name) for at in taken]
        for result, part in zip(results[index * each :], made[rows], strict=False):
            tracer.tag(result, replace(lineage, rows=part))
    if call.kwargs.get("shuffle", True):
        note_seed(tracer, call.place, call.name, call.kwargs.get("random_state"))


def note_seed(tracer: Tracer, place: Place, what: str, seed: Any) -> None:
    if seed is None and "numpy" not in tracer.memory(Seeded):
        tracer.emit(Unseeded(place, what))


def note_splitter(tracer: Tracer, place: Place, splitter: Any) -> None:
    if getattr(splitter, "shuffle", hasattr(splitter, "random_state")):
        note_seed(tracer, place, type(splitter).__name__, getattr(splitter, "random_state", 0))


def follow_splitter(tracer: Tracer, call: Call) -> None:
    """A splitter yields positions, and subscripts do the rest; only its groups are news."""
    note_splitter(tracer, call.place, call.receiver)
    lineage = data_of(tracer, call.argument(0, "X"), call.place)
    if lineage and lineage.rows:
        declare_groups(tracer, call.place, call.argument(2, "groups"), lineage.rows)
        name = type(call.receiver).__name__
        step = Step(call.place, name, len(lineage.rows), ordered=name == "TimeSeriesSplit")
        tracer.memory(Splitters)[len(lineage.rows)] = step


def prepare_random(tracer: Tracer, call: Call) -> None:
    given = call.argument(0, "x", "a", "population")
    if call.name in ("shuffle", "permutation", "choice", "sample", "choices"):
        positions = isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "iu"
        lineage = lineage_of(tracer, given) if positions else data_of(tracer, given, call.place)
        is_data = lineage and lineage.is_table and (call.name != "choice" or np.ndim(given) > 1)
        labels = lineage and lineage.ancestry & tracer.labels
        if is_data and (not positions or labels) and not call.kwargs.get("axis"):
            call.state = lineage, copy.copy(given) if call.name == "shuffle" else given


def follow_random(tracer: Tracer, call: Call) -> None:
    """A random generator makes new data, or moves rows that are then found by their content."""
    tracer.draws += 1
    if call.name == "seed" and call.inputs[-1] is not call.receiver:
        tracer.memory(Seeded).add(call.library)
    result = call.argument(0, "x") if call.name == "shuffle" else call.result
    if call.name in ("shuffle", "permutation"):
        tracer.bags.forget(result)
        tracer.table.forget(result)
        if _is_global(call.receiver) and call.library not in tracer.memory(Seeded):
            note_seed(tracer, call.place, call.name, None)
    # A few words from a long list are a made-up text, not a part of a data set.
    if call.state and length_of(result) * _SMALLEST_SHARE >= length_of(call.state[1]):
        lineage, before = call.state
        found = locate(before, result)
        rows = moved(lineage.rows, lineage.rows.ids[found], call.place, call.name, may_repeat=True)
        tracer.tag(result, replace(lineage, rows=rows) if found.min() >= 0 else None)
    elif is_data_sized(result):
        fresh = adopt(tracer, result, "drawn", call.place, "drawn at random")
        given = [part for each in call.inputs if is_array(each) and (part := tracer.known(each))]
        same = [part for part in given if part.rows and len(part.rows) == length_of(result)]
        if same and call.name not in ("shuffle", "permutation", "choice"):
            rows, parts = side_by_side(tracer, [*same, fresh], call.place)
            column = blended(tracer, [c for part in parts for c in part.columns], call.place)
            tracer.tag(result, Lineage(rows, (replace(column, lessons=frozenset()),)))


def _is_global(generator: Any) -> bool:
    return any(generator is getattr(each.shuffle, "__self__", None) for each in (random, np.random))
