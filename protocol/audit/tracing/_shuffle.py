"""In a rerun, shuffle the labels where they enter the program.

Labels from a file or a loader are shuffled at once. Labels that the program makes up are
shuffled when the data is first split or learned from, since its features may be made from them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from protocol.audit._events import Origin, Shuffled
from protocol.audit._place import Place
from protocol.audit.tracing.engine._lookup import lineage_of
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import is_frame, is_pandas, length_of


class ShuffledOrigins(set[Origin]):
    """The columns that have been shuffled."""


def shuffle_labels(tracer: Tracer, place: Place, values: Iterable[Any], *, entering: bool) -> None:
    plan, done = tracer.execution.shuffle, tracer.memory(ShuffledOrigins)
    assert plan is not None
    found = []
    for value in {id(each): each for each in values}.values():
        lineage = lineage_of(tracer, value, depth=0)
        for position, column in enumerate(lineage.columns if lineage and lineage.is_table else ()):
            origin = column.origin
            if origin and (origin.place, origin.serial) in plan.labels:
                ours = origin.kind == "loaded" if entering else origin not in done
                found += [(value, position, origin)] if ours else []
    orders = [np.random.default_rng(plan.seed).permutation(length_of(v)) for v, _, _ in found]
    # All are read before any is written, since two of them may share their memory.
    shuffled = [_read(v, at)[order] for (v, at, _), order in zip(found, orders, strict=True)]
    for (value, position, origin), new in zip(found, shuffled, strict=True):
        _write(value, position, new)
        done.add(origin)
        tracer.emit(Shuffled(place))


def _read(value: Any, position: int) -> Any:
    if is_pandas(value):
        return (value.iloc[:, position] if is_frame(value) else value).array
    if isinstance(value, list):
        return np.fromiter(value, dtype=object)
    return value[:, position] if value.ndim == 2 else value


def _write(value: Any, position: int, new: Any) -> None:
    if is_frame(value):
        value.isetitem(position, new)
    elif is_pandas(value):
        value.iloc[:] = new
    elif isinstance(value, list) or value.ndim == 1:
        value[:] = new
    else:
        value[:, position] = new
