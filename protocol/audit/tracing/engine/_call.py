"""One operation of the program, as the handlers see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

from protocol.audit._events import Lesson
from protocol.audit._place import Place, Site


@dataclass
class Callbacks:
    """What the user's functions did while a library was calling them."""

    keys: set[str] = field(default_factory=set)
    lessons: set[Lesson] = field(default_factory=set)
    methods: set[str] = field(default_factory=set)
    reduced: bool = False
    drew: bool = False


class Call:
    """A call or an operator. `state` and `before` carry over from a handler's preparation."""

    def __init__(
        self, site: Site, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self.site, self.function, self.args, self.kwargs = site, function, args, kwargs
        self.place: Place = site.place
        self.name: str = site.name
        self.module = ""
        self.file = ""
        self.receiver: Any = None
        self.result: Any = None
        self.state: Any = None
        self.before: Any = None
        self.callbacks: Callbacks | None = None
        self.follow: Callable[[Any, Call], None] | None = None
        if site.name == "call":
            while type(self.function) is partial:
                self.args = (*self.function.args, *self.args)
                self.kwargs = {**self.function.keywords, **self.kwargs}
                self.function = self.function.func
            self._identify(self.function)

    def _identify(self, function: Any) -> None:
        kind = type(function).__name__
        if isinstance(function, type) or kind in _FUNCTION_TYPES:
            self.name = str(getattr(function, "__name__", ""))
            code = getattr(function, "__code__", None) if kind in ("function", "method") else None
            self.file = code.co_filename if code else ""
            owner = None if isinstance(function, type) else getattr(function, "__self__", None)
            if not isinstance(owner, ModuleType | type):
                self.receiver = owner
        else:
            self.name, self.receiver = "__call__", function
        if self.receiver is not None:
            self.module = str(type(self.receiver).__module__)
        else:
            owner = getattr(function, "__self__", None)
            self.module = str(getattr(function, "__module__", None) or type(function).__module__)
            if isinstance(owner, type):
                self.module = owner.__module__

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def inputs(self) -> list[Any]:
        """Return the receiver, if any, and all arguments."""
        given = [*self.args, *self.kwargs.values()]
        return given if self.receiver is None else [self.receiver, *given]

    def argument(self, position: int | None, *names: str) -> Any:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), None)


_FUNCTION_TYPES = {
    "function", "method", "builtin_function_or_method", "method_descriptor", "method-wrapper",
    "cython_function_or_method", "fused_cython_function", "ufunc", "_ArrayFunctionDispatcher",
}  # fmt: skip
