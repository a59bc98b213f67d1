"""The objects that rewritten code calls. They hand the tracer what they see and change nothing."""

import operator
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from protocol.audit._execution import Execution
from protocol.audit._log import LogWriter
from protocol.audit._place import Place, Site
from protocol.audit.program._data import DataFolder

if TYPE_CHECKING:
    from protocol.audit.tracing._dispatch import Dispatcher

_SMALLEST_LIST_OF_ROWS = 20


class Switchboard:
    """Starts the tracer at the first sight of data.

    The tracer needs NumPy, and a program may set NumPy's environment before it imports it.
    """

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.files: set[str] = set()
        self.cells: dict[str, Place] = {}  # where the code with each of IPython's file names begins
        self.dispatcher: Dispatcher | None = None
        self.has_failed = False
        data = execution.program.data
        self.data = DataFolder(data) if data else None
        self._failures = LogWriter(execution.failures)

    def report(self, error: BaseException) -> None:
        """Show an error as the interpreter would, and record it."""
        sys.excepthook(type(error), error, error.__traceback__)
        start = self.execution.program.start
        self.record(error, replace(start, line=getattr(error, "lineno", None) or 1))

    def record(self, error: BaseException, otherwise: Place) -> None:
        """Record an error at the innermost line of the program's own code."""
        place = otherwise
        for frame, line in traceback.walk_tb(error.__traceback__):
            if first := self.cells.get(file := frame.f_code.co_filename):
                place = replace(first, line=first.line + line - 1)
            elif file in self.files:
                place = Place(file, line)
        self.has_failed = True
        self._failures.write((place, f"{type(error).__name__}: {error}"[:500]))

    def connect(self, operands: tuple[Any, ...]) -> "Dispatcher | None":
        if "numpy" in sys.modules or any(
            type(each) is list and len(each) >= _SMALLEST_LIST_OF_ROWS for each in operands
        ):
            from protocol.audit.tracing._dispatch import Dispatcher

            self.dispatcher = self.dispatcher or Dispatcher(self.execution, self.files)
        return self.dispatcher


class Probe(Site):
    """A site with the hooks that rewritten code calls there; `function` is its operator."""

    board: Switchboard
    function: Any

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
        if not callable(function):
            return partial(operator.call, function)
        if self.board.data:
            function, args, kwargs = self.board.data.redirected(function, args, kwargs)
        if dispatcher := self.board.dispatcher or self.board.connect(args):
            return dispatcher.start(self, sys._getframe(1), function, args, kwargs)
        return partial(function, *args, **kwargs)

    def operate(self, *operands: Any) -> Callable[[], Any]:
        if dispatcher := self.board.dispatcher or self.board.connect(operands):
            return dispatcher.start(self, sys._getframe(1), self.function, operands, {})
        return partial(self.function, *operands)

    def done(self, result: Any) -> Any:
        dispatcher = self.board.dispatcher
        return dispatcher.finish(self, sys._getframe(1), result) if dispatcher else result

    def each(self, iterable: Any) -> Any:
        dispatcher = self.board.dispatcher or self.board.connect((iterable,))
        return dispatcher.iterate(self, sys._getframe(1), iterable) if dispatcher else iterable

    def item(self, value: Any) -> Any:
        return value if self.resting else self._tell("item", value)

    def collected(self, value: Any) -> Any:
        return self._tell("collected", value)

    def show(self, value: Any) -> Any:
        return self._tell("show", value)

    def release(self, value: Any) -> Any:
        return self._tell("release", value)

    def note(self, slot: Any, value: Any) -> Any:
        if self.board.dispatcher:
            self.board.dispatcher.note(sys._getframe(1), slot, value)
        return value

    def stored(self) -> None:
        if self.board.dispatcher:
            self.board.dispatcher.stored(self, sys._getframe(1))

    def failed(self) -> None:
        if error := sys.exception():
            self.board.report(error)

    def _tell(self, what: str, value: Any) -> Any:
        if self.board.dispatcher:
            self.board.dispatcher.observe(what, self, sys._getframe(2), value)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        """Code that is pickled by value gets probes that do nothing and need no `protocol`."""
        same = partial(cast, None)
        hooks = dict.fromkeys(("done", "each", "item", "collected", "show", "release"), same)
        state = {"resting": True, "call": partial, "note": cast, "stored": bool, **hooks}
        if self.function:
            state["operate"] = partial(partial, self.function)
        return SimpleNamespace, (), state
