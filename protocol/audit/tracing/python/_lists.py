"""Follow rows through loops, comprehensions and lists."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Lesson, Rows, models_in
from protocol.audit._place import Place, Site
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._compute import statistic
from protocol.audit.tracing.engine._lineage import Lineage, View, summary, union
from protocol.audit.tracing.engine._lookup import data_of, emptied, lineage_of, recent
from protocol.audit.tracing.engine._marks import choose, narrowed
from protocol.audit.tracing.engine._matching import locate
from protocol.audit.tracing.engine._rows import stacked, unrelated
from protocol.audit.tracing.engine._tracer import Bag, Tracer, moved
from protocol.audit.tracing.engine._values import NUMBERS, is_array, is_frame, length_of, shape_of

_FEW_ITEMS, _MOST_ITEMS = 500, 20_000
_LONGEST_LABEL = 12


@dataclass
class Loop:
    """One run of a loop: what it goes over, the row that it is at, and what it has collected.

    `model` is what makes a guess for each of its rows: a network, or a search of another table.
    """

    over: Lineage | None = None
    current: list[Lineage] = field(default_factory=list)
    bag: Bag | None = None
    draws: int = 0
    model: frozenset[Lesson] = frozenset()


class Loops(dict[object, Loop]):
    """The latest run of each loop in the source, and the tables whose rows were last read."""

    def __init__(self) -> None:
        self.tables: deque[Lineage] = deque(maxlen=40)


class Conditions(dict[object, frozenset[Lesson]]):
    """What the latest condition in each loop had learned, as in `if strength[name] > 0.2`."""

    def note(self, loop: object, lessons: frozenset[Lesson]) -> None:
        if loop is not None and lessons:
            self[loop] = lessons


def read_item(
    tracer: Tracer, loop: Site | None, table: Lineage, position: int, item: Any
) -> Lineage:
    """Give `item` the lineage of one row of `table`, and make it the loop's current row."""
    assert table.rows is not None
    tracer.rows_read += 1
    tracer.memory(Loops).tables.append(table)
    columns = table.columns
    if not isinstance(item, (*NUMBERS, np.bool_, str)) and shape_of(item) != (len(columns),):
        columns = (Column(lessons=table.lessons),)
    row = Rows(table.rows.ids[position : position + 1 or None], table.rows.path)
    lineage = Lineage(row, columns, axis=None, names=table.names)
    tracer.tag(item, lineage)
    tracer.recent.append((item, lineage))
    if loop is not None and (running := tracer.memory(Loops).get(loop)):
        if not running.current:
            running.draws = tracer.draws
        text = isinstance(item, str) and len(item) > _LONGEST_LABEL
        running.current = [*running.current[-3:], _unnamed(lineage) if text else lineage]
    return lineage


def _unnamed(row: Lineage) -> Lineage:
    return Lineage(row.rows, (Column(lessons=row.lessons),), axis=None)


def follow_iterator(tracer: Tracer, call: Call) -> None:
    """Follow `zip`, `enumerate` and a frame's `iterrows`."""
    given = [call.receiver] if call.receiver is not None else call.args
    parts = [data_of(tracer, each, call.place) for each in given]
    if len(parts) > 1 and all(part and part.is_row for part in parts):
        rows = stacked(tracer, [part for part in parts if part], call.place, "")  # zip(*records)
        tracer.tag(call.result, replace(summary([rows]), view=View("fields", rows)))
        return
    if call.name == "enumerate":
        parts = [None, parts[0]]
    elif call.name in ("iterrows", "items"):
        parts = [None if parts[0] is None or parts[0].rows else parts[0], parts[0]]
    if any(parts):
        lineage = summary(part for part in parts if part and not part.rows)
        tracer.tag(call.result, replace(lineage, view=View("tuples", parts)))


def follow_wrapper(tracer: Tracer, call: Call) -> None:
    """Follow `tqdm` and `iter`, which give the same items, and `next`, which gives one of them."""
    given = call.argument(0, "iterable")
    lineage = tracer.known(given) if call.name != "tqdm" else data_of(tracer, given, call.place)
    if call.name == "next":
        if lineage and (give := lineage.base_of("batches")):
            give(0, call.result)
    elif lineage and (call.name == "tqdm" or lineage.view):
        tracer.tag(call.result, lineage)


def has_batches(lineage: Lineage | None) -> bool:
    """Tell a data loader, or an iterator over one."""
    parts = lineage.base_of("tuples") if lineage else None
    return any(map(has_batches, parts)) if parts else bool(lineage and lineage.base_of("batches"))


def iterate(tracer: Tracer, loop: Site, iterable: Any, guard: Callable[..., Any]) -> Any:
    """Return `iterable`, or an iterator over the same items that gives each its lineage."""
    if loop.name == "unpack" and loop.literal and (whole := tracer.known(iterable)):
        choose(tracer, Call(loop, None, (), {}), whole.ranked)
    if loop.name == "unpack" and isinstance(iterable, tuple | list):
        return iterable
    sequence = isinstance(iterable, list | tuple) or (is_array(iterable) and not is_frame(iterable))
    lineage = data_of(tracer, iterable, loop.place) if sequence else tracer.known(iterable)
    if is_frame(iterable) or isinstance(iterable, NUMBERS) or (lineage and lineage.axis is None):
        lineage = None
    running = tracer.memory(Loops)[loop] = Loop(lineage)
    loop.resting = False
    if loop.name in ("comprehension", "nested"):
        running.bag = Bag(loop.place)
        if lineage and not lineage.rows and not lineage.marks:  # such as a vocabulary
            running.bag.conditions.update(lineage.lessons)
    return iterable if lineage is None else _items(tracer, loop, running, iterable, guard)


def _items(
    tracer: Tracer, loop: Site, running: Loop, whole: Any, guard: Callable[..., Any]
) -> Iterator[Any]:
    for position, item in enumerate(whole):
        running.current = []
        if position < _MOST_ITEMS and not loop.resting:
            guard(loop, _give, tracer, loop, running.over, position, item, whole)
        else:
            loop.resting = True
        yield item


def _give(
    tracer: Tracer, loop: Site, lineage: Lineage | None, position: int, item: Any, whole: Any
) -> None:
    if lineage is None:
        return
    if records := lineage.base_of("fields"):
        tracer.tag(item, unrelated(tracer, replace(records, columns=lineage.columns), loop.place))
    elif parts := lineage.base_of("tuples"):
        for part, member in zip(parts, item, strict=False):
            _give(tracer, loop, part, position, member, None)
    elif give := lineage.base_of("batches"):
        give(position, item)
    elif lineage.base_of("stages"):
        tracer.tag(item, replace(lineage, view=None))
    elif lineage.rows is not None and lineage.axis == 0 and lineage.view is None:
        if position < len(lineage.rows):
            read_item(tracer, loop, lineage, position, item)
    elif lineage.rows is None and not lineage_of(tracer, item):
        part = replace(narrowed(tracer, lineage, whole, item), ranked=frozenset())
        tracer.tag(item, part)
        tracer.recent.append((item, part))


def _current_row(tracer: Tracer, loop: Site | None) -> Lineage | None:
    """Return the row that the innermost loop over rows is at, with all that was read of it."""
    while loop is not None:
        running = tracer.memory(Loops).get(loop)
        if running and running.current:
            read = running.current
            row = max(reversed(read), key=lambda each: bool(each.lessons))
            column = Column(lessons=union(each.lessons for each in read))
            if len(read) == len(row.columns) == 1 and running.draws == tracer.draws:
                column = row.columns[0]
            if running.model:
                column = Column(lessons=column.lessons | running.model)
            return Lineage(row.rows, (column,), axis=None)
        loop = loop.loop if loop.name == "loop" else None
    return None


def guess_for_row(tracer: Tracer, loop: Site | None, own: Lineage | None) -> Lineage | None:
    """In a loop that guesses for each row, what is not of the current row is a guess for it."""
    running = tracer.memory(Loops).get(loop)
    row = _current_row(tracer, loop) if running and running.model else None
    if not (running and row and row.rows and own and own.rows):
        return row
    searched = any(own.rows.path is model.rows.path for model in models_in(running.model))
    same = np.array_equal(tracer.space.resolve(own.rows.ids), tracer.space.resolve(row.rows.ids))
    return None if same and not searched and len(own.columns) == 1 else row


def _add(tracer: Tracer, bag: Bag, loop: Site | None, guarded: bool, item: Any) -> None:
    read = recent(tracer, item)
    lineage = lineage_of(tracer, item) or read
    plain = lineage is None or not (lineage.rows or lineage.marks)
    if plain and not (is_array(item) and lineage) and (row := _current_row(tracer, loop)):
        lineage = row.taught(lineage.lessons) if lineage else row
    running = tracer.memory(Loops).get(loop)
    if guess := guess_for_row(tracer, loop, lineage):
        lineage, read = guess, None
    if lineage and lineage.is_row and running and read is None:
        simulated = running.draws != tracer.draws
        lineage = _unnamed(lineage) if simulated else lineage
    bag.items.append(lineage)
    bag.exact.append(read is not None)
    bag.whole = None
    if guarded:
        bag.conditions.update(tracer.memory(Conditions).pop(loop, ()))


def is_short(tracer: Tracer, loop: Site) -> bool:
    """Tell whether a comprehension has few items so far; a long one has a limit of its own."""
    running = tracer.memory(Loops).get(loop)
    return bool(running and running.bag and len(running.bag.items) < _FEW_ITEMS)


def follow_item(tracer: Tracer, loop: Site, item: Any) -> None:
    running = tracer.memory(Loops).get(loop)
    if running and running.bag and len(running.bag.items) < _MOST_ITEMS:
        _add(tracer, running.bag, loop, loop.guarded, item)
    else:
        loop.resting = True


def follow_collected(tracer: Tracer, loop: Site, result: Any) -> None:
    running = tracer.memory(Loops).get(loop)
    if running is None or (bag := running.bag) is None:
        return
    if isinstance(result, set | dict):
        whole = emptied(tracer, bag)
        if whole and whole.rows and loop.name == "nested":  # a vocabulary
            words = tracer.lesson(
                "statistic", "a vocabulary", loop.place, whole.rows, whole.ancestry
            )
            tracer.tag(result, summary([whole], [words]))
        elif whole and not whole.rows and not whole.marks:
            tracer.tag(result, whole)
    elif isinstance(result, list) and len(result) > len(bag.items):
        over, first = running.over, summary(item for item in bag.items[:100] if item)
        if over and over.rows and len(over.rows) == len(result) and loop.name != "nested":
            column = Column(tracer.origin(loop.place), lessons=over.lessons | first.lessons)
            tracer.tag(result, Lineage(over.rows, (column,)))
    else:
        tracer.bags.put(result, bag)


def follow_append(tracer: Tracer, call: Call) -> None:
    target = call.receiver
    bag = tracer.bags.get(target)
    if bag is None and len(target) == 1:
        tracer.bags.put(target, bag := Bag(call.place))
    if bag and len(bag.items) == len(target) - 1:
        _add(tracer, bag, call.site.loop, call.site.guarded, call.args[0])
    elif bag is None and (before := call.state):
        tracer.bags.put(target, bag := _unpacked(before, len(target) - 1, call.place))
        _add(tracer, bag, call.site.loop, call.site.guarded, call.args[0])


def _unpacked(whole: Lineage, count: int, place: Place) -> Bag:
    if whole.rows is None:
        return Bag(place, [whole] * count, [False] * count)
    singles: list[Lineage | None] = [
        Lineage(Rows(whole.rows.ids[at : at + 1], whole.rows.path), whole.columns, axis=None)
        for at in range(count)
    ]
    return Bag(place, singles, [True] * count)


def prepare_growth(tracer: Tracer, call: Call) -> None:
    """Remember a list's lineage before its length changes."""
    target = call.inputs[0]
    if call.name != "append":
        call.state = data_of(tracer, target, call.place), len(target)
    elif not tracer.bags.get(target):
        call.state = tracer.known(target)


def follow_list_operator(tracer: Tracer, call: Call) -> None:
    """Follow `a + b`, `a += b`, `a.extend(b)` and `a * 3`."""
    left, right = call.inputs[:2]
    result = left if call.result is None else call.result
    before, count = call.state or (data_of(tracer, left, call.place), length_of(left))
    if call.name in ("mul", "imul"):
        if before and before.rows and isinstance(right, int):
            ids = np.tile(before.rows.ids, right)
            rows = moved(before.rows, ids, call.place, "repeated", may_repeat=True)
            tracer.tag(result, replace(before, rows=rows))
        return
    added = data_of(tracer, right, call.place, surely=bool(before and before.is_table))
    parts = [part for part in (before, added) if part]
    tracer.bags.forget(result)
    if parts and all(part.is_table for part in parts):
        whole = stacked(tracer, parts, call.place, "joined" if count else "")
        if len(whole.rows or ()) == len(result):
            tracer.tag(result, whole)
            return
    if parts:
        tracer.tag(result, summary(parts))


def follow_pop(tracer: Tracer, call: Call) -> None:
    before, count = call.state
    if before and before.is_table and len(before.rows) == count:
        position = call.args[0] if call.args else -1
        read_item(tracer, call.site.loop, before, position, call.result)
        rest = replace(before.rows, ids=np.delete(before.rows.ids, position))
        tracer.bags.forget(call.receiver)
        tracer.tag(call.receiver, replace(before, rows=rest))


def follow_set_member(tracer: Tracer, call: Call) -> None:
    """A set has learned from the condition that let its member in, such as a high correlation."""
    if lessons := tracer.memory(Conditions).pop(call.site.loop, None):
        tracer.tag(call.receiver, summary([tracer.known(call.receiver) or Lineage()], lessons))


def follow_counter(tracer: Tracer, call: Call) -> None:
    """A `Counter` of words has learned from the rows that they came from."""
    counter = call.result if isinstance(call.result, Counter) else call.receiver
    given = lineage_of(tracer, call.argument(0))
    if not (given and given.rows):
        given = _current_row(tracer, call.site.loop) if call.name == "update" else given
    if given:
        learned = summary([given], [statistic(tracer, call, given)]) if given.rows else given
        before = tracer.known(counter)
        tracer.tag(counter, summary([learned, before] if before else [learned]))


def follow_dictionary(tracer: Tracer, call: Call) -> None:
    """What is taken from a learned mapping, such as a vocabulary, is learned too."""
    lineage = tracer.known(call.receiver)
    if lineage and not lineage.rows and not tracer.known(call.result):
        tracer.tag(call.result, lineage)


def prepare_sorted(tracer: Tracer, call: Call) -> None:
    call.before = list(call.inputs[0]), lineage_of(tracer, call.inputs[0])


def follow_sorted(tracer: Tracer, call: Call) -> None:
    """Sorting keeps a list's rows; sorted by a statistic, its order has learned from that."""
    items, lineage = call.before
    result = call.receiver if call.result is None else call.result
    keys = lineage_of(tracer, call.state)
    tracer.bags.forget(result)
    if keys and keys.lessons and not keys.rows:
        tracer.tag(result, summary([keys]))
    elif lineage and lineage.is_table and lineage.rows:
        rows = moved(lineage.rows, lineage.rows.ids[locate(items, result)], call.place, "sorted")
        tracer.tag(result, replace(lineage, rows=rows))
    else:
        tracer.tag(result, lineage)
