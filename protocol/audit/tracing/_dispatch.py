"""Take what the probes see to the handlers, and keep every fault of theirs from the program."""

import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType
from typing import Any

import numpy as np

from protocol.audit._execution import Execution
from protocol.audit._place import Site
from protocol.audit.tracing._pacing import IDLE_WORK, Pacer
from protocol.audit.tracing._routes import route
from protocol.audit.tracing._shuffle import shuffle_labels
from protocol.audit.tracing.engine._call import Call, Callbacks
from protocol.audit.tracing.engine._compute import REDUCTIONS
from protocol.audit.tracing.engine._marks import show
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import is_array, is_pandas, members
from protocol.audit.tracing.libraries._anatomy import is_estimator
from protocol.audit.tracing.libraries._files import follow_loader
from protocol.audit.tracing.python import _assignments, _lists
from protocol.audit.tracing.python._subscripts import ArrayViews

_SCALARS = frozenset({int, float, str, bool, type(None), np.float64, np.int64, np.bool_})


class _Thread(threading.local):
    """The calls under way in one thread, by frame, and the opaque call that it is inside."""

    def __init__(self) -> None:
        self.pending: dict[int, Call] = {}
        self.notes: dict[int, list[tuple[Any, Any]]] = {}
        self.inside: tuple[int, Any, int, Call] | None = None
        self.busy = False
        self.fetching = False


class Dispatcher:
    def __init__(self, execution: Execution, files: set[str]) -> None:
        self.tracer = Tracer(execution, files)
        self._thread = _Thread()
        self._lock = threading.RLock()
        self._pacer = Pacer(self.tracer)

    def start(
        self,
        site: Site,
        frame: FrameType,
        function: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Callable[[], Any]:
        thread, entries = self._thread, self.tracer.table.entries
        thread.pending.pop(id(frame), None)
        if thread.busy:
            if thread.fetching and site.gate:
                self._pacer.charge(site, IDLE_WORK * 4)
            return partial(function, *args, **kwargs)
        if thread.inside and (outer := self._enclosing(frame)):
            self._guarded(site, self._overhear, outer, Call(site, function, args, kwargs))
            self._pacer.charge(site, IDLE_WORK * 4)
            return partial(function, *args, **kwargs)
        idle = all(type(each) in _SCALARS and id(each) not in entries for each in args)
        self._pacer.charge(site, IDLE_WORK if idle else 1)
        judging = self.tracer.tests and site.name in ("lt", "le", "gt", "ge")
        if idle and not judging and site.name not in ("call", "eq", "ne", "truediv", "itruediv"):
            return partial(function, *args)
        if function is map and _maps_over_tables(args):
            return partial(map, partial(self._on_behalf, site, args[0]), *args[1:], **kwargs)
        call = Call(site, function, args, kwargs)
        self._guarded(site, self._prepare, call, frame)
        return partial(call.function, *call.args, **call.kwargs)

    def _on_behalf(self, site: Site, function: Any, *args: Any) -> Any:
        """Make a call for `map`, as if the program had spelled it out."""
        frame = sys._getframe()
        return self.finish(site, frame, self.start(site, frame, function, args, {})())

    def _prepare(self, call: Call, frame: FrameType) -> None:
        if not (way := route(self.tracer, call)):
            return
        if way.opaque and not way.is_step:
            self.tracer.novelties += 1
            self._pacer.wake()
        if way.uses_rows and self.tracer.execution.shuffle:
            shuffle_labels(self.tracer, call.place, call.inputs, entering=False)
        if way.prepare:
            way.prepare(self.tracer, call)
        call.follow = way.follow
        self._thread.pending[id(frame)] = call
        if way.opaque or call.callbacks:
            self._thread.inside = id(frame), frame.f_code, frame.f_lineno, call

    def finish(self, site: Site, frame: FrameType, result: Any) -> Any:
        thread = self._thread
        call = thread.pending.pop(id(frame), None)
        if call is None or call.site is not site:
            return result
        if thread.inside and thread.inside[3] is call:
            thread.inside = None
        call.result = result
        if call.follow:
            self._guarded(site, call.follow, self.tracer, call)
        if call.follow is follow_loader and self.tracer.execution.shuffle:
            entered = [result, *members(result)]
            shuffle = partial(shuffle_labels, entering=True)
            self._guarded(site, shuffle, self.tracer, call.place, entered)
        return call.result

    def iterate(self, site: Site, frame: FrameType, iterable: Any) -> Any:
        if self._is_deaf(frame):
            return iterable
        if _lists.has_batches(lineage := self.tracer.known(iterable)):
            self.tracer.tag(iterable := self._unheard(iterable), lineage)
        wrapped = self._guarded(site, _lists.iterate, self.tracer, site, iterable, self._guarded)
        if wrapped is None:
            return iterable
        paced = self._guarded(site, self._pacer.paced, site, frame, iterable, wrapped)
        return wrapped if paced is None else paced

    def _unheard(self, loader: Any) -> Iterator[Any]:
        """Fetch batches without following the program's own dataset, row by row."""
        items, thread = None, self._thread
        while True:
            thread.busy = thread.fetching = True
            try:
                items = items or iter(loader)
                item = next(items)
            except StopIteration:
                return
            finally:
                thread.busy = thread.fetching = False
            yield item

    def observe(self, what: str, site: Site, frame: FrameType, value: Any) -> None:
        if self._is_deaf(frame):
            return
        if what == "item":
            if site.gate and _lists.is_short(self.tracer, site):
                self._pacer.charge(site, 1)
            self._guarded(site, _lists.follow_item, self.tracer, site, value)
        elif what == "collected":
            self._guarded(site, _lists.follow_collected, self.tracer, site, value)
        elif what == "show":
            self._guarded(site, show, self.tracer, value)
        else:
            self.tracer.table.forget(value)
            self.tracer.memory(ArrayViews).latest.clear()
            self.tracer.recent.clear()

    def displayed(self, value: Any) -> None:
        """A cell's result is shown. A fitted search shows its settings, and not its scores."""
        if not is_estimator(value):
            show(self.tracer, value)

    def note(self, frame: FrameType, slot: Any, value: Any) -> None:
        """Collect the parts of an assignment: its value, its targets and their keys."""
        if self._is_deaf(frame):
            return
        notes = self._thread.notes.setdefault(id(frame), [])
        if isinstance(slot, tuple):
            notes.append((slot, (value, _assignments.peek(value, slot[1], attribute=True))))
        elif slot == "key" and notes:
            notes.append((slot, (value, _assignments.peek(notes[-1][1], value, attribute=False))))
        else:
            notes.append((slot, value))

    def stored(self, site: Site, frame: FrameType) -> None:
        if notes := self._thread.notes.pop(id(frame), None):
            self._pacer.charge(site, 2)
            self._guarded(site, _assignments.follow_assignment, self.tracer, site, notes)

    def _is_deaf(self, frame: FrameType) -> bool:
        return self._thread.busy or bool(self._thread.inside and self._enclosing(frame))

    def _enclosing(self, frame: FrameType) -> Call | None:
        """Return the opaque call that `frame` runs inside; forget one that an exception ended."""
        assert self._thread.inside is not None
        identity, code, line, call = self._thread.inside
        outer = frame.f_back
        while outer is not None:
            if id(outer) == identity and outer.f_code is code and outer.f_lineno == line:
                return call
            outer = outer.f_back
        self._thread.inside = None
        return None

    def _overhear(self, outer: Call, call: Call) -> None:
        seen: Callbacks | None = outer.callbacks
        if seen is None:
            return
        for value in call.inputs:
            if lineage := self.tracer.table.get(value):
                seen.lessons |= lineage.lessons
        if call.name in ("getitem", "getattr", "get") and isinstance(call.inputs[-1], str):
            seen.keys.add(call.inputs[-1])
        seen.drew |= "random" in call.module
        seen.methods.add(call.args[1] if call.name == "getattr" else call.name)
        if call.name in REDUCTIONS | {"zscore", "rank"} and call.inputs:
            seen.reduced |= is_pandas(call.inputs[0]) or is_array(call.inputs[0])

    def _guarded(self, site: Site, handler: Callable[..., Any], *args: Any) -> Any:
        thread = self._thread
        with self._lock:
            busy, thread.busy = thread.busy, True
            try:
                return handler(*args)
            except RecursionError:
                return None
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"[:200]
                self.tracer.untraced(site.place, f"This step could not be followed ({cause}).")
                return None
            finally:
                thread.busy = busy


def _maps_over_tables(args: tuple[Any, ...]) -> bool:
    return len(args) > 1 and all(
        type(each) in (list, tuple) and each and is_array(each[0]) for each in args[1:]
    )
