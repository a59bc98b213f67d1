"""Describe values so exactly that they can be built again, which a plan's record does not."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType

import numpy as np

from protocol.sealing._events import Json
from protocol.study.identity._live_code import definition
from protocol.study.identity._outline import node_digest
from protocol.study.identity._reader import Reader, name_of

KIND = "$"


class Blueprint(Reader):
    """Marks with `KIND` what a record runs together, such as a tuple and a list, or two lambdas."""

    def __init__(self) -> None:
        super().__init__(values=True)

    def describe(self, value: object) -> object:
        if isinstance(value, Enum):
            return self._made("attribute", type(value), value.name)
        return super().describe(value)

    def _compound(self, value: object) -> object:
        if isinstance(value, Mapping):
            return self._made("dict", [[key, each] for key, each in value.items()])
        if isinstance(value, partial):
            return self._made("partial", value.func, list(value.args), value.keywords)
        if isinstance(value, MethodType):
            return self._made("attribute", value.__self__, value.__name__)
        if isinstance(value, slice | range):
            return self._made(type(value).__name__, value.start, value.stop, value.step)
        if isinstance(value, np.dtype):
            return self._made("dtype", value.str)
        if isinstance(value, ModuleType):
            return self._made("module", value.__name__)
        plain = super()._compound(value)
        if isinstance(value, np.ndarray) and isinstance(plain, list):
            return {KIND: "array", "of": [plain, value.dtype.str]}
        if isinstance(value, tuple | set | frozenset):
            return {KIND: "tuple" if isinstance(value, tuple) else "set", "of": [plain]}
        if isinstance(plain, dict) and plain.keys() & {"class", "code"}:
            return plain | self._unnamed(value if "code" in plain else type(value))
        return plain

    def _read_code(self, code: object) -> None:
        """The model's identity has read it."""

    def _made(self, kind: str, *parts: object) -> Json:
        return {KIND: kind, "of": [self.describe(each) for each in parts]}

    def _unnamed(self, code: object) -> Json:
        """Tell which lambda this is, and what code from inside a function took along from there."""
        if "<" not in name_of(code):
            return {}
        members = vars(code).values() if isinstance(code, type) else [code]
        functions = [getattr(it, "__func__", getattr(it, "fget", it)) for it in members]
        held = dict(
            it for each in functions if isinstance(each, FunctionType) for it in _held(each)
        )
        found: Json = {
            "closure": {
                name: self.describe(value) if _may_be_told(value) else {"withheld": name}
                for name, value in held.items()
                if value is not code
            }
        }
        if isinstance(code, FunctionType) and (tree := definition(code)):
            found["syntax"] = node_digest(tree)
        return found


def _held(function: FunctionType) -> Iterator[tuple[str, object]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            yield name, cell.cell_contents


def _may_be_told(value: object) -> bool:
    """A record holds no path, and no container of a closure, which may be data."""
    if isinstance(value, str):
        return len(value) < 100 and not PurePath(value).is_absolute()
    return isinstance(value, int | float | np.number | type | FunctionType | ModuleType | None)
