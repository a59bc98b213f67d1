"""Decide which passes of a program's loops are followed, so that a hot one runs at its own speed.

An expression that can run often has a gate. While the gate rests, the plain code runs.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType
from typing import Any

from protocol.audit._place import Site
from protocol.audit.tracing.engine._lineage import absorbed
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import length_of, library
from protocol.audit.tracing.python._lists import Loop, Loops

# A gate rests once it has done this much; work on rows counts for less than work on numbers.
IDLE_WORK, _MOST_WORK, _WORK_AFTER_WAKING = 8, 40_000, 1_000
_MOST_WORK_IN_A_FIT = 2_000
_LONG_LOOP, _FIRST_PASSES, _LAST_PASSES = 1_000, 100, 3
_DULL_EPOCHS, _FOLLOWED_STEPS = 2, 200
_FIRST_ROWS = 12
_SKIMMED = "Only the first and last passes of this loop were followed."


class Pacer:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._resting: list[Site] = []
        self._charged: set[Site] = set()
        self._started: dict[tuple[int, Site], Loop] = {}
        self._searches: dict[Site, tuple[Loop, list[Site]]] = {}

    def charge(self, site: Site, work: int) -> None:
        gate = site.gate
        if gate is None:
            self._tracer.own_fit = None  # an exception may have ended it
            if self._resting:
                self.wake()
            return
        gate.work += work
        self._charged.add(gate)
        if (
            gate.work > (_MOST_WORK_IN_A_FIT if self._tracer.own_fit else _MOST_WORK)
            and not gate.resting
        ):
            gate.resting = True
            self._resting.append(gate)
            if work == 1:
                self._give_up(site, "This line ran too often to be followed every time.")

    def _give_up(self, site: Site, message: str) -> None:
        """Inside the program's own `fit`, nothing is lost: the model is then taken as opaque."""
        if self._tracer.own_fit:
            self._tracer.own_fit.state = None
        else:
            self._tracer.untraced(site.place, message)

    def wake(self) -> None:
        while self._resting:
            gate = self._resting.pop()
            gate.resting, gate.work = False, min(gate.work, _MOST_WORK) - _WORK_AFTER_WAKING

    def paced(self, loop: Site, frame: FrameType, plain: Any, followed: Any) -> Any:
        """Return what `loop` goes over: the `plain` items, the `followed` ones, or some of each."""
        running = self._tracer.memory(Loops).get(loop)
        if running is None or loop.name not in ("loop", "comprehension"):
            return followed
        self._started.pop((id(frame), loop), None)
        self._started[id(frame), loop] = running
        if len(self._started) > 32:
            del self._started[next(iter(self._started))]
        if self._tracer.own_fit and self._tracer.own_fit.state is None and loop.name == "loop":
            return plain
        steps = plain.iterable if library(plain) == "tqdm" else plain
        size = len(steps[: 10**9]) if type(steps) is range else length_of(steps)
        zipped = running.over is not None and running.over.base_of("tuples")
        if (size > _FIRST_ROWS or zipped) and (outer := self._loop_over_rows(loop, frame)):
            return self._search(loop, outer, plain, followed)
        if type(steps) is not range or loop.name != "loop":
            return followed
        if size >= _LONG_LOOP and steps is plain and not loop.may_break:
            followed = self._descent(loop, plain)
        return self._epochs(loop, followed, size) if "torch" in sys.modules else followed

    def _loop_over_rows(self, inner: Site, frame: FrameType | None) -> Loop | None:
        """Return a loop that is under way around `frame`, and is at some row."""
        candidates = [
            (key, loop)
            for key, loop in self._started.items()
            if loop.current and key[1] is not inner
        ]
        while frame is not None and candidates:
            for (identity, site), loop in reversed(candidates):
                if identity == id(frame) and frame.f_lineno in site.lines:
                    return loop
            frame = frame.f_back
        return None

    def _search(self, loop: Site, outer: Loop, plain: Any, followed: Any) -> Any:
        """Follow the start of a loop over one table inside a loop over another, once.

        That is how nearest neighbours are found by hand: the inner table is the model.
        """
        owner, gates = self._searches.get(loop, (None, []))
        _rest(gates, owner is outer)
        if owner is outer:
            loop.resting = bool(gates)
            return plain if gates else followed
        self._searches[loop] = outer, []
        return self._first_search(loop, outer, iter(followed))

    def _first_search(self, loop: Site, outer: Loop, items: Iterator[Any]) -> Iterator[Any]:
        tracer, tables = self._tracer, self._tracer.memory(Loops).tables
        own = [tracer.space.resolve(row.rows.ids)[0] for row in outer.current if row.rows]
        mine = list(tables)[-len(own) :]
        tables.clear()
        with self._noting() as charged:
            yield from islice(items, _FIRST_ROWS)
        read = Counter(table.rows for table in tables)
        other = next(
            (
                t
                for t in tables
                if read[t.rows] >= _FIRST_ROWS // 2 and all(t.rows is not m.rows for m in mine)
            ),
            None,
        )
        if other and other.rows:
            lesson = tracer.lesson("model", "A search by hand", loop.place, other.rows, frozenset())
            outer.model = absorbed(other.lessons) | {lesson}
            gates = [gate for gate in charged if gate is not loop.gate and not gate.resting]
            self._searches[loop] = outer, gates
            self._resting += gates
            _rest([*gates, loop], True)
        yield from items

    @contextmanager
    def _noting(self) -> Iterator[set[Site]]:
        """Collect the gates that work inside the block."""
        before, self._charged = self._charged, set()
        inside = self._charged
        try:
            yield inside
        finally:
            before |= inside
            self._charged = before

    def _epochs(self, loop: Site, steps: Any, count: int) -> Iterator[Any]:
        """Follow a network's training until its passes bring nothing new, and its last pass."""
        tracer, start, dull = self._tracer, self._tracer.descents, 0
        resting: list[Site] = []
        try:
            for number, step in enumerate(steps, start=1):
                if number == count:
                    _rest(resting, False)
                before = tracer.novelties, tracer.descents
                with self._noting() as charged:
                    yield step
                dull = (
                    dull + 1 if tracer.novelties == before[0] and tracer.descents > before[1] else 0
                )
                enough = dull >= _DULL_EPOCHS and tracer.descents - start > _FOLLOWED_STEPS
                if enough and not resting and count - number > 2:
                    tracer.untraced(loop.place, _SKIMMED)
                    resting = [gate for gate in charged if not gate.resting] + self._resting
                    self._resting = []
                    _rest(resting, True)
        finally:
            _rest(resting, False)

    def _descent(self, loop: Site, steps: range) -> Iterator[int]:
        """Follow only the ends of a loop that sums up the same tables in every pass.

        The last passes give back to the weights the lineage that they lose in between.
        """
        before, clock = self._variety(), self._tracer.tick()
        with self._noting() as charged:
            yield from steps[:_FIRST_PASSES]
        alike = self._variety() == before and self._tracer.tick() - clock > _FIRST_PASSES
        gates = [gate for gate in charged if alike and not gate.resting]
        if gates:
            self._give_up(loop, _SKIMMED)
        try:
            _rest(gates, True)
            yield from steps[_FIRST_PASSES:-_LAST_PASSES]
        finally:
            _rest(gates, False)
        yield from steps[-_LAST_PASSES:]

    def _variety(self) -> tuple[int, int, int]:
        """Count what makes passes differ: single rows, random draws, and fits or tests."""
        return self._tracer.rows_read, self._tracer.draws, self._tracer.novelties


def _rest(gates: list[Site], resting: bool) -> None:
    for gate in gates:
        gate.resting = resting
