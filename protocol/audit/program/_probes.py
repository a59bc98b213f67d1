"""The objects that rewritten code calls. They hand the tracer what they see and change nothing."""

import operator
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from protocol.audit._execution import Execution
from protocol.audit._place import Site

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
        self.dispatcher: Dispatcher | None = None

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
